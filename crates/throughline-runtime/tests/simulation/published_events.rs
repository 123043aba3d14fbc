//! Published events that end waits and cancel runs, through crashes, on several nodes and on a
//! database that fails.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use throughline_json::{Value, json};
use throughline_protocol::{RunId, RunStatus};
use throughline_store::{StoreError, WatchStore, Write};
use tokio::time::sleep;

use crate::host::{Host, Setup, kinds};

const PAID: &str = "type: wait_for_event, source: shop, event: shop.paid";
const MINUTE: Duration = Duration::from_secs(60);

impl Host {
    async fn start_run(&self) -> RunId {
        loop {
            if let Ok(id) = self.create("flow", None).await {
                return id;
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    async fn last_payload(&self, id: &RunId) -> Value {
        let log = self.log_of(id).await;
        log.iter().flat_map(|entry| entry.events()).last().unwrap().record.payload.parse().unwrap()
    }

    /// Makes every read of the indexes that are due fail, or work again.
    fn stall_indexes(&self, are_stalled: bool) {
        *self.db.interceptor.lock() = Some(Box::new(move |operation| match operation {
            "due_indexes" if are_stalled => Err(StoreError::Unavailable("stalled".to_owned())),
            _ => Ok(()),
        }));
    }
}

#[tokio::test(start_paused = true)]
async fn each_run_takes_each_event_since_its_start_once_and_in_order() {
    for seed in 0..24 {
        let setup = Setup { has_runtime: true, peers: seed as usize % 3, ..Setup::default() };
        let host = Host::start(seed, setup).await;
        let take = format!(
            "take: {PAID}, after: a, repeat: {{max: 1000, while: 'previous.payload.n < 30'}}, collect: result.payload.n"
        );
        host.register(
            "flow",
            "outputs: {taken: '{{ steps.take.results }}'}",
            &["a: CALL, retry: 100", &take],
        )
        .await;
        host.db.fault_rate.store(host.rng.pick(&[0, 10, 20]), Relaxed);
        host.db.notification_loss.store(host.rng.pick(&[0, 50]), Relaxed);
        let mut runs = Vec::new();
        for n in 0..=30 {
            if host.rng.chance(30) {
                runs.push((host.start_run().await, n));
            }
            host.publish_event("shop.paid", n).await;
            host.publish_event("shop.viewed", n).await;
            host.rng.sleep_up_to(host.rng.pick(&[0, 0, 300])).await;
            if host.rng.chance(15) {
                host.be_down_for(Duration::from_millis(host.rng.below(500))).await;
            }
        }
        sleep(MINUTE / 6).await;
        host.db.fault_rate.store(0, Relaxed);
        sleep(MINUTE).await;
        for (id, first) in runs {
            let taken = host.last_payload(&id).await["outputs"]["taken"].take();
            assert_eq!(taken, Value::from_iter(first..=30), "seed {seed}");
            assert_eq!(host.db.store.watches(&host.tenant, id.key).await.unwrap(), []);
        }
        host.crash().await;
    }
}

#[tokio::test(start_paused = true)]
async fn what_came_first_wins_however_late_it_is_indexed() {
    let cancel_on = "cancel_on: {source: shop, event: shop.deleted}";
    for (events, after_seconds, status) in [
        (&["shop.paid", "shop.deleted"][..], 59, RunStatus::Cancelled),
        (&["shop.deleted", "shop.paid"], 59, RunStatus::Cancelled),
        (&["shop.paid"], 59, RunStatus::Completed),
        (&["shop.paid", "shop.deleted"], 61, RunStatus::Failed),
    ] {
        let host = Host::new(0).await;
        host.register("flow", cancel_on, &[&format!("paid: {PAID}, timeout: 1m")]).await;
        let id = host.start_run().await;
        host.crash().await;
        sleep(Duration::from_secs(after_seconds)).await;
        for kind in events {
            host.publish_event(kind, 0).await;
        }
        sleep(60 * MINUTE).await;
        host.stall_indexes(true);
        host.restart();
        sleep(MINUTE).await;
        assert_eq!(host.status(&id).await, RunStatus::WaitingExternal);
        host.stall_indexes(false);
        sleep(MINUTE).await;
        assert_eq!(host.status(&id).await, status, "{events:?}");
        let has_resumed = kinds(&host.log_of(&id).await).contains(&"node.resumed");
        assert_eq!(has_resumed, events[0] == "shop.paid" && after_seconds < 60);
        host.crash().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_looks_back_through_the_index_and_a_waiting_run_is_never_read() {
    let host = Host::new(0).await;
    let paid = format!("paid: {PAID}, after: nap, correlation: {{n: 5000}}");
    host.register("flow", "", &["nap: type: sleep, for: 1h", &paid]).await;
    let first = host.start_run().await;
    sleep(61 * MINUTE).await;
    let second = host.start_run().await;
    host.db.calls.lock().clear();
    for n in 0..3_000 {
        host.publish_event("shop.paid", n).await;
    }
    sleep(MINUTE).await;
    assert_eq!(host.db.calls.lock().get("run_log"), None);

    host.publish_event("shop.paid", 5_000).await;
    sleep(MINUTE).await;
    assert_eq!(host.status(&first).await, RunStatus::Completed);
    host.db.calls.lock().clear();
    sleep(60 * MINUTE).await;
    assert_eq!(host.status(&second).await, RunStatus::Completed);
    let reads = ["read", "indexed_entry"].map(|read| host.db.calls.lock().get(read).copied());
    assert_eq!(reads, [None, Some(1)], "only the matching event is read");
    host.crash().await;
}

#[tokio::test(start_paused = true)]
async fn one_event_wakes_thousands_of_runs_on_a_small_budget() {
    let setup = Setup { has_runtime: true, memory: Some(1 << 20), ..Setup::default() };
    let host = Host::start(0, setup).await;
    host.register("flow", "", &[&format!("paid: {PAID}")]).await;
    let mut runs = Vec::new();
    for _ in 0..2_100 {
        runs.push(host.start_run().await);
    }
    assert_eq!(host.world().budget.runs.usage().used, 0);
    host.publish_event("shop.paid", 1).await;
    sleep(MINUTE).await;
    for id in runs {
        assert_eq!(host.last_payload(&id).await["outputs"]["payload"], json!({"n": 1}));
    }
    host.crash().await;
}

#[tokio::test(start_paused = true)]
async fn pruning_spares_an_awaited_event_and_a_later_wait_reports_the_gap() {
    let host = Host::new(0).await;
    host.register("flow", "", &["nap: type: sleep, for: 1m", &format!("paid: {PAID}, after: nap")])
        .await;
    let waiting = host.start_run().await;
    sleep(2 * MINUTE).await;
    let napping = host.start_run().await;
    *host.db.interceptor.lock() = Some(Box::new(|operation| match operation {
        "runs_with_due_watches" => Err(StoreError::Unavailable("stalled".to_owned())),
        _ => Ok(()),
    }));
    let event = host.publish_event("shop.paid", 1).await;
    sleep(MINUTE / 6).await;
    host.write(Write::PruneFeed { through: event.position, gaps: Vec::new(), notices: Vec::new() })
        .await;
    *host.db.interceptor.lock() = None;
    sleep(MINUTE / 6).await;
    assert_eq!(host.last_payload(&waiting).await["outputs"]["payload"], json!({"n": 1}));

    // Once no run is due for it, not even the index knows of the event.
    host.write(Write::PruneFeed { through: event.position, gaps: Vec::new(), notices: Vec::new() })
        .await;
    sleep(MINUTE).await;
    assert_eq!(host.last_payload(&napping).await["fields"]["reason"], "events-pruned");
    host.publish_event("shop.paid", 2).await;
    sleep(MINUTE).await;
    assert_eq!(host.last_payload(&napping).await["outputs"]["payload"], json!({"n": 2}));
    host.crash().await;
}

#[tokio::test(start_paused = true)]
async fn a_timeout_in_downtime_overtakes_no_event_that_came_before_it() {
    let host = Host::new(0).await;
    let paid = format!("paid: {PAID}, for_each: [1, 2, 3], concurrency: 1");
    let sent = "sent: type: wait_for_event, after: paid, source: shop, event: shop.sent, correlation: {n: 1}";
    host.register("flow", "timeout: 10m", &[&paid, sent]).await;
    let id = host.start_run().await;
    host.crash().await;
    for kind in ["shop.paid", "shop.paid", "shop.paid", "shop.sent"] {
        sleep(MINUTE).await;
        host.publish_event(kind, 1).await;
    }
    sleep(60 * MINUTE).await;
    host.restart();
    sleep(MINUTE).await;
    assert_eq!(host.status(&id).await, RunStatus::Completed);
    host.crash().await;
}

#[tokio::test(start_paused = true)]
async fn an_old_run_finds_its_event_below_the_start_of_a_newer_runs_index() {
    let host = Host::new(0).await;
    host.register("old", "", &["nap: type: sleep, for: 1h", &format!("paid: {PAID}, after: nap")])
        .await;
    host.register("flow", "", &[&format!("paid: {PAID}")]).await;
    let old = host.create("old", None).await.unwrap();
    host.publish_event("shop.paid", 1).await;
    let new = host.start_run().await;
    sleep(61 * MINUTE).await;
    host.publish_event("shop.paid", 2).await;
    sleep(MINUTE).await;
    for (id, n) in [(old, 1), (new, 2)] {
        assert_eq!(host.last_payload(&id).await["outputs"]["payload"], json!({"n": n}));
    }
    host.crash().await;
}
