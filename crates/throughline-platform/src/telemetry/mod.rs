//! Metrics and trace spans. Nothing here changes what the host does.

pub mod metrics;
mod otlp;
mod spans;

use self::metrics::Metrics;
pub use self::otlp::{Collector, Exporter};
pub use self::spans::{Sampler, Span, SpanKind, Traced, Tracer, run_span_id, span_id};

#[derive(Default)]
pub struct Telemetry {
    pub metrics: Metrics,
    /// `None` unless spans are exported.
    pub tracer: Option<Tracer>,
}

impl Telemetry {
    /// The tracer, if it records this trace.
    pub fn recording(&self, context: &throughline_protocol::TraceContext) -> Option<&Tracer> {
        self.tracer.as_ref().filter(|tracer| tracer.records(context))
    }
}
