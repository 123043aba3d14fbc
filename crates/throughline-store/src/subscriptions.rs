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
    /// The subscription's count of resumes when `failures` was last reset.
    pub resumes: u32,
}

impl DeliveryState {
    /// The value of the column `unanswered`.
    pub(crate) fn in_flight_list(&self) -> String {
        Vec::from_iter(self.in_flight.iter().map(EventId::to_string)).join(",")
    }
}

/// Writes the configuration as the revision after `row.revision`, which must be the stored one. A
/// new subscription starts at `row.delivery_state.cursor`. An ended one loses its pending
/// deliveries.
#[derive(Clone, Debug)]
pub struct SubscriptionWrite {
    pub row: SubscriptionRow,
    /// An event to append to the subscription's feed.
    pub notice: Option<NewEvent>,
    pub gap: Option<Gap>,
}

/// Writes `state` as the version after `state.version`, which must be the stored one.
#[derive(Clone, Debug)]
pub struct DeliveryWrite {
    pub id: SubscriptionId,
    pub state: DeliveryState,
    /// The keys of deliveries to remove.
    pub settled: Vec<i64>,
    /// Deliveries to add, unless the subscription has ended.
    pub waiting: Vec<Delivery>,
    /// The rest of the write commits even if these attempts cannot be logged.
    pub attempts: Vec<DeliveryAttempt>,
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
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AttemptFilter {
    pub event: Option<EventId>,
    pub outcome: Option<AttemptOutcome>,
    /// Only attempts whose key is below this one.
    pub before: Option<i64>,
}

/// Matching events that a subscription will never get. Gaps with the same reason and cursor merge.
/// A gap does not expire before the subscription's cursor has passed it, since the subscriber may
/// still be away.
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

#[derive(Clone, Debug)]
pub enum SubscriptionFilter {
    /// Those of every tenant that have not ended.
    Live,
    OfTenant(TenantKey),
    OfOwner(TenantKey, String),
    /// The live subscription with this identity.
    WithIdentity(TenantKey, Digest),
    /// Those that have not ended, read this source of this feed, and have a cursor below `position`.
    Behind {
        feed: TenantKey,
        source: Option<EntityKey>,
        position: Position,
    },
}
