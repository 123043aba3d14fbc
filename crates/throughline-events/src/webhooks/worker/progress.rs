//! A worker's delivery progress: its cursor, attempts in flight and pending retries.
//!
//! Progress is flushed to the store in the background, one commit at a time, while sending goes on.
//! The stored state accounts for every event up to its cursor, so after a crash the unflushed
//! attempts are repeated and none is lost.

use std::collections::BTreeSet;

use throughline_platform::World;
use throughline_platform::world::Backoff;
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};
use throughline_store::{
    AttemptOutcome, CommitError, Delivery, DeliveryAttempt, DeliveryWrite, Gap, GapReason, Missed,
    NewEvent, PendingDeliveries, StoreError, SubscriptionRow, Tenant, Write,
};
use tokio::task::JoinHandle;

use super::joined;
use crate::webhooks::SubscriptionConfig;

/// While the store is unavailable, sending stops at this many unflushed attempts.
const MAX_UNFLUSHED: usize = 256;

/// While an endpoint fails new events, its worker takes no more of them past this many pending retries.
pub(super) const MAX_WAITING: usize = 1000;

const PENDING_ROWS: usize = 128;

/// A cursor that has only skipped events is flushed this seldom, since losing it costs only a scan.
const SKIPS_PER_WRITE: u32 = 1000;

/// One attempt to make.
#[derive(Clone, Copy, Debug)]
pub(super) struct Job {
    /// The key of the pending delivery's row. `None` for an event's first attempt.
    pub key: Option<i64>,
    pub delivery: Delivery,
}

pub(super) struct DeliveryProgress {
    world: World,
    tenant: Tenant,
    /// The current state, with every change since the last flush began.
    unflushed: DeliveryWrite,
    is_dirty: bool,
    skips: u32,
    pending: PendingDeliveries,
    pending_is_stale: bool,
    /// A request may have dropped some of `pending`, so none is used until it has been read again.
    pending_is_void: bool,
    /// Keys of the pending rows that are in flight, or finished and not yet deleted.
    taken: BTreeSet<i64>,
    /// The events with an attempt in flight, redeliveries aside, that have not arrived meanwhile.
    awaited: Vec<EventId>,
    flushing: Option<JoinHandle<Option<Flushed>>>,
    /// Whether another node has taken the subscription over, so that nothing more can be flushed.
    pub ownership_lost: bool,
}

struct Flushed {
    settled: Vec<i64>,
    pending: Option<PendingDeliveries>,
    is_refused: bool,
}

impl DeliveryProgress {
    /// Attempts that an earlier process left unanswered become deliveries that are due at once.
    pub fn open(world: &World, row: &SubscriptionRow) -> Self {
        let mut unflushed =
            DeliveryWrite::new(row.id, row.feed.clone(), row.delivery_state.clone());
        let due_now =
            |event| Delivery { event, redelivery: false, attempts: 0, due: Timestamp::default() };
        unflushed.waiting = unflushed.state.in_flight.drain(..).map(due_now).collect();
        Self {
            world: world.clone(),
            tenant: row.tenant.clone(),
            is_dirty: !unflushed.waiting.is_empty(),
            unflushed,
            skips: 0,
            pending: PendingDeliveries::default(),
            pending_is_stale: true,
            pending_is_void: true,
            taken: BTreeSet::new(),
            awaited: Vec::new(),
            flushing: None,
            ownership_lost: false,
        }
    }

    /// Applies what a request has changed: a resume, a skip or new redeliveries. Returns whether
    /// the subscription was resumed.
    pub fn apply_config(&mut self, config: &SubscriptionConfig) -> bool {
        let state = &mut self.unflushed.state;
        let is_resumed = std::mem::replace(&mut state.resumes, config.resumes) != config.resumes;
        if is_resumed {
            (state.failures, state.failing_since, state.held_until) = (0, None, None);
            self.is_dirty = true;
        }
        state.cursor = state.cursor.max(config.skip_to);
        self.is_dirty |= self.skips > 0 || !state.in_flight.is_empty();
        (self.pending_is_stale, self.pending_is_void) = (true, true);
        is_resumed
    }

    pub fn cursor(&self) -> Position {
        self.unflushed.state.cursor
    }

    pub fn failures(&self) -> u32 {
        self.unflushed.state.failures
    }

    /// Whether no later event has arrived. Only then does a failure count against the endpoint:
    /// retries come late, so otherwise the few refusals of a burst would all seem to be in a row.
    pub fn is_new(&self, attempt: &DeliveryAttempt) -> bool {
        !attempt.redelivery && attempt.event.position > self.unflushed.state.delivered_to
    }

    pub fn mark_failing(&mut self, time: Timestamp) {
        self.unflushed.state.failing_since.get_or_insert(time);
    }

    /// The end of the hold that the endpoint has asked for.
    pub fn held_until(&self) -> Option<Timestamp> {
        self.unflushed.state.held_until
    }

    /// Clears a hold that has passed, so that readers of the stored state see only one that stands.
    pub fn end_hold(&mut self, now: Timestamp) {
        self.is_dirty |= self.unflushed.state.held_until.take_if(|until| *until <= now).is_some();
    }

    pub fn hold_until(&mut self, time: Timestamp) {
        self.unflushed.state.held_until = self.unflushed.state.held_until.max(Some(time));
    }

    /// This and [`Self::announce`] commit with the change that follows them.
    pub fn miss(&mut self, missed: Missed) {
        self.unflushed.outcomes.missed.push(missed);
    }

    pub fn announce(&mut self, notice: NewEvent) {
        self.unflushed.notices.push(notice);
    }

    pub fn waiting(&self) -> usize {
        self.pending.waiting
    }

    /// Whether every change is stored, and `pending` is up to date.
    pub fn is_flushed(&self) -> bool {
        !self.is_dirty && !self.pending_is_stale && self.flushing.is_none()
    }

    pub fn has_room(&self) -> bool {
        self.unflushed.outcomes.attempts.len() < MAX_UNFLUSHED
    }

    /// The earliest waiting deliveries, due or not.
    pub fn waiting_jobs(&self) -> impl Iterator<Item = Job> {
        let rows = self.pending.first.iter().filter(|_| !self.pending_is_void);
        let free = rows.filter(|(key, _)| !self.taken.contains(key));
        free.map(|(key, delivery)| Job { key: Some(*key), delivery: *delivery })
    }

    pub fn next_waiting(&self) -> Option<Job> {
        self.waiting_jobs().next()
    }

    /// The oldest event that is in flight or among the next retries. Redeliveries are left out,
    /// since their age is no lag.
    pub fn oldest_undelivered(&self) -> Option<Position> {
        let waiting = self.pending.first.iter().map(|(_, delivery)| delivery);
        let retries =
            waiting.chain(&self.unflushed.waiting).filter(|delivery| !delivery.redelivery);
        let events = retries.map(|delivery| &delivery.event).chain(&self.unflushed.state.in_flight);
        events.map(|event| event.position).min()
    }

    pub fn skip(&mut self, position: Position) {
        self.unflushed.state.cursor = position;
        self.skips += 1;
        self.is_dirty |= self.skips >= SKIPS_PER_WRITE;
    }

    pub fn begin(&mut self, job: Job) {
        if !job.delivery.redelivery {
            self.awaited.push(job.delivery.event);
        }
        match job.key {
            Some(key) => drop(self.taken.insert(key)),
            None => {
                self.unflushed.state.cursor = job.delivery.event.position;
                self.unflushed.state.in_flight.push(job.delivery.event);
            }
        }
    }

    /// Whether a redelivery of the job's event has arrived while the job was in flight.
    pub fn is_overtaken(&self, Job { delivery, .. }: Job) -> bool {
        !delivery.redelivery && !self.awaited.contains(&delivery.event)
    }

    /// `retry_at` is set if the attempt failed and the schedule has another.
    pub fn finish(&mut self, job: Job, attempt: DeliveryAttempt, retry_at: Option<Timestamp>) {
        let is_owed = !self.is_overtaken(job);
        self.settle(job);
        let retry = retry_at.filter(|_| is_owed).map(|due| Delivery {
            attempts: attempt.number,
            due,
            ..job.delivery
        });
        self.unflushed.waiting.extend(retry);
        let (is_new, DeliveryWrite { state, outcomes, .. }) =
            (self.is_new(&attempt), &mut self.unflushed);
        match (attempt.outcome, attempt.redelivery) {
            (AttemptOutcome::Delivered, true) => {
                state.failing_since = None;
                state.in_flight.retain(|event| *event != attempt.event);
                self.awaited.retain(|event| *event != attempt.event);
            }
            (AttemptOutcome::Delivered, false) => {
                (state.failing_since, state.failures) = (None, 0);
                state.delivered_to = state.delivered_to.max(attempt.event.position);
            }
            (AttemptOutcome::Undeliverable, false) if is_owed => {
                state.failures = state.failures.saturating_add(is_new.into());
            }
            _ => {}
        }
        outcomes.attempts.push(attempt);
    }

    /// Ends a waiting delivery without an attempt. `gap` holds only its event.
    pub fn give_up(&mut self, job: Job, gap: Option<Gap>) {
        self.begin(job);
        self.settle(job);
        let outcomes = &mut self.unflushed.outcomes;
        match gap {
            Some(gap) if gap.reason == GapReason::Pruned => outcomes.gaps.push(gap),
            Some(gap) => outcomes.missed.push(Missed::one(gap.reason, gap.first)),
            None => {}
        }
    }

    fn settle(&mut self, Job { key, delivery: Delivery { event, redelivery, .. } }: Job) {
        self.awaited.retain(|awaited| redelivery || *awaited != event);
        match key {
            Some(key) => self.unflushed.settled.push(key),
            None => self.unflushed.state.in_flight.retain(|unanswered| *unanswered != event),
        }
        self.is_dirty = true;
    }

    /// Starts to store the changes and reload the pending deliveries, unless a flush is running.
    pub fn flush(&mut self) {
        if self.flushing.is_some() || self.is_flushed() {
            return;
        }
        let write = std::mem::take(&mut self.is_dirty).then(|| {
            let DeliveryWrite { id, feed, state, .. } = &self.unflushed;
            let mut next = DeliveryWrite::new(*id, feed.clone(), state.clone());
            next.state.version = next.state.version.wrapping_add(1);
            self.skips = 0;
            std::mem::replace(&mut self.unflushed, next)
        });
        let changes_rows = write
            .as_ref()
            .is_some_and(|write| !write.settled.is_empty() || !write.waiting.is_empty());
        let reread = std::mem::take(&mut self.pending_is_stale) || changes_rows;
        let (world, tenant) = (self.world.clone(), self.tenant.clone());
        let work = flush_and_reload(world, tenant, self.unflushed.id, write, reread);
        self.flushing = Some(self.world.tasks.spawn(work));
    }

    /// Waits until no flush is running, and discards what is unflushed.
    pub async fn close(self) {
        if let Some(flushing) = self.flushing {
            let _ = flushing.await;
        }
    }

    /// Waits for the running flush. If there is none, it never returns.
    pub async fn flushed(&mut self) {
        let Some(flushing) = &mut self.flushing else { return std::future::pending().await };
        let ended = flushing.await;
        self.flushing = None;
        let Some(Flushed { settled, pending, is_refused }) = joined(ended).flatten() else {
            return std::future::pending().await;
        };
        self.ownership_lost |= is_refused;
        for key in settled {
            self.taken.remove(&key);
        }
        if let Some(pending) = pending {
            (self.pending, self.pending_is_void) = (pending, self.pending_is_stale);
        }
    }
}

async fn flush_and_reload(
    world: World,
    tenant: Tenant,
    id: SubscriptionId,
    write: Option<DeliveryWrite>,
    reread: bool,
) -> Flushed {
    let mut backoff = Backoff::default();
    while let Some(write) = &write {
        match try_to_write(&world, &tenant, write).await {
            Ok(true) => break,
            Ok(false) => return Flushed { settled: Vec::new(), pending: None, is_refused: true },
            Err(error) => tracing::warn!("the deliveries of {id} will be recorded later: {error}"),
        }
        backoff.wait().await;
    }
    let mut pending = None;
    while reread && pending.is_none() {
        match world.store.pending_deliveries(&tenant, id, PENDING_ROWS, MAX_WAITING).await {
            Ok(read) => pending = Some(read),
            Err(_) => backoff.wait().await,
        }
    }
    let settled = write.map(|write| write.settled).unwrap_or_default();
    Flushed { settled, pending, is_refused: false }
}

/// Returns false if another node has owned the subscription meanwhile. Otherwise only this worker
/// writes the version, so a conflict means that an earlier try did commit.
async fn try_to_write(
    world: &World,
    tenant: &Tenant,
    write: &DeliveryWrite,
) -> Result<bool, StoreError> {
    let committed = world.commit(tenant, Write::Deliveries(Box::new(write.clone())), None).await;
    match (committed, world.store.cluster()) {
        (Err(CommitError::Store(error)), _) => Err(error),
        (Err(CommitError::Conflict(_)), Some(cluster)) => {
            let owner = cluster.owned_subscription(tenant, write.id).await?;
            Ok(owner.is_some_and(|owner| owner.version == write.state.version.wrapping_add(1)))
        }
        _ => Ok(true),
    }
}
