//! Cancelling, pausing, resuming and erasing runs.

use std::sync::Arc;

use http::StatusCode;
use throughline_engine::run::Input as RunInput;
use throughline_protocol::api::runs::*;
use throughline_protocol::{ApiError, BoundId, RunId, RunStatus};
use throughline_runtime::Outcome;
use throughline_store::{StoreError, Write};

use crate::idempotency::IdempotencyGuard;
use crate::{Caller, Input, Reply, Service};

const MAX_RUN_IDS: usize = 100;
const MAX_REASON_CHARS: usize = 512;

impl Service {
    pub async fn cancel_run(
        self: &Arc<Self>,
        caller: &Caller,
        run: &str,
        input: Input<'_, CancelRequest>,
    ) -> Result<Reply<StatusChange>, ApiError> {
        let id = self.authorize_run::<CancelRun>(caller, run).await?.id;
        let (target, by) = (id.to_string(), caller.key.name.clone());
        self.idempotent(caller.operation("cancelRun", &target), input, async move |body, guard| {
            let cancel = RunInput::Cancel { reason: check_reason(body.parse().await?.reason)?, by };
            let run_id = id.clone();
            let reply = move |outcome| Reply::ok(&change(&run_id, status_after_cancel(outcome)));
            guard.submit(&id, cancel, reply).await
        })
        .await
    }

    /// Each run is cancelled in a commit of its own, and a refusal of one does not stop the others.
    pub async fn bulk_cancel_runs(
        self: &Arc<Self>,
        caller: &Caller,
        input: Input<'_, BulkCancelRequest>,
    ) -> Result<Reply<BulkCancelResults>, ApiError> {
        caller.authorize::<BulkCancelRuns>()?;
        let (operation, caller) = (caller.operation("bulkCancelRuns", ""), caller.clone());
        self.idempotent(operation, input, async move |body, guard| {
            let BulkCancelRequest { run_ids, reason } = body.parse().await?;
            let reason = check_reason(reason)?;
            if !(1..=MAX_RUN_IDS).contains(&run_ids.len()) {
                let message = format!("`runIds` must list 1 to {MAX_RUN_IDS} runs");
                let error = ApiError::invalid_field("runIds", message);
                return Err(error.with("maxRunIds", MAX_RUN_IDS));
            }
            let mut results = Vec::new();
            for (index, run_id) in run_ids.into_iter().enumerate() {
                let (status, error) =
                    match cancel_one(&caller, &run_id, reason.clone(), &guard.part(index)).await {
                        Ok(status) => (Some(status), None),
                        Err(error) if error.code.status() >= 500 => return Err(error),
                        Err(error) => (None, Some(error)),
                    };
                results.push(CancelResult { run_id, ok: error.is_none(), status, error });
            }
            let reply = Reply::ok(&BulkCancelResults { results });
            guard.commit(Write::Nothing, &reply).await?;
            Ok(reply)
        })
        .await
    }

    /// OpenWOP fixes the reply's `status` as `paused`, even if the run has already gone further.
    pub async fn pause_run(
        self: &Arc<Self>,
        caller: &Caller,
        run: &str,
        input: Input<'_, PauseRequest>,
    ) -> Result<Reply<StatusChange>, ApiError> {
        let id = self.authorize_run::<PauseRun>(caller, run).await?.id;
        let target = id.to_string();
        self.idempotent(caller.operation("pauseRun", &target), input, async move |body, guard| {
            let PauseRequest { reason, drain_policy } = body.parse().await?;
            let (reason, policy) = (check_reason(reason)?, drain_policy.unwrap_or_default());
            let paused = change(&id, RunStatus::Paused);
            let reply = move |Outcome { at, .. }| {
                let paused = StatusChange { paused_at: Some(at), ..paused.clone() };
                Reply::json(StatusCode::ACCEPTED, &paused)
            };
            guard.submit(&id, RunInput::Pause { reason, policy }, reply).await
        })
        .await
    }

    /// OpenWOP fixes the reply's `status` as `running`, even if the run has already gone further.
    pub async fn resume_run(
        self: &Arc<Self>,
        caller: &Caller,
        run: &str,
        input: Input<'_, ResumeRequest>,
    ) -> Result<Reply<StatusChange>, ApiError> {
        let id = self.authorize_run::<ResumeRun>(caller, run).await?.id;
        let target = id.to_string();
        self.idempotent(caller.operation("resumeRun", &target), input, async move |body, guard| {
            let reason = check_reason(body.parse().await?.reason)?;
            let resumed = change(&id, RunStatus::Running);
            let reply = move |Outcome { at, .. }| {
                let resumed = StatusChange { resumed_at: Some(at), ..resumed.clone() };
                Reply::json(StatusCode::ACCEPTED, &resumed)
            };
            guard.submit(&id, RunInput::Resume { reason }, reply).await
        })
        .await
    }

    /// The lookup comes after the idempotency check, so that a repeated request gets its `204` again.
    pub async fn erase_run(
        self: &Arc<Self>,
        caller: &Caller,
        run: &str,
        input: Input<'_, ()>,
    ) -> Result<Reply<()>, ApiError> {
        let id = caller.authorize_run_id::<DeleteRun>(run)?;
        let (target, tasks) = (id.to_string(), self.world.tasks.clone());
        let erase = move |guard: IdempotencyGuard| async move {
            let (service, reply) = (&guard.service, Reply::no_content());
            let erased = service.runtime.erase(&guard.tenant, &id, guard.record(&reply)).await;
            // Even a commit that reports a failure may have happened.
            service.webhooks.note_erasure();
            erased.map(|()| reply)
        };
        self.idempotent(caller.operation("deleteRun", &target), input, async move |_, guard| {
            tasks.spawn_detached(erase(guard)).await
        })
        .await
    }
}

fn check_reason(reason: Option<String>) -> Result<Option<String>, ApiError> {
    if reason.as_ref().is_some_and(|text| text.chars().count() > MAX_REASON_CHARS) {
        let message = format!("`reason` may have at most {MAX_REASON_CHARS} characters");
        return Err(ApiError::invalid_field("reason", message));
    }
    Ok(reason)
}

fn change(id: &RunId, status: RunStatus) -> StatusChange {
    StatusChange { run_id: id.clone(), status, paused_at: None, resumed_at: None }
}

/// A run that is undoing its steps is `cancelling`, even while one of them waits for an answer.
fn status_after_cancel(outcome: Outcome) -> RunStatus {
    if outcome.status.is_terminal() { RunStatus::Cancelled } else { RunStatus::Cancelling }
}

/// Cancels one run of a bulk request. Its idempotency record holds the name of the new status.
async fn cancel_one(
    caller: &Caller,
    id: &str,
    reason: Option<String>,
    guard: &IdempotencyGuard,
) -> Result<RunStatus, ApiError> {
    let id = caller.run_id(&BoundId::parse(id)?)?;
    let cancel = RunInput::Cancel { reason, by: caller.key.name.clone() };
    let reply = |outcome| Reply::raw(StatusCode::OK, status_after_cancel(outcome).to_string());
    let stored: Reply<RunStatus> = match guard.replay().await? {
        Some(earlier) => earlier,
        None => match guard.submit(&id, cancel, reply).await {
            Ok(reply) => reply,
            // The same request may have cancelled the run just now, on another node.
            Err(error) => guard.replay().await?.ok_or(error)?,
        },
    };
    let damaged = || StoreError::Damaged("a stored reply cannot be read".to_owned());
    Ok(RunStatus::parse(&stored.body).ok_or_else(damaged)?)
}
