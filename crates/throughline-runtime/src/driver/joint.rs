//! The calls whose effect lies in the store: publishing an event, and starting a child. To make one
//! is only to prepare a write, which commits with the decision that takes its answer, or never.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use throughline_engine::run::{self, Answer, Attempt, Call, ChildRequest, ChildStart, Input, Run};
use throughline_feed::publish::Publication;
use throughline_feed::world::Backoff;
use throughline_protocol::{ApiError, ErrorCode, Failure, RunId, RunStatus};
use throughline_store::{Conflict, Expected, JointWrite, RunWrite, Write};

use super::{Driver, Held};
use crate::{records, triggers};

/// How long a parent stays in memory after starting a child, so that a loop of quick children does
/// not read its log again for each.
const LINGER: Duration = Duration::from_millis(250);

pub(super) type Prepared = BTreeMap<Attempt, (Call, JointWrite)>;

impl Driver {
    pub(super) fn prepare_event(
        &self,
        call: &Call,
        event: &run::Publication,
    ) -> Result<Answer, Failure> {
        let run::Publication { source, kind, subject, data, chain } = event.clone();
        let publication = Publication { source, kind, data, subject, idempotency_key: None };
        let mut event = publication.check(&self.runtime.world.random).map_err(unpublishable)?;
        triggers::pass_on(&chain, &mut event.lines);
        let id = event.provisional_id();
        let write = JointWrite { events: vec![event], ..JointWrite::default() };
        self.prepared.lock().insert(call.attempt, (call.clone(), write));
        Ok(Answer::Published(id))
    }

    /// An outage of the store is waited out, and uses none of the step's attempts.
    pub(super) async fn prepare_child(
        &self,
        call: &Call,
        request: &ChildRequest,
    ) -> Result<Answer, Failure> {
        let mut backoff = Backoff::default();
        loop {
            let error = match self.plan_child(request).await {
                Ok((start, write)) => {
                    self.prepared.lock().insert(call.attempt, (call.clone(), write));
                    return Ok(Answer::Child(start));
                }
                Err(error) => error,
            };
            let message = format!("`{}` cannot start: {}", request.workflow_id, error.message);
            return Err(match error.code {
                ErrorCode::ServiceUnavailable => {
                    backoff.wait().await;
                    continue;
                }
                ErrorCode::RunAlreadyActive => {
                    Failure::transient(error.code, "child-active", message)
                }
                ErrorCode::RunStateConflict | ErrorCode::InternalError => {
                    Failure::permanent(error.code, "child-unretriable", message)
                }
                _ => Failure::permanent(ErrorCode::NodeConfigInvalid, "child-refused", message),
            });
        }
    }

    async fn plan_child(
        &self,
        request: &ChildRequest,
    ) -> Result<(ChildStart, JointWrite), ApiError> {
        let (runtime, tenant) = (&self.runtime, &self.tenant);
        let id = runtime.new_run_id(tenant);
        if let Some(predecessor) = &request.predecessor {
            return self.take_up(predecessor.clone(), id, request).await;
        }
        let workflow = runtime.workflows.current(tenant, &request.workflow_id).await?;
        let (child, decision) =
            Run::start_child(id.clone(), workflow.plan, request, runtime.world.clock.now())?;
        let expected = Expected::New { revision: workflow.revision, scope: None };
        let runs = vec![records::write_of(&child, &workflow.entity, expected, &decision)];
        Ok((ChildStart::New(id), JointWrite { runs, ..JointWrite::default() }))
    }

    /// Goes on from the step's earlier child, or from the latest retry of that.
    async fn take_up(
        &self,
        mut earlier: RunId,
        id: RunId,
        request: &ChildRequest,
    ) -> Result<(ChildStart, JointWrite), ApiError> {
        let latest = loop {
            let gone = || {
                ApiError::new(
                    ErrorCode::RunStateConflict,
                    format!("its earlier run {earlier} has expired"),
                )
            };
            let recorded = self.runtime.recorded(&self.tenant, &earlier).await?.ok_or_else(gone)?;
            match recorded.run.retried_as() {
                Some(successor) => earlier = successor.clone(),
                None => break recorded,
            }
        };
        match latest.run.report() {
            None => Err(ApiError::new(
                ErrorCode::RunAlreadyActive,
                format!("its earlier run {earlier} has not ended"),
            )),
            Some(report) if report.status == RunStatus::Completed => {
                Ok((ChildStart::Completed(report.into()), JointWrite::default()))
            }
            Some(_) => {
                let write =
                    latest.retry(id.clone(), Some(request), self.runtime.world.clock.now())?;
                Ok((ChildStart::New(id), write))
            }
        }
    }

    /// The run's own write, with those of the calls that its decisions took.
    pub(super) fn join(&self, own: RunWrite, joined: &[Attempt]) -> Write {
        if joined.is_empty() {
            return Write::Run(own);
        }
        let (prepared, mut all) =
            (self.prepared.lock(), JointWrite { runs: vec![own], ..JointWrite::default() });
        for (_, part) in joined.iter().filter_map(|attempt| prepared.get(attempt)).cloned() {
            all.events.extend(part.events);
            all.runs.extend(part.runs);
            all.inheritances.extend(part.inheritances);
        }
        Write::Joint(all)
    }

    /// After a commit: starts the children that it made, and forgets what is no longer awaited.
    pub(super) fn settle_prepared(self: &Arc<Self>, run: &Run, joined: &[Attempt]) {
        let settled =
            Vec::from_iter(self.prepared.lock().extract_if(.., |attempt, _| !run.awaits(*attempt)));
        for (_, (_, write)) in settled.iter().filter(|(attempt, _)| joined.contains(attempt)) {
            let Some(child) = write.runs.first() else { continue };
            Driver::of(&self.runtime, &self.tenant, &child.id).tick_later();
            let parent = Arc::clone(self);
            self.runtime.world.tasks.spawn(async move {
                tokio::time::sleep(LINGER).await;
                drop(parent);
            });
        }
    }

    /// Takes out of the way each prepared write that may be the cause of a conflict, and returns
    /// whether the change is worth deciding afresh.
    pub(super) fn clear_conflict(self: &Arc<Self>, held: &mut Held, conflict: &Conflict) -> bool {
        let is_suspect = |write: &JointWrite| match conflict {
            Conflict::SourceIsWorkflow(name) => {
                write.events.iter().any(|event| event.source == *name)
            }
            Conflict::Stale => {
                write.runs.iter().any(|run| matches!(run.expected, Expected::Version(_)))
            }
            _ => false,
        };
        let mut prepared = self.prepared.lock();
        let mut is_cleared = *conflict == Conflict::Stale;
        for result in std::mem::take(&mut held.results) {
            let suspect = match &result {
                Input::CallEnded { attempt, .. } => {
                    prepared.get(attempt).filter(|(_, write)| is_suspect(write))
                }
                _ => None,
            };
            let Some((call, _)) =
                suspect.map(|(call, _)| call.attempt).and_then(|attempt| prepared.remove(&attempt))
            else {
                held.results.push(result);
                continue;
            };
            is_cleared = true;
            if *conflict == Conflict::Stale {
                held.calls.insert(call.attempt, self.begin_call(call, None, true));
            } else {
                let result = Err(unpublishable(ApiError::invalid(conflict.to_string())));
                held.results.push(Input::CallEnded { attempt: call.attempt, result });
            }
        }
        is_cleared
    }
}

fn unpublishable(error: ApiError) -> Failure {
    match error.code {
        ErrorCode::PayloadTooLarge => {
            Failure::permanent(error.code, "request-too-large", error.message)
        }
        _ => Failure::permanent(ErrorCode::NodeConfigInvalid, "event-refused", error.message),
    }
}
