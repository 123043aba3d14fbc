//! What the console shows of one subscription: what has not arrived, its latest deliveries, and
//! what the caller can do to it.

use std::collections::{BTreeMap, BTreeSet};

use throughline_events::search::subject_of;
use throughline_events::webhooks::{Effort, Subscription};
use throughline_events::{Viewer, eep_type};
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions as api;
use throughline_protocol::{
    ApiError, AttemptOutcome, ErrorCode, EventId, GapReason, Scope, Timestamp,
};
use throughline_store::{AttemptFilter, DeliveryAttempt, Event, Gap, StoreError};

use super::deliveries::attempt_view;
use super::{Action, ApiSurface, SubscriptionSummary};
use crate::params::page_size;
use crate::{Caller, Service};

const SHOWN_GAPS: usize = 500;

pub struct SubscriptionDetails {
    pub summary: SubscriptionSummary,
    /// How the caller names the source in a query of events.
    pub source_ref: Option<String>,
    /// What the caller can do to the subscription now.
    pub actions: Vec<Action>,
    /// Why a paused subscription cannot be resumed, if its owner has lost access to its source.
    pub resume_refusal: Option<ApiError>,
    /// Of the undelivered events, those that used up their attempts, and those that are pruned.
    pub undeliverable: u64,
    pub lost: u64,
    /// The newest first.
    pub gaps: Vec<GapEntry>,
    /// How many more gaps there are.
    pub older_gaps: u64,
    /// Up to [`SubscriptionDetails::LATEST_ATTEMPTS`], newest first, whatever the log's filter.
    pub latest_attempts: Vec<api::DeliveryAttempt>,
    /// The first of those.
    pub latest: Option<LogEntry>,
    /// One page of the delivery log, newest first.
    pub log: Vec<LogEntry>,
    pub next_cursor: Option<String>,
}

impl SubscriptionDetails {
    pub const LATEST_ATTEMPTS: usize = 60;

    /// How many undelivered events could be recovered, and are not being sent already.
    pub fn unqueued(&self) -> u64 {
        let SubscriptionSummary { subscription, backlog } = &self.summary;
        let recoverable = subscription.state.undelivered.saturating_sub(self.lost);
        recoverable.saturating_sub(backlog.recovering)
    }
}

pub struct GapEntry {
    pub gap: Gap,
    /// Whether its events wait to be sent again, going by the first and the last.
    pub is_queued: bool,
}

pub struct LogEntry {
    /// Unique within the subscription's log.
    pub key: i64,
    pub attempt: api::DeliveryAttempt,
    /// `None` if the event is pruned, or the caller may not see it.
    pub event: Option<EventLabel>,
    pub fate: Fate,
    /// Whether the caller's request to redeliver the event would queue it now.
    pub can_redeliver: bool,
}

#[derive(Clone)]
pub struct EventLabel {
    pub event_type: String,
    /// Empty if it has none.
    pub subject: String,
    /// Whether the caller may open the event. If not, it is a notice to this subscription.
    pub is_readable: bool,
}

/// What has become of an attempt's event since.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Arrived,
    /// It will be sent again at this time.
    Due(Timestamp),
    Undelivered,
}

impl Service {
    /// `outcome` and `page` select the page of the delivery log.
    pub async fn subscription_details(
        &self,
        caller: &Caller,
        id: &str,
        outcome: Option<AttemptOutcome>,
        page: &PageQuery,
    ) -> Result<SubscriptionDetails, ApiError> {
        let found =
            self.find_subscription(ApiSurface::Api, caller, Scope::ReadSubscriptions, id).await?;
        let (row, store) = (&found.row, &self.world.store);
        // These counts all fall during a recovery. The total is read last, so that what the page
        // subtracts from it never leaves events that are not there.
        let mut summary = self.summarize(&found, Effort::PAGE).await?;
        let gaps = store.gaps(&row.tenant, row.id, usize::MAX).await?;
        let undelivered =
            store.subscription(&row.tenant, row.id).await?.map_or(0, |row| row.undelivered);
        summary.subscription.state.undelivered = undelivered;
        let actions = self.possible_actions(caller, &found).await?;
        let resume_refusal = self.check_action(Action::Resume, &found).await.err();

        let (all, count) = (AttemptFilter::default(), SubscriptionDetails::LATEST_ATTEMPTS);
        let latest = store.attempts(&row.tenant, row.id, all, count).await?;
        let (list, limit) = (format!("{} attempts", row.id), page_size(page, 100, 100)?);
        let (mut attempts, next_cursor) =
            self.attempt_page(&found, AttemptFilter { outcome, ..all }, &list, page, limit).await?;
        attempts.extend(latest.first().cloned());
        let may_redeliver = actions.contains(&Action::Redeliver);
        let mut log = self.log_entries(caller, &found, &attempts, may_redeliver).await?;

        let pruned = gaps.iter().filter(|gap| gap.reason == GapReason::Pruned);
        Ok(SubscriptionDetails {
            summary,
            source_ref: row
                .source
                .as_ref()
                .map(|source| self.source_ref(caller, &row.feed, &source.name)),
            actions,
            resume_refusal: resume_refusal.filter(|error| error.code == ErrorCode::Forbidden),
            undeliverable: undelivered.saturating_sub(gaps.iter().map(|gap| gap.events).sum()),
            lost: pruned.map(|gap| gap.events).sum(),
            older_gaps: gaps.len().saturating_sub(SHOWN_GAPS) as u64,
            gaps: self.gap_entries(&found, &gaps).await?,
            latest: latest.first().and_then(|_| log.pop()),
            latest_attempts: latest
                .iter()
                .map(|(_, attempt)| attempt_view(row.id, attempt))
                .collect(),
            log,
            next_cursor,
        })
    }

    async fn gap_entries(
        &self,
        subscription: &Subscription,
        gaps: &[Gap],
    ) -> Result<Vec<GapEntry>, StoreError> {
        let shown = || gaps.iter().rev().take(SHOWN_GAPS);
        let ends = Vec::from_iter(shown().flat_map(|gap| [gap.first, gap.last]));
        let outstanding = self.webhooks.outstanding(subscription, &ends).await?;
        let is_due = |event| outstanding.get(&event).is_some_and(|event| event.due.is_some());
        let entry =
            |gap: &Gap| GapEntry { gap: *gap, is_queued: is_due(gap.first) && is_due(gap.last) };
        Ok(shown().map(entry).collect())
    }

    async fn log_entries(
        &self,
        caller: &Caller,
        subscription: &Subscription,
        attempts: &[(i64, DeliveryAttempt)],
        may_redeliver: bool,
    ) -> Result<Vec<LogEntry>, StoreError> {
        let (mut labels, mut redeliverable) = (BTreeMap::new(), BTreeSet::new());
        let mut matcher = self.matcher(subscription).await?.0;
        let mut viewer = self.viewer(caller, Vec::new());
        let mut events = self
            .feed
            .look_up(subscription.selection(), attempts.iter().map(|(_, one)| one.event).collect());
        while let Some(held) = events.next().await? {
            let event = held.get();
            if may_redeliver && matcher.passes(&event).await? {
                redeliverable.insert(event.id());
            }
            labels.extend(
                label(&mut viewer, subscription, &event).await?.map(|own| (event.id(), own)),
            );
        }
        let fates = self.fates(subscription, attempts).await?;
        let entry = |(key, attempt): &(i64, DeliveryAttempt)| LogEntry {
            key: *key,
            attempt: attempt_view(subscription.row.id, attempt),
            event: labels.get(&attempt.event).cloned(),
            fate: fates
                .get(&attempt.event)
                .copied()
                .filter(|_| has_failed(attempt))
                .unwrap_or(Fate::Arrived),
            can_redeliver: redeliverable.contains(&attempt.event),
        };
        Ok(attempts.iter().map(entry).collect())
    }

    /// The fate of each event that has a failed attempt among `attempts`.
    async fn fates(
        &self,
        subscription: &Subscription,
        attempts: &[(i64, DeliveryAttempt)],
    ) -> Result<BTreeMap<EventId, Fate>, StoreError> {
        let failed = attempts.iter().filter(|(_, attempt)| has_failed(attempt));
        let failed = Vec::from_iter(BTreeSet::from_iter(failed.map(|(_, attempt)| attempt.event)));
        let outstanding = self.webhooks.outstanding(subscription, &failed).await?;
        let (row, mut fates) = (&subscription.row, BTreeMap::new());
        for event in failed {
            let outcome = Some(AttemptOutcome::Delivered);
            let delivered = AttemptFilter { event: Some(event), outcome, before: None };
            let fate = match outstanding.get(&event) {
                Some(owed) => owed.due.map_or(Fate::Undelivered, Fate::Due),
                // A pruned event is not outstanding either, so only the log can tell.
                None => {
                    match self.world.store.attempts(&row.tenant, row.id, delivered, 1).await?[..] {
                        [] => Fate::Undelivered,
                        _ => Fate::Arrived,
                    }
                }
            };
            fates.insert(event, fate);
        }
        Ok(fates)
    }
}

fn has_failed(attempt: &DeliveryAttempt) -> bool {
    attempt.outcome != AttemptOutcome::Delivered
}

async fn label(
    viewer: &mut Viewer,
    Subscription { row, .. }: &Subscription,
    event: &Event<'_>,
) -> Result<Option<EventLabel>, StoreError> {
    let is_readable = viewer.sees(&row.feed, event).await?;
    let addressee = event.entry.audience.as_ref().and_then(|audience| audience.addressee);
    Ok((is_readable || addressee == Some(row.id.key)).then(|| EventLabel {
        event_type: eep_type(event).into_owned(),
        subject: subject_of(&row.feed, event).unwrap_or_default().into_owned(),
        is_readable,
    }))
}
