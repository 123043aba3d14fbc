//! Counts, by trigger and reason, the deliveries, times and events that started no run.
//!
//! Anyone can cause a refusal, so counts gather in memory and reach the store at most once a
//! second. Each node adds its own to the stored ones. A crash loses those of the last second.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use throughline_platform::world::DrainGuard;
use throughline_protocol::ApiError;
use throughline_protocol::api::workflows::CountReason;
use throughline_store::{CountsWrite, Entity, Tenant, TenantKey, TriggerCount, Write};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::Runtime;
use crate::inbound::one_line;

const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct TriggerCounts {
    gathered: Mutex<Gathered>,
    has_work: Notify,
    /// The writes that the store has not confirmed. The lock lets one flush run at a time.
    unconfirmed: tokio::sync::Mutex<Vec<Batch>>,
}

#[derive(Default)]
struct Gathered {
    by_workflow: BTreeMap<(TenantKey, i64), Batch>,
    /// Makes a graceful stop wait for the next flush.
    drain_guard: Option<DrainGuard>,
}

/// The counts of one workflow that are written together.
struct Batch {
    id: i64,
    tenant: Tenant,
    workflow: Entity,
    counts: Vec<TriggerCount>,
}

impl Runtime {
    /// `message` must hold no secret and nothing of a body, since it is stored and logged.
    pub(super) fn count(
        &self,
        (tenant, workflow, trigger): (&Tenant, &Entity, &str),
        reason: CountReason,
        message: &str,
    ) {
        let (world, message) = (&self.world, one_line(message));
        let (last_at, name) = (world.clock.now(), &*workflow.name);
        if let Some(times) =
            self.log_limit.admit(&[&tenant.name, name, trigger, reason.as_str()], last_at)
        {
            use CountReason::{Duplicate, Overlap, WhenFalse};
            let (tenant, workflow) = (&*tenant.name, name);
            if matches!(reason, Duplicate | Overlap | WhenFalse) {
                tracing::info!(%tenant, %workflow, %trigger, %reason, times, "{message}");
            } else {
                tracing::warn!(%tenant, %workflow, %trigger, %reason, times, "{message}");
            }
        }

        let mut gathered = self.trigger_counts.gathered.lock();
        if gathered.drain_guard.is_none() && !world.tasks.is_draining() {
            gathered.drain_guard = Some(world.tasks.drain_guard());
        }
        let new_batch = || {
            let (tenant, workflow) = (tenant.clone(), workflow.clone());
            Batch { id: world.random.salt(), tenant, workflow, counts: Vec::new() }
        };
        let key = (tenant.key, workflow.key.0);
        let counts = &mut gathered.by_workflow.entry(key).or_insert_with(new_batch).counts;
        match counts.iter_mut().find(|it| it.trigger == trigger && it.reason == reason.as_str()) {
            Some(earlier) => {
                (earlier.count, earlier.last_at, earlier.message) =
                    (earlier.count + 1, last_at, message);
            }
            None => {
                let (trigger, reason) = (trigger.to_owned(), reason.to_string());
                counts.push(TriggerCount { trigger, reason, count: 1, last_at, message });
            }
        }
        self.trigger_counts.has_work.notify_one();
    }

    /// A workflow's counts, with all of this node's unless the store is slow to take them.
    pub async fn trigger_counts(
        self: &Arc<Self>,
        tenant: &Tenant,
        workflow: &Entity,
    ) -> Result<Vec<TriggerCount>, ApiError> {
        let _ = timeout(PAUSE, self.world.tasks.spawn(Arc::clone(self).flush_counts())).await;
        Ok(self.world.store.trigger_counts(tenant, workflow.key).await?)
    }

    async fn flush_counts(self: Arc<Self>) {
        let TriggerCounts { gathered, has_work, unconfirmed } = &self.trigger_counts;
        let mut unconfirmed = unconfirmed.lock().await;
        let _drain_guard = gathered.lock().drain_guard.take();
        // While the store fails, new counts stay where they take no more room.
        self.write_batches(&mut unconfirmed).await;
        if unconfirmed.is_empty() {
            unconfirmed.extend(std::mem::take(&mut gathered.lock().by_workflow).into_values());
            self.write_batches(&mut unconfirmed).await;
        }
        if !unconfirmed.is_empty() {
            has_work.notify_one();
        }
    }

    /// Leaves those that failed.
    async fn write_batches(&self, batches: &mut Vec<Batch>) {
        let mut results = join_all(batches.iter().map(|it| self.write_batch(it))).await.into_iter();
        batches.retain(|_| results.next().is_some_and(|result| result.is_err()));
    }

    async fn write_batch(&self, batch: &Batch) -> Result<(), ApiError> {
        let Batch { id, tenant, workflow, counts } = batch;
        let current = self.workflows.registered(tenant, &workflow.name).await?;
        let Some(plan) = current.map(|current| current.plan) else { return Ok(()) };
        let enabled = plan.triggers.iter().map(|trigger| trigger.name.clone());
        let triggers = enabled.chain(plan.disabled_triggers.iter().map(|it| it.name.clone()));
        let (workflow, counts) = (workflow.key, counts.clone());
        let write = CountsWrite { id: *id, workflow, triggers: triggers.collect(), counts };
        self.world.commit(tenant, Write::TriggerCounts(write), None).await?;
        Ok(())
    }
}

pub(super) async fn flush_loop(runtime: Arc<Runtime>) {
    loop {
        runtime.trigger_counts.has_work.notified().await;
        let was_draining = runtime.world.tasks.is_draining();
        Arc::clone(&runtime).flush_counts().await;
        tokio::select! {
            biased;
            () = sleep(PAUSE) => {}
            () = runtime.world.tasks.draining(), if !was_draining => {}
        }
    }
}
