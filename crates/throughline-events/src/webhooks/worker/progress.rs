//! A lane's bookkeeping. It is written beside the sending, one commit at a time, and each commit
//! takes in whatever has happened since the last.
//!
//! The stored state always accounts for every event up to its cursor, so a crash repeats the
//! attempts that were not yet written and loses none.

use std::collections::BTreeSet;

use throughline_platform::World;
use throughline_platform::world::Backoff;
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};
use throughline_store::{
    CommitError, Delivery, DeliveryAttempt, Gap, GapReason, LaneState, LaneWrite,
    PendingDeliveries, StoreError, SubscriptionRow, Tenant, Verdict, Write,
};
use tokio::task::JoinHandle;

use crate::webhooks::SubscriptionConfig;

/// While the store is away, sending stops at this many attempts that it has not taken.
const MAX_UNFLUSHED: usize = 256;

/// A failing endpoint's lane takes no new events past this many waiting deliveries.
pub(super) const MAX_WAITING: usize = 1000;

const PENDING_ROWS: usize = 128;

/// A cursor that only passed over events is written this seldom, since losing it costs only a scan.
const SKIPS_PER_WRITE: u32 = 1000;

/// One attempt to make.
#[derive(Clone, Copy, Debug)]
pub(super) struct Job {
    /// The key of its row; nothing for an event's first attempt.
    pub key: Option<i64>,
    pub delivery: Delivery,
}

pub(super) struct DeliveryProgress {
    world: World,
    tenant: Tenant,
    /// The live state, and all that has happened since the last write began.
    unflushed: LaneWrite,
    is_dirty: bool,
    skips: u32,
    pending: PendingDeliveries,
    pending_is_stale: bool,
    /// Rows of the agenda that are in flight, or settled but not yet removed.
    taken: BTreeSet<i64>,
    flushing: Option<JoinHandle<Option<Flushed>>>,
    /// Whether another node has taken the lane, so that nothing more can be written.
    ownership_lost: bool,
}

struct Flushed {
    settled: Vec<i64>,
    pending: Option<PendingDeliveries>,
    is_refused: bool,
}

impl DeliveryProgress {
    /// Attempts that an earlier process left unanswered become deliveries that are due at once.
    pub fn open(world: &World, row: &SubscriptionRow) -> Self {
        let mut unflushed = empty_write(row.id, row.lane.clone());
        let due_now =
            |event| Delivery { event, redelivery: false, attempts: 0, due: Timestamp::default() };
        unflushed.waiting = unflushed.state.unanswered.drain(..).map(due_now).collect();
        Self {
            world: world.clone(),
            tenant: row.tenant.clone(),
            is_dirty: !unflushed.waiting.is_empty(),
            unflushed,
            skips: 0,
            pending: PendingDeliveries::default(),
            pending_is_stale: true,
            taken: BTreeSet::new(),
            flushing: None,
            ownership_lost: false,
        }
    }

    /// Takes in what a request has changed: a resume, a skip, or new redeliveries. Returns whether
    /// there was a resume.
    pub fn apply_config(&mut self, config: &SubscriptionConfig) -> bool {
        let state = &mut self.unflushed.state;
        let is_resumed = std::mem::replace(&mut state.resumes, config.resumes) != config.resumes;
        if is_resumed {
            state.failures = 0;
            self.is_dirty = true;
        }
        state.cursor = state.cursor.max(config.skip_to);
        self.is_dirty |= self.skips > 0 || !state.unanswered.is_empty();
        self.pending_is_stale = true;
        is_resumed
    }

    pub fn cursor(&self) -> Position {
        self.unflushed.state.cursor
    }

    pub fn failures(&self) -> u32 {
        self.unflushed.state.failures
    }

    pub fn waiting(&self) -> usize {
        self.pending.waiting
    }

    /// Whether the store knows all that has happened, and the agenda all that the store holds.
    pub fn is_flushed(&self) -> bool {
        !self.is_dirty && !self.pending_is_stale && self.flushing.is_none()
    }

    pub fn mark_ownership_lost(&mut self) {
        self.ownership_lost = true;
    }

    pub fn ownership_lost(&self) -> bool {
        self.ownership_lost
    }

    pub fn has_room(&self) -> bool {
        self.unflushed.attempts.len() < MAX_UNFLUSHED
    }

    /// The earliest waiting delivery, due or not.
    pub fn next_waiting(&self) -> Option<Job> {
        let (key, delivery) =
            self.pending.first.iter().find(|(key, _)| !self.taken.contains(key))?;
        Some(Job { key: Some(*key), delivery: *delivery })
    }

    /// The oldest event that is in flight or awaits one of the next retries. A redelivery is old by
    /// choice, and is left out.
    pub fn oldest_undelivered(&self) -> Option<Position> {
        let waiting = self.pending.first.iter().map(|(_, delivery)| delivery);
        let retries =
            waiting.chain(&self.unflushed.waiting).filter(|delivery| !delivery.redelivery);
        let events =
            retries.map(|delivery| &delivery.event).chain(&self.unflushed.state.unanswered);
        events.map(|event| event.position).min()
    }

    pub fn skip(&mut self, position: Position) {
        self.unflushed.state.cursor = position;
        self.skips += 1;
        self.is_dirty |= self.skips >= SKIPS_PER_WRITE;
    }

    pub fn begin(&mut self, job: Job) {
        match job.key {
            Some(key) => drop(self.taken.insert(key)),
            None => {
                self.unflushed.state.cursor = job.delivery.event.position;
                self.unflushed.state.unanswered.push(job.delivery.event);
            }
        }
    }

    /// `retry_at` is set if the attempt failed and the schedule has another.
    pub fn finish(&mut self, job: Job, attempt: DeliveryAttempt, retry_at: Option<Timestamp>) {
        self.settle(job.key, job.delivery.event);
        self.unflushed.waiting.extend(retry_at.map(|due| Delivery {
            attempts: attempt.number,
            due,
            ..job.delivery
        }));
        let failures = &mut self.unflushed.state.failures;
        match attempt.verdict {
            _ if attempt.redelivery => {}
            Verdict::Delivered => *failures = 0,
            Verdict::Undeliverable => *failures = failures.saturating_add(1),
            Verdict::Failed => {}
        }
        self.unflushed.attempts.push(attempt);
    }

    /// Ends a waiting delivery that can no longer be made.
    pub fn give_up(&mut self, job: Job, reason: GapReason) {
        let event = job.delivery.event;
        self.begin(job);
        self.settle(job.key, event);
        self.unflushed.gaps.push(Gap {
            reason,
            cursor: Position::START,
            first: event,
            last: event,
            events: 1,
        });
    }

    fn settle(&mut self, key: Option<i64>, event: EventId) {
        match key {
            Some(key) => self.unflushed.settled.push(key),
            None => self.unflushed.state.unanswered.retain(|unanswered| *unanswered != event),
        }
        self.is_dirty = true;
    }

    /// Begins to write what has happened and to read the agenda again, unless that is under way.
    pub fn flush(&mut self) {
        if self.flushing.is_some() || self.is_flushed() {
            return;
        }
        let write = std::mem::take(&mut self.is_dirty).then(|| {
            let next = LaneState {
                version: self.unflushed.state.version.wrapping_add(1),
                ..self.unflushed.state.clone()
            };
            let next = empty_write(self.unflushed.id, next);
            self.skips = 0;
            std::mem::replace(&mut self.unflushed, next)
        });
        let changes_rows = write
            .as_ref()
            .is_some_and(|write| !write.settled.is_empty() || !write.waiting.is_empty());
        let reread = std::mem::take(&mut self.pending_is_stale) || changes_rows;
        let work = flush_and_reload(
            self.world.clone(),
            self.tenant.clone(),
            self.unflushed.id,
            write,
            reread,
        );
        self.flushing = Some(self.world.tasks.spawn(work));
    }

    /// Waits for the write that is under way; for ever if there is none.
    pub async fn flushed(&mut self) {
        let flushed = match &mut self.flushing {
            Some(flushing) => flushing.await.ok().flatten(),
            None => None,
        };
        self.flushing = None;
        let Some(Flushed { settled, pending, is_refused }) = flushed else {
            return std::future::pending().await;
        };
        self.ownership_lost |= is_refused;
        for key in settled {
            self.taken.remove(&key);
        }
        if let Some(pending) = pending {
            self.pending = pending;
        }
    }
}

fn empty_write(id: SubscriptionId, state: LaneState) -> LaneWrite {
    LaneWrite {
        id,
        state,
        settled: Vec::new(),
        waiting: Vec::new(),
        attempts: Vec::new(),
        gaps: Vec::new(),
    }
}

async fn flush_and_reload(
    world: World,
    tenant: Tenant,
    id: SubscriptionId,
    write: Option<LaneWrite>,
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
        match world.store.agenda(&tenant, id, PENDING_ROWS, MAX_WAITING).await {
            Ok(read) => pending = Some(read),
            Err(_) => backoff.wait().await,
        }
    }
    Flushed {
        settled: write.map(|write| write.settled).unwrap_or_default(),
        pending,
        is_refused: false,
    }
}

/// False if the lane has been with another node. Otherwise only this lane writes the version, so a
/// conflict means that an earlier try got through.
async fn try_to_write(
    world: &World,
    tenant: &Tenant,
    write: &LaneWrite,
) -> Result<bool, StoreError> {
    let committed = world.commit(tenant, Write::Lane(Box::new(write.clone())), None).await;
    match (committed, world.store.cluster()) {
        (Err(CommitError::Store(error)), _) => Err(error),
        (Err(CommitError::Conflict(_)), Some(cluster)) => {
            let held = cluster.held_lane(tenant, write.id).await?;
            Ok(held.is_some_and(|held| held.version == write.state.version.wrapping_add(1)))
        }
        _ => Ok(true),
    }
}
