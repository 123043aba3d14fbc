//! A subscription to the benchmark's events, through the operator's routes.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::events::EVENT_TYPE;
use crate::TIMEOUT;
use crate::cluster::Cluster;
use crate::sink::{Key, Sink};

pub struct Subscription<'a> {
    cluster: &'a Cluster,
    path: String,
}

#[derive(Deserialize)]
struct LogPage<'a> {
    #[serde(borrow)]
    attempts: Vec<Attempt<'a>>,
    next_cursor: Option<&'a str>,
}

#[derive(Deserialize)]
struct Attempt<'a> {
    event_id: &'a str,
    final_status: &'a str,
}

impl<'a> Subscription<'a> {
    pub async fn create(cluster: &'a Cluster, source: &str, url: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Created<'a> {
            id: &'a str,
        }
        let terms = json!({"source": source, "types": [EVENT_TYPE], "url": url});
        let request = cluster.post("/api/subscriptions", terms)?;
        let reply = cluster.call(request, StatusCode::CREATED).await?;
        Ok(Self { cluster, path: format!("/api/subscriptions/{}", reply.json::<Created>()?.id) })
    }

    pub async fn pause(&self) -> Result<()> {
        self.change("pause", "{}", StatusCode::OK).await
    }

    pub async fn resume(&self) -> Result<()> {
        self.change("resume", "{}", StatusCode::OK).await
    }

    pub async fn skip_backlog(&self) -> Result<()> {
        self.change("resume", r#"{"backlog":"skip"}"#, StatusCode::OK).await
    }

    pub async fn recover(&self) -> Result<()> {
        self.change("recover", "{}", StatusCode::ACCEPTED).await
    }

    async fn change(&self, verb: &str, body: &'static str, status: StatusCode) -> Result<()> {
        let request = self.cluster.post(&format!("{}/{verb}", self.path), body)?;
        self.cluster.call(request, status).await?;
        Ok(())
    }

    /// Counts the rows. Each must be a success, of an event of its own that the sink has seen.
    async fn read_log(&self, sink: &Sink) -> Result<usize> {
        let first_page = format!("{}/delivery-log?limit=1000", self.path);
        let (mut next_page, mut events) = (Some(first_page.clone()), HashSet::new());
        while let Some(path) = next_page {
            let reply = self.cluster.call(self.cluster.get(&path)?, StatusCode::OK).await?;
            let LogPage { attempts, next_cursor } = reply.json()?;
            for Attempt { event_id, final_status } in attempts {
                let key = Key::of(event_id);
                ensure!(final_status == "delivered", "{event_id} is logged as {final_status}");
                ensure!(sink.arrival(key).is_ok(), "{event_id} is logged, but never arrived");
                ensure!(events.insert(key), "{event_id} is logged twice");
            }
            next_page = next_cursor.map(|cursor| format!("{first_page}&cursor={cursor}"));
        }
        Ok(events.len())
    }
}

/// Checks that the delivery logs have one row for each of the `count` events at the sink.
pub async fn expect_logged(all: &[Subscription<'_>], sink: &Sink, count: usize) -> Result<()> {
    let start = Instant::now();
    loop {
        let mut logged = 0;
        for subscription in all {
            logged += subscription.read_log(sink).await?;
        }
        if logged == count {
            return Ok(());
        }
        ensure!(start.elapsed() < TIMEOUT, "the log has {logged} of {count} attempts");
        // An attempt is logged after its answer, so the last rows may still be on their way.
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
