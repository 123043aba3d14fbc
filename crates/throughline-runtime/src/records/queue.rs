//! Derives the changes to a workflow's concurrency queue from a run's state.

use throughline_engine::run::Run;
use throughline_protocol::RunStatus;
use throughline_store::{ConcurrencyLimits, Expected, Progress, Queueing, digest};

/// How committing this state of the run changes its workflow's queue. `before` is the stored state.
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
            let key_digest = digest(&[run.queued_under()?.as_bytes()]);
            let limits = ConcurrencyLimits {
                key_digest,
                per_key: concurrency.limit,
                total: concurrency.total,
            };
            let ancestors = run.slot_holding_ancestors().iter().map(|id| id.key).collect();
            Some(Queueing::Join(limits, ancestors))
        }
        Expected::Version(_) if run.status().is_terminal() => Some(Queueing::Leave),
        Expected::Version(_) => {
            (before.is_some_and(was_waiting) && !run.is_queued()).then_some(Queueing::Enter)
        }
    }
}

/// Whether the store has admitted a queued run. It does so by setting the run's timer, and a queued
/// run has no other.
pub(crate) fn is_admitted(stored: Progress) -> bool {
    stored.status == RunStatus::Pending && stored.wake_at.is_some()
}
