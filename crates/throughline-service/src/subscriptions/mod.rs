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
mod details;
mod limits;
mod list;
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

pub use throughline_events::webhooks::Backlog;
use throughline_protocol::{ApiError, Scope};
pub use throughline_store::Gap;

pub use self::access::ApiSurface;
pub use self::actions::Action;
pub use self::details::{EventLabel, Fate, GapEntry, LogEntry, SubscriptionDetails};
pub use self::list::SubscriptionFilters;
pub use self::of_event::{DeliveryState, EventDeliveries, EventDelivery};
pub use self::overview::{Overview, SubscriptionSummary, Totals};
pub use self::view::SubscriptionView;
use crate::{Caller, Service};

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
}
