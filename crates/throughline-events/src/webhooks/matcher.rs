//! Which events a subscription gets: those that it selects and that its owner may see now.

use hashlink::LruCache;
use serde::{Deserialize, Serialize};
use throughline_platform::World;
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{Position, Scope};
use throughline_store::{Entity, Event, Gap, GapReason, StoreError, Stream, Tenant};

use super::notice::is_addressed;
use super::{Filter, Subscription, has_wanted_type};
use crate::{AccessDenied, AsCloudEvent, Viewer};

/// How many runs a matcher caches the result of the tag check for.
const CACHED_RUNS: usize = 4096;

/// What a subscription selects, in the terms of its protocol.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Selector {
    Eep {
        types: Vec<Pattern>,
        filter: Option<Filter>,
    },
    OpenWop {
        events: Vec<String>,
        /// If not empty, the run must have one of these tags.
        tags: Vec<String>,
        /// Whether deliveries carry the Standard Webhooks headers too.
        standard_headers: bool,
    },
}

pub struct SubscriptionMatcher {
    world: World,
    pub viewer: Viewer,
    subscription: i64,
    feed: Tenant,
    source: Option<Entity>,
    selector: Selector,
    /// The subscription's cursor. `None` if it has no endpoint, and so can miss nothing.
    cursor: Option<Position>,
    /// By run key, whether the run has one of the selector's tags.
    tagged: LruCache<i64, bool>,
}

impl SubscriptionMatcher {
    /// The matcher passes no event until [`SubscriptionMatcher::check_owner`] has been called.
    pub fn new(world: &World, subscription: &Subscription) -> Result<Self, StoreError> {
        let Subscription { row, config } = subscription;
        let proofs = config.proofs.as_ref().map(|proofs| proofs.open(&world.vault)).transpose()?;
        let proofs =
            proofs.and_then(|text| throughline_json::from_str(&text).ok()).unwrap_or_default();
        let route_scope =
            if subscription.is_openwop() { Scope::WebhooksManage } else { Scope::ReadEvents };
        Ok(Self {
            world: world.clone(),
            viewer: Viewer::of_name(world, &row.tenant, &row.owner, route_scope)
                .with_proofs(proofs, config.tier.clone())
                .for_customer(config.set_by_customer),
            subscription: row.id.key,
            feed: row.feed.clone(),
            source: row.source.clone(),
            selector: config.selector.clone(),
            cursor: config.url.is_some().then(|| subscription.cursor()),
            tagged: LruCache::new(CACHED_RUNS),
        })
    }

    /// Reloads the owner's keys and access. Returns why the owner may see nothing, if that is so.
    pub async fn check_owner(&mut self) -> Result<Option<AccessDenied>, StoreError> {
        self.viewer.refresh_keys().await?;
        self.viewer.check_access(&self.feed, self.source.as_ref()).await
    }

    pub async fn passes(&mut self, event: &Event<'_>) -> Result<bool, StoreError> {
        Ok(self.selects(event).await? && self.viewer.sees(&self.feed, event).await?)
    }

    /// Whether the selector matches the event, regardless of visibility. An erased event has lost
    /// the data that filters and tags test, and passes them, since it is better sent than dropped.
    pub async fn selects(&mut self, event: &Event<'_>) -> Result<bool, StoreError> {
        let entry = event.entry;
        if self.source.as_ref().is_some_and(|source| source.key != entry.source.key) {
            return Ok(false);
        }
        if let Some(addressee) = entry.audience.as_ref().and_then(|audience| audience.addressee) {
            return Ok(addressee == self.subscription);
        }
        match (&self.selector, entry.run) {
            (Selector::Eep { types, filter }, _) => {
                let envelope = || AsCloudEvent {
                    publisher: &self.world.publisher,
                    feed: &self.feed,
                    event: *event,
                    subscription: None,
                };
                Ok(has_wanted_type(types, event)
                    && filter.as_ref().is_none_or(|filter| {
                        event.is_erased() || filter.admits(&envelope().to_string())
                    }))
            }
            (Selector::OpenWop { events, tags, .. }, Some(run))
                if events.iter().any(|kind| kind == event.record.kind) =>
            {
                if tags.is_empty() || event.is_erased() {
                    return Ok(true);
                }
                if let Some(shares) = self.tagged.get(&run.key) {
                    return Ok(*shares);
                }
                let shares = shares_a_tag(&self.world, &self.feed, run.key, tags).await?;
                self.tagged.insert(run.key, shares);
                Ok(shares)
            }
            (Selector::OpenWop { .. }, _) => Ok(false),
        }
    }

    /// Begins a count of events that the subscription will miss.
    pub async fn gap_counter(mut self, reason: GapReason) -> Result<GapCounter, StoreError> {
        let is_denied = self.check_owner().await?.is_some();
        Ok(GapCounter { matcher: self, is_denied, reason, gap: None })
    }
}

/// Whether the run has one of `tags`. A run's tags are in its first record in the feed. If that has
/// been pruned this returns true, since an event is better sent than dropped.
async fn shares_a_tag(
    world: &World,
    feed: &Tenant,
    run: i64,
    tags: &[String],
) -> Result<bool, StoreError> {
    #[derive(Deserialize)]
    struct Started {
        #[serde(default)]
        tags: Vec<String>,
    }
    let page = world.store.read(feed, &[Stream::Run(run)], Position::START, 1).await?;
    let first = page.entries.first().and_then(|entry| entry.records.iter().next());
    let first = first.filter(|record| matches!(record.kind, "run.started" | "forked"));
    let started =
        first.and_then(|record| throughline_json::from_str::<Started>(record.payload).ok());
    Ok(started.is_none_or(|started| started.tags.iter().any(|tag| tags.contains(tag))))
}

/// Counts the events that a subscription will miss into one [`Gap`].
pub struct GapCounter {
    matcher: SubscriptionMatcher,
    /// If the owner is denied now, visibility is ignored: they may regain access, and must then
    /// learn what they lost.
    is_denied: bool,
    reason: GapReason,
    pub gap: Option<Gap>,
}

impl GapCounter {
    pub async fn add(&mut self, event: &Event<'_>) -> Result<(), StoreError> {
        if let (true, Some(cursor)) = (self.is_owed(event).await?, self.matcher.cursor) {
            Gap::widen(&mut self.gap, self.reason, cursor, event.id());
        }
        Ok(())
    }

    /// Whether the subscription has yet to be sent this event.
    pub(super) async fn is_owed(&mut self, event: &Event<'_>) -> Result<bool, StoreError> {
        match self.matcher.cursor {
            _ if is_addressed(event) => Ok(false),
            Some(cursor) if cursor < event.position() && self.is_denied => {
                self.matcher.selects(event).await
            }
            Some(cursor) if cursor < event.position() => self.matcher.passes(event).await,
            _ => Ok(false),
        }
    }
}
