//! Runs of three steps, one after the other.

use std::time::Duration;

use anyhow::{Result, ensure};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Connection, Request};
use crate::cluster::Cluster;
use crate::load::{WARM_UP, closed_loop, in_turn};
use crate::report::Work;
use crate::sink::{Role, Sink};

const STEPS: usize = 3;

pub async fn no_ops(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    put_workflow(cluster, no_op_chain()).await?;
    measure(clients, duration, runner(run_request(cluster)?)).await
}

/// The tenants take turns, run by run.
pub async fn http_calls(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    tenants: usize,
) -> Result<Work> {
    let service = Service::start()?;
    let mut requests = Vec::new();
    for number in 0..tenants {
        let tenant = cluster.add_tenant(&format!("tenant-{number}"))?;
        let put = put_request(cluster, service.chain())?;
        cluster.call(tenant.sign(put), StatusCode::CREATED).await?;
        requests.push(tenant.sign(run_request(cluster)?));
    }
    let next = in_turn(requests);
    let run = async |client: &mut Connection| expect_completed(client, next()).await;
    service.checked(measure(clients, duration, run).await?)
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
    put_workflow(cluster, no_op_chain()).await?;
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

/// What the steps call.
pub struct Service {
    pub sink: Sink,
    pub body: Value,
}

impl Service {
    pub fn start() -> Result<Self> {
        let body = json!({"order": "A-1001", "amount": 42});
        Ok(Self { sink: Sink::start(Role::Service, &body.to_string())?, body })
    }

    pub fn chain(&self) -> Value {
        chain_of(
            json!({"type": "http", "method": "POST", "url": self.sink.url(), "json": self.body}),
        )
    }

    /// Each step of each run must have called once.
    pub fn checked(&self, work: Work) -> Result<Work> {
        self.sink.expect_exactly(work.stored * STEPS).map(|()| work)
    }
}

pub fn no_op_chain() -> Value {
    chain_of(json!({"type": "noop"}))
}

fn chain_of(mut step: Value) -> Value {
    let mut steps = json!({});
    for number in 1..=STEPS {
        let id = format!("step_{number}");
        steps[&id] = step.clone();
        step["after"] = id.into();
    }
    json!({"steps": steps})
}

/// Every workload names its workflow `bench`.
pub fn put_request(cluster: &Cluster, workflow: Value) -> Result<Request> {
    cluster.request(Method::PUT, "/api/workflows/bench", workflow)
}

pub async fn put_workflow(cluster: &Cluster, workflow: Value) -> Result<()> {
    cluster.call(put_request(cluster, workflow)?, StatusCode::CREATED).await.map(drop)
}

pub fn run_request(cluster: &Cluster) -> Result<Request> {
    cluster.post("/api/workflows/bench/run", "{}")
}

/// Returns the run's path.
pub async fn start_one(cluster: &Cluster) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Created {
        status_url: String,
    }
    let create = cluster.post("/runs", json!({"workflowId": "bench"}))?;
    Ok(cluster.call(create, StatusCode::CREATED).await?.json::<Created>()?.status_url)
}

/// The job of one run, to its end.
pub fn runner(request: Request) -> impl AsyncFn(&mut Connection) -> Result<()> {
    async move |client| expect_completed(client, request.clone()).await
}

pub async fn expect_completed(client: &mut Connection, request: Request) -> Result<()> {
    #[derive(Deserialize)]
    struct Ended<'a> {
        status: &'a str,
    }
    let reply = client.send(request, StatusCode::OK).await?;
    let Ended { status } = reply.json()?;
    ensure!(status == "completed", "a run did not complete: {}", reply.text());
    Ok(())
}

pub async fn measure(
    clients: &mut [Connection],
    duration: Duration,
    run: impl AsyncFn(&mut Connection) -> Result<()>,
) -> Result<Work> {
    let warm_up = closed_loop(clients, WARM_UP, &run).await?;
    let runs = closed_loop(clients, duration, &run).await?;
    Ok(Work::of(&runs, warm_up.len() + runs.len()))
}
