//! Forking a run, and retrying one.

use axum::http::StatusCode;
use throughline_engine::run::{ForkMode, RunOptions};
use throughline_json::{Object, Value, json};
use throughline_protocol::{ApiError, BoundId, RunStatus, Scope};
use throughline_runtime::{ForkKind, Outcome};
use throughline_store::RunRow;

use crate::auth::no_such_run;
use crate::fields::Fields;
use crate::idempotency::IdempotencyGuard;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) const MODES: [ForkMode; 2] = [ForkMode::Replay, ForkMode::Branch];

const OVERLAY: &str = "runOptionsOverlay";

pub(super) async fn fork(request: ApiRequest) -> HttpResult {
    make(&request, request.run_segment().0, "forkRun", |body| {
        let mut fields = Fields::closed(body, &["mode", "fromSeq", OVERLAY])?;
        let mode = ForkMode::parse(&fields.required::<String>("mode")?);
        let overlay: Object = fields.optional(OVERLAY)?.unwrap_or_default();
        match mode {
            Some(ForkMode::Replay) if overlay.values().any(|option| !option.is_null()) => {
                Err(ApiError::invalid_field(
                    OVERLAY,
                    "a replay has its source's options; use a branch to change them",
                ))
            }
            Some(ForkMode::Replay) => {
                Ok(ForkKind::Replay { from_sequence: fields.optional("fromSeq")?.unwrap_or(0) })
            }
            Some(ForkMode::Branch) => Ok(ForkKind::Branch {
                from_sequence: fields.required("fromSeq")?,
                overlay: options(overlay)?.into(),
            }),
            _ => Err(ApiError::invalid_field("mode", "`mode` must be `replay` or `branch`")),
        }
    })
    .await
}

pub(crate) async fn retry(request: ApiRequest) -> HttpResult {
    make(&request, request.raw_segment(2), "retryRun", |body| {
        Fields::closed(body, &[]).map(|_| ForkKind::Retry)
    })
    .await
}

fn options(overlay: Object) -> Result<RunOptions, ApiError> {
    let mut fields = Fields::closed(overlay.into(), &["tags", "metadata", "configurable"])?;
    Ok(RunOptions {
        tags: fields.optional("tags")?,
        metadata: fields.optional("metadata")?,
        configurable: fields.optional("configurable")?,
        ..RunOptions::default()
    })
}

async fn make(
    request: &ApiRequest,
    segment: &str,
    operation: &'static str,
    read: fn(Value) -> Result<ForkKind, ApiError>,
) -> HttpResult {
    let caller = request.authorize(Scope::RunsCreate).await?;
    caller.require(Scope::RunsRead)?;
    let id = caller.run_id(&BoundId::parse_segment(segment)?)?;
    let source =
        request.app.world.store.run(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
    let (target, by) = (id.to_string(), caller.key.name.clone());
    let reply = request.once(caller.operation(operation, &target), async move |payload, guard| {
        commit(source, read(payload.json().await?)?, by, &guard).await
    });
    Ok(reply.await?)
}

async fn commit(
    source: RunRow,
    forking: ForkKind,
    by: String,
    guard: &IdempotencyGuard,
) -> Result<Reply, ApiError> {
    let app = &guard.service;
    let id = app.runtime.new_run_id(&guard.tenant);
    let events_url = format!("{}/runs/{}/events", app.world.publisher.base_path(), id.url_form());
    let mut body = json!({"runId": id, "sourceRunId": source.id, "eventsUrl": events_url});
    match &forking {
        ForkKind::Replay { from_sequence } => {
            (body["mode"], body["fromSeq"]) = (json!(ForkMode::Replay), json!(from_sequence))
        }
        ForkKind::Branch { from_sequence, .. } => {
            (body["mode"], body["fromSeq"]) = (json!(ForkMode::Branch), json!(from_sequence))
        }
        ForkKind::Retry => {}
    }
    // As for any new run, the status is never a terminal one.
    let reply = move |outcome: Outcome| {
        let mut body = body.clone();
        body["status"] =
            json!(if outcome.status.is_terminal() { RunStatus::Running } else { outcome.status });
        Reply::json(StatusCode::CREATED, &body)
    };
    app.runtime.fork(source, id, forking, by, guard.record_for(reply.clone())).await.map(reply)
}
