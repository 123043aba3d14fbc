//! Trace spans, sampling and context propagation. A run's span can begin in one process and end in
//! another, so a span is built only at its end, and its id is derived from the log.

use async_trait::async_trait;
use http::HeaderValue;
use throughline_protocol::{Timestamp, TraceContext};
use throughline_store::digest;
use tokio::sync::mpsc;

use crate::World;
use crate::egress::{Egress, EgressError, Request, ResponseStream};
use crate::world::Random;

pub struct Span {
    /// The parent span. A context that names this span itself makes it a root.
    pub context: TraceContext,
    pub id: u64,
    pub name: String,
    pub kind: SpanKind,
    pub start: Timestamp,
    pub end: Timestamp,
    /// Ids and outcomes, and never users' data.
    pub attributes: Vec<(&'static str, String)>,
    pub has_failed: bool,
}

/// Numbered as in OTLP.
#[derive(Clone, Copy)]
pub enum SpanKind {
    Internal = 1,
    Client = 3,
}

pub fn span_id(parts: &[&[u8]]) -> u64 {
    (u128::from_be_bytes(digest(parts)) as u64).max(1)
}

pub fn run_span_id(key: i64, salt: i64) -> u64 {
    span_id(&[&key.to_be_bytes(), &salt.to_be_bytes()])
}

#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    /// The share of traces to record, from 0 to 1.
    pub ratio: f64,
    /// Whether the caller's sampling flag overrides the ratio.
    pub follows_caller: bool,
}

impl Sampler {
    fn samples(self, trace: u128) -> bool {
        // Only the last seven bytes of an id are sure to be random.
        const IDS: u64 = 1 << 56;
        trace as u64 % IDS < (self.ratio * IDS as f64) as u64
    }
}

pub struct Tracer {
    pub(super) sampler: Sampler,
    pub(super) spans: mpsc::Sender<Span>,
}

impl Tracer {
    /// A new trace, whose root is the span `root`.
    pub fn begin(&self, root: u64, random: &Random) -> TraceContext {
        let trace = u128::from_be_bytes(random.bytes()).max(1);
        TraceContext { trace, span: root, flags: self.sampler.samples(trace).into(), state: None }
    }

    pub(super) fn records(&self, context: &TraceContext) -> bool {
        match self.sampler.follows_caller {
            true => context.flags & TraceContext::SAMPLED != 0,
            false => self.sampler.samples(context.trace),
        }
    }
}

impl World {
    /// Queues a span for export. It never waits: if the queue is full, the span is dropped.
    pub fn export(&self, span: Span) {
        if let Some(tracer) = &self.telemetry.tracer
            && tracer.spans.try_send(span).is_err()
        {
            self.telemetry.metrics.spans_dropped.inc();
        }
    }
}

/// An [`Egress`] that adds a trace context to each request that has none.
pub struct Traced<'a>(pub &'a dyn Egress, pub Option<&'a TraceContext>);

#[async_trait]
impl Egress for Traced<'_> {
    async fn open(&self, mut request: Request) -> Result<ResponseStream, EgressError> {
        if let Some(context) = self.1.filter(|_| !request.headers.contains_key("traceparent")) {
            let parent = context.to_string();
            for (name, text) in
                [("traceparent", Some(&*parent)), ("tracestate", context.state.as_deref())]
            {
                if let Some(value) = text.and_then(|text| HeaderValue::from_str(text).ok()) {
                    request.headers.entry(name).or_insert(value);
                }
            }
        }
        self.0.open(request).await
    }
}
