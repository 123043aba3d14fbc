//! Dispatches deferred calls, which found no slot in the memory budget. Their runs wait in the
//! store, in a queue for each tenant and origin. A task for each queue gives each free slot to the
//! oldest run.
//!
//! The queues need no recovery of their own. Their runs count as calling, so the next process wakes
//! each of them, and a run that is deferred again starts the queue's task.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use throughline_platform::budget::Share;
use throughline_protocol::Timestamp;
use throughline_store::{StoreError, Tenant, TenantKey, catch_panic};

use crate::Runtime;
use crate::driver::Driver;
use crate::scheduler::POLL;

/// Past this many, a tenant's further origins share one queue.
const QUEUES_PER_TENANT: usize = 256;
const SHARED_QUEUE: i64 = 0;
const PAGE_ROWS: usize = 64;

/// The queues that have a task.
#[derive(Default)]
pub(crate) struct DeferredQueues(Mutex<BTreeMap<TenantKey, BTreeMap<i64, Queue>>>);

#[derive(Default)]
struct Queue {
    /// Whether a run has joined since the task last began to read.
    is_dirty: bool,
    oldest_since: Option<Timestamp>,
}

impl DeferredQueues {
    /// The queue for a call that needs a slot of `share`.
    pub fn queue_for(&self, share: Share) -> i64 {
        let has_room = |queues: &BTreeMap<_, _>| {
            queues.len() < QUEUES_PER_TENANT || queues.contains_key(&share.group)
        };
        let has_own_queue = self.0.lock().get(&share.tenant).is_none_or(has_room);
        if has_own_queue { share.group } else { SHARED_QUEUE }
    }

    /// Whether a run has joined since the last pass. If not, the queue is removed and its task must
    /// end.
    fn needs_another_pass(&self, tenant: TenantKey, queue: i64) -> bool {
        let mut tenants = self.0.lock();
        let queues = tenants.entry(tenant).or_default();
        let is_dirty =
            queues.get_mut(&queue).is_some_and(|queue| std::mem::take(&mut queue.is_dirty));
        if !is_dirty {
            queues.remove(&queue);
        }
        is_dirty
    }
}

impl Runtime {
    /// The number of queues of deferred calls, and since when the oldest call in any has waited.
    pub fn call_queues(&self) -> (usize, Option<Timestamp>) {
        let tenants = self.deferred.0.lock();
        let queues = || tenants.values().flat_map(BTreeMap::values);
        (queues().count(), queues().filter_map(|queue| queue.oldest_since).min())
    }

    /// Makes sure that the queue's task runs. Call it after each commit that leaves a run in the
    /// queue.
    pub(crate) fn serve_deferred(self: &Arc<Self>, tenant: &Tenant, queue: i64) {
        match self.deferred.0.lock().entry(tenant.key).or_default().entry(queue) {
            Entry::Occupied(known) => return known.into_mut().is_dirty = true,
            Entry::Vacant(new) => _ = new.insert(Queue { is_dirty: true, oldest_since: None }),
        }
        let (runtime, tenant) = (Arc::clone(self), tenant.clone());
        self.world.tasks.spawn(async move {
            let serving = async {
                while runtime.deferred.needs_another_pass(tenant.key, queue) {
                    let pass =
                        || catch_panic("a queue of calls", runtime.dispatch_pass(&tenant, queue));
                    while let Err(error) = pass().await.flatten() {
                        tracing::warn!("calls that wait will be tried again: {error}");
                        tokio::time::sleep(POLL).await;
                    }
                }
            };
            tokio::select! {
                biased;
                () = runtime.world.tasks.draining() => {}
                () = serving => {}
            }
        });
    }

    /// Dispatches the runs that were in the queue when the pass began. The pass ends there, so that
    /// newcomers cannot starve a run that joined behind the cursor.
    async fn dispatch_pass(
        self: &Arc<Self>,
        tenant: &Tenant,
        queue: i64,
    ) -> Result<(), StoreError> {
        let world = &self.world;
        let (mut after, mut until) = ((Timestamp::default(), 0), None);
        let mut dispatches = Vec::new();
        'pass: loop {
            let rows = world.store.deferred_runs(tenant, queue, after, PAGE_ROWS).await?;
            for (row, deferral) in rows.iter().filter_map(|row| Some((row, row.progress.deferred?)))
            {
                if deferral.since > *until.get_or_insert(world.clock.now().max(deferral.since)) {
                    self.serve_deferred(tenant, queue);
                    break 'pass;
                }
                if let Some(queue) =
                    self.deferred.0.lock().entry(tenant.key).or_default().get_mut(&queue)
                {
                    queue.oldest_since = Some(deferral.since);
                }
                let share = Share { tenant: tenant.key, group: queue };
                let slot = world.budget.calls.take(share, deferral.bytes as usize).await;
                let dispatch = Driver::of(self, tenant, &row.id).dispatch(row.log_bytes, slot);
                dispatches.push(world.tasks.spawn(dispatch));
                after = (deferral.since, row.id.key);
            }
            if rows.len() < PAGE_ROWS {
                break;
            }
            dispatches.retain(|dispatch| !dispatch.is_finished());
        }
        join_all(dispatches).await;
        Ok(())
    }
}
