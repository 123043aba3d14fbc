//! Runs of the conformance fixtures.

use std::time::Duration;

use serde_json::{Value, json};

use crate::exchange::Exchange;
use crate::finding::{Outcome, ProbeResult};
use crate::session::{Request, Session, WAIT_TIMEOUT};
use crate::unique;

pub const NOOP: &str = "conformance-noop";
pub const CANCELLABLE: &str = "conformance-cancellable";
pub const APPROVAL: &str = "conformance-approval";

pub fn create_request(fixture: &str) -> Request {
    Request::post("/runs", json!({"workflowId": fixture}))
}

/// The reply to a create that should have worked.
pub fn created(reply: Exchange) -> ProbeResult<Exchange> {
    if matches!(reply.status, 404 | 422) {
        let workflow = reply.request.body()["workflowId"].as_str().unwrap_or_default();
        let detail = format!("the host cannot run the conformance fixture {workflow}");
        return Err(reply.finding(Outcome::Blocked, detail));
    }
    reply.expect_status(201, "a valid create")
}

/// A tenant-bound id as one segment of a path.
pub fn segment(id: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || b"._-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("~{byte:02X}"),
    };
    id.bytes().map(spell).collect()
}

/// The events of a poll.
pub fn events(page: &Exchange) -> &[Value] {
    page.json["events"].as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The events of a poll that are of one type and one node.
pub fn events_of<'p>(page: &'p Exchange, kind: &str, node: &str) -> Vec<&'p Value> {
    let is_of_node = |event: &Value| event["nodeId"] == node || event["payload"]["nodeId"] == node;
    events(page).iter().filter(|event| event["type"] == kind && is_of_node(event)).collect()
}

pub fn has_ended(page: &Exchange) -> bool {
    let ends = ["run.completed", "run.failed", "run.cancelled"];
    events(page).iter().any(|event| ends.iter().any(|end| event["type"] == *end))
}

pub struct Run<'a> {
    session: &'a Session,
    pub id: String,
}

impl<'a> Run<'a> {
    pub async fn create(session: &'a Session, request: Request) -> ProbeResult<Self> {
        let reply = created(session.send(request).await?)?;
        let run = Self { session, id: reply.string("runId")?.to_owned() };
        if reply.request.body()["workflowId"] != NOOP {
            session.defer_cleanup(Request::post(run.path("/cancel"), json!({})));
        }
        reply.require(run.id.contains('/'), "a `runId` must start with its tenant and a slash")?;
        Ok(run)
    }

    /// Another run of the same host.
    pub fn named(&self, id: &str) -> Self {
        Self { session: self.session, id: id.to_owned() }
    }

    pub async fn replay(&self, from: u64) -> ProbeResult<Self> {
        let reply = self.post(":fork", json!({"mode": "replay", "fromSeq": from})).await?;
        let fork = self.named(reply.expect_status(201, "a replay")?.string("runId")?);
        self.session.defer_cleanup(Request::post(fork.path("/cancel"), json!({})));
        Ok(fork)
    }

    pub fn tenant(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    /// A run of the same tenant that does not exist.
    pub fn with_unknown_id(&self) -> Self {
        self.named(&format!("{}/{}", self.tenant(), unique()))
    }

    /// A run of a tenant that does not exist.
    pub fn with_unknown_tenant(&self) -> Self {
        self.named(&format!("check-{}/{}", unique(), unique()))
    }

    pub fn path(&self, rest: &str) -> String {
        format!("/runs/{}{rest}", segment(&self.id))
    }

    pub async fn post(&self, rest: &str, body: Value) -> ProbeResult<Exchange> {
        self.session.send(Request::post(self.path(rest), body)).await
    }

    pub async fn snapshot(&self) -> ProbeResult<Exchange> {
        self.session.send(Request::get(self.path(""))).await?.expect_status(200, "a run's snapshot")
    }

    pub async fn cancel(&self) -> ProbeResult<Exchange> {
        self.post("/cancel", json!({})).await?.expect_status(200, "a cancel of a live run")
    }

    pub async fn poll(&self, after: Option<u64>) -> ProbeResult<Exchange> {
        self.session.send(self.polling(after)).await?.expect_status(200, "a poll")
    }

    fn polling(&self, after: Option<u64>) -> Request {
        let cursor = after.map(|after| format!("&afterSequence={after}")).unwrap_or_default();
        Request::get(self.path(&format!("/events/poll?timeout=1{cursor}")))
    }

    pub async fn last_sequence(&self) -> ProbeResult<u64> {
        let page = self.poll(None).await?;
        let last = page.json["lastSequence"].as_u64();
        last.ok_or_else(|| page.fail("a poll of a run with events must have its `lastSequence`"))
    }

    /// Waits for a status that the run should reach within `limit`.
    pub async fn until_status(&self, status: &str, limit: Duration) -> ProbeResult<Exchange> {
        let (awaited, read) = (format!("the run to be `{status}`"), Request::get(self.path("")));
        self.session.until(&awaited, limit, read, |run| run.json["status"] == status).await
    }

    /// Gives the first poll of the whole log that passes `test`.
    pub async fn until(
        &self,
        awaited: &str,
        test: impl Fn(&Exchange) -> bool,
    ) -> ProbeResult<Exchange> {
        self.session.until(awaited, WAIT_TIMEOUT, self.polling(None), test).await
    }

    pub async fn ended(&self) -> ProbeResult<Exchange> {
        self.until("the run's end", has_ended).await
    }

    /// Gives the poll that shows such an event, and the event.
    pub async fn until_logged(&self, kind: &str) -> ProbeResult<(Exchange, Value)> {
        let find = |page: &Exchange| events(page).iter().find(|it| it["type"] == kind).cloned();
        let page = self.until(&format!("the event `{kind}`"), |page| find(page).is_some()).await?;
        let event = find(&page).unwrap_or_default();
        Ok((page, event))
    }
}
