//! A resolve that comes after its run has ended is `409 interrupt_already_resolved`.

use serde_json::json;

use super::Host;
use super::run::{APPROVAL, Run};
use crate::exchange::Exchange;
use crate::finding::{ProbeResult, Verdict};
use crate::session::WAIT_TIMEOUT;

const TOO_LATE: &str = "interrupt_already_resolved";

async fn waiting<'a>(host: &Host<'a>) -> ProbeResult<Run<'a>> {
    host.advertised("interrupt")?;
    let run = host.start(APPROVAL).await?;
    run.until_status("waiting-approval", WAIT_TIMEOUT).await.map(|_| run)
}

async fn accept(run: &Run<'_>) -> ProbeResult<Exchange> {
    let decision = json!({"action": "accept", "decidedAt": jiff::Timestamp::now().to_string()});
    run.post("/interrupts/gate", json!({"resumeValue": decision})).await
}

pub async fn after_cancel(host: &Host<'_>) -> Verdict {
    let run = waiting(host).await?;
    run.cancel().await?;
    run.until_status("cancelled", WAIT_TIMEOUT).await?;
    accept(&run).await?.expect_error(409, TOO_LATE, "a resolve after a cancel")?;
    Ok("a resolve after a cancel gets 409 interrupt_already_resolved")
}

pub async fn after_completion(host: &Host<'_>) -> Verdict {
    let run = waiting(host).await?;
    accept(&run).await?.expect_status(200, "the first resolve")?;
    run.until_status("completed", WAIT_TIMEOUT).await?;
    accept(&run).await?.expect_error(409, TOO_LATE, "a resolve after completion")?;
    Ok("a resolve after completion gets 409 interrupt_already_resolved")
}

pub async fn on_an_unknown_run(host: &Host<'_>) -> Verdict {
    host.advertised("interrupt")?;
    let unknown = host.finished().await?.with_unknown_id();
    accept(&unknown).await?.expect_error(404, "not_found", "a resolve on an unknown run")?;
    Ok("a resolve on an unknown run gets 404 not_found")
}
