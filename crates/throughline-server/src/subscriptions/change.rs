//! Changing a subscription. A change is decided on the terms as read, and commits only if they
//! still stand; otherwise it is decided again.

use std::time::Duration;

use axum::http::StatusCode;
use throughline_events::webhooks::signing::{ROTATION_OVERLAP, new_secret};
use throughline_events::webhooks::{Lease, Notice, SaveExtras, Selector, Status, Subscription};
use throughline_json::json;
use throughline_protocol::{ApiError, Scope, SubscriptionId};
use throughline_service::Service;
use throughline_store::{
    CommitError, Conflict, EVENT_ID_PLACEHOLDER, Gap, SubscriptionFilter, Write,
};
use url::Url;

use super::terms::{self, OPTIONS, Options, set};
use super::view::{self, MAX_GAPS};
use super::{ApiSurface, no_such_subscription};
use crate::fields::Fields;
use crate::idempotency::IdempotencyGuard;
use crate::openwop::webhooks::event_types;
use crate::reply::Reply;
use crate::request::ApiRequest;

const LIVE: &[Status] = &[Status::Active, Status::Paused];
const LONGEST_OVERLAP: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone)]
pub(crate) enum Change {
    Pause,
    Resume {
        skips_backlog: bool,
    },
    Cancel,
    Renew(Duration, Options),
    Patch {
        url: Option<Url>,
        types: Option<Vec<String>>,
        owner: Option<String>,
        options: Options,
    },
    /// With no secret, one is made and shown. `in_openwop` spells the reply as that protocol does.
    Rotate {
        secret: Option<String>,
        overlap: Duration,
        in_openwop: bool,
    },
}

impl Change {
    pub async fn commit(
        self,
        guard: &IdempotencyGuard,
        surface: ApiSurface,
        id: SubscriptionId,
    ) -> Result<Reply, ApiError> {
        const TRIES: usize = 8;
        let app = &guard.service;
        for _ in 0..TRIES {
            let mut subscription =
                app.webhooks.find(&guard.tenant, id).await?.ok_or_else(no_such_subscription)?;
            let (reply, gap) = self.clone().apply(app, surface, &mut subscription).await?;
            match app
                .webhooks
                .save(
                    &subscription,
                    SaveExtras { notice: None, gap, idempotency_record: guard.record(&reply) },
                )
                .await
            {
                Err(CommitError::Conflict(Conflict::Stale)) => {}
                saved => return Ok(saved.map(|()| reply)?),
            }
        }
        Err(CommitError::from(Conflict::Stale).into())
    }

    async fn apply(
        self,
        app: &Service,
        surface: ApiSurface,
        subscription: &mut Subscription,
    ) -> Result<(Reply, Option<Gap>), ApiError> {
        let (world, mut status) = (&app.world, StatusCode::OK);
        match self {
            Self::Pause => {
                subscription.require(&[Status::Active], "paused")?;
                subscription.pause(None);
            }
            Self::Resume { skips_backlog } => {
                return resumed(app, surface, subscription, skips_backlog).await;
            }
            Self::Cancel => {
                if !subscription.config.status.has_ended() {
                    subscription.end(Status::Cancelled, None);
                }
                return Ok((Reply::no_content(), None));
            }
            Self::Renew(lease, options) => {
                subscription.require(LIVE, "renewed")?;
                subscription.config.lease = Some(Lease::new(world.clock.now(), lease));
                options.apply(world, subscription)?;
                check_if_active(app, subscription).await?;
                status = StatusCode::CREATED;
            }
            Self::Patch { url, types, owner, options } => {
                subscription.require(LIVE, "changed")?;
                patched(app, subscription, url, types, owner, options).await?;
            }
            Self::Rotate { secret, overlap, in_openwop } => {
                return Ok((
                    rotated(app, surface, subscription, secret, overlap, in_openwop)?,
                    None,
                ));
            }
        }
        Ok((Reply::json(status, &surface.view(app, subscription)), None))
    }
}

/// The reply lists the gaps, so that the subscriber learns here what the backlog will lack.
async fn resumed(
    app: &Service,
    surface: ApiSurface,
    subscription: &mut Subscription,
    skips_backlog: bool,
) -> Result<(Reply, Option<Gap>), ApiError> {
    subscription.require(&[Status::Paused], "resumed")?;
    terms::check_owner(&app.world, subscription).await?;
    let skipped = if skips_backlog { app.webhooks.skip_backlog(subscription).await? } else { None };
    subscription.resume();
    let mut gaps =
        app.world.store.gaps(&subscription.row.tenant, subscription.row.id, MAX_GAPS).await?;
    gaps.extend(skipped);
    let mut view = surface.view(app, subscription);
    view["gaps"] = view::gaps(&gaps);
    Ok((Reply::ok(&view), skipped))
}

async fn patched(
    app: &Service,
    subscription: &mut Subscription,
    url: Option<Url>,
    types: Option<Vec<String>>,
    owner: Option<String>,
    options: Options,
) -> Result<(), ApiError> {
    if url.is_some() && subscription.config.url.is_none() {
        return Err(ApiError::invalid_field(
            "url",
            "this subscription is read over SSE, and has no URL",
        ));
    }
    let changes_identity = url.is_some() || types.is_some() || owner.is_some();
    set(&mut subscription.config.url, url.map(Some));
    match (&mut subscription.config.selector, types) {
        (Selector::Eep { types, .. }, Some(given)) => *types = terms::patterns("types", &given)?,
        (Selector::OpenWop { events, .. }, Some(given)) => *events = event_types("types", given)?,
        (_, None) => {}
    }
    options.apply(&app.world, subscription)?;
    set(&mut subscription.row.owner, owner);
    if changes_identity && subscription.row.identity.is_some() {
        let identity = super::create::identity(subscription);
        subscription.row.identity = Some(identity);
        let filter = SubscriptionFilter::WithIdentity(subscription.row.tenant.key, identity);
        if let Some(twin) = app
            .world
            .store
            .subscriptions(filter, 0, 1)
            .await?
            .pop()
            .filter(|twin| twin.id != subscription.row.id)
        {
            return Err(ApiError::invalid(format!(
                "{} already has that owner, source, types and URL",
                twin.id
            )));
        }
    }
    check_if_active(app, subscription).await
}

/// A paused subscription's terms are checked when it is resumed, so they can be mended in steps.
async fn check_if_active(app: &Service, subscription: &Subscription) -> Result<(), ApiError> {
    match subscription.config.status {
        Status::Active => terms::check_owner(&app.world, subscription).await,
        _ => Ok(()),
    }
}

fn rotated(
    app: &Service,
    surface: ApiSurface,
    subscription: &mut Subscription,
    chosen: Option<String>,
    overlap: Duration,
    in_openwop: bool,
) -> Result<Reply, ApiError> {
    subscription.require(LIVE, "given a new secret")?;
    let (world, now) = (&app.world, app.world.clock.now());
    let secrets = subscription.config.secrets.as_mut();
    let secrets = secrets.ok_or_else(|| {
        ApiError::invalid("this subscription is read over SSE, and has no secret")
    })?;
    let secret = chosen.clone().unwrap_or_else(|| new_secret(&world.random));
    secrets.rotate(world, &secret, now + overlap);
    let mut body = match in_openwop {
        true => json!({"rotatedAt": now, "previousSecretExpiresAt": now + overlap}),
        false => {
            json!({"subscription_id": subscription.row.id, "rotated_at": now, "previous_secret_expires_at": now + overlap})
        }
    };
    if chosen.is_none() {
        body[surface.secret_key()] = secret.into();
    }
    Ok(Reply::ok(&body).with_secret())
}

/// Runs the change that `parse` makes of the request's body.
async fn handle(
    request: ApiRequest,
    surface: ApiSurface,
    name: &'static str,
    known: &'static [&str],
    parse: fn(Fields) -> Result<Change, ApiError>,
) -> Result<Reply, ApiError> {
    let (caller, subscription) = surface.open(&request, Scope::WriteSubscriptions).await?;
    let id = subscription.row.id;
    request
        .once(caller.operation(name, &format!("{surface:?} {id}")), async move |payload, guard| {
            parse(Fields::closed(payload.json().await?, known)?)?.commit(&guard, surface, id).await
        })
        .await
}

pub(super) async fn pause(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    handle(request, surface, "pauseSubscription", &[], |_| Ok(Change::Pause)).await
}

pub(super) async fn cancel(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    handle(request, surface, "cancelSubscription", &[], |_| Ok(Change::Cancel)).await
}

pub(super) async fn resume(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    let parse = |mut fields: Fields| match fields.optional::<String>("backlog")?.as_deref() {
        None | Some("deliver") => Ok(Change::Resume { skips_backlog: false }),
        Some("skip") => Ok(Change::Resume { skips_backlog: true }),
        Some(_) => Err(ApiError::invalid_field("backlog", "`backlog` must be `deliver` or `skip`")),
    };
    handle(request, surface, "resumeSubscription", &["backlog"], parse).await
}

pub(super) async fn rotate_secret(
    request: ApiRequest,
    surface: ApiSurface,
) -> Result<Reply, ApiError> {
    let parse = |mut fields: Fields| {
        let secret: Option<String> = fields.optional("secret")?;
        secret.as_deref().map_or(Ok(()), |secret| terms::check_secret(secret, true))?;
        let overlap =
            fields.optional("overlap_seconds")?.map_or(ROTATION_OVERLAP, Duration::from_secs);
        if overlap > LONGEST_OVERLAP {
            let message = format!("`overlap_seconds` may be at most {}", LONGEST_OVERLAP.as_secs());
            return Err(ApiError::invalid_field("overlap_seconds", message));
        }
        Ok(Change::Rotate { secret, overlap, in_openwop: false })
    };
    handle(request, surface, "rotateSubscriptionSecret", &["secret", "overlap_seconds"], parse)
        .await
}

/// Only an admin may change `url` or `owner`, since no challenge is made here.
pub(crate) async fn patch(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    let (caller, subscription) = surface.open(&request, Scope::WriteSubscriptions).await?;
    let (id, is_admin) = (subscription.row.id, caller.require(Scope::Admin));
    request
        .once(
            caller.operation("patchSubscription", &id.to_string()),
            async move |payload, guard| {
                let mut fields = Fields::closed(
                    payload.json().await?,
                    &[&["url", "types", "owner"], OPTIONS].concat(),
                )?;
                if fields.has("url") || fields.has("owner") {
                    is_admin?;
                }
                let url = match fields.optional::<String>("url")? {
                    Some(text) => Some(terms::endpoint(&guard.service.world, "url", &text).await?),
                    None => None,
                };
                let (types, owner) = (fields.optional("types")?, fields.optional("owner")?);
                Change::Patch { url, types, owner, options: Options::take(&mut fields)? }
                    .commit(&guard, surface, id)
                    .await
            },
        )
        .await
}

/// The event goes through the log like any other, so it is retried, logged and can be redelivered.
pub(crate) async fn send_test_event(
    request: ApiRequest,
    surface: ApiSurface,
) -> Result<Reply, ApiError> {
    let (caller, subscription) = surface.open(&request, Scope::WriteSubscriptions).await?;
    // EEP's route is the one with a quota.
    if surface == ApiSurface::Api {
        caller.require(Scope::Admin)?;
    }
    let id = subscription.row.id;
    request
        .once(caller.operation("testSubscription", &id.to_string()), async move |_, guard| {
            subscription.require(&[Status::Active], "tested")?;
            let event = subscription.notice(Notice::Test, &guard.service.world.random);
            let event = event.ok_or_else(|| {
                ApiError::invalid("OpenWOP has no test event; start a run instead")
            })?;
            let body =
                json!({"status": "accepted", "subscription_id": id, "event_id": EVENT_ID_PLACEHOLDER});
            let write = Write::Publish { feed: subscription.row.feed, events: vec![event] };
            guard.publish(write, Reply::json(StatusCode::ACCEPTED, &body)).await
        })
        .await
}
