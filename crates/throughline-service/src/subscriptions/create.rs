//! Making an EEP subscription. A subscriber's has a lease and must pass a challenge. One that an
//! admin or a customer makes under `/api/` has no lease, and a challenge only if asked.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use throughline_events::Viewer;
use throughline_events::webhooks::signing::{Secrets, new_secret};
use throughline_events::webhooks::{Lease, SaveExtras, Selector, Subscription, challenge};
use throughline_json as json;
use throughline_protocol::api::eep_subscriptions::*;
use throughline_protocol::api::subscriptions::{self as api, NewSubscription};
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{
    ApiError, ErrorCode, Scope, StatusReason, SubscriptionId, SubscriptionStatus,
};
use throughline_store::{CommitError, Conflict, Digest, StoreError, SubscriptionFilter, digest};

use super::SubscriptionView;
use super::update::Change;
use super::validate::{self, Options};
use crate::events::EepError;
use crate::idempotency::IdempotencyGuard;
use crate::{Caller, Input, Reply, Service};

const DAY_SECONDS: u64 = 24 * 60 * 60;
const DEFAULT_LEASE_SECONDS: u64 = 30 * DAY_SECONDS;
const MAX_LEASE_SECONDS: u64 = 365 * DAY_SECONDS;
const MIN_LEASE_SECONDS: u64 = 300;

/// What both kinds of request say about a new subscription.
struct Draft<'a> {
    owner: &'a str,
    source: &'a str,
    types: Vec<Pattern>,
    /// The name of the request's member, for errors, and the URL in it.
    url: Option<(&'static str, &'a str)>,
    options: &'a Options,
}

impl Service {
    /// A request with the same source, patterns and URL as a live subscription renews that one.
    pub async fn subscribe(
        self: &Arc<Self>,
        caller: &Caller,
        input: Input<'_, SubscribeRequest>,
    ) -> Result<Reply<EepSubscription>, EepError> {
        caller.authorize::<EepSubscribe>()?;
        self.count_subscription_call(caller)?;
        let (operation, maker) = (caller.operation("subscribe", ""), caller.clone());
        let reply = self.idempotent(operation, input, async move |body, guard| {
            guard.service.subscribe_or_renew(&guard, &maker, body.parse().await?).await
        });
        reply.await.map_err(|error| self.with_quota_details(caller, error))
    }

    async fn subscribe_or_renew(
        &self,
        guard: &IdempotencyGuard,
        caller: &Caller,
        request: SubscribeRequest,
    ) -> Result<Reply<EepSubscription>, ApiError> {
        let types = validate::patterns("event_types", &request.event_types)?;
        let url = delivery_url(&request)?.map(|url| ("delivery_url", url));
        let min_lease = if self.settings.test_mode { 1 } else { MIN_LEASE_SECONDS };
        let lease = request.lease_seconds.unwrap_or(DEFAULT_LEASE_SECONDS);
        let lease = Duration::from_secs(lease.clamp(min_lease, MAX_LEASE_SECONDS));
        let options = Options::check(request.options())?;
        let (owner, source) = (&caller.key.name, &request.source_did);
        let draft = Draft { owner, source, types, url, options: &options };
        let mut subscription = self.build_subscription(caller, draft).await?;

        subscription.row.identity = Some(identity(&subscription));
        let challenge = self.challenge_subscriber(&subscription, &options, lease).await?;
        subscription.config.lease = Some(Lease::new(self.world.clock.now(), lease));
        // EEP keeps a subscription whose challenge failed, with the status `rejected`.
        let secret = (challenge.is_ok() && url.is_some()).then(|| new_secret(&self.world.random));
        subscription.config.secrets =
            secret.as_ref().map(|secret| Secrets::new(&self.world, secret));
        if challenge.is_err() {
            subscription.end(SubscriptionStatus::Rejected, Some(StatusReason::ChallengeFailed));
        }
        // If two first requests race, the loser's commit is stale, and it comes round as a renewal.
        loop {
            if let Some(existing) = self.find_by_identity(&subscription).await? {
                challenge?;
                let renewal = Change::Renew { lease, options, by_customer: caller.is_customer() };
                return renewal.commit_and_show(guard, existing, StatusCode::CREATED).await;
            }
            self.reserve_place(caller, &subscription).await?;
            let view = |subscription: &Subscription| EepSubscription {
                delivery_secret: secret.clone(),
                message: challenge.as_ref().err().map(ApiError::to_string),
                ..EepSubscription::new(&self.world.publisher, subscription)
            };
            match insert(guard, subscription.clone(), view).await {
                Err(CommitError::Conflict(Conflict::Stale)) => subscription.row.id.key += 1,
                inserted => return Ok(inserted?),
            }
        }
    }

    pub async fn create_subscription(
        self: &Arc<Self>,
        caller: &Caller,
        input: Input<'_, NewSubscription>,
    ) -> Result<Reply<api::Subscription>, EepError> {
        self.check_may_create(caller)?;
        if caller.is_customer() {
            self.count_subscription_call(caller)?;
        }
        let (operation, maker) = (caller.operation("createSubscription", ""), caller.clone());
        let reply = self.idempotent(operation, input, async move |body, guard| {
            let (service, request): (_, NewSubscription) = (&guard.service, body.parse().await?);
            if request.owner.as_ref().is_some_and(|owner| *owner != maker.key.name) {
                maker.require(Scope::Admin)?;
            }
            let types = validate::patterns("types", &request.types)?;
            request.secret.as_deref().map(validate::standard_secret).transpose()?;
            let draft = Draft {
                owner: request.owner.as_ref().unwrap_or(&maker.key.name),
                source: &request.source,
                types,
                url: Some(("url", &request.url)),
                options: &Options::check(request.options())?,
            };
            let mut subscription = service.build_subscription(&maker, draft).await?;
            if request.verify == Some(true) {
                service.challenge(&subscription, None).await?;
            }
            let secret = service.signing_secret(request.secret);
            subscription.config.secrets = Some(Secrets::new(&service.world, &secret.value));
            let view = |subscription: &Subscription| api::Subscription {
                secret: secret.to_show(),
                ..api::Subscription::new(&service.world.publisher, subscription)
            };
            service.reserve_place(&maker, &subscription).await?;
            Ok(insert(&guard, subscription, view).await?)
        });
        reply.await.map_err(|error| self.with_quota_details(caller, error))
    }

    /// A subscription that has passed every check but the challenge, and is not yet stored.
    async fn build_subscription(
        &self,
        caller: &Caller,
        draft: Draft<'_>,
    ) -> Result<Subscription, ApiError> {
        let world = &self.world;
        let (feed, name) = Viewer::of_key(world, &caller.key).locate(draft.source).await?;
        let egress = world.egress_for(caller.is_customer());
        let url = match draft.url {
            Some((field, text)) => Some(validate::endpoint(egress, field, text).await?),
            None => None,
        };
        let source = (&feed, Some(world.store.ensure_entity(&feed, &name).await?));
        let (owner, start) = ((caller.tenant(), draft.owner), self.feed.end(&feed).await?);
        let selector = Selector::Eep { types: draft.types, filter: None };
        let mut subscription = Subscription::new(world, owner, source, selector, start);
        (subscription.config.url, subscription.config.set_by_customer) =
            (url, caller.is_customer());
        self.note_owner(caller, &mut subscription).await?;
        draft.options.apply(world, &mut subscription)?;
        self.check_owner_access(&subscription).await?;
        Ok(subscription)
    }

    /// A renewal that keeps its headers is challenged with them. The inner result is the endpoint's.
    async fn challenge_subscriber(
        &self,
        draft: &Subscription,
        options: &Options,
        lease: Duration,
    ) -> Result<Result<(), ApiError>, StoreError> {
        let mut renewed = None;
        if !options.sets_headers()
            && let Some(id) = self.find_by_identity(draft).await?
        {
            renewed = self.webhooks.find(&draft.row.tenant, id).await?;
        }
        let renewed = renewed.filter(|renewed| renewed.config.url == draft.config.url);
        Ok(self.challenge(renewed.as_ref().unwrap_or(draft), Some(lease)).await)
    }

    /// Asks the endpoint, if there is one, to confirm that it wants these events.
    async fn challenge(
        &self,
        subscription: &Subscription,
        lease: Option<Duration>,
    ) -> Result<(), ApiError> {
        let Subscription { row, config } = subscription;
        let Some((url, source)) = config.url.as_ref().zip(row.source.as_ref()) else {
            return Ok(());
        };
        let topic = self.world.publisher.entity_did(&row.feed.name, &source.name);
        let headers = config.custom_headers(&self.world.vault)?;
        let verified =
            challenge::verify_intent(&self.world, subscription, url, headers, &topic, lease).await;
        verified.map_err(|cause| ApiError::new(ErrorCode::WebhookEndpointUnverified, cause))
    }

    /// The live subscription that has the same [`identity`] as this one.
    pub(super) async fn find_by_identity(
        &self,
        subscription: &Subscription,
    ) -> Result<Option<SubscriptionId>, StoreError> {
        let filter =
            SubscriptionFilter::WithIdentity(subscription.row.tenant.key, identity(subscription));
        Ok(self.world.store.subscriptions(filter, 0, 1).await?.pop().map(|row| row.id))
    }

    pub(super) fn signing_secret(&self, chosen: Option<String>) -> SigningSecret {
        let is_generated = chosen.is_none();
        SigningSecret {
            value: chosen.unwrap_or_else(|| new_secret(&self.world.random)),
            is_generated,
        }
    }
}

/// The secret that a request chose, or else a generated one.
pub(super) struct SigningSecret {
    pub value: String,
    is_generated: bool,
}

impl SigningSecret {
    /// A reply shows only a secret that the caller does not know yet.
    pub fn to_show(&self) -> Option<String> {
        self.is_generated.then(|| self.value.clone())
    }
}

fn delivery_url(request: &SubscribeRequest) -> Result<Option<&str>, ApiError> {
    if request.delivery_format.as_ref().is_some_and(|format| format != "cloudevents/v1.0") {
        let message = "this publisher delivers `cloudevents/v1.0` only";
        return Err(ApiError::invalid_field("delivery_format", message));
    }
    match (request.delivery_method, &request.delivery_url) {
        (DeliveryMethod::Sse, _) => Ok(None),
        (DeliveryMethod::Webhook, Some(url)) => Ok(Some(url)),
        (DeliveryMethod::Webhook, None) => {
            Err(ApiError::invalid_field("delivery_url", "`delivery_url` is required"))
        }
    }
}

/// The hash of the owner, source, patterns and URL, by which a subscribe call is known as a renewal.
/// It is stored, so its input must not change.
pub(super) fn identity(Subscription { row, config }: &Subscription) -> Digest {
    let types: BTreeSet<_> = match &config.selector {
        Selector::Eep { types, .. } => types.iter().collect(),
        Selector::OpenWop { .. } => BTreeSet::new(),
    };
    let source = row.source.as_ref().map(|source| &source.name);
    digest(&[json::to_text(&(&row.owner, &row.feed.name, source, types, &config.url)).as_bytes()])
}

/// Stores a new subscription, which takes over from its predecessors. Replies `201` with `view`, which
/// may hold its secret.
pub(super) async fn insert<T: serde::Serialize>(
    guard: &IdempotencyGuard,
    mut subscription: Subscription,
    view: impl FnOnce(&Subscription) -> T,
) -> Result<Reply<T>, CommitError> {
    let webhooks = &guard.service.webhooks;
    let extras = loop {
        match webhooks.succeed(&mut subscription).await {
            Err(CommitError::Conflict(Conflict::Stale)) => {}
            extras => break extras?,
        }
    };
    let reply = Reply::json(StatusCode::CREATED, &view(&subscription)).with_secret();
    let extras = SaveExtras { idempotency_record: guard.record(&reply), ..extras };
    webhooks.save(&subscription, extras).await.map(|()| reply)
}
