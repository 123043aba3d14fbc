//! The interrupts that are waiting for an answer, each with a signed link for a key that may answer.

use std::cmp::Reverse;

use axum::http::StatusCode;
use throughline_json::{Value, json};
use throughline_protocol::{RunStatus, Scope, Timestamp};
use throughline_runtime::InterruptSummary;
use throughline_store::{RunFilter, RunRow};

use crate::App;
use crate::cursor::page_body;
use crate::openwop::tokens::{Intent, SignedLinks, Token};
use crate::reply::{HttpResult, Reply};
use crate::request::{ApiRequest, seconds_or_duration};

/// `limit` counts runs, newest first. A run's open interrupts are always on one page.
pub(super) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authenticate().await?;
    caller.require_sight_of_approvals()?;
    let (app, tenant) = (&request.app, caller.tenant());
    let (cursors, limit) = (request.cursors(tenant), request.page_size(100, 1000)?);
    let intent = request.parsed_query("intent", "`resolve` or `inspect`", Intent::parse)?;
    let lifetime = request.parsed_query(
        "expires_in",
        "a number of seconds or a duration",
        seconds_or_duration,
    )?;
    let links = caller.key.may(Scope::ApprovalsRespond).then(|| Links {
        app,
        issuer: &caller.key.name,
        intent: intent.unwrap_or(Intent::Resolve),
        expire_by: lifetime.map_or(Timestamp::MAX, |span| app.world.clock.now() + span),
    });

    let (before, mut rows) = (cursors.position(&request.page())?, Vec::new());
    for status in RunStatus::WAITING {
        let filter = RunFilter { workflow: None, status: Some(*status), before };
        rows.extend(app.world.store.runs(tenant, filter, limit + 1).await?);
    }
    rows.sort_by_key(|row| Reverse(row.id.key));
    rows.dedup_by_key(|row| row.id.key);
    let next = cursors.end_page(&mut rows, limit, |row| row.id.key);
    let mut items = Vec::new();
    for row in rows {
        let open = app.runtime.open_interrupts(&row).await?;
        items.extend(open.iter().map(|open| item(&row, open, links.as_ref()).to_string()));
    }
    Ok(Reply::raw(StatusCode::OK, page_body("approvals", items, next)).with_secret())
}

fn item(row: &RunRow, open: &InterruptSummary, links: Option<&Links>) -> Value {
    let mut item = json!({
        "runId": row.id,
        "workflowId": *row.workflow.name,
        "nodeId": open.node_id,
        "interruptId": open.id,
        "kind": open.kind,
        "title": open.title,
        "requestedAt": open.requested_at,
        "votedBy": open.voters,
    });
    if let Some(links) = links {
        let token = links.token(row, open);
        item["link"] = SignedLinks::new(&links.app.world).url_for(&token).into();
        item["token"] = token.into();
    }
    if let Some(deadline) = open.deadline {
        item["timesOutAt"] = json!(deadline);
    }
    item
}

struct Links<'a> {
    app: &'a App,
    issuer: &'a str,
    intent: Intent,
    /// A link lasts as long as its interrupt, or until this if that is sooner.
    expire_by: Timestamp,
}

impl Links<'_> {
    fn token(&self, row: &RunRow, open: &InterruptSummary) -> String {
        let token = Token::for_id(&row.id, &open.node_id, &open.id, open.deadline);
        let expires_at = token.expires_at.min(self.expire_by);
        let issuer = Some(self.issuer.to_owned());
        Token { expires_at, intent: self.intent, issuer, ..token }.sign(&self.app.world.vault)
    }
}
