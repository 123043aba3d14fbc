//! The run that started a child.

use throughline_json::json;
use throughline_protocol::Scope;

use crate::auth::no_such_run;
use crate::call::Call;
use crate::reply::{Answer, Reply};

pub(super) async fn ancestry(call: Call) -> Answer {
    let (_, row) = call.authorize_run(Scope::RunsRead).await?;
    let parent =
        call.app.runtime.read(&row, |run| run.parent().cloned()).await?.ok_or_else(no_such_run)?;
    let host = call.app.world.publisher.did();
    let parent =
        parent.map(|parent| json!({"runId": parent, "hostId": host, "cause": "core.subWorkflow"}));
    Ok(Reply::ok(&json!({"runId": row.id, "hostId": host, "parent": parent})))
}
