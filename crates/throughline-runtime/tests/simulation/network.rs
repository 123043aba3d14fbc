//! The other end of every call. It opens no socket, and keeps a trace of what it was sent.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use throughline_json::json;
use throughline_platform::egress::{Egress, EgressError, Fault, Request, Response};
use throughline_platform::world::Clock;
use throughline_protocol::{BoundId, RunId, Timestamp};
use throughline_store::NodeId;

use crate::chronicle::{Chronicle, Sight};
use crate::disk::Disk;
use crate::endpoints::Endpoints;
use crate::life::{Edge, Life};

/// How long a step waits for an answer, unless it has a longer timeout of its own.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Status(u16),
    Reset,
    Silence,
    /// A bug in the host's own client.
    Panic,
}

impl Answer {
    /// Travels to the process that asked.
    pub async fn reach(
        self,
        life: &Life,
        chronicle: &Chronicle,
        body: Option<String>,
    ) -> Result<Response, EgressError> {
        if self != Self::Status(200) {
            chronicle.count(Sight::FailedRequest);
        }
        life.cross(Edge::BeforeAnswer).await;
        match self {
            Self::Status(status) => Ok(Response {
                status: status.try_into().unwrap(),
                headers: http::HeaderMap::new(),
                body: body.map(Into::into),
            }),
            Self::Reset => Err(EgressError { fault: Fault::Broken, message: "reset".into() }),
            Self::Silence => std::future::pending().await,
            Self::Panic => panic!("a bug in the client"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    /// Its place in the trace. The answer repeats it, so a step's output names its call.
    pub number: usize,
    pub run: RunId,
    pub step: String,
    pub key: String,
    pub node: NodeId,
    pub began: Timestamp,
    /// When the answer arrived, or the caller hung up.
    pub ended: Option<Timestamp>,
    pub answer: Option<Answer>,
}

pub struct Network {
    /// Each call gets one of these, after up to `slowest_millis`, or 4 s for a step named `slow…`.
    pub answers: Mutex<&'static [Answer]>,
    slowest_millis: u64,
    pub trace: Mutex<Vec<Exchange>>,
    disk: Arc<Disk>,
    clock: Clock,
}

/// Marks the end of an exchange, however it ends.
struct Line<'a>(&'a Network, usize);

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.0.trace.lock()[self.1].ended = Some(self.0.clock.now());
    }
}

impl Network {
    /// Until a test says otherwise, it answers every call with 200.
    pub fn new(disk: &Arc<Disk>, clock: Clock) -> Self {
        Self {
            answers: Mutex::new(&[Answer::Status(200)]),
            slowest_millis: disk.dice.pick(&[0, 20, 600]),
            trace: Mutex::default(),
            disk: Arc::clone(disk),
            clock,
        }
    }

    /// A call names its step in its path, and its run in its body.
    fn accept(&self, node: NodeId, request: &Request, answer: Answer) -> Line<'_> {
        let run = BoundId::parse(str::from_utf8(&request.body).unwrap()).unwrap();
        let mut trace = self.trace.lock();
        let call = Exchange {
            number: trace.len(),
            run: run.to_run_id().unwrap(),
            step: request.url.path().trim_start_matches('/').to_owned(),
            key: request.headers["idempotency-key"].to_str().unwrap().to_owned(),
            node,
            began: self.clock.now(),
            ended: None,
            answer: None,
        };
        let Disk { chronicle, witness, leases, .. } = &*self.disk;
        chronicle.count(Sight::Call);
        chronicle.note(|| {
            let Exchange { number, run, step, .. } = &call;
            format!("node {} makes call {number}, {step} of {run}, for {answer:?}", node.0)
        });
        witness.get().inspect(|witness| witness.called(&call, &trace, &leases.lock()));
        trace.push(call);
        Line(self, trace.len() - 1)
    }

    async fn send(&self, life: &Life, request: Request) -> Result<Response, EgressError> {
        let Disk { dice, chronicle, witness, .. } = &*self.disk;
        let (answer, slowest) = (dice.pick(*self.answers.lock()), self.slowest_millis);
        let line = self.accept(life.id, &request, answer);
        dice.dawdle(if request.url.path().starts_with("/slow") { 4_000 } else { slowest }).await;
        // As a careless server would, it repeats the credentials that it was given.
        let echo = request.headers.get("authorization").map(|value| value.to_str().unwrap());
        let body = json!({"call": line.1, "echo": echo}).to_string();
        let result = answer.reach(life, chronicle, Some(body)).await;
        let mut trace = self.trace.lock();
        trace[line.1].answer = Some(answer);
        witness.get().inspect(|witness| witness.answered(&trace[line.1]));
        drop(trace);
        result
    }
}

/// One process's way out.
pub struct Wire {
    pub life: Arc<Life>,
    pub network: Arc<Network>,
    pub endpoints: Arc<Endpoints>,
}

#[async_trait]
impl Egress for Wire {
    async fn send(&self, request: Request) -> Result<Response, EgressError> {
        match request.url.host_str() {
            _ if self.life.is_dead() => std::future::pending().await,
            Some("subscriber.test") => self.endpoints.send(&self.life, request).await,
            _ => self.network.send(&self.life, request).await,
        }
    }
}

/// Writes out a step's keys. `CALL` stands for a call to this network, and `UNDO` for a compensation
/// that makes one.
pub fn expand(step: &str, keys: &str) -> String {
    let call = |path: String, has_timeout: bool| {
        let timeout = format!(", timeout: {}ms", CALL_TIMEOUT.as_millis());
        let timeout = if has_timeout { "" } else { &timeout };
        format!("type: http, url: 'https://shop.test/{path}', body: '{{{{ run.id }}}}'{timeout}")
    };
    let pass = if keys.contains("for_each") { ":{{ index }}" } else { "" };
    let undo = call(format!("{step}:compensate"), false);
    keys.replace("CALL", &call(format!("{step}{pass}"), keys.contains("timeout")))
        .replace("UNDO", &format!("compensate: {{{undo}, retry: {{delay: 100ms}}}}"))
}
