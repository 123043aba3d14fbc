//! Counts the events that a subscription has yet to receive. Only a cursor is stored, so this scans
//! the feed.

use throughline_protocol::Timestamp;
use throughline_store::{Delivery, GapReason, StoreError};

use super::{Subscription, SubscriptionMatcher, Webhooks};
use crate::TailError;

/// A count stops early once it has read this many bytes for each event of its limit.
const BYTES_PER_EVENT: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
pub struct Unsent {
    /// Events not yet attempted, and those that await a retry or a redelivery.
    pub events: u64,
    /// Whether the count stopped short, so that there may be more.
    pub is_partial: bool,
    /// When the oldest counted event was published, or its redelivery requested.
    pub since: Option<Timestamp>,
}

impl Webhooks {
    /// Looks at no more than `most` events of the feed, and as many waiting deliveries.
    pub async fn unsent(
        &self,
        subscription: &Subscription,
        most: usize,
    ) -> Result<Unsent, StoreError> {
        let Subscription { row, config } = subscription;
        if config.url.is_none() || config.status.has_ended() {
            return Ok(Unsent::default());
        }
        let mut events = self.feed.events(&subscription.selection(), subscription.cursor());
        // A run's entry holds several events.
        events.tail.set_scan_size(most.div_ceil(4).min(256));
        let mut gap_counter = SubscriptionMatcher::new(&self.world, subscription)?
            .gap_counter(GapReason::Skipped)
            .await?;
        let (mut looked_at, mut bytes, mut is_caught_up) = (0, 0, false);
        while looked_at < most && bytes < most * BYTES_PER_EVENT && !is_caught_up {
            match events.ready().await {
                Ok(Some(held)) => {
                    bytes += held.get().line.payload.len();
                    gap_counter.add(&held.get()).await?;
                }
                Ok(None) => is_caught_up = true,
                Err(TailError::Overtaken) => {}
                Err(TailError::Store(error)) => return Err(error),
            }
            looked_at += 1;
        }

        let pending = self.world.store.agenda(&row.tenant, row.id, most, most).await?;
        let (again, retries): (Vec<Delivery>, Vec<Delivery>) =
            pending.first.iter().map(|(_, delivery)| *delivery).partition(|one| one.redelivery);
        let ids =
            retries.iter().map(|retry| retry.event).chain(gap_counter.gap.map(|gap| gap.first));
        let oldest = match ids.chain(row.lane.unanswered.iter().copied()).min() {
            Some(id) => self.feed.event(&row.feed, id).await?.map(|held| held.get().entry.time),
            None => None,
        };
        let now = self.world.clock.now();
        Ok(Unsent {
            events: gap_counter.gap.map_or(0, |gap| gap.events)
                + (pending.waiting + row.lane.unanswered.len()) as u64,
            is_partial: !is_caught_up || pending.waiting >= most,
            since: again.iter().map(|delivery| delivery.due.min(now)).chain(oldest).min(),
        })
    }
}
