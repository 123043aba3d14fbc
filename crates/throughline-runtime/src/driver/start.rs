//! Starts a run. A new run has no log to load, so it only decides and commits.

use std::sync::Arc;

use throughline_engine::run::{Run, Scoped};
use throughline_json::bytes_indexed;
use throughline_protocol::{ApiError, EventId, Spending, Subject};
use throughline_store::{CommitError, Firing, RunScope, StoreError};

use super::{Driver, PendingCommit};
use crate::settings::vars;
use crate::state::trace::RunTrace;
use crate::state::{LoadedRun, OverBudget, estimated_weight};
use crate::{IdempotencyRecordFor, NewRun, Outcome, records};

impl Driver {
    /// Waits for memory, and decides a new run as far as it can go without a call, a timer or a
    /// person. The inner error is the engine's refusal.
    pub async fn decide_new(
        self: &Arc<Self>,
        mut new: NewRun,
    ) -> Result<Result<PendingCommit, ApiError>, StoreError> {
        new.options.vars =
            vars::named_by(&self.runtime.world, &self.tenant, &new.workflow.plan).await?;
        let event = triggering_event(&new);
        new.options.has_backlog = event.is_some();
        new.options.events_after = match event {
            Some(event) => event.position,
            None => self.runtime.events_after(&self.tenant, &new.workflow.plan).await?,
        };
        let inputs = new.options.inputs.size().min(u32::MAX as usize);
        let mut bytes = estimated_weight(2 * inputs as u64);
        loop {
            let permit = self.runtime.acquire_run_permit(&self.tenant, bytes).await;
            let (runtime, new) = (Arc::clone(&self.runtime), new.clone());
            let start = move || {
                let NewRun { id, workflow, owner, mut options, scope, trace } = new;
                options.scope =
                    scope.map(|RunScope { digest, exclusive }| Scoped { digest, exclusive });
                let (now, indexed) = (runtime.world.clock.now(), bytes_indexed());
                let (run, decision) = Run::start(id, workflow.plan, owner, options, now)?;
                let expected = records::expected_new(&run, workflow.revision);
                let mut loaded = LoadedRun::new(run, workflow.entity, expected, permit);
                loaded.count_indexes_since(indexed);
                loaded.trace = RunTrace::new(&runtime.world, &loaded.run, trace);
                let mut pending = PendingCommit::new(runtime, loaded, now);
                pending.account = Some(Spending::default());
                pending.add(decision);
                Ok(pending)
            };
            let pending = match self.runtime.blocking.run(inputs, start).await? {
                Ok(pending) => pending,
                Err(refusal) => return Ok(Err(refusal)),
            };
            match pending.finish().await? {
                Ok(pending) => return Ok(Ok(pending)),
                Err(OverBudget(needed)) => bytes = needed,
            }
        }
    }

    /// Commits a new run. The change reaches the store when this future is first polled, so runs
    /// commit in the order of those polls.
    pub async fn commit_new(
        self: &Arc<Self>,
        pending: PendingCommit,
        firing: Option<Firing>,
        idempotency_record: Option<&IdempotencyRecordFor>,
    ) -> Result<Outcome, CommitError> {
        let mut state = self.state.lock().await;
        let committed = self.commit(&mut state, pending, firing, idempotency_record).await;
        if let Err(CommitError::Store(error)) = &committed {
            self.schedule_reload(&mut state, error);
        }
        committed
    }
}

/// The event that starts this run, if a trigger does. The events after it count for the run, however
/// far behind the trigger is.
fn triggering_event(new: &NewRun) -> Option<EventId> {
    let metadata = new.options.metadata.as_ref();
    let metadata = metadata.filter(|_| new.owner.subject.issuer == Subject::TRIGGER_ISSUER)?;
    EventId::parse(metadata.get("trigger")?["event"].as_str()?)
}
