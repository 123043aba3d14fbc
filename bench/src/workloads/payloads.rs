//! Runs that fetch a list, post it on, and post how many of its items are open.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::runs::{measure, put_workflow, run_request, runner};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::lists::{List, Written};
use crate::report::Work;
use crate::sink::Sink;

pub async fn relay(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    list: List,
) -> Result<Work> {
    let apis = Apis::start(list)?;
    let forward = json!({
        "type": "http", "after": "fetch", "url": apis.mirror.url(),
        "json": "{{ steps.fetch.body }}",
    });
    let steps = json!({"fetch": apis.fetch(), "forward": forward, "count": apis.count("forward")});
    put_workflow(cluster, json!({"steps": steps})).await?;
    apis.checked(measure(clients, duration, runner(run_request(cluster)?)).await?)
}

/// One serves the list, one insists on getting it back, and one on the right count.
pub struct Apis {
    pub source: Sink,
    pub mirror: Sink,
    pub counter: Sink,
}

impl Apis {
    pub fn start(list: List) -> Result<Self> {
        let Written { text, open } = list.write();
        let counter = Sink::expecting(&json!({"open": open}).to_string())?;
        Ok(Self { mirror: Sink::expecting(&text)?, source: Sink::answering(text)?, counter })
    }

    /// The step that must be named `fetch`.
    pub fn fetch(&self) -> Value {
        json!({"type": "http", "url": self.source.url()})
    }

    pub fn count(&self, after: &str) -> Value {
        let open = "{{ steps.fetch.body | selectattr('status', 'eq', 'open') | length }}";
        json!({"type": "http", "after": after, "url": self.counter.url(), "json": {"open": open}})
    }

    /// Each run must have called each once.
    pub fn checked(&self, work: Work) -> Result<Work> {
        for api in [&self.source, &self.mirror, &self.counter] {
            api.expect_exactly(work.stored)?;
        }
        Ok(work)
    }
}
