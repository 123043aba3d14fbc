//! Counts, and Prometheus's text format for them. Every label's values are fixed here, so no
//! request can add a series or put a name into one, and to count is one atomic addition.

use std::fmt::{Display, Write as _};
use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use throughline_protocol::{RunStatus, wire_enum};
use throughline_store::{CommitError, Committed, Expected, Verdict, Write};

use crate::budget::{Budget, Usage};

/// The values that one label can have.
pub trait Label: Copy + Display + 'static {
    const NAME: &str;
    const VALUES: &[Self];

    fn index(self) -> usize;
}

macro_rules! labels {
    ($($type:ident = $name:literal,)+) => {$(
        impl Label for $type {
            const NAME: &str = $name;
            const VALUES: &[Self] = Self::ALL;

            fn index(self) -> usize {
                self as usize
            }
        }
    )+};
}

wire_enum! {
    pub enum CommitOutcome { Committed = "committed", Conflict = "conflict", Failed = "failed", }
}
wire_enum! {
    pub enum RunOutcome { Completed = "completed", Failed = "failed", Cancelled = "cancelled", }
}
wire_enum! {
    pub enum CallKind {
        Http = "http", Ai = "ai", Script = "script", Publish = "publish", Workflow = "workflow",
    }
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
    /// A status's class, but for the two that mean load.
    pub enum StatusClass {
        Switching = "1xx", Success = "2xx", Redirect = "3xx", Refused = "4xx", Limited = "429",
        Failed = "5xx", Unavailable = "503",
    }
}

labels! {
    CommitOutcome = "outcome", RunOutcome = "outcome", CallKind = "kind", CallOutcome = "outcome",
    Verdict = "outcome", Surface = "surface", StatusClass = "status",
}

impl From<u16> for StatusClass {
    fn from(status: u16) -> Self {
        match status {
            429 => Self::Limited,
            503 => Self::Unavailable,
            ..200 => Self::Switching,
            200..300 => Self::Success,
            300..400 => Self::Redirect,
            400..500 => Self::Refused,
            500.. => Self::Failed,
        }
    }
}

/// One `T` for each value of a label.
pub struct By<L, T = Counter>(Box<[T]>, PhantomData<L>);

impl<L: Label, T: Default> Default for By<L, T> {
    fn default() -> Self {
        Self(L::VALUES.iter().map(|_| T::default()).collect(), PhantomData)
    }
}

impl<L: Label, T> By<L, T> {
    pub fn of(&self, value: L) -> &T {
        &self.0[value.index()]
    }
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: u64) {
        if count > 0 {
            self.0.fetch_add(count, Relaxed);
        }
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

trait Series {
    fn write(&self, page: &mut Page, name: &str, labels: &[String]);
}

impl Series for Counter {
    fn write(&self, page: &mut Page, name: &str, labels: &[String]) {
        page.sample(name, &labels.join(","), self.get());
    }
}

impl<L: Label, T: Series> Series for By<L, T> {
    fn write(&self, page: &mut Page, name: &str, labels: &[String]) {
        for value in L::VALUES {
            let labels = [labels, &[format!("{}=\"{value}\"", L::NAME)]].concat();
            self.of(*value).write(page, name, &labels);
        }
    }
}

const BOUNDS_MICROS: [u64; 14] = [
    250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000,
    2_500_000, 10_000_000,
];

#[derive(Default)]
struct Histogram {
    buckets: [Counter; BOUNDS_MICROS.len() + 1],
    micros: Counter,
}

impl Histogram {
    fn observe(&self, time: Duration) {
        let micros = time.as_micros() as u64;
        self.buckets[BOUNDS_MICROS.partition_point(|bound| *bound < micros)].add(1);
        self.micros.add(micros);
    }

    fn write(&self, page: &mut Page, name: &str, help: &str) {
        page.family(name, "histogram", help);
        let seconds = |micros| micros as f64 / 1e6;
        let bounds = BOUNDS_MICROS.iter().map(|bound| seconds(*bound).to_string());
        let mut count = 0;
        for (bucket, bound) in self.buckets.iter().zip(bounds.chain(["+Inf".to_owned()])) {
            count += bucket.get();
            page.sample(&format!("{name}_bucket"), &format!("le=\"{bound}\""), count);
        }
        page.sample(&format!("{name}_sum"), "", seconds(self.micros.get()));
        page.sample(&format!("{name}_count"), "", count);
    }
}

#[derive(Default)]
pub struct Metrics {
    commit_time: Histogram,
    commits: By<CommitOutcome>,
    runs_started: Counter,
    runs_ended: By<RunOutcome>,
    pub calls: By<CallKind, By<CallOutcome>>,
    pub calls_deferred: Counter,
    pub calls_dispatched: Counter,
    pub log_bytes_loaded: Counter,
    pub deliveries: By<Verdict>,
    pub requests: By<Surface, By<StatusClass>>,
    pub shed: Counter,
    pub spans_dropped: Counter,
}

/// The runs that a write starts and ends, to be counted if it commits.
#[derive(Default)]
pub(crate) struct RunCounts {
    started: u64,
    ended: [u64; RunOutcome::ALL.len()],
}

impl RunCounts {
    pub fn of(write: &Write) -> Self {
        let mut counts = Self::default();
        for run in write.runs() {
            counts.started += u64::from(matches!(run.expected, Expected::New { .. }));
            let outcome = match run.progress.status {
                RunStatus::Completed => RunOutcome::Completed,
                RunStatus::Failed => RunOutcome::Failed,
                RunStatus::Cancelled => RunOutcome::Cancelled,
                _ => continue,
            };
            // Only private records follow a run's end.
            counts.ended[outcome.index()] += u64::from(run.lines.events() > 0);
        }
        counts
    }
}

impl Metrics {
    pub(crate) fn count_commit(
        &self,
        result: &Result<Committed, CommitError>,
        runs: RunCounts,
        time: Duration,
    ) {
        self.commit_time.observe(time);
        let outcome = match result {
            Ok(_) => CommitOutcome::Committed,
            Err(CommitError::Conflict(_)) => CommitOutcome::Conflict,
            Err(CommitError::Store(_)) => CommitOutcome::Failed,
        };
        self.commits.of(outcome).add(1);
        if result.is_ok() {
            self.runs_started.add(runs.started);
            self.runs_ended.0.iter().zip(runs.ended).for_each(|(counter, runs)| counter.add(runs));
        }
    }

    pub fn page(&self) -> Page {
        let mut page = Page(String::new());
        let help = "From handing the store a change until its answer.";
        self.commit_time.write(&mut page, "commit_seconds", help);
        let counters: [(_, &dyn Series, _); _] = [
            ("commits_total", &self.commits, "Changes handed to the store."),
            ("runs_started_total", &self.runs_started, "Runs created."),
            ("runs_ended_total", &self.runs_ended, "Runs ended."),
            ("calls_total", &self.calls, "Attempts at steps' calls."),
            ("calls_deferred_total", &self.calls_deferred, "Calls that had to wait for a slot."),
            ("calls_dispatched_total", &self.calls_dispatched, "Those of them that have got one."),
            ("log_bytes_loaded_total", &self.log_bytes_loaded, "What was read to load runs."),
            ("deliveries_total", &self.deliveries, "Attempts at webhooks."),
            ("requests_total", &self.requests, "HTTP requests answered."),
            ("requests_shed_total", &self.shed, "Requests refused as overload."),
            ("spans_dropped_total", &self.spans_dropped, "Spans that no collector took."),
        ];
        for (name, series, help) in counters {
            page.family(name, "counter", help);
            series.write(&mut page, name, &[]);
        }
        page
    }
}

/// The answer to a scrape.
pub struct Page(pub String);

impl Page {
    pub fn gauge(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, "gauge", help);
        self.sample(name, "", value);
    }

    pub fn budget(&mut self, budget: &Budget) {
        let pools = budget.pools().map(|(name, pool)| (format!("pool=\"{name}\""), pool.usage()));
        let mut gauge = |name, help, value: fn(&Usage) -> usize| {
            self.family(name, "gauge", help);
            pools.iter().for_each(|(label, usage)| self.sample(name, label, value(usage)));
        };
        gauge("memory_capacity_bytes", "A pool's part of the budget.", |usage| usage.capacity);
        gauge("memory_used_bytes", "What a pool's permits hold.", |usage| usage.used);
        gauge("memory_waiters", "Work that waits for a pool's permit.", |usage| usage.waiters);
    }

    fn family(&mut self, name: &str, kind: &str, help: &str) {
        let _ = writeln!(self.0, "# HELP throughline_{name} {help}");
        let _ = writeln!(self.0, "# TYPE throughline_{name} {kind}");
    }

    fn sample(&mut self, name: &str, labels: &str, value: impl Display) {
        let _ = match labels {
            "" => writeln!(self.0, "throughline_{name} {value}"),
            _ => writeln!(self.0, "throughline_{name}{{{labels}}} {value}"),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_holds_all_that_is_at_or_below_its_bound() {
        let (histogram, mut page) = (Histogram::default(), Page(String::new()));
        for micros in [250, 251, 60_000_000] {
            histogram.observe(Duration::from_micros(micros));
        }
        histogram.write(&mut page, "t", "");
        for line in [
            "_bucket{le=\"0.00025\"} 1\n",
            "_bucket{le=\"0.0005\"} 2\n",
            "_bucket{le=\"10\"} 2\n",
            "_bucket{le=\"+Inf\"} 3\n",
            "_sum 60.000501\n",
            "_count 3\n",
        ] {
            assert!(page.0.contains(line), "{line} is not in {}", page.0);
        }
    }
}
