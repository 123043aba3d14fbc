//! Starting a run and waiting for its end, in one request.

use std::time::Duration;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use throughline_events::{Tail, terminal_event};
use throughline_json::Value;
use throughline_protocol::{ApiError, BoundId, Failure, Position, RunId, RunStatus, Scope};
use throughline_store::{StoreError, Stream, TOMBSTONE, Tenant};

use crate::auth::no_such_run;
use crate::fields::Fields;
use crate::openwop::create::{OPTIONS, Start};
use crate::reply::{HttpResult, Reply};
use crate::request::{ApiRequest, seconds_or_duration};

const DEFAULT_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RunResult<'a> {
    run_id: &'a RunId,
    status: RunStatus,
    #[serde(flatten)]
    ending: Ending,
}

/// The part of a terminal event that the reply repeats.
#[derive(Default, Serialize, Deserialize)]
struct Ending {
    #[serde(skip_serializing_if = "Option::is_none")]
    outputs: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
}

/// The receipt records only the run's id, so a retry waits on that same run.
pub(super) async fn run(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::RunsCreate).await?;
    caller.require(Scope::RunsRead)?;
    let within_limit = |text: &str| seconds_or_duration(text).filter(|wait| *wait <= LONGEST_WAIT);
    let wait = request.parsed_query(
        "timeout",
        "a number of seconds or a duration, up to 1h",
        within_limit,
    )?;
    let (app, tenant, target) = (&request.app, caller.tenant(), request.segment(2));
    let start = Start::new(&request, &caller)?;
    let mut id = start.id.clone();
    let mut tail = app.feed.watch_run(tenant, id.key).terminal_only();

    let (workflow_id, started) = (target.clone(), Reply::raw(StatusCode::CREATED, id.to_string()));
    let started =
        request.once(caller.operation("runWorkflow", &target), async move |payload, guard| {
            let fields = Fields::closed(payload.json().await?, OPTIONS)?;
            start.run(&workflow_id, fields, &guard, move |_| started.clone()).await
        });
    let started = started.await?;
    if !started.status.is_success() {
        return Ok(started);
    }
    if started.is_replay {
        id = caller.run_id(&BoundId::parse(&started.body)?)?;
        tail = app.feed.tail(tenant, vec![Stream::Run(id.key)], Position::START);
    }
    let tail = tail.metered(&app.world.budget.responses, caller.share());
    let mut reply =
        result_within(wait.unwrap_or(DEFAULT_WAIT), &request, tenant, &id, tail).await?;
    reply.is_replay = started.is_replay;
    Ok(reply)
}

async fn result_within(
    wait: Duration,
    request: &ApiRequest,
    tenant: &Tenant,
    id: &RunId,
    mut tail: Tail,
) -> Result<Reply, ApiError> {
    let ending = tokio::time::timeout(wait, final_result(id, &mut tail));
    if let Some(Ok(ended)) = request.idle_until(ending).await {
        return ended;
    }
    let status =
        request.app.world.store.run(tenant, id).await?.ok_or_else(no_such_run)?.progress.status;
    if status.is_terminal() {
        return final_result(id, &mut tail).await;
    }
    Ok(Reply::json(
        StatusCode::ACCEPTED,
        &RunResult { run_id: id, status, ending: Ending::default() },
    )
    .cast())
}

async fn final_result(run_id: &RunId, tail: &mut Tail) -> Result<Reply, ApiError> {
    loop {
        if let Some((status, payload)) =
            tail.next().await?.iter().rev().find_map(|entry| terminal_event(entry))
        {
            if payload == TOMBSTONE {
                return Err(no_such_run());
            }
            let mut ending: Ending = throughline_json::from_str(payload)
                .map_err(|error| StoreError::Damaged(error.to_string()))?;
            ending.error = ending.error.as_ref().map(Failure::without_retryable);
            return Ok(Reply::ok(&RunResult { run_id, status, ending }).cast());
        }
    }
}
