//! Readers that fetch events themselves, by stream or from history.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use serde::Deserialize;
use tokio::time::timeout;

use super::events::Event;
use crate::TIMEOUT;
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::steady;
use crate::report::{Work, millis};
use crate::sink::Key;

/// A thousand events a second, each timed up to its frame.
pub async fn live(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    const INTERVAL: Duration = Duration::from_millis(1);
    let count = duration.as_millis() as usize;
    let mut stream = cluster.connect_one().await?.follow(cluster.get("/eep/stream")?).await?;
    let read = async {
        let mut arrivals = HashMap::with_capacity(count);
        for _ in 0..count {
            let id = timeout(TIMEOUT, stream.next_id()).await.context("frames are missing")??;
            arrivals.insert(Key::of(id), Instant::now());
        }
        Ok(arrivals)
    };
    let publish = Event::random().publisher(cluster, 1)?;
    let (mut published, arrivals) =
        tokio::try_join!(steady(clients, duration, INTERVAL, &publish), read)?;
    for sample in &mut published {
        sample.ended = *arrivals.get(&sample.result).context("an event had no frame")?;
    }
    Ok(Work::of(&published, count))
}

/// One reader catches up on the same events twice: by pages, and then by a resumed stream.
pub async fn history(cluster: &Cluster, events: usize) -> Result<Work> {
    let published = Event::random().publish_many(cluster, events).await?;
    let start = Instant::now();
    let (first_id, paged) = read_pages(cluster).await?;
    let per_second = Some(paged.len() as f64 / start.elapsed().as_secs_f64());
    ensure!(paged == published, "history does not hold the published events in their order");

    let start = Instant::now();
    let resume = cluster.get(&format!("/eep/stream?last_event_id={first_id}"))?;
    let mut stream = cluster.connect_one().await?.follow(resume).await?;
    for expected in &published[1..] {
        let id = timeout(TIMEOUT, stream.next_id()).await.context("frames are missing")??;
        ensure!(Key::of(id) == *expected, "a resumed stream had another event");
    }
    let streamed = (published.len() - 1) as f64 / start.elapsed().as_secs_f64();
    let others = vec![("events/s by a resumed stream", streamed)];
    Ok(Work { per_second, stored: paged.len(), others, ..Work::default() })
}

/// The id of the oldest event, and the keys of them all.
async fn read_pages(cluster: &Cluster) -> Result<(String, Vec<Key>)> {
    #[derive(Deserialize)]
    struct Page<'a> {
        #[serde(borrow)]
        events: Vec<Listed<'a>>,
        next_cursor: Option<&'a str>,
    }
    #[derive(Deserialize)]
    struct Listed<'a> {
        id: &'a str,
    }
    const FIRST_PAGE: &str = "/eep/events?limit=1000";
    let (mut reader, mut read) = (cluster.connect_one().await?, Vec::new());
    let (mut first_id, mut next_page) = (None, Some(FIRST_PAGE.to_owned()));
    while let Some(path) = next_page {
        let reply = reader.send(cluster.get(&path)?, StatusCode::OK).await?;
        let Page { events, next_cursor } = reply.json()?;
        first_id = first_id.or_else(|| events.first().map(|event| event.id.to_owned()));
        read.extend(events.iter().map(|event| Key::of(event.id)));
        next_page = next_cursor.map(|cursor| format!("{FIRST_PAGE}&since={cursor}"));
    }
    Ok((first_id.context("history is empty")?, read))
}

/// Opens a stream on each connection, and publishes one event to them all.
pub async fn open_streams(cluster: &Cluster, connections: Vec<Connection>) -> Result<Work> {
    let request = cluster.get("/eep/stream")?;
    let opening = stream::iter(connections).map(|connection| connection.follow(request.clone()));
    let mut streams: Vec<_> = opening.buffer_unordered(64).try_collect().await?;
    let (mut publisher, start) = (cluster.connect_one().await?, Instant::now());
    let published = Event::random().publisher(cluster, 1)?(&mut publisher).await?;
    for stream in &mut streams {
        let id = timeout(TIMEOUT, stream.next_id()).await.context("a stream stayed silent")??;
        ensure!(Key::of(id) == published, "a stream had another event");
    }
    let others = vec![("ms until all have the event", millis(start.elapsed()))];
    Ok(Work { others, ..Work::default() })
}
