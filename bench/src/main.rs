//! Measures a Throughline host from outside, over HTTP. The README describes the method.

mod client;
mod cluster;
mod database;
mod load;
mod report;
mod sink;
mod usage;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum, value_parser};
use throughline_testbed::Postgres;
use tokio::signal::unix::{SignalKind, signal};

use cluster::Cluster;
use report::{Pass, Table};
use workloads::Workload;

/// How long a reply, a delivery, a start or a stop may take before the pass fails.
const PATIENCE: Duration = Duration::from_secs(60);

/// Measures a Throughline host, checks its every reply, and prints a Markdown table.
#[derive(Parser)]
#[command(args_override_self = true)]
struct Options {
    /// What to measure [default: everything]
    workloads: Vec<Workload>,
    /// The throughline binary
    #[arg(long, value_name = "PATH")]
    binary: PathBuf,
    /// Where to make each pass's temporary directory
    #[arg(long, value_name = "PATH", default_value_os_t = std::env::temp_dir())]
    dir: PathBuf,
    /// Passes of each workload, each on a fresh database
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=100))]
    passes: u32,
    /// The length of a pass, after its warm-up
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// Concurrent clients; some workloads always have one
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u32).range(1..=4096))]
    clients: u32,
    /// The size of the backlog
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = value_parser!(u32).range(1..=10_000_000))]
    events: u32,
    /// A PostgreSQL server on which each pass may make and drop a database [default: SQLite]
    #[arg(long, value_name = "URL", group = "server")]
    db: Option<String>,
    /// Starts a PostgreSQL server with its default settings, under TMPDIR, and uses that
    #[arg(long, group = "server")]
    postgres: bool,
    /// Hosts to start on that database
    #[arg(long, value_name = "N", default_value_t = 1, requires = "server", value_parser = value_parser!(u32).range(1..=16))]
    nodes: u32,
}

impl Options {
    fn duration(&self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

/// One thread carries the clients and the sinks, which leaves the rest of the machine to the host.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let mut options = Options::parse();
    let server = options.postgres.then(|| Postgres::start(&[], &[]));
    if let Some(server) = &server {
        options.db = Some(format!("postgres://postgres@127.0.0.1:{}/postgres", server.port()));
    }
    // The hanging endpoints hold thousands of connections open.
    rlimit::increase_nofile_limit(1 << 16)?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // Dropping a pass ends its hosts and removes its data.
    tokio::select! {
        code = measure_all(&options) => Ok(code),
        _ = interrupt.recv() => Ok(ExitCode::FAILURE),
        _ = terminate.recv() => Ok(ExitCode::FAILURE),
    }
}

/// A workload that fails a check gets no figures, and the others still run.
async fn measure_all(options: &Options) -> ExitCode {
    let workloads = match options.workloads.as_slice() {
        [] => Workload::value_variants(),
        chosen => chosen,
    };
    let (mut table, mut code) = (Table::new(options), ExitCode::SUCCESS);
    for &workload in workloads {
        match measure(workload, options).await {
            Ok(passes) => table.add(workload, workload.clients(options), &passes),
            Err(error) => {
                eprintln!("error: {workload} failed: {error:#}");
                table.add_failure(workload);
                code = ExitCode::FAILURE;
            }
        }
    }
    print!("{table}");
    code
}

async fn measure(workload: Workload, options: &Options) -> Result<Vec<Pass>> {
    let mut passes = Vec::new();
    for number in 1..=options.passes {
        eprintln!("{workload}: pass {number} of {}", options.passes);
        let cluster = Cluster::start(options).await.context("cannot start the host")?;
        let memory_at_start = cluster.memory()?;
        let usage_at_start = cluster.usage()?;
        let work = workload.run(&cluster, options).await?;
        let usage = cluster.usage()? - usage_at_start;
        let memory_at_end = cluster.memory()?;
        let idle = if workload == Workload::Idle { memory_at_end } else { memory_at_start };
        let disk_bytes = cluster.stop().await?;
        passes.push(Pass {
            work,
            usage,
            idle_kib: idle.now_kib,
            peak_kib: memory_at_end.peak_kib,
            disk_bytes,
        });
    }
    Ok(passes)
}
