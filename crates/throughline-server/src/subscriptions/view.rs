//! How each door shows a subscription.

use throughline_events::webhooks::{Selector, Subscription};
use throughline_json::{Value, json};
use throughline_service::Service;
use throughline_store::Gap;

use super::ApiSurface;

impl ApiSurface {
    /// Never holds a secret or a proof.
    pub fn view(self, app: &Service, subscription: &Subscription) -> Value {
        let Subscription { row, config } = subscription;
        let did = row
            .source
            .as_ref()
            .map(|source| app.world.publisher.entity_did(&row.feed.name, &source.name));
        let (types, filter, tags) = match &config.selector {
            Selector::Eep { types, filter } => (json!(types), json!(filter), Value::Null),
            Selector::OpenWop { events, tags, .. } => {
                (json!(events), Value::Null, json!(Some(tags).filter(|tags| !tags.is_empty())))
            }
        };
        let mut view = match self {
            Self::Eep => json!({
                "subscription_id": row.id,
                "source_did": did,
                "event_types": types,
                "delivery_method": if config.url.is_some() { "webhook" } else { "sse" },
                "delivery_url": config.url,
            }),
            Self::Api => json!({
                "id": row.id,
                "protocol": if subscription.is_openwop() { "openwop" } else { "eep" },
                "owner": row.owner,
                "source": row.source.as_ref().map(|source| &source.name),
                "source_did": did,
                "types": types,
                "url": config.url,
            }),
        };
        let shared = [
            ("status", json!(config.status)),
            ("reason", json!(config.reason)),
            ("failure_count", json!(subscription.failure_count())),
            ("filter", filter),
            ("tags", tags),
            ("tier", json!(config.tier)),
            ("ordered", json!(config.ordered)),
            ("rate_limit", json!(config.rate_limit)),
            ("metadata", json!(config.metadata)),
            ("created_at", json!(config.created_at)),
        ];
        if let Some(members) = view.as_object_mut() {
            members.extend(shared.map(|(key, value)| (key.to_owned(), value)));
            members.retain(|_, value| !value.is_null());
        }
        // EEP has this in every subscription, so it is null where there is no lease.
        view["expires_at"] = json!(config.lease.map(|lease| lease.expires_at));
        view
    }

    pub fn secret_key(self) -> &'static str {
        match self {
            Self::Eep => "delivery_secret",
            Self::Api => "secret",
        }
    }
}

/// The most gaps that a reply lists; these are the newest.
pub(super) const MAX_GAPS: usize = 100;

pub(super) fn gaps(gaps: &[Gap]) -> Value {
    let view = |gap: &Gap| json!({"reason": gap.reason, "count": gap.events, "first_event_id": gap.first, "last_event_id": gap.last});
    gaps.iter().map(view).collect()
}
