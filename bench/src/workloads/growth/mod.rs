//! What each kind of input costs at its usual size, and at ten times that.

mod inputs;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use data_encoding::HEXLOWER;
use http::{Method, StatusCode};

use self::inputs::{Job, KINDS};
use crate::cluster::Cluster;
use crate::report::{Results, Spread, Work, mebibytes, millis};

const FACTORS: [usize; 2] = [1, 10];
const REQUESTS: usize = 9;
const WORKFLOW: &str = "/api/workflows/growth";

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// The median of the requests.
    millis: f64,
    /// How far they raised the peak of a host that had just started.
    mebibytes: f64,
}

pub async fn measure(cluster: &mut Cluster) -> Result<Work> {
    let mut growth = Vec::new();
    for (name, usual, job) in KINDS {
        let mut costs = [Cost::default(); 2];
        for (cost, size) in costs.iter_mut().zip(FACTORS.map(|factor| usual * factor)) {
            *cost =
                cost_of(cluster, job(size)?).await.with_context(|| format!("{name}: {size}"))?;
        }
        growth.push(costs);
    }
    Ok(Work { growth, ..Work::default() })
}

async fn cost_of(cluster: &mut Cluster, job: Job) -> Result<Cost> {
    let fresh_name = || format!("n{}", HEXLOWER.encode(&rand::random::<[u8; 16]>()));
    if let Job::Run { workflow, .. } = &job {
        let put = cluster.request(Method::PUT, WORKFLOW, workflow)?;
        cluster.call(put, StatusCode::CREATED).await?;
    }
    cluster.restart(&[]).await?;
    let (before, mut client) = (cluster.memory_since_restart()?, cluster.connect_one().await?);
    let mut times = Vec::new();
    for _ in 0..REQUESTS {
        let (mut request, status) = match &job {
            Job::Register(file) => {
                let path = format!("/api/workflows/{}", fresh_name());
                (cluster.request(Method::PUT, &path, file)?, StatusCode::CREATED)
            }
            Job::Publish(body) => (cluster.post("/api/events", body)?, StatusCode::CREATED),
            Job::Run { body, .. } => {
                (cluster.post(&format!("{WORKFLOW}/run"), body)?, StatusCode::OK)
            }
        };
        request.headers_mut().insert("idempotency-key", fresh_name().try_into()?);
        let start = Instant::now();
        let reply = client.send(request, status).await?;
        times.push(start.elapsed());
        if let Job::Run { count, .. } = job {
            let ended: serde_json::Value = reply.json()?;
            ensure!(ended["outputs"]["count"] == count, "a run did not count {count}: {ended}");
        }
    }
    times.sort_unstable();
    let added_kib = cluster.memory_since_restart()?.peak_kib.saturating_sub(before.peak_kib);
    if let Job::Run { .. } = job {
        client.send(cluster.request(Method::DELETE, WORKFLOW, "")?, StatusCode::NO_CONTENT).await?;
    }
    Ok(Cost { millis: millis(times[REQUESTS / 2]), mebibytes: mebibytes(added_kib) })
}

/// A Markdown table for each case that measured growth, with the medians of its passes.
pub fn tables(results: &Results) -> String {
    let mut text = String::new();
    for row in &results.rows {
        let passes = row.passes.as_deref().unwrap_or_default();
        let line = |(index, (name, usual, _)): (usize, (&str, usize, _))| {
            let medians = |figure: fn(Cost) -> f64| {
                let of = |size: usize| {
                    Spread::of(passes, |pass| Some(figure(pass.work.growth.get(index)?[size])))
                };
                Some((of(0)?.median, of(1)?.median))
            };
            let (time, memory) = (medians(|cost| cost.millis)?, medians(|cost| cost.mebibytes)?);
            Some(format!(
                "| {name} | {usual} | {:.1} | {:.1} | {:.1} | {:.1} |\n",
                time.0, time.1, memory.0, memory.1
            ))
        };
        let lines: String = KINDS.into_iter().enumerate().filter_map(line).collect();
        if !lines.is_empty() {
            text += &format!(
                "\n| {} | Usual | ms | ms, tenfold | MiB | MiB, tenfold |\n\
                 |---|---:|---:|---:|---:|---:|\n{lines}",
                row.case
            );
        }
    }
    text
}
