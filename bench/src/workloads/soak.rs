//! A long, steady load with short retention, beside readers that have stalled.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::events::{Event, entity};
use super::runs::{no_op_chain, put_workflow, run_request, runner};
use super::subscription::Subscription;
use crate::cluster::Cluster;
use crate::load::steady;
use crate::report::{Work, mebibytes};
use crate::sink::Role;

const RUN_INTERVAL: Duration = Duration::from_millis(1);
const EVENT_INTERVAL: Duration = Duration::from_millis(2);
const SAMPLES: u32 = 120;
/// The growth from the second quarter to the last that still counts as level.
const LEVEL: f64 = 1.1;

/// Compares the disk's use in the second quarter of the time with that in the last.
pub async fn soak(cluster: &mut Cluster, clients: usize, duration: Duration) -> Result<Work> {
    cluster.retain_for(duration / 20).await?;
    let (cluster, event) = (&*cluster, Event::random());
    put_workflow(cluster, no_op_chain()).await?;
    let (healthy, hanging) = (event.sink(Role::Subscriber)?, event.sink(Role::Hanging)?);
    Subscription::create(cluster, &entity(0), &healthy.url()).await?;
    Subscription::create(cluster, &entity(0), &hanging.url()).await?;
    let paused = format!("{}paused", hanging.url());
    Subscription::create(cluster, &entity(0), &paused).await?.pause().await?;

    let watch = async {
        let (mut unread_streams, mut sizes) = (Vec::new(), Vec::new());
        for _ in 0..SAMPLES {
            // The host cuts a stalled reader off, so new ones keep coming.
            let connection = cluster.connect_one().await?;
            unread_streams.push(connection.follow(cluster.get("/eep/stream")?).await?);
            tokio::time::sleep(duration / SAMPLES).await;
            sizes.push(mebibytes(cluster.disk_bytes()? / 1024));
        }
        Ok(sizes)
    };
    let (run, publish) = (runner(run_request(cluster)?), event.publisher(cluster, 1)?);
    let (runners, publishers) =
        (&mut cluster.connect(clients).await?, &mut cluster.connect(clients).await?);
    let (runs, events, sizes) = tokio::try_join!(
        steady(runners, duration, RUN_INTERVAL, &run),
        steady(publishers, duration, EVENT_INTERVAL, &publish),
        watch,
    )?;
    healthy.wait_for(events.len()).await?;
    healthy.expect_exactly(events.len())?;

    let peak = |quarter: usize| {
        sizes
            .iter()
            .skip(sizes.len() / 4 * quarter)
            .take(sizes.len() / 4)
            .copied()
            .fold(0.0, f64::max)
    };
    let peaks @ [second, _, last] = [1, 2, 3].map(peak);
    ensure!(last <= second * LEVEL, "the disk's use grew from {second:.1} to {last:.1} MiB");
    let names = ["most MiB on disk in the second quarter", "in the third", "in the last"];
    Ok(Work { others: names.into_iter().zip(peaks).collect(), ..Work::of(&runs, 0) })
}
