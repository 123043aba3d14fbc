//! Sending events again, to one subscription alone and under their original ids.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::StatusCode;
use serde::de::DeserializeOwned;
use throughline_events::history::{History, Range};
use throughline_events::webhooks::Subscription;
use throughline_json::excerpt;
use throughline_protocol::api::subscriptions::{Acceptance, Redelivery, RedeliveryRequest};
use throughline_protocol::{ApiError, EventId};
use throughline_store::{Delivery, StoreError, Write};

use super::{Action, ApiSurface};
use crate::events::EepError;
use crate::{Caller, Input, Reply, Service};

const MAX_IDS: usize = 100;

/// How many events one request for a range reads.
const RANGE_PAGE_SIZE: usize = 1000;

impl Service {
    pub async fn redeliver<B: DeserializeOwned + Into<RedeliveryRequest> + 'static>(
        self: &Arc<Self>,
        surface: ApiSurface,
        caller: &Caller,
        id: &str,
        input: Input<'_, B>,
    ) -> Result<Reply<Redelivery>, ApiError> {
        let subscription = self.find_to_change(surface, caller, id).await?;
        let (id, target) = (subscription.row.id, subscription.row.id.to_string());
        self.idempotent(caller.operation("redeliver", &target), input, async move |body, guard| {
            let (service, request) = (&guard.service, body.parse().await?.into());
            check_request(&request)?;
            service.check_action(Action::Redeliver, &subscription).await?;

            let found = match &request.event_ids {
                Some(ids) => service.redeliverable_by_id(&subscription, ids).await?,
                None => service.redeliverable_in_range(&subscription, &request).await?,
            };
            let redelivery = Redelivery {
                status: Acceptance::Accepted,
                subscription_id: id.to_string(),
                redelivered: found.events.iter().map(EventId::to_string).collect(),
                unavailable: found.unavailable,
                next_since: found.next_since.map(|id| id.to_string()),
            };
            let (reply, due) =
                (Reply::json(StatusCode::ACCEPTED, &redelivery), service.world.clock.now());
            let delivery = |event| Delivery { event, redelivery: true, attempts: 0, due };
            let write =
                Write::Enqueue { id, deliveries: found.events.into_iter().map(delivery).collect() };
            service.webhooks.commit(&subscription, write, guard.record(&reply)).await?;
            Ok(reply)
        })
        .await
    }

    /// The events among `wanted` that are retained, and that the subscription would get now.
    async fn redeliverable(
        &self,
        subscription: &Subscription,
        wanted: BTreeSet<EventId>,
    ) -> Result<BTreeSet<EventId>, StoreError> {
        let (mut matcher, mut found) = (self.matcher(subscription).await?.0, BTreeSet::new());
        let mut events = self.feed.look_up(subscription.selection(), wanted);
        while let Some(held) = events.next().await? {
            if matcher.passes(&held.get()).await? {
                found.insert(held.get().id());
            }
        }
        Ok(found)
    }

    async fn redeliverable_by_id(
        &self,
        subscription: &Subscription,
        ids: &[String],
    ) -> Result<Redeliverable, StoreError> {
        let wanted = ids.iter().filter_map(|text| EventId::parse(text)).collect();
        let (events, mut unavailable) =
            (self.redeliverable(subscription, wanted).await?, Vec::new());
        for text in ids {
            let is_found = EventId::parse(text).is_some_and(|id| events.contains(&id));
            if !is_found && !unavailable.contains(&excerpt(text)) {
                unavailable.push(excerpt(text));
            }
        }
        Ok(Redeliverable { events, unavailable, next_since: None })
    }

    async fn redeliverable_in_range(
        &self,
        subscription: &Subscription,
        request: &RedeliveryRequest,
    ) -> Result<Redeliverable, EepError> {
        let (mut matcher, mut page) = (self.matcher(subscription).await?.0, Vec::new());
        let range = Range { since: request.since.as_deref(), until: request.until.as_deref() };
        let (viewer, selection) = (&mut matcher.viewer, &subscription.selection());
        let mut history = History { world: &self.world, feed: &self.feed, viewer, selection };
        let next_since = history.page(range, RANGE_PAGE_SIZE, |held| page.push(held)).await?;
        let mut found = Redeliverable { next_since, ..Redeliverable::default() };
        for held in page {
            if matcher.passes(&held.get()).await? {
                found.events.insert(held.get().id());
            }
        }
        Ok(found)
    }
}

#[derive(Default)]
struct Redeliverable {
    events: BTreeSet<EventId>,
    unavailable: Vec<String>,
    /// Where to go on, if a range was longer than one request reads.
    next_since: Option<EventId>,
}

fn check_request(request: &RedeliveryRequest) -> Result<(), ApiError> {
    match (&request.event_ids, request.since.is_some() || request.until.is_some()) {
        (None, true) => Ok(()),
        (Some(_), true) => Err(ApiError::invalid("give `event_ids` or a range, not both")),
        (Some(ids), false) if (1..=MAX_IDS).contains(&ids.len()) => Ok(()),
        _ => {
            let message = format!("`event_ids` must list 1 to {MAX_IDS} ids");
            Err(ApiError::invalid_field("event_ids", message))
        }
    }
}
