//! The requests that change a run: create, submit an input, call back, fork and erase.

pub(crate) mod callbacks;
mod erasure;
pub(crate) mod forks;

use std::sync::Arc;

use throughline_engine::run::{Input, Run, RunOptions};
use throughline_protocol::{ApiError, ErrorCode, Owner, RunId, RunStatus, Timestamp, TraceContext};
use throughline_store::{IdempotencyRecord, RunScope, Tenant};

use crate::driver::Driver;
use crate::{Runtime, WorkflowRevision};

#[derive(Clone)]
pub struct NewRun {
    /// From [`Runtime::new_run_id`].
    pub id: RunId,
    pub workflow: WorkflowRevision,
    pub owner: Owner,
    pub options: RunOptions,
    pub scope: Option<RunScope>,
    pub trace: Option<TraceContext>,
}

/// A run's status after an accepted request.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub status: RunStatus,
    pub at: Timestamp,
}

/// Builds the idempotency record that commits with a request's change, if the request has a key.
pub type IdempotencyRecordFor = Box<dyn Fn(Outcome) -> Option<IdempotencyRecord> + Send + Sync>;

pub fn no_such_run() -> ApiError {
    ApiError::not_found("there is no such run")
}

impl Runtime {
    /// Creates a run and takes it as far as it goes without waiting, in one commit.
    pub async fn create(
        self: &Arc<Self>,
        tenant: &Tenant,
        run: NewRun,
        idempotency_record: IdempotencyRecordFor,
    ) -> Result<Outcome, ApiError> {
        for child in run.workflow.plan.children() {
            if !self.workflows.exists(tenant, child).await? {
                let unknown = self.workflows.unknown(tenant, child).await;
                let message = format!("a step starts a child, and {unknown}");
                return Err(ApiError::new(ErrorCode::NodeConfigInvalid, message));
            }
        }
        let driver = Driver::of(self, tenant, &run.id);
        let create = async move {
            let pending = driver.decide_new(run).await??;
            Ok(driver.commit_new(pending, None, Some(&idempotency_record)).await?)
        };
        self.world.tasks.spawn_detached(create).await
    }

    /// Cancels, pauses or resumes a run, or resolves one of its interrupts. Requests for one run
    /// are serialized, so the second of two sees the result of the first.
    pub async fn submit(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        input: Input,
        idempotency_record: IdempotencyRecordFor,
    ) -> Result<Outcome, ApiError> {
        Ok(self.submit_following_retries(tenant, id.clone(), input, idempotency_record).await?.1)
    }

    /// Submits `input`. An event for a run that has been retried goes to its latest retry. Returns
    /// the run that received it.
    pub(crate) async fn submit_following_retries(
        self: &Arc<Self>,
        tenant: &Tenant,
        mut id: RunId,
        input: Input,
        idempotency_record: IdempotencyRecordFor,
    ) -> Result<(RunId, Outcome), ApiError> {
        let (runtime, tenant) = (Arc::clone(self), tenant.clone());
        let submit = async move {
            loop {
                let driver = Driver::of(&runtime, &tenant, &id);
                let refusal = match driver.submit(&input, &idempotency_record).await {
                    Err(error) if error.code == ErrorCode::InterruptAlreadyResolved => error,
                    answered => return Ok((id, answered?)),
                };
                drop(driver);
                let successor = |run: &Run| run.successor_for(&input).cloned();
                id = runtime.read_by_id(&tenant, &id, successor).await?.flatten().ok_or(refusal)?;
            }
        };
        self.world.tasks.spawn_detached(submit).await
    }
}
