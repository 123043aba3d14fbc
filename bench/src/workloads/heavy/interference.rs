//! Small work, timed beside large or slow work that should not matter to it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::run_counts::expect_completions;
use super::{cancel, start_runs};
use crate::TIMEOUT;
use crate::client::{Connection, Request};
use crate::cluster::Cluster;
use crate::lists::List;
use crate::load::{closed_loop, steady};
use crate::report::{Work, millis};
use crate::sink::{Role, Sink};
use crate::workloads::runs::{Service, put_workflow, runner, start_one};

/// Runs call an API that takes 5 s, while others of the same tenant call a healthy one.
pub async fn slow_origin(
    cluster: &Cluster,
    clients: &mut [Connection],
    runs: usize,
) -> Result<Work> {
    let (slow, healthy) = (Sink::start(Role::Service, "")?, Service::start()?);
    slow.answer_after(Duration::from_secs(5));
    put_workflow(cluster, json!({"steps": {"call": {"type": "http", "url": slow.url()}}})).await?;
    let small = runner(put_small(cluster, healthy.chain()).await?);

    start_runs(cluster, clients, runs, json!({})).await?;
    let samples =
        steady(clients, Duration::from_secs(6), Duration::from_millis(100), &small).await?;
    slow.answer_after(Duration::ZERO);
    expect_completions(cluster, runs + samples.len()).await?;
    slow.expect_exactly(runs)?;
    Ok(Work { stored: 0, ..healthy.checked(Work::of(&samples, samples.len()))? })
}

/// Lists the approvals of runs that have each fetched so many bytes.
pub async fn approvals(cluster: &mut Cluster, bytes: usize) -> Result<Work> {
    const RUNS: usize = 50;
    #[derive(Deserialize)]
    struct Page {
        approvals: Vec<IgnoredAny>,
    }
    let source = Sink::answering(List::records(bytes).text)?;
    let steps = json!({
        "fetch": {"type": "http", "url": source.url()},
        "review": {"type": "approval", "after": "fetch", "title": "Go on?"},
    });
    put_workflow(cluster, json!({"steps": steps})).await?;
    let request = cluster.get(&format!("/api/approvals?limit={RUNS}"))?;
    let list = async |client: &mut Connection| {
        Ok(client.send(request.clone(), StatusCode::OK).await?.json::<Page>()?.approvals.len())
    };
    let start = Instant::now();
    start_runs(cluster, &mut cluster.connect(1).await?, RUNS, json!({})).await?;
    while list(&mut cluster.connect_one().await?).await? < RUNS {
        ensure!(start.elapsed() < TIMEOUT, "not every run asked for its approval");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    // The first list finds no run in memory.
    cluster.restart(&[]).await?;
    let lists = closed_loop(&mut cluster.connect(1).await?, Duration::from_secs(1), &list).await?;
    ensure!(lists.iter().all(|list| list.result == RUNS), "a list lacked an approval");
    let others = vec![("ms for the first", millis(lists[0].ended - lists[0].started))];
    Ok(Work { others, ..Work::of(&lists, 0) })
}

/// Runs that sleep 20 ms, alone and then beside one that has fetched so many megabytes and wakes as
/// often.
pub async fn short_sleep(
    cluster: &Cluster,
    clients: &mut [Connection],
    megabytes: usize,
) -> Result<Work> {
    let nap = json!({"steps": {"nap": {"type": "sleep", "for": "20ms"}}});
    let nap = runner(put_small(cluster, nap).await?);
    let alone = Work::of(&closed_loop(clients, Duration::from_secs(1), &nap).await?, 0);

    let source = Sink::answering(List::records(1_000_000).text)?;
    let polled = Sink::start(Role::Service, "")?;
    let repeat = json!({"max": 10_000, "delay": "20ms"});
    let steps = json!({
        "fetch": {"type": "http", "url": source.url(), "repeat": {"max": megabytes}},
        "poll": {"type": "http", "after": "fetch", "url": polled.url(), "repeat": repeat},
    });
    put_workflow(cluster, json!({"steps": steps})).await?;
    let large = start_one(cluster).await?;
    polled.wait_for(1).await?;
    let naps = closed_loop(clients, Duration::from_secs(3), &nap).await?;
    // This fails if the large run has ended early.
    cancel(cluster, &large).await?;
    let others = vec![
        ("p50 ms alone", millis(alone.p50.unwrap_or_default())),
        ("wake-ups of the large run", polled.distinct()? as f64),
    ];
    Ok(Work { others, ..Work::of(&naps, 0) })
}

/// Registers a second workflow, and returns the request that runs it.
async fn put_small(cluster: &Cluster, workflow: Value) -> Result<Request> {
    let put = cluster.request(Method::PUT, "/api/workflows/small", workflow)?;
    cluster.call(put, StatusCode::CREATED).await?;
    cluster.post("/api/workflows/small/run", "{}")
}
