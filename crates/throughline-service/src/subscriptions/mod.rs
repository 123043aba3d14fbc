//! Subscriptions of both protocols.
//!
//! Three sets of routes manage them: EEP's, OpenWOP's, and the operator's under `/api/`. They differ
//! in whose subscriptions they reach ([`ApiSurface`]) and in how they show one
//! ([`SubscriptionView`]). What can be done to a subscription ([`Action`]) is the same for all.

mod access;
mod actions;
mod create;
mod customers;
mod deliveries;
mod limits;
mod of_event;
mod overview;
mod recover;
mod redeliver;
#[cfg(test)]
mod tests;
mod update;
mod validate;
mod view;
mod webhooks;

use throughline_events::webhooks::Subscription;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions::{OwnerFilter, StatusFilter};
use throughline_protocol::{ApiError, Scope, SubscriptionStatus};

pub use self::access::ApiSurface;
pub use self::actions::Action;
pub use self::of_event::{DeliveryState, EventDeliveries, EventDelivery};
pub use self::overview::{LogEntry, SubscriptionDetails, SubscriptionSummary};
pub use self::view::SubscriptionView;
use crate::params::{page_size, parse_param};
use crate::{Caller, Service};

const MAX_PAGE_SIZE: usize = 1000;

impl Service {
    pub async fn get_subscription<V: SubscriptionView>(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<V, ApiError> {
        let found =
            self.find_subscription(V::SURFACE, caller, Scope::ReadSubscriptions, id).await?;
        Ok(V::new(&self.world.publisher, &found))
    }

    pub async fn list_subscriptions<V: SubscriptionView>(
        &self,
        caller: &Caller,
        filters: (OwnerFilter, StatusFilter),
        page: &PageQuery,
    ) -> Result<V::Page, ApiError> {
        let (found, next_cursor) =
            self.find_subscriptions(V::SURFACE, caller, filters, page).await?;
        let views = found.iter().map(|found| V::new(&self.world.publisher, found));
        Ok(V::page(views.collect(), next_cursor))
    }

    /// One page, oldest first, and the cursor of the next. Cancelled subscriptions are left out
    /// unless the filter asks for them.
    async fn find_subscriptions(
        &self,
        surface: ApiSurface,
        caller: &Caller,
        (OwnerFilter { owner }, StatusFilter { status }): (OwnerFilter, StatusFilter),
        page: &PageQuery,
    ) -> Result<(Vec<Subscription>, Option<String>), ApiError> {
        surface.authorize(caller, Scope::ReadSubscriptions)?;
        let (tenant, limit) = (caller.tenant(), page_size(page, MAX_PAGE_SIZE, MAX_PAGE_SIZE)?);
        let expected = format!("one of {}", SubscriptionStatus::NAMES.join(", "));
        let wanted =
            parse_param("status", status.as_deref(), &expected, SubscriptionStatus::parse)?;
        let cursors = self.cursors(tenant, surface.path());
        let (mut after, mut found) = (cursors.position(page)?.unwrap_or(0), Vec::new());
        while found.len() <= limit {
            let rows =
                self.candidate_rows(surface, caller, owner.as_deref(), after, limit + 1).await?;
            let Some(last) = rows.last() else { break };
            after = last.id.key;
            for row in rows {
                let subscription = Subscription::from_row(row)?;
                let status = subscription.config.status;
                if wanted.map_or(status != SubscriptionStatus::Cancelled, |wanted| status == wanted)
                    && surface.reaches(caller, Scope::ReadSubscriptions, &subscription)
                {
                    found.push(subscription);
                }
            }
        }
        let next_cursor = cursors.end_page(&mut found, limit, |found| found.row.id.key);
        Ok((found, next_cursor))
    }
}
