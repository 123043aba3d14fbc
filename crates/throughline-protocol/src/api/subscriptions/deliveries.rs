//! Requests to send events again, and the log of what was sent.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::Page;
use crate::{AttemptOutcome, ErrorClass, GapReason, SubscriptionStatus, Timestamp};

/// Either `event_ids`, or a range with one bound or both.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RedeliveryRequest {
    #[schema(min_items = 1, max_items = 100)]
    pub event_ids: Option<Vec<String>>,
    /// The range starts after the event with this id.
    pub since: Option<String>,
    /// The range ends with the event with this id.
    pub until: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Redelivery {
    #[schema(inline)]
    pub status: Acceptance,
    pub subscription_id: String,
    pub redelivered: Vec<String>,
    /// The ids of events that are gone, or that the subscription would not get now.
    pub unavailable: Vec<String>,
    /// Where to go on in a long range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_since: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecoveryRequest {
    /// Only events from this time or id on, inclusive.
    #[schema(examples("2030-01-31T09:00:00Z"))]
    pub since: Option<String>,
    /// Only events up to this time or id, inclusive.
    pub until: Option<String>,
    /// An ended subscription to the same source, whose undelivered events this one takes over first.
    pub from: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Recovery {
    pub subscription_id: String,
    /// If it is `paused`, the events wait until it is resumed.
    pub status: SubscriptionStatus,
    /// Present if they wait for the end of a hold that the endpoint has asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_until: Option<Timestamp>,
    /// How many undelivered events are now waiting to be sent.
    pub queued: u64,
    /// How many have left history.
    pub unavailable: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TestEvent {
    #[schema(inline)]
    pub status: Acceptance,
    pub subscription_id: String,
    pub event_id: String,
}

crate::wire_enum! {
    pub enum Acceptance {
        Accepted = "accepted",
    }
}

/// `/eep/schemas/delivery-log.json` says more about each member.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeliveryLog {
    pub subscription_id: String,
    /// Oldest first, though the next page holds the attempts before these.
    pub attempts: Vec<DeliveryAttempt>,
    pub gaps: Vec<Gap>,
    /// Present only while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

impl Page for DeliveryLog {
    type Item = DeliveryAttempt;

    const ITEMS: &str = "attempts";

    fn next_cursor(&self) -> Option<&str> {
        self.next_cursor.as_deref()
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeliveryAttempt {
    pub subscription_id: String,
    pub event_id: String,
    #[schema(minimum = 1)]
    pub attempt: u32,
    pub timestamp: Timestamp,
    pub response_time_ms: u32,
    pub final_status: AttemptOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_code: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_class: Option<ErrorClass>,
    /// The first KiB of a failing answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_body: Option<String>,
    /// Present only if true.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redelivery: bool,
}

/// Matching events that the subscription will not get by themselves. It shrinks as they are
/// recovered.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    pub reason: GapReason,
    pub count: u64,
    pub first_event_id: String,
    pub last_event_id: String,
}
