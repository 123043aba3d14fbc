//! The work of a node that dies, freezes or stops moves to another.

use super::{cluster, end_silent_lease, live_nodes};
use crate::events::helpers::*;
use crate::sources::CALL;

/// A call, a timer and a delivery, all begun by one node and none finished.
struct Work {
    shop: Mock,
    call: Run,
    nap: Run,
    endpoint: Endpoint,
    subscription: Subscription,
    event: String,
}

impl Work {
    /// Starts the work on `node`, and also returns the two requests that the node waits on.
    fn begun_on(node: &Host, watched_from: &Host) -> (Self, [Held; 2]) {
        let (shop, endpoint) = (Mock::start(), Endpoint::holding());
        publish(node);
        let subscription = Subscription::new(node, &endpoint).by(watched_from);
        let event = publish(node);
        let call = node.launch(CALL, json!({"url": shop.url})).by(watched_from);
        let held = [shop.next(), endpoint.next()];
        let nap = node.launch("steps: {nap: {type: sleep, for: 1s}}", json!({})).by(watched_from);
        (Self { shop, call, nap, endpoint, subscription, event }, held)
    }

    fn is_taken_over(&self) {
        let again = self.shop.next().answer(Answer::json(json!("from the heir")));
        assert_eq!(
            again.header("idempotency-key"),
            self.shop.requests()[0].header("idempotency-key")
        );
        assert_eq!(event_id(&self.endpoint.next().answer(Answer::status(204))), self.event);
        assert_eq!(self.call.outputs()["body"], "from the heir");
        assert_eq!(count(&self.call.ended(), "workflow.restored"), 1);
        assert_eq!(self.nap.steps_with("node.completed"), ["nap"]);
        assert_eq!(outcomes(&self.subscription.until_logged(1)), ["1 delivered 204"]);
    }
}

#[test]
fn a_killed_nodes_work_moves_when_its_lease_ends_and_no_sooner() {
    let [killed, survivor] = cluster();
    let (work, _held) = Work::begun_on(&killed, &survivor);
    killed.kill();
    work.shop.until("a second call", |requests| requests.len() == 2);
    assert_eq!(live_nodes(&survivor.database), 1);
    work.is_taken_over();
}

#[test]
fn a_frozen_node_holds_nobody_up_and_its_late_results_are_dropped() {
    let [frozen, survivor] = cluster();
    let (work, [call, delivery]) = Work::begun_on(&frozen, &survivor);
    frozen.signal("STOP");
    call.answer(Answer::json(json!("from the frozen node")));
    delivery.answer(Answer::status(500));
    end_silent_lease(&survivor.database);
    work.is_taken_over();
    let log = work.call.ended();

    frozen.signal("CONT");
    eventually("a new lease", || (live_nodes(&survivor.database) == 2).then_some(()));
    work.endpoint.answer(204);
    let later = publish(&frozen);
    assert_eq!(outcomes(&work.subscription.until_logged(2)), ["1 delivered 204"; 2]);
    assert_eq!(work.endpoint.ids(), [work.event.as_str(), &work.event, &later]);
    assert_eq!(work.call.by(&frozen).log(), log);
    assert_eq!(work.shop.requests().len(), 2);
}

#[test]
fn sigterm_gives_up_the_lease_at_once() {
    let [leaving, survivor] = cluster();
    let (work, _held) = Work::begun_on(&leaving, &survivor);
    leaving.stop().succeeded();
    assert_eq!(survivor.database.postgres().sql("SELECT count(*) FROM throughline.nodes"), "1");
    work.is_taken_over();
}

#[cfg(target_os = "linux")]
#[test]
fn the_database_stops_notifying_a_frozen_node() {
    let [frozen] = cluster();
    let database = frozen.database.postgres();
    let listeners = |count| {
        let sql = "SELECT count(*) FROM pg_stat_activity
                   WHERE datname = current_database() AND query LIKE '%LISTEN throughline'";
        (database.sql(sql) == count).then_some(())
    };
    eventually("a listener", || listeners("1"));
    frozen.signal("STOP");
    // More than the sockets' buffers take.
    database.sql(
        "SELECT count(pg_notify('throughline', n || repeat('x', 7000))) FROM generate_series(1, 3000) n",
    );
    eventually("the listener's end", || listeners("0"));
    frozen.signal("CONT");
    eventually("a new listener", || listeners("1"));
}
