//! Loops whose iterations, or whose results, add up.

use std::time::Instant;

use anyhow::{Result, ensure};
use bytes::Bytes;
use data_encoding::HEXLOWER;
use http::StatusCode;
use serde_json::{Value, json};

use crate::client::Connection;
use crate::cluster::Cluster;
use crate::lists::List;
use crate::load::share;
use crate::report::Work;
use crate::sink::Sink;
use crate::workloads::runs::{put_workflow, run_request, runner};

/// Runs that wait a millisecond between their calls. There are as many calls however long a run is,
/// and enough that the kernel's count of processor time is not too coarse.
pub async fn delayed(cluster: &Cluster, clients: &mut [Connection], passes: usize) -> Result<Work> {
    const CALLS: usize = 2000;
    let (api, runs) = (Sink::answering_each(receipt)?, CALLS / passes);
    let poll = json!({"type": "http", "url": api.url(), "repeat": {"max": passes, "delay": "1ms"}});
    let outputs = json!({"count": "{{ steps.poll.results | length }}"});
    put_workflow(cluster, json!({"steps": {"poll": poll}, "outputs": outputs})).await?;
    let samples = share(clients, runs, &runner(run_request(cluster)?)).await?;
    api.expect_exactly(CALLS)?;
    Ok(Work::of(&samples, runs))
}

/// A `for_each` of posts, whose replies have 900 bytes.
pub async fn posts(cluster: &Cluster, items: usize, collect: bool) -> Result<Work> {
    let api = Sink::answering_each(receipt)?;
    let step = json!({
        "type": "http", "for_each": format!("range({items})"), "concurrency": 20,
        "url": api.url(), "json": {"record": "{{ item }}"},
    });
    add_up(cluster, step, &api, items, collect).await
}

/// Asks for a status of 100 KB until it says that the job is done.
pub async fn polls(cluster: &Cluster, passes: usize, collect: bool) -> Result<Work> {
    let tasks = List::records(100_000).text;
    let api = Sink::answering_each(move |number| {
        let done = number == passes;
        format!(r#"{{"number":{number},"done":{done},"tasks":{tasks}}}"#).into()
    })?;
    let repeat = json!({"while": "not previous.body.done", "max": passes + 1, "delay": "1ms"});
    let step = json!({"type": "http", "url": api.url(), "repeat": repeat});
    add_up(cluster, step, &api, passes, collect).await
}

fn receipt(number: usize) -> Bytes {
    let signature = HEXLOWER.encode(&rand::random::<[u8; 435]>());
    format!(r#"{{"number":{number},"signature":"{signature}"}}"#).into()
}

/// One run of the loop. Each reply has its `number`, and the run must give their sum.
async fn add_up(
    cluster: &Cluster,
    mut step: Value,
    api: &Sink,
    passes: usize,
    collect: bool,
) -> Result<Work> {
    let mut sum = "{{ steps.calls.results | sum(attribute='body.number') }}";
    if collect {
        step["collect"] = "result.body.number".into();
        sum = "{{ steps.calls.results | sum }}";
    }
    put_workflow(cluster, json!({"steps": {"calls": step}, "outputs": {"sum": sum}})).await?;
    let (run, start) = (cluster.post("/api/workflows/bench/run?timeout=55", "{}")?, Instant::now());
    let ended: Value = cluster.call(run, StatusCode::OK).await?.json()?;
    let others = vec![("s for the run", start.elapsed().as_secs_f64())];
    ensure!(ended["outputs"]["sum"] == passes * (passes + 1) / 2, "the sum is wrong: {ended}");
    api.expect_exactly(passes)?;
    Ok(Work { stored: 1, others, ..Work::default() })
}
