//! More runs than fit in memory, all of which want to go on at once.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::run_counts::{RunCounts, expect_completions};
use super::start_runs;
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::lists::{List, Shape};
use crate::report::Work;
use crate::sink::{Role, Sink};
use crate::workloads::events::{EVENT_TYPE, Event, entity};
use crate::workloads::payloads::Apis;
use crate::workloads::runs::put_workflow;

const MEGABYTE: List = List { shape: Shape::Records, bytes: 1_000_000 };

/// So that no call to an API that is held times out and comes again.
const LONG_TIMEOUT: &str = "10m";

/// Runs fetch a megabyte, sleep until one moment, and then call an API that takes 3 s.
pub async fn waking(cluster: &Cluster, clients: &mut [Connection], runs: usize) -> Result<Work> {
    let apis = Apis::start(MEGABYTE)?;
    apis.counter.answer_after(Duration::from_secs(3));
    let time_to_fetch = Duration::from_millis(1000 + 30 * runs as u64);
    let moment = Instant::now() + time_to_fetch;
    let until = humantime::format_rfc3339_millis(SystemTime::now() + time_to_fetch).to_string();
    let sleep = json!({"type": "sleep", "after": "fetch", "until": until});
    let steps = json!({"fetch": apis.fetch(), "sleep": sleep, "count": apis.count("sleep")});
    put_workflow(cluster, json!({"steps": steps})).await?;

    start_runs(cluster, clients, runs, json!({})).await?;
    apis.source.wait_for(runs).await?;
    ensure!(Instant::now() < moment, "the runs took too long to fetch, so did not wake together");
    expect_completions(cluster, runs).await?;
    let others = vec![("s from waking to the last end", moment.elapsed().as_secs_f64())];
    apis.source.expect_exactly(runs)?;
    apis.counter.expect_exactly(runs)?;
    Ok(Work { stored: runs, others, ..Work::default() })
}

/// Runs post their 20 KB of inputs to an API that answers nothing until all have been started.
pub async fn queued(cluster: &Cluster, clients: &mut [Connection], runs: usize) -> Result<Work> {
    let records = List::records(20_000).text;
    let api = Sink::expecting(&records)?;
    api.hold();
    let post = json!({
        "type": "http", "url": api.url(), "json": "{{ inputs.records }}", "timeout": LONG_TIMEOUT,
    });
    put_workflow(cluster, json!({"inputs": {"records": "array"}, "steps": {"post": post}})).await?;

    let (start, records) = (Instant::now(), serde_json::from_str::<Value>(&records)?);
    start_runs(cluster, clients, runs, json!({"records": records})).await?;
    let started = Instant::now();
    api.answer_after(Duration::from_millis(200));
    expect_completions(cluster, runs).await?;
    let others = vec![
        ("s to start them", (started - start).as_secs_f64()),
        ("s from then to the last end", started.elapsed().as_secs_f64()),
    ];
    api.expect_exactly(runs)?;
    Ok(Work { stored: runs, others, ..Work::default() })
}

/// Each event starts a run, whose API takes 1 s. To finish them all would take minutes, so the pass
/// ends soon after the last has been started.
pub async fn triggered(cluster: &Cluster, events: usize) -> Result<Work> {
    const AFTERWARDS: Duration = Duration::from_secs(3);
    let event = Event::random();
    let api = event.sink(Role::Service)?;
    api.answer_after(Duration::from_secs(1));
    let workflow = json!({
        "inputs": {"order": "object"},
        "triggers": {"placed": {
            "type": "event", "source": entity(0), "types": [EVENT_TYPE],
            "inputs": {"order": "{{ trigger.data }}"},
        }},
        "steps": {"post": {"type": "http", "url": api.url(), "json": "{{ inputs.order }}"}},
    });
    put_workflow(cluster, workflow).await?;

    let start = Instant::now();
    let events = event.publish_many(cluster, events).await?.len();
    RunCounts::wait_until(cluster, |counts| counts.started >= events).await?;
    let all_started = start.elapsed();
    tokio::time::sleep(AFTERWARDS).await;
    let (counts, span) = (RunCounts::read(cluster).await?, start.elapsed());
    let RunCounts { started, completed, .. } = counts;
    let sound = started == events && completed == counts.ended();
    ensure!(sound && (1..=api.distinct()?).contains(&completed), "{events} events gave {counts:?}");
    ensure!(api.repeats() == 0, "{} calls came twice", api.repeats());
    let others = vec![
        ("s until every event had its run", all_started.as_secs_f64()),
        ("% of the runs completed", 100.0 * completed as f64 / events as f64),
    ];
    let per_second = Some(completed as f64 / span.as_secs_f64());
    Ok(Work { per_second, stored: events, others, ..Work::default() })
}

/// Each node's runs fetch a megabyte and call an API, which answers only 3 s after one of the nodes
/// has stopped. So the others get its calls on top of their own.
pub async fn takeover(cluster: &mut Cluster, runs_a_node: usize) -> Result<Work> {
    let apis = Apis::start(MEGABYTE)?;
    apis.counter.hold();
    let mut count = apis.count("fetch");
    count["timeout"] = LONG_TIMEOUT.into();
    put_workflow(cluster, json!({"steps": {"fetch": apis.fetch(), "count": count}})).await?;
    let mut runs = 0;
    for node in cluster.connect_to_each().await? {
        start_runs(cluster, &mut [node], runs_a_node, json!({})).await?;
        runs += runs_a_node;
    }
    apis.counter.wait_for(runs).await?;

    cluster.stop_one().await?;
    let gone = Instant::now();
    tokio::time::sleep(Duration::from_secs(3)).await;
    apis.counter.answer_after(Duration::ZERO);
    expect_completions(cluster, runs).await?;
    let (calls, repeats) = (apis.counter.distinct()?, apis.counter.repeats());
    ensure!(calls == runs, "{runs} runs called under {calls} keys");
    ensure!(repeats <= runs_a_node, "{repeats} calls came again, more than the node had open");
    apis.source.expect_exactly(runs)?;
    let others = vec![
        ("s from its exit to the last end", gone.elapsed().as_secs_f64()),
        ("calls sent again", repeats as f64),
    ];
    Ok(Work { stored: runs, others, ..Work::default() })
}
