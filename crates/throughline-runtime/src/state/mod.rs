//! Loads a run into memory by folding its log, under a permit from the memory budget.

pub(crate) mod cache;
pub(crate) mod remote_calls;
pub(crate) mod trace;

use std::sync::Arc;
use std::time::Duration;

use throughline_engine::run::Run;
use throughline_json::bytes_indexed;
use throughline_platform::budget::{Permit, Share};
use throughline_protocol::{Position, RunId};
use throughline_store::{
    Entity, Entry, Expected, LogStart, Progress, RunPage, RunRow, StoreError, Tenant, TenantKey,
};
use tokio::time::Instant;

use self::remote_calls::RemoteCallOwners;
use self::trace::RunTrace;
use crate::{Runtime, records};

/// A run with a log of this size is large. It queues separately from small runs, and stores a
/// summary.
pub(crate) const LARGE_RUN_BYTES: usize = 64 << 10;
/// Permits change in steps of this, which is also about what a run with an empty log takes.
const STEP_BYTES: usize = 8 << 10;
const NODE_BYTES: usize = 320;
/// No index is larger than this many times its text.
const MOST_INDEX_FACTOR: usize = 32;

pub(crate) struct LoadedRun {
    pub run: Run,
    pub workflow: Entity,
    pub expected: Expected,
    /// The stored progress. `None` for a new run.
    pub progress: Option<Progress>,
    pub remote_calls: RemoteCallOwners,
    pub trace: Option<Box<RunTrace>>,
    /// The position of the last entry that was folded.
    pub position: Position,
    /// The position of the last event that the run's latest commit published, if it published any.
    pub last_published: Option<Position>,
    /// Whether this process's driver committed this state. A copy that was only read may need
    /// recovery.
    pub is_current: bool,
    /// The cache does not evict the run before this time. Runs that do not fit in memory together
    /// then alternate slowly enough that reloading is a small part of their time.
    pub kept_until: Instant,
    indexed_bytes: usize,
    permit: Permit,
}

/// A run has grown to this many bytes, and the budget has no room. It must be dropped, and loaded
/// again under a larger permit.
pub(crate) struct OverBudget(pub usize);

fn share_for(tenant: TenantKey, bytes: usize) -> Share {
    Share { tenant, group: i64::from(bytes > 2 * LARGE_RUN_BYTES) }
}

/// Estimates a run's memory from the size of its log, before it is loaded.
pub(crate) fn estimated_weight(log_bytes: u64) -> usize {
    let text = usize::try_from(log_bytes).unwrap_or(usize::MAX / 4);
    (text + text / 8 + STEP_BYTES / 2).next_multiple_of(STEP_BYTES)
}

impl LoadedRun {
    pub fn new(run: Run, workflow: Entity, expected: Expected, permit: Permit) -> Box<Self> {
        let stay = Duration::from_millis(10 + permit.bytes() as u64 / 50_000);
        Box::new(Self {
            run,
            workflow,
            expected,
            progress: None,
            remote_calls: RemoteCallOwners::default(),
            trace: None,
            position: Position::START,
            last_published: None,
            is_current: false,
            kept_until: Instant::now() + stay,
            indexed_bytes: 0,
            permit,
        })
    }

    pub fn tenant(&self) -> TenantKey {
        self.permit.share().tenant
    }

    /// Runs `work`, and adds the JSON indexes that it builds to the run's weight.
    pub fn with_run<T>(&mut self, work: impl FnOnce(&mut Run) -> T) -> T {
        let before = bytes_indexed();
        let result = work(&mut self.run);
        self.count_indexes_since(before);
        result
    }

    /// Adds the JSON indexes built since `before` to the run's weight. The sum is capped, because
    /// some indexes are freed with the values that a loop's `collect` discards.
    pub fn count_indexes_since(&mut self, before: usize) {
        let sum = self.indexed_bytes + bytes_indexed().wrapping_sub(before);
        self.indexed_bytes = sum.min(self.run.log_bytes() * MOST_INDEX_FACTOR);
    }

    pub fn weight(&self) -> usize {
        let nodes = self.run.plan().nodes.len() * NODE_BYTES;
        self.run.log_bytes() + self.run.mask().bytes() + self.indexed_bytes + nodes
    }

    /// Like [`Self::resize_permit`], but keeps a permit that is larger already.
    pub fn grow_permit(&mut self, extra: usize) -> Result<(), OverBudget> {
        if self.weight() + extra > self.permit.bytes() { self.resize_permit(extra) } else { Ok(()) }
    }

    /// Makes the permit cover the run as it is now, and `extra` bytes.
    pub fn resize_permit(&mut self, extra: usize) -> Result<(), OverBudget> {
        let bytes = (self.weight() + extra).next_multiple_of(STEP_BYTES);
        let share = share_for(self.tenant(), bytes);
        match bytes == self.permit.bytes() || self.permit.try_resize(share, bytes) {
            true => Ok(()),
            false => Err(OverBudget(bytes)),
        }
    }
}

impl Runtime {
    pub(crate) async fn acquire_run_permit(&self, tenant: &Tenant, bytes: usize) -> Permit {
        self.world.budget.runs.take(share_for(tenant.key, bytes), bytes).await
    }

    /// Loads the run's current state. With a `cached` copy, it reads only the new entries.
    /// Otherwise it first waits for a permit, of `bytes` if the caller knows the size.
    pub(crate) async fn load(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        mut cached: Option<Box<LoadedRun>>,
        mut bytes: Option<usize>,
    ) -> Result<Option<(RunRow, Box<LoadedRun>)>, StoreError> {
        let store = &self.world.store;
        loop {
            let next = match cached.take() {
                Some(loaded) => {
                    let page = store.run_log(tenant, id, LogStart::After(loaded.position)).await?;
                    Some(loaded).zip(page)
                }
                None => self.begin_load(tenant, id, bytes).await?,
            };
            let Some((loaded, RunPage { row, entries, more })) = next else { return Ok(None) };
            let mut loaded = self.fold_page(loaded, entries).await?;
            // Only grow the permit here. The caller may have asked for extra room for its own work.
            if loaded.weight() > loaded.permit.bytes()
                && let Err(OverBudget(needed)) = loaded.resize_permit(0)
            {
                // Extrapolate from the part of the log that has been folded so far.
                let whole =
                    needed as f64 * row.log_bytes as f64 / loaded.run.log_bytes().max(1) as f64;
                bytes = Some(if more { needed.max(whole as usize) } else { needed });
            } else if more {
                cached = Some(loaded);
            } else {
                (loaded.expected, loaded.progress) =
                    (Expected::Version(row.version), Some(row.progress));
                RunTrace::end_catching_up(&mut loaded.trace, &self.world);
                return Ok(Some((row, loaded)));
            }
        }
    }

    async fn begin_load(
        &self,
        tenant: &Tenant,
        id: &RunId,
        bytes: Option<usize>,
    ) -> Result<Option<(Box<LoadedRun>, RunPage)>, StoreError> {
        let store = &self.world.store;
        let bytes = match bytes {
            Some(bytes) => Some(bytes),
            None => store.run(tenant, id).await?.map(|row| estimated_weight(row.log_bytes)),
        };
        let Some(bytes) = bytes else { return Ok(None) };
        let permit = self.acquire_run_permit(tenant, bytes).await;
        let Some(page) = store.run_log(tenant, id, LogStart::Sequence(0)).await? else {
            return Ok(None);
        };
        let run =
            Run::empty(id.clone(), self.workflows.plan(tenant, page.row.revision_id()).await?);
        let expected = Expected::Version(page.row.version);
        Ok(Some((LoadedRun::new(run, page.row.workflow.clone(), expected, permit), page)))
    }

    async fn fold_page(
        self: &Arc<Self>,
        mut loaded: Box<LoadedRun>,
        entries: Vec<Entry>,
    ) -> Result<Box<LoadedRun>, StoreError> {
        let (runtime, bytes) =
            (Arc::clone(self), entries.iter().map(|entry| entry.records.bytes()).sum());
        self.world.telemetry.metrics.log_bytes_loaded.inc_by(bytes as u64);
        let fold = move || {
            for entry in &entries {
                loaded.with_run(|run| records::fold_entry(run, entry))?;
                RunTrace::catch_up(&mut loaded.trace, &runtime.world, &loaded.run, entry);
            }
            if let Some(entry) = entries.last() {
                loaded.position = entry.position;
                loaded.last_published =
                    loaded.run.awaits_event_ids().then(|| entry.preceding_position());
            }
            Ok(loaded)
        };
        self.blocking.run(bytes, fold).await?
    }
}
