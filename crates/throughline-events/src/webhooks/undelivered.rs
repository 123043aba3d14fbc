//! The events that a subscription has not got and will not get by themselves: how a backlog joins
//! them, and how they are sent after all.
//!
//! The store lists each such event in a gap until it arrives or leaves the feed. Long lists are
//! written in batches, so that no commit holds up the others.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use throughline_protocol::{EventId, Position};
use throughline_store::{
    Abandoned, CommitError, Gap, GapReason, Missed, Outcomes, Outstanding, StoreError, Stream,
    Write,
};

use super::{Notice, SaveExtras, Subscription, SubscriptionMatcher, Webhooks};
use crate::TailError;

const BATCH: usize = 2000;

/// A backlog that is given up once `extras` are saved.
#[derive(Default)]
pub struct Abandonment {
    pub extras: SaveExtras,
    /// All that the subscription will then have missed.
    pub gap: Option<Gap>,
}

impl Webhooks {
    /// Moves the subscription to the feed's end, and puts the events that it has not got in a gap,
    /// those that await a retry too. The caller saves the subscription with the result.
    pub async fn abandon_backlog(
        self: &Arc<Self>,
        subscription: &mut Subscription,
        reason: GapReason,
    ) -> Result<Abandonment, CommitError> {
        let end = self.feed.end(&subscription.row.feed).await?;
        let mut abandonment = self.abandon_through(subscription, reason, end).await?;
        let notice = |gap| subscription.notice(Notice::Gap(gap), &self.world.random);
        abandonment.extras.notices.extend(abandonment.gap.map(notice));
        Ok(abandonment)
    }

    /// Saves every batch but the last, each together with the cursor that has passed it.
    pub(super) async fn abandon_through(
        self: &Arc<Self>,
        subscription: &mut Subscription,
        reason: GapReason,
        end: Position,
    ) -> Result<Abandonment, CommitError> {
        // All that an ended subscription misses is one gap, and each skip is another.
        let cursor =
            if reason == GapReason::Ended { Position::START } else { subscription.cursor() };
        let (mut gap, mut events) = (None, subscription.row.delivery_state.in_flight.clone());
        events.retain(|event| event.position > subscription.config.skip_to);
        for retry in self.retained_retries(subscription).await? {
            Gap::widen(&mut gap, reason, cursor, retry);
        }
        loop {
            let through = self.scan(subscription, end, BATCH, &mut events).await?;
            events.iter().for_each(|event| Gap::widen(&mut gap, reason, cursor, *event));
            subscription.config.skip_to = subscription.config.skip_to.max(through);
            let missed = Missed { reason, cursor, events: std::mem::take(&mut events) };
            let abandoned = Some(Abandoned { missed, through });
            let extras = SaveExtras { abandoned, ..SaveExtras::default() };
            if through == end {
                subscription.row.undelivered += gap.map_or(0, |gap| gap.events);
                return Ok(Abandonment { extras, gap });
            }
            self.save(subscription, extras).await?;
            subscription.row.revision += 1;
        }
    }

    /// The events that await a retry and are still in the feed. The others are a gap already.
    async fn retained_retries(
        &self,
        Subscription { row, .. }: &Subscription,
    ) -> Result<Vec<EventId>, StoreError> {
        let store = &self.world.store;
        let pending = store.pending_deliveries(&row.tenant, row.id, usize::MAX, 0).await?;
        let pruned = store.read(&row.feed, &[Stream::Tenant], Position::END, 0).await?.pruned;
        let retries = pending.first.into_iter().filter(|(_, delivery)| !delivery.redelivery);
        Ok(retries.map(|(_, retry)| retry.event).filter(|event| Some(*event) > pruned).collect())
    }

    /// Adds the subscription's events above its cursor to `found`, until that holds `limit`. Returns
    /// the position that it reached, which is at most `end`.
    async fn scan(
        &self,
        subscription: &Subscription,
        end: Position,
        limit: usize,
        found: &mut Vec<EventId>,
    ) -> Result<Position, StoreError> {
        if subscription.config.url.is_none() {
            return Ok(end);
        }
        let mut events = self.feed.events(&subscription.selection(), subscription.cursor());
        let matcher = SubscriptionMatcher::new(&self.world, subscription)?;
        let mut counter = matcher.gap_counter(GapReason::Skipped).await?;
        loop {
            match events.ready().await {
                Ok(Some(event)) if event.position() <= end => {
                    if counter.is_owed(&event.get()).await? {
                        found.push(event.get().id());
                    }
                    if found.len() >= limit {
                        return Ok(event.position());
                    }
                }
                Ok(_) => return Ok(end),
                // Retention has already recorded the pruned events as a gap.
                Err(TailError::Overtaken) => {}
                Err(TailError::Store(error)) => return Err(error),
            }
        }
    }

    /// Queues each undelivered event in `range` unless it is queued already, and makes the retries
    /// in the range due. Returns how many undelivered events are then on their way.
    pub async fn recover(
        self: &Arc<Self>,
        subscription: &Subscription,
        range: RangeInclusive<Position>,
    ) -> Result<u64, CommitError> {
        self.list_counted_gaps(subscription).await?;
        let (row, (mut start, end), mut queued) = (&subscription.row, range.into_inner(), 0);
        loop {
            let batch =
                self.world.store.undelivered(&row.tenant, row.id, start..=end, BATCH).await?;
            let through = batch.get(BATCH - 1).map_or(end, |last| last.position);
            let write = Write::Recover { id: row.id, range: start..=through };
            self.commit(subscription, write, None).await?;
            queued += batch.len() as u64;
            if through == end {
                return Ok(queued);
            }
            start = Position(through.0 + 1);
        }
    }

    /// Format 1 stored a skipped gap as a count. This finds its events in the feed and lists them,
    /// and counts as pruned those that it no longer finds.
    pub(super) async fn list_counted_gaps(
        &self,
        subscription: &Subscription,
    ) -> Result<(), CommitError> {
        let (store, row) = (&self.world.store, &subscription.row);
        let gaps = store.gaps(&row.tenant, row.id, usize::MAX).await?;
        for gap in gaps.into_iter().filter(|gap| gap.reason == GapReason::Skipped) {
            let range = gap.first.position..=gap.last.position;
            // A listed gap may have shrunk since it was read, so only one that is unchanged counts.
            if !store.undelivered(&row.tenant, row.id, range, 1).await?.is_empty()
                || !store.gaps(&row.tenant, row.id, usize::MAX).await?.contains(&gap)
            {
                continue;
            }
            let (mut from_start, mut events) = (subscription.clone(), Vec::new());
            from_start.row.delivery_state.cursor = gap.first.position.previous();
            from_start.config.skip_to = Position::START;
            self.scan(&from_start, gap.last.position, usize::MAX, &mut events).await?;
            let lost = gap.events.saturating_sub(events.len() as u64);
            let pruned = Gap { reason: GapReason::Pruned, events: lost, ..gap };
            let outcomes = Outcomes {
                missed: vec![Missed { reason: gap.reason, cursor: gap.cursor, events }],
                gaps: Vec::from_iter((lost > 0).then_some(pruned)),
                ..Outcomes::default()
            };
            self.world.commit(&row.tenant, Write::Outcomes { id: row.id, outcomes }, None).await?;
        }
        Ok(())
    }

    /// Those of `events` that await a retry or a redelivery, or are undelivered.
    pub async fn outstanding(
        &self,
        Subscription { row, .. }: &Subscription,
        events: &[EventId],
    ) -> Result<BTreeMap<EventId, Outstanding>, StoreError> {
        let positions = Vec::from_iter(events.iter().map(|event| event.position));
        let found = self.world.store.outstanding(&row.tenant, row.id, &positions).await?;
        let found = BTreeMap::from_iter(found);
        Ok(events.iter().filter_map(|event| Some((*event, *found.get(&event.position)?))).collect())
    }
}
