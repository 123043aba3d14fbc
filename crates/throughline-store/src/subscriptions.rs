//! Subscriptions. Each is a cursor into the feed, plus a row for each delivery that awaits a retry.
//!
//! Requests change a subscription's configuration, and its delivery worker changes its delivery
//! state. Each has its own version, so a busy worker never makes a request stale.

pub use throughline_protocol::{AttemptOutcome, ErrorClass, GapReason};
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};

use crate::{Digest, Entity, EntityKey, NewEvent, Tenant, TenantKey};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SubscriptionRow {
    pub id: SubscriptionId,
    pub tenant: Tenant,
    /// The name of the API key that owns the subscription.
    pub owner: String,
    /// The tenant whose log it reads.
    pub feed: Tenant,
    /// `None` if it follows every run of the tenant.
    pub source: Option<Entity>,
    /// Unique among the tenant's subscriptions that have not ended.
    pub identity: Option<Digest>,
    /// How many times the configuration has been written; 0 before the first.
    pub revision: u32,
    pub ended_at: Option<Timestamp>,
    /// The rest of the subscription, which the store does not interpret.
    pub config: String,
    pub delivery_state: DeliveryState,
    /// How many events its gaps hold, undeliverable ones too. A write ignores it.
    pub undelivered: u64,
}

/// How far a subscription's deliveries have come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeliveryState {
    /// How many times this has been written since the subscription was made.
    pub version: u32,
    /// Every event up to here did not match, has a logged attempt, or is in `in_flight`.
    pub cursor: Position,
    /// Events whose first attempt was in flight.
    pub in_flight: Vec<EventId>,
    /// How many consecutive events have used up their attempts.
    pub failures: u32,
    /// The subscription's count of resumes when `failures` and the two times were last reset.
    pub resumes: u32,
    /// The newest event that has arrived, redeliveries aside.
    pub delivered_to: Position,
    /// When the endpoint began to fail, if nothing has arrived since.
    pub failing_since: Option<Timestamp>,
    /// The endpoint has asked for no request before this time.
    pub held_until: Option<Timestamp>,
}

impl DeliveryState {
    /// The value of the column `unanswered`.
    pub(crate) fn in_flight_list(&self) -> String {
        Vec::from_iter(self.in_flight.iter().map(EventId::to_string)).join(",")
    }
}

/// Writes the configuration as the revision after `row.revision`, which must be the stored one. A
/// new subscription starts at `row.delivery_state.cursor`.
#[derive(Clone, Debug)]
pub struct SubscriptionWrite {
    pub row: SubscriptionRow,
    /// Events to append to the subscription's feed.
    pub notices: Vec<NewEvent>,
    pub abandoned: Option<Abandoned>,
    pub predecessors: Vec<Predecessor>,
}

impl SubscriptionWrite {
    pub fn of(row: SubscriptionRow) -> Self {
        Self { row, notices: Vec::new(), abandoned: None, predecessors: Vec::new() }
    }
}

/// An ended subscription of the same tenant and feed, whose listed gaps move to its successor.
#[derive(Clone, Copy, Debug)]
pub struct Predecessor {
    pub key: i64,
    /// The events above this are dropped from those gaps, since the successor has had them too.
    pub through: Position,
}

/// Gives up a backlog. Every pending delivery is dropped, and the retries among them join the gap.
#[derive(Clone, Debug)]
pub struct Abandoned {
    /// Those that retention or the worker has accounted for in the meantime are left out.
    pub missed: Missed,
    /// A retry that the worker adds later for an event up to here becomes a gap too.
    pub through: Position,
}

/// Writes `state` as the version after `state.version`, which must be the stored one.
#[derive(Clone, Debug)]
pub struct DeliveryWrite {
    pub id: SubscriptionId,
    /// The tenant whose log takes the notices.
    pub feed: Tenant,
    pub state: DeliveryState,
    /// The keys of deliveries to remove.
    pub settled: Vec<i64>,
    /// Deliveries to add, unless the subscription has ended or [given them up](Abandoned).
    pub waiting: Vec<Delivery>,
    pub outcomes: Outcomes,
    pub notices: Vec<NewEvent>,
}

impl DeliveryWrite {
    pub fn new(id: SubscriptionId, feed: Tenant, state: DeliveryState) -> Self {
        let (settled, waiting, outcomes, notices) = Default::default();
        Self { id, feed, state, settled, waiting, outcomes, notices }
    }
}

/// What has become of some of a subscription's events.
#[derive(Clone, Debug, Default)]
pub struct Outcomes {
    /// A delivered event leaves its gap and loses its pending retry. The rest of the write commits
    /// even if the attempts cannot be logged.
    pub attempts: Vec<DeliveryAttempt>,
    pub missed: Vec<Missed>,
    /// Gaps of pruned events.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub event: EventId,
    pub redelivery: bool,
    /// How many attempts have failed so far.
    pub attempts: u32,
    pub due: Timestamp,
}

/// A subscription's waiting deliveries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PendingDeliveries {
    /// The earliest, each with its key.
    pub first: Vec<(i64, Delivery)>,
    /// How many there are in all, counted no further than was asked.
    pub waiting: usize,
}

/// The retained events that have a pending delivery, each counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaitingEvents {
    pub events: u64,
    pub oldest: Option<Position>,
    /// How many of them a gap lists.
    pub undelivered: u64,
    /// When the earliest pending delivery is due.
    pub next_due: Option<Timestamp>,
}

/// A row of the delivery log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeliveryAttempt {
    pub event: EventId,
    /// From 1.
    pub number: u32,
    pub redelivery: bool,
    pub time: Timestamp,
    pub millis: u32,
    pub outcome: AttemptOutcome,
    /// The response's status.
    pub response: Result<u16, ErrorClass>,
    /// For an undeliverable event of a run, its type and the run's key.
    pub dead_letter: Option<(String, i64)>,
    /// The start of a failing answer. It may quote the event, so a run's erasure removes it.
    pub response_body: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AttemptFilter {
    pub event: Option<EventId>,
    pub outcome: Option<AttemptOutcome>,
    /// Only attempts whose key is below this one.
    pub before: Option<i64>,
}

/// Matching events that a subscription has not got, and will not get by themselves. Gaps with the
/// same reason and cursor merge.
///
/// A gap is *listed* while its events are in the feed: the store has the id of each, and the gap
/// shrinks as they arrive or are pruned. A gap of pruned events is only a count, and so is a skipped
/// one of format 1. Those expire, but not before the subscription's cursor has passed them, since
/// the subscriber may still be away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub reason: GapReason,
    /// The subscription's cursor when the gap began.
    pub cursor: Position,
    pub first: EventId,
    pub last: EventId,
    pub events: u64,
}

impl Gap {
    /// Adds an event to `gap`, which is created if it is `None`.
    pub fn widen(gap: &mut Option<Self>, reason: GapReason, cursor: Position, event: EventId) {
        let gap = gap.get_or_insert(Self { reason, cursor, first: event, last: event, events: 0 });
        (gap.first, gap.last, gap.events) =
            (gap.first.min(event), gap.last.max(event), gap.events + 1);
    }
}

/// Events to list in the gap with this reason and cursor, unless a gap lists them already. If that
/// gap was only a count, they replace it.
#[derive(Clone, Debug)]
pub struct Missed {
    pub reason: GapReason,
    pub cursor: Position,
    pub events: Vec<EventId>,
}

impl Missed {
    /// For the one gap that collects single events with this reason.
    pub fn one(reason: GapReason, event: EventId) -> Self {
        Self { reason, cursor: Position::START, events: vec![event] }
    }
}

/// What a subscription still owes of one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outstanding {
    /// When its next retry or redelivery is due.
    pub due: Option<Timestamp>,
    /// The reason of the gap that lists it.
    pub missed: Option<GapReason>,
}

#[derive(Clone, Debug)]
pub enum SubscriptionFilter {
    /// Those of every tenant that have not ended.
    Live,
    OfTenant(TenantKey),
    OfOwner(TenantKey, String),
    /// The live subscription with this identity.
    WithIdentity(TenantKey, Digest),
    /// Those of the tenant that have ended, and read this source of this feed.
    Ended {
        tenant: TenantKey,
        feed: TenantKey,
        source: Option<EntityKey>,
    },
    /// Those that have not ended, read this source of this feed, and have a cursor below `position`.
    Behind {
        feed: TenantKey,
        source: Option<EntityKey>,
        position: Position,
    },
}
