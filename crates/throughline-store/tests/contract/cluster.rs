//! Several nodes on one PostgreSQL database: who holds what, and what a node that lost it can do.

use std::sync::Arc;

use futures_util::future::{join, join_all};
use throughline_protocol::Position;
use throughline_store::*;
use throughline_testbed::{Postgres, PostgresDatabase};

use crate::databases;
use crate::subscriptions::Subscriber;
use crate::support::*;

/// The tenant `acme` on each of some nodes.
async fn nodes<const N: usize>() -> ([Client; N], PostgresDatabase) {
    let database = Postgres::shared().database();
    let join = async |_| Client::of(&databases::node(&database).await, "acme").await;
    let clients = join_all((0..N).map(join)).await;
    (std::array::from_fn(|index| clients[index].clone()), database)
}

fn cluster(client: &Client) -> &dyn Cluster {
    client.store.cluster().unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_subscription_moves_only_when_its_node_is_gone_and_then_to_one_other() {
    let ([first, second, third], _database) = nodes().await;
    let subscriber = Subscriber::stored(&first, 1).await;
    let stale = subscriber.delivery_write(|write| write.state.failures = 1);
    assert_eq!(cluster(&second).claim_subscriptions(10).await.unwrap(), []);
    assert_eq!(second.write(stale.clone()).await, Some(Conflict::Stale));

    cluster(&first).leave().await;
    let claims =
        join_all([&second, &third].map(|node| cluster(node).claim_subscriptions(10))).await;
    let claims: Vec<_> = claims.into_iter().map(Result::unwrap).collect();
    assert_eq!(claims.concat(), [(first.tenant.clone(), subscriber.row.id)]);

    let holder = if claims[0].is_empty() { &third } else { &second };
    let held = cluster(holder).owned_subscription(&holder.tenant, subscriber.row.id).await.unwrap();
    assert_eq!(held, Some(OwnedSubscription { revision: 1, version: 1 }));
    assert_eq!(holder.write(stale).await, Some(Conflict::Stale));
    assert_eq!(
        holder.write(subscriber.delivery_write(|write| write.state.version = 1)).await,
        None
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_subscription_does_not_move_to_another_node_while_it_is_being_changed() {
    let ([gone, heir], database) = nodes().await;
    Subscriber::stored(&gone, 1).await;
    cluster(&gone).leave().await;
    let change = database.hold(
        "SET search_path = throughline; SELECT nudge_lane(tenant, 0, s) FROM subscriptions s",
    );
    assert_eq!(cluster(&heir).claim_subscriptions(10).await.unwrap(), []);

    drop(change);
    database.sql("SELECT FROM throughline.lanes FOR UPDATE");
    assert_eq!(cluster(&heir).claim_subscriptions(10).await.unwrap().len(), 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_node_that_has_left_commits_nothing_more() {
    let ([gone, other], _database) = nodes().await;
    cluster(&gone).leave().await;
    let late = gone.store.commit(gone.change(gone.publication([app_event("orders", "1")]))).await;
    assert!(matches!(late, Err(CommitError::Store(StoreError::Unavailable(_)))), "{late:?}");
    assert_eq!(other.log().await, []);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_first_node_back_from_an_outage_leaves_the_others_their_work() {
    let ([gone], database) = nodes().await;
    cluster(&gone).leave().await;
    // The seconds left on the leases of nodes 11, 12 and 13 when 11 sends a heartbeat.
    for (seconds_left, live) in [
        ([-20.0, -20.5, -60.0], "11 12"),
        ([0.5, -0.2, -60.0], "11 12"),
        ([5.0, -0.2, -60.0], "11"),
        ([-1.0, -1.0, 5.0], "11 13"),
    ] {
        let found = database.sql(&format!(
            "BEGIN; SET search_path = throughline;
             INSERT INTO nodes SELECT 10 + n, now() + s * interval '1s'
             FROM unnest(ARRAY{seconds_left:?}) WITH ORDINALITY AS leases (s, n);
             DO 'BEGIN PERFORM heartbeat(11, 1, 6000, ARRAY[version, routines]) FROM host; END';
             SELECT string_agg(id::text, ' ' ORDER BY id) FROM live_nodes"
        ));
        assert_eq!(found, live, "{seconds_left:?}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_call_stays_with_its_node_whoever_writes_the_run() {
    let ([caller, writer, watcher], _database) = nodes().await;
    let mut run = caller.run("refund", 1).await;
    run.progress.calling = true;
    run.append(&[event("started")]).await;

    let mut change = run.change(&[event("paused")]);
    let Write::Run(write) = &mut change.write else { unreachable!() };
    write.remote_calls.calls = vec![(7, cluster(&caller).node())];
    writer.store.commit(change).await.unwrap();

    let call_owners =
        watcher.store.run(&watcher.tenant, &run.id).await.unwrap().unwrap().call_owners;
    assert_eq!(call_owners.of_call(7), Some(cluster(&caller).node()));
    assert_eq!(call_owners.of_call(8), Some(cluster(&writer).node()));
    assert!(keys_of(watcher.store.abandoned_runs(0, 10).await).is_empty());

    cluster(&caller).leave().await;
    assert_eq!(keys_of(watcher.store.abandoned_runs(0, 10).await), [1]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_reader_misses_nothing_while_several_nodes_commit() {
    const EACH: usize = 60;
    let (clients, _database) = nodes::<3>().await;
    let publish = async |client: &Client| {
        for _ in 0..EACH {
            client.events::<1>().await;
        }
    };
    let tail = async {
        let mut seen: Vec<Entry> = Vec::new();
        while seen.last().is_none_or(|last| last.source_seq + 1 < (EACH * 3) as i64) {
            let after = seen.last().map_or(Position::START, |last| last.position);
            seen.extend(clients[0].page(&[Stream::Tenant], after, 1000).await.entries);
        }
        seen
    };
    let (_, seen) = join(join_all(clients.iter().map(publish)), tail).await;
    assert_eq!(seen, clients[1].log().await);
    assert!(seen.iter().map(|entry| entry.source_seq).eq(0..(EACH * 3) as i64));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_key_revoked_on_one_node_is_revoked_on_another_that_had_read_it() {
    let ([one, other], _database) = nodes().await;
    assert_eq!(one.add_key(&one.key("k", "ann"), 1).await, None);
    let read = async || -> Arc<ApiKey> { other.store.key_by_hash([1; 32]).await.unwrap().unwrap() };
    assert!(read().await.is_live(at(1)));
    assert_eq!(one.write(Write::RevokeKey { id: "k".to_owned() }).await, None);
    assert!(!read().await.is_live(at(1)));
}
