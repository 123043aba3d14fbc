//! Commits what has been decided, and only then acts on it.

use std::sync::Arc;
use std::time::Duration;

use throughline_engine::run::Run;
use throughline_platform::World;
use throughline_protocol::Timestamp;
use throughline_store::{Change, CommitError, Expected, Firing, Progress, RunWrite};

use super::{Driver, PendingCommit, State, outbox};
use crate::queries::summary;
use crate::records::{self, accounts, queue};
use crate::state::{LARGE_RUN_BYTES, LoadedRun};
use crate::{IdempotencyRecordFor, Outcome};

/// A node that took this long over a commit may have been frozen, and have lost the run meanwhile.
/// It is well below the lease.
const SLOW_COMMIT: Duration = Duration::from_secs(2);
/// A small run whose next timer is further off than this is not kept in memory.
const SOON: Duration = Duration::from_secs(60);

impl Driver {
    pub(super) async fn commit(
        self: &Arc<Self>,
        state: &mut State,
        pending: PendingCommit,
        firing: Option<Firing>,
        idempotency_record: Option<&IdempotencyRecordFor>,
    ) -> Result<Outcome, CommitError> {
        let (runtime, deferred) = (&self.runtime, pending.deferral());
        let PendingCommit {
            mut loaded,
            now,
            records,
            mut calls,
            atomic_calls,
            wake_at,
            account,
            deferrals,
            dispatches,
            ..
        } = pending;
        let wake_at = outbox::with_retry_timer(&loaded.run, wake_at, now);
        let progress = records::progress_of(&loaded.run, wake_at);
        let progress =
            Progress { deferred, calling: progress.calling || deferred.is_some(), ..progress };
        let outcome = Outcome { status: progress.status, at: now };
        let idempotency_record =
            idempotency_record.and_then(|idempotency_record| idempotency_record(outcome));
        if !records.is_empty() || loaded.progress != Some(progress) || idempotency_record.is_some()
        {
            let (id, workflow, expected) =
                (self.id.clone(), loaded.workflow.clone(), loaded.expected);
            let spans = loaded.trace.as_mut().map(|trace| trace.follow(&loaded.run, &records, now));
            let queueing = queue::queueing(&loaded.run, expected, loaded.progress);
            let moves_a_queue = queueing.is_some();
            let own = RunWrite {
                id,
                workflow,
                expected,
                progress,
                records,
                remote_calls: loaded.foreign_calls.settle(&loaded.run),
                firing,
                queueing,
                tags: records::tags_of(&loaded.run, expected),
                summary: summary::to_store(&loaded.run),
                parent: None,
                charge: account.and_then(|read| accounts::charge(&loaded.run, read)),
            };
            let mut write = state.results.combine(own, &atomic_calls);
            loaded.trace.iter().for_each(|trace| trace.mark(&mut write));
            let change =
                Change { tenant: self.tenant.clone(), time: now, write, idempotency_record };
            let committed = runtime.world.apply(change).await?;
            loaded.last_published = committed.events.last().map(|id| id.position);
            spans.into_iter().flatten().for_each(|span| runtime.world.export(span));
            // Whatever follows the run's own entry in the change belongs to other runs.
            loaded.position = committed.position.unwrap_or(loaded.position);
            (loaded.expected, loaded.progress) = (expected.next(), Some(progress));
            runtime.world.telemetry.metrics.calls_deferred.inc_by(deferrals);
            runtime.world.telemetry.metrics.calls_dispatched.inc_by(dispatches);
            if moves_a_queue {
                runtime.timers.notify_due(now);
                runtime.deadlocks.queue_changed();
            }
        }

        self.start_children(std::mem::take(&mut state.results), &atomic_calls, now);
        self.spawn_outbox_delivery(state, &loaded.run);
        if !calls.is_empty() && self.may_have_lost_lease(&loaded, now).await {
            calls.clear();
            self.tick_later();
        }
        state.calls.retain(|attempt, _| loaded.run.awaits(*attempt));
        for ready in calls.into_iter().filter(|ready| loaded.run.awaits(ready.call.attempt)) {
            let attempt = ready.call.attempt;
            let trace =
                loaded.trace.as_ref().map(|trace| trace.for_call(&loaded.run, attempt.task));
            let may_wait = !loaded.run.plan().is_at_most_once(attempt.task.node);
            state.calls.insert(attempt, self.spawn_call(ready, trace, may_wait));
        }
        deferred.iter().for_each(|deferral| runtime.serve_deferred(&self.tenant, deferral.queue));

        let log_bytes = loaded.run.log_bytes() as u64;
        state.weight = Some(loaded.weight());
        if is_worth_keeping(&loaded.run, wake_at, now) && loaded.resize_permit(0).is_ok() {
            loaded.is_current = true;
            runtime.cache.put(self.key(), loaded);
        }
        match wake_at {
            Some(due) if due <= now => runtime.wake_soon(&self.tenant, &self.id, log_bytes, due),
            Some(due) => runtime.timers.notify_due(due),
            None => {}
        }
        Ok(outcome)
    }

    /// Keeps a node that wakes from a freeze from starting calls that another has long since made.
    async fn may_have_lost_lease(&self, loaded: &LoadedRun, decided_at: Timestamp) -> bool {
        let World { store, clock, .. } = &self.runtime.world;
        if store.cluster().is_none() || clock.now().since(decided_at) < SLOW_COMMIT {
            return false;
        }
        let stored = store.run(&self.tenant, &self.id).await;
        !matches!((stored, loaded.expected), (Ok(Some(row)), Expected::Version(version)) if row.version == version)
    }
}

/// Whether the run will be needed again soon, or would take long to load.
fn is_worth_keeping(run: &Run, wake_at: Option<Timestamp>, now: Timestamp) -> bool {
    // The store can admit a queued run at any time, so no copy of one is current.
    let is_live = !run.status().is_terminal() && !run.is_queued();
    let is_at_work = || run.calls_in_flight().next().is_some() || run.awaits_children();
    (!run.is_queued() && wake_at.is_some_and(|due| due <= now + SOON))
        || (is_live && (run.log_bytes() >= LARGE_RUN_BYTES || is_at_work()))
}
