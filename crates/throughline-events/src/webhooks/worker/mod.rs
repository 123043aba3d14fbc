//! The task that delivers to one subscription.
//!
//! Its loop reloads the subscription if that has changed, starts the attempts that it may
//! (`dispatch`), begins to store its progress (`progress`), and waits for an event, a result
//! (`attempt`) or a timer. Workers share only the memory budget, so a slow endpoint delays only its
//! own subscriber. An idle worker holds a cursor and no event. One that panics is started again
//! from its stored progress, as after a crash.

mod attempt;
mod dispatch;
mod erasure;
mod lifecycle;
mod permits;
mod progress;
mod throttle;

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use throughline_platform::budget::PermitWaiter;
use throughline_platform::world::{Backoff, DrainGuard};
use throughline_protocol::{Position, SubscriptionId};
use throughline_store::{CommitError, StoreError, Tenant};
use tokio::sync::watch;
use tokio::task::{JoinError, JoinSet};
use tokio::time::Instant;

use self::attempt::Finished;
use self::dispatch::Dispatched;
use self::erasure::ErasureGuard;
use self::permits::{AttemptPermits, EndpointHealth};
use self::progress::{DeliveryProgress, MAX_WAITING};
use self::throttle::Throttle;
use super::sender::WebhookSender;
use super::{DeliveryLag, LagGauge, Status, Subscription, SubscriptionMatcher, Webhooks};
use crate::{EventTail, TailError};

/// Deadlines follow the system's clock, which can be set, so a long sleep is taken in parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

struct DeliveryWorker<'a> {
    webhooks: &'a Arc<Webhooks>,
    subscription: Subscription,
    /// `None` unless the subscription is active and has an endpoint.
    pipeline: Option<Pipeline>,
    changes: &'a mut watch::Receiver<()>,
    progress: DeliveryProgress,
    throttle: Throttle,
    health: EndpointHealth,
    in_flight: JoinSet<Finished>,
    /// Whether the endpoint has answered `410` since the last resume.
    is_gone: bool,
    /// Whether a retry has been given up since the last attempt.
    is_giving_up: bool,
    /// While the owner has no access: when to look again, and after what wait.
    access_check: Option<(Instant, Duration)>,
    /// Delays shutdown from the start of an attempt until every result is stored.
    drain_guard: Option<DrainGuard>,
}

/// The parts that read, match and send events. They are rebuilt whenever the subscription changes.
struct Pipeline {
    events: EventTail,
    permits: AttemptPermits,
    erasure_guard: ErasureGuard,
    matcher: SubscriptionMatcher,
    sender: Arc<WebhookSender>,
}

/// Runs until the subscription has ended and its last attempt is stored, or another node owns it.
pub(super) async fn run(
    webhooks: &Arc<Webhooks>,
    tenant: &Tenant,
    id: SubscriptionId,
    changes: &mut watch::Receiver<()>,
    gauge: &LagGauge,
) {
    let mut backoff = Backoff::default();
    let subscription = loop {
        changes.mark_unchanged();
        match find_if_owned(webhooks, tenant, id).await {
            Ok(Some(subscription)) => break subscription,
            Ok(None) => return,
            Err(error) => tracing::warn!("the deliveries of {id} will start later: {error}"),
        }
        backoff.wait().await;
    };
    let progress = DeliveryProgress::open(&webhooks.world, &subscription.row);
    let mut worker = DeliveryWorker {
        webhooks,
        subscription,
        pipeline: None,
        changes,
        progress,
        throttle: Throttle::new(),
        health: EndpointHealth::Slow,
        in_flight: JoinSet::new(),
        is_gone: false,
        is_giving_up: false,
        access_check: None,
        drain_guard: None,
    };
    if let Err(panic) = AssertUnwindSafe(worker.run(gauge)).catch_unwind().await {
        // The next worker starts from the stored progress, which must not change under it.
        worker.progress.close().await;
        resume_unwind(panic);
    }
}

/// Checks ownership before it reads the subscription, so that it reads the previous owner's final
/// state.
async fn find_if_owned(
    webhooks: &Webhooks,
    tenant: &Tenant,
    id: SubscriptionId,
) -> Result<Option<Subscription>, StoreError> {
    match webhooks.world.store.cluster() {
        Some(cluster) if cluster.owned_subscription(tenant, id).await?.is_none() => Ok(None),
        _ => webhooks.find(tenant, id).await,
    }
}

/// Passes on a panic in one of the worker's tasks, so that the worker is started again. Returns
/// `None` if the task was cancelled.
fn joined<T>(ended: Result<T, JoinError>) -> Option<T> {
    ended.map_err(|error| error.try_into_panic().map(resume_unwind)).ok()
}

impl DeliveryWorker<'_> {
    async fn run(&mut self, gauge: &LagGauge) {
        let (id, mut backoff) = (self.subscription.row.id, Backoff::default());
        self.changes.mark_changed();
        loop {
            let advanced = self.advance().await;
            if self.progress.ownership_lost {
                // This node may own the subscription again by now, so have the caller check.
                return self.changes.mark_changed();
            }
            self.progress.flush();
            self.report(gauge);
            if self.is_idle() {
                self.drain_guard = None;
            }
            match advanced {
                Ok(()) if self.subscription.config.status.has_ended() && self.is_idle() => return,
                Ok(()) => backoff = Backoff::default(),
                Err(error) => {
                    if let CommitError::Store(error) = error {
                        tracing::warn!("the deliveries of {id} will go on later: {error}");
                        backoff.wait().await;
                    }
                    self.changes.mark_changed();
                }
            }
            self.wait().await;
        }
    }

    async fn advance(&mut self) -> Result<(), CommitError> {
        if self.has_changes() {
            self.check_ownership().await?;
            self.reload().await?;
        }
        if self.progress.ownership_lost {
            return Ok(());
        }
        self.progress.end_hold(self.webhooks.world.clock.now());
        self.enforce_lease().await?;
        self.pause_if_due().await?;
        self.resume_if_allowed().await?;
        let dispatched = self.dispatch().await;
        let looked = self.peek_backlog().await;
        if let Some(pipeline) = &mut self.pipeline {
            pipeline.permits.waiter.release_unclaimed();
            if !matches!(dispatched, Ok(Dispatched::Yielded))
                && !pipeline.permits.keeps(pipeline.events.current_entry())
            {
                pipeline.events.release();
            }
        }
        dispatched.and(looked)
    }

    /// While a worker is held back, it peeks at its next event so that it can report its lag.
    async fn peek_backlog(&mut self) -> Result<(), CommitError> {
        if self.is_held_back()
            && let Some(pipeline) = &mut self.pipeline
            && pipeline.events.next_position.is_none()
            && let Err(TailError::Store(error)) = pipeline.events.peek().await
        {
            return Err(error.into());
        }
        Ok(())
    }

    fn report(&self, gauge: &LagGauge) {
        let oldest = self.pipeline.as_ref().and_then(|pipeline| {
            let undelivered = self.progress.oldest_undelivered();
            undelivered.into_iter().chain(pipeline.events.next_position).min()
        });
        let paused = usize::from(self.subscription.config.status == Status::Paused);
        *gauge.lock() = DeliveryLag { workers: 1, paused, oldest: oldest.map(Position::time) };
    }

    async fn wait(&mut self) {
        let (wake_at, takes_events) = (self.wake_at(), self.has_room() && self.takes_new_events());
        let events =
            self.pipeline.as_ref().filter(|_| takes_events).map(|pipeline| &pipeline.events);
        let waiter = self.pipeline.as_ref().map(|pipeline| &pipeline.permits.waiter);
        let waiter = waiter.filter(|waiter| waiter.is_waiting());
        tokio::select! {
            biased;
            Some(()) = OptionFuture::from(waiter.map(PermitWaiter::granted)) => {}
            () = self.progress.flushed() => {}
            Some(ended) = self.in_flight.join_next() => self.on_result(ended),
            _ = self.changes.changed() => self.changes.mark_changed(),
            Some(()) = OptionFuture::from(events.map(EventTail::readable)) => {}
            Some(()) = OptionFuture::from(wake_at.map(tokio::time::sleep_until)) => {}
        }
        while let Some(ended) = self.in_flight.try_join_next() {
            self.on_result(ended);
        }
    }

    fn has_changes(&self) -> bool {
        self.changes.has_changed().unwrap_or(false)
    }

    /// Whether the rate limit, or a hold that the endpoint asked for, allows no request now.
    fn is_held_back(&self) -> bool {
        self.throttle.rate_limited_until().is_some() || self.progress.held_until().is_some()
    }

    fn is_idle(&self) -> bool {
        self.in_flight.is_empty() && self.progress.is_flushed()
    }

    /// Checks whether another node has taken over or changed the subscription. The notification of
    /// a change can arrive after the client has been told that it succeeded.
    async fn check_ownership(&mut self) -> Result<(), StoreError> {
        let Some(cluster) = self.webhooks.world.store.cluster() else { return Ok(()) };
        let row = &self.subscription.row;
        match cluster.owned_subscription(&row.tenant, row.id).await? {
            Some(owner) if owner.revision == row.revision => return Ok(()),
            Some(_) => {}
            None => self.progress.ownership_lost = true,
        }
        self.changes.mark_changed();
        Ok(())
    }

    async fn reload(&mut self) -> Result<(), StoreError> {
        let (world, row) = (&self.webhooks.world, &self.subscription.row);
        self.changes.mark_unchanged();
        self.pipeline = None;
        match self.webhooks.find(&row.tenant, row.id).await? {
            Some(subscription) => self.subscription = subscription,
            None => self.subscription.end(Status::Cancelled, None),
        }
        let subscription = &self.subscription;
        if self.progress.apply_config(&subscription.config) {
            self.throttle.forget_failures();
            self.is_gone = false;
        }
        if subscription.config.status == Status::Active
            && let Some(sender) = WebhookSender::of(world, subscription)?
        {
            let events =
                self.webhooks.feed.events(&subscription.selection(), self.progress.cursor());
            self.pipeline = Some(Pipeline {
                events,
                permits: AttemptPermits::new(&world.budget.deliveries),
                erasure_guard: ErasureGuard::now(self.webhooks),
                matcher: SubscriptionMatcher::new(world, subscription)?,
                sender: Arc::new(sender),
            });
        }
        Ok(())
    }

    /// Whether another attempt may start. An ordered subscription or a failing endpoint gets one
    /// request at a time, and each result is stored before the next request.
    fn has_room(&self) -> bool {
        let has_slot = match self.subscription.config.ordered || self.throttle.is_failing() {
            true => self.is_idle(),
            false => self.in_flight.len() < self.throttle.concurrency() && self.progress.has_room(),
        };
        has_slot
            && self.pipeline.as_ref().is_some_and(|pipeline| !pipeline.permits.is_waiting())
            && !self.is_held_back()
            && self.reason_to_pause().is_none()
            && !self.has_changes()
            && !self.webhooks.world.tasks.is_draining()
    }

    fn takes_new_events(&self) -> bool {
        match self.progress.waiting() {
            0 => true,
            _ if self.subscription.config.ordered => false,
            waiting => waiting < MAX_WAITING || !self.throttle.fails_new_events(),
        }
    }

    fn wake_at(&self) -> Option<Instant> {
        // Read first, so that the worker wakes at once if the rate limit lapses during this
        // function.
        let rate_limited_until = self.throttle.rate_limited_until();
        let (now, held_until) = (self.webhooks.world.clock.now(), self.progress.held_until());
        let retry =
            self.progress.next_waiting().filter(|_| self.has_room()).map(|job| job.delivery.due);
        let deadline = [retry, held_until, self.lease_deadline()].into_iter().flatten().min();
        let deadline = deadline.map(|at| Instant::now() + at.since(now).min(LONGEST_SLEEP));
        let pin_ends = self.pipeline.as_ref().and_then(|pipeline| pipeline.permits.deadline());
        let access_check = self.access_check.map(|(at, _)| at);
        [deadline, rate_limited_until, pin_ends, access_check].into_iter().flatten().min()
    }
}
