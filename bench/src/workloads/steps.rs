//! Long runs, one at a time, that show what one iteration of a loop or one script costs.

use std::time::Duration;

use anyhow::{Result, ensure};
use http::StatusCode;
use serde_json::{Value, json};

use super::runs::{measure, put_workflow};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::report::Work;
use crate::sink::{Role, Sink};

pub async fn for_each(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    items: usize,
) -> Result<Work> {
    let sink = Sink::start(Role::Service, r#"{"record":"#)?;
    let workflow = json!({
        "inputs": {"records": {"type": "array", "required": true}},
        "steps": {"sync": {
            "type": "http", "for_each": "inputs.records", "concurrency": 20,
            "method": "POST", "url": sink.url(), "json": {"record": "{{ item }}"},
        }},
        "outputs": {"count": "{{ steps.sync.results | length }}"},
    });
    put_workflow(cluster, workflow).await?;
    let inputs = json!({"records": Vec::from_iter(0..items)});
    let work = count_to(cluster, clients, duration, inputs, items).await?;
    sink.expect_exactly(work.stored * items)?;
    Ok(work)
}

/// Each script adds one to the result of the one before.
pub async fn scripts(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    const SCRIPTS: usize = 100;
    let mut steps = json!({"step_0": {"type": "set", "values": {"count": 0}}});
    for number in 1..=SCRIPTS {
        let before = format!("step_{}", number - 1);
        steps[format!("step_{number}")] = json!({
            "type": "script", "after": before, "code": "return {count: count + 1}",
            "with": {"count": format!("{{{{ steps.{before}.count }}}}")},
        });
    }
    let outputs = json!({"count": format!("{{{{ steps.step_{SCRIPTS}.count }}}}")});
    put_workflow(cluster, json!({"steps": steps, "outputs": outputs})).await?;
    count_to(cluster, clients, duration, json!({}), SCRIPTS).await
}

async fn count_to(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
    inputs: Value,
    count: usize,
) -> Result<Work> {
    let request = cluster.post("/api/workflows/bench/run", json!({"inputs": inputs}))?;
    measure(clients, duration, async |client| {
        let reply = client.send(request.clone(), StatusCode::OK).await?;
        let outputs = &reply.json::<Value>()?["outputs"];
        ensure!(outputs["count"] == count, "a run did not count to {count}: {}", reply.text());
        Ok(())
    })
    .await
}
