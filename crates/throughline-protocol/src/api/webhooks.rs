//! OpenWOP's routes for webhooks.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Id, IdInUrl, IdempotencyKey, PageQuery, SigningSecret, Url};
use crate::{RunId, Timestamp, page, routes, wire_enum};

routes! {
    /// OpenWOP's webhooks, which follow every run of a tenant.
    group "Webhooks", errors: OpenWop;

    /// Register a webhook.
    ///
    /// A live key with the same name as this one must have `runs:read`.
    RegisterWebhook: POST "/webhooks" {
        auth: Key(WebhooksManage),
        params: [IdempotencyKey],
        body: NewWebhook,
        reply: Webhook { 201: "The webhook" },
    }

    /// Delete a webhook.
    UnregisterWebhook: DELETE "/webhooks/{webhookId}" (id: IdInUrl) {
        auth: Key(WebhooksManage),
        params: [IdempotencyKey],
        reply: () { 204: "It is gone" },
    }

    /// Give a new secret to a webhook that has `standard-webhooks-1`.
    RotateWebhookSecret: POST "/webhooks/{webhookId}/rotate-secret" (id: IdInUrl) {
        auth: Key(WebhooksManage),
        params: [IdempotencyKey],
        body: WebhookRotation,
        reply: WebhookRotated { 200: "Both secrets sign until the old one ends" },
    }

    /// The deliveries that used up their attempts, newest first.
    ListDeadLetters: GET "/webhooks/{webhookId}/dead-letters" (id: IdInUrl) {
        auth: Key(WebhooksManage),
        params: [PageQuery],
        reply: DeadLetterPage { 200: "A page of up to 1,000; 100 by default" },
    }
}

pub const MAX_DEAD_LETTER_PAGE: usize = 1000;

wire_enum! {
    pub enum SignatureAlgorithm {
        V1 = "v1",
        StandardWebhooks = "standard-webhooks-1",
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NewWebhook {
    #[schema(value_type = Url)]
    pub url: String,
    #[schema(value_type = Vec<RunEventType>, min_items = 1, max_items = 200)]
    pub events: Vec<String>,
    /// If there are any, a run must have one of them. Each has up to 256 characters.
    #[schema(max_items = 200)]
    pub tags: Option<Vec<String>>,
    /// It must list `v1`. `standard-webhooks-1` needs a `whsec_` secret, and challenges the endpoint.
    #[schema(value_type = Option<Vec<SignatureAlgorithm>>, min_items = 1, max_items = 2)]
    pub signature_algorithms: Option<Vec<String>>,
    #[schema(min_length = 1, max_length = 1024)]
    pub secret: Option<String>,
}

#[derive(ToSchema)]
#[schema(
    max_length = 256,
    pattern = r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+$",
    examples("run.completed")
)]
pub struct RunEventType(pub String);

// The protocol asks only for `webhookId`. OpenWOP's own Python client also reads the next four.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    #[schema(value_type = Id)]
    pub webhook_id: String,
    #[schema(value_type = Id)]
    pub subscription_id: String,
    pub url: String,
    pub event_types: Vec<String>,
    pub created_at: Timestamp,
    /// Shown this once, if the host made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature_algorithms: Option<Vec<String>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookRotation {
    #[schema(value_type = SigningSecret)]
    pub secret: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookRotated {
    pub rotated_at: Timestamp,
    pub previous_secret_expires_at: Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeadLetter {
    #[schema(value_type = Id)]
    pub delivery_id: String,
    #[schema(value_type = Id)]
    pub webhook_id: String,
    pub run_id: RunId,
    pub event_id: String,
    pub event_type: String,
    pub attempts: u32,
    pub dead_lettered_at: Timestamp,
    pub expires_at: Timestamp,
    #[schema(inline)]
    pub reason: DeadLetterReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_status: Option<u16>,
}

wire_enum! {
    pub enum DeadLetterReason {
        RetriesExhausted = "retries_exhausted",
    }
}

page!(DeadLetterPage { deliveries: [DeadLetter] });
