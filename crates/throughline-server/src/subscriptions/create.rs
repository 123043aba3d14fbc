//! Making a subscription: by EEP, with a lease and a challenge, or as the operator, with neither.

use std::time::Duration;

use axum::http::StatusCode;
use throughline_events::Viewer;
use throughline_events::webhooks::signing::{Secrets, new_secret};
use throughline_events::webhooks::{
    Lease, Reason, SaveExtras, Selector, Status, Subscription, challenge,
};
use throughline_json as json;
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{ApiError, ErrorCode, Scope};
use throughline_service::Service;
use throughline_store::{CommitError, Conflict, Digest, SubscriptionFilter, digest};

use super::ApiSurface;
use super::change::Change;
use super::terms::{self, OPTIONS, Options};
use crate::auth::Caller;
use crate::fields::Fields;
use crate::idempotency::IdempotencyGuard;
use crate::reply::Reply;
use crate::request::ApiRequest;

const DAY_SECONDS: u64 = 24 * 60 * 60;
const DEFAULT_LEASE_SECONDS: u64 = 30 * DAY_SECONDS;
const LONGEST_LEASE_SECONDS: u64 = 365 * DAY_SECONDS;
const SHORTEST_LEASE_SECONDS: u64 = 300;

/// The same source, patterns and URL again renew the subscription that has them.
pub(crate) async fn subscribe(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    let caller = request.authorize(Scope::WriteSubscriptions).await?;
    let subscriber = caller.clone();
    request
        .once(caller.operation("subscribe", ""), async move |payload, guard| {
            const FIELDS: &[&str] = &[
                "source_did",
                "event_types",
                "delivery_method",
                "delivery_url",
                "delivery_format",
                "lease_seconds",
            ];
            let (app, mut fields) = (
                &guard.service,
                Fields::closed(payload.json().await?, &[FIELDS, OPTIONS].concat())?,
            );
            let source: String = fields.required("source_did")?;
            let types =
                terms::patterns("event_types", &fields.required::<Vec<String>>("event_types")?)?;
            let url = delivery_url(&mut fields)?;
            let shortest = if app.settings.test_mode { 1 } else { SHORTEST_LEASE_SECONDS };
            let lease = fields.optional::<u64>("lease_seconds")?.unwrap_or(DEFAULT_LEASE_SECONDS);
            let lease = Duration::from_secs(lease.clamp(shortest, LONGEST_LEASE_SECONDS));
            let options = Options::take(&mut fields)?;

            let url = url.as_deref().map(|url| ("delivery_url", url));
            let mut subscription =
                draft(app, &subscriber, &subscriber.key.name, &source, types, url, options.clone())
                    .await?;
            let identity = identity(&subscription);
            subscription.row.identity = Some(identity);
            let verified = verify(app, &subscription, Some(lease)).await;
            subscription.config.lease = Some(Lease::new(app.world.clock.now(), lease));
            // Of two first requests that race, the loser comes round again as a renewal.
            loop {
                let filter = SubscriptionFilter::WithIdentity(guard.tenant.key, identity);
                if let Some(existing) = app.world.store.subscriptions(filter, 0, 1).await?.pop() {
                    verified?;
                    return Change::Renew(lease, options)
                        .commit(&guard, surface, existing.id)
                        .await;
                }
                match store_new(
                    &guard,
                    surface,
                    subscription.clone(),
                    verified.as_ref().err(),
                    None,
                )
                .await
                {
                    Err(CommitError::Conflict(Conflict::Stale)) => subscription.row.id.key += 1,
                    stored => return Ok(stored?),
                }
            }
        })
        .await
}

fn delivery_url(fields: &mut Fields) -> Result<Option<String>, ApiError> {
    if fields
        .optional::<String>("delivery_format")?
        .is_some_and(|format| format != "cloudevents/v1.0")
    {
        return Err(ApiError::invalid_field(
            "delivery_format",
            "this publisher delivers `cloudevents/v1.0` only",
        ));
    }
    match fields.required::<String>("delivery_method")?.as_str() {
        "webhook" => fields.required("delivery_url").map(Some),
        "sse" => Ok(None),
        _ => Err(ApiError::invalid_field(
            "delivery_method",
            "`delivery_method` must be `webhook` or `sse`",
        )),
    }
}

pub(crate) async fn create_as_operator(
    request: ApiRequest,
    surface: ApiSurface,
) -> Result<Reply, ApiError> {
    let caller = request.authorize(Scope::Admin).await?;
    let operator = caller.clone();
    request
        .once(caller.operation("createSubscription", ""), async move |payload, guard| {
            const FIELDS: &[&str] = &["source", "types", "url", "owner", "verify", "secret"];
            let mut fields = Fields::closed(payload.json().await?, &[FIELDS, OPTIONS].concat())?;
            let (source, url): (String, String) =
                (fields.required("source")?, fields.required("url")?);
            let types = terms::patterns("types", &fields.required::<Vec<String>>("types")?)?;
            let owner = fields.optional("owner")?.unwrap_or_else(|| operator.key.name.clone());
            let (wants_challenge, secret) =
                (fields.optional("verify")?.unwrap_or(false), fields.optional::<String>("secret")?);
            secret.as_deref().map_or(Ok(()), |secret| terms::check_secret(secret, true))?;
            let options = Options::take(&mut fields)?;

            let subscription = draft(
                &guard.service,
                &operator,
                &owner,
                &source,
                types,
                Some(("url", &url)),
                options,
            )
            .await?;
            if wants_challenge {
                verify(&guard.service, &subscription, None).await?;
            }
            Ok(store_new(&guard, surface, subscription, None, secret).await?)
        })
        .await
}

/// A subscription that has passed every check but the challenge. `url` comes with its field's name.
async fn draft(
    app: &Service,
    caller: &Caller,
    owner: &str,
    source: &str,
    types: Vec<Pattern>,
    url: Option<(&str, &str)>,
    options: Options,
) -> Result<Subscription, ApiError> {
    let world = &app.world;
    let (feed, name) = Viewer::of_key(world, &caller.key).locate(source).await?;
    let url = match url {
        Some((field, text)) => Some(terms::endpoint(world, field, text).await?),
        None => None,
    };
    let (entity, end) =
        (world.store.ensure_entity(&feed, &name).await?, app.feed.end(&feed).await?);
    let selector = Selector::Eep { types, filter: None };
    let mut subscription =
        Subscription::new(world, (caller.tenant(), owner), (&feed, Some(entity)), selector, end);
    subscription.config.url = url;
    options.apply(world, &mut subscription)?;
    terms::check_owner(world, &subscription).await?;
    Ok(subscription)
}

/// What makes a later subscribe call a renewal.
pub(super) fn identity(subscription: &Subscription) -> Digest {
    let Subscription { row, config } = subscription;
    let types: std::collections::BTreeSet<_> = match &config.selector {
        Selector::Eep { types, .. } => types.iter().collect(),
        Selector::OpenWop { .. } => Default::default(),
    };
    let source = row.source.as_ref().map(|source| &source.name);
    digest(&[json::to_text(&(&row.owner, &row.feed.name, source, types, &config.url)).as_bytes()])
}

async fn verify(
    app: &Service,
    subscription: &Subscription,
    lease: Option<Duration>,
) -> Result<(), ApiError> {
    let Subscription { row, config } = subscription;
    let Some((url, source)) = config.url.as_ref().zip(row.source.as_ref()) else { return Ok(()) };
    let topic = app.world.publisher.entity_did(&row.feed.name, &source.name);
    let verified = challenge::verify_intent(&app.world, &row.tenant, url, &topic, lease).await;
    verified.map_err(|cause| ApiError::new(ErrorCode::WebhookEndpointUnverified, cause))
}

/// EEP keeps a subscription whose challenge failed, as rejected. A secret is shown only if it was
/// made here, and only this once.
async fn store_new(
    guard: &IdempotencyGuard,
    surface: ApiSurface,
    mut subscription: Subscription,
    failed_challenge: Option<&ApiError>,
    chosen_secret: Option<String>,
) -> Result<Reply, CommitError> {
    let app = &guard.service;
    let mut shown = None;
    if let Some(error) = failed_challenge {
        subscription.end(Status::Rejected, Some(Reason::ChallengeFailed));
        shown = Some(("message", error.message.clone()));
    } else if subscription.config.url.is_some() {
        let secret = chosen_secret.clone().unwrap_or_else(|| new_secret(&app.world.random));
        subscription.config.secrets = Some(Secrets::new(&app.world, &secret));
        shown = chosen_secret.is_none().then_some((surface.secret_key(), secret));
    }
    let mut view = surface.view(app, &subscription);
    if let Some((key, text)) = shown {
        view[key] = text.into();
    }
    let reply = Reply::json(StatusCode::CREATED, &view).with_secret();
    app.webhooks
        .save(
            &subscription,
            SaveExtras { idempotency_record: guard.record(&reply), ..SaveExtras::default() },
        )
        .await?;
    Ok(reply)
}
