//! Clients that repeat a job, each on its own connection. The first failed job ends the load.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;

use crate::client::Connection;

pub const WARM_UP: Duration = Duration::from_secs(1);

/// One job that was done.
pub struct Sample<T> {
    pub started: Instant,
    pub ended: Instant,
    pub result: T,
}

/// Each client starts its next job when its last one ends, until the time is up.
pub async fn closed_loop<T>(
    clients: &mut [Connection],
    duration: Duration,
    job: &impl AsyncFn(&mut Connection) -> Result<T>,
) -> Result<Vec<Sample<T>>> {
    let start = Instant::now();
    let repeat = async |client: &mut Connection| {
        let mut samples = Vec::new();
        while start.elapsed() < duration {
            samples.push(sample(Instant::now(), job(client)).await?);
        }
        Ok(samples)
    };
    clients.iter_mut().map(repeat).collect::<FuturesUnordered<_>>().try_concat().await
}

/// The clients share the job, which they do at least this often.
pub async fn repeat(
    clients: &mut [Connection],
    times: usize,
    job: &impl AsyncFn(&mut Connection) -> Result<()>,
) -> Result<usize> {
    let each = times.div_ceil(clients.len());
    let repeat = async |client: &mut Connection| {
        for _ in 0..each {
            job(client).await?;
        }
        anyhow::Ok(())
    };
    clients.iter_mut().map(repeat).collect::<FuturesUnordered<_>>().try_collect::<()>().await?;
    Ok(each * clients.len())
}

/// The clients do the job exactly this often, each taking the next turn when it is free.
pub async fn share<T>(
    clients: &mut [Connection],
    times: usize,
    job: &impl AsyncFn(&mut Connection) -> Result<T>,
) -> Result<Vec<Sample<T>>> {
    let taken = Cell::new(0);
    let repeat = async |client: &mut Connection| {
        let mut samples = Vec::new();
        while taken.replace(taken.get() + 1) < times {
            samples.push(sample(Instant::now(), job(client)).await?);
        }
        Ok(samples)
    };
    clients.iter_mut().map(repeat).collect::<FuturesUnordered<_>>().try_concat().await
}

/// Hands out the items in turn, for ever.
pub fn in_turn<T: Clone>(items: Vec<T>) -> impl Fn() -> T {
    let turn = Cell::new(0);
    move || items[turn.replace(turn.get() + 1) % items.len()].clone()
}

/// One job is due each `interval`, and the clients take turns. A job counts as started when it was
/// due, so a host that holds the clients up is charged for the wait.
pub async fn steady<T>(
    clients: &mut [Connection],
    duration: Duration,
    interval: Duration,
    job: &impl AsyncFn(&mut Connection) -> Result<T>,
) -> Result<Vec<Sample<T>>> {
    let (start, round) = (Instant::now(), interval * u32::try_from(clients.len())?);
    let repeat = async |(turn, client): (u32, &mut Connection)| {
        let (mut due, mut samples) = (start + interval * turn, Vec::new());
        while due < start + duration {
            tokio::time::sleep_until(due.into()).await;
            samples.push(sample(due, job(client)).await?);
            due += round;
        }
        Ok(samples)
    };
    (0..).zip(clients).map(repeat).collect::<FuturesUnordered<_>>().try_concat().await
}

async fn sample<T>(started: Instant, job: impl Future<Output = Result<T>>) -> Result<Sample<T>> {
    let result = job.await?;
    Ok(Sample { started, ended: Instant::now(), result })
}
