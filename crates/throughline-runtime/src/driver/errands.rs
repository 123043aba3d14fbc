//! Brings other runs what this one owes them: a child's result to its parent, and a cancellation to
//! a child. The run keeps a timer for as long as it owes anything, even after its end, so an errand
//! outlives any crash.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use throughline_engine::run::{Input, Run};
use throughline_feed::world::Backoff;
use throughline_protocol::Timestamp;
use throughline_store::{CommitError, StoreError};

use super::{Driver, Held};

/// How long after a commit its errands are taken up again, if they are not yet known to be done.
const REMINDER: Duration = Duration::from_secs(1);

pub(super) fn with_reminder(
    run: &Run,
    wake_at: Option<Timestamp>,
    now: Timestamp,
) -> Option<Timestamp> {
    wake_at.into_iter().chain(run.has_errands().then(|| now + REMINDER)).min()
}

impl Driver {
    pub(super) fn run_errands_later(self: &Arc<Self>, held: &mut Held, run: &Run) {
        if !run.has_errands() || std::mem::replace(&mut held.is_on_errands, true) {
            return;
        }
        let (driver, (errands, done)) = (Arc::clone(self), run.errands());
        self.runtime.world.tasks.spawn(async move {
            let deliver =
                |(id, input)| Driver::of(&driver.runtime, &driver.tenant, &id).receive(input);
            join_all(errands.into_iter().map(deliver)).await;
            let mut held = driver.turn.lock().await;
            held.is_on_errands = false;
            let _ = driver.apply(&mut held, &done, None).await;
        });
    }

    /// Returns once the run has taken the input, or has no use for it.
    async fn receive(self: Arc<Self>, input: Input) {
        let mut backoff = Backoff::default();
        loop {
            let mut held = self.turn.lock().await;
            // A state that awaits the child leads to a commit, which shows whether it was current.
            held.loaded.take_if(|loaded| {
                !matches!(&input, Input::ChildEnded(report) if loaded.run.unit_awaiting(&report.id).is_some())
            });
            match self.apply(&mut held, &input, None).await {
                Ok(_) | Err(CommitError::Store(StoreError::Damaged(_))) => return,
                Err(_) => drop(held),
            }
            backoff.wait().await;
        }
    }
}
