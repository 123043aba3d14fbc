//! Sweeps out what has outlived its retention, in batches small enough not to hold up commits.

use std::collections::BTreeSet;
use std::time::Duration;

use throughline_protocol::{Position, SubscriptionId, Timestamp};
use throughline_store::{
    CommitError, Conflict, Entry, Expiring, Gap, GapReason, StoreError, Stream, SubscriptionFilter,
    Tenant, TenantKey, Write,
};

use crate::World;
use crate::webhooks::{Sieve, Subscription};

const BATCH: usize = 500;

/// OpenWOP asks for a day.
const RECEIPT_RETENTION: Duration = Duration::from_secs(25 * 60 * 60);

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// How long an event stays in the feed.
    pub events: Duration,
    /// The delivery log, with gaps and ended subscriptions.
    pub attempts: Duration,
    /// Counted from a run's end. A live run's log is never pruned.
    pub runs: Duration,
}

#[derive(Clone, Copy)]
enum Sweep {
    Feed,
    Rows(&'static [Expiring]),
}

impl Retention {
    /// Starts a sweeper for each span, so that a long sweep of one kind delays no other.
    pub fn start(self, world: &World) {
        use Expiring::*;
        for (span, sweep) in [
            (self.events, Sweep::Feed),
            (self.attempts, Sweep::Rows(&[Attempts, Gaps, EndedSubscriptions])),
            (self.runs, Sweep::Rows(&[EndedRuns])),
            (RECEIPT_RETENTION, Sweep::Rows(&[Receipts])),
        ] {
            world.tasks.spawn(keep_sweeping(world.clone(), span, sweep));
        }
    }
}

async fn keep_sweeping(world: World, span: Duration, sweep: Sweep) {
    let interval = (span / 12).clamp(Duration::from_millis(10), Duration::from_secs(10));
    loop {
        tokio::time::sleep(interval).await;
        if let Err(error) = sweep_once(&world, sweep, world.clock.now() - span).await {
            tracing::warn!("a sweep of old data will be tried again: {error}");
        }
    }
}

async fn sweep_once(world: &World, sweep: Sweep, cutoff: Timestamp) -> Result<(), CommitError> {
    match sweep {
        Sweep::Feed => sweep_feeds(world, cutoff).await?,
        Sweep::Rows(kinds) => {
            for kind in kinds {
                while world.store.prune(*kind, cutoff, BATCH).await? == BATCH {}
            }
        }
    }
    while world.store.reclaim_space().await? {}
    Ok(())
}

/// Tenants take turns, a batch each, so that one with a long backlog delays no other.
async fn sweep_feeds(world: &World, cutoff: Timestamp) -> Result<(), CommitError> {
    let mut after = TenantKey(0);
    loop {
        let mut tenants = world.store.tenants(after, BATCH).await?;
        let Some(last) = tenants.last() else { return Ok(()) };
        after = last.key;
        while !tenants.is_empty() {
            let mut unfinished = Vec::new();
            for tenant in tenants {
                if prune_batch(world, &tenant, cutoff).await? {
                    unfinished.push(tenant);
                }
            }
            tenants = unfinished;
        }
    }
}

/// Returns whether it pruned anything. The gaps commit with the pruning, so no subscription can
/// lose an event without being told.
async fn prune_batch(
    world: &World,
    tenant: &Tenant,
    cutoff: Timestamp,
) -> Result<bool, CommitError> {
    let oldest = |limit| world.store.read(tenant, &[Stream::Tenant], Position::START, limit);
    if !oldest(1).await?.entries.iter().any(|entry| entry.time < cutoff) {
        return Ok(false);
    }
    let entries: Vec<_> =
        oldest(BATCH).await?.entries.into_iter().take_while(|entry| entry.time < cutoff).collect();
    let Some(through) = entries.last().map(|entry| entry.position) else { return Ok(false) };
    let gaps = gaps_left_by(world, tenant, &entries, through).await?;
    match world.commit(tenant, Write::PruneFeed { through, gaps }, None).await {
        // Another node is sweeping this tenant.
        Err(CommitError::Conflict(Conflict::Stale)) => Ok(false),
        pruned => pruned.map(|_| true),
    }
}

async fn gaps_left_by(
    world: &World,
    feed: &Tenant,
    entries: &[Entry],
    through: Position,
) -> Result<Vec<(SubscriptionId, Gap)>, StoreError> {
    let sources: BTreeSet<_> =
        entries.iter().map(|entry| Some(entry.source.key)).chain([None]).collect();
    let mut gaps = Vec::new();
    for source in sources {
        let (filter, mut after) =
            (SubscriptionFilter::Behind { feed: feed.key, source, position: through }, 0);
        loop {
            let rows = world.store.subscriptions(filter.clone(), after, BATCH).await?;
            let is_last_page = rows.len() < BATCH;
            for row in rows {
                after = row.id.key;
                let subscription = Subscription::from_row(row)?;
                let events =
                    entries.iter().filter(|entry| source.is_none_or(|key| key == entry.source.key));
                let mut tally = Sieve::new(world, &subscription)?.tally(GapReason::Pruned).await?;
                for event in events.flat_map(Entry::events) {
                    tally.add(&event).await?;
                }
                gaps.extend(tally.gap.map(|gap| (subscription.row.id, gap)));
            }
            if is_last_page {
                break;
            }
        }
    }
    Ok(gaps)
}
