//! The run that started a child.

use throughline_json::json;
use throughline_protocol::Scope;

use crate::auth::no_such_run;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) async fn ancestry(request: ApiRequest) -> HttpResult {
    let (_, row) = request.authorize_run(Scope::RunsRead).await?;
    let parent = request
        .app
        .runtime
        .read(&row, |run| run.parent().cloned())
        .await?
        .ok_or_else(no_such_run)?;
    let host = request.app.world.publisher.did();
    let parent =
        parent.map(|parent| json!({"runId": parent, "hostId": host, "cause": "core.subWorkflow"}));
    Ok(Reply::ok(&json!({"runId": row.id, "hostId": host, "parent": parent})))
}
