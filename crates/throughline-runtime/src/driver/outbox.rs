//! Delivers a run's outbox: a child's result to its parent, and a parent's cancellation to its
//! child.
//!
//! The outbox follows from the run's log. The run keeps a timer until a record says that it is
//! delivered, even after the run has ended, so no crash loses a message. Delivering one twice is
//! harmless.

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

use super::{Driver, State};

/// How long after a commit the run is woken to deliver its outbox again.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// How many messages of one outbox are delivered at once.
const MAX_CONCURRENT_DELIVERIES: usize = 32;
/// The memory that a delivery task takes, with the drivers that it holds.
const TASK_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) enum OutboxState {
    #[default]
    None,
    /// The memory budget had no room for this many bytes, so the delivery waits for the run's
    /// timer.
    Postponed(usize),
    Delivering,
}

pub(super) fn with_retry_timer(
    run: &Run,
    wake_at: Option<Timestamp>,
    now: Timestamp,
) -> Option<Timestamp> {
    wake_at.into_iter().chain(run.has_outbox_messages().then(|| now + RETRY_DELAY)).min()
}

impl Driver {
    pub(super) fn spawn_outbox_delivery(self: &Arc<Self>, state: &mut State, run: &Run) {
        if matches!(state.outbox, OutboxState::Delivering) {
            return;
        }
        state.outbox = OutboxState::None;
        if run.has_outbox_messages() {
            let (world, bytes) = (&self.runtime.world, TASK_BYTES + run.outbox_bytes());
            state.outbox = match world.budget.replies.try_take(self.outbox_share(), bytes) {
                Some(permit) => {
                    world.tasks.spawn(Arc::clone(self).deliver_outbox(Some(run.outbox()), permit));
                    OutboxState::Delivering
                }
                None => OutboxState::Postponed(bytes),
            };
        }
    }

    /// Waits for memory and starts the delivery, if one was postponed.
    pub(super) async fn deliver_postponed_outbox(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
    ) {
        let OutboxState::Postponed(bytes) = state.outbox else { return };
        state.outbox = OutboxState::Delivering;
        drop(state);
        let permit = self.runtime.world.budget.replies.take(self.outbox_share(), bytes).await;
        let outbox = self.read(None, Run::outbox).await.ok().flatten();
        self.runtime.world.tasks.spawn(Arc::clone(self).deliver_outbox(outbox, permit));
    }

    fn outbox_share(&self) -> Share {
        Share::named(self.tenant.key, "outbox")
    }

    /// The future is boxed, since it ends in a commit, which may start another delivery.
    fn deliver_outbox(
        self: Arc<Self>,
        outbox: Option<(Vec<(RunId, Input)>, Input)>,
        permit: Permit,
    ) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let (outbox, done) = outbox.unwrap_or((Vec::new(), Input::Tick));
            let deliver = |(id, input)| Driver::of(&self.runtime, &self.tenant, &id).receive(input);

            stream::iter(outbox).for_each_concurrent(MAX_CONCURRENT_DELIVERIES, deliver).await;
            let mut state = self.state.lock().await;
            state.outbox = OutboxState::None;
            drop(permit);
            let _ = self.apply(&mut state, &done, None).await;
        })
    }

    /// Applies a message from another run, and retries until it is committed or refused.
    async fn receive(self: Arc<Self>, input: Input) {
        let mut backoff = Backoff::default();
        loop {
            let mut state = self.lock_fresh(None).await;
            match self.apply(&mut state, &input, None).await {
                Ok(_) | Err(CommitError::Store(StoreError::Damaged(_))) => return,
                Err(_) => drop(state),
            }
            backoff.wait().await;
        }
    }
}
