//! Loads that could exhaust a host's memory, or hold up work that has nothing to do with them.

pub mod interference;
pub mod loops;
pub mod many_runs;
mod run_counts;
pub mod runaway;
pub mod subscribers;

use anyhow::Result;
use http::StatusCode;
use serde_json::{Value, json};

use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::share;

/// Starts exactly so many runs, and waits for none.
async fn start_runs(
    cluster: &Cluster,
    clients: &mut [Connection],
    runs: usize,
    inputs: Value,
) -> Result<()> {
    let create = cluster.post("/runs", json!({"workflowId": "bench", "inputs": inputs}))?;
    let create = async |client: &mut Connection| {
        client.send(create.clone(), StatusCode::CREATED).await.map(drop)
    };
    share(clients, runs, &create).await.map(drop)
}

async fn cancel(cluster: &Cluster, run: &str) -> Result<()> {
    cluster.call(cluster.post(&format!("{run}/cancel"), "{}")?, StatusCode::OK).await.map(drop)
}
