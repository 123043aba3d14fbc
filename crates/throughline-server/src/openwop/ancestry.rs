//! The run that started a child.

use throughline_json::json;
use throughline_protocol::Scope;

use crate::auth::no_such_run;
use crate::call::Call;
use crate::reply::{Answer, Reply};

pub(super) async fn ancestry(call: Call) -> Answer {
    let (caller, id) = call.authorize_run_id(Scope::RunsRead).await?;
    let (_, run) = call.app.runtime.load(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
    let host = call.app.world.publisher.did();
    let parent = run
        .parent()
        .map(|parent| json!({"runId": parent, "hostId": host, "cause": "core.subWorkflow"}));
    Ok(Reply::ok(&json!({"runId": id, "hostId": host, "parent": parent})))
}
