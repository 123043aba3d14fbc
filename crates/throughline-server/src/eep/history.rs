//! `GET /eep/events`

use std::fmt::Write as _;

use axum::http::StatusCode;
use throughline_feed::history::{self, Query};
use throughline_feed::{AsCloudEvent, Viewer};
use throughline_protocol::Scope;

use super::Problem;
use crate::call::{Call, whole_number};
use crate::reply::Reply;

const DEFAULT_LIMIT: u64 = 100;
const MAX_LIMIT: u64 = 1000;

pub(super) async fn page(call: Call) -> Result<Reply, Problem> {
    let caller = call.authorize(Scope::ReadEvents).await?;
    let (publisher, tenant, viewer) = (&call.app.publisher, caller.tenant(), Viewer(&caller.key));
    let source = call.query("source").map(|source| {
        let name = publisher.entity_name(&tenant.name, &source).filter(|name| viewer.reaches(name));
        name.ok_or_else(|| {
            Problem::new(
                StatusCode::FORBIDDEN,
                "access_forbidden",
                "this key cannot read that source",
            )
        })
    });
    let (source, since, until) = (source.transpose()?, call.query("since"), call.query("until"));
    // As in the protocol's reference, a limit that makes no sense is the default.
    let limit = call.query("limit").and_then(|text| whole_number(&text)).filter(|limit| *limit > 0);
    let query = Query {
        source: source.as_deref(),
        since: since.as_deref(),
        until: until.as_deref(),
        limit: limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT) as usize,
    };

    let (mut body, mut comma) = (String::from(r#"{"events":["#), "");
    let next = history::page(&*call.app.world.store, viewer, query, |event| {
        let _ = write!(body, "{comma}{}", AsCloudEvent { publisher, tenant, event });
        comma = ",";
    });
    let next = next.await?.map(|id| format!(r#","next_cursor":"{id}""#)).unwrap_or_default();
    Ok(Reply::raw(StatusCode::OK, format!("{body}]{next}}}")))
}
