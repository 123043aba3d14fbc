//! Changing a subscription, with optimistic concurrency: a change is applied to the subscription as
//! it was read, and is applied again to a fresh copy if something else has changed it meanwhile.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use throughline_events::webhooks::signing::ROTATION_OVERLAP;
use throughline_events::webhooks::{Abandonment, Lease, SaveExtras, Selector, Subscription};
use throughline_protocol::api::subscriptions::{
    self as api, BacklogPolicy, Resumption, Rotated, Rotation, SubscriptionPatch,
};
use throughline_protocol::api::{Nothing, from_body};
use throughline_protocol::{
    ApiError, GapReason, Scope, StatusReason, SubscriptionId, SubscriptionStatus, Timestamp,
};
use throughline_store::{CommitError, Conflict};
use url::Url;

use super::access::no_such_subscription;
use super::create::identity;
use super::deliveries::MAX_GAPS;
use super::validate::{self, Options, assign};
use super::view::gap_view;
use super::{Action, ApiSurface, SubscriptionView, webhooks};
use crate::body::Body;
use crate::idempotency::IdempotencyGuard;
use crate::{Caller, Input, Reply, Service};

const MAX_COMMIT_ATTEMPTS: usize = 8;
const MAX_OVERLAP: Duration = Duration::from_secs(7 * 24 * 60 * 60);

impl Service {
    pub async fn pause_subscription<V: SubscriptionView>(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        input: Input<'_, Nothing>,
    ) -> Result<Reply<V>, ApiError> {
        self.change(V::SURFACE, caller, "pauseSubscription", id, input, async |body, guard, id| {
            body.parse().await?;
            Change::Pause.commit_and_show(&guard, id, StatusCode::OK).await
        })
        .await
    }

    pub async fn resume_subscription<V: SubscriptionView>(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        input: Input<'_, Resumption>,
    ) -> Result<Reply<V>, ApiError> {
        self.change(V::SURFACE, caller, "resumeSubscription", id, input, async |body, guard, id| {
            let backlog = body.parse().await?.backlog.unwrap_or(BacklogPolicy::Deliver);
            Change::Resume(backlog).commit_and_show(&guard, id, StatusCode::OK).await
        })
        .await
    }

    pub async fn cancel_subscription(
        self: &Arc<Self>,
        surface: ApiSurface,
        caller: &Caller,
        id: &str,
        input: Input<'_, ()>,
    ) -> Result<Reply<()>, ApiError> {
        self.change(surface, caller, "cancelSubscription", id, input, async |body, guard, id| {
            from_body::<Nothing>(&body.json().await?)?;
            Change::Cancel.commit(&guard, id, |_, _| Reply::no_content()).await
        })
        .await
    }

    pub async fn rotate_subscription_secret(
        self: &Arc<Self>,
        surface: ApiSurface,
        caller: &Caller,
        id: &str,
        input: Input<'_, Rotation>,
    ) -> Result<Reply<Rotated>, ApiError> {
        let operation = "rotateSubscriptionSecret";
        self.change(surface, caller, operation, id, input, async move |body, guard, id| {
            let Rotation { secret, overlap_seconds } = body.parse().await?;
            secret.as_deref().map(validate::standard_secret).transpose()?;
            let overlap = overlap_seconds.map_or(ROTATION_OVERLAP, Duration::from_secs);
            if overlap > MAX_OVERLAP {
                let message = format!("`overlap_seconds` may be at most {}", MAX_OVERLAP.as_secs());
                return Err(ApiError::invalid_field("overlap_seconds", message));
            }
            let (secret, now) =
                (guard.service.signing_secret(secret), guard.service.world.clock.now());
            let reply = Reply::ok(&Rotated {
                subscription_id: id.to_string(),
                rotated_at: now,
                previous_secret_expires_at: now + overlap,
                secret: secret.to_show().filter(|_| surface != ApiSurface::Eep),
                delivery_secret: secret.to_show().filter(|_| surface == ApiSurface::Eep),
            });
            let change =
                Change::RotateSecret { secret: secret.value, overlap_until: now + overlap };
            change.commit(&guard, id, |_, _| reply.clone().with_secret()).await
        })
        .await
    }

    pub async fn patch_subscription(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        input: Input<'_, SubscriptionPatch>,
    ) -> Result<Reply<api::Subscription>, ApiError> {
        let id = self.find_to_change(ApiSurface::Api, caller, id).await?.row.id;
        let target = id.to_string();
        let (operation, caller) = (caller.operation("patchSubscription", &target), caller.clone());
        self.idempotent(operation, input, async move |body, guard| {
            let patch: SubscriptionPatch = body.parse().await?;
            if patch.owner.is_some() {
                caller.require(Scope::Admin)?;
            }
            // The new endpoint gets no challenge, so this takes the right to make one without.
            if patch.url.is_some() {
                guard.service.check_may_create(&caller)?;
            }
            let url =
                patch.url.as_ref().map(|text| validate::parse_url("url", text)).transpose()?;
            let options = Options::check(patch.options())?;
            let update = Update { caller, url, types: patch.types, owner: patch.owner, options };
            Change::Update(update).commit_and_show(&guard, id, StatusCode::OK).await
        })
        .await
    }

    /// A subscription, for a caller who is about to change it and may.
    pub async fn subscription_to_change(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<api::Subscription, ApiError> {
        let found = self.find_to_change(ApiSurface::Api, caller, id).await?;
        self.check_action(Action::Update, &found).await?;
        Ok(api::Subscription::new(&self.world.publisher, &found))
    }

    /// Finds a subscription that the caller may change, and runs `work` idempotently.
    async fn change<B: 'static, T: 'static, F>(
        self: &Arc<Self>,
        surface: ApiSurface,
        caller: &Caller,
        operation: &'static str,
        id: &str,
        input: Input<'_, B>,
        work: impl FnOnce(Body<B>, IdempotencyGuard, SubscriptionId) -> F,
    ) -> Result<Reply<T>, ApiError>
    where
        F: Future<Output = Result<Reply<T>, ApiError>> + Send + 'static,
    {
        let id = self.find_to_change(surface, caller, id).await?.row.id;
        // Each surface has its own form of reply, so one must not replay another's.
        let target = format!("{} {id}", if surface == ApiSurface::Eep { "Eep" } else { "Api" });
        let operation = caller.operation(operation, &target);
        self.idempotent(operation, input, |body, guard| work(body, guard, id)).await
    }
}

pub(super) enum Change {
    Pause,
    Resume(BacklogPolicy),
    /// Resumes a subscription that failures have paused, and leaves any other as it is.
    Recover,
    Cancel,
    Renew {
        lease: Duration,
        options: Options,
        by_customer: bool,
    },
    Update(Update),
    /// The previous secret also signs until `overlap_until`.
    RotateSecret {
        secret: String,
        overlap_until: Timestamp,
    },
}

impl Change {
    /// Commits the change, and replies with the changed subscription.
    pub async fn commit_and_show<V: SubscriptionView>(
        &self,
        guard: &IdempotencyGuard,
        id: SubscriptionId,
        status: StatusCode,
    ) -> Result<Reply<V>, ApiError> {
        let show = |subscription: &Subscription, gaps| {
            let mut view = V::new(&guard.service.world.publisher, subscription);
            view.state_mut().gaps = gaps;
            Reply::json(status, &view)
        };
        self.commit(guard, id, show).await
    }

    /// `reply` is given the changed subscription. After a resume it is also given the gaps, so that
    /// the subscriber learns which events it will not get.
    pub async fn commit<T>(
        &self,
        guard: &IdempotencyGuard,
        id: SubscriptionId,
        reply: impl Fn(&Subscription, Option<Vec<api::Gap>>) -> Reply<T>,
    ) -> Result<Reply<T>, ApiError> {
        let (service, tenant) = (&guard.service, &guard.tenant);
        for _ in 0..MAX_COMMIT_ATTEMPTS {
            let found = service.webhooks.find(tenant, id).await?;
            let mut subscription = found.ok_or_else(no_such_subscription)?;
            let config = &subscription.config;
            let is_resumed = config.resumed_unasked && config.status == SubscriptionStatus::Active;
            if !(is_resumed && self.action() == Action::Resume) {
                service.check_action(self.action(), &subscription).await?;
            }
            let mut gaps = None;
            if self.action() == Action::Resume {
                gaps = Some(service.world.store.gaps(tenant, id, MAX_GAPS).await?);
            }
            let saved = match self.give_up_backlog(service, &mut subscription).await {
                Ok(Abandonment { extras, gap }) => {
                    self.apply(service, &mut subscription).await?;
                    let gaps =
                        gaps.map(|earlier| earlier.iter().chain(&gap).map(gap_view).collect());
                    let reply = reply(&subscription, gaps);
                    let extras = SaveExtras { idempotency_record: guard.record(&reply), ..extras };
                    service.webhooks.save(&subscription, extras).await.map(|()| reply)
                }
                Err(error) => Err(error),
            };
            if !matches!(saved, Err(CommitError::Conflict(Conflict::Stale))) {
                if saved.is_ok() && self.action() == Action::Delete {
                    service.webhooks.hand_over(&subscription).await;
                }
                return Ok(saved?);
            }
        }
        Err(CommitError::from(Conflict::Stale).into())
    }

    fn action(&self) -> Action {
        match self {
            Self::Pause => Action::Pause,
            Self::Resume(_) => Action::Resume,
            Self::Recover => Action::Recover,
            Self::Cancel => Action::Delete,
            Self::Renew { .. } => Action::Renew,
            Self::Update(_) => Action::Update,
            Self::RotateSecret { .. } => Action::RotateSecret,
        }
    }

    /// Puts the events that the subscription will miss because of this change on record.
    async fn give_up_backlog(
        &self,
        service: &Service,
        subscription: &mut Subscription,
    ) -> Result<Abandonment, CommitError> {
        let reason = match self {
            Self::Resume(BacklogPolicy::Skip) => GapReason::Skipped,
            Self::Cancel if !subscription.config.status.has_ended() => GapReason::Ended,
            _ => return Ok(Abandonment::default()),
        };
        service.webhooks.abandon_backlog(subscription, reason).await
    }

    /// Changes the subscription in memory.
    async fn apply(
        &self,
        service: &Service,
        subscription: &mut Subscription,
    ) -> Result<(), ApiError> {
        let world = &service.world;
        match self {
            Self::Pause => subscription.pause(None),
            Self::Resume(_) => subscription.resume(),
            Self::Recover if subscription.config.reason == Some(StatusReason::DeliveryFailures) => {
                subscription.resume_unasked()
            }
            Self::Recover => {}
            Self::Cancel if subscription.config.status.has_ended() => {}
            Self::Cancel => subscription.end(SubscriptionStatus::Cancelled, None),
            Self::Renew { lease, options, by_customer } => {
                subscription.config.set_by_customer |= *by_customer && options.sets_headers();
                subscription.config.lease = Some(Lease::new(world.clock.now(), *lease));
                options.apply(world, subscription)?;
            }
            Self::Update(update) => update.apply(service, subscription).await?,
            Self::RotateSecret { secret, overlap_until } => {
                if let Some(secrets) = &mut subscription.config.secrets {
                    secrets.rotate(world, secret, *overlap_until);
                }
            }
        }
        // A paused subscription is checked when it is resumed, so that it can be repaired in steps.
        let may_affect_access = matches!(self, Self::Renew { .. } | Self::Update(_));
        if may_affect_access && subscription.config.status == SubscriptionStatus::Active {
            service.check_owner_access(subscription).await?;
        }
        Ok(())
    }
}

pub(super) struct Update {
    caller: Caller,
    url: Option<Url>,
    /// Not yet checked, since their grammar depends on the subscription's protocol.
    types: Option<Vec<String>>,
    owner: Option<String>,
    options: Options,
}

impl Update {
    async fn apply(
        &self,
        service: &Service,
        subscription: &mut Subscription,
    ) -> Result<(), ApiError> {
        if self.url.is_some() && subscription.config.url.is_none() {
            let message = "this subscription is read over SSE, and has no URL";
            return Err(ApiError::invalid_field("url", message));
        }
        let (old, new) = (subscription.config.url.as_ref(), self.url.as_ref());
        let changes_origin = old.zip(new).is_some_and(|(old, new)| old.origin() != new.origin());
        if changes_origin && subscription.config.headers.is_some() && !self.options.sets_headers() {
            let message = "the stored headers are not sent to another scheme, host or port; \
                           give `headers` again with the new URL, or clear them";
            return Err(ApiError::invalid_field("headers", message));
        }
        let (url, sets_headers) = (self.url.as_ref(), self.options.sets_headers());
        service.check_new_target(&self.caller, subscription, url, sets_headers).await?;
        if self.url.is_some() && self.url != subscription.config.url {
            subscription.reset_endpoint_state();
        }
        assign(&mut subscription.config.url, self.url.clone().map(Some));
        match (&mut subscription.config.selector, &self.types) {
            (Selector::Eep { types, .. }, Some(given)) => {
                *types = validate::patterns("types", given)?
            }
            (Selector::OpenWop { events, .. }, Some(given)) => {
                webhooks::check_event_types("types", given)?;
                events.clone_from(given);
            }
            (_, None) => {}
        }
        self.options.apply(&service.world, subscription)?;
        if let Some(owner) = &self.owner {
            subscription.row.owner.clone_from(owner);
            service.note_owner(&self.caller, subscription).await?;
        }

        let new_identity = identity(subscription);
        if subscription.row.identity.is_some_and(|old| old != new_identity) {
            subscription.row.identity = Some(new_identity);
            let holder = service.find_by_identity(subscription).await?;
            if let Some(other) = holder.filter(|holder| *holder != subscription.row.id) {
                let message = format!("{other} already has that owner, source, types and URL");
                return Err(ApiError::invalid(message));
            }
        }
        Ok(())
    }
}
