//! Sends spans to a collector, by OTLP over HTTP in its JSON encoding.

use std::sync::Arc;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use throughline_json::{Value, json};
use throughline_protocol::Timestamp;
use throughline_store::catch_panic;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{Sampler, Span, Telemetry, Tracer};
use crate::egress::{Egress, ExchangeError, Request, ResponseReader, deadline_after};

/// Spans that wait for a slow collector. Any more are dropped.
const QUEUE: usize = 8192;
const BATCH: usize = 512;

/// How long a host that stops waits for its last spans to be taken.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Collector {
    pub url: Url,
    pub headers: HeaderMap,
    pub timeout: Duration,
    /// How long spans are gathered for one request.
    pub delay: Duration,
    /// OpenTelemetry's resource attributes, which describe this process.
    pub resource: Vec<(String, String)>,
    pub sampler: Sampler,
}

pub struct Exporter {
    stopping: CancellationToken,
    task: JoinHandle<()>,
}

impl Exporter {
    pub fn start(collector: Collector, egress: impl Egress + 'static) -> (Self, Arc<Telemetry>) {
        let (spans, mut queue) = mpsc::channel(QUEUE);
        let tracer = Some(Tracer { sampler: collector.sampler, spans });
        let telemetry = Arc::new(Telemetry { tracer, ..Telemetry::default() });
        let stopping = CancellationToken::new();
        let (counts, stop) = (Arc::clone(&telemetry), stopping.clone());
        let task = tokio::spawn(async move {
            let mut is_failing = false;
            loop {
                let mut batch = Vec::new();
                stop.run_until_cancelled(timeout(collector.delay, fill(&mut queue, &mut batch)))
                    .await;
                let room = BATCH - batch.len();
                batch.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(room));
                match (batch.is_empty(), stop.is_cancelled()) {
                    (true, true) => return,
                    (true, false) => continue,
                    (false, _) => {}
                }
                let sent = catch_panic("an export of spans", collector.send(&egress, &batch)).await;
                let sent = sent.unwrap_or_else(|_| Err("the export was interrupted".to_owned()));
                if let Err(cause) = &sent {
                    counts.metrics.spans_dropped.inc_by(batch.len() as u64);
                    if !is_failing {
                        tracing::warn!("spans are dropped until the collector takes them: {cause}");
                    }
                }
                is_failing = sent.is_err();
            }
        });
        (Self { stopping, task }, telemetry)
    }

    /// Sends the spans that still wait.
    pub async fn finish(self) {
        self.stopping.cancel();
        let _ = timeout(SHUTDOWN_TIMEOUT, self.task).await;
    }
}

async fn fill(queue: &mut mpsc::Receiver<Span>, batch: &mut Vec<Span>) {
    while let room @ 1.. = BATCH - batch.len()
        && queue.recv_many(batch, room).await > 0
    {}
}

impl Collector {
    async fn send(&self, egress: &dyn Egress, spans: &[Span]) -> Result<(), String> {
        let body = json!({"resourceSpans": [{
            "resource": {"attributes": attributes(&self.resource)},
            "scopeSpans": [{
                "scope": {"name": "throughline", "version": env!("CARGO_PKG_VERSION")},
                "spans": Vec::from_iter(spans.iter().map(encode)),
            }],
        }]});
        let mut headers = self.headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let request = Request {
            method: Method::POST,
            url: self.url.clone(),
            headers,
            body: body.to_string().into(),
            body_limit: 16 << 10,
        };
        let mut reply =
            match ResponseReader::open(egress, request, deadline_after(self.timeout)).await {
                Ok(reply) => reply,
                Err(ExchangeError::Failed(error)) => return Err(error.message),
                Err(_) => return Err("it did not answer in time".to_owned()),
            };
        // Reading the body lets the connection be reused.
        while let Ok(Some(_)) = reply.next().await {}
        let status = reply.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}

fn encode(span: &Span) -> Value {
    const STATUS_UNSET: u8 = 0;
    const STATUS_ERROR: u8 = 2;
    let nanos = |time: Timestamp| (i128::from(time.millis()) * 1_000_000).to_string();
    let parent = (span.context.span != span.id).then(|| format!("{:016x}", span.context.span));
    json!({
        "traceId": format!("{:032x}", span.context.trace),
        "spanId": format!("{:016x}", span.id),
        "parentSpanId": parent.unwrap_or_default(),
        "traceState": span.context.state.as_deref().unwrap_or_default(),
        "name": span.name,
        "kind": span.kind as u8,
        "startTimeUnixNano": nanos(span.start),
        "endTimeUnixNano": nanos(span.end),
        "attributes": attributes(&span.attributes),
        "status": {"code": if span.has_failed { STATUS_ERROR } else { STATUS_UNSET }},
    })
}

fn attributes(pairs: &[(impl AsRef<str>, String)]) -> Value {
    let encoded = pairs.iter().map(|(key, text)| (key.as_ref(), json!({"stringValue": text})));
    encoded.map(|(key, value)| json!({"key": key, "value": value})).collect()
}
