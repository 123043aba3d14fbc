//! Reading runs.

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use throughline_engine::run::Run;
use throughline_protocol::{RunStatus, Scope, wire_enum};
use throughline_runtime::SnapshotText;
use throughline_store::RunFilter;

use crate::auth::no_such_run;
use crate::cursor::page_body;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) const MAX_PAGE_SIZE: usize = 100;

/// A page ends early past this size, with a cursor like any other.
const PAGE_BYTES: usize = 4 << 20;

wire_enum! {
    /// What a `GET` may name after a run's id and a colon.
    enum View {
        Diff = "diff",
    }
}

pub(super) async fn snapshot(request: ApiRequest) -> HttpResult<Response> {
    if request.run_segment().1.and_then(View::parse) == Some(View::Diff) {
        return Ok(super::diff::diff(request).await?.into_response());
    }
    if request.run_segment().1.is_some() && request.raw_segment(1).contains(['~', '%']) {
        return Ok(super::no_action(Method::GET, request, View::NAMES).await.into_response());
    }
    let (_, row) = request.authorize_run(Scope::RunsRead).await?;
    let SnapshotText { text, etag, .. } =
        request.app.runtime.snapshot(&row).await?.ok_or_else(no_such_run)?;
    Ok(request.unless_unchanged(&etag, "private, no-cache", || Reply::raw(StatusCode::OK, text)))
}

pub(super) async fn compensation(request: ApiRequest) -> HttpResult {
    let (_, row) = request.authorize_run(Scope::RunsRead).await?;
    Ok(Reply::ok(
        &request.app.runtime.read(&row, Run::compensation).await?.ok_or_else(no_such_run)?,
    ))
}

pub(super) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::RunsRead).await?;
    let (tenant, store) = (caller.tenant(), &request.app.world.store);
    let cursors = request.cursors(tenant);
    let limit = request.page_size(50, MAX_PAGE_SIZE)?;
    let statuses = format!("one of {}", RunStatus::NAMES.join(", "));
    let status = request.parsed_query("status", &statuses, RunStatus::parse)?;
    let mut filter =
        RunFilter { workflow: None, status, before: cursors.position(&request.page())? };
    if let Some(id) = request.query("workflowId") {
        match store.workflow(tenant, &id).await? {
            Some(head) => filter.workflow = Some(head.entity.key),
            None => return Ok(Reply::raw(StatusCode::OK, page_body("runs", [], None))),
        }
    }

    let mut rows = store.runs(tenant, filter, limit + 1).await?;
    let mut next = cursors.end_page(&mut rows, limit, |row| row.id.key);
    let (mut snapshots, mut bytes) = (Vec::new(), 0);
    for row in rows {
        if bytes > PAGE_BYTES {
            next = Some(cursors.issue(row.id.key + 1));
            break;
        }
        // A run can move on between the two reads.
        if let Some(snapshot) = request.app.runtime.snapshot(&row).await?
            && status.is_none_or(|status| status == snapshot.status)
        {
            bytes += snapshot.text.len();
            snapshots.push(snapshot.text);
        }
    }
    Ok(Reply::raw(StatusCode::OK, page_body("runs", snapshots, next)))
}
