//! Measures a Throughline host from outside, over HTTP. The README describes the method.

mod case;
mod chart;
mod client;
mod cluster;
mod database;
mod lists;
mod load;
mod process;
mod ratios;
mod report;
mod restate;
mod selection;
mod sink;
mod usage;
mod watchdog;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::ArgPredicate;
use clap::{Parser, value_parser};
use throughline_testbed::Postgres;
use tokio::signal::unix::{SignalKind, signal};

use case::{Backend, Case};
use report::Results;
use selection::Selection;

/// How long a reply, a delivery, a start or a stop may take before the pass fails.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Measures a Throughline host, checks its every reply, and prints a Markdown table.
#[derive(Parser)]
#[command(args_override_self = true)]
struct Options {
    /// A workload or a group from bench/README.md, on SQLite unless @postgres or @restate follows
    #[arg(value_name = "CASE", default_value = "basic")]
    #[arg(default_value_if("restate", ArgPredicate::IsPresent, "compared"))]
    selections: Vec<Selection>,
    /// The throughline binary
    #[arg(long, value_name = "PATH")]
    binary: PathBuf,
    /// Where to make each pass's temporary directory
    #[arg(long, value_name = "PATH", default_value_os_t = std::env::temp_dir())]
    dir: PathBuf,
    /// Passes of each case, each on fresh data
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=100))]
    passes: u32,
    /// The length of a pass, after its warm-up
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// Concurrent clients; some workloads always have one
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u16).range(1..=4096))]
    clients: u16,
    /// How many events or runs the workloads that store a million have. The heavy ones scale with it
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = value_parser!(u32).range(1000..=10_000_000))]
    size: u32,
    /// A PostgreSQL server on which a pass may make and drop a database [default: a throwaway one, under TMPDIR]
    #[arg(long, value_name = "URL")]
    db: Option<String>,
    /// Hosts to start on PostgreSQL
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=16))]
    nodes: u8,
    /// Where bench/compare has installed Restate
    #[arg(long, value_name = "PATH")]
    restate: Option<PathBuf>,
    /// Draws the rates of runs as an SVG file
    #[arg(long, value_name = "PATH")]
    chart: Option<PathBuf>,
}

impl Options {
    fn cases(&self) -> impl Iterator<Item = Case> {
        self.selections.iter().flat_map(|selection| selection.0.iter().copied())
    }

    fn duration(&self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

/// One thread carries the clients and the sinks, which leaves the rest of the machine to the host.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let mut options = Options::parse();
    let needs_server = options.cases().any(|case| case.backend == Backend::Postgres);
    let server = (needs_server && options.db.is_none()).then(|| Postgres::start(&[], &[]));
    if let Some(server) = &server {
        options.db = Some(format!("postgres://postgres@127.0.0.1:{}/postgres", server.port()));
    }
    // Streams and hanging endpoints hold thousands of connections open.
    rlimit::increase_nofile_limit(1 << 16)?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // Dropping a pass ends its hosts and removes its data.
    let results = tokio::select! {
        results = measure_all(&options) => results,
        _ = interrupt.recv() => return Ok(ExitCode::FAILURE),
        _ = terminate.recv() => return Ok(ExitCode::FAILURE),
    };
    print!("{}\n{results}{}", report::caption(&options), ratios::table(&results));
    print!("{}{}", ratios::payloads(&results), workloads::growth::tables(&results));
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::draw(&results)).context("cannot write the chart")?;
    }
    Ok(if results.has_failure() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Interleaves the cases' passes, so that a slow period of the machine affects all of them. A case
/// that fails a check gets no figures, and the others still run.
async fn measure_all(options: &Options) -> Results {
    let mut results = Results::new(options);
    for number in 1..=options.passes {
        for row in &mut results.rows {
            let Some(passes) = &mut row.passes else { continue };
            eprintln!("{}: pass {number} of {}", row.case, options.passes);
            match row.case.pass(options).await {
                Ok(pass) => passes.push(pass),
                Err(error) => {
                    eprintln!("error: {} failed: {error:#}", row.case);
                    row.passes = None;
                }
            }
        }
    }
    results
}
