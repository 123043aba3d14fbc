//! How the operator's routes and EEP's show a subscription. No view holds a stored secret or proof.

use serde::Serialize;
use throughline_events::webhooks::{Selector, Subscription};
use throughline_json::to_value;
use throughline_protocol::api::eep_subscriptions::{
    DeliveryMethod, EepSubscription, EepSubscriptionPage,
};
use throughline_protocol::api::subscriptions::{self as api, Protocol, SubscriptionState};
use throughline_protocol::eep::Publisher;
use throughline_store::Gap;

use super::ApiSurface;

/// A subscription as one set of routes shows it. A use case that replies with a subscription is
/// generic over this, and applies the access rules of the view's surface.
pub trait SubscriptionView: Serialize + Sized + Send + 'static {
    const SURFACE: ApiSurface;

    type Page;

    fn new(publisher: &Publisher, subscription: &Subscription) -> Self;

    fn state_mut(&mut self) -> &mut SubscriptionState;

    fn page(subscriptions: Vec<Self>, next_cursor: Option<String>) -> Self::Page;
}

impl SubscriptionView for api::Subscription {
    const SURFACE: ApiSurface = ApiSurface::Api;

    type Page = api::SubscriptionPage;

    fn new(publisher: &Publisher, subscription: &Subscription) -> Self {
        let Subscription { row, config } = subscription;
        let source = row.source.as_ref().map(|source| source.name.to_string());
        let (protocol, types, filter, tags) = match &config.selector {
            Selector::Eep { types, filter } => {
                let types = types.iter().map(|pattern| pattern.as_str().to_owned()).collect();
                (Protocol::Eep, types, filter.as_ref().map(to_value), None)
            }
            Selector::OpenWop { events, tags, .. } => {
                (Protocol::OpenWop, events.clone(), None, (!tags.is_empty()).then(|| tags.clone()))
            }
        };
        let is_live = !config.status.has_ended();
        Self {
            id: row.id.to_string(),
            protocol,
            owner: row.owner.clone(),
            source_did: source.as_ref().map(|name| publisher.entity_did(&row.feed.name, name)),
            source,
            types,
            url: config.url.as_ref().map(ToString::to_string),
            set_by_customer: config.set_by_customer,
            filter,
            tags,
            state: SubscriptionState {
                status: config.status,
                reason: config.reason,
                failure_count: subscription.failure_count(),
                undelivered: row.undelivered,
                failing_since: subscription.failing_since().filter(|_| is_live),
                held_until: subscription.held_until().filter(|_| is_live),
                successor: config.successor.clone(),
                tier: config.tier.clone(),
                ordered: config.ordered,
                rate_limit: config.rate_limit,
                format: subscription.has_format().then_some(config.format),
                header_names: config.headers.iter().flat_map(|it| it.names.clone()).collect(),
                metadata: config.metadata.clone(),
                created_at: config.created_at,
                expires_at: config.lease.map(|lease| lease.expires_at),
                gaps: None,
            },
            secret: None,
        }
    }

    fn state_mut(&mut self) -> &mut SubscriptionState {
        &mut self.state
    }

    fn page(subscriptions: Vec<Self>, next_cursor: Option<String>) -> Self::Page {
        api::SubscriptionPage { count: subscriptions.len(), subscriptions, next_cursor }
    }
}

impl SubscriptionView for EepSubscription {
    const SURFACE: ApiSurface = ApiSurface::Eep;

    type Page = EepSubscriptionPage;

    fn new(publisher: &Publisher, subscription: &Subscription) -> Self {
        let view = api::Subscription::new(publisher, subscription);
        Self {
            subscription_id: view.id,
            source_did: view.source_did.unwrap_or_default(),
            event_types: view.types,
            delivery_method: if view.url.is_some() {
                DeliveryMethod::Webhook
            } else {
                DeliveryMethod::Sse
            },
            delivery_url: view.url,
            filter: view.filter,
            state: view.state,
            delivery_secret: None,
            message: None,
        }
    }

    fn state_mut(&mut self) -> &mut SubscriptionState {
        &mut self.state
    }

    fn page(subscriptions: Vec<Self>, next_cursor: Option<String>) -> Self::Page {
        EepSubscriptionPage { count: subscriptions.len(), subscriptions, next_cursor }
    }
}

pub(super) fn gap_view(gap: &Gap) -> api::Gap {
    api::Gap {
        reason: gap.reason,
        count: gap.events,
        first_event_id: gap.first.to_string(),
        last_event_id: gap.last.to_string(),
    }
}
