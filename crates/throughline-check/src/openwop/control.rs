//! Cancelling, pausing and resuming.

use std::time::Duration;

use serde_json::{Value, json};

use super::Host;
use super::run::Run;
use crate::finding::{ProbeResult, Verdict};
use crate::session::Request;

/// How long the fixture `conformance-cancellable` allows a cancel to take.
const TIME_TO_CANCEL: Duration = Duration::from_secs(5);

pub async fn cancel(host: &Host<'_>) -> Verdict {
    let run = host.running().await?;
    let reply = run.cancel().await?;
    let is_stopping = matches!(reply.string("status")?, "cancelling" | "cancelled");
    let rule = "a cancel must answer with the `runId`, and `cancelling` or `cancelled`";
    reply.require(is_stopping && reply.json["runId"] == run.id, rule)?;
    run.until_status("cancelled", TIME_TO_CANCEL).await?;
    run.until_logged("run.cancelled").await?;
    require_terminal(host, "/cancel").await?;
    Ok("a live run is cancelled, and a finished one gets 409 run_terminal")
}

async fn require_terminal(host: &Host<'_>, action: &str) -> ProbeResult<()> {
    let reply = host.finished().await?.post(action, json!({})).await?;
    reply.expect_error(409, "run_terminal", &format!("`{action}` on a finished run")).map(drop)
}

pub async fn bulk_cancel(host: &Host<'_>) -> Verdict {
    let (first, second) = tokio::try_join!(host.running(), host.running())?;
    let cancel =
        |ids: Value| host.session.send(Request::post("/runs:bulk-cancel", json!({"runIds": ids})));

    let too_many = cancel((0..101).map(|_| first.with_unknown_id().id).collect()).await?;
    let too_many = too_many.expect_error(400, "validation_error", "a bulk cancel of 101 runs")?;
    let names_limit = too_many.json["details"]["maxRunIds"].is_u64();
    too_many.require(names_limit, "the refusal must have `details.maxRunIds`")?;

    let entries = [
        (second.id.clone(), None),
        (first.with_unknown_tenant().id, Some("id_tenant_mismatch")),
        (first.with_unknown_id().id, Some("not_found")),
        (first.id.clone(), None),
    ];
    let reply = cancel(entries.iter().map(|(id, _)| id.as_str()).collect()).await?;
    let reply = reply.expect_status(200, "a bulk cancel")?;
    let results = reply.list("results")?;
    let ids = results.iter().map(|result| result["runId"].as_str());
    let is_in_order = ids.eq(entries.iter().map(|(id, _)| Some(id.as_str())));
    reply.require(is_in_order, "`results` must be in the order of the request")?;
    for (result, (id, code)) in results.iter().zip(entries) {
        let holds = result["ok"] == code.is_none() && result["error"]["error"].as_str() == code;
        reply.require(holds, &format!("the entry for {id} must be {}", code.unwrap_or("ok")))?;
    }
    for run in [first, second] {
        run.until_status("cancelled", TIME_TO_CANCEL).await?;
    }
    Ok("results keep their order, and a bad id fails only its entry")
}

pub async fn pause_and_resume(host: &Host<'_>) -> Verdict {
    let run = host.running().await?;
    require_conflict(&run, ":resume", "running").await?;

    // By default a pause would wait for the fixture's long step.
    change(&run, ":pause", json!({"drainPolicy": "immediate"}), "paused").await?;
    let (page, paused) = run.until_logged("run.paused").await?;
    let is_echoed = paused["payload"]["drainPolicy"] == "immediate";
    page.require(is_echoed, "`run.paused` must repeat the `drainPolicy`")?;
    require_conflict(&run, ":pause", "paused").await?;

    change(&run, ":resume", json!({}), "running").await?;
    run.until_logged("run.resumed").await?;
    require_terminal(host, ":pause").await?;
    require_terminal(host, ":resume").await?;
    Ok("both answer 202 and are logged, and each refusal has its code")
}

async fn change(run: &Run<'_>, action: &str, body: Value, status: &str) -> ProbeResult<()> {
    let reply = run.post(action, body).await?.expect_status(202, &format!("`{action}`"))?;
    reply.require(reply.json["status"] == status, &format!("`{action}` must answer `{status}`"))
}

async fn require_conflict(run: &Run<'_>, action: &str, status: &str) -> ProbeResult<()> {
    let what = format!("`{action}` on a {status} run");
    let reply =
        run.post(action, json!({})).await?.expect_error(409, "run_state_conflict", &what)?;
    let names_status = reply.json["details"]["runStatus"] == status;
    reply.require(names_status, "the refusal must have the status in `details.runStatus`")
}
