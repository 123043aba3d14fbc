//! Events from their publication to their arrival at a subscriber.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use http::{Method, StatusCode};

use super::events::{Event, entity};
use super::runs::measure;
use super::subscription::{Subscription, expect_logged};
use crate::client::{self, Connection};
use crate::cluster::Cluster;
use crate::load::{Sample, WARM_UP, closed_loop, steady};
use crate::report::Work;
use crate::sink::{Key, Role, Sink};

/// Each entity has one subscription.
pub async fn throughput(
    cluster: &Cluster,
    clients: usize,
    duration: Duration,
    entities: usize,
) -> Result<Work> {
    let fixture = Fixture::set_up(cluster, entities).await?;
    // On a slow disk, connections made before the subscriptions would have been closed as idle.
    let clients = &mut cluster.connect(clients).await?;
    time_publishing(&fixture, clients, duration, fixture.event.publisher(cluster, entities)?).await
}

/// One entity's events, each with a subject of its own.
pub async fn with_subjects(cluster: &Cluster, clients: usize, duration: Duration) -> Result<Work> {
    let fixture = Fixture::set_up(cluster, 1).await?;
    let clients = &mut cluster.connect(clients).await?;
    time_publishing(&fixture, clients, duration, fixture.event.subject_publisher(cluster)?).await
}

async fn time_publishing(
    fixture: &Fixture<'_>,
    clients: &mut [Connection],
    duration: Duration,
    publish: impl AsyncFn(&mut Connection) -> Result<Key>,
) -> Result<Work> {
    let warm_up = closed_loop(clients, WARM_UP, &publish).await?;
    // The clock starts with nothing queued.
    fixture.sink.wait_for(warm_up.len()).await?;
    let published = closed_loop(clients, duration, &publish).await?;
    fixture.time_deliveries(warm_up, published).await
}

/// The clients post the event straight to the sink, and the host has no part in it.
pub async fn direct(clients: usize, duration: Duration) -> Result<Work> {
    let (event, sent) = (Event::random(), Cell::new(0));
    let sink = event.sink(Role::Subscriber)?;
    let clients = &mut client::connect(std::iter::repeat_n(sink.address, clients)).await?;
    let request = client::request(Method::POST, "/", event.data.to_string())?;
    let work = measure(clients, duration, async |client| {
        let (mut request, id) = (request.clone(), format!("msg_{}", sent.replace(sent.get() + 1)));
        request.headers_mut().insert("webhook-id", id.try_into()?);
        client.send(request, StatusCode::OK).await.map(drop)
    });
    let work = work.await?;
    sink.expect_exactly(work.stored)?;
    Ok(Work { stored: 0, ..work })
}

pub async fn beside_hanging(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    const HANGING: usize = 100;
    /// 200 events a second.
    const INTERVAL: Duration = Duration::from_millis(5);
    let fixture = Fixture::set_up(cluster, 1).await?;
    let hanging = fixture.event.sink(Role::Hanging)?;
    for number in 0..HANGING {
        Subscription::create(cluster, &entity(0), &format!("{}{number}", hanging.url())).await?;
    }
    let publish = fixture.event.publisher(cluster, 1)?;
    let warm_up = steady(clients, WARM_UP, INTERVAL, &publish).await?;
    hanging.wait_for(HANGING).await.context("not every hanging endpoint was called")?;
    let published = steady(clients, duration, INTERVAL, &publish).await?;
    fixture.time_deliveries(warm_up, published).await
}

/// With `is_skipped`, the backlog becomes a gap, and is then recovered.
pub async fn backlog(cluster: &Cluster, events: usize, is_skipped: bool) -> Result<Work> {
    let Fixture { event, sink, subscriptions } = Fixture::set_up(cluster, 1).await?;
    subscriptions[0].pause().await?;
    let keys = event.publish_many(cluster, events).await?;
    sink.expect_exactly(0).context("the subscription was paused")?;

    let (mut resumed, stored, mut others) = (Instant::now(), keys.len(), Vec::new());
    if is_skipped {
        subscriptions[0].skip_backlog().await?;
        others.push(("s to skip", resumed.elapsed().as_secs_f64()));
        resumed = Instant::now();
        subscriptions[0].recover().await?;
        others.push(("s to queue", resumed.elapsed().as_secs_f64()));
    } else {
        subscriptions[0].resume().await?;
    }
    sink.wait_for(stored).await?;
    let mut drained = resumed;
    for key in keys {
        drained = drained.max(sink.arrival(key)?);
    }
    sink.expect_exactly(stored)?;
    let per_second = Some(stored as f64 / (drained - resumed).as_secs_f64());
    Ok(Work { per_second, stored, others, ..Work::default() })
}

/// An event to publish over and over, and a healthy endpoint that is subscribed to it.
pub struct Fixture<'a> {
    pub event: Event,
    sink: Sink,
    subscriptions: Vec<Subscription<'a>>,
}

impl<'a> Fixture<'a> {
    pub async fn set_up(cluster: &'a Cluster, entities: usize) -> Result<Self> {
        let event = Event::random();
        let (sink, mut subscriptions) = (event.sink(Role::Subscriber)?, Vec::new());
        for number in 0..entities {
            subscriptions.push(Subscription::create(cluster, &entity(number), &sink.url()).await?);
        }
        Ok(Self { event, sink, subscriptions })
    }

    /// Checks that each event arrives once and is logged, and times it up to its arrival.
    pub async fn time_deliveries(
        &self,
        mut warm_up: Vec<Sample<Key>>,
        mut published: Vec<Sample<Key>>,
    ) -> Result<Work> {
        let events = warm_up.len() + published.len();
        self.sink.wait_for(events).await?;
        for sample in warm_up.iter_mut().chain(&mut published) {
            sample.ended = self.sink.arrival(sample.result)?;
        }
        expect_logged(&self.subscriptions, &self.sink, events).await?;
        self.sink.expect_exactly(events)?;
        Ok(Work::of(&published, events))
    }
}
