//! Lists of subscriptions. The routes and the console filter them by the same rules.

use std::ops::ControlFlow;

use throughline_events::webhooks::Subscription;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions::{StatusFilter, SubscriptionQuery};
use throughline_protocol::{ApiError, Scope, SubscriptionHealth, SubscriptionStatus};
use throughline_store::Tenant;

use super::{ApiSurface, SubscriptionView};
use crate::params::{page_size, parse_param};
use crate::{Caller, Service};

const MAX_PAGE_SIZE: usize = 1000;

/// A list's filters, as a query has them.
pub type SubscriptionFilters = (SubscriptionQuery, StatusFilter);

pub(super) struct Criteria {
    owner: Option<String>,
    source: Option<(Tenant, String)>,
    status: Option<SubscriptionStatus>,
    /// In lower case.
    text: Option<String>,
    pub health: Option<SubscriptionHealth>,
}

impl Criteria {
    /// Whether it passes every filter but that of health.
    fn matches(&self, Subscription { row, config }: &Subscription) -> bool {
        let source = row.source.as_ref().map(|source| &*source.name);
        let has_text = |text: &String| {
            let (url, id) = (config.url.as_ref().map(|url| url.as_str()), row.id.to_string());
            let fields = [url, source, Some(&row.owner), Some(&id)];
            fields.into_iter().flatten().any(|field| field.to_ascii_lowercase().contains(text))
        };
        self.status.is_none_or(|wanted| config.status == wanted)
            && self
                .source
                .as_ref()
                .is_none_or(|(feed, name)| row.feed == *feed && source == Some(name))
            && self.text.as_ref().is_none_or(has_text)
    }

    /// Whether a list for `health` has it. A cancelled one is left out unless a filter asks for it.
    /// The list for `undelivered` also has those that are failing, paused or expired besides.
    pub fn lists(&self, health: Option<SubscriptionHealth>, subscription: &Subscription) -> bool {
        match health {
            Some(SubscriptionHealth::Undelivered) => {
                subscription.row.undelivered > 0 && self.lists(None, subscription)
            }
            Some(wanted) => subscription.health() == wanted,
            None => {
                self.status.is_some() || subscription.config.status != SubscriptionStatus::Cancelled
            }
        }
    }
}

impl Service {
    /// One page, oldest first.
    pub async fn list_subscriptions<V: SubscriptionView>(
        &self,
        caller: &Caller,
        filters: SubscriptionFilters,
        page: &PageQuery,
    ) -> Result<V::Page, ApiError> {
        V::SURFACE.authorize(caller, Scope::ReadSubscriptions)?;
        let limit = page_size(page, MAX_PAGE_SIZE, MAX_PAGE_SIZE)?;
        let criteria = self.criteria(caller, filters).await?;
        let cursors = self.cursors(caller.tenant(), V::SURFACE.path());
        let (after, mut found) = (cursors.position(page)?.unwrap_or(0), Vec::new());
        self.scan_subscriptions(V::SURFACE, caller, &criteria, after, |subscription| {
            found.extend(criteria.lists(criteria.health, &subscription).then_some(subscription));
            if found.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
        .await?;
        let next_cursor = cursors.end_page(&mut found, limit, |found| found.row.id.key);
        let views = found.iter().map(|found| V::new(&self.world.publisher, found));
        Ok(V::page(views.collect(), next_cursor))
    }

    pub(super) async fn criteria(
        &self,
        caller: &Caller,
        (query, StatusFilter { status }): SubscriptionFilters,
    ) -> Result<Criteria, ApiError> {
        let SubscriptionQuery { owner, source, health, q } = query;
        let source = match source {
            Some(source) => Some(self.viewer(caller, Vec::new()).locate(&source).await?),
            None => None,
        };
        let [statuses, healths] = [SubscriptionStatus::NAMES, SubscriptionHealth::NAMES]
            .map(|names| format!("one of {}", names.join(", ")));
        Ok(Criteria {
            owner,
            source,
            status: parse_param("status", status.as_deref(), &statuses, SubscriptionStatus::parse)?,
            text: q.map(|text| text.to_ascii_lowercase()),
            health: parse_param("health", health.as_deref(), &healths, SubscriptionHealth::parse)?,
        })
    }

    /// Visits those above the key `after` that the caller may read and that match, oldest first,
    /// whatever their health.
    pub(super) async fn scan_subscriptions(
        &self,
        surface: ApiSurface,
        caller: &Caller,
        criteria: &Criteria,
        mut after: i64,
        mut visit: impl FnMut(Subscription) -> ControlFlow<()>,
    ) -> Result<(), ApiError> {
        const ROWS_PER_READ: usize = 512;
        let owner = criteria.owner.as_deref();
        loop {
            let rows = self.candidate_rows(surface, caller, owner, after, ROWS_PER_READ).await?;
            let Some(last) = rows.last() else { return Ok(()) };
            after = last.id.key;
            for row in rows {
                let subscription = Subscription::from_row(row)?;
                if surface.reaches(caller, Scope::ReadSubscriptions, &subscription)
                    && criteria.matches(&subscription)
                    && visit(subscription).is_break()
                {
                    return Ok(());
                }
            }
        }
    }
}
