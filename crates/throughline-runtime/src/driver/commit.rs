//! Commits what the engine has decided, and only then acts on it.

use std::sync::Arc;
use std::time::Duration;

use throughline_engine::run::Run;
use throughline_platform::World;
use throughline_protocol::Timestamp;
use throughline_store::{
    Change, CommitError, Expected, Firing, IdempotencyRecord, Progress, RunWrite,
};

use super::{Driver, PendingCommit, Results, State, events, outbox};
use crate::state::{LARGE_RUN_BYTES, LoadedRun};
use crate::{IdempotencyRecordFor, Outcome, records};

/// A node that took this long over a commit may have been frozen, and have lost the run meanwhile.
/// It is well below the lease.
const SLOW_COMMIT: Duration = Duration::from_secs(2);
/// A small run whose next timer is further off than this is not kept in memory.
const SOON: Duration = Duration::from_secs(60);

impl Driver {
    /// If the commit fails, `pending` is dropped with the run in it, and nothing is acted on.
    pub(super) async fn commit(
        self: &Arc<Self>,
        state: &mut State,
        mut pending: PendingCommit,
        firing: Option<Firing>,
        idempotency_record: Option<&IdempotencyRecordFor>,
    ) -> Result<Outcome, CommitError> {
        let progress = progress_after(&pending);
        let outcome = Outcome { status: progress.status, at: pending.now };
        let idempotency_record = idempotency_record.and_then(|record_for| record_for(outcome));
        let has_changed = !pending.records.is_empty() || pending.loaded.progress != Some(progress);
        if has_changed || idempotency_record.is_some() {
            self.write(&mut pending, progress, &state.results, firing, idempotency_record).await?;
        }
        if !pending.calls.is_empty() && self.may_have_lost_lease(&pending.loaded, pending.now).await
        {
            pending.calls.clear();
            self.tick_later();
        }
        self.act(state, pending, progress);
        Ok(outcome)
    }

    /// Stores the new records, the run's row and the accepted staged writes in one transaction.
    async fn write(
        &self,
        pending: &mut PendingCommit,
        progress: Progress,
        results: &Results,
        firing: Option<Firing>,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<(), CommitError> {
        let (runtime, loaded, now) = (&self.runtime, &mut *pending.loaded, pending.now);
        let (run, expected) = (&loaded.run, loaded.expected);
        let spans = loaded.trace.as_mut().map(|trace| trace.follow(run, &pending.records, now));
        let own = RunWrite {
            files: records::files_named(run.plan(), &pending.records),
            records: std::mem::take(&mut pending.records),
            remote_calls: loaded.remote_calls.settle(run),
            firing,
            watches: events::watch_writes(&pending.watches, run),
            charge: pending.account.and_then(|read| records::charge(run, read)),
            ..records::row_write(run, &loaded.workflow, expected, loaded.progress, progress)
        };
        let adds_watches = !own.watches.put.is_empty();
        let changes_a_queue = own.queueing.is_some();
        let mut write = results.combine(own, &pending.atomic_calls);
        if let Some(trace) = &loaded.trace {
            trace.mark(&mut write);
        }
        let change = Change { tenant: self.tenant.clone(), time: now, write, idempotency_record };
        let committed = runtime.world.apply(change).await?;

        loaded.expected = expected.next();
        loaded.progress = Some(progress);
        // This can be a child's entry, but no entry of this run lies between.
        loaded.position = committed.position.unwrap_or(loaded.position);
        loaded.last_published = committed.events.last().map(|id| id.position);
        spans.into_iter().flatten().for_each(|span| runtime.world.export(span));
        runtime.world.telemetry.metrics.calls_deferred.inc_by(pending.deferrals);
        runtime.world.telemetry.metrics.calls_dispatched.inc_by(pending.dispatches);
        if adds_watches {
            runtime.wakeups.indexing.index_is_due.notify_one();
            runtime.wakeups.indexing.watch_is_due.notify_one();
        }
        if changes_a_queue {
            runtime.timers.notify_due(now);
            runtime.deadlocks.queue_changed();
        }
        Ok(())
    }

    /// Does what the committed decisions ask for. A crash here loses nothing, since recovery finds
    /// all of it in the log and the run's row.
    fn act(self: &Arc<Self>, state: &mut State, pending: PendingCommit, progress: Progress) {
        let PendingCommit { mut loaded, now, calls, atomic_calls, .. } = pending;
        let (runtime, run) = (&self.runtime, &loaded.run);
        self.start_children(std::mem::take(&mut state.results), &atomic_calls, now);
        self.spawn_outbox_delivery(state, run);

        // This aborts the calls that the run no longer awaits.
        state.calls.retain(|attempt, _| run.awaits(*attempt));
        for ready in calls.into_iter().filter(|ready| run.awaits(ready.call.attempt)) {
            let attempt = ready.call.attempt;
            let trace = loaded.trace.as_ref().map(|trace| trace.for_call(run, attempt.task));
            let repeatable = !run.plan().is_at_most_once(attempt.task.node);
            state.calls.insert(attempt, self.spawn_call(ready, trace, repeatable));
        }
        if let Some(deferral) = progress.deferred {
            runtime.serve_deferred(&self.tenant, deferral.queue);
        }

        let log_bytes = run.log_bytes() as u64;
        state.weight = Some(loaded.weight());
        if is_worth_caching(run, progress.wake_at, now) && loaded.resize_permit(0).is_ok() {
            loaded.is_current = true;
            runtime.cache.put(self.key(), loaded);
        }
        match progress.wake_at {
            Some(due) if due <= now => runtime.wake_soon(&self.tenant, &self.id, log_bytes, due),
            Some(due) => runtime.timers.notify_due(due),
            None => {}
        }
    }

    /// Whether another node may have taken the run over during a slow commit. A node that wakes from
    /// a freeze must not start calls that the other has long since made.
    async fn may_have_lost_lease(&self, loaded: &LoadedRun, decided_at: Timestamp) -> bool {
        let World { store, clock, .. } = &self.runtime.world;
        if store.cluster().is_none() || clock.now().since(decided_at) < SLOW_COMMIT {
            return false;
        }
        let stored = store.run(&self.tenant, &self.id).await;
        !matches!((stored, loaded.expected), (Ok(Some(row)), Expected::Version(version)) if row.version == version)
    }
}

/// The run's row as the pending decisions leave it.
fn progress_after(pending: &PendingCommit) -> Progress {
    let (run, deferred) = (&pending.loaded.run, pending.deferral());
    let progress =
        records::progress_of(run, outbox::with_retry_timer(run, pending.wake_at, pending.now));
    // A deferred call counts as in flight, so that another node takes it over if this one dies.
    Progress { deferred, calling: progress.calling || deferred.is_some(), ..progress }
}

/// Whether the run will be needed again soon, or would take long to load.
fn is_worth_caching(run: &Run, wake_at: Option<Timestamp>, now: Timestamp) -> bool {
    // The store can admit a queued run at any time, so no copy of one is current.
    let is_live = !run.status().is_terminal() && !run.is_queued();
    let is_busy = || run.calls_in_flight().next().is_some() || run.awaits_child_runs();
    (!run.is_queued() && wake_at.is_some_and(|due| due <= now + SOON))
        || (is_live && (run.log_bytes() >= LARGE_RUN_BYTES || is_busy()))
}
