//! The three interrupt routes, and callbacks. Once an interrupt is over, for whatever reason, each
//! of them answers `409 interrupt_already_resolved`.

use axum::response::{IntoResponse, Response};
use throughline_engine::run::{Input, InterruptRequest, Resolution, Run};
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, BoundId, ErrorCode, RunId, Scope};
use throughline_runtime::Outcome;
use throughline_service::Service;
use throughline_store::{RunRow, Tenant};

use super::links::run_of_link;
use super::tokens::{CallbackToken, Intent, Token};
use crate::auth::{Caller, no_such_run};
use crate::fields::Fields;
use crate::idempotency::{IdempotencyGuard, Operation};
use crate::reply::{HttpResult, Reply};
use crate::request::{ApiRequest, Payload};

pub(super) async fn resolve_by_run(request: ApiRequest) -> HttpResult {
    let (caller, row) = request.authorize_run(Scope::ApprovalsRespond).await?;
    let (node_id, by) = (request.segment(3), Some(caller.clone()));
    let target = format!("{} {node_id}", row.id);
    let reply = request.once(
        caller.operation("resolveInterruptByRun", &target),
        async move |payload, guard| {
            resolve(&guard, &row, resolution(&payload, node_id, None, by).await?).await
        },
    );
    Ok(reply.await?)
}

/// The same address serves people, whose browsers are sent on to the console's page for it.
pub(super) async fn inspect(request: ApiRequest) -> HttpResult<Response> {
    if let Some(page) = crate::console::page_behind_link(&request) {
        return Ok(page);
    }
    let mut token = request.link_token(1).await?;
    let row = run_of_link(&request.app, &mut token).await?;
    Ok(Reply::ok(&open_request(&request.app, &row, &token).await?).with_secret().into_response())
}

/// An API key is optional here. With one the answer has a name, as approvers and quorums need.
pub(super) async fn resolve_by_token(request: ApiRequest) -> HttpResult {
    let mut token = request.link_token(1).await?;
    if token.intent != Intent::Resolve {
        return Err(ApiError::new(
            ErrorCode::Forbidden,
            "this token can only inspect the interrupt",
        )
        .into());
    }
    let mut by = None;
    if request.has_credential() {
        let caller = request.authorize(Scope::ApprovalsRespond).await?;
        caller.check_tenant(&BoundId::parse(&token.run_id)?)?;
        by = Some(caller);
    }
    let row = run_of_link(&request.app, &mut token).await?;
    let (tenant, target) = (row.tenant.clone(), token.interrupt_id.clone());
    let name = by.as_ref().map(|by| by.key.name.clone()).unwrap_or_default();
    let operation = Operation {
        tenant: &tenant,
        caller: &name,
        name: "resolveInterruptByToken",
        target: &target,
    };
    let reply = request.once(operation, async move |payload, guard| {
        let resolution =
            resolution(&payload, token.node_id.clone(), Some(token.interrupt_id.clone()), by)
                .await?;
        if token.expires_at <= guard.service.world.clock.now() {
            open_request(&guard.service, &row, &token).await?;
        }
        resolve(&guard, &row, resolution).await
    });
    Ok(reply.await?)
}

/// The sender knows nothing of this host, so the body is the event itself, and its headers, such
/// as an `Idempotency-Key`, mean nothing here.
pub(super) async fn callback(request: ApiRequest) -> HttpResult {
    let CallbackToken { run_id, node_id } = request.callback_token().await?;
    let (tenant, id) = locate(&request.app, &run_id).await?;
    let payload = callback_payload(&request, &request.payload().await?).await?;
    request.app.runtime.deliver_callback(&tenant, &id, node_id, payload).await?;
    Ok(Reply::ok(&json!({"received": true})))
}

/// JSON, or the fields of a form. curl calls any body a form, so one that opens as JSON is JSON.
async fn callback_payload(request: &ApiRequest, payload: &Payload) -> Result<Value, ApiError> {
    let is_form =
        request.header("content-type").is_some_and(|text| text.contains("form-urlencoded"));
    if !is_form || matches!(payload.bytes().trim_ascii().first(), Some(b'{' | b'[')) {
        return payload.json().await;
    }
    Ok(form_urlencoded::parse(payload.bytes())
        .map(|(name, value)| (name.into_owned(), value.into_owned()))
        .collect())
}

async fn resolution(
    payload: &Payload,
    node_id: String,
    interrupt_id: Option<String>,
    by: Option<Caller>,
) -> Result<Resolution, ApiError> {
    let value = Fields::closed(payload.json().await?, &["resumeValue"])?.any("resumeValue")?;
    let (by, key) = by.map(|caller| (caller.subject(), caller.key.id.clone())).unzip();
    Ok(Resolution { node_id, interrupt_id, value, by, key, revoked: Vec::new() })
}

async fn resolve(
    guard: &IdempotencyGuard,
    row: &RunRow,
    mut resolution: Resolution,
) -> Result<Reply, ApiError> {
    let (run_id, node_id) = (row.id.clone(), resolution.node_id.clone());
    // Only a gate that takes names can have votes.
    if resolution.by.is_some() && resolution.value.get("action").is_some() {
        resolution.revoked = guard.service.runtime.revoked_voters(row, &node_id).await?;
    }
    let reply = move |outcome: Outcome| {
        Reply::ok(&json!({"runId": run_id, "nodeId": node_id, "status": outcome.status}))
    };
    guard.submit(&row.id, Input::Resolve(resolution), reply).await
}

async fn locate(app: &Service, id: &str) -> Result<(Tenant, RunId), ApiError> {
    let id = BoundId::parse(id)?.to_run_id().ok_or_else(no_such_run)?;
    Ok((app.world.store.tenant(&id.tenant).await?.ok_or_else(no_such_run)?, id))
}

pub(crate) async fn run_of(app: &Service, id: &str) -> Result<RunRow, ApiError> {
    let (tenant, id) = locate(app, id).await?;
    app.world.store.run(&tenant, &id).await?.ok_or_else(no_such_run)
}

/// What the token's interrupt asks. That it is over counts before the token's own expiry, since
/// a new token would not help.
async fn open_request(
    app: &Service,
    row: &RunRow,
    token: &Token,
) -> Result<InterruptRequest, ApiError> {
    let now = app.world.clock.now();
    let find = |run: &Run| {
        run.find_interrupt(&token.node_id, Some(&token.interrupt_id), now)
            .map(|(_, open)| open.shown().clone())
    };
    let request = app.runtime.read(row, find).await?.ok_or_else(no_such_run)??;
    if token.expires_at <= now {
        return Err(ApiError::new(
            ErrorCode::InterruptExpired,
            "the token has expired; ask for a new link",
        ));
    }
    Ok(request)
}
