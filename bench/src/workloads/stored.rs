//! Hosts that hold many runs.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::runs::{measure, no_op_chain, put_workflow, run_request, runner};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::repeat;
use crate::report::{Work, mebibytes, millis};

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
    let stored = repeat(clients, runs, &create).await? + 1;

    let killed = Instant::now();
    cluster.restart(&[]).await?;
    let accept = json!({"resumeValue": {"action": "accept"}});
    let accept = cluster.post(&format!("{first}/interrupts/review"), accept)?;
    cluster.call(accept, StatusCode::OK).await?;
    let restart = millis(killed.elapsed());
    let snapshot: Value = cluster.call(cluster.get(&first)?, StatusCode::OK).await?.json()?;
    ensure!(snapshot["status"] == "completed", "the approved run did not complete: {snapshot}");
    let others = vec![
        ("ms from the kill to an approval", restart),
        ("MiB after the restart", mebibytes(cluster.memory()?.now_kib)),
    ];
    Ok(Work { stored, others, ..Work::default() })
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
    let (start, first) = (Instant::now(), start_one(cluster).await?);
    let run = runner(run_request(cluster)?);
    repeat(clients, runs, &run).await?;
    cluster.retain_for(start.elapsed()).await?;
    let work = measure(&mut cluster.connect(clients.len()).await?, duration, run).await?;
    cluster.call(cluster.get(&first)?, StatusCode::NOT_FOUND).await?;
    Ok(Work { stored: 0, ..work })
}

/// Returns the run's path.
async fn start_one(cluster: &Cluster) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Created {
        status_url: String,
    }
    let create = cluster.post("/runs", json!({"workflowId": "bench"}))?;
    Ok(cluster.call(create, StatusCode::CREATED).await?.json::<Created>()?.status_url)
}
