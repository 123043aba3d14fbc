//! Runs on every node call one API under one rate limit.

use std::time::Duration;

use anyhow::{Result, ensure};
use http::StatusCode;
use serde_json::json;

use super::runs::{Service, put_workflow};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::share;
use crate::report::Work;

/// Starts at once as many runs as the limit lets through in `duration`.
pub async fn shared(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    per_second: usize,
) -> Result<Work> {
    let (Service { sink, body }, runs) =
        (Service::start()?, per_second * duration.as_secs() as usize);
    let limit = json!({"key": "api", "rate": format!("{per_second}/1s")});
    let call = json!({"type": "http", "url": sink.url(), "json": body, "rate_limit": limit});
    put_workflow(cluster, json!({"steps": {"call": call}})).await?;
    let create = cluster.post("/runs", json!({"workflowId": "bench"}))?;
    let create = async |client: &mut Connection| {
        client.send(create.clone(), StatusCode::CREATED).await.map(drop)
    };
    share(clients, runs, &create).await?;
    sink.wait_for(runs).await?;
    sink.expect_exactly(runs)?;

    let arrivals = sink.arrivals();
    let in_second_from = |(index, start): (usize, _)| {
        arrivals[index..].partition_point(|arrival| *arrival < start + Duration::from_secs(1))
    };
    let busiest = arrivals.iter().copied().enumerate().map(in_second_from).max().unwrap_or(0);
    ensure!(busiest <= per_second, "{busiest} calls arrived within one second");
    let rates = arrivals.first().zip(arrivals.last()).map(|(first, last)| {
        (runs - per_second) as f64 / last.duration_since(*first).as_secs_f64()
    });
    let others = vec![("calls in the busiest second", busiest as f64)];
    Ok(Work { per_second: rates, others, ..Work::default() })
}
