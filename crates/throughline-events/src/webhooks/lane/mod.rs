//! The task that delivers to one subscription. Lanes share only the budget, so a slow endpoint costs
//! only its own subscriber time. A lane that waits holds a cursor, and no event.

mod admission;
mod books;
mod dispatch;
mod flight;
mod freshness;
mod lifecycle;
mod pace;

use std::sync::Arc;
use std::time::Duration;

use throughline_platform::budget::PermitWaiter;
use throughline_platform::world::{Backoff, DrainGuard};
use throughline_protocol::SubscriptionId;
use throughline_store::{CommitError, DeliveryAttempt, StoreError, Tenant};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::admission::{Admission, Record};
use self::books::{Books, Job, MAX_WAITING};
use self::dispatch::Dispatched;
use self::freshness::Freshness;
use self::pace::Pace;
use super::courier::Courier;
use super::lag::LagGauge;
use super::{Status, Subscription, SubscriptionMatcher, Webhooks};
use crate::{EventTail, TailError};

/// Deadlines follow the system's clock, which can be set, so a long sleep is taken in parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

struct Lane<'a> {
    webhooks: &'a Arc<Webhooks>,
    subscription: Subscription,
    /// Nothing unless the subscription is active and has an endpoint.
    route: Option<Route>,
    nudges: &'a mut watch::Receiver<()>,
    books: Books,
    pace: Pace,
    record: Record,
    flights: JoinSet<(Job, DeliveryAttempt)>,
    /// Held from the start of an attempt until all are in the books.
    busy: Option<DrainGuard>,
}

/// What it takes to send, for one revision of the terms.
struct Route {
    events: EventTail,
    admission: Admission,
    freshness: Freshness,
    matcher: SubscriptionMatcher,
    courier: Arc<Courier>,
}

impl Route {
    fn release(&mut self) {
        if !self.admission.keeps(self.events.entry_at_hand()) {
            self.events.release();
        }
    }
}

/// Runs until the subscription has ended and its last attempt is in the log, or until another node
/// holds the lane.
pub(super) async fn run(
    webhooks: &Arc<Webhooks>,
    tenant: &Tenant,
    id: SubscriptionId,
    nudges: &mut watch::Receiver<()>,
    gauge: &LagGauge,
) {
    let mut backoff = Backoff::default();
    let subscription = loop {
        nudges.mark_unchanged();
        match find_if_held(webhooks, tenant, id).await {
            Ok(Some(subscription)) => break subscription,
            Ok(None) => return,
            Err(error) => tracing::warn!("the deliveries of {id} will start later: {error}"),
        }
        backoff.wait().await;
    };
    let books = Books::open(&webhooks.world, &subscription.row);
    let mut lane = Lane {
        webhooks,
        subscription,
        route: None,
        nudges,
        books,
        pace: Pace::new(),
        record: Record::Slow,
        flights: JoinSet::new(),
        busy: None,
    };
    lane.nudges.mark_changed();
    loop {
        let advanced = lane.advance().await;
        if lane.books.are_void() {
            // The lane may have come back to this node since.
            return lane.nudges.mark_changed();
        }
        lane.books.write();
        lane.report(gauge);
        if lane.is_idle() {
            lane.busy = None;
        }
        match advanced {
            Ok(()) if lane.subscription.config.status.has_ended() && lane.is_idle() => return,
            Ok(()) => backoff = Backoff::default(),
            Err(error) => {
                if let CommitError::Store(error) = error {
                    tracing::warn!("the deliveries of {id} will go on later: {error}");
                    backoff.wait().await;
                }
                lane.nudges.mark_changed();
            }
        }
        lane.wait().await;
    }
}

/// The lane is asked for first, so that the state which is read is not that of an earlier holder.
async fn find_if_held(
    webhooks: &Webhooks,
    tenant: &Tenant,
    id: SubscriptionId,
) -> Result<Option<Subscription>, StoreError> {
    match webhooks.world.store.cluster() {
        Some(cluster) if cluster.held_lane(tenant, id).await?.is_none() => Ok(None),
        _ => webhooks.find(tenant, id).await,
    }
}

impl Lane<'_> {
    async fn advance(&mut self) -> Result<(), CommitError> {
        if self.is_nudged() {
            self.consult_cluster().await?;
            self.reload().await?;
        }
        if self.books.are_void() {
            return Ok(());
        }
        self.keep_lease().await?;
        self.pause_if_exhausted().await?;
        let dispatched = self.dispatch().await;
        let looked = self.look_ahead().await;
        if let Some(route) = &mut self.route {
            route.admission.waiter.release_unclaimed();
            if !matches!(dispatched, Ok(Dispatched::ToBeContinued)) {
                route.release();
            }
        }
        dispatched.and(looked)
    }

    /// A lane that its rate limit holds back has nothing in flight by which to tell its backlog.
    async fn look_ahead(&mut self) -> Result<(), CommitError> {
        if let Some(route) = self.route.as_mut().filter(|_| self.pace.held_until().is_some())
            && route.events.next_position().is_none()
            && let Err(TailError::Store(error)) = route.events.peek().await
        {
            return Err(error.into());
        }
        Ok(())
    }

    fn report(&self, gauge: &LagGauge) {
        let oldest = self.route.as_ref().and_then(|route| {
            self.books.oldest_owed().into_iter().chain(route.events.next_position()).min()
        });
        gauge.set(oldest, self.subscription.config.status == Status::Paused);
    }

    async fn wait(&mut self) {
        let (wake_at, takes_events) = (self.wake_at(), self.has_room() && self.takes_new_events());
        let events = self.route.as_ref().filter(|_| takes_events).map(|route| &route.events);
        let waiter = self.route.as_ref().map(|route| &route.admission.waiter);
        let waiter = waiter.filter(|waiter| waiter.is_waiting());
        tokio::select! {
            biased;
            () = or_never(waiter.map(PermitWaiter::granted)) => {}
            () = self.books.written() => {}
            Some(Ok(landed)) = self.flights.join_next() => self.land(landed),
            _ = self.nudges.changed() => self.nudges.mark_changed(),
            () = or_never(events.map(EventTail::readable)) => {}
            () = or_never(wake_at.map(tokio::time::sleep_until)) => {}
        }
        while let Some(Ok(landed)) = self.flights.try_join_next() {
            self.land(landed);
        }
    }

    fn is_nudged(&self) -> bool {
        self.nudges.has_changed().unwrap_or(false)
    }

    fn is_idle(&self) -> bool {
        self.flights.is_empty() && self.books.are_balanced()
    }

    /// Finds out whether another node has taken the lane or changed its terms. Its nudge can come
    /// after the reply to that change.
    async fn consult_cluster(&mut self) -> Result<(), StoreError> {
        let Some(cluster) = self.webhooks.world.store.cluster() else { return Ok(()) };
        let row = &self.subscription.row;
        match cluster.held_lane(&row.tenant, row.id).await? {
            Some(held) if held.revision == row.revision => return Ok(()),
            Some(_) => {}
            None => self.books.void(),
        }
        self.nudges.mark_changed();
        Ok(())
    }

    async fn reload(&mut self) -> Result<(), StoreError> {
        let (world, row) = (&self.webhooks.world, &self.subscription.row);
        self.nudges.mark_unchanged();
        self.route = None;
        match self.webhooks.find(&row.tenant, row.id).await? {
            Some(subscription) => self.subscription = subscription,
            None => self.subscription.end(Status::Cancelled, None),
        }
        let subscription = &self.subscription;
        if self.books.adopt(&subscription.config) {
            self.pace.forget_failures();
        }
        if subscription.config.status == Status::Active
            && let Some(courier) = Courier::of(world, subscription)?
        {
            let events = self.webhooks.feed.events(&subscription.selection(), self.books.cursor());
            self.route = Some(Route {
                events,
                admission: Admission::new(&world.budget.deliveries),
                freshness: Freshness::now(self.webhooks),
                matcher: SubscriptionMatcher::new(world, subscription)?,
                courier: Arc::new(courier),
            });
        }
        Ok(())
    }

    /// Strict order and a failing endpoint both mean one request at a time, each in the books
    /// before the next begins.
    fn has_room(&self) -> bool {
        let has_slot = match self.subscription.config.ordered || self.pace.is_failing() {
            true => self.is_idle(),
            false => self.flights.len() < self.pace.width() && self.books.have_room(),
        };
        has_slot
            && self.route.as_ref().is_some_and(|route| !route.admission.is_waiting())
            && self.pace.held_until().is_none()
            && !self.is_exhausted()
            && !self.is_nudged()
            && !self.webhooks.world.tasks.is_draining()
    }

    fn takes_new_events(&self) -> bool {
        match self.books.waiting() {
            0 => true,
            _ if self.subscription.config.ordered => false,
            waiting => waiting < MAX_WAITING || !self.pace.is_failing(),
        }
    }

    fn wake_at(&self) -> Option<Instant> {
        // Read first: if the cap lifts during this function, the lane then wakes at once.
        let held_until = self.pace.held_until();
        let retry =
            self.books.next_waiting().filter(|_| self.has_room()).map(|job| job.delivery.due);
        let now = self.webhooks.world.clock.now();
        let deadline = retry.into_iter().chain(self.lease_deadline()).min();
        let deadline = deadline.map(|at| Instant::now() + at.since(now).min(LONGEST_SLEEP));
        let unpinning = self.route.as_ref().and_then(|route| route.admission.deadline());
        deadline.into_iter().chain(held_until).chain(unpinning).min()
    }
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
