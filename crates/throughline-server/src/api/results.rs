//! A loop's results in pages, for those that no event can hold.

use serde::Serialize;
use throughline_engine::run::ResultsPage;
use throughline_protocol::{BoundId, Scope};

use crate::auth::no_such_run;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    /// The index of the first result.
    from: usize,
    #[serde(flatten)]
    outputs: ResultsPage,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

pub(super) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::RunsRead).await?;
    let id = caller.run_id(&BoundId::parse_segment(request.raw_segment(2))?)?;
    let row = request.app.world.store.run(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
    let (cursors, limit) = (request.cursors(caller.tenant()), request.page_size(100, 1000)?);
    let (step, from) = (request.segment(4), cursors.position(&request.page())?.unwrap_or(0));
    let page = request.app.runtime.read(&row, |run| run.results(&step, from, limit)).await?;
    let outputs = page.ok_or_else(no_such_run)??;
    let next_cursor = outputs.next.map(|next| cursors.issue(next));
    Ok(Reply::ok(&Page { from, outputs, next_cursor }).cast())
}
