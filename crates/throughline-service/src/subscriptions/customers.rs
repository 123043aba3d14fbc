//! What makes a subscription a customer's, and what a customer's change may not gain.
//!
//! A customer is a confined key or a portal's visitor. It reads the endpoint's answers and may hold
//! the endpoint, so a request that it aims must reach no private host, and carry no event or header
//! that it could not read before.

use throughline_events::webhooks::Subscription;
use throughline_json::excerpt;
use throughline_protocol::{ApiError, ErrorCode, Scope};
use throughline_store::{ApiKey, SubscriptionRow};
use url::Url;

use super::validate;
use crate::{Caller, Service};

impl Service {
    /// Checks the owner that `caller` has just given a subscription, and records if it is a customer.
    pub(super) async fn note_owner(
        &self,
        caller: &Caller,
        Subscription { row, config }: &mut Subscription,
    ) -> Result<(), ApiError> {
        let source = own_source(row);
        let Some(entity) = ApiKey::entity_named_by(&row.owner) else {
            let keys = self.world.store.keys_named(&row.tenant, &row.owner).await?;
            config.of_customer = caller.is_customer()
                || source.is_some_and(|source| ApiKey::are_a_customers(&keys, source));
            return Ok(());
        };
        if source != Some(entity) {
            let owner = excerpt(&row.owner);
            let message = format!("`{owner}` can own only a subscription to that entity");
            return Err(ApiError::invalid_field("owner", message));
        }
        // Only a key can renew a lease, so one that stayed would end the subscription.
        (config.of_customer, config.lease, row.identity) = (true, None, None);
        Ok(())
    }

    /// Checks that `caller` may give a subscription this URL, or new headers, and records who did.
    /// Call it before they are changed.
    pub(super) async fn check_new_target(
        &self,
        caller: &Caller,
        subscription: &mut Subscription,
        url: Option<&Url>,
        sets_headers: bool,
    ) -> Result<(), ApiError> {
        let (is_customer, current) = (caller.is_customer(), subscription.config.url.as_ref());
        let aimed_at = match url.filter(|url| !is_customer || Some(*url) != current) {
            Some(url) => Some(("url", url)),
            None => current.filter(|_| is_customer && sets_headers).map(|url| ("headers", url)),
        };
        let Some((field, url)) = aimed_at else { return Ok(()) };
        validate::check_reach(self.world.egress_for(is_customer), field, url).await?;
        if is_customer && field == "url" {
            self.check_redirection(caller, subscription, sets_headers).await?;
        }
        subscription.config.set_by_customer = is_customer;
        Ok(())
    }

    async fn check_redirection(
        &self,
        customer: &Caller,
        Subscription { row, config }: &Subscription,
        sets_headers: bool,
    ) -> Result<(), ApiError> {
        customer.require(Scope::ReadEvents)?;
        if config.headers.is_some() && !config.set_by_customer && !sets_headers {
            let message = "the stored headers were set for the present URL alone; \
                           give `headers` again with the new URL, or clear them";
            return Err(ApiError::invalid_field("headers", message));
        }
        // Gates admit by name, so another name's subscription may get what the customer may not.
        if row.owner != customer.key.name
            && ApiKey::entity_named_by(&row.owner).is_none()
            && let Some(source) = &row.source
            && self.world.store.entity_settings(&row.feed, source.key).await?.gates.is_some()
        {
            let message = "this entity has gates, so only its owner's key can change this URL";
            return Err(ApiError::new(ErrorCode::Forbidden, message).with("field", "url"));
        }
        Ok(())
    }
}

/// The entity that a subscription follows, unless that is another tenant's.
pub(super) fn own_source(row: &SubscriptionRow) -> Option<&str> {
    row.source.as_ref().filter(|_| row.feed == row.tenant).map(|source| &*source.name)
}
