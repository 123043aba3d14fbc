//! The workloads, by name. The README describes each.

mod awaited_events;
mod console;
mod deliveries;
mod events;
mod files;
mod flood;
pub mod growth;
mod heavy;
pub mod payloads;
mod rate_limit;
mod readers;
pub mod runs;
mod search;
mod soak;
mod steps;
mod stored;
mod subscription;

use std::fmt::{self, Display};

use anyhow::{Context, Result};
use clap::ValueEnum;

use self::heavy::{interference, loops, many_runs, runaway, subscribers};
use crate::Options;
use crate::cluster::Cluster;
use crate::lists::{List, Shape};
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
    W4Subjects,
    Direct,
    Hanging,
    Backlog,
    Recovery,
    Sse,
    History,
    Streams,
    Waiting,
    EventFew,
    EventMany,
    Stored,
    StoredTenth,
    Soak,
    Flood,
    Loop1k,
    Loop10k,
    Scripts,
    Console,
    Search,
    FileLarge,
    FileSmall,
    RateLimit,
    RateLimitHigh,
    Growth,
    #[value(name = "records-20k")]
    Records20k,
    #[value(name = "records-200k")]
    Records200k,
    #[value(name = "strings-20k")]
    Strings20k,
    #[value(name = "strings-200k")]
    Strings200k,
    #[value(name = "deep-20k")]
    Deep20k,
    #[value(name = "deep-200k")]
    Deep200k,
    #[value(name = "numbers-20k")]
    Numbers20k,
    #[value(name = "numbers-200k")]
    Numbers200k,
    #[value(name = "masked-20k")]
    Masked20k,
    #[value(name = "masked-200k")]
    Masked200k,
    Waking,
    Queued,
    Triggered,
    Takeover,
    HangingLarge,
    HangingMany,
    Runaway,
    RunawayCancel,
    Repeat100,
    Repeat1k,
    Posts,
    PostsCollect,
    Polls,
    PollsCollect,
    SlowOrigin,
    ApprovalsSmall,
    ApprovalsLarge,
    ShortSleep,
}

impl Workload {
    pub fn clients(self, options: &Options) -> usize {
        use Workload::*;
        match self {
            Idle => 0,
            W3 | Backlog | Recovery | History | Search | Loop1k | Loop10k | Scripts | Growth
            | FileLarge => 1,
            Waking | Triggered | Takeover | Runaway | RunawayCancel | Repeat100 | Repeat1k
            | Posts | PostsCollect | Polls | PollsCollect | ApprovalsSmall | ApprovalsLarge
            | ShortSleep => 1,
            Streams => 10_000,
            _ => options.clients.into(),
        }
    }

    /// The nodes of a workload that is about a cluster, and so runs only on PostgreSQL.
    pub fn nodes(self) -> Option<usize> {
        matches!(self, Self::Takeover | Self::RateLimit | Self::RateLimitHigh).then_some(3)
    }

    /// What a payload job passes on.
    pub fn list(self) -> Option<List> {
        let (shape, bytes) = match self {
            Self::Records20k => (Shape::Records, 20_000),
            Self::Records200k => (Shape::Records, 200_000),
            Self::Strings20k => (Shape::Strings, 20_000),
            Self::Strings200k => (Shape::Strings, 200_000),
            Self::Deep20k => (Shape::Deep, 20_000),
            Self::Deep200k => (Shape::Deep, 200_000),
            Self::Numbers20k => (Shape::Numbers, 20_000),
            Self::Numbers200k => (Shape::Numbers, 200_000),
            _ => return None,
        };
        Some(List { shape, bytes })
    }

    pub async fn run(self, cluster: &mut Cluster, options: &Options) -> Result<Work> {
        let mut connections = cluster.connect(self.clients(options)).await?;
        let (clients, duration) = (&mut connections[..], options.duration());
        let size = options.size as usize;
        let scale = |full: usize| (full * size).div_ceil(1_000_000);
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
            Self::W4Subjects => deliveries::with_subjects(cluster, clients.len(), duration).await,
            Self::Direct => deliveries::direct(clients.len(), duration).await,
            Self::Hanging => deliveries::beside_hanging(cluster, clients, duration).await,
            Self::Backlog => deliveries::backlog(cluster, size, false).await,
            Self::Recovery => deliveries::backlog(cluster, size / 5, true).await,
            Self::Sse => readers::live(cluster, clients, duration).await,
            Self::History => readers::history(cluster, size).await,
            Self::Streams => readers::open_streams(cluster, connections).await,
            Self::Waiting => stored::waiting(cluster, clients, size).await,
            Self::EventFew => awaited_events::among(cluster, clients, 100).await,
            Self::EventMany => awaited_events::among(cluster, clients, scale(100_000)).await,
            Self::Stored => stored::under_retention(cluster, clients, duration, size).await,
            Self::StoredTenth => {
                stored::under_retention(cluster, clients, duration, size / 10).await
            }
            Self::Soak => soak::soak(cluster, clients.len(), duration).await,
            Self::Flood => flood::beside_flood(cluster, clients, duration).await,
            Self::Loop1k => steps::for_each(cluster, clients, duration, 1000).await,
            Self::Loop10k => steps::for_each(cluster, clients, duration, 10_000).await,
            Self::Console => console::pages(cluster, clients, duration, size).await,
            Self::Search => search::among(cluster, duration, size).await,
            Self::FileLarge => files::large(cluster, scale(500_000_000)).await,
            Self::FileSmall => files::small(cluster, clients, duration).await,
            Self::RateLimit => rate_limit::shared(cluster, clients, duration, 5).await,
            Self::RateLimitHigh => rate_limit::shared(cluster, clients, duration, 500).await,
            Self::Growth => growth::measure(cluster).await,
            Self::Scripts => steps::scripts(cluster, clients, duration).await,
            Self::Records20k
            | Self::Records200k
            | Self::Strings20k
            | Self::Strings200k
            | Self::Deep20k
            | Self::Deep200k
            | Self::Numbers20k
            | Self::Numbers200k => {
                let list = self.list().context("the workload has no list")?;
                payloads::relay(cluster, clients, duration, list).await
            }
            Self::Masked20k => payloads::masked(cluster, clients, duration, 20_000).await,
            Self::Masked200k => payloads::masked(cluster, clients, duration, 200_000).await,
            Self::Waking => many_runs::waking(cluster, clients, scale(300)).await,
            Self::Queued => many_runs::queued(cluster, clients, scale(20_000)).await,
            Self::Triggered => many_runs::triggered(cluster, scale(200_000)).await,
            Self::Takeover => many_runs::takeover(cluster, scale(120)).await,
            Self::HangingLarge => {
                subscribers::hanging(cluster, clients, duration, scale(300), 1_000_000).await
            }
            Self::HangingMany => {
                subscribers::hanging(cluster, clients, duration, scale(2600), 10).await
            }
            Self::Runaway => runaway::to_its_end(cluster, scale(10).max(2)).await,
            Self::RunawayCancel => runaway::cancelled(cluster, scale(10_000)).await,
            Self::Repeat100 => loops::delayed(cluster, clients, 100).await,
            Self::Repeat1k => loops::delayed(cluster, clients, 1000).await,
            Self::Posts => loops::posts(cluster, scale(20_000), false).await,
            Self::PostsCollect => loops::posts(cluster, scale(20_000), true).await,
            Self::Polls => loops::polls(cluster, scale(500), false).await,
            Self::PollsCollect => loops::polls(cluster, scale(500), true).await,
            Self::SlowOrigin => interference::slow_origin(cluster, clients, scale(5000)).await,
            Self::ApprovalsSmall => interference::approvals(cluster, 1000).await,
            Self::ApprovalsLarge => interference::approvals(cluster, 1_000_000).await,
            Self::ShortSleep => interference::short_sleep(cluster, clients, scale(10)).await,
        }
    }
}

impl Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
