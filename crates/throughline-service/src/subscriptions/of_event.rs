//! What has become of one event at each subscription that it concerns.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use throughline_events::webhooks::Subscription;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions as api;
use throughline_protocol::{ApiError, AttemptOutcome, GapReason, Position, Scope, Timestamp};
use throughline_store::{
    AttemptFilter, DeliveryAttempt, Event, Outstanding, StoreError, SubscriptionFilter, Tenant,
};

use super::deliveries::attempt_view;
use super::{Action, ApiSurface, SubscriptionView};
use crate::params::page_size;
use crate::{Caller, Service};

const ROWS_AT_ONCE: usize = 500;
/// Checks that run together share their reads of the catalog.
const CONCURRENT_CHECKS: usize = 64;
const CONCURRENT_READS: usize = 4;

/// The newest attempts that are shown for each subscription.
const MAX_ATTEMPTS: usize = 20;

#[derive(Default)]
pub struct EventDeliveries {
    /// How many subscriptions on all pages should get the event, and how many of them have.
    pub expected: usize,
    pub delivered: usize,
    /// Those that still lack the event come first, and those that it is not for last.
    pub page: Vec<EventDelivery>,
    pub next_cursor: Option<String>,
}

pub struct EventDelivery {
    pub subscription: api::Subscription,
    pub state: DeliveryState,
    /// When a retry or a redelivery is due, unless the subscription is paused.
    pub due: Option<Timestamp>,
    /// Newest first.
    pub attempts: Vec<api::DeliveryAttempt>,
    pub can_redeliver: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeliveryState {
    Delivered,
    NotSent,
    Retrying,
    Undelivered(GapReason),
    NotMatching,
    /// The event is older than the subscription.
    Earlier,
    /// The subscription would get the event now, but has passed it with no attempt on record.
    PassedOver,
}

/// What can be told of a subscription without reading its own records, in the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Lacking,
    Delivered,
    NotFor,
}

struct Candidate {
    subscription: Subscription,
    /// Whether it would be sent the event now.
    passes: bool,
    /// The same, or it would be once its owner has access again.
    matches: bool,
}

impl Service {
    /// Covers the subscriptions with an endpoint that the caller may read. `source` and `id` name the
    /// event, as for [`Service::get_event`].
    pub async fn event_deliveries(
        &self,
        caller: &Caller,
        source: Option<&str>,
        id: &str,
        page: &PageQuery,
    ) -> Result<EventDeliveries, ApiError> {
        let (feed, held) = self.visible_event(caller, source, id).await?;
        let event = held.get();
        let ranked = self.ranked(caller, &feed, &event).await?;
        let count = |wanted| ranked.iter().filter(|(rank, _)| *rank == wanted).count();
        let (delivered, lacking) = (count(Rank::Delivered), count(Rank::Lacking));

        let cursors = self.cursors(caller.tenant(), "the deliveries of an event");
        let (start, limit) = (cursors.position(page)?.unwrap_or(0), page_size(page, 25, 25)?);
        let next_cursor = (start + limit < ranked.len()).then(|| cursors.issue(start + limit));
        let shown = ranked.into_iter().skip(start).take(limit);
        let read = shown.map(|(rank, found)| self.event_delivery(caller, found, rank, event));
        let page = stream::iter(Vec::from_iter(read)).buffered(CONCURRENT_READS);
        let page = page.try_collect().await?;
        Ok(EventDeliveries { expected: delivered + lacking, delivered, page, next_cursor })
    }

    /// One that has ended is left out, unless it was to get the event and has no successor to do so.
    async fn ranked(
        &self,
        caller: &Caller,
        feed: &Tenant,
        event: &Event<'_>,
    ) -> Result<Vec<(Rank, Candidate)>, StoreError> {
        let mut following = self.following(caller, feed, event).await?;
        following.sort_by_key(|found| found.row.id.key);
        let keys = Vec::from_iter(following.iter().map(|found| found.row.id.key));
        let delivered = self.world.store.delivered_to(caller.tenant(), &keys, event.id()).await?;
        let checks = Vec::from_iter(following.into_iter().map(|one| self.candidate(one, event)));
        let candidates = stream::iter(checks).buffered(CONCURRENT_CHECKS);
        let candidates: Vec<_> = candidates.try_collect().await?;

        let (delivered, mut heirs) = (BTreeSet::from_iter(delivered), BTreeSet::new());
        let mut ranked = Vec::new();
        for candidate in candidates {
            let found @ Subscription { row, config } = &candidate.subscription;
            let was_live =
                !is_earlier(event, found) && row.ended_at.is_none_or(|end| event.entry.time <= end);
            let is_owed = was_live && candidate.matches || heirs.contains(&row.id.to_string());
            match &config.successor {
                _ if delivered.contains(&row.id.key) => ranked.push((Rank::Delivered, candidate)),
                Some(successor) => heirs.extend(is_owed.then(|| successor.clone())),
                None if is_owed => ranked.push((Rank::Lacking, candidate)),
                None if row.ended_at.is_none() => ranked.push((Rank::NotFor, candidate)),
                None => {}
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked)
    }

    async fn candidate(
        &self,
        subscription: Subscription,
        event: &Event<'_>,
    ) -> Result<Candidate, StoreError> {
        let (mut matcher, denied) = self.matcher(&subscription).await?;
        let passes = matcher.passes(event).await?;
        let matches = passes || denied.is_some() && matcher.selects(event).await?;
        Ok(Candidate { subscription, passes, matches })
    }

    /// The caller's subscriptions to the event's source, and for a run's event those to every run.
    async fn following(
        &self,
        caller: &Caller,
        feed: &Tenant,
        event: &Event<'_>,
    ) -> Result<Vec<Subscription>, StoreError> {
        let (entry, mut following) = (event.entry, Vec::new());
        let sources = [Some(entry.source.key)].into_iter().chain(entry.run.map(|_| None));
        let filters = sources.flat_map(|source| {
            let live =
                SubscriptionFilter::Behind { feed: feed.key, source, position: Position::END };
            [
                live,
                SubscriptionFilter::Ended { tenant: caller.tenant().key, feed: feed.key, source },
            ]
        });
        for filter in Vec::from_iter(filters) {
            let mut after = Some(0);
            while let Some(key) = after {
                let rows =
                    self.world.store.subscriptions(filter.clone(), key, ROWS_AT_ONCE).await?;
                after = rows.last().filter(|_| rows.len() == ROWS_AT_ONCE).map(|row| row.id.key);
                for row in rows.into_iter().filter(|row| row.tenant == *caller.tenant()) {
                    let found = Subscription::from_row(row)?;
                    if found.config.url.is_some()
                        && ApiSurface::Api.reaches(caller, Scope::ReadSubscriptions, &found)
                    {
                        following.push(found);
                    }
                }
            }
        }
        Ok(following)
    }

    async fn event_delivery(
        &self,
        caller: &Caller,
        Candidate { subscription: found, passes, matches }: Candidate,
        rank: Rank,
        event: Event<'_>,
    ) -> Result<EventDelivery, ApiError> {
        let (row, id) = (&found.row, event.id());
        // In this order, an attempt that ends between the two reads is not missed.
        let outstanding = self.webhooks.outstanding(&found, &[id]).await?.remove(&id);
        let filter = AttemptFilter { event: Some(id), ..AttemptFilter::default() };
        let attempts = self.world.store.attempts(&row.tenant, row.id, filter, MAX_ATTEMPTS).await?;
        let attempts = Vec::from_iter(attempts.into_iter().map(|(_, attempt)| attempt));

        let outstanding = outstanding.unwrap_or_default();
        let state = match rank {
            Rank::Delivered => DeliveryState::Delivered,
            _ => recorded_state(&found, outstanding, &attempts)
                .unwrap_or_else(|| unrecorded_state(&found, &event, matches)),
        };
        let can_redeliver = passes
            && ApiSurface::Api.reaches(caller, Scope::WriteSubscriptions, &found)
            && self.check_action(Action::Redeliver, &found).await.is_ok();
        let subscription = api::Subscription::new(&self.world.publisher, &found);
        Ok(EventDelivery {
            due: outstanding.due.map(|due| due.max(subscription.state.held_until.unwrap_or(due))),
            attempts: attempts.iter().map(|attempt| attempt_view(row.id, attempt)).collect(),
            subscription,
            state,
            can_redeliver,
        })
    }
}

/// `attempts` are newest first.
fn recorded_state(
    subscription: &Subscription,
    Outstanding { due, missed }: Outstanding,
    attempts: &[DeliveryAttempt],
) -> Option<DeliveryState> {
    let has_ended = subscription.config.status.has_ended();
    Some(match (attempts.first().map(|attempt| attempt.outcome), due, missed) {
        (Some(AttemptOutcome::Delivered), ..) => DeliveryState::Delivered,
        (Some(_), Some(_), _) => DeliveryState::Retrying,
        (None, Some(_), _) => DeliveryState::NotSent,
        (_, None, Some(reason)) => DeliveryState::Undelivered(reason),
        (Some(AttemptOutcome::Undeliverable), None, None) => {
            DeliveryState::Undelivered(GapReason::Undeliverable)
        }
        // Format 1 recorded no gap at the end of a subscription.
        (_, None, None) if has_ended => DeliveryState::Undelivered(GapReason::Ended),
        (Some(AttemptOutcome::Failed), None, None) => DeliveryState::Retrying,
        (None, None, None) => return None,
    })
}

fn unrecorded_state(subscription: &Subscription, event: &Event, matches: bool) -> DeliveryState {
    let is_ahead = subscription.cursor() < event.position()
        || subscription.row.delivery_state.in_flight.contains(&event.id());
    match () {
        () if !matches => DeliveryState::NotMatching,
        () if is_ahead => DeliveryState::NotSent,
        () if is_earlier(event, subscription) => DeliveryState::Earlier,
        () => DeliveryState::PassedOver,
    }
}

fn is_earlier(event: &Event, subscription: &Subscription) -> bool {
    event.position() <= subscription.cursor() && event.entry.time < subscription.config.created_at
}
