//! Searches, and the console's pages of events and subscriptions, with many events stored.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use http::StatusCode;
use serde_json::{Value, json};

use super::console::{subscribe, time_pages};
use super::events::{BATCH, EVENT_TYPE, Event, entity};
use crate::TIMEOUT;
use crate::cluster::Cluster;
use crate::report::Work;
use crate::sink::{Role, Sink};

const SOURCES: usize = 10;
/// Those of the first source. Half are paused before the bulk of the events.
const SUBSCRIPTIONS: usize = 200;

/// Only the first source has this type, and only once in each `RARE_EVERY` events.
const RARE_TYPE: &str = "com.example.order.disputed";
const RARE_EVERY: usize = 50_000;
/// The type of the first source's other events. No other source has it.
const OWN_TYPE: &str = "com.example.cart.changed";

pub async fn among(cluster: &mut Cluster, duration: Duration, events: usize) -> Result<Work> {
    cluster.restart(&["--history-quota", "100000000"]).await?;
    let (event, source) = (Event::random(), entity(0));
    let sink = event.sink(Role::Subscriber)?;
    let mut subscriptions = Vec::new();
    for number in 0..SUBSCRIPTIONS {
        let types = if number % 2 == 0 { RARE_TYPE } else { "com.example.*" };
        subscriptions.push(subscribe(cluster, &source, types, &sink).await?);
    }
    for id in subscriptions.iter().skip(1).step_by(2) {
        let pause = cluster.post(&format!("/api/subscriptions/{id}/pause"), "{}")?;
        cluster.call(pause, StatusCode::OK).await?;
    }
    let stored = fill(cluster, &event, &sink, events).await?;
    let oldest = wait_for_index(cluster).await?;
    let (id, time) =
        oldest["id"].as_str().zip(oldest["time"].as_str()).context("an event has no id")?;

    let (api, none) = (|query: &str| format!("/api/events?{query}"), r#"{"events":[]}"#);
    let console = |path: &str| format!("/console/{path}");
    let subscription = |number: usize| console(&format!("subscriptions/{}", subscriptions[number]));
    let pages = [
        ("ms for the newest", api("limit=100"), "nextCursor"),
        ("ms for an old subject", api("subject=order-0"), id),
        ("ms for it with its source", api(&format!("subject=order-0&source={source}")), id),
        ("ms for an absent subject", api("subject=none"), none),
        ("ms for a rare type", api(&format!("type={RARE_TYPE}")), RARE_TYPE),
        ("ms for an absent pattern", api("type=com.example.none.*"), none),
        ("ms for it since a time", api(&format!("type=com.example.none.*&since={time}")), none),
        (
            "ms for a type and a source that never meet",
            api(&format!("type={EVENT_TYPE}&source={source}")),
            none,
        ),
        ("ms for an old time", api(&format!("until={time}")), EVENT_TYPE),
        ("ms for an id", api(&format!("id=msg_{id}")), id),
        ("ms for the Events page", console("events"), "Older"),
        ("ms for its search", console("events?q=order-0"), id),
        ("ms for its search in vain", console("events?q=none"), "No event matches"),
        ("ms for an event", console(&format!("events/{id}")), "Not sent yet"),
        ("ms for subscriptions", console("subscriptions"), "Paused"),
        ("ms for an active one", subscription(0), "200 OK"),
        ("ms for a paused one", subscription(1), "Paused"),
    ];
    Ok(Work { stored, ..time_pages(cluster, &pages, duration).await? })
}

/// Publishes events of 1 KB from each source in turn, each with a subject of its own.
async fn fill(cluster: &Cluster, event: &Event, sink: &Sink, count: usize) -> Result<usize> {
    let (data, count) = (event.data.to_string(), count.next_multiple_of(BATCH));
    let numbered = |number: usize| {
        let kind = match (number % RARE_EVERY, number % SOURCES) {
            (0, _) => RARE_TYPE,
            (_, 0) => OWN_TYPE,
            _ => EVENT_TYPE,
        };
        let source = json!(entity(number % SOURCES));
        format!(r#"{{"source":{source},"type":"{kind}","subject":"order-{number}","data":{data}}}"#)
    };
    for first in (0..count).step_by(BATCH) {
        let batch = Vec::from_iter((first..first + BATCH).map(numbered)).join(",");
        let request = cluster.post("/api/events", format!("[{batch}]"))?;
        cluster.call(request, StatusCode::CREATED).await?;
    }
    sink.wait_for(count.div_ceil(RARE_EVERY)).await?;
    Ok(count)
}

/// Returns the oldest event, once a search reaches it in one request.
async fn wait_for_index(cluster: &Cluster) -> Result<Value> {
    let start = Instant::now();
    loop {
        let search = cluster.get("/api/events?subject=order-0")?;
        let mut page: Value = cluster.call(search, StatusCode::OK).await?.json()?;
        if page.get("nextCursor").is_none() {
            return Ok(page["events"][0].take());
        }
        ensure!(start.elapsed() < TIMEOUT, "the search index has not caught up");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
