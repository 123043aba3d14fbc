//! The operator's routes for subscriptions, and the types that they share with EEP's routes.

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value};
use utoipa::{IntoParams, ToSchema};

use super::{
    IdempotencyKey, Name, Nothing, Page, PageQuery, SigningSecret, Source, Url, Verbatim, nullable,
};
use crate::{
    AttemptOutcome, DeliveryFormat, ErrorClass, GapReason, StatusReason, SubscriptionHealth,
    SubscriptionStatus, Timestamp, routes,
};

routes! {
    /// The operator's view of both protocols' webhooks. `admin` reaches everyone's. Otherwise a key
    /// reaches those of its own name: EEP's with the subscription scopes, and OpenWOP's with
    /// `webhooks:manage`. Any other is `404`.
    group "Subscriptions", errors: OpenWop;

    /// The subscriptions, oldest first.
    ListSubscriptions: GET "/api/subscriptions" {
        auth: Key(ReadSubscriptions | WebhooksManage | Admin),
        params: [SubscriptionQuery, StatusFilter, PageQuery],
        reply: SubscriptionPage { 200: "A page of up to 1,000" },
    }

    /// Make a subscription with no lease.
    ///
    /// It needs `admin`, or `write:subscriptions` on a key that is confined to the source. Unless the
    /// entity is the owner, a live key with the owner's name must have `read:events` for the source.
    CreateSubscription: POST "/api/subscriptions" {
        auth: Key(Admin | WriteSubscriptions),
        params: [IdempotencyKey],
        body: NewSubscription,
        reply: Subscription { 201: "The subscription" },
    }

    /// A subscription.
    GetSubscription: GET "/api/subscriptions/{subscriptionId}" (id: Verbatim) {
        auth: Key(ReadSubscriptions | WebhooksManage | Admin),
        reply: Subscription { 200: "The subscription" },
    }

    /// Change a subscription. An option that is null is cleared.
    ///
    /// Changing `owner` needs `admin`, and changing `url` needs that or a confined key.
    PatchSubscription: PATCH "/api/subscriptions/{subscriptionId}" (id: Verbatim) {
        auth: Key(WriteSubscriptions | WebhooksManage | Admin),
        params: [IdempotencyKey],
        body: SubscriptionPatch,
        reply: Subscription { 200: "The subscription" },
    }

    /// Cancel a subscription. Its log can still be read.
    CancelSubscription: DELETE "/api/subscriptions/{subscriptionId}" (id: Verbatim) {
        auth: Key(WriteSubscriptions | WebhooksManage | Admin),
        params: [IdempotencyKey],
        reply: () { 204: "No further attempt starts" },
    }

    /// Pause a subscription. Within retention, nothing is lost.
    PauseSubscription: POST "/api/subscriptions/{subscriptionId}/pause" (id: Verbatim) {
        auth: Key(WriteSubscriptions | WebhooksManage | Admin),
        params: [IdempotencyKey],
        body: Nothing,
        reply: Subscription { 200: "The subscription" },
    }

    /// Resume a paused subscription.
    ResumeSubscription: POST "/api/subscriptions/{subscriptionId}/resume" (id: Verbatim) {
        auth: Key(WriteSubscriptions | WebhooksManage | Admin),
        params: [IdempotencyKey],
        body: Resumption,
        reply: Subscription { 200: "The subscription, with its `gaps`" },
    }

    /// Give a subscription a new secret.
    RotateSubscriptionSecret: POST "/api/subscriptions/{subscriptionId}/rotate-secret" (id: Verbatim) {
        auth: Key(WriteSubscriptions | WebhooksManage | Admin),
        params: [IdempotencyKey],
        body: Rotation,
        reply: Rotated { 200: "If the host made the secret, it is in `secret`" },
    }

    /// Send events again under their original ids, by id or by range.
    Redeliver: POST "/api/subscriptions/{subscriptionId}/redeliver" (id: Verbatim) {
        auth: Key(WriteSubscriptions | WebhooksManage | Admin),
        params: [IdempotencyKey],
        body: RedeliveryRequest,
        reply: Redelivery { 202: "The deliveries are queued" },
        openapi: {"requestBody": {"required": true}},
    }

    /// Send each undelivered event that history still holds, once.
    ///
    /// Waiting retries are made now, and a subscription that failures have paused is resumed.
    Recover: POST "/api/subscriptions/{subscriptionId}/recover" (id: Verbatim) {
        auth: Key(WriteSubscriptions | WebhooksManage | Admin),
        params: [IdempotencyKey],
        body: RecoveryRequest,
        reply: Recovery { 202: "The deliveries are queued" },
    }

    /// Send a test event to an EEP subscription alone.
    ///
    /// If the subscription is paused or held, the event gets one attempt, before the reply.
    TestSubscription: POST "/api/subscriptions/{subscriptionId}/test" (id: Verbatim) {
        auth: Key(WriteSubscriptions | Admin),
        params: [IdempotencyKey],
        reply: TestEvent { 202: "The event is stored" },
    }

    /// The attempts at deliveries, and the gaps.
    GetDeliveryLog: GET "/api/subscriptions/{subscriptionId}/delivery-log" (id: Verbatim) {
        auth: Key(ReadSubscriptions | WebhooksManage | Admin),
        params: [AttemptQuery, PageQuery],
        reply: DeliveryLog { 200: "A page of up to 1,000; 100 by default" },
    }
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct SubscriptionQuery {
    /// A key's name. Only an admin can ask for another name than its own.
    pub owner: Option<String>,
    /// The name or the DID of the entity that they follow.
    pub source: Option<String>,
    /// `undelivered` gives all that have undelivered events, and `ended` includes the cancelled ones.
    #[param(value_type = Option<SubscriptionHealth>, inline)]
    pub health: Option<String>,
    /// Any part of the URL, the source, the owner or the id, in either case.
    pub q: Option<String>,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct StatusFilter {
    /// Without it, cancelled ones are left out.
    #[param(value_type = Option<SubscriptionStatus>, inline)]
    pub status: Option<String>,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct AttemptQuery {
    pub event_id: Option<String>,
    #[param(value_type = Option<AttemptOutcome>, inline)]
    pub status: Option<String>,
    /// Always refused. History takes its cursor under this name, and a client that sent it here
    /// would otherwise read the first page for ever.
    #[param(ignore)]
    pub since: Option<String>,
}

/// A member of a request that is `None` if it is left out, and `Some(None)` if it is null.
pub type Patch<T> = Option<Option<T>>;

/// The options that can be set when a subscription is made, renewed or changed. One that is left
/// out stays as it is, and one that is null is cleared.
#[derive(Default)]
pub struct SubscriptionOptions {
    pub filter: Patch<Value>,
    pub metadata: Patch<Object>,
    pub tier: Patch<String>,
    pub gate_proofs: Patch<Value>,
    pub ordered: Patch<bool>,
    pub rate_limit: Patch<u64>,
    pub format: Patch<DeliveryFormat>,
    pub headers: Patch<Value>,
}

/// Declares a request's body that also has the members of [`SubscriptionOptions`]. It stands in for
/// `#[serde(flatten)]`, which would round the numbers in a filter.
macro_rules! with_subscription_options {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        with_subscription_options! { @ $(#[$meta])* $name { $($fields)* }
            filter: Value as Filter,
            metadata: Object as Labels,
            tier: String as Tier,
            gate_proofs: Value as GateProofs,
            ordered: bool as Ordered,
            rate_limit: u64 as RateLimit,
            format: DeliveryFormat as Format,
            headers: Value as Headers
        }
    };
    (@ $(#[$meta:meta])* $name:ident { $($fields:tt)* } $($option:ident: $type:ident as $schema:ident),+) => {
        $(#[$meta])*
        #[derive(Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            $(
                #[serde(default, deserialize_with = "nullable", skip_serializing_if = "Option::is_none")]
                #[schema(value_type = Option<$schema>)]
                pub $option: Patch<$type>,
            )+
        }

        impl $name {
            pub fn options(&self) -> SubscriptionOptions {
                SubscriptionOptions { $($option: self.$option.clone()),+ }
            }
        }
    };
}
pub(super) use with_subscription_options;

with_subscription_options! {
    #[derive(Default, Serialize)]
    pub struct NewSubscription {
        #[schema(value_type = Source)]
        pub source: String,
        #[schema(value_type = Url)]
        pub url: String,
        #[schema(value_type = Vec<Pattern>, min_items = 1, max_items = 50)]
        pub types: Vec<String>,
        /// A key's name, by default the caller's, or `entity/` and the source's name. Only an admin
        /// may give another than its own.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub owner: Option<String>,
        /// Whether the endpoint must answer a challenge first.
        #[schema(default = false)]
        #[serde(skip_serializing_if = "Option::is_none")]
        pub verify: Option<bool>,
        #[schema(value_type = Option<SigningSecret>)]
        #[serde(skip_serializing_if = "Option::is_none")]
        pub secret: Option<String>,
    }
}

with_subscription_options! {
    #[derive(Default, Serialize)]
    pub struct SubscriptionPatch {
        #[schema(value_type = Option<Url>)]
        #[serde(skip_serializing_if = "Option::is_none")]
        pub url: Option<String>,
        /// Patterns for an EEP subscription, and event types for an OpenWOP webhook.
        #[schema(min_items = 1)]
        #[serde(skip_serializing_if = "Option::is_none")]
        pub types: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub owner: Option<String>,
    }
}

/// An event type, the start of one and `.*`, or `*` for all.
#[derive(ToSchema)]
#[schema(pattern = r"^(\*|[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*(\.\*)?)$", examples("com.example.*"))]
pub struct Pattern(pub String);

/// Conditions on an event's content.
#[derive(ToSchema)]
pub struct Filter(pub Option<Conditions>);

#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    #[schema(inline)]
    pub r#match: Quantifier,
    #[schema(min_items = 1, max_items = 20)]
    pub conditions: Vec<Condition>,
}

#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    #[schema(examples("data.total"))]
    pub path: String,
    #[schema(inline)]
    pub op: FilterOperator,
    pub value: Option<Value>,
}

crate::wire_enum! {
    pub enum Quantifier {
        All = "all",
        Any = "any",
    }
}

crate::wire_enum! {
    pub enum FilterOperator {
        Eq = "eq",
        Ne = "ne",
        In = "in",
        Nin = "nin",
        Prefix = "prefix",
        Gt = "gt",
        Lt = "lt",
        Exists = "exists",
    }
}

/// Up to 10 strings of up to 1,024 bytes each, for the subscriber's own use.
#[derive(ToSchema)]
pub struct Labels(pub Option<std::collections::BTreeMap<String, String>>);

/// The tier of the source's gates to read at.
#[derive(ToSchema)]
#[schema(min_length = 1, max_length = 32)]
pub struct Tier(pub Option<String>);

/// Proofs for the source's gates. Each has a `type`.
#[derive(ToSchema)]
pub struct GateProofs(pub Option<Vec<Object>>);

/// Whether an event waits for the one before it.
#[derive(ToSchema)]
pub struct Ordered(pub Option<bool>);

/// The most requests a second.
#[derive(ToSchema)]
#[schema(minimum = 1, maximum = 1_000_000)]
pub struct RateLimit(pub Option<u32>);

/// `eep` by default. `cloudevents` is what the official SDKs read, and `raw` is the `data` alone.
#[derive(ToSchema)]
pub struct Format(pub Option<DeliveryFormat>);

/// Up to 20 headers to send with each request, which replace any earlier ones. Their values are
/// never shown again.
#[derive(ToSchema)]
pub struct Headers(pub Option<std::collections::BTreeMap<String, String>>);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    pub id: String,
    #[schema(inline)]
    pub protocol: Protocol,
    pub owner: String,
    /// Left out for an OpenWOP webhook, which follows every run.
    #[schema(value_type = Option<Name>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_did: Option<String>,
    pub types: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Present only if a customer set the URL or the headers, so that requests reach no private
    /// range but those of `--allow-customer-egress`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub set_by_customer: bool,
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    #[serde(flatten)]
    pub state: SubscriptionState,
    /// Shown once, if the host made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

crate::wire_enum! {
    pub enum Protocol {
        Eep = "eep",
        OpenWop = "openwop",
    }
}

/// What the operator's routes and EEP's show of a subscription in the same way.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct SubscriptionState {
    pub status: SubscriptionStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<StatusReason>,
    /// How many events in a row have used up their attempts.
    pub failure_count: u32,
    /// How many matching events have not arrived and will not by themselves.
    pub undelivered: u64,
    /// Present while the endpoint keeps failing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_since: Option<Timestamp>,
    /// Present while the endpoint has asked for no requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_until: Option<Timestamp>,
    /// The subscription that has taken over the undelivered events of this ended one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    pub ordered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<u32>,
    /// Left out for an OpenWOP webhook, and for a subscription that is read over SSE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<DeliveryFormat>,
    /// The names in `headers`, if there are any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub header_names: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Object>,
    pub created_at: Timestamp,
    /// The end of the lease, or null if there is none.
    #[schema(required)]
    pub expires_at: Option<Timestamp>,
    /// Only in the reply to a resume.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gaps: Option<Vec<Gap>>,
}

impl SubscriptionState {
    pub fn health(&self) -> SubscriptionHealth {
        SubscriptionHealth::of(self.status, self.failing_since.is_some(), self.undelivered)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SubscriptionPage {
    pub subscriptions: Vec<Subscription>,
    pub count: usize,
    /// Present only while more remain.
    #[serde(rename = "nextCursor", skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

impl Page for SubscriptionPage {
    type Item = Subscription;

    const ITEMS: &str = "subscriptions";

    fn next_cursor(&self) -> Option<&str> {
        self.next_cursor.as_deref()
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resumption {
    /// What becomes of the events that came during the pause.
    #[schema(inline, default = "deliver")]
    pub backlog: Option<BacklogPolicy>,
}

crate::wire_enum! {
    pub enum BacklogPolicy {
        Deliver = "deliver",
        Skip = "skip",
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    #[schema(value_type = Option<SigningSecret>)]
    pub secret: Option<String>,
    /// How long the old secret signs too.
    #[schema(maximum = 604_800, default = 86_400)]
    pub overlap_seconds: Option<u64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rotated {
    pub subscription_id: String,
    pub rotated_at: Timestamp,
    pub previous_secret_expires_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_secret: Option<String>,
}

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
