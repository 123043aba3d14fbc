//! Forking a run, and retrying one.

use axum::http::StatusCode;
use throughline_engine::run::{ForkMode, RunOptions};
use throughline_json::{Object, Value, json};
use throughline_protocol::{ApiError, BoundId, RunStatus, Scope};
use throughline_runtime::{Forking, Outcome};
use throughline_store::RunRow;

use crate::auth::no_such_run;
use crate::call::Call;
use crate::fields::Fields;
use crate::idempotency::Ticket;
use crate::reply::{Answer, Reply};

pub(super) const MODES: [ForkMode; 2] = [ForkMode::Replay, ForkMode::Branch];

const OVERLAY: &str = "runOptionsOverlay";

pub(super) async fn fork(call: Call) -> Answer {
    make(&call, call.run_segment().0, "forkRun", |body| {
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
                Ok(Forking::Replay { from_sequence: fields.optional("fromSeq")?.unwrap_or(0) })
            }
            Some(ForkMode::Branch) => Ok(Forking::Branch {
                from_sequence: fields.required("fromSeq")?,
                overlay: options(overlay)?.into(),
            }),
            _ => Err(ApiError::invalid_field("mode", "`mode` must be `replay` or `branch`")),
        }
    })
    .await
}

pub(crate) async fn retry(call: Call) -> Answer {
    make(&call, call.raw_segment(2), "retryRun", |body| {
        Fields::closed(body, &[]).map(|_| Forking::Retry)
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
    call: &Call,
    segment: &str,
    operation: &'static str,
    read: fn(Value) -> Result<Forking, ApiError>,
) -> Answer {
    let caller = call.authorize(Scope::RunsCreate).await?;
    caller.require(Scope::RunsRead)?;
    let id = caller.run_id(&BoundId::parse_segment(segment)?)?;
    let source = call.app.world.store.run(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
    let (target, by) = (id.to_string(), caller.key.name.clone());
    let reply = call.once(caller.operation(operation, &target), async move |payload, ticket| {
        commit(source, read(payload.json().await?)?, by, &ticket).await
    });
    Ok(reply.await?)
}

async fn commit(
    source: RunRow,
    forking: Forking,
    by: String,
    ticket: &Ticket,
) -> Result<Reply, ApiError> {
    let app = &ticket.app;
    let id = app.runtime.new_run_id(&ticket.tenant);
    let events_url = format!("{}/runs/{}/events", app.world.publisher.base_path(), id.url_form());
    let mut body = json!({"runId": id, "sourceRunId": source.id, "eventsUrl": events_url});
    match &forking {
        Forking::Replay { from_sequence } => {
            (body["mode"], body["fromSeq"]) = (json!(ForkMode::Replay), json!(from_sequence))
        }
        Forking::Branch { from_sequence, .. } => {
            (body["mode"], body["fromSeq"]) = (json!(ForkMode::Branch), json!(from_sequence))
        }
        Forking::Retry => {}
    }
    // As for any new run, the status is never a terminal one.
    let reply = move |outcome: Outcome| {
        let mut body = body.clone();
        body["status"] =
            json!(if outcome.status.is_terminal() { RunStatus::Running } else { outcome.status });
        Reply::json(StatusCode::CREATED, &body)
    };
    app.runtime.fork(source, id, forking, by, ticket.receipt_for(reply.clone())).await.map(reply)
}
