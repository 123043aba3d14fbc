//! The operator's routes for subscriptions, and the types that they share with EEP's routes.

mod deliveries;
mod options;

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value};
use utoipa::{IntoParams, ToSchema};

pub use self::deliveries::*;
pub use self::options::*;
use super::{
    IdempotencyKey, Name, Nothing, Page, PageQuery, SigningSecret, Source, Url, Verbatim, nullable,
};
use crate::{
    AttemptOutcome, DeliveryFormat, StatusReason, SubscriptionHealth, SubscriptionStatus,
    Timestamp, routes,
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
