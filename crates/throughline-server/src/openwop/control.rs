//! Cancel, pause and resume.

use axum::http::{Method, StatusCode};
use throughline_engine::run::{DrainPolicy, Input};
use throughline_json::json;
use throughline_protocol::{ApiError, BoundId, RunId, RunStatus, Scope, wire_enum};
use throughline_runtime::Outcome;
use throughline_store::Write;

use crate::auth::Caller;
use crate::fields::Fields;
use crate::idempotency::IdempotencyGuard;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

const MAX_RUN_IDS: usize = 100;
const MAX_REASON_CHARS: usize = 512;

pub(super) async fn cancel(request: ApiRequest) -> HttpResult {
    let (caller, row) = request.authorize_run(Scope::RunsCancel).await?;
    let (target, by) = (row.id.to_string(), caller.key.name.clone());
    let reply =
        request.once(caller.operation("cancelRun", &target), async move |payload, guard| {
            let reason =
                Fields::open(payload.json().await?)?.short_text("reason", MAX_REASON_CHARS)?;
            let id = row.id.clone();
            let reply =
                move |outcome| Reply::ok(&json!({"runId": id, "status": cancelled(outcome)}));
            guard.submit(&row.id, Input::Cancel { reason, by }, reply).await
        });
    Ok(reply.await?)
}

pub(super) async fn bulk_cancel(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::RunsCancel).await?;
    let canceller = caller.clone();
    let reply =
        request.once(caller.operation("bulkCancelRuns", ""), async move |payload, guard| {
            let mut fields = Fields::closed(payload.json().await?, &["runIds", "reason"])?;
            let ids: Vec<String> = fields.required("runIds")?;
            let reason = fields.short_text("reason", MAX_REASON_CHARS)?;
            if !(1..=MAX_RUN_IDS).contains(&ids.len()) {
                let message = format!("`runIds` must list 1 to {MAX_RUN_IDS} runs");
                return Err(
                    ApiError::invalid_field("runIds", message).with("maxRunIds", MAX_RUN_IDS)
                );
            }
            let mut results = Vec::new();
            for (index, id) in ids.iter().enumerate() {
                results.push(
                    match cancel_entry(&canceller, id, &reason, &guard.part(index)).await {
                        Ok(entry) => json!({"runId": id, "ok": true, "status": entry.body}),
                        Err(error) if error.code.status() >= 500 => return Err(error),
                        Err(error) => json!({"runId": id, "ok": false, "error": error}),
                    },
                );
            }
            let reply = Reply::ok(&json!({"results": results}));
            guard.commit(Write::Nothing, &reply).await?;
            Ok(reply)
        });
    Ok(reply.await?)
}

/// A run that is undoing its steps is `cancelling`, even while one of them waits for an answer.
fn cancelled(outcome: Outcome) -> RunStatus {
    if outcome.status.is_terminal() { RunStatus::Cancelled } else { RunStatus::Cancelling }
}

/// The reply's body is the entry's status.
async fn cancel_entry(
    caller: &Caller,
    id: &str,
    reason: &Option<String>,
    guard: &IdempotencyGuard,
) -> Result<Reply, ApiError> {
    let id = caller.run_id(&BoundId::parse(id)?)?;
    if let Some(earlier) = guard.replay().await? {
        return Ok(earlier);
    }
    let input = Input::Cancel { reason: reason.clone(), by: caller.key.name.clone() };
    let reply = |outcome| Reply::raw(StatusCode::OK, cancelled(outcome).to_string());
    match guard.submit(&id, input, reply).await {
        Ok(reply) => Ok(reply),
        // The same request may have cancelled it just now, on another node.
        Err(error) => guard.replay().await?.ok_or(error),
    }
}

wire_enum! {
    /// What a `POST` may name after a run's id and a colon.
    enum Action {
        Pause = "pause",
        Resume = "resume",
        Fork = "fork",
    }
}

pub(super) async fn act(request: ApiRequest) -> HttpResult {
    match request.run_segment().1.and_then(Action::parse) {
        Some(Action::Pause) => pause(request).await,
        Some(Action::Resume) => resume(request).await,
        Some(Action::Fork) => super::fork::fork(request).await,
        None => Err(super::no_action(Method::POST, request, Action::NAMES).await),
    }
}

async fn pause(request: ApiRequest) -> HttpResult {
    let (caller, row) = request.authorize_run(Scope::RunsCancel).await?;
    let target = row.id.to_string();
    let reply = request.once(caller.operation("pauseRun", &target), async move |payload, guard| {
        let mut fields = Fields::closed(payload.json().await?, &["reason", "drainPolicy"])?;
        let reason = fields.short_text("reason", MAX_REASON_CHARS)?;
        let policy: DrainPolicy = fields.optional("drainPolicy")?.unwrap_or_default();
        let reply = accepted(&row.id, RunStatus::Paused, "pausedAt");
        guard.submit(&row.id, Input::Pause { reason, policy }, reply).await
    });
    Ok(reply.await?)
}

async fn resume(request: ApiRequest) -> HttpResult {
    let (caller, row) = request.authorize_run(Scope::RunsCancel).await?;
    let target = row.id.to_string();
    let reply =
        request.once(caller.operation("resumeRun", &target), async move |payload, guard| {
            let reason = Fields::closed(payload.json().await?, &["reason"])?
                .short_text("reason", MAX_REASON_CHARS)?;
            let reply = accepted(&row.id, RunStatus::Running, "resumedAt");
            guard.submit(&row.id, Input::Resume { reason }, reply).await
        });
    Ok(reply.await?)
}

/// The protocol fixes `status` for each route, even if the run has already gone further.
fn accepted(
    id: &RunId,
    status: RunStatus,
    time_key: &'static str,
) -> impl Fn(Outcome) -> Reply + Clone + use<> {
    let id = id.clone();
    move |outcome| {
        Reply::json(
            StatusCode::ACCEPTED,
            &json!({"runId": id, "status": status, time_key: outcome.at}),
        )
    }
}
