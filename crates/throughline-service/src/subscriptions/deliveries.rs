//! A subscription's delivery log, and test events. An event that has no attempt in the log and is in
//! no gap has not been sent yet.

use std::sync::Arc;

use http::StatusCode;
use throughline_events::webhooks::{Notice, Subscription};
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::eep_subscriptions::EepTestSubscription;
use throughline_protocol::api::subscriptions::{
    self as api, Acceptance, AttemptQuery, DeliveryLog, TestEvent, TestSubscription,
};
use throughline_protocol::{
    ApiError, AttemptOutcome, EventId, Scope, SubscriptionId, SubscriptionStatus,
};
use throughline_store::{AttemptFilter, DeliveryAttempt, EVENT_ID_PLACEHOLDER, Write};

use super::actions::wrong_status;
use super::view::gap_view;
use super::{Action, ApiSurface};
use crate::events::EepError;
use crate::params::{page_size, parse_param};
use crate::{Caller, Input, Reply, Service};

/// The most gaps that a reply lists. They are the newest.
pub(super) const MAX_GAPS: usize = 100;

/// Attempts, newest first and each with its key in the store, and the cursor of the next page.
pub(super) type AttemptPage = (Vec<(i64, DeliveryAttempt)>, Option<String>);

impl Service {
    /// The newest attempts, listed oldest first. The cursor leads to the attempts before them.
    pub async fn delivery_log(
        &self,
        surface: ApiSurface,
        caller: &Caller,
        id: &str,
        query: &AttemptQuery,
        page: &PageQuery,
    ) -> Result<DeliveryLog, ApiError> {
        let found = self.find_subscription(surface, caller, Scope::ReadSubscriptions, id).await?;
        if query.since.is_some() {
            return Err(ApiError::invalid("the delivery log takes its `next_cursor` as `cursor`"));
        }
        let (event_id, status) = (query.event_id.as_deref(), query.status.as_deref());
        let outcomes = format!("one of {}", AttemptOutcome::NAMES.join(", "));
        let filter = AttemptFilter {
            event: parse_param("event_id", event_id, "an event's id", EventId::parse)?,
            outcome: parse_param("status", status, &outcomes, AttemptOutcome::parse)?,
            before: None,
        };
        // As in EEP's reference implementation, an invalid limit counts as the default.
        let limit = page_size(page, 100, 1000).unwrap_or(100);
        let list = format!("{}/{id}/delivery-log", surface.path());
        let (mut attempts, next_cursor) =
            self.attempt_page(&found, filter, &list, page, limit).await?;
        attempts.sort_by_key(|(key, attempt)| (attempt.time, *key));
        let (id, store) = (found.row.id, &self.world.store);
        Ok(DeliveryLog {
            subscription_id: id.to_string(),
            attempts: attempts.iter().map(|(_, attempt)| attempt_view(id, attempt)).collect(),
            gaps: store.gaps(caller.tenant(), id, MAX_GAPS).await?.iter().map(gap_view).collect(),
            next_cursor,
        })
    }

    /// `list` is the path that the page's cursors are signed with.
    pub(super) async fn attempt_page(
        &self,
        Subscription { row, .. }: &Subscription,
        filter: AttemptFilter,
        list: &str,
        page: &PageQuery,
        limit: usize,
    ) -> Result<AttemptPage, ApiError> {
        let cursors = self.cursors(&row.tenant, list);
        let filter = AttemptFilter { before: cursors.position(page)?, ..filter };
        let mut attempts =
            self.world.store.attempts(&row.tenant, row.id, filter, limit + 1).await?;
        let next_cursor = cursors.end_page(&mut attempts, limit, |(key, _)| *key);
        Ok((attempts, next_cursor))
    }

    /// Publishes an event for this subscription alone. It goes through the log like any other, so it
    /// is retried and can be redelivered. While a pause or a hold keeps the worker from sending, the
    /// operator's route makes one attempt itself, which EEP's must not. Only an admin on the
    /// operator's route is free of the quota.
    pub async fn send_test_event(
        self: &Arc<Self>,
        surface: ApiSurface,
        caller: &Caller,
        id: &str,
        input: Input<'_, ()>,
    ) -> Result<Reply<TestEvent>, EepError> {
        let is_eep = surface == ApiSurface::Eep;
        match is_eep {
            true => caller.authorize::<EepTestSubscription>()?,
            false => caller.authorize::<TestSubscription>()?,
        }
        if is_eep || !caller.key.may(Scope::Admin) {
            self.count_subscription_call(caller)?;
        }
        let subscription = self.find_to_change(surface, caller, id).await?;
        let id = subscription.row.id.to_string();
        let operation = caller.operation("testSubscription", &id);
        let (subscription_id, event_id) = (id.clone(), EVENT_ID_PLACEHOLDER.to_owned());
        let reply = self.idempotent(operation, input, async move |_, guard| {
            let (service, status) = (Arc::clone(&guard.service), subscription.config.status);
            service.check_action(Action::Test, &subscription).await?;
            if is_eep && status == SubscriptionStatus::Paused {
                return Err(wrong_status(status, "tested"));
            }
            let is_probe = !is_eep
                && subscription.config.url.is_some()
                && (status == SubscriptionStatus::Paused || subscription.held_until().is_some());
            let notice = if is_probe { Notice::Probe } else { Notice::Test };
            let events = vec![subscription.notice(notice, &service.world.random)];
            let accepted = TestEvent { status: Acceptance::Accepted, subscription_id, event_id };
            let write = Write::Publish { feed: subscription.row.feed.clone(), events };
            let reply = guard.publish(write, Reply::json(StatusCode::ACCEPTED, &accepted)).await?;
            if is_probe && let Some(event) = EventId::parse(&reply.clone().decode()?.event_id) {
                service.webhooks.probe(&subscription, event).await?;
            }
            Ok(reply)
        });
        Ok(reply.await?)
    }
}

pub(super) fn attempt_view(id: SubscriptionId, attempt: &DeliveryAttempt) -> api::DeliveryAttempt {
    api::DeliveryAttempt {
        subscription_id: id.to_string(),
        event_id: attempt.event.to_string(),
        attempt: attempt.number,
        timestamp: attempt.time,
        response_time_ms: attempt.millis,
        final_status: attempt.outcome,
        status_code: attempt.response.ok(),
        error_class: attempt.response.err(),
        response_body: attempt.response_body.clone(),
        redelivery: attempt.redelivery,
    }
}
