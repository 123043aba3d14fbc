//! The other end of every call. It opens no socket, and keeps a trace of what it was sent.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use throughline_feed::egress::{Egress, EgressError, Fault, Request, Response};
use throughline_feed::world::Clock;
use throughline_protocol::{BoundId, RunId, Timestamp};
use throughline_store::{CatalogStore, RunStore};

use crate::dice::Dice;
use crate::disk::Disk;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Status(u16),
    Reset,
    Silence,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub run: RunId,
    pub step: String,
    pub key: String,
    pub life: u32,
    pub began: Timestamp,
    /// How many of the step's attempts were durable when the call arrived.
    pub committed_attempts: usize,
    /// Whether an earlier call of the step was still open then.
    pub overlaps: bool,
    /// When the answer was given, or the caller hung up.
    pub ended: Option<Timestamp>,
    pub answer: Option<Answer>,
}

pub struct Network {
    /// Each call gets one of these, after up to `slowest_millis`.
    pub answers: Mutex<&'static [Answer]>,
    pub slowest_millis: u64,
    pub trace: Mutex<Vec<Exchange>>,
    pub disk: Arc<Disk>,
    pub clock: Clock,
    pub dice: Dice,
}

/// Marks the end of an exchange, however it ends.
struct Line<'a>(&'a Network, usize);

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.0.trace.lock()[self.1].ended = Some(self.0.clock.now());
    }
}

impl Network {
    /// A call names its step in its path, and its run in its body.
    async fn accept(&self, request: &Request) -> Line<'_> {
        let step = request.url.path().trim_start_matches('/').to_owned();
        let run = BoundId::parse(str::from_utf8(&request.body).unwrap()).unwrap();
        let (run, store) = (run.to_run_id().unwrap(), &self.disk.store);
        let tenant = store.tenant(&run.tenant).await.unwrap().unwrap();
        let stored = store.run_with_log(&tenant, &run, 0).await.unwrap();
        let lines = stored.iter().flat_map(|(_, log)| log).flat_map(|entry| entry.lines.iter());
        let starts = lines.filter(|line| line.kind == "node.started" && line.subject == step);

        let mut trace = self.trace.lock();
        let mut open = trace.iter().filter(|earlier| earlier.ended.is_none());
        let exchange = Exchange {
            committed_attempts: starts.count(),
            overlaps: open.any(|earlier| earlier.run == run && earlier.step == step),
            key: format!("{:?}", request.headers["idempotency-key"]),
            life: self.disk.life.load(Relaxed),
            began: self.clock.now(),
            ended: None,
            answer: None,
            run,
            step,
        };
        trace.push(exchange);
        Line(self, trace.len() - 1)
    }
}

#[async_trait]
impl Egress for Network {
    async fn send(&self, request: Request) -> Result<Response, EgressError> {
        let line = self.accept(&request).await;
        let answer = self.dice.pick(*self.answers.lock());
        self.dice.dawdle(self.slowest_millis).await;
        let result = match answer {
            Answer::Status(status) => Ok(Response {
                status: status.try_into().unwrap(),
                headers: http::HeaderMap::new(),
                body: Some(self.dice.below(1000).to_string().into()),
            }),
            Answer::Reset => Err(EgressError { fault: Fault::Connect, message: "reset".into() }),
            Answer::Silence => std::future::pending().await,
        };
        self.trace.lock()[line.1].answer = Some(answer);
        result
    }
}

/// How long a step waits for an answer.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(1);

/// The keys of a step that calls this network, for use inside braces.
pub fn call_keys(step: &str) -> String {
    let (body, millis) = ("{{ run.id }}", CALL_TIMEOUT.as_millis());
    format!("type: http, url: 'https://shop.test/{step}', body: '{body}', timeout: {millis}ms")
}
