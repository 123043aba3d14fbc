//! Deletes data that has outlived its retention period, in batches small enough not to delay
//! commits.
//!
//! A busy sweep, one that deleted many rows, is soon followed by another, so deletion keeps up
//! under load. Batches grow only while a backlog lasts.

use std::collections::VecDeque;
use std::time::Duration;

use throughline_platform::World;
use throughline_protocol::{Position, Timestamp};
use throughline_store::{
    CommitError, Conflict, EntityKey, Entry, Expiring, Gap, GapReason, Pruned, StoreError, Stream,
    SubscriptionFilter, SubscriptionRow, Tenant, TenantKey, Write,
};
use tokio::time::{Instant, sleep, sleep_until};

use crate::webhooks::{Notice, Subscription, SubscriptionMatcher};

const BATCH: usize = 500;

/// The pause after a busy sweep, and before the first sweep.
const BUSY_PAUSE: Duration = Duration::from_millis(100);

/// A sweep that deletes at least this many rows counts as busy.
const BUSY_THRESHOLD: usize = 20;

/// How long idempotency records are kept, and files that no run names. OpenWOP requires at least a
/// day.
pub const IDEMPOTENCY_RETENTION: Duration = Duration::from_secs(25 * 60 * 60);

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// How long an event stays in the feed.
    pub events: Duration,
    /// How long delivery attempts, gaps and ended subscriptions are kept.
    pub attempts: Duration,
    /// How long a run is kept after its end. A live run's log is never pruned.
    pub runs: Duration,
}

impl Retention {
    /// Starts a task for each retention period, so that a long sweep of one kind delays no other.
    pub fn start(self, world: &World) {
        use Expiring::*;
        let (tasks, name) = (&world.tasks, "a sweep of old data");
        tasks.supervise(name, world.clone(), move |world| sweep_feeds_loop(world, self.events));
        for (period, kinds) in [
            (self.attempts, &[Attempts, Gaps, EndedSubscriptions][..]),
            (self.runs, &[EndedRuns, ErasedFirings]),
            (IDEMPOTENCY_RETENTION, &[IdempotencyRecords, SharedState, Files]),
        ] {
            tasks
                .supervise(name, world.clone(), move |world| sweep_rows_loop(world, period, kinds));
        }
        let shortest = self.events.min(self.attempts).min(self.runs);
        tasks.supervise(name, world.clone(), move |world| reclaim_space_loop(world, shortest));
    }
}

/// The pause between sweeps that are not busy.
fn interval(period: Duration) -> Duration {
    (period / 12).clamp(Duration::from_millis(10), Duration::from_secs(10))
}

fn pause(period: Duration, is_busy: bool) -> Duration {
    if is_busy { interval(period).min(BUSY_PAUSE) } else { interval(period) }
}

/// The progress of one sweep of one table or feed.
#[derive(Default)]
struct Sweep {
    full_batches: usize,
    pruned: usize,
}

impl Sweep {
    /// Doubles after each four full batches, up to four times [`BATCH`].
    fn limit(&self) -> usize {
        BATCH << (self.full_batches / 4).min(2)
    }

    /// Returns whether another batch should follow.
    fn record_batch(&mut self, batch: Pruned) -> bool {
        self.pruned += batch.count;
        self.full_batches += usize::from(batch.more);
        batch.more
    }

    fn was_busy(&self) -> bool {
        self.pruned >= BUSY_THRESHOLD || self.full_batches > 0
    }
}

fn log_and_skip<T: Default>(error: impl std::fmt::Display) -> T {
    tracing::warn!("a sweep of old data will be tried again: {error}");
    T::default()
}

/// Returns free space to the file system. It has its own task, because a large file shrinks slowly.
async fn reclaim_space_loop(world: World, period: Duration) {
    loop {
        sleep(interval(period)).await;
        while world.store.reclaim_space().await.unwrap_or_else(log_and_skip) {}
    }
}

async fn sweep_rows_loop(world: World, period: Duration, kinds: &[Expiring]) {
    let mut is_busy = true;
    loop {
        sleep(pause(period, is_busy)).await;
        let swept = sweep_rows(&world, kinds, world.clock.now() - period).await;
        is_busy = swept.unwrap_or_else(log_and_skip);
    }
}

/// Returns whether the sweep was busy.
async fn sweep_rows(
    world: &World,
    kinds: &[Expiring],
    cutoff: Timestamp,
) -> Result<bool, StoreError> {
    let mut was_busy = false;
    for kind in kinds {
        let mut sweep = Sweep::default();
        while sweep.record_batch(world.store.prune(*kind, cutoff, sweep.limit()).await?) {}
        was_busy |= sweep.was_busy();
    }
    Ok(was_busy)
}

/// Every tenant is swept once in an interval, and in between only the busy ones.
async fn sweep_feeds_loop(world: World, period: Duration) {
    let (mut busy, mut all_due) = (Vec::new(), Instant::now());
    sleep(pause(period, true)).await;
    loop {
        let cutoff = world.clock.now() - period;
        let swept = if busy.is_empty() || all_due <= Instant::now() {
            let swept = sweep_all_feeds(&world, cutoff).await;
            all_due = Instant::now() + interval(period);
            swept
        } else {
            sweep_feeds(&world, busy, cutoff).await
        };
        busy = swept.unwrap_or_else(log_and_skip);
        match busy.is_empty() {
            true => sleep_until(all_due).await,
            false => sleep(pause(period, true)).await,
        }
    }
}

async fn sweep_all_feeds(world: &World, cutoff: Timestamp) -> Result<Vec<Tenant>, CommitError> {
    let (mut busy, mut after) = (Vec::new(), TenantKey(0));
    loop {
        let tenants = world.store.tenants(after, BATCH).await?;
        let Some(last) = tenants.last() else { return Ok(busy) };
        after = last.key;
        busy.extend(sweep_feeds(world, tenants, cutoff).await?);
    }
}

/// Prunes one batch of each tenant's feed in rotation, so that a long backlog delays no other
/// tenant. Returns the tenants whose sweeps were busy.
async fn sweep_feeds(
    world: &World,
    tenants: Vec<Tenant>,
    cutoff: Timestamp,
) -> Result<Vec<Tenant>, CommitError> {
    let mut queue = VecDeque::from_iter(tenants.into_iter().map(|one| (one, Sweep::default())));
    let mut busy = Vec::new();
    while let Some((tenant, mut sweep)) = queue.pop_front() {
        if sweep.record_batch(prune_feed(world, &tenant, cutoff, sweep.limit()).await?) {
            queue.push_back((tenant, sweep));
        } else if sweep.was_busy() {
            busy.push(tenant);
        }
    }
    Ok(busy)
}

/// Prunes one batch of a tenant's feed. The gaps commit with the pruning, so no subscription loses
/// an event without a record of it.
async fn prune_feed(
    world: &World,
    tenant: &Tenant,
    cutoff: Timestamp,
    limit: usize,
) -> Result<Pruned, CommitError> {
    let expired = world.store.expired_entries(tenant, cutoff, limit).await?;
    if expired.batch.count == 0 {
        return Ok(Pruned::default());
    }
    let (through, mut gaps, mut notices) = (expired.through, Vec::new(), Vec::new());
    for source in expired.awaited {
        let filter = SubscriptionFilter::Behind { feed: tenant.key, source, position: through };
        let mut after = Some(0);
        while let Some(key) = after {
            let rows = world.store.subscriptions(filter.clone(), key, BATCH).await?;
            after = rows.last().filter(|_| rows.len() == BATCH).map(|row| row.id.key);
            for (subscription, gap) in gaps_of(world, rows, tenant, source, through).await? {
                if is_new(world, &subscription.row, &gap).await? {
                    notices.push(subscription.notice(Notice::Gap(gap), &world.random));
                }
                gaps.push((subscription.row.id, gap));
            }
        }
    }
    match world.commit(tenant, Write::PruneFeed { through, gaps, notices }, None).await {
        // Another node is sweeping this tenant.
        Err(CommitError::Conflict(Conflict::Stale)) => Ok(Pruned::default()),
        pruned => pruned.map(|_| expired.batch),
    }
}

/// Whether `gap` does not merely extend one that is stored. A stalled subscription loses events at
/// every sweep, and only the first loss is announced.
async fn is_new(world: &World, row: &SubscriptionRow, gap: &Gap) -> Result<bool, StoreError> {
    let stored = world.store.gaps(&row.tenant, row.id, usize::MAX).await?;
    Ok(!stored.iter().any(|old| (old.reason, old.cursor) == (gap.reason, gap.cursor)))
}

/// The gaps that pruning up to `through` leaves in these subscriptions to one source.
async fn gaps_of(
    world: &World,
    rows: Vec<SubscriptionRow>,
    feed: &Tenant,
    source: Option<EntityKey>,
    through: Position,
) -> Result<Vec<(Subscription, Gap)>, StoreError> {
    let mut after = rows.iter().map(|row| row.delivery_state.cursor).min();
    let mut counters = Vec::new();
    for row in rows {
        let subscription = Subscription::from_row(row)?;
        let gap_counter =
            SubscriptionMatcher::new(world, &subscription)?.gap_counter(GapReason::Pruned).await?;
        counters.push((subscription, gap_counter));
    }
    let stream = [source.map_or(Stream::Tenant, Stream::Source)];
    while let Some(position) = after.filter(|position| *position < through) {
        let page = world.store.read(feed, &stream, position, BATCH).await?;
        after = page.entries.last().filter(|_| page.more).map(|entry| entry.position);
        let entries =
            &page.entries[..page.entries.partition_point(|entry| entry.position <= through)];
        for (_, gap_counter) in &mut counters {
            for event in entries.iter().flat_map(Entry::events) {
                gap_counter.add(&event).await?;
            }
        }
    }
    Ok(counters.into_iter().filter_map(|(one, counter)| Some((one, counter.gap?))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_grow_only_while_a_backlog_lasts_and_only_so_far() {
        let mut sweep = Sweep::default();
        let limits = Vec::from_iter((0..40).map(|_| {
            let count = sweep.limit();
            sweep.record_batch(Pruned { count, more: true });
            count
        }));
        assert_eq!([limits[3], limits[4], limits[8], limits[39]], [500, 1000, 2000, 2000]);
    }
}
