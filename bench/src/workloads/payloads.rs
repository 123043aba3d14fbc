//! Runs that fetch a list, post it on, and post how many of its items are open.

use std::time::Duration;

use anyhow::Result;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::runs::{measure, put_workflow, run_request, runner};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::lists::{List, Shape, Written};
use crate::report::Work;
use crate::sink::Sink;

pub async fn relay(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    list: List,
) -> Result<Work> {
    let apis = Apis::start(list)?;
    put_workflow(cluster, json!({"steps": apis.steps()})).await?;
    apis.checked(measure(clients, duration, runner(run_request(cluster)?)).await?)
}

/// The same job as most real ones are: with an address in a var, a key in a secret, and a cookie on
/// the list. So every record is searched for what must be masked.
pub async fn masked(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    bytes: usize,
) -> Result<Work> {
    let apis = Apis::start(List { shape: Shape::Records, bytes })?;
    apis.source.set_cookies();
    for (path, value) in [
        ("/api/vars/SOURCE", &*apis.source.url()),
        ("/api/secrets/KEY", "a-key-that-guards-nothing"),
    ] {
        cluster
            .call(
                cluster.request(Method::PUT, path, json!({"value": value}))?,
                StatusCode::NO_CONTENT,
            )
            .await?;
    }
    let mut steps = apis.steps();
    steps["fetch"]["url"] = "{{ vars.SOURCE }}".into();
    for step in ["fetch", "forward", "count"] {
        steps[step]["headers"] = json!({"authorization": "Bearer {{ secrets.KEY }}"});
    }
    put_workflow(cluster, json!({"steps": steps})).await?;
    apis.checked(measure(clients, duration, runner(run_request(cluster)?)).await?)
}

/// Three mock APIs: one serves the list, one requires it back, and one requires the right count.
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

    fn steps(&self) -> Value {
        let forward = json!({
            "type": "http", "after": "fetch", "url": self.mirror.url(),
            "json": "{{ steps.fetch.body }}",
        });
        json!({"fetch": self.fetch(), "forward": forward, "count": self.count("forward")})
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
