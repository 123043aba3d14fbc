//! How many runs have started and ended, by the nodes' metrics. Asking loads no run.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use http::StatusCode;

use crate::TIMEOUT;
use crate::cluster::Cluster;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RunCounts {
    pub started: usize,
    pub completed: usize,
    pub failed: usize,
    pub cancelled: usize,
}

impl RunCounts {
    pub async fn read(cluster: &Cluster) -> Result<Self> {
        let mut sum = Self::default();
        for mut node in cluster.connect_to_each().await? {
            let metrics = node.send(cluster.get("/metrics")?, StatusCode::OK).await?;
            let count = |series: &str| {
                let series = format!("throughline_runs_{series} ");
                let value = metrics.text().lines().find_map(|line| line.strip_prefix(&series));
                anyhow::Ok(
                    value.with_context(|| format!("there is no {series}"))?.parse::<usize>()?,
                )
            };
            let ended = |outcome| count(&format!(r#"ended_total{{outcome="{outcome}"}}"#));
            sum.started += count("started_total")?;
            sum.completed += ended("completed")?;
            sum.failed += ended("failed")?;
            sum.cancelled += ended("cancelled")?;
        }
        Ok(sum)
    }

    /// Polls until the counts pass the test, for as long as they keep changing.
    pub async fn wait_until(cluster: &Cluster, test: impl Fn(Self) -> bool) -> Result<Self> {
        let (mut last, mut last_progress) = (Self::default(), Instant::now());
        loop {
            let counts = Self::read(cluster).await?;
            if test(counts) {
                return Ok(counts);
            }
            if counts != last {
                (last, last_progress) = (counts, Instant::now());
            }
            ensure!(last_progress.elapsed() < TIMEOUT, "the runs have stalled at {counts:?}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub fn ended(self) -> usize {
        self.completed + self.failed + self.cancelled
    }
}

/// Waits until so many runs have completed. No other may have ended.
pub async fn expect_completions(cluster: &Cluster, runs: usize) -> Result<()> {
    let is_decided = |now: RunCounts| now.ended() >= runs || now.ended() > now.completed;
    let counts = RunCounts::wait_until(cluster, is_decided).await?;
    ensure!([counts.completed, counts.ended()] == [runs; 2], "{runs} should complete: {counts:?}");
    Ok(())
}
