//! What the console shows of subscriptions: their backlogs, their latest deliveries, and what the
//! caller can do to them.

use throughline_events::webhooks::{Subscription, Unsent};
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions::{self as api, OwnerFilter, StatusFilter};
use throughline_protocol::{ApiError, AttemptOutcome, ErrorCode, Scope};
use throughline_store::AttemptFilter;

use super::deliveries::attempt_view;
use super::view::gap_view;
use super::{Action, ApiSurface, SubscriptionView};
use crate::params::page_size;
use crate::{Caller, Service};

/// How many events are read to count a backlog, for each row of a list and for one subscription.
const BACKLOG_SCAN_IN_LIST: usize = 100;
const BACKLOG_SCAN_ALONE: usize = 2000;

const LATEST_GAPS: usize = 5;

pub struct SubscriptionSummary {
    pub subscription: api::Subscription,
    pub backlog: Unsent,
}

pub struct SubscriptionDetails {
    pub summary: SubscriptionSummary,
    /// How the caller names the source in a query of events.
    pub source_ref: Option<String>,
    /// What the caller can do to the subscription now.
    pub actions: Vec<Action>,
    /// Why a paused subscription cannot be resumed, if its owner has lost access to its source.
    pub resume_refusal: Option<ApiError>,
    /// Up to [`SubscriptionDetails::LATEST_ATTEMPTS`], newest first, whatever the log's filter.
    pub latest_attempts: Vec<api::DeliveryAttempt>,
    pub latest_gaps: Vec<api::Gap>,
    /// One page of the delivery log, newest first.
    pub log: Vec<LogEntry>,
    pub next_cursor: Option<String>,
}

impl SubscriptionDetails {
    pub const LATEST_ATTEMPTS: usize = 60;
}

pub struct LogEntry {
    /// Unique within the subscription's log.
    pub key: i64,
    pub attempt: api::DeliveryAttempt,
    /// Whether the caller's request to redeliver the event would queue it now.
    pub can_redeliver: bool,
}

impl Service {
    pub async fn subscription_summaries(
        &self,
        caller: &Caller,
        filters: (OwnerFilter, StatusFilter),
        page: &PageQuery,
    ) -> Result<(Vec<SubscriptionSummary>, Option<String>), ApiError> {
        let (found, next_cursor) =
            self.find_subscriptions(ApiSurface::Api, caller, filters, page).await?;
        let mut summaries = Vec::new();
        for subscription in &found {
            summaries.push(self.summarize(subscription, BACKLOG_SCAN_IN_LIST).await?);
        }
        Ok((summaries, next_cursor))
    }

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
        let actions = self.possible_actions(caller, &found).await?;
        let resume_refusal = self.check_action(Action::Resume, &found).await.err();
        let resume_refusal = resume_refusal.filter(|error| error.code == ErrorCode::Forbidden);

        let filter = AttemptFilter { outcome, ..AttemptFilter::default() };
        let (list, limit) = (format!("{} attempts", row.id), page_size(page, 100, 100)?);
        let (attempts, next_cursor) = self.attempt_page(&found, filter, &list, page, limit).await?;
        let candidates = attempts.iter().filter(|_| actions.contains(&Action::Redeliver));
        let ids = candidates.map(|(_, attempt)| attempt.event).collect();
        let redeliverable = self.redeliverable(&found, ids).await?;
        let log = attempts.iter().map(|(key, attempt)| LogEntry {
            key: *key,
            attempt: attempt_view(row.id, attempt),
            can_redeliver: redeliverable.contains(&attempt.event),
        });
        let log = log.collect();

        let (all, count) = (AttemptFilter::default(), SubscriptionDetails::LATEST_ATTEMPTS);
        let latest = store.attempts(&row.tenant, row.id, all, count).await?;
        let gaps = store.gaps(&row.tenant, row.id, LATEST_GAPS).await?;
        Ok(SubscriptionDetails {
            summary: self.summarize(&found, BACKLOG_SCAN_ALONE).await?,
            source_ref: row
                .source
                .as_ref()
                .map(|source| self.source_ref(caller, &row.feed, &source.name)),
            actions,
            resume_refusal,
            latest_attempts: latest
                .iter()
                .map(|(_, attempt)| attempt_view(row.id, attempt))
                .collect(),
            latest_gaps: gaps.iter().map(gap_view).collect(),
            log,
            next_cursor,
        })
    }

    async fn summarize(
        &self,
        subscription: &Subscription,
        max_scanned: usize,
    ) -> Result<SubscriptionSummary, ApiError> {
        Ok(SubscriptionSummary {
            subscription: api::Subscription::new(&self.world.publisher, subscription),
            backlog: self.webhooks.unsent(subscription, max_scanned).await?,
        })
    }
}
