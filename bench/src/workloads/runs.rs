//! Runs of three steps, one after the other.

use std::time::Duration;

use anyhow::{Result, ensure};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::{WARM_UP, closed_loop};
use crate::report::Work;
use crate::sink::{Role, Sink};

const STEPS: usize = 3;

pub async fn no_ops(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    register(cluster, json!({"type": "noop"})).await?;
    run_and_wait(cluster, clients, duration).await
}

pub async fn http_calls(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    let body = json!({"order": "A-1001", "amount": 42});
    let sink = Sink::start(Role::Service, &body.to_string())?;
    register(cluster, json!({"type": "http", "method": "POST", "url": sink.url(), "json": body}))
        .await?;
    let work = run_and_wait(cluster, clients, duration).await?;
    sink.expect_exactly(work.stored * STEPS)?;
    Ok(work)
}

pub async fn no_ops_by_protocol(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Created<'a> {
        events_url: &'a str,
    }
    register(cluster, json!({"type": "noop"})).await?;
    let create = cluster.post("/runs", json!({"workflowId": "bench"}))?;
    measure(clients, duration, async |client| {
        let created = client.send(create.clone(), StatusCode::CREATED).await?;
        let follow = cluster.get(created.json::<Created>()?.events_url)?;
        let stream = client.send(follow, StatusCode::OK).await?;
        let last = stream.text().lines().rev().find_map(|line| line.strip_prefix("event: "));
        ensure!(last == Some("run.completed"), "a run did not complete: {}", stream.text());
        Ok(())
    })
    .await
}

/// Registers the workflow `bench`, a chain of copies of this step.
async fn register(cluster: &Cluster, mut step: Value) -> Result<()> {
    let mut steps = json!({});
    for number in 1..=STEPS {
        let id = format!("step_{number}");
        steps[&id] = step.clone();
        step["after"] = id.into();
    }
    put_workflow(cluster, json!({"steps": steps})).await
}

pub(super) async fn put_workflow(cluster: &Cluster, workflow: Value) -> Result<()> {
    let request = cluster.request(Method::PUT, "/api/workflows/bench", workflow)?;
    cluster.call(request, StatusCode::CREATED).await?;
    Ok(())
}

async fn run_and_wait(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    #[derive(Deserialize)]
    struct Ended<'a> {
        status: &'a str,
    }
    let request = cluster.post("/api/workflows/bench/run", "{}")?;
    measure(clients, duration, async |client| {
        let reply = client.send(request.clone(), StatusCode::OK).await?;
        let Ended { status } = reply.json()?;
        ensure!(status == "completed", "a run did not complete: {}", reply.text());
        Ok(())
    })
    .await
}

pub(super) async fn measure(
    clients: &mut [Connection],
    duration: Duration,
    run: impl AsyncFn(&mut Connection) -> Result<()>,
) -> Result<Work> {
    let warm_up = closed_loop(clients, WARM_UP, &run).await?;
    let runs = closed_loop(clients, duration, &run).await?;
    Ok(Work::of(&runs, warm_up.len() + runs.len()))
}
