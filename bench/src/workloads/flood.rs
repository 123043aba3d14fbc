//! One tenant's runs, while another tenant sends all that the host will take.

use std::time::{Duration, Instant};

use anyhow::Result;
use http::StatusCode;

use super::events::{BATCH, Event};
use super::runs::{Service, put_request, put_workflow, run_request, runner};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::{WARM_UP, closed_loop, steady};
use crate::report::Work;

const FLOODING_RUNNERS: usize = 512;
const FLOODING_PUBLISHERS: usize = 16;

/// A hundred runs a second.
const INTERVAL: Duration = Duration::from_millis(10);

pub async fn beside_flood(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    let (light_service, flooded_service) = (Service::start()?, Service::start()?);
    put_workflow(cluster, light_service.chain()).await?;
    let flooder = cluster.add_tenant("flooder")?;
    let put = flooder.sign(put_request(cluster, flooded_service.chain())?);
    cluster.call(put, StatusCode::CREATED).await?;

    let light_run = runner(run_request(cluster)?);
    let flood_run = runner(flooder.sign(run_request(cluster)?));
    let batch = flooder.sign(Event::random().batch(cluster)?);
    let publish = async |client: &mut Connection| {
        client.send(batch.clone(), StatusCode::CREATED).await.map(drop)
    };
    let runners = &mut cluster.connect(FLOODING_RUNNERS).await?;
    let publishers = &mut cluster.connect(FLOODING_PUBLISHERS).await?;
    let (duration, timed_from) = (WARM_UP + duration, Instant::now() + WARM_UP);
    let (mut light, runs, batches) = tokio::try_join!(
        steady(clients, duration, INTERVAL, &light_run),
        closed_loop(runners, duration, &flood_run),
        closed_loop(publishers, duration, &publish),
    )?;
    let rate = |count: usize| count as f64 / duration.as_secs_f64();
    let others = vec![
        ("the flood's runs/s", rate(runs.len())),
        ("its events/s", rate(batches.len() * BATCH)),
    ];
    let stored = light.len();
    light.retain(|run| run.started >= timed_from);
    Ok(Work { others, stored: 0, ..light_service.checked(Work::of(&light, stored))? })
}
