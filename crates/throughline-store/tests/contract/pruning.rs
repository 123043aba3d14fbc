//! How much one batch of retention takes.

use std::sync::Arc;

use throughline_protocol::{Position, RunStatus};
use throughline_store::*;

use crate::subscriptions::Subscriber;
use crate::support::*;

on_every_database!(
    a_batch_of_runs_is_bounded_by_their_size,
    a_run_that_outweighs_a_batch_is_gone_at_once_and_its_log_follows_in_pieces,
    expired_entries_end_at_the_cutoff_the_limit_or_the_weight,
    expired_entries_name_the_sources_that_a_subscription_awaits,
);

async fn prune_runs(store: &Arc<dyn Store>, limit: usize) -> (usize, bool) {
    let Pruned { count, more } = store.prune(Expiring::EndedRuns, at(1), limit).await.unwrap();
    (count, more)
}

async fn a_batch_of_runs_is_bounded_by_their_size(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    for key in 1..=7 {
        let mut run = acme.run("pay", key).await;
        run.progress.status = RunStatus::Completed;
        run.append(&[event(&"x".repeat(4 * PRUNED_BYTES_EACH))]).await;
    }
    for expected in [(3, true), (3, true), (1, false), (0, false)] {
        assert_eq!(prune_runs(&store, 10).await, expected);
    }
}

async fn a_run_that_outweighs_a_batch_is_gone_at_once_and_its_log_follows_in_pieces(
    store: Arc<dyn Store>,
) {
    let acme = Client::of(&store, "acme").await;
    let (mut run, text) = (acme.run("pay", 1).await, "x".repeat(PRUNED_BYTES_EACH));
    let fork = |run: &mut Run| {
        let mut inheritance = Inheritance::default();
        inheritance.push(at(0), &Records::from_iter([private(&text)]));
        let (runs, inheritances) = (vec![part(run, &[])], vec![(1, inheritance)]);
        Write::Multi(MultiWrite { runs, inheritances, ..MultiWrite::default() })
    };
    let again = fork(&mut run.clone());
    acme.write_at(at(0), fork(&mut run)).await;
    for _ in 0..8 {
        run.append(&[event(&text)]).await;
    }
    acme.prune_feed(store.head(&acme.tenant).await.unwrap()).await;
    run.progress.status = RunStatus::Completed;
    run.append(&[event("in the feed")]).await;

    let left = async || acme.page(&[Stream::Run(1)], Position::START, 99).await.entries.len();
    assert_eq!((prune_runs(&store, 4).await, run.row().await, left().await), ((1, true), None, 9));
    for expected in [6, 2, 1] {
        assert_eq!((prune_runs(&store, 4).await, left().await), ((0, true), expected));
    }
    assert_eq!(prune_runs(&store, 4).await, (0, false));
    assert_eq!(payloads(&acme.log().await), ["in the feed"]);
    // An inheritance that stayed would keep the same key from being used again.
    acme.write_at(at(0), again).await;
}

async fn expired_entries_end_at_the_cutoff_the_limit_or_the_weight(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    Client::of(&store, "other").await.events::<1>().await;
    let mut run = acme.run("pay", 1).await;
    let mut positions = vec![acme.events::<1>().await[0].position];
    for (time, size) in [(1, 0), (2, 9), (9, 0), (3, 0)] {
        run.time = at(time);
        positions
            .extend(run.append(&[event(&"x".repeat(size * PRUNED_BYTES_EACH))]).await.position);
    }
    let expired = async |cutoff, limit| {
        let found = store.expired_entries(&acme.tenant, at(cutoff), limit).await.unwrap();
        (found.batch.count, found.batch.more, found.through)
    };
    assert_eq!(expired(0, 99).await, (0, false, Position::START));
    assert_eq!(expired(5, 99).await, (3, false, positions[2]));
    assert_eq!(expired(10, 2).await, (2, true, positions[1]));
    assert_eq!(expired(10, 8).await, (3, true, positions[2]));
    acme.prune_feed(positions[2]).await;
    assert_eq!(expired(10, 8).await, (2, false, positions[4]));
}

async fn expired_entries_name_the_sources_that_a_subscription_awaits(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let [.., last] =
        acme.publish(["orders", "unread", "read"].map(|name| app_event(name, "{}"))).await;
    let mut expected = Vec::new();
    for (key, (name, is_behind, is_awaited)) in (1..).zip([
        (None, true, true),
        (Some("orders"), true, true),
        (Some("read"), false, false),
        (Some("silent"), true, false),
    ]) {
        let mut subscriber = Subscriber::draft(&acme, key).await;
        subscriber.row.source = match name {
            Some(name) => Some(acme.entity(name).await),
            None => None,
        };
        subscriber.row.delivery_state.cursor =
            if is_behind { Position::START } else { last.position };
        assert_eq!(subscriber.save(None, None).await, None);
        expected.extend(is_awaited.then(|| subscriber.row.source.map(|source| source.key)));
    }
    assert_eq!(store.expired_entries(&acme.tenant, at(1), 9).await.unwrap().awaited, expected);
}
