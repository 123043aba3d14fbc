//! Single behaviours of the runtime, on a database that does not fail.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use throughline_protocol::{ErrorCode, RunId, RunStatus};
use throughline_store::{RunFilter, RunStore};
use tokio::time::sleep;

use crate::host::{Host, kinds};
use crate::network::{CALL_TIMEOUT, Reply};

async fn host_with(steps: &[&str]) -> Host {
    let host = Host::new(0).await;
    host.register("flow", "", steps).await;
    host
}

/// Lets the clock run for longer than any of these workflows needs.
async fn settle() {
    sleep(Duration::from_secs(10)).await;
}

#[tokio::test(start_paused = true)]
async fn pure_steps_take_one_commit() {
    let host = host_with(&["a: type: noop", "b: type: noop, after: a"]).await;
    let run = host.create("flow", None).await.unwrap();
    assert_eq!((host.status(&run).await, host.log_of(&run).await.len()), (RunStatus::Completed, 1));
}

#[tokio::test(start_paused = true)]
async fn a_publish_step_takes_a_commit_to_start_one_for_its_event_and_one_to_go_on() {
    let publish = "tell: type: publish, event: {source: shop, type: order.paid}";
    let host = host_with(&[publish, "next: type: noop, after: tell"]).await;
    let run = host.create("flow", None).await.unwrap();
    settle().await;
    assert_eq!((host.status(&run).await, host.log_of(&run).await.len()), (RunStatus::Completed, 3));
}

#[tokio::test(start_paused = true)]
async fn each_timer_fires_in_its_millisecond() {
    let host =
        host_with(&["a: type: sleep, for: 2345ms", "b: type: sleep, after: a, for: 7ms"]).await;
    let run = host.create("flow", None).await.unwrap();
    settle().await;
    let log = host.log_of(&run).await;
    assert!(log.iter().map(|entry| entry.time.millis_since(log[0].time)).eq([0, 2_345, 2_352]));
}

#[tokio::test(start_paused = true)]
async fn many_runs_that_fall_due_or_are_abandoned_together_all_go_on() {
    let host = host_with(&["pay: CALL", "nap: type: sleep, after: pay, for: 5s"]).await;
    *host.network.replies.lock() = &[Reply::Hang];
    let mut runs = Vec::new();
    for _ in 0..300 {
        runs.push(host.create("flow", None).await.unwrap());
    }
    host.crash().await;
    *host.network.replies.lock() = &[Reply::Status(200)];
    host.restart();
    settle().await;
    for run in &runs {
        assert_eq!(host.status(run).await, RunStatus::Completed);
    }
}

#[tokio::test(start_paused = true)]
async fn calls_past_a_tenants_limit_wait_and_then_get_their_whole_timeout() {
    let keys = "CALL, for_each: range(600), concurrency: 600, retry: {attempts: 1}";
    let host = host_with(&[&format!("pay: {keys}, continue_on_error: true")]).await;
    *host.network.replies.lock() = &[Reply::Hang];
    for _ in 0..2 {
        host.create("flow", None).await.unwrap();
    }
    settle().await;
    let (calls, timeout) = (host.network.trace.lock().clone(), CALL_TIMEOUT.as_millis() as u64);
    let waited = calls.iter().filter(|call| call.began.millis_since(calls[0].began) >= timeout);
    assert_eq!((calls.len(), waited.count()), (1200, 1200 - 1024));
    assert!(calls.iter().all(|call| call.ended.unwrap().millis_since(call.began) == timeout));
}

#[tokio::test(start_paused = true)]
async fn a_waiting_run_holds_no_memory_and_a_restart_leaves_it_in_the_database() {
    let host = host_with(&["order: CALL", "review: type: approval, after: order"]).await;
    // Each driver in memory holds a reference to the runtime, so this counts the drivers.
    let holders = || Arc::strong_count(&host.runtime());
    settle().await;
    let idle = holders();
    let run = host.create("flow", None).await.unwrap();
    settle().await;
    assert_eq!((host.status(&run).await, holders()), (RunStatus::WaitingApproval, idle));

    let before = host.log_of(&run).await;
    host.crash().await;
    host.restart();
    settle().await;
    assert_eq!(host.log_of(&run).await, before);
    assert_eq!(host.approve(&run, "ann").await.unwrap().status, RunStatus::Completed);
    assert_eq!(kinds(&host.log_of(&run).await[before.len()..])[0], "workflow.restored");
}

#[tokio::test(start_paused = true)]
async fn a_silent_call_is_dropped_at_its_timeout_and_at_a_cancel() {
    let host = host_with(&["pay: CALL, retry: {delay: 0s}"]).await;
    *host.network.replies.lock() = &[Reply::Hang];
    let run = host.create("flow", None).await.unwrap();
    sleep(CALL_TIMEOUT + CALL_TIMEOUT / 4).await;
    host.cancel(&run).await.unwrap();
    settle().await;
    let trace = host.network.trace.lock();
    let spans = trace.iter().map(|call| call.ended.unwrap().since(call.began));
    assert_eq!(spans.collect::<Vec<_>>(), [CALL_TIMEOUT, CALL_TIMEOUT / 4]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_panics_ends_like_one_that_was_cut_off() {
    for (step, calls, status) in [
        ("pay: CALL, retry: {attempts: 2, delay: 0s}", 2, RunStatus::Failed),
        ("pay: CALL, at_most_once: true", 1, RunStatus::WaitingInput),
    ] {
        let host = host_with(&[step]).await;
        *host.network.replies.lock() = &[Reply::Panic];
        let run = host.create("flow", None).await.unwrap();
        settle().await;
        assert_eq!((host.status(&run).await, host.network.trace.lock().len()), (status, calls));
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_whose_caller_goes_away_is_still_followed_by_its_call() {
    let host = host_with(&["review: type: approval", "pay: CALL, after: review"]).await;
    let run = host.create("flow", None).await.unwrap();
    assert!(host.approve(&run, "ann").now_or_never().is_none());
    settle().await;
    assert_eq!(host.status(&run).await, RunStatus::Completed);
}

#[tokio::test(start_paused = true)]
async fn a_run_keeps_its_revision_through_a_new_one_a_deletion_and_a_restart() {
    let host = host_with(&["review: type: approval"]).await;
    let old = host.create("flow", None).await.unwrap();
    host.register("flow", "", &["review: type: approval", "stop: type: fail, after: review"]).await;
    let new = host.create("flow", None).await.unwrap();
    host.runtime().workflows.delete(&host.tenant, "flow", None).await.unwrap();
    host.crash().await;
    host.restart();

    assert_eq!(host.create("flow", None).await.unwrap_err().code, ErrorCode::NotFound);
    assert_eq!(host.approve(&old, "ann").await.unwrap().status, RunStatus::Completed);
    assert_eq!(host.approve(&new, "ann").await.unwrap().status, RunStatus::Failed);
}

#[tokio::test(start_paused = true)]
async fn a_request_for_a_run_with_another_salt_is_not_found_and_moves_nothing() {
    let host = host_with(&["review: type: approval"]).await;
    let run = host.create("flow", None).await.unwrap();
    let other = RunId { salt: run.salt ^ 1, ..run.clone() };
    assert_eq!(host.cancel(&other).await.unwrap_err().code, ErrorCode::NotFound);
    assert_eq!(host.status(&run).await, RunStatus::WaitingApproval);
}

#[tokio::test(start_paused = true)]
async fn a_parent_that_waits_for_its_child_is_not_kept_in_memory() {
    let host = Host::new(0).await;
    host.register("child", "", &["review: type: approval"]).await;
    host.register("parent", "", &["sub: type: workflow, workflow: child"]).await;
    let parent = host.create("parent", None).await.unwrap();
    // Long enough for the cache to evict both runs.
    sleep(Duration::from_secs(11 * 60)).await;
    let rows = host.db.store.runs(&host.tenant, RunFilter::default(), 9).await.unwrap();
    assert!(rows.iter().all(|row| row.progress.wake_at.is_none() && !row.progress.calling));

    let loads = || host.db.calls.lock()["run_log"];
    let before = loads();
    host.approve(&rows[0].id, "ann").await.unwrap();
    sleep(Duration::from_millis(1)).await;
    assert_eq!((host.status(&parent).await, loads() - before), (RunStatus::Completed, 2));
}
