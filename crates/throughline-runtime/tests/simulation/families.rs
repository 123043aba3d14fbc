//! Parents, children and published events through failed commits and crashes.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use throughline_protocol::{ErrorCode, Position, RunStatus};
use throughline_store::{Entry, LogStore, RunFilter, RunStore, Stream};
use tokio::time::sleep;

use crate::host::{Host, kinds};
use crate::seeded::{chosen_seeds, for_each_seed};

const TELL: &str = "tell: type: publish, event: {source: shop, type: order.paid}";

/// Returns how the parent ended.
async fn live_through(seed: u64) -> RunStatus {
    let host = Host::new(seed).await;
    host.register("leaf", "", &["pay: CALL", &format!("{TELL}, after: pay")]).await;
    host.register("child", "", &["sub: type: workflow, workflow: leaf"]).await;
    host.register(
        "parent",
        "",
        &["each: type: workflow, workflow: child, for_each: range(5), concurrency: 3", TELL],
    )
    .await;
    let parent = host.create("parent", None).await.unwrap();
    host.disk.fault_rate.store(host.dice.pick(&[3, 10, 25]), Relaxed);
    let cancels_after = host.dice.below(10);
    for crashes in 0..5 {
        host.dice.dawdle(host.dice.pick(&[5, 100, 900])).await;
        while crashes == cancels_after
            && host.cancel(&parent).await.is_err_and(|error| error.code != ErrorCode::RunTerminal)
        {
        }
        host.crash().await;
        host.restart(false);
    }
    sleep(Duration::from_secs(20)).await;
    host.disk.fault_rate.store(0, Relaxed);
    sleep(Duration::from_secs(20)).await;

    let (store, status) = (&host.disk.store, host.status(&parent).await);
    let rows = store.runs(&host.tenant, RunFilter::default(), usize::MAX).await.unwrap();
    assert!(
        rows.iter().all(|row| row.progress.status.is_terminal() && row.progress.wake_at.is_none()),
        "{rows:#?}"
    );
    let log = store
        .read(&host.tenant, &[Stream::Tenant], Position::START, usize::MAX)
        .await
        .unwrap()
        .entries;
    let count = |wanted| kinds(&log).into_iter().filter(|kind| *kind == wanted).count();
    assert_eq!(count("node.dispatched"), rows.len() - 1);
    let events = || log.iter().flat_map(Entry::events);
    let told = events()
        .filter(|event| (event.line.kind, event.line.subject) == ("node.completed", "tell"));
    let told = Vec::from_iter(told.map(|event| event.line.payload));
    let published = Vec::from_iter(events().filter(|event| event.line.kind == "order.paid"));
    assert_eq!(told.len(), published.len());
    assert!(
        told.iter().zip(&published).all(|(result, event)| result.contains(&event.id().to_string()))
    );
    if status == RunStatus::Completed {
        assert_eq!((rows.len(), count("run.completed"), published.len()), (11, 11, 6));
    }
    status
}

#[test]
fn no_child_result_or_event_is_lost_or_doubled() {
    let mut ends = Vec::new();
    for_each_seed(chosen_seeds().unwrap_or(0..30), |seed| {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        ends.push(
            builder.enable_time().start_paused(true).build().unwrap().block_on(live_through(seed)),
        );
    });
    assert!(!ends.contains(&RunStatus::Failed));
    let is_varied = ends.contains(&RunStatus::Completed) && ends.contains(&RunStatus::Cancelled);
    assert!(is_varied || chosen_seeds().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_parent_that_waits_for_its_child_is_only_rows() {
    let host = Host::new(0).await;
    host.register("child", "", &["review: type: approval"]).await;
    host.register("parent", "", &["sub: type: workflow, workflow: child"]).await;
    let parent = host.create("parent", None).await.unwrap();
    sleep(Duration::from_secs(1)).await;
    let rows = host.disk.store.runs(&host.tenant, RunFilter::default(), 9).await.unwrap();
    assert!(rows.iter().all(|row| row.progress.wake_at.is_none() && !row.progress.calling));

    let loads = || host.disk.calls.lock()["run_with_log"];
    let before = loads();
    host.approve(&rows[0].id, "ann").await.unwrap();
    sleep(Duration::from_millis(1)).await;
    assert_eq!((host.status(&parent).await, loads() - before), (RunStatus::Completed, 2));
}
