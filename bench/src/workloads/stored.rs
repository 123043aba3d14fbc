//! Hosts that hold many runs.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use http::StatusCode;
use serde_json::{Value, json};

use super::runs::{measure, no_op_chain, put_workflow, run_request, runner, start_one};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::repeat;
use crate::report::{Work, mebibytes, millis};

/// How many of the stored runs are looked for afterwards, to see how far pruning has come.
const MARKS: usize = 100;

/// Runs that wait for a person, under a timeout, and a restart after `kill -9`.
pub async fn waiting(
    cluster: &mut Cluster,
    clients: &mut [Connection],
    runs: usize,
) -> Result<Work> {
    let review = json!({"type": "approval", "title": "Go on?", "timeout": "30d"});
    put_workflow(cluster, json!({"steps": {"review": review}})).await?;
    let first = start_one(cluster).await?;
    let create = cluster.post("/runs", json!({"workflowId": "bench"}))?;
    let create = async |client: &mut Connection| {
        client.send(create.clone(), StatusCode::CREATED).await.map(drop)
    };
    let stored = repeat(clients, runs, &create).await? + 2;
    let last = start_one(cluster).await?;

    let killed = Instant::now();
    cluster.restart(&[]).await?;
    approve(cluster, &first).await?;
    let restart = millis(killed.elapsed());
    approve(cluster, &last).await?;
    let others = vec![
        ("ms from the kill to an approval", restart),
        ("MiB after the restart", mebibytes(cluster.memory()?.now_kib)),
    ];
    Ok(Work { stored, others, ..Work::default() })
}

async fn approve(cluster: &Cluster, run: &str) -> Result<()> {
    let accept = json!({"resumeValue": {"action": "accept"}});
    let accept = cluster.post(&format!("{run}/interrupts/review"), accept)?;
    cluster.call(accept, StatusCode::OK).await?;
    let snapshot: Value = cluster.call(cluster.get(run)?, StatusCode::OK).await?.json()?;
    ensure!(snapshot["status"] == "completed", "the approved run did not complete: {snapshot}");
    Ok(())
}

/// Stores so many runs, and goes on at full speed with retention set to the time that this took, so
/// that about as many are pruned as are started.
pub async fn under_retention(
    cluster: &mut Cluster,
    clients: &mut [Connection],
    duration: Duration,
    runs: usize,
) -> Result<Work> {
    put_workflow(cluster, no_op_chain()).await?;
    let (start, run) = (Instant::now(), runner(run_request(cluster)?));
    let mut marks = Vec::new();
    for _ in 0..MARKS {
        marks.push((Instant::now(), start_one(cluster).await?));
        repeat(clients, runs / MARKS, &run).await?;
    }
    let (retention, before) = (start.elapsed(), cluster.disk_bytes()?);
    cluster.retain_for(retention).await?;
    let work = measure(&mut cluster.connect(clients.len()).await?, duration, run).await?;

    let (end, after) = (Instant::now(), cluster.disk_bytes()?);
    let (mut due, mut pruned) = (0_u32, 0_u32);
    for (_, run) in marks.iter().take_while(|(started, _)| *started + retention < end) {
        due += 1;
        pruned += u32::from(cluster.call(cluster.get(run)?, StatusCode::NOT_FOUND).await.is_ok());
    }
    ensure!(pruned * 2 >= due.max(1), "only {pruned} of {due} expired runs were pruned");
    let others = vec![
        ("% of the expired runs pruned", f64::from(pruned * 100) / f64::from(due)),
        ("MiB on disk before", mebibytes(before / 1024)),
        ("after", mebibytes(after / 1024)),
    ];
    Ok(Work { stored: 0, others, ..work })
}
