//! The Prometheus metrics. Every series is created at start-up, so no request can add one or put a
//! name into a label, and counting needs no lookup in a shared map.

use std::fmt::{self, Display};
use std::time::Duration;

pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::encoding::prometheus_text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
use throughline_protocol::{RunStatus, wire_enum};
use throughline_store::{AttemptOutcome, CommitError, Committed, Expected, Write};

use crate::budget::Budget;

const PREFIX: &str = "throughline";

const COMMIT_SECONDS_BUCKETS: [f64; 14] =
    [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

const RUN_OUTCOMES: [RunStatus; 3] =
    [RunStatus::Completed, RunStatus::Failed, RunStatus::Cancelled];

wire_enum! {
    enum CommitOutcome { Committed = "committed", Conflict = "conflict", Failed = "failed", }
}

wire_enum! {
    pub enum CallOutcome { Succeeded = "succeeded", BadStatus = "bad_status", Failed = "failed", }
}
wire_enum! {
    /// A group of routes.
    pub enum Surface {
        OpenWop = "openwop", Eep = "eep", Api = "api", Hooks = "hooks", Console = "console",
        Probes = "probes",
    }
}
wire_enum! {
    /// The class of an HTTP status. 429 and 503 signal overload, so they are counted separately.
    pub enum StatusClass {
        Informational = "1xx", Success = "2xx", Redirect = "3xx", ClientError = "4xx",
        RateLimited = "429", ServerError = "5xx", Unavailable = "503",
    }
}

impl From<u16> for StatusClass {
    fn from(status: u16) -> Self {
        match status {
            429 => Self::RateLimited,
            503 => Self::Unavailable,
            ..200 => Self::Informational,
            200..300 => Self::Success,
            300..400 => Self::Redirect,
            400..500 => Self::ClientError,
            500.. => Self::ServerError,
        }
    }
}

type Labels = Vec<(&'static str, String)>;

/// A handle to each counter of a family, by label value. It is read without taking a lock.
pub struct Counters<L>(Vec<(L, Counter)>);

impl<L: PartialEq> Counters<L> {
    pub fn inc(&self, labels: L) {
        if let Some((_, counter)) = self.0.iter().find(|(own, _)| *own == labels) {
            counter.inc();
        }
    }
}

impl<L: Copy + Display> Counters<L> {
    fn by_outcome(family: Family<Labels, Counter>, outcomes: &[L]) -> Self {
        let series = |outcome: &L| {
            (*outcome, family.get_or_create_owned(&vec![("outcome", outcome.to_string())]))
        };
        Self(outcomes.iter().map(series).collect())
    }
}

impl<A: Copy + Display, B: Copy + Display> Counters<(A, B)> {
    fn by_pair(
        family: Family<Labels, Counter>,
        (first, firsts): (&'static str, &[A]),
        (second, seconds): (&'static str, &[B]),
    ) -> Self {
        let series = |(a, b): (A, B)| {
            let labels = vec![(first, a.to_string()), (second, b.to_string())];
            ((a, b), family.get_or_create_owned(&labels))
        };
        let pairs = firsts.iter().flat_map(|a| seconds.iter().map(|b| (*a, *b)));
        Self(pairs.map(series).collect())
    }
}

pub struct Metrics {
    pub calls_deferred: Counter,
    pub calls_dispatched: Counter,
    pub log_bytes_loaded: Counter,
    pub deliveries: Counters<AttemptOutcome>,
    pub requests: Counters<(Surface, StatusClass)>,
    pub requests_shed: Counter,
    pub spans_dropped: Counter,
    calls: Family<Labels, Counter>,
    commit_seconds: Histogram,
    commits: Counters<CommitOutcome>,
    runs_started: Counter,
    runs_ended: Counters<RunStatus>,
    memory_capacity: Family<Labels, Gauge>,
    memory_used: Family<Labels, Gauge>,
    memory_waiters: Family<Labels, Gauge>,
    registry: Registry,
}

impl Default for Metrics {
    fn default() -> Self {
        /// The library appends `_total` to a counter's name, and a full stop to the help.
        fn new<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }

        let mut registry = Registry::with_prefix(PREFIX);
        let commit_seconds = Histogram::new(COMMIT_SECONDS_BUCKETS);
        let help = "From handing the store a change until its answer";
        registry.register("commit_seconds", help, commit_seconds.clone());
        let r = &mut registry;
        Self {
            commit_seconds,
            commits: Counters::by_outcome(
                new(r, "commits", "Changes handed to the store"),
                CommitOutcome::ALL,
            ),
            runs_started: new(r, "runs_started", "Runs created"),
            runs_ended: Counters::by_outcome(new(r, "runs_ended", "Runs ended"), &RUN_OUTCOMES),
            calls: new(r, "calls", "Attempts at steps' calls"),
            calls_deferred: new(r, "calls_deferred", "Calls that had to wait for a slot"),
            calls_dispatched: new(r, "calls_dispatched", "Those of them that have got one"),
            log_bytes_loaded: new(r, "log_bytes_loaded", "What was read to load runs"),
            deliveries: Counters::by_outcome(
                new(r, "deliveries", "Attempts at webhooks"),
                AttemptOutcome::ALL,
            ),
            requests: Counters::by_pair(
                new(r, "requests", "HTTP requests answered"),
                ("surface", Surface::ALL),
                ("status", StatusClass::ALL),
            ),
            requests_shed: new(r, "requests_shed", "Requests refused as overload"),
            spans_dropped: new(r, "spans_dropped", "Spans that no collector took"),
            memory_capacity: new(r, "memory_capacity_bytes", "A pool's part of the budget"),
            memory_used: new(r, "memory_used_bytes", "What a pool's permits hold"),
            memory_waiters: new(r, "memory_waiters", "Work that waits for a pool's permit"),
            registry,
        }
    }
}

/// The runs that a write starts and ends. They are counted only if it commits.
pub(crate) struct RunCounts {
    started: u64,
    ended: Vec<RunStatus>,
}

impl RunCounts {
    pub fn of(write: &Write) -> Self {
        let mut counts = Self { started: 0, ended: Vec::new() };
        for run in write.runs() {
            counts.started += u64::from(matches!(run.expected, Expected::New { .. }));
            // A write to a run that had already ended holds only private records.
            if run.progress.status.is_terminal() && run.records.events() > 0 {
                counts.ended.push(run.progress.status);
            }
        }
        counts
    }
}

impl Metrics {
    /// The counters of calls, for these kinds of step.
    pub fn calls(&self, kinds: &[&'static str]) -> Counters<(&'static str, CallOutcome)> {
        Counters::by_pair(self.calls.clone(), ("kind", kinds), ("outcome", CallOutcome::ALL))
    }

    pub(crate) fn count_commit(
        &self,
        result: &Result<Committed, CommitError>,
        runs: RunCounts,
        time: Duration,
    ) {
        self.commit_seconds.observe(time.as_secs_f64());
        self.commits.inc(match result {
            Ok(_) => CommitOutcome::Committed,
            Err(CommitError::Conflict(_)) => CommitOutcome::Conflict,
            Err(CommitError::Store(_)) => CommitOutcome::Failed,
        });
        if result.is_ok() {
            self.runs_started.inc_by(runs.started);
            runs.ended.into_iter().for_each(|status| self.runs_ended.inc(status));
        }
    }

    /// Begins the response to a scrape. The caller adds the gauges that only it can read.
    pub fn scrape(&self, budget: &Budget) -> Scrape<'_> {
        for (name, pool) in budget.pools() {
            let (labels, usage) = (vec![("pool", name.to_owned())], pool.usage());
            self.memory_capacity.get_or_create(&labels).set(usage.capacity as i64);
            self.memory_used.get_or_create(&labels).set(usage.used as i64);
            self.memory_waiters.get_or_create(&labels).set(usage.waiters as i64);
        }
        Scrape { metrics: &self.registry, gauges: Registry::with_prefix(PREFIX) }
    }
}

/// Displays in Prometheus's text format, whose media type is [`CONTENT_TYPE`].
pub struct Scrape<'a> {
    metrics: &'a Registry,
    gauges: Registry,
}

impl Scrape<'_> {
    pub fn gauge<N>(&mut self, name: &str, help: &str, value: N)
    where
        ConstGauge<N>: Metric,
    {
        self.gauges.register(name, help, ConstGauge::new(value));
    }
}

impl Display for Scrape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        encode(f, self.metrics)?;
        encode(f, &self.gauges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_holds_all_that_is_at_or_below_its_bound() {
        let metrics = Metrics::default();
        for micros in [250, 251, 60_000_000] {
            metrics.commit_seconds.observe(Duration::from_micros(micros).as_secs_f64());
        }
        let text = metrics.scrape(&Budget::default()).to_string();
        for line in [
            "_bucket{le=\"0.00025\"} 1\n",
            "_bucket{le=\"0.0005\"} 2\n",
            "_bucket{le=\"10\"} 2\n",
            "_bucket{le=\"+Inf\"} 3\n",
            "_sum 60.000501\n",
            "_count 3\n",
        ] {
            assert!(text.contains(line), "{line} is not in {text}");
        }
    }
}
