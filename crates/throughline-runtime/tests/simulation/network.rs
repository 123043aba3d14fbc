//! The simulated services that steps call. They open no socket, and record every call.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use throughline_json::json;
use throughline_platform::egress::{
    Egress, EgressError, EgressErrorKind, ExchangeError, Request, Response, ResponseStream,
};
use throughline_platform::world::Clock;
use throughline_protocol::{BoundId, RunId, Timestamp};
use throughline_store::NodeId;

use crate::database::Database;
use crate::endpoints::Endpoints;
use crate::process::{FaultPoint, Process};
use crate::recorder::{Counter, Recorder};

/// How long a step waits for an answer, unless it has a longer timeout of its own.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Status(u16),
    Reset,
    Hang,
    /// A bug in the host's own client.
    Panic,
}

impl Reply {
    /// Delivers this reply to the calling process, unless a fault stops the process first.
    pub async fn deliver(
        self,
        process: &Process,
        recorder: &Recorder,
        body: Option<String>,
    ) -> Result<Response, EgressError> {
        if self != Self::Status(200) {
            recorder.count(Counter::FailedRequest);
        }
        process.hit_and_wait(FaultPoint::BeforeReply).await;
        match self {
            Self::Status(status) => Ok(Response {
                status: status.try_into().unwrap(),
                headers: http::HeaderMap::new(),
                body: body.map(Into::into),
            }),
            Self::Reset => {
                Err(EgressError { kind: EgressErrorKind::Broken, message: "reset".into() })
            }
            Self::Hang => std::future::pending().await,
            Self::Panic => panic!("a bug in the client"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecordedCall {
    /// The call's index in the trace. The reply echoes it, so a step's output names its call.
    pub number: usize,
    pub run: RunId,
    pub step: String,
    pub key: String,
    pub node: NodeId,
    pub began: Timestamp,
    /// When the answer arrived, or the caller hung up.
    pub ended: Option<Timestamp>,
    pub answer: Option<Reply>,
}

pub struct Network {
    /// Each call gets one of these, after up to `slowest_millis`, or 4 s for a step named `slow…`.
    pub replies: Mutex<&'static [Reply]>,
    slowest_millis: u64,
    pub trace: Mutex<Vec<RecordedCall>>,
    db: Arc<Database>,
    clock: Clock,
}

/// Records a call's end time when dropped, so also when the caller hangs up.
struct EndGuard<'a>(&'a Network, usize);

impl Drop for EndGuard<'_> {
    fn drop(&mut self) {
        self.0.trace.lock()[self.1].ended = Some(self.0.clock.now());
    }
}

impl Network {
    /// Until a test says otherwise, it answers every call with 200.
    pub fn new(db: &Arc<Database>, clock: Clock) -> Self {
        Self {
            replies: Mutex::new(&[Reply::Status(200)]),
            slowest_millis: db.rng.pick(&[0, 20, 600]),
            trace: Mutex::default(),
            db: Arc::clone(db),
            clock,
        }
    }

    /// A call names its step in its path, and its run in its body.
    fn accept(&self, node: NodeId, request: &Request, answer: Reply) -> EndGuard<'_> {
        let run =
            BoundId::parse(str::from_utf8(request.body.as_bytes().unwrap()).unwrap()).unwrap();
        let mut trace = self.trace.lock();
        let call = RecordedCall {
            number: trace.len(),
            run: run.to_run_id().unwrap(),
            step: request.url.path().trim_start_matches('/').to_owned(),
            key: request.headers["idempotency-key"].to_str().unwrap().to_owned(),
            node,
            began: self.clock.now(),
            ended: None,
            answer: None,
        };
        let Database { recorder, observer, leases, .. } = &*self.db;
        recorder.count(Counter::Call);
        recorder.log(|| {
            let RecordedCall { number, run, step, .. } = &call;
            format!("node {} makes call {number}, {step} of {run}, for {answer:?}", node.0)
        });
        observer.get().inspect(|observer| observer.called(&call, &trace, &leases.lock()));
        trace.push(call);
        EndGuard(self, trace.len() - 1)
    }

    async fn send(&self, process: &Process, request: Request) -> Result<Response, EgressError> {
        let Database { rng, recorder, observer, .. } = &*self.db;
        let (answer, slowest) = (rng.pick(*self.replies.lock()), self.slowest_millis);
        let guard = self.accept(process.id, &request, answer);
        rng.sleep_up_to(if request.url.path().starts_with("/slow") { 4_000 } else { slowest })
            .await;
        // Like a careless server, the service echoes the credentials that it was given.
        let echo = request.headers.get("authorization").map(|value| value.to_str().unwrap());
        let body = json!({"call": guard.1, "echo": echo}).to_string();
        let result = answer.deliver(process, recorder, Some(body)).await;
        let mut trace = self.trace.lock();
        trace[guard.1].answer = Some(answer);
        observer.get().inspect(|observer| observer.answered(&trace[guard.1]));
        drop(trace);
        result
    }
}

/// Routes one process's outbound requests to the simulated services and webhook endpoints.
pub struct SimulatedEgress {
    pub process: Arc<Process>,
    pub network: Arc<Network>,
    pub endpoints: Arc<Endpoints>,
}

#[async_trait]
impl Egress for SimulatedEgress {
    async fn open(&self, request: Request) -> Result<ResponseStream, EgressError> {
        let Response { status, headers, body } = match request.url.host_str() {
            _ if self.process.is_dead() => std::future::pending().await,
            Some("subscriber.test") => self.endpoints.send(&self.process, request).await,
            _ => self.network.send(&self.process, request).await,
        }?;
        let body = Box::pin(futures_util::stream::iter([body.ok_or(ExchangeError::BodyTooLarge)]));
        Ok(ResponseStream { status, headers, body })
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
    let iteration = if keys.contains("for_each") { ":{{ index }}" } else { "" };
    let undo = call(format!("{step}:compensate"), false);
    keys.replace("CALL", &call(format!("{step}{iteration}"), keys.contains("timeout")))
        .replace("UNDO", &format!("compensate: {{{undo}, retry: {{delay: 100ms}}}}"))
}
