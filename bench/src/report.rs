//! What a pass measured, and the table that sums the passes up.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::Options;
use crate::load::Sample;
use crate::usage::Usage;
use crate::workloads::Workload;

/// What a workload measured. A figure that does not apply to it is absent.
#[derive(Default)]
pub struct Work {
    pub per_second: Option<f64>,
    pub p50: Option<Duration>,
    pub p99: Option<Duration>,
    /// The runs or events in the database, those of the warm-up included.
    pub stored: usize,
}

impl Work {
    /// The rate is taken from the first start to the last end.
    pub fn of<T>(samples: &[Sample<T>], stored: usize) -> Self {
        let first = samples.iter().map(|sample| sample.started).min();
        let last = samples.iter().map(|sample| sample.ended).max();
        let span = first.zip(last).map(|(first, last)| last - first);
        let mut latencies: Vec<_> =
            samples.iter().map(|sample| sample.ended - sample.started).collect();
        latencies.sort_unstable();
        let percentile = |percent: usize| {
            let rank = (latencies.len() * percent).div_ceil(100);
            latencies.get(rank.checked_sub(1)?).copied()
        };
        Self {
            per_second: span.map(|span| samples.len() as f64 / span.as_secs_f64()),
            p50: percentile(50),
            p99: percentile(99),
            stored,
        }
    }
}

pub struct Pass {
    pub work: Work,
    pub usage: Usage,
    pub idle_kib: u64,
    pub peak_kib: u64,
    pub disk_bytes: u64,
}

struct Column {
    title: &'static str,
    decimals: usize,
    figure: fn(&Pass) -> Option<f64>,
}

const COLUMNS: [Column; 9] = [
    Column { title: "Jobs/s", decimals: 0, figure: |pass| pass.work.per_second },
    Column { title: "p50 ms", decimals: 2, figure: |pass| pass.work.p50.map(millis) },
    Column { title: "p99 ms", decimals: 2, figure: |pass| pass.work.p99.map(millis) },
    Column { title: "Idle MiB", decimals: 1, figure: |pass| Some(pass.idle_kib as f64 / 1024.0) },
    Column { title: "Peak MiB", decimals: 1, figure: |pass| Some(pass.peak_kib as f64 / 1024.0) },
    Column { title: "Disk KB a job", decimals: 2, figure: |pass| pass.kilobytes(pass.disk_bytes) },
    Column {
        title: "WAL KB a job",
        decimals: 2,
        figure: |pass| pass.kilobytes(pass.usage.wal_bytes?),
    },
    Column {
        title: "Host CPU µs a job",
        decimals: 0,
        figure: |pass| pass.micros(pass.usage.host_cpu),
    },
    Column {
        title: "Database CPU µs a job",
        decimals: 0,
        figure: |pass| pass.micros(pass.usage.database_cpu?),
    },
];

fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

impl Pass {
    fn each(&self, total: f64) -> Option<f64> {
        (self.work.stored > 0).then(|| total / self.work.stored as f64)
    }

    fn kilobytes(&self, bytes: u64) -> Option<f64> {
        self.each(bytes as f64 / 1000.0)
    }

    fn micros(&self, time: Duration) -> Option<f64> {
        self.each(time.as_secs_f64() * 1e6)
    }
}

impl Column {
    fn cell(&self, passes: &[Pass]) -> String {
        let mut figures: Vec<_> = passes.iter().filter_map(self.figure).collect();
        figures.sort_by(f64::total_cmp);
        let decimals = self.decimals;
        match figures.as_slice() {
            [] => String::new(),
            [only] => format!("{only:.decimals$}"),
            [min, .., max] => {
                let median = figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2]);
                format!("{median:.decimals$} ({min:.decimals$}–{max:.decimals$})")
            }
        }
    }
}

/// Displays as Markdown.
pub struct Table {
    caption: String,
    rows: Vec<String>,
}

impl Table {
    pub fn new(options: &Options) -> Self {
        let Options { passes, seconds, nodes, events, .. } = options;
        let database = if options.db.is_some() { "PostgreSQL" } else { "SQLite" };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let caption = format!(
            "{database}; nodes: {nodes}; cores: {cores}; passes: {passes} of {seconds} s; backlog: \
             {events} events.\nEach cell is the median (min–max) of the passes. Memory is one node's."
        );
        Self { caption, rows: Vec::new() }
    }

    pub fn add(&mut self, workload: Workload, clients: u32, passes: &[Pass]) {
        let cells = COLUMNS.map(|column| column.cell(passes)).join(" | ");
        self.rows.push(format!("| {workload} | {clients} | {cells} |"));
    }

    pub fn add_failure(&mut self, workload: Workload) {
        self.rows.push(format!("| {workload} | FAILED |{}", " |".repeat(COLUMNS.len())));
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.caption)?;
        writeln!(f, "| Workload | Clients | {} |", COLUMNS.map(|column| column.title).join(" | "))?;
        writeln!(f, "|---|---:|{}", "---:|".repeat(COLUMNS.len()))?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))
    }
}
