//! Reading runs.

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use throughline_json as json;
use throughline_protocol::{RunStatus, Scope, wire_enum};
use throughline_store::RunFilter;

use crate::auth::no_such_run;
use crate::call::Call;
use crate::cursor::page_body;
use crate::reply::{Answer, Reply};

pub(super) const MAX_PAGE_SIZE: usize = 100;

/// A page ends early past this size, with a cursor like any other.
const PAGE_BYTES: usize = 4 << 20;

wire_enum! {
    /// What a `GET` may name after a run's id and a colon.
    enum View {
        Diff = "diff",
    }
}

pub(super) async fn snapshot(call: Call) -> Answer<Response> {
    if call.run_segment().1.and_then(View::parse) == Some(View::Diff) {
        return Ok(super::diff::diff(call).await?.into_response());
    }
    if call.run_segment().1.is_some() && call.raw_segment(1).contains(['~', '%']) {
        return Ok(super::no_action(Method::GET, call, View::NAMES).await.into_response());
    }
    let (caller, id) = call.authorize_run_id(Scope::RunsRead).await?;
    let (_, run) = call.app.runtime.load(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
    Ok(call.unless_unchanged(&run.etag(), "private, no-cache", || Reply::ok(&run.snapshot())))
}

pub(super) async fn compensation(call: Call) -> Answer {
    let (caller, id) = call.authorize_run_id(Scope::RunsRead).await?;
    let (_, run) = call.app.runtime.load(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
    Ok(Reply::ok(&run.compensation()))
}

pub(super) async fn list(call: Call) -> Answer {
    let caller = call.authorize(Scope::RunsRead).await?;
    let (tenant, store) = (caller.tenant(), &call.app.world.store);
    let cursors = call.cursors(tenant);
    let limit = call.page_size(50, MAX_PAGE_SIZE)?;
    let statuses = format!("one of {}", RunStatus::NAMES.join(", "));
    let status = call.parsed_query("status", &statuses, RunStatus::parse)?;
    let mut filter = RunFilter { workflow: None, status, before: cursors.given()? };
    if let Some(id) = call.query("workflowId") {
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
        if let Some((_, run)) = call.app.runtime.load(tenant, &row.id).await?
            && status.is_none_or(|status| status == run.status())
        {
            let snapshot = json::to_text(&run.snapshot());
            bytes += snapshot.len();
            snapshots.push(snapshot);
        }
    }
    Ok(Reply::raw(StatusCode::OK, page_body("runs", snapshots, next)))
}
