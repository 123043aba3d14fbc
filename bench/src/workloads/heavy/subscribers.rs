//! Many subscriptions whose endpoint never answers, and what everyone else notices of them.

use std::time::Duration;

use anyhow::Result;
use data_encoding::BASE64;
use http::StatusCode;
use serde_json::json;

use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::steady;
use crate::report::{Work, millis};
use crate::sink::{Role, Sink};
use crate::workloads::deliveries::Fixture;
use crate::workloads::events::{EVENT_TYPE, entity};
use crate::workloads::subscription::Subscription;

const EVENTS: usize = 40;
const INTERVAL: Duration = Duration::from_millis(20);

/// The latency is that of another entity's events, at a healthy endpoint.
pub async fn hanging(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    subscriptions: usize,
    event_bytes: usize,
) -> Result<Work> {
    let (fixture, source) = (Fixture::set_up(cluster, 1).await?, entity(1));
    let noise = Vec::from_iter((0..event_bytes * 3 / 4).map(|_| rand::random()));
    let data = json!({"file": BASE64.encode(&noise)});
    let hanging = Sink::start(Role::Hanging, "")?;
    for number in 0..subscriptions {
        Subscription::create(cluster, &source, &format!("{}{number}", hanging.url())).await?;
    }
    let neighbour = Sink::start(Role::Subscriber, &data.to_string())?;
    Subscription::create(cluster, &source, &neighbour.url()).await?;

    let event = json!({"source": source, "type": EVENT_TYPE, "data": data});
    let event = cluster.post("/api/events", event)?;
    let background_load = async {
        for _ in 0..EVENTS {
            cluster.call(event.clone(), StatusCode::CREATED).await?;
        }
        Ok(())
    };
    let publish = fixture.event.publisher(cluster, 1)?;
    // A probe comes on a new connection, for which the host needs a file descriptor.
    let probe = async |_: &mut Connection| {
        cluster.call(cluster.get("/healthz")?, StatusCode::OK).await.map(drop)
    };
    let prober = &mut cluster.connect(1).await?;
    let ((), published, probes) = tokio::try_join!(
        background_load,
        steady(clients, duration, INTERVAL, &publish),
        steady(prober, duration, INTERVAL, &probe),
    )?;

    hanging.wait_for(1).await?;
    neighbour.wait_for(EVENTS).await?;
    neighbour.expect_exactly(EVENTS)?;
    let others = vec![
        ("p99 ms of /healthz", millis(Work::of(&probes, 0).p99.unwrap_or_default())),
        ("requests that hung", (hanging.distinct()? + hanging.repeats()) as f64),
    ];
    Ok(Work { stored: 0, others, ..fixture.time_deliveries(Vec::new(), published).await? })
}
