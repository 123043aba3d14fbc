//! Events of 1 KB, from their publication to their arrival at a subscriber.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use data_encoding::BASE64;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::subscription::{EVENT_TYPE, SOURCE, Subscription};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::{Sample, WARM_UP, closed_loop, steady};
use crate::report::Work;
use crate::sink::{Key, Role, Sink};

pub async fn throughput(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    let scene = Scene::set_up(cluster).await?;
    let publish = scene.publisher()?;
    let warm_up = closed_loop(clients, WARM_UP, &publish).await?;
    // The clock starts with nothing queued.
    scene.sink.wait_for(warm_up.len()).await?;
    let published = closed_loop(clients, duration, &publish).await?;
    scene.follow(warm_up, published).await
}

pub async fn beside_hanging(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    const HANGING: usize = 100;
    /// 200 events a second.
    const INTERVAL: Duration = Duration::from_millis(5);
    let scene = Scene::set_up(cluster).await?;
    let hanging = Sink::start(Role::Hanging, &scene.event["data"].to_string())?;
    for number in 0..HANGING {
        Subscription::create(cluster, &format!("{}{number}", hanging.url())).await?;
    }
    let publish = scene.publisher()?;
    let warm_up = steady(clients, WARM_UP, INTERVAL, &publish).await?;
    hanging.wait_for(HANGING).await.context("not every hanging endpoint was called")?;
    let published = steady(clients, duration, INTERVAL, &publish).await?;
    scene.follow(warm_up, published).await
}

pub async fn backlog(cluster: &Cluster, events: usize) -> Result<Work> {
    /// The most that the host takes in one request.
    const BATCH: usize = 1000;
    let scene = Scene::set_up(cluster).await?;
    scene.subscription.pause().await?;
    let mut keys = Vec::with_capacity(events);
    while keys.len() < events {
        keys.extend(scene.publish_batch(BATCH.min(events - keys.len())).await?);
    }
    scene.sink.expect_exactly(0).context("the subscription was paused")?;

    let resumed = Instant::now();
    scene.subscription.resume().await?;
    scene.sink.wait_for(events).await?;
    let mut drained = resumed;
    for key in keys {
        drained = drained.max(scene.sink.arrival(key)?);
    }
    scene.sink.expect_exactly(events)?;
    let per_second = Some(events as f64 / (drained - resumed).as_secs_f64());
    Ok(Work { per_second, stored: events, ..Work::default() })
}

/// An event to publish over and over, and a healthy endpoint that is subscribed to it.
struct Scene<'a> {
    cluster: &'a Cluster,
    event: Value,
    sink: Sink,
    subscription: Subscription<'a>,
}

impl<'a> Scene<'a> {
    async fn set_up(cluster: &'a Cluster) -> Result<Self> {
        // Sixteen members of 64 bytes each, random so that they do not compress away.
        let member =
            |number| (format!("field_{number:04}"), BASE64.encode(&rand::random::<[u8; 36]>()));
        let data: Value = (0..16).map(member).collect();
        let sink = Sink::start(Role::Subscriber, &data.to_string())?;
        let subscription = Subscription::create(cluster, &sink.url()).await?;
        let event = json!({"source": SOURCE, "type": EVENT_TYPE, "data": data});
        Ok(Self { cluster, event, sink, subscription })
    }

    /// The job of publishing one event.
    fn publisher(&self) -> Result<impl AsyncFn(&mut Connection) -> Result<Key>> {
        #[derive(Deserialize)]
        struct Published<'a> {
            id: &'a str,
        }
        let request = self.cluster.post("/api/events", &self.event)?;
        Ok(async move |client: &mut Connection| {
            let reply = client.send(request.clone(), StatusCode::CREATED).await?;
            Ok(Key::of(reply.json::<Published>()?.id))
        })
    }

    async fn publish_batch(&self, size: usize) -> Result<Vec<Key>> {
        #[derive(Deserialize)]
        struct Published {
            ids: Vec<String>,
        }
        let batch = serde_json::to_string(&vec![&self.event; size])?;
        let request = self.cluster.post("/api/events", batch)?;
        let Published { ids } = self.cluster.call(request, StatusCode::CREATED).await?.json()?;
        ensure!(ids.len() == size, "a batch of {size} events got {} ids", ids.len());
        Ok(ids.iter().map(Key::of).collect())
    }

    /// Checks that each event arrives once and is logged, and times it up to its arrival.
    async fn follow(
        &self,
        mut warm_up: Vec<Sample<Key>>,
        mut published: Vec<Sample<Key>>,
    ) -> Result<Work> {
        let events = warm_up.len() + published.len();
        self.sink.wait_for(events).await?;
        for sample in warm_up.iter_mut().chain(&mut published) {
            sample.ended = self.sink.arrival(sample.result)?;
        }
        self.subscription.expect_logged(&self.sink, events).await?;
        self.sink.expect_exactly(events)?;
        Ok(Work::of(&published, events))
    }
}
