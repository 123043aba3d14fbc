//! Between a run's wait for its turn and the store's queue.

use throughline_engine::run::Run;
use throughline_protocol::RunStatus;
use throughline_store::{Expected, Limits, Progress, Queueing, digest};

/// What a change that leaves the run like this does to its workflow's queue.
pub(crate) fn queueing(run: &Run, expected: Expected) -> Option<Queueing> {
    let concurrency = run.plan().concurrency.as_ref()?;
    match expected {
        Expected::New { .. } => {
            let lane = digest(&[run.queued_under()?.as_bytes()]);
            Some(Queueing::Join(Limits {
                lane,
                per_lane: concurrency.limit,
                total: concurrency.total,
            }))
        }
        Expected::Version(_) => run.status().is_terminal().then_some(Queueing::Leave),
    }
}

/// A queued run has no timer but the one by which the store admits it.
pub(crate) fn is_admitted(stored: Progress) -> bool {
    stored.status == RunStatus::Pending && stored.wake_at.is_some()
}
