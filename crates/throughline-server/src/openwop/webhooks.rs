//! OpenWOP's webhooks, which are subscriptions to every run of a tenant.

use std::time::Duration;

use axum::http::StatusCode;
use throughline_events::webhooks::signing::{ROTATION_OVERLAP, Secrets, new_secret};
use throughline_events::webhooks::{SaveExtras, Selector, Subscription, challenge};
use throughline_json::{Value, excerpt, json};
use throughline_protocol::suggest::nearest;
use throughline_protocol::{ApiError, BoundId, ErrorCode, EventType, RunId, Scope, SubscriptionId};
use throughline_store::{AttemptFilter, AttemptOutcome, DeliveryAttempt};

use crate::auth::Caller;
use crate::cursor::page_body;
use crate::fields::Fields;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;
use crate::subscriptions::change::Change;
use crate::subscriptions::{ApiSurface, no_such_subscription, terms};

pub(super) const ALGORITHMS: [&str; 2] = ["v1", STANDARD_WEBHOOKS];
const STANDARD_WEBHOOKS: &str = "standard-webhooks-1";
pub(super) const MAX_PAGE_SIZE: usize = 1000;
const MAX_LISTED: usize = 200;

pub(super) async fn register(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::WebhooksManage).await?;
    let owner = caller.key.name.clone();
    let reply = request.once(caller.operation("registerWebhook", ""), async move |payload, guard| {
        let (app, tenant, world) = (&guard.service, &guard.tenant, &guard.service.world);
        let mut fields = Fields::closed(payload.json().await?, &["url", "events", "secret", "tags", "signatureAlgorithms"])?;
        let (url, events) = (fields.required::<String>("url")?, event_types("events", fields.required("events")?)?);
        let tags = bounded("tags", fields.optional("tags")?.unwrap_or_default())?;
        let algorithms: Option<Vec<String>> = fields.optional("signatureAlgorithms")?;
        let standard_headers = algorithms.as_deref().map_or(Ok(false), opts_into_standard)?;
        let chosen: Option<String> = fields.optional("secret")?;
        if chosen.is_some() || standard_headers {
            terms::check_secret(chosen.as_deref().unwrap_or_default(), standard_headers)?;
        }
        let url = terms::endpoint(world, "url", &url).await?;

        let selector = Selector::OpenWop { events: events.clone(), tags, standard_headers };
        let mut subscription = Subscription::new(world, (tenant, &owner), (tenant, None), selector, app.feed.end(tenant).await?);
        terms::check_owner(world, &subscription).await?;
        let secret = chosen.clone().unwrap_or_else(|| new_secret(&world.random));
        if standard_headers {
            let verified = challenge::verify_endpoint(world, tenant, &url, &secret).await;
            verified.map_err(|cause| ApiError::new(ErrorCode::WebhookEndpointUnverified, cause))?;
        }
        // The official Python client reads all but the first of these.
        let (id, created_at) = (subscription.wire_id(), subscription.config.created_at);
        let mut body = json!({"webhookId": id, "subscriptionId": id, "url": url, "eventTypes": events, "createdAt": created_at});
        if chosen.is_none() {
            body["secret"] = secret.as_str().into();
        }
        if let Some(algorithms) = algorithms {
            body["signatureAlgorithms"] = algorithms.into();
        }
        (subscription.config.url, subscription.config.secrets) = (Some(url), Some(Secrets::new(world, &secret)));
        let reply = Reply::json(StatusCode::CREATED, &body).with_secret();
        app.webhooks.save(&subscription, SaveExtras { idempotency_record: guard.record(&reply), ..SaveExtras::default() }).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}

fn bounded(field: &str, texts: Vec<String>) -> Result<Vec<String>, ApiError> {
    match texts.len() <= MAX_LISTED && texts.iter().all(|text| text.chars().count() <= 256) {
        true => Ok(texts),
        false => Err(ApiError::invalid_field(
            field,
            format!("`{field}` has at most {MAX_LISTED} entries of 256 characters"),
        )),
    }
}

/// The protocol has types that this host never emits, and a subscriber may list those. A slip for
/// one that it does emit is refused, since it would wait for ever.
pub(crate) fn event_types(field: &str, types: Vec<String>) -> Result<Vec<String>, ApiError> {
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
        invalid(format!("`{field}` must list at least one event type"))
    } else {
        bounded(field, types)
    }
}

fn opts_into_standard(algorithms: &[String]) -> Result<bool, ApiError> {
    match algorithms.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["v1"] => Ok(false),
        ["v1", STANDARD_WEBHOOKS] | [STANDARD_WEBHOOKS, "v1"] => Ok(true),
        _ => {
            let message =
                format!("`signatureAlgorithms` must list `v1`, and may add `{STANDARD_WEBHOOKS}`");
            Err(ApiError::invalid_field("signatureAlgorithms", message))
        }
    }
}

/// The webhook in the path, deleted or not, if it is the caller's or the caller is an admin.
async fn open(request: &ApiRequest) -> Result<(Caller, Subscription), ApiError> {
    let caller = request.authorize(Scope::WebhooksManage).await?;
    let id = BoundId::parse_segment(request.raw_segment(1))?;
    caller.check_tenant(&id)?;
    let id = SubscriptionId::parse(&id.local).ok_or_else(no_such_subscription)?;
    let is_reached = |found: &Subscription| {
        found.is_openwop() && (found.row.owner == caller.key.name || caller.key.may(Scope::Admin))
    };
    let found = request
        .app
        .webhooks
        .find(caller.tenant(), id)
        .await?
        .filter(is_reached)
        .ok_or_else(no_such_subscription)?;
    Ok((caller, found))
}

/// Comes after the idempotency key, so that a retried delete gets its `204` again.
fn unless_deleted(subscription: &Subscription) -> Result<(), ApiError> {
    if subscription.config.status.has_ended() { Err(no_such_subscription()) } else { Ok(()) }
}

pub(super) async fn unregister(request: ApiRequest) -> HttpResult {
    let (caller, subscription) = open(&request).await?;
    let id = subscription.row.id;
    let target = id.to_string();
    let reply =
        request.once(caller.operation("unregisterWebhook", &target), async move |_, guard| {
            unless_deleted(&subscription)?;
            Change::Cancel.commit(&guard, ApiSurface::Api, id).await
        });
    Ok(reply.await?)
}

pub(super) async fn rotate_secret(request: ApiRequest) -> HttpResult {
    let (caller, subscription) = open(&request).await?;
    let id = subscription.row.id;
    let target = id.to_string();
    let reply = request.once(
        caller.operation("rotateWebhookSecret", &target),
        async move |payload, guard| {
            unless_deleted(&subscription)?;
            let secret: String =
                Fields::closed(payload.json().await?, &["secret"])?.required("secret")?;
            if !matches!(
                subscription.config.selector,
                Selector::OpenWop { standard_headers: true, .. }
            ) {
                return Err(ApiError::invalid(format!(
                    "only a webhook with `{STANDARD_WEBHOOKS}` can rotate its secret"
                )));
            }
            terms::check_secret(&secret, true)?;
            Change::Rotate { secret: Some(secret), overlap: ROTATION_OVERLAP, in_openwop: true }
                .commit(&guard, ApiSurface::Api, id)
                .await
        },
    );
    Ok(reply.await?)
}

/// Dead letters are the delivery log's undeliverable attempts, newest first.
pub(super) async fn dead_letters(request: ApiRequest) -> HttpResult {
    let (caller, subscription) = open(&request).await?;
    unless_deleted(&subscription)?;
    let (cursors, limit) =
        (request.cursors(caller.tenant()), request.page_size(100, MAX_PAGE_SIZE)?);
    let filter = AttemptFilter {
        event: None,
        outcome: Some(AttemptOutcome::Undeliverable),
        before: cursors.position(&request.page())?,
    };
    let mut attempts = request
        .app
        .world
        .store
        .attempts(caller.tenant(), subscription.row.id, filter, limit + 1)
        .await?;
    let next = cursors.end_page(&mut attempts, limit, |(key, _)| *key);
    let kept_for = request.app.service.settings.retention.attempts;
    let letters = attempts
        .iter()
        .filter_map(|(key, attempt)| dead_letter(&subscription, *key, attempt, kept_for));
    Ok(Reply::raw(
        StatusCode::OK,
        page_body("deliveries", letters.map(|letter| letter.to_string()), next),
    ))
}

fn dead_letter(
    subscription: &Subscription,
    key: i64,
    attempt: &DeliveryAttempt,
    kept_for: Duration,
) -> Option<Value> {
    let (tenant, (event_type, run)) =
        (&subscription.row.tenant.name, attempt.dead_letter.as_ref()?);
    let mut letter = json!({
        "deliveryId": format!("{tenant}/dlv_{key:020}"),
        "webhookId": subscription.wire_id(),
        "runId": RunId { tenant: tenant.clone(), key: *run, salt: attempt.event.salt },
        "eventId": attempt.event,
        "eventType": event_type,
        "attempts": attempt.number,
        "deadLetteredAt": attempt.time,
        "expiresAt": attempt.time + kept_for,
        "reason": "retries_exhausted",
    });
    if let Ok(status) = attempt.response {
        letter["lastStatus"] = status.into();
    }
    Some(letter)
}
