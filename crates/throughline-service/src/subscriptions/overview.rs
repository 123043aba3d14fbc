//! All of a caller's subscriptions at a glance, as the console shows them, and recovering all.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use throughline_events::webhooks::{Backlog, Effort, Subscription};
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions::{self as api, RecoveryRequest};
use throughline_protocol::{ApiError, Scope, StatusReason, SubscriptionHealth as Health};

use super::ApiSurface::Api;
use super::list::Criteria;
use super::{SubscriptionFilters, SubscriptionView};
use crate::params::page_size;
use crate::{Caller, Input, Service};

/// How many subscriptions of a list are counted, or recovered, at a time.
const AT_ONCE: usize = 4;

pub struct SubscriptionSummary {
    pub subscription: api::Subscription,
    pub backlog: Backlog,
}

pub struct Overview {
    pub totals: Totals,
    /// One page, the least healthy first.
    pub rows: Vec<SubscriptionSummary>,
    pub next_cursor: Option<String>,
}

/// Of the subscriptions that pass every filter but that of health.
#[derive(Default)]
pub struct Totals {
    by_health: [u64; Health::ALL.len()],
    /// How many the list has when it is not filtered by health. The next two are of those.
    pub listed: u64,
    pub needing_attention: u64,
    /// How many events have not arrived.
    pub undelivered: u64,
    /// How many subscriptions [`Service::recover_all`] would act on, with the same filters.
    pub to_recover: u64,
}

impl Totals {
    pub fn of(&self, health: Health) -> u64 {
        self.by_health[health as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.by_health.iter().all(|total| *total == 0)
    }

    fn add(&mut self, caller: &Caller, criteria: &Criteria, subscription: &Subscription) {
        let (health, undelivered) = (subscription.health(), subscription.row.undelivered);
        for list in Health::ALL {
            self.by_health[*list as usize] += u64::from(criteria.lists(Some(*list), subscription));
        }
        self.to_recover += u64::from(is_to_recover(caller, criteria, subscription));
        if criteria.lists(None, subscription) {
            self.listed += 1;
            self.undelivered += undelivered;
            self.needing_attention +=
                u64::from(undelivered > 0 || matches!(health, Health::Failing | Health::Paused));
        }
    }
}

/// A pause that failures did not cause is somebody's decision, which a recovery of all leaves alone.
fn is_to_recover(caller: &Caller, criteria: &Criteria, subscription: &Subscription) -> bool {
    let is_in_need = matches!(subscription.health(), Health::Failing | Health::Undelivered)
        || subscription.health() == Health::Paused
            && subscription.config.reason == Some(StatusReason::DeliveryFailures);
    is_in_need
        && criteria.lists(criteria.health, subscription)
        && Api.reaches(caller, Scope::WriteSubscriptions, subscription)
}

/// Where a subscription stands in the console's list, as text that sorts and that a cursor holds.
fn place(subscription: &Subscription) -> String {
    let health = match subscription.health() {
        Health::Ended if subscription.row.undelivered > 0 => Health::Undelivered,
        health => health,
    };
    format!("{}{:020}", health as usize, subscription.row.id.key)
}

impl Service {
    pub async fn subscription_overview(
        &self,
        caller: &Caller,
        filters: SubscriptionFilters,
        page: &PageQuery,
    ) -> Result<Overview, ApiError> {
        Api.authorize(caller, Scope::ReadSubscriptions)?;
        let (criteria, limit) = (self.criteria(caller, filters).await?, page_size(page, 100, 100)?);
        let cursors = self.cursors(caller.tenant(), "/console/subscriptions");
        let after: String = cursors.position(page)?.unwrap_or_default();
        let (mut totals, mut first) = (Totals::default(), BTreeMap::new());
        self.scan_subscriptions(Api, caller, &criteria, 0, |subscription| {
            totals.add(caller, &criteria, &subscription);
            let place = place(&subscription);
            if place > after && criteria.lists(criteria.health, &subscription) {
                first.insert(place, Box::new(subscription));
                if first.len() > limit + 1 {
                    first.pop_last();
                }
            }
            ControlFlow::Continue(())
        })
        .await?;
        let mut found = Vec::from_iter(first.into_values());
        let next_cursor = cursors.end_page(&mut found, limit, |last| place(last));
        let counts = Vec::from_iter(found.iter().map(|one| self.summarize(one, Effort::ROW)));
        let rows = stream::iter(counts).buffered(AT_ONCE).try_collect().await?;
        Ok(Overview { totals, rows, next_cursor })
    }

    /// Recovers each subscription that passes the filters and is failing, has undelivered events or
    /// was paused by failures. Returns how many of them refused.
    pub async fn recover_all(
        self: &Arc<Self>,
        caller: &Caller,
        filters: SubscriptionFilters,
    ) -> Result<usize, ApiError> {
        Api.authorize(caller, Scope::WriteSubscriptions)?;
        let (criteria, mut ids) = (self.criteria(caller, filters).await?, Vec::new());
        self.scan_subscriptions(Api, caller, &criteria, 0, |subscription| {
            ids.extend(
                is_to_recover(caller, &criteria, &subscription).then_some(subscription.row.id),
            );
            ControlFlow::Continue(())
        })
        .await?;
        let refusals = stream::iter(ids).map(|id| async move {
            // A recovery that is repeated sends nothing twice, and so needs no idempotency key.
            let everything = Input::of(&RecoveryRequest::default(), None);
            usize::from(self.recover(Api, caller, &id.to_string(), everything).await.is_err())
        });
        Ok(refusals.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await.into_iter().sum())
    }

    pub(super) async fn summarize(
        &self,
        subscription: &Subscription,
        effort: Effort,
    ) -> Result<SubscriptionSummary, ApiError> {
        Ok(SubscriptionSummary {
            subscription: api::Subscription::new(&self.world.publisher, subscription),
            backlog: self.webhooks.backlog(subscription, effort).await?,
        })
    }
}
