//! OpenWOP's webhooks, which are subscriptions to every run of a tenant.

use std::sync::Arc;

use throughline_events::webhooks::signing::{ROTATION_OVERLAP, Secrets};
use throughline_events::webhooks::{Selector, Subscription, challenge};
use throughline_json::excerpt;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::webhooks::SignatureAlgorithm::{StandardWebhooks, V1};
use throughline_protocol::api::webhooks::*;
use throughline_protocol::suggest::nearest;
use throughline_protocol::{ApiError, AttemptOutcome, ErrorCode, EventType, RunId};
use throughline_store::{AttemptFilter, DeliveryAttempt};

use super::access::no_such_subscription;
use super::create::insert;
use super::update::Change;
use super::{ApiSurface, validate};
use crate::params::page_size;
use crate::{Caller, Input, Reply, Service};

/// The most event types, and the most tags, of one webhook.
const MAX_LIST_LENGTH: usize = 200;

impl Service {
    pub async fn register_webhook(
        self: &Arc<Self>,
        caller: &Caller,
        input: Input<'_, NewWebhook>,
    ) -> Result<Reply<Webhook>, ApiError> {
        caller.authorize::<RegisterWebhook>()?;
        let owner = caller.key.name.clone();
        self.idempotent(caller.operation("registerWebhook", ""), input, async move |body, guard| {
            let (service, tenant, world) = (&guard.service, &guard.tenant, &guard.service.world);
            let NewWebhook { url, events, tags, signature_algorithms, secret } =
                body.parse().await?;
            let tags = tags.unwrap_or_default();
            check_event_types("events", &events)?;
            check_list("tags", &tags)?;
            let standard_headers = wants_standard_headers(signature_algorithms.as_deref())?;
            check_secret(secret.as_deref(), standard_headers)?;
            let url = validate::endpoint(&*world.egress, "url", &url).await?;

            let selector = Selector::OpenWop { events: events.clone(), tags, standard_headers };
            let start = service.feed.end(tenant).await?;
            let mut webhook =
                Subscription::new(world, (tenant, &owner), (tenant, None), selector, start);
            service.check_owner_access(&webhook).await?;
            let secret = service.signing_secret(secret);
            if standard_headers {
                let verified = challenge::verify_endpoint(world, tenant, &url, &secret.value).await;
                verified
                    .map_err(|cause| ApiError::new(ErrorCode::WebhookEndpointUnverified, cause))?;
            }
            let view = Webhook {
                webhook_id: webhook.wire_id(),
                subscription_id: webhook.wire_id(),
                url: url.to_string(),
                event_types: events,
                created_at: webhook.config.created_at,
                secret: secret.to_show(),
                signature_algorithms,
            };
            webhook.config.url = Some(url);
            webhook.config.secrets = Some(Secrets::new(world, &secret.value));
            Ok(insert(&guard, webhook, |_| view).await?)
        })
        .await
    }

    pub async fn unregister_webhook(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        input: Input<'_, ()>,
    ) -> Result<Reply<()>, ApiError> {
        let webhook = self.find_to_change(ApiSurface::OpenWop, caller, id).await?;
        let target = webhook.row.id.to_string();
        let operation = caller.operation("unregisterWebhook", &target);
        self.idempotent(operation, input, async move |_, guard| {
            require_not_deleted(&webhook)?;
            Change::Cancel.commit(&guard, webhook.row.id, |_, _| Reply::no_content()).await
        })
        .await
    }

    pub async fn rotate_webhook_secret(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        input: Input<'_, WebhookRotation>,
    ) -> Result<Reply<WebhookRotated>, ApiError> {
        let webhook = self.find_to_change(ApiSurface::OpenWop, caller, id).await?;
        let target = webhook.row.id.to_string();
        let operation = caller.operation("rotateWebhookSecret", &target);
        self.idempotent(operation, input, async move |body, guard| {
            require_not_deleted(&webhook)?;
            let WebhookRotation { secret } = body.parse().await?;
            if !matches!(webhook.config.selector, Selector::OpenWop { standard_headers: true, .. })
            {
                let message =
                    format!("only a webhook with `{StandardWebhooks}` can rotate its secret");
                return Err(ApiError::invalid(message));
            }
            validate::openwop_secret(&secret)?;
            let rotated_at = guard.service.world.clock.now();
            let overlap_until = rotated_at + ROTATION_OVERLAP;
            let rotated = WebhookRotated { rotated_at, previous_secret_expires_at: overlap_until };
            let change = Change::RotateSecret { secret, overlap_until };
            change.commit(&guard, webhook.row.id, |_, _| Reply::ok(&rotated).with_secret()).await
        })
        .await
    }

    /// Dead letters are the undeliverable attempts of the delivery log, newest first.
    pub async fn list_dead_letters(
        &self,
        caller: &Caller,
        id: &str,
        page: &PageQuery,
    ) -> Result<DeadLetterPage, ApiError> {
        let webhook = self.find_to_change(ApiSurface::OpenWop, caller, id).await?;
        require_not_deleted(&webhook)?;
        let limit = page_size(page, 100, MAX_DEAD_LETTER_PAGE)?;
        let outcome = Some(AttemptOutcome::Undeliverable);
        let filter = AttemptFilter { outcome, ..AttemptFilter::default() };
        let list = format!("/webhooks/{id}/dead-letters");
        let (attempts, next_cursor) =
            self.attempt_page(&webhook, filter, &list, page, limit).await?;
        let letters =
            attempts.into_iter().filter_map(|attempt| self.dead_letter(&webhook, attempt));
        Ok(DeadLetterPage { deliveries: letters.collect(), next_cursor })
    }

    fn dead_letter(
        &self,
        webhook: &Subscription,
        (key, attempt): (i64, DeliveryAttempt),
    ) -> Option<DeadLetter> {
        let (tenant, (event_type, run_key)) = (&webhook.row.tenant.name, attempt.dead_letter?);
        Some(DeadLetter {
            delivery_id: format!("{tenant}/dlv_{key:020}"),
            webhook_id: webhook.wire_id(),
            run_id: RunId { tenant: tenant.clone(), key: run_key, salt: attempt.event.salt },
            event_id: attempt.event.to_string(),
            event_type,
            attempts: attempt.number,
            dead_lettered_at: attempt.time,
            expires_at: attempt.time + self.settings.retention.attempts,
            reason: DeadLetterReason::RetriesExhausted,
            last_status: attempt.response.ok(),
        })
    }
}

/// In OpenWOP a deleted webhook does not exist. A change checks this after its idempotency key, so
/// that a repeated delete gets its `204` again.
fn require_not_deleted(webhook: &Subscription) -> Result<(), ApiError> {
    if webhook.config.status.has_ended() { Err(no_such_subscription()) } else { Ok(()) }
}

/// The protocol has event types that this host never emits, so an unknown type is allowed. A likely
/// misspelling of a known one is refused, since the webhook would never be called.
pub(super) fn check_event_types(field: &str, types: &[String]) -> Result<(), ApiError> {
    let invalid = |message: String| Err(ApiError::invalid_field(field, message));
    let is_word = |word: &str| {
        !word.is_empty()
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    for name in types.iter().filter(|name| EventType::parse(name).is_none()) {
        if let Some(meant) = nearest(name, EventType::NAMES.iter().copied()) {
            return invalid(format!("`{name}` is not an event type; did you mean `{meant}`?"));
        }
        if !name.contains('.') || !name.split('.').all(is_word) {
            return invalid(format!(
                "`{}` is not an event type such as `run.completed`; there are no wildcards",
                excerpt(name)
            ));
        }
    }
    if types.is_empty() {
        return invalid(format!("`{field}` must list at least one event type"));
    }
    check_list(field, types)
}

fn check_list(field: &str, texts: &[String]) -> Result<(), ApiError> {
    if texts.len() > MAX_LIST_LENGTH || texts.iter().any(|text| text.chars().count() > 256) {
        let message = format!("`{field}` has at most {MAX_LIST_LENGTH} entries of 256 characters");
        return Err(ApiError::invalid_field(field, message));
    }
    Ok(())
}

fn wants_standard_headers(algorithms: Option<&[String]>) -> Result<bool, ApiError> {
    let Some(algorithms) = algorithms else { return Ok(false) };
    match Vec::from_iter(algorithms.iter().map(|name| SignatureAlgorithm::parse(name)))[..] {
        [Some(V1)] => Ok(false),
        [Some(V1), Some(StandardWebhooks)] | [Some(StandardWebhooks), Some(V1)] => Ok(true),
        _ => {
            let message =
                format!("`signatureAlgorithms` must list `{V1}`, and may add `{StandardWebhooks}`");
            Err(ApiError::invalid_field("signatureAlgorithms", message))
        }
    }
}

/// With Standard Webhooks the request must bring the secret, because the endpoint needs it to verify
/// the challenge.
fn check_secret(secret: Option<&str>, standard_headers: bool) -> Result<(), ApiError> {
    match secret {
        _ if standard_headers => validate::openwop_secret(secret.unwrap_or_default()),
        Some(secret) if !(1..=1024).contains(&secret.len()) => {
            Err(ApiError::invalid_field("secret", "`secret` has 1 to 1024 bytes"))
        }
        _ => Ok(()),
    }
}
