//! A subscription's backlog: counting it, and skipping it. Only a cursor is stored, so both scan
//! the feed.

use throughline_protocol::{Position, Timestamp};
use throughline_store::{Delivery, Gap, GapReason, StoreError};

use super::{Subscription, SubscriptionMatcher, Webhooks};
use crate::TailError;
use crate::feed::PAGE_ENTRIES;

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
    /// Counts the subscription's events from its cursor through `end`, looking at no more than
    /// `limit`. Also returns whether it reached the end.
    async fn scan_backlog(
        &self,
        subscription: &Subscription,
        end: Position,
        limit: usize,
    ) -> Result<(Option<Gap>, bool), StoreError> {
        let mut events = self.feed.events(&subscription.selection(), subscription.cursor());
        // A run's entry holds several events.
        events.tail.set_scan_size(limit.div_ceil(4).min(PAGE_ENTRIES));
        let matcher = SubscriptionMatcher::new(&self.world, subscription)?;
        let mut counter = matcher.gap_counter(GapReason::Skipped).await?;
        let (mut looked_at, mut bytes) = (0, 0);
        while looked_at < limit && bytes / BYTES_PER_EVENT < limit {
            match events.ready().await {
                Ok(Some(event)) if event.position() <= end => {
                    bytes += event.get().record.payload.len();
                    counter.add(&event.get()).await?;
                }
                Ok(_) => return Ok((counter.gap, true)),
                // Retention has already recorded the pruned events as a gap.
                Err(TailError::Overtaken) => {}
                Err(TailError::Store(error)) => return Err(error),
            }
            looked_at += 1;
        }
        Ok((counter.gap, false))
    }

    /// Looks at no more than `limit` events of the feed, and as many waiting deliveries.
    pub async fn unsent(
        &self,
        subscription: &Subscription,
        limit: usize,
    ) -> Result<Unsent, StoreError> {
        let Subscription { row, config } = subscription;
        if config.url.is_none() || config.status.has_ended() {
            return Ok(Unsent::default());
        }
        let (untried, is_caught_up) = self.scan_backlog(subscription, Position::END, limit).await?;

        let pending =
            self.world.store.pending_deliveries(&row.tenant, row.id, limit, limit).await?;
        let (again, retries): (Vec<Delivery>, Vec<Delivery>) =
            pending.first.iter().map(|(_, delivery)| *delivery).partition(|one| one.redelivery);
        let ids = retries.iter().map(|retry| retry.event).chain(untried.map(|gap| gap.first));
        let oldest = match ids.chain(row.delivery_state.in_flight.iter().copied()).min() {
            Some(id) => self.feed.event(&row.feed, id).await?.map(|event| event.get().entry.time),
            None => None,
        };
        let now = self.world.clock.now();
        Ok(Unsent {
            events: untried.map_or(0, |gap| gap.events)
                + (pending.waiting + row.delivery_state.in_flight.len()) as u64,
            is_partial: !is_caught_up || pending.waiting >= limit,
            since: again.iter().map(|delivery| delivery.due.min(now)).chain(oldest).min(),
        })
    }
}
