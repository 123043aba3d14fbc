//! Each page of the console, with many runs stored.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::header::{COOKIE, SET_COOKIE};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::events::EVENT_TYPE;
use super::runs::no_op_chain;
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::{closed_loop, in_turn, repeat};
use crate::report::{Work, millis};
use crate::sink::{Role, Sink};

/// Enough of anything to fill a page.
const FEW: usize = 30;

pub async fn pages(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    runs: usize,
) -> Result<Work> {
    let sink = Sink::start(Role::Subscriber, "{}")?;
    let (delivering, behind) = set_up_feed(cluster, &sink).await?;
    let stored = fill(cluster, clients, runs).await?;
    let waiting = cluster.call(cluster.get("/api/approvals?limit=1")?, StatusCode::OK).await?;
    let waiting = waiting.json::<Value>()?["approvals"][0].take();
    let (run, token) =
        waiting["runId"].as_str().zip(waiting["token"].as_str()).context("no run waits")?;
    let (_, run) = run.split_once('/').context("a run's id has no tenant")?;
    let (run_page, link) = (format!("runs/{run}"), format!("link/{token}"));
    let (delivering, behind) =
        (format!("subscriptions/{delivering}"), format!("subscriptions/{behind}"));

    // A page's name, its path, and something that it must say.
    let pages = [
        ("ms for runs", "runs", "Older"),
        ("ms for runs that failed", "runs?status=failed", "on purpose"),
        ("ms for runs that completed", "runs?status=completed", "Older"),
        ("ms for runs of an old workflow", "runs?workflow=old", "Older"),
        ("ms for its runs that failed", "runs?workflow=old&status=failed", "on purpose"),
        ("ms for a common tag", "runs?q=common", "Older"),
        ("ms for a rare tag", "runs?q=rare", "on purpose"),
        ("ms for filters that never meet", "runs?workflow=chain&status=failed", "No "),
        ("ms for a run", &run_page, "Timeline"),
        ("ms for workflows", "workflows", "chain"),
        ("ms for a workflow", "workflows/old", "Latest runs"),
        ("ms for approvals", "approvals", "Go on?"),
        ("ms for a signed link", &link, "Approve"),
        ("ms for events", "events", "Older"),
        ("ms for events of an old source", "events?source=shop", EVENT_TYPE),
        ("ms for subscriptions", "subscriptions", "Paused"),
        ("ms for a delivery log", &delivering, "200 OK"),
        ("ms for a backlog", &behind, "Paused"),
    ];
    let pages = pages.map(|(name, path, expected)| (name, format!("/console/{path}"), expected));
    Ok(Work { stored, ..time_pages(cluster, &pages, duration).await? })
}

/// Gives the figures of the slowest page, and the median of each under its name. A page must hold
/// the text that follows its path.
pub(super) async fn time_pages(
    cluster: &Cluster,
    pages: &[(&'static str, String, &str)],
    duration: Duration,
) -> Result<Work> {
    let cookie = log_in(cluster).await?;
    let (client, mut parts) = (&mut cluster.connect(1).await?, Vec::<(&'static str, Work)>::new());
    for (name, path, expected) in pages {
        let mut request = cluster.get(path)?;
        request.headers_mut().insert(COOKIE, cookie.parse()?);
        let visit = async |client: &mut Connection| {
            let page = client.send(request.clone(), StatusCode::OK).await?;
            ensure!(page.text().contains(expected), "{path} does not say {expected:?}");
            Ok(())
        };
        let samples = closed_loop(client, duration / pages.len() as u32, &visit).await?;
        parts.push((*name, Work::of(&samples, 0)));
    }
    let median =
        |(name, work): &(&'static str, Work)| (*name, millis(work.p50.unwrap_or_default()));
    let others = parts.iter().map(median).collect();
    let (_, slowest) = parts.into_iter().max_by_key(|(_, work)| work.p99).context("no pages")?;
    Ok(Work { others, ..slowest })
}

/// The ids of one subscription that has delivered, and of one of a page of them that are paused
/// behind every run.
async fn set_up_feed(cluster: &Cluster, sink: &Sink) -> Result<(String, String)> {
    let delivering = subscribe(cluster, "shop", EVENT_TYPE, sink).await?;
    let events = Value::from(vec![json!({"source": "shop", "type": EVENT_TYPE, "data": {}}); 100]);
    cluster.call(cluster.post("/api/events", events)?, StatusCode::CREATED).await?;
    sink.wait_for(100).await?;
    register(cluster, "chain", no_op_chain()).await?;
    let mut behind = String::new();
    for _ in 0..FEW {
        behind = subscribe(cluster, "chain", "dev.openwop.*", sink).await?;
        let pause = cluster.post(&format!("/api/subscriptions/{behind}/pause"), "{}")?;
        cluster.call(pause, StatusCode::OK).await?;
    }
    Ok((delivering, behind))
}

pub(super) async fn subscribe(
    cluster: &Cluster,
    source: &str,
    types: &str,
    sink: &Sink,
) -> Result<String> {
    let terms = json!({"source": source, "types": [types], "url": sink.url()});
    let made =
        cluster.call(cluster.post("/api/subscriptions", terms)?, StatusCode::CREATED).await?;
    Ok(made.json::<Value>()?["id"].as_str().context("a subscription has no id")?.to_owned())
}

async fn register(cluster: &Cluster, id: &str, workflow: Value) -> Result<()> {
    let request = cluster.request(Method::PUT, &format!("/api/workflows/{id}"), workflow)?;
    cluster.call(request, StatusCode::CREATED).await.map(drop)
}

/// What is rare comes first, so that a search which walks the runs must pass all the others. Of
/// those, a tenth fail and half have a tag.
async fn fill(cluster: &Cluster, clients: &mut [Connection], runs: usize) -> Result<usize> {
    let fails = json!({"steps": {"only": {"type": "fail", "message": "on purpose"}}});
    register(cluster, "old", fails.clone()).await?;
    register(cluster, "broken", fails).await?;
    register(cluster, "gate", json!({"steps": {"ask": {"type": "approval", "title": "Go on?"}}}))
        .await?;
    let start = |id: &str, tag: Option<&str>| {
        cluster.post("/runs", json!({"workflowId": id, "tags": tag.map(|tag| [tag])}))
    };
    for _ in 0..FEW {
        cluster.call(start("old", Some("rare"))?, StatusCode::CREATED).await?;
        cluster.call(start("gate", None)?, StatusCode::CREATED).await?;
    }
    let mut mix = vec![start("broken", None)?];
    mix.extend(vec![start("chain", Some("common"))?; 5]);
    mix.extend(vec![start("chain", None)?; 4]);
    let next = in_turn(mix);
    let create =
        async |client: &mut Connection| client.send(next(), StatusCode::CREATED).await.map(drop);
    Ok(repeat(clients, runs, &create).await? + 2 * FEW)
}

async fn log_in(cluster: &Cluster) -> Result<String> {
    let request = cluster.post("/console/login", format!("key={}", cluster.api_key))?;
    let reply = cluster.call(request, StatusCode::SEE_OTHER).await?;
    let cookie = reply.headers.get(SET_COOKIE).context("the login set no cookie")?.to_str()?;
    Ok(cookie.split(';').next().unwrap_or_default().to_owned())
}
