//! Between a run's wait for its turn and the store's queue.

use throughline_engine::run::Run;
use throughline_protocol::RunStatus;
use throughline_store::{Expected, Limits, Progress, Queueing, digest};

/// What a change that leaves the run like this does to its workflow's queue. `before` is the run
/// as it is stored.
pub(crate) fn queueing(
    run: &Run,
    expected: Expected,
    before: Option<Progress>,
) -> Option<Queueing> {
    let concurrency = run.plan().concurrency.as_ref()?;
    let was_waiting =
        |before: Progress| before.status == RunStatus::Pending && !is_admitted(before);
    match expected {
        Expected::New { .. } => {
            let lane = digest(&[run.queued_under()?.as_bytes()]);
            let limits = Limits { lane, per_lane: concurrency.limit, total: concurrency.total };
            Some(Queueing::Join(
                limits,
                run.slot_holding_ancestors().iter().map(|id| id.key).collect(),
            ))
        }
        Expected::Version(_) if run.status().is_terminal() => Some(Queueing::Leave),
        Expected::Version(_) => {
            (before.is_some_and(was_waiting) && !run.is_queued()).then_some(Queueing::Enter)
        }
    }
}

/// A queued run has no timer but the one by which the store admits it.
pub(crate) fn is_admitted(stored: Progress) -> bool {
    stored.status == RunStatus::Pending && stored.wake_at.is_some()
}
