//! Brings other runs what this one owes them: a child's result to its parent, and a cancellation to
//! a child. The run keeps a timer for as long as it owes anything, even after its end, so an errand
//! outlives any crash.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use throughline_engine::run::{Input, Run};
use throughline_platform::budget::{Permit, Share};
use throughline_platform::world::Backoff;
use throughline_protocol::{RunId, Timestamp};
use throughline_store::{CommitError, StoreError};
use tokio::sync::MutexGuard;

use super::{Driver, Held};

/// How long after a commit its errands are taken up again, if they are not yet known to be done.
const REMINDER: Duration = Duration::from_secs(1);

/// How many runs one run brings something at once.
const AT_ONCE: usize = 32;
/// What the task of a run's errands takes, with the drivers that it holds.
const TASK_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) enum Errands {
    #[default]
    None,
    /// There was no room for this many bytes, so they wait for the run's timer.
    Postponed(usize),
    UnderWay,
}

pub(super) fn with_reminder(
    run: &Run,
    wake_at: Option<Timestamp>,
    now: Timestamp,
) -> Option<Timestamp> {
    wake_at.into_iter().chain(run.has_outbox_messages().then(|| now + REMINDER)).min()
}

impl Driver {
    pub(super) fn run_errands_later(self: &Arc<Self>, held: &mut Held, run: &Run) {
        if matches!(held.errands, Errands::UnderWay) {
            return;
        }
        held.errands = Errands::None;
        if run.has_outbox_messages() {
            let (world, bytes) = (&self.runtime.world, TASK_BYTES + run.outbox_bytes());
            held.errands = match world.budget.replies.try_take(self.errand_share(), bytes) {
                Some(permit) => {
                    world.tasks.spawn(Arc::clone(self).run_errands(Some(run.outbox()), permit));
                    Errands::UnderWay
                }
                None => Errands::Postponed(bytes),
            };
        }
    }

    /// Returns once they have room and have begun.
    pub(super) async fn run_postponed_errands(self: &Arc<Self>, mut held: MutexGuard<'_, Held>) {
        let Errands::Postponed(bytes) = held.errands else { return };
        held.errands = Errands::UnderWay;
        drop(held);
        let permit = self.runtime.world.budget.replies.take(self.errand_share(), bytes).await;
        let errands = self.read(None, Run::outbox).await.ok().flatten();
        self.runtime.world.tasks.spawn(Arc::clone(self).run_errands(errands, permit));
    }

    fn errand_share(&self) -> Share {
        Share::named(self.tenant.key, "errands")
    }

    /// Boxed, since it leads to a commit, which may start errands.
    fn run_errands(
        self: Arc<Self>,
        errands: Option<(Vec<(RunId, Input)>, Input)>,
        permit: Permit,
    ) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let (errands, done) = errands.unwrap_or((Vec::new(), Input::Tick));
            let deliver = |(id, input)| Driver::of(&self.runtime, &self.tenant, &id).receive(input);

            stream::iter(errands).for_each_concurrent(AT_ONCE, deliver).await;
            let mut held = self.turn.lock().await;
            held.errands = Errands::None;
            drop(permit);
            let _ = self.apply(&mut held, &done, None).await;
        })
    }

    /// Returns once the run has taken the input, or has no use for it.
    async fn receive(self: Arc<Self>, input: Input) {
        let mut backoff = Backoff::default();
        loop {
            let mut held = self.fresh_turn(None).await;
            match self.apply(&mut held, &input, None).await {
                Ok(_) | Err(CommitError::Store(StoreError::Damaged(_))) => return,
                Err(_) => drop(held),
            }
            backoff.wait().await;
        }
    }
}
