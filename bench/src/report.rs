//! What a pass measured, and the table that sums the passes up.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::Options;
use crate::case::Case;
use crate::load::Sample;
use crate::usage::Usage;
use crate::workloads::growth::Cost;

/// What a workload measured. A figure that does not apply to it is absent.
#[derive(Default)]
pub struct Work {
    pub per_second: Option<f64>,
    pub p50: Option<Duration>,
    pub p99: Option<Duration>,
    /// The runs or events in the database, those of the warm-up included. Zero if they differ in
    /// kind or some were pruned, so that no cost can be given for one.
    pub stored: usize,
    /// Figures of this workload alone, each with its name and unit.
    pub others: Vec<(&'static str, f64)>,
    /// For each kind of input, the cost at its usual size and at ten times that.
    pub growth: Vec<[Cost; 2]>,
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
            ..Self::default()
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

pub type Figure = fn(&Pass) -> Option<f64>;

pub const RATE: Figure = |pass| pass.work.per_second;
pub const P50: Figure = |pass| pass.work.p50.map(millis);
pub const P99: Figure = |pass| pass.work.p99.map(millis);
pub const PEAK: Figure = |pass| Some(mebibytes(pass.peak_kib));
pub const HOST_CPU: Figure = |pass| pass.micros(pass.usage.host_cpu);

/// The table's figures, each with its title and its number of decimals.
const COLUMNS: [(&str, usize, Figure); 9] = [
    ("Jobs/s", 0, RATE),
    ("p50 ms", 2, P50),
    ("p99 ms", 2, P99),
    ("Idle MiB", 1, |pass| Some(mebibytes(pass.idle_kib))),
    ("Peak MiB", 1, PEAK),
    ("Disk KB a job", 2, |pass| pass.kilobytes(pass.disk_bytes)),
    ("WAL KB a job", 2, |pass| pass.kilobytes(pass.usage.wal_bytes?)),
    ("Host CPU µs a job", 0, HOST_CPU),
    ("Database CPU µs a job", 0, |pass| pass.micros(pass.usage.database_cpu?)),
];

pub fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

pub fn mebibytes(kib: u64) -> f64 {
    kib as f64 / 1024.0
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

/// One figure over a case's passes.
#[derive(Clone, Copy)]
pub struct Spread {
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

impl Spread {
    pub fn of(passes: &[Pass], figure: impl Fn(&Pass) -> Option<f64>) -> Option<Self> {
        let mut figures: Vec<_> = passes.iter().filter_map(figure).collect();
        figures.sort_by(f64::total_cmp);
        let (min, max) = (*figures.first()?, *figures.last()?);
        let median = figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2]);
        Some(Self { min, median, max })
    }

    fn cell(self, decimals: usize) -> String {
        let Self { min, median, max } = self;
        match min < max {
            true => format!("{median:.decimals$} ({min:.decimals$}–{max:.decimals$})"),
            false => format!("{median:.decimals$}"),
        }
    }
}

pub struct Row {
    pub case: Case,
    clients: usize,
    /// `None` once a pass has failed.
    pub passes: Option<Vec<Pass>>,
}

/// Displays as a Markdown table.
pub struct Results {
    pub rows: Vec<Row>,
}

impl Results {
    pub fn new(options: &Options) -> Self {
        let row = |case: Case| Row {
            case,
            clients: case.workload.clients(options),
            passes: Some(Vec::new()),
        };
        Self { rows: options.cases().map(row).collect() }
    }

    pub fn has_failure(&self) -> bool {
        self.rows.iter().any(|row| row.passes.is_none())
    }

    /// One figure of the case with this name, or `None` if it was not measured.
    pub fn spread(&self, case: &str, figure: Figure) -> Option<Spread> {
        let row = self.rows.iter().find(|row| row.case.to_string() == case)?;
        Spread::of(row.passes.as_ref()?, figure)
    }
}

pub fn caption(Options { passes, seconds, nodes, size, .. }: &Options) -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!(
        "Cores: {cores}; passes: {passes} of {seconds} s; size: {size}; nodes on PostgreSQL: {nodes}.\n\
         Each cell is the median (min–max) of the passes. Memory is one node's.\n"
    )
}

impl Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Case | Clients | {} | Also |",
            COLUMNS.map(|(title, ..)| title).join(" | ")
        )?;
        writeln!(f, "|---|---:|{}---|", "---:|".repeat(COLUMNS.len()))?;
        for Row { case, clients, passes } in &self.rows {
            let Some(passes) = passes else {
                writeln!(f, "| {case} | FAILED |{}", " |".repeat(COLUMNS.len() + 1))?;
                continue;
            };
            let cells = COLUMNS.map(|(_, decimals, figure)| {
                Spread::of(passes, figure).map(|spread| spread.cell(decimals)).unwrap_or_default()
            });
            writeln!(f, "| {case} | {clients} | {} | {} |", cells.join(" | "), others(passes))?;
        }
        Ok(())
    }
}

fn others(passes: &[Pass]) -> String {
    let names = passes.iter().take(1).flat_map(|pass| &pass.work.others);
    let cells = names.enumerate().filter_map(|(index, (name, _))| {
        let spread = Spread::of(passes, |pass| Some(pass.work.others.get(index)?.1))?;
        Some(format!("{name}: {}", spread.cell(1)))
    });
    cells.collect::<Vec<_>>().join("; ")
}
