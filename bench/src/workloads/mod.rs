//! The workloads, by name. The README describes each.

mod console;
mod deliveries;
mod events;
mod flood;
pub mod growth;
mod readers;
pub mod runs;
mod soak;
mod steps;
mod stored;
mod subscription;

use std::fmt::{self, Display};

use anyhow::Result;
use clap::ValueEnum;

use crate::Options;
use crate::cluster::Cluster;
use crate::report::Work;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    Idle,
    W1,
    W1Protocol,
    W2,
    W2Tenants,
    W3,
    W4,
    W4Entities,
    Direct,
    Hanging,
    Backlog,
    Sse,
    History,
    Streams,
    Waiting,
    Stored,
    StoredTenth,
    Soak,
    Flood,
    Loop1k,
    Loop10k,
    Scripts,
    Console,
    Growth,
}

impl Workload {
    pub fn clients(self, options: &Options) -> usize {
        use Workload::*;
        match self {
            Idle => 0,
            W3 | Backlog | History | Loop1k | Loop10k | Scripts | Growth => 1,
            Streams => 10_000,
            _ => options.clients.into(),
        }
    }

    pub async fn run(self, cluster: &mut Cluster, options: &Options) -> Result<Work> {
        let mut connections = cluster.connect(self.clients(options)).await?;
        let (clients, duration) = (&mut connections[..], options.duration());
        let size = options.size as usize;
        match self {
            Self::Idle => {
                tokio::time::sleep(duration).await;
                Ok(Work::default())
            }
            Self::W1 | Self::W3 => runs::no_ops(cluster, clients, duration).await,
            Self::W1Protocol => runs::no_ops_by_protocol(cluster, clients, duration).await,
            Self::W2 => runs::http_calls(cluster, clients, duration, 1).await,
            Self::W2Tenants => runs::http_calls(cluster, clients, duration, 20).await,
            Self::W4 => deliveries::throughput(cluster, clients.len(), duration, 1).await,
            Self::W4Entities => {
                deliveries::throughput(cluster, clients.len(), duration, 5000).await
            }
            Self::Direct => deliveries::direct(clients.len(), duration).await,
            Self::Hanging => deliveries::beside_hanging(cluster, clients, duration).await,
            Self::Backlog => deliveries::backlog(cluster, size).await,
            Self::Sse => readers::live(cluster, clients, duration).await,
            Self::History => readers::history(cluster, size).await,
            Self::Streams => readers::open_streams(cluster, connections).await,
            Self::Waiting => stored::waiting(cluster, clients, size).await,
            Self::Stored => stored::under_retention(cluster, clients, duration, size).await,
            Self::StoredTenth => {
                stored::under_retention(cluster, clients, duration, size / 10).await
            }
            Self::Soak => soak::soak(cluster, clients.len(), duration).await,
            Self::Flood => flood::beside_flood(cluster, clients, duration).await,
            Self::Loop1k => steps::for_each(cluster, clients, duration, 1000).await,
            Self::Loop10k => steps::for_each(cluster, clients, duration, 10_000).await,
            Self::Console => console::pages(cluster, clients, duration, size).await,
            Self::Growth => growth::measure(cluster).await,
            Self::Scripts => steps::scripts(cluster, clients, duration).await,
        }
    }
}

impl Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
