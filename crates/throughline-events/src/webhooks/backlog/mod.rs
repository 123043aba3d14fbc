//! A subscription's backlog: the events that it has yet to be sent, or to be sent again.
//!
//! Only a cursor is stored, so a count has to read the feed. A request reads a little, a background
//! task reads the rest, and the [`Tally`] is kept for the next request.

mod tally;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use hashlink::LruCache;
use parking_lot::Mutex;
use throughline_protocol::{Position, SubscriptionId, Timestamp};
use throughline_store::{Digest, GapReason, StoreError, digest};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use self::tally::{Scanner, Tally};
use super::{Subscription, SubscriptionMatcher, Webhooks};

/// A tally has at most 40 KiB, which takes a backlog of a million.
const CACHED_COUNTS: usize = 512;

/// The background count stops once nobody has asked for it for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    /// Events not yet attempted, and those that await a retry or a redelivery, each once.
    pub events: u64,
    /// Whether there may be more: the count is still going on, or stopped at its [`Effort`].
    pub is_partial: bool,
    /// When the oldest of them was published.
    pub since: Option<Timestamp>,
    /// When the earliest retry or redelivery is due.
    pub next_due: Option<Timestamp>,
    /// How many of them are undelivered events that are being sent again.
    pub recovering: u64,
}

/// How much of a count a request waits for.
#[derive(Clone, Copy)]
pub struct Effort {
    /// How many segments of about a thousand events it reads that were not counted before.
    segments: usize,
    /// How many events it counts that await a retry or a redelivery.
    waiting: usize,
}

impl Effort {
    pub const ROW: Self = Self { segments: 1, waiting: 2_000 };
    pub const PAGE: Self = Self { segments: 4, waiting: 20_000 };
}

pub(super) struct BacklogCounts {
    /// By the key and the salt of the subscription's id.
    cached: Mutex<LruCache<(i64, i64), Arc<Count>>>,
    /// Background counts take turns, a segment at a time, so that together they use one core.
    turn: Arc<Semaphore>,
}

impl Default for BacklogCounts {
    fn default() -> Self {
        Self { cached: Mutex::new(LruCache::new(CACHED_COUNTS)), turn: Arc::new(Semaphore::new(1)) }
    }
}

struct Count {
    /// See [`Webhooks::matching_rules`].
    rules: Digest,
    tally: tokio::sync::Mutex<Tally>,
    asked_at: Mutex<Instant>,
    is_in_background: AtomicBool,
}

impl BacklogCounts {
    fn of(&self, id: SubscriptionId, rules: Digest) -> Arc<Count> {
        let mut cached = self.cached.lock();
        if let Some(count) = cached.get(&(id.key, id.salt)).filter(|count| count.rules == rules) {
            *count.asked_at.lock() = Instant::now();
            return Arc::clone(count);
        }
        let count = Arc::new(Count {
            rules,
            tally: Default::default(),
            asked_at: Mutex::new(Instant::now()),
            is_in_background: AtomicBool::new(false),
        });
        cached.insert((id.key, id.salt), Arc::clone(&count));
        count
    }
}

impl Webhooks {
    pub async fn backlog(
        &self,
        subscription: &Subscription,
        effort: Effort,
    ) -> Result<Backlog, StoreError> {
        let Subscription { row, config } = subscription;
        if config.url.is_none() || config.status.has_ended() {
            return Ok(Backlog::default());
        }
        let (store, cursor) = (&self.world.store, subscription.cursor());
        let waiting = store.waiting_events(&row.tenant, row.id, cursor, effort.waiting).await?;
        let untried = self.untried(subscription, effort.segments).await?;
        let is_cut = waiting.events >= effort.waiting as u64;
        let in_flight = &row.delivery_state.in_flight;
        let oldest = in_flight.iter().map(|event| event.position).chain(waiting.oldest).min();
        Ok(Backlog {
            events: untried.events + waiting.events + in_flight.len() as u64,
            is_partial: untried.is_partial || is_cut,
            since: oldest.map(Position::time).or(untried.since),
            next_due: waiting.next_due,
            // So many come only from a recovery, which is then taken to be of everything.
            recovering: if is_cut && waiting.undelivered > 0 {
                row.undelivered
            } else {
                waiting.undelivered
            },
        })
    }

    /// The part of the backlog that lies above the cursor.
    async fn untried(
        &self,
        subscription: &Subscription,
        segments: usize,
    ) -> Result<Backlog, StoreError> {
        let (selection, cursor) = (subscription.selection(), subscription.cursor());
        let next = self.feed.read(&selection.feed, &selection.streams, cursor, 1).await?;
        if next.entries.is_empty() {
            return Ok(Backlog::default());
        }
        // What retention has taken is a gap, and no longer waits.
        let start = next.pruned.map_or(cursor, |pruned| cursor.max(pruned.position));
        drop(next);

        let count = self.backlogs.of(subscription.row.id, self.matching_rules(subscription).await?);
        let matcher = SubscriptionMatcher::new(&self.world, subscription)?;
        let counter = matcher.gap_counter(GapReason::Skipped).await?;
        let mut scanner = Scanner { feed: self.feed.clone(), selection, counter };
        let mut tally = count.tally.lock().await;
        tally.start_above(start, &mut scanner).await?;
        let mut is_counting = true;
        if !count.is_in_background.load(Ordering::SeqCst) {
            for _ in 0..segments {
                is_counting = is_counting && !tally.extend(&mut scanner).await?;
            }
            if is_counting {
                let (job, turn) = (BackgroundCount::begin(&count), Arc::clone(&self.backlogs.turn));
                self.world.tasks.spawn(job.run(scanner, turn));
            }
        }
        let since = tally.oldest().map(Position::time);
        Ok(Backlog { events: tally.events(), is_partial: is_counting, since, ..Backlog::default() })
    }

    /// A digest of all that decides which events the subscription gets. When it changes, the count
    /// starts again. A pause or a resume does not change it.
    async fn matching_rules(&self, subscription: &Subscription) -> Result<Digest, StoreError> {
        let (Subscription { row, config }, store) = (subscription, &self.world.store);
        let keys = store.keys_named(&row.tenant, &row.owner).await?;
        let live = keys.iter().filter(|key| key.is_live(self.world.clock.now()));
        let live = Vec::from_iter(live.map(|key| &key.id));
        let source = match &row.source {
            Some(source) => Some(store.entity_settings(&row.feed, source.key).await?),
            None => None,
        };
        let source = source.as_ref().map(|own| (own.public, own.public_chat, &own.gates));
        let rules = (
            &config.selector,
            &config.tier,
            &config.proofs,
            config.set_by_customer,
            &row.owner,
            live,
            source,
        );
        Ok(digest(&[throughline_json::to_text(&rules).as_bytes()]))
    }
}

/// Marks a count as being in the background for as long as it lives. It ends when the count leaves
/// the cache, which bounds the number of these.
struct BackgroundCount(Weak<Count>);

impl BackgroundCount {
    fn begin(count: &Arc<Count>) -> Self {
        count.is_in_background.store(true, Ordering::SeqCst);
        Self(Arc::downgrade(count))
    }

    /// An error ends it. The next request goes on from there, and reports the error if it lasts.
    async fn run(self, mut scanner: Scanner, turn: Arc<Semaphore>) {
        while let Ok(_turn) = turn.acquire().await
            && let Some(count) = self.0.upgrade()
        {
            let is_abandoned = count.asked_at.lock().elapsed() > ABANDONED_AFTER;
            if is_abandoned || count.tally.lock().await.extend(&mut scanner).await.unwrap_or(true) {
                return;
            }
        }
    }
}

impl Drop for BackgroundCount {
    fn drop(&mut self) {
        if let Some(count) = self.0.upgrade() {
            count.is_in_background.store(false, Ordering::SeqCst);
        }
    }
}
