//! A workflow that starts itself several times, and has no base case.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use http::StatusCode;
use serde_json::{Value, json};

use super::cancel;
use super::run_counts::RunCounts;
use crate::cluster::Cluster;
use crate::report::{Work, millis};
use crate::workloads::runs::{put_workflow, start_one};

const MOST_DESCENDANTS: usize = 100_000;

pub async fn to_its_end(cluster: &Cluster, children: usize) -> Result<Work> {
    let (root, start) = (start_root(cluster, children, false).await?, Instant::now());
    let (runs, stopped) = all_stop(cluster, &root, "failed").await?;
    let others =
        vec![("s until all had ended", (stopped - start).as_secs_f64()), ("runs", runs as f64)];
    Ok(Work { stored: runs, others, ..Work::default() })
}

/// The root is cancelled once there are so many runs. Until then no failure stops the others.
pub async fn cancelled(cluster: &Cluster, runs: usize) -> Result<Work> {
    let root = start_root(cluster, 10, true).await?;
    RunCounts::wait_until(cluster, |counts| counts.started >= runs).await?;
    let asked = Instant::now();
    cancel(cluster, &root).await?;
    let answered = asked.elapsed();
    let (runs, stopped) = all_stop(cluster, &root, "cancelled").await?;
    let others = vec![
        ("ms to answer the cancel", millis(answered)),
        ("s until all had stopped", (stopped - asked).as_secs_f64()),
        ("runs", runs as f64),
    ];
    Ok(Work { stored: runs, others, ..Work::default() })
}

async fn start_root(cluster: &Cluster, children: usize, goes_on: bool) -> Result<String> {
    let again = json!({
        "type": "workflow", "workflow": "bench", "continue_on_error": goes_on,
        "for_each": format!("range({children})"), "concurrency": children,
    });
    put_workflow(cluster, json!({"steps": {"again": again}})).await?;
    start_one(cluster).await
}

/// Returns how many runs there were, and when the last had ended.
async fn all_stop(cluster: &Cluster, root: &str, status: &str) -> Result<(usize, Instant)> {
    let is_over = |counts: RunCounts| counts.started > 0 && counts.ended() == counts.started;
    let is_past_limit = |counts: RunCounts| counts.started > MOST_DESCENDANTS + 1;
    let counts = RunCounts::wait_until(cluster, |now| is_over(now) || is_past_limit(now)).await?;
    let stopped = Instant::now();
    ensure!(!is_past_limit(counts), "the root has too many descendants: {counts:?}");
    tokio::time::sleep(Duration::from_millis(500)).await;
    let later = RunCounts::read(cluster).await?;
    ensure!(later == counts, "the runs went on from {counts:?} to {later:?}");
    let snapshot: Value = cluster.call(cluster.get(root)?, StatusCode::OK).await?.json()?;
    ensure!(snapshot["status"] == status, "the root is not {status}: {snapshot}");
    Ok((counts.started, stopped))
}
