//! The workloads, by name.

mod deliveries;
mod runs;
mod steps;
mod subscription;

use std::fmt::{self, Display};

use anyhow::Result;
use clap::ValueEnum;

use crate::Options;
use crate::cluster::Cluster;
use crate::report::Work;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    /// No load, for the memory at rest
    Idle,
    /// Start a run of three no-op steps and wait for its end, in one request
    W1,
    /// w1 by OpenWOP: create the run, then read its event stream to the end
    W1Protocol,
    /// w1 with each step posting a small JSON body to a sink
    W2,
    /// w1 with one client
    W3,
    /// Publish 1 KB events, one a request, to one subscribed endpoint
    W4,
    /// 200 events a second to a healthy endpoint, beside 100 that never answer
    Hanging,
    /// Drain the events that were published while a subscription was paused
    Backlog,
    /// One client runs a for_each of 1,000 HTTP calls, 20 at a time
    Loop1k,
    /// loop1k with 10,000 items
    Loop10k,
    /// One client runs a chain of 100 trivial scripts
    Scripts,
}

impl Workload {
    pub fn clients(self, options: &Options) -> u32 {
        match self {
            Self::Idle => 0,
            Self::W3 | Self::Backlog | Self::Loop1k | Self::Loop10k | Self::Scripts => 1,
            _ => options.clients,
        }
    }

    /// One pass, with all its checks.
    pub async fn run(self, cluster: &Cluster, options: &Options) -> Result<Work> {
        let clients = &mut cluster.connect(self.clients(options)).await?;
        let duration = options.duration();
        match self {
            Self::Idle => {
                tokio::time::sleep(duration).await;
                Ok(Work::default())
            }
            Self::W1 | Self::W3 => runs::no_ops(cluster, clients, duration).await,
            Self::W1Protocol => runs::no_ops_by_protocol(cluster, clients, duration).await,
            Self::W2 => runs::http_calls(cluster, clients, duration).await,
            Self::W4 => deliveries::throughput(cluster, clients, duration).await,
            Self::Hanging => deliveries::beside_hanging(cluster, clients, duration).await,
            Self::Backlog => deliveries::backlog(cluster, options.events as usize).await,
            Self::Loop1k => steps::for_each(cluster, clients, duration, 1000).await,
            Self::Loop10k => steps::for_each(cluster, clients, duration, 10_000).await,
            Self::Scripts => steps::scripts(cluster, clients, duration).await,
        }
    }
}

impl Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
