//! Which subscriptions a caller may read or change.

use throughline_events::webhooks::Subscription;
use throughline_protocol::{ApiError, BoundId, Position, Scope, SubscriptionId};
use throughline_store::{ApiKey, StoreError, SubscriptionFilter, SubscriptionRow};

use super::customers::own_source;
use crate::{Caller, Service};

/// The set of routes by which a request comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiSurface {
    /// Reaches the caller's own subscriptions of both protocols, and for an admin everyone's.
    Api,
    /// Reaches the caller's own EEP subscriptions.
    Eep,
    /// Reaches the caller's own OpenWOP webhooks, and for an admin everyone's.
    OpenWop,
}

impl ApiSurface {
    /// The path of the list of subscriptions. Cursors are signed with it.
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Api => "/api/subscriptions",
            Self::Eep => "/eep/subscriptions",
            Self::OpenWop => "/webhooks",
        }
    }

    /// Checks that the key may use these routes at all. `scope` is what an EEP subscription needs.
    pub(super) fn authorize(self, caller: &Caller, scope: Scope) -> Result<(), ApiError> {
        match self {
            Self::Api if caller.key.may(Scope::Admin) || caller.key.may(Scope::WebhooksManage) => {
                Ok(())
            }
            Self::Api | Self::Eep => caller.require(scope),
            Self::OpenWop => caller.require(Scope::WebhooksManage),
        }
    }

    pub(super) fn reaches_every_owner(self, caller: &Caller) -> bool {
        self != Self::Eep && caller.key.may(Scope::Admin)
    }

    pub(super) fn reaches(
        self,
        caller: &Caller,
        scope: Scope,
        subscription: &Subscription,
    ) -> bool {
        let (is_shown, scope) = match subscription.is_openwop() {
            true => (self != Self::Eep, Scope::WebhooksManage),
            false => (self != Self::OpenWop, scope),
        };
        let is_own = is_owner(caller, subscription) && caller.key.may(scope);
        is_shown && (is_own || self.reaches_every_owner(caller))
    }

    /// OpenWOP requires an id that is bound to its tenant, and has errors for any other. The other
    /// routes take both forms.
    fn parse_id(self, caller: &Caller, segment: &str) -> Result<SubscriptionId, ApiError> {
        let bound =
            BoundId::parse_segment(segment).and_then(|id| caller.check_tenant(&id).map(|()| id));
        let local = match &bound {
            Ok(id) => &id.local,
            Err(error) if self == Self::OpenWop => return Err(error.clone()),
            Err(_) => segment,
        };
        SubscriptionId::parse(local).ok_or_else(no_such_subscription)
    }
}

/// A subscription belongs to a key's name, or to the entity that it follows. A customer reaches only
/// those that follow one of its entities: its own name's and the entity's, and in the portal every
/// customer's.
fn is_owner(caller: &Caller, Subscription { row, config }: &Subscription) -> bool {
    let has_name = row.owner == caller.key.name;
    if !caller.is_customer() {
        return has_name;
    }
    let is_shared = ApiKey::entity_named_by(&row.owner).is_some()
        || config.of_customer && caller.portal().is_some();
    let follows = |name: &String| own_source(row) == Some(name);
    (has_name || is_shared) && caller.key.sources.iter().any(follows)
}

impl Service {
    /// Whether the caller may make a subscription that needs no challenge, and so also change a URL.
    pub fn may_create_subscription(&self, caller: &Caller) -> bool {
        self.check_may_create(caller).is_ok()
    }

    /// An admin may, for any source and owner, and so may a customer, for itself.
    pub fn check_may_create(&self, caller: &Caller) -> Result<(), ApiError> {
        caller.require(if caller.is_customer() { Scope::WriteSubscriptions } else { Scope::Admin })
    }

    /// Up to `limit` rows above the key `after`, oldest first, among which are all that the caller
    /// reaches. [`ApiSurface::reaches`] must still decide on each.
    pub(super) async fn candidate_rows(
        &self,
        surface: ApiSurface,
        caller: &Caller,
        owner: Option<&str>,
        after: i64,
        limit: usize,
    ) -> Result<Vec<SubscriptionRow>, StoreError> {
        let (tenant, store) = (caller.tenant().key, &self.world.store);
        let filter = match (surface.reaches_every_owner(caller), owner) {
            (true, None) => SubscriptionFilter::OfTenant(tenant),
            (true, Some(owner)) => SubscriptionFilter::OfOwner(tenant, owner.to_owned()),
            (false, _) if caller.is_customer() => {
                return self.rows_of_sources(caller, after, limit).await;
            }
            (false, _) => SubscriptionFilter::OfOwner(tenant, caller.key.name.clone()),
        };
        store.subscriptions(filter, after, limit).await
    }

    /// The subscriptions to a customer's entities, whoever owns them.
    async fn rows_of_sources(
        &self,
        customer: &Caller,
        after: i64,
        limit: usize,
    ) -> Result<Vec<SubscriptionRow>, StoreError> {
        let (feed, store, mut rows) = (customer.tenant().key, &self.world.store, Vec::new());
        for name in &customer.key.sources {
            let Some(entity) = store.entity(customer.tenant(), name).await? else { continue };
            let source = Some(entity.key);
            // The live ones come first, so that one which ends meanwhile is read twice and not never.
            for filter in [
                SubscriptionFilter::Behind { feed, source, position: Position::END },
                SubscriptionFilter::Ended { tenant: feed, feed, source },
            ] {
                rows.extend(store.subscriptions(filter, after, limit).await?);
            }
            rows.sort_by_key(|row| row.id.key);
            rows.dedup_by_key(|row| row.id.key);
            rows.truncate(limit);
        }
        Ok(rows)
    }

    /// Finds a subscription by its id as a path has it. One that the caller does not reach gives the
    /// same error as one that does not exist.
    pub(super) async fn find_subscription(
        &self,
        surface: ApiSurface,
        caller: &Caller,
        scope: Scope,
        id: &str,
    ) -> Result<Subscription, ApiError> {
        surface.authorize(caller, scope)?;
        let found = self.webhooks.find(caller.tenant(), surface.parse_id(caller, id)?).await?;
        found.filter(|found| surface.reaches(caller, scope, found)).ok_or_else(no_such_subscription)
    }

    pub(super) async fn find_to_change(
        &self,
        surface: ApiSurface,
        caller: &Caller,
        id: &str,
    ) -> Result<Subscription, ApiError> {
        self.find_subscription(surface, caller, Scope::WriteSubscriptions, id).await
    }
}

pub(super) fn no_such_subscription() -> ApiError {
    ApiError::not_found("there is no such subscription")
}
