//! EEP's routes for subscriptions.

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value};
use utoipa::ToSchema;

use super::subscriptions::*;
use super::{IdempotencyKey, Nothing, PageQuery, Raw, Source, Url, Verbatim, nullable};
use crate::{DeliveryFormat, routes, wire_enum};

routes! {
    /// A key reaches the subscriptions of its own name. Any other is `404`.
    group "EEP subscriptions", errors: Eep;

    /// Subscribe to an entity, or renew the subscription with the same source, types and URL.
    ///
    /// A live key with the same name as this one must have `read:events` for the source.
    EepSubscribe: POST "/eep/subscribe" {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        body: SubscribeRequest,
        reply: EepSubscription {
            201: "The subscription. It is `rejected` if its endpoint failed the challenge",
        },
    }

    /// The subscriptions, oldest first.
    EepListSubscriptions: GET "/eep/subscriptions" {
        auth: Key(ReadSubscriptions),
        params: [StatusFilter, PageQuery],
        reply: EepSubscriptionPage { 200: "A page of up to 1,000" },
    }

    /// A subscription.
    EepGetSubscription: GET "/eep/subscriptions/{subscriptionId}" (id: Verbatim) {
        auth: Key(ReadSubscriptions),
        reply: EepSubscription { 200: "The subscription" },
    }

    /// Cancel a subscription. Its log can still be read.
    EepCancelSubscription: DELETE "/eep/subscriptions/{subscriptionId}" (id: Verbatim) {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        reply: () { 204: "No further attempt starts" },
    }

    /// The same as `GET /eep/subscriptions/{subscriptionId}`.
    EepGetSubscriptionByAlias: GET "/eep/subscribe/{subscriptionId}" (id: Verbatim) {
        auth: Key(ReadSubscriptions),
        reply: EepSubscription { 200: "The subscription" },
    }

    /// The same as `DELETE /eep/subscriptions/{subscriptionId}`.
    EepCancelSubscriptionByAlias: DELETE "/eep/subscribe/{subscriptionId}" (id: Verbatim) {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        reply: () { 204: "No further attempt starts" },
    }

    /// Pause a subscription. Within retention, nothing is lost.
    EepPauseSubscription: POST "/eep/subscriptions/{subscriptionId}/pause" (id: Verbatim) {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        body: Nothing,
        reply: EepSubscription { 200: "The subscription" },
    }

    /// Resume a paused subscription.
    EepResumeSubscription: POST "/eep/subscriptions/{subscriptionId}/resume" (id: Verbatim) {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        body: Resumption,
        reply: EepSubscription { 200: "The subscription, with its `gaps`" },
    }

    /// Give a subscription a new secret.
    EepRotateSubscriptionSecret: POST "/eep/subscriptions/{subscriptionId}/rotate-secret" (id: Verbatim) {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        body: Rotation,
        reply: Rotated { 200: "If the host made the secret, it is in `delivery_secret`" },
    }

    /// Send events again under their original ids.
    EepRedeliver: POST "/eep/subscriptions/{subscriptionId}/redeliver" (id: Verbatim) {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        body: EepRedeliveryRequest,
        reply: Redelivery { 202: "The deliveries are queued" },
    }

    /// Send each undelivered event that history still holds, once.
    ///
    /// Waiting retries are made now, and a subscription that failures have paused is resumed.
    EepRecover: POST "/eep/subscriptions/{subscriptionId}/recover" (id: Verbatim) {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        body: RecoveryRequest,
        reply: Recovery { 202: "The deliveries are queued" },
    }

    /// Send a test event to this subscription alone.
    EepTestSubscription: POST "/eep/subscriptions/{subscriptionId}/test" (id: Verbatim) {
        auth: Key(WriteSubscriptions),
        params: [IdempotencyKey],
        reply: TestEvent { 202: "The event is stored" },
    }

    /// The attempts at deliveries, and the gaps.
    EepGetDeliveryLog: GET "/eep/subscriptions/{subscriptionId}/delivery-log" (id: Verbatim) {
        auth: Key(ReadSubscriptions),
        params: [AttemptQuery, PageQuery],
        reply: DeliveryLog { 200: "A page of up to 1,000; 100 by default" },
    }

    /// The JSON Schema of the delivery log.
    EepGetDeliveryLogSchema: GET "/eep/schemas/delivery-log.json" {
        auth: Public,
        reply: Raw { 200 as "application/schema+json": "The schema" },
    }
}

with_subscription_options! {
    pub struct SubscribeRequest {
        #[schema(value_type = Source)]
        pub source_did: String,
        #[schema(value_type = Vec<Pattern>, min_items = 1, max_items = 50)]
        pub event_types: Vec<String>,
        #[schema(pattern = r"^cloudevents/v1\.0$")]
        pub delivery_format: Option<String>,
        /// A webhook needs `delivery_url`.
        pub delivery_method: DeliveryMethod,
        #[schema(value_type = Option<Url>)]
        pub delivery_url: Option<String>,
        /// Clamped to between 5 minutes and a year; 30 days by default.
        pub lease_seconds: Option<u64>,
    }
}

wire_enum! {
    pub enum DeliveryMethod {
        Webhook = "webhook",
        Sse = "sse",
    }
}

#[derive(Serialize, ToSchema)]
pub struct EepSubscription {
    pub subscription_id: String,
    pub source_did: String,
    pub event_types: Vec<String>,
    pub delivery_method: DeliveryMethod,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_url: Option<String>,
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Value>,
    #[serde(flatten)]
    pub state: SubscriptionState,
    /// Shown once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_secret: Option<String>,
    /// Why the challenge failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct EepSubscriptionPage {
    pub subscriptions: Vec<EepSubscription>,
    pub count: usize,
    /// Present only while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EepRedeliveryRequest {
    #[schema(value_type = Vec<String>, min_items = 1, max_items = 100)]
    pub event_ids: Option<Vec<String>>,
}

impl From<EepRedeliveryRequest> for RedeliveryRequest {
    fn from(EepRedeliveryRequest { event_ids }: EepRedeliveryRequest) -> Self {
        Self { event_ids, since: None, until: None }
    }
}
