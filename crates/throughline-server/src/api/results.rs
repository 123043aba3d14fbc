//! A loop's results in pages, for those that no event can hold.

use serde::Serialize;
use throughline_engine::run::ResultsPage;
use throughline_protocol::{BoundId, Scope};

use crate::auth::no_such_run;
use crate::call::Call;
use crate::reply::{Answer, Reply};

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

pub(super) async fn list(call: Call) -> Answer {
    let caller = call.authorize(Scope::RunsRead).await?;
    let id = caller.run_id(&BoundId::parse_segment(call.raw_segment(2))?)?;
    let row = call.app.world.store.run(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
    let (cursors, limit) = (call.cursors(caller.tenant()), call.page_size(100, 1000)?);
    let (step, from) = (call.segment(4), cursors.given()?.unwrap_or(0));
    let page = call.app.runtime.read(&row, |run| run.results(&step, from, limit)).await?;
    let outputs = page.ok_or_else(no_such_run)??;
    let next_cursor = outputs.next.map(|next| cursors.issue(next));
    Ok(Reply::ok(&Page { from, outputs, next_cursor }))
}
