//! Calls whose effect is a write to the store: publishing an event, and starting a child run.
//!
//! Such a call only stages its write. The write then commits atomically with the records in which
//! the run accepts it, or not at all, so it happens exactly once.

use std::collections::BTreeMap;
use std::sync::Arc;

use throughline_engine::limits::MAX_DESCENDANTS;
use throughline_engine::run::{
    self, Attempt, Call, CallResult, ChildRunRequest, ChildRunStart, Input, Run,
};
use throughline_events::publish::Publication;
use throughline_platform::budget::{Reservation, Share};
use throughline_platform::world::Backoff;
use throughline_protocol::{ApiError, ErrorCode, Failure, RunId, RunStatus, Timestamp};
use throughline_store::{Conflict, Expected, MultiWrite, Parent, Queueing, RunWrite, Write};

use super::pending::ReadyCall;
use super::{Driver, Results, State};
use crate::settings::vars;
use crate::{records, triggers};

/// A write that a call has prepared.
pub(super) struct Staged {
    /// Kept so that the write can be prepared again after a conflict.
    pub call: Call,
    pub write: MultiWrite,
    /// The call's result if it starts a child run. Otherwise the write holds one event.
    pub child: Option<ChildRunStart>,
}

impl Results {
    pub fn child_starts(&self) -> impl Iterator<Item = Input> {
        self.staged.iter().filter_map(|(&attempt, staged)| {
            Some(Input::CallEnded { attempt, result: Ok(CallResult::Child(staged.child.clone()?)) })
        })
    }

    pub fn event_salts(&self) -> BTreeMap<Attempt, i64> {
        let salt = |staged: &Staged| Some(staged.write.events.first()?.salt);
        self.staged.iter().filter_map(|(attempt, staged)| Some((*attempt, salt(staged)?))).collect()
    }

    /// Combines the run's own write with the staged writes of the calls that the engine accepted.
    pub fn combine(&self, own: RunWrite, accepted: &[Attempt]) -> Write {
        if accepted.is_empty() {
            return Write::Run(own);
        }
        let mut all = MultiWrite { runs: vec![own], ..MultiWrite::default() };
        for staged in accepted.iter().filter_map(|attempt| self.staged.get(attempt)) {
            let part = staged.write.clone();
            all.events.extend(part.events);
            all.runs.extend(part.runs);
            all.inheritances.extend(part.inheritances);
        }
        Write::Multi(all)
    }
}

impl Driver {
    pub(super) fn prepare_event(&self, event: &run::Publication) -> Result<MultiWrite, Failure> {
        let run::Publication { source, kind, subject, data, sealed, chain } = event.clone();
        let publication = Publication { source, kind, data, subject, idempotency_key: None };
        let mut event = publication.check(&self.runtime.world.random).map_err(unpublishable)?;
        event.records.seal_last(sealed.as_deref());
        triggers::attach_chain(&chain, &mut event.records);
        Ok(MultiWrite { events: vec![event], ..MultiWrite::default() })
    }

    /// Stages a child run. It retries through an outage of the store, which uses none of the step's
    /// attempts.
    pub(super) async fn prepare_child(
        &self,
        request: &ChildRunRequest,
        reservation: &mut Reservation,
    ) -> Result<(ChildRunStart, MultiWrite), Failure> {
        let mut backoff = Backoff::default();
        loop {
            match self.plan_child(request).await {
                Ok((start, mut write)) => {
                    if let Some(child) = write.runs.first_mut() {
                        child.parent =
                            Some(Parent { key: self.id.key, max_descendants: MAX_DESCENDANTS });
                    }
                    reservation.charge(write.inherited_bytes());
                    return Ok((start, write));
                }
                Err(error) if error.code == ErrorCode::ServiceUnavailable => backoff.wait().await,
                Err(error) => return Err(unstartable(&request.workflow_id, error)),
            }
        }
    }

    async fn plan_child(
        &self,
        request: &ChildRunRequest,
    ) -> Result<(ChildRunStart, MultiWrite), ApiError> {
        let (runtime, tenant) = (&self.runtime, &self.tenant);
        self.cancel_if_ancestor_ended(request).await?;
        let id = runtime.new_run_id(tenant);
        if let Some(predecessor) = &request.predecessor {
            return self.resume_child(predecessor.clone(), id, request).await;
        }
        let workflow = runtime.workflows.current(tenant, &request.workflow_id).await?;
        let mut request = request.clone();
        request.vars = vars::named_by(&runtime.world, tenant, &workflow.plan).await?;
        request.events_after = runtime.events_after(tenant, &workflow.plan).await?;
        let (child, decision) =
            Run::start_child(id.clone(), workflow.plan, &request, runtime.world.clock.now())?;
        let expected = records::expected_new(&child, workflow.revision);
        let runs = vec![records::write_of(&child, &workflow.entity, expected, &decision)];
        Ok((ChildRunStart::New(id), MultiWrite { runs, ..MultiWrite::default() }))
    }

    /// Cancels this run now, in place of starting a child, if the cancellation of an ancestor is
    /// bound to reach it. That travels down one generation at a time, and would never catch up with
    /// a tree that grows as fast.
    async fn cancel_if_ancestor_ended(&self, request: &ChildRunRequest) -> Result<(), ApiError> {
        let Some(ancestor) = request.link.follows.as_ref().filter(|ancestor| **ancestor != self.id)
        else {
            return Ok(());
        };
        let row = self.runtime.world.store.run(&self.tenant, ancestor).await?;
        let status = row.map(|row| row.progress.status);
        if !status.is_some_and(|status| status.is_terminal() || status == RunStatus::Cancelling) {
            return Ok(());
        }
        self.new_results.lock().inputs.push(Input::AncestorEnded);
        Err(ApiError::new(ErrorCode::RunStateConflict, format!("the run {ancestor} has ended")))
    }

    /// For a retried step: reuses the result of its earlier child run if that completed, and
    /// otherwise retries that child.
    async fn resume_child(
        &self,
        mut earlier: RunId,
        id: RunId,
        request: &ChildRunRequest,
    ) -> Result<(ChildRunStart, MultiWrite), ApiError> {
        let mut latest = loop {
            let Some(folded) = self.runtime.read_folded(&self.tenant, &earlier).await? else {
                let message = format!("its earlier run {earlier} has expired");
                return Err(ApiError::new(ErrorCode::RunStateConflict, message));
            };
            match folded.run.retried_as() {
                Some(successor) => earlier = successor.clone(),
                None => break folded,
            }
        };
        match latest.run.report() {
            None => {
                let message = format!("its earlier run {earlier} has not ended");
                Err(ApiError::new(ErrorCode::RunAlreadyActive, message))
            }
            Some(report) if report.status == RunStatus::Completed => {
                Ok((ChildRunStart::Completed(report.detached().into()), MultiWrite::default()))
            }
            Some(_) => {
                let (start, request) = (ChildRunStart::New(id.clone()), request.clone());
                let now = self.runtime.world.clock.now();
                let bytes = latest.log.row.log_bytes as usize;
                let vars =
                    vars::named_by(&self.runtime.world, &self.tenant, latest.run.plan()).await?;
                let retry = move || latest.retry(id, Some(&request), None, vars, now);
                Ok((start, self.runtime.blocking.run(bytes, retry).await??))
            }
        }
    }

    /// Wakes the child runs that a commit has just created.
    pub(super) fn start_children(&self, committed: Results, accepted: &[Attempt], now: Timestamp) {
        for staged in accepted.iter().filter_map(|attempt| committed.staged.get(attempt)) {
            let Some(child) = staged.write.runs.first() else { continue };
            if matches!(&child.queueing, Some(Queueing::Join(_, ancestors)) if !ancestors.is_empty())
            {
                self.runtime.deadlocks.descendant_queued();
            }
            let log_bytes = child.records.bytes() + staged.write.inherited_bytes();
            self.runtime.wake_soon(&self.tenant, &child.id, log_bytes as u64, now);
        }
    }

    /// Removes each staged write that may have caused a conflict, by failing its call or staging it
    /// again. Returns whether deciding again can now succeed.
    pub(super) fn resolve_conflict(
        self: &Arc<Self>,
        state: &mut State,
        conflict: &Conflict,
    ) -> bool {
        let is_suspect = |write: &MultiWrite| match conflict {
            Conflict::SourceIsWorkflow(name) => {
                write.events.iter().any(|event| event.source == *name)
            }
            Conflict::Stale => {
                write.runs.iter().any(|run| matches!(run.expected, Expected::Version(_)))
            }
            Conflict::TooManyDescendants => write.runs.iter().any(|run| run.parent.is_some()),
            _ => false,
        };
        let suspects = state.results.staged.extract_if(.., |_, staged| is_suspect(&staged.write));
        let suspects = Vec::from_iter(suspects);
        let is_cleared = *conflict == Conflict::Stale || !suspects.is_empty();
        for (attempt, Staged { call, .. }) in suspects {
            let failure = match conflict {
                Conflict::Stale => {
                    // The call had a slot a moment ago, so it does not wait for one.
                    let share = Share::named(self.tenant.key, "retried");
                    let slot = Ok(self.runtime.world.budget.calls.charge(share, 0));
                    let ready = ReadyCall { call, mask: None, secrets: Vec::new(), slot };
                    state.calls.insert(attempt, self.spawn_call(ready, None, true));
                    continue;
                }
                Conflict::TooManyDescendants => too_many_descendants(),
                _ => unpublishable(ApiError::invalid(conflict.to_string())),
            };
            state.results.inputs.push(Input::CallEnded { attempt, result: Err(failure) });
        }
        is_cleared
    }
}

fn unstartable(workflow: &str, error: ApiError) -> Failure {
    let message = format!("`{workflow}` cannot start: {}", error.message);
    match error.code {
        ErrorCode::RunAlreadyActive => Failure::transient(error.code, "child-active", message),
        ErrorCode::RunStateConflict | ErrorCode::InternalError => {
            Failure::permanent(error.code, "child-unretriable", message)
        }
        _ => Failure::permanent(ErrorCode::NodeConfigInvalid, "child-refused", message),
    }
}

fn too_many_descendants() -> Failure {
    let message =
        format!("a run, its children and theirs may start at most {MAX_DESCENDANTS} runs together");
    Failure::permanent(ErrorCode::RecursionLimitExceeded, "descendants", message)
        .with("limit", MAX_DESCENDANTS)
}

fn unpublishable(error: ApiError) -> Failure {
    match error.code {
        ErrorCode::PayloadTooLarge => {
            Failure::permanent(error.code, "request-too-large", error.message)
        }
        _ => Failure::permanent(ErrorCode::NodeConfigInvalid, "event-refused", error.message),
    }
}
