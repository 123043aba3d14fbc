//! The task that finds and fires the triggers that are due.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_engine::trigger::TriggerKind;
use throughline_protocol::Timestamp;
use throughline_store::{CommitError, StoreError, TriggerCursor, TriggerRow};

use super::{BoundTrigger, counts};
use crate::scheduler::{BATCH, PEER_GRACE, POLL};
use crate::{Runtime, WorkflowRevision};

impl Runtime {
    /// Begins to fire schedules and to read events for their triggers.
    pub fn start_triggers(self: &Arc<Self>) {
        self.world.tasks.supervise("the triggers", Arc::clone(self), run);
        self.world.tasks.supervise("the triggers' counts", Arc::clone(self), counts::flush_loop);
    }
}

async fn run(runtime: Arc<Runtime>) {
    let world = &runtime.world;
    loop {
        let latest = world.clock.now() + POLL;
        let next = poll_once(&runtime).await.unwrap_or_else(|error| {
            tracing::warn!("triggers will be tried again: {error}");
            latest
        });
        tokio::select! {
            biased;
            () = world.store.trigger_became_due() => {}
            () = world.clock.sleep_until(next.min(latest), POLL) => {}
        }
    }
}

/// Fires each due trigger once, so that a long backlog delays no other. Returns when to poll next.
async fn poll_once(runtime: &Arc<Runtime>) -> Result<Timestamp, StoreError> {
    let (world, mut after, mut limit) = (&runtime.world, (Timestamp::default(), 0), 1);
    let (now, mut next) = (world.clock.now(), Timestamp::MAX);
    loop {
        let rows = world.store.scheduled_triggers(after, limit).await?;
        let (mut firings, mut is_last) = (Vec::new(), rows.len() < limit);
        for row in rows {
            let due = row.due.unwrap_or(Timestamp::MAX);
            after = (due, row.key);
            if due > now {
                (next, is_last) = (next.min(due), true);
            } else if !row.is_owned_by_peer || due + PEER_GRACE <= now {
                firings.push(world.tasks.spawn(try_fire(Arc::clone(runtime), row)));
            }
        }
        if join_all(firings).await.into_iter().any(|moved| matches!(moved, Ok(Some(true)))) {
            next = now;
        }
        if is_last {
            return Ok(next);
        }
        limit = BATCH.min(limit * 16);
    }
}

/// Returns whether the trigger's cursor moved.
async fn try_fire(runtime: Arc<Runtime>, row: TriggerRow) -> bool {
    let (workflow, trigger) = (Arc::clone(&row.workflow.name), row.name.clone());
    let moved = fire(&runtime, row).await;
    // A conflict means that another node or a new revision came first.
    if let Err(CommitError::Store(error)) = &moved {
        tracing::warn!(%workflow, trigger, "the trigger will be tried again: {error}");
    }
    moved.unwrap_or(false)
}

async fn fire(runtime: &Arc<Runtime>, row: TriggerRow) -> Result<bool, CommitError> {
    let plan = runtime.workflows.plan(&row.tenant, row.revision_id()).await?;
    let workflow = WorkflowRevision { entity: row.workflow.clone(), revision: row.revision, plan };
    let unknown = || StoreError::Damaged("its workflow has no such trigger".to_owned());
    let bound = BoundTrigger::named(runtime, row.tenant.clone(), workflow, &row.name)
        .ok_or_else(unknown)?;
    match (&bound.trigger().kind, row.cursor) {
        (TriggerKind::Schedule(schedule), TriggerCursor::Time(due)) => {
            bound.fire_schedule(schedule, row, due).await
        }
        (TriggerKind::Event(filter), TriggerCursor::Feed(stream, after)) => {
            bound.fire_on_events(filter, row, stream, after).await.map(|()| true)
        }
        _ => Err(unknown().into()),
    }
}
