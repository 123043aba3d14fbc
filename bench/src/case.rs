//! A workload, and what it is run on.

use std::fmt::{self, Display};

use anyhow::{Context, Result};

use crate::cluster::Cluster;
use crate::database::Database;
use crate::report::Pass;
use crate::workloads::Workload;
use crate::{Options, restate};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Case {
    pub workload: Workload,
    pub backend: Backend,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    Sqlite,
    Postgres,
    Restate,
}

pub const SUFFIXES: [(Backend, &str); 2] =
    [(Backend::Postgres, "@postgres"), (Backend::Restate, "@restate")];

impl Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = SUFFIXES.iter().find(|(backend, _)| *backend == self.backend);
        write!(f, "{}{}", self.workload, suffix.map_or("", |(_, suffix)| suffix))
    }
}

impl Case {
    /// One pass on fresh data, with all its checks.
    pub async fn pass(self, options: &Options) -> Result<Pass> {
        let (database, nodes) = match self.backend {
            Backend::Sqlite => (Database::sqlite(&options.dir)?, 1),
            Backend::Postgres => {
                let server = options.db.as_deref().context("there is no PostgreSQL server")?;
                (Database::postgres(server)?, self.workload.nodes().unwrap_or(options.nodes.into()))
            }
            Backend::Restate => {
                let installed = options.restate.as_deref().context("run it by bench/compare")?;
                return restate::pass(self.workload, installed, options).await;
            }
        };
        let started = Cluster::start(options.binary.clone(), database, nodes).await;
        let mut cluster = started.context("cannot start the host")?;
        let (memory_at_start, usage_at_start) = (cluster.memory()?, cluster.usage()?);
        let watchdog = cluster.watchdog.clone();
        let work = watchdog.guard(self.workload.run(&mut cluster, options)).await?;
        let (memory_at_end, usage) = (cluster.memory()?, cluster.usage()? - usage_at_start);
        let idle = if self.workload == Workload::Idle { memory_at_end } else { memory_at_start };
        let disk_bytes = cluster.stop().await?;
        let (idle_kib, peak_kib) = (idle.now_kib, memory_at_end.peak_kib);
        Ok(Pass { work, usage, idle_kib, peak_kib, disk_bytes })
    }
}
