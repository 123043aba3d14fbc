//! A published event finds the one run that waits for it, among many.

use std::cell::Cell;
use std::time::Instant;

use anyhow::{Result, ensure};
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::runs::put_workflow;
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::load::{Sample, share};
use crate::report::{Work, millis};

const WARM_UP_EVENTS: usize = 100;
const TIMED_EVENTS: usize = 1_000;
/// A prime, by which the events jump about among the waiting runs.
const STRIDE: usize = 7_919;

/// Each run that ends is replaced before the next event, so the same number always wait.
pub async fn among(cluster: &Cluster, clients: &mut [Connection], runs: usize) -> Result<Work> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Created {
        events_url: String,
    }
    let paid = json!({
        "type": "wait_for_event", "source": "shop", "event": "com.shop.paid",
        "correlation": {"order": "{{ inputs.order }}"}, "timeout": "30d",
    });
    put_workflow(cluster, json!({"inputs": {"order": "number"}, "steps": {"paid": paid}})).await?;
    let orders = Cell::new(0_u64);
    let start = async |client: &mut Connection| {
        let order = orders.replace(orders.get() + 1);
        let create =
            cluster.post("/runs", json!({"workflowId": "bench", "inputs": {"order": order}}))?;
        let created: Created = client.send(create, StatusCode::CREATED).await?.json()?;
        Ok((order, created.events_url))
    };
    let began = Instant::now();
    let mut waiting =
        Vec::from_iter(share(clients, runs, &start).await?.into_iter().map(|it| it.result));
    let others = vec![("ms to start the runs", millis(began.elapsed()))];

    let (mut client, mut samples) = (cluster.connect_one().await?, Vec::new());
    for number in 0..WARM_UP_EVENTS + TIMED_EVENTS {
        let replacement = start(&mut client).await?;
        let (order, url) = std::mem::replace(&mut waiting[number * STRIDE % runs], replacement);
        let event = json!({"source": "shop", "type": "com.shop.paid", "data": {"order": order}});
        let (publish, started) = (cluster.post("/api/events", event)?, Instant::now());
        client.send(publish, StatusCode::CREATED).await?;
        let stream = client.send(cluster.get(&url)?, StatusCode::OK).await?;
        samples.push(Sample { started, ended: Instant::now(), result: () });
        let (text, payload) = (stream.text(), format!(r#""payload":{{"order":{order}}}"#));
        let is_right = text.contains("event: run.completed") && text.contains(&payload);
        ensure!(is_right, "the run of order {order} did not complete with its event: {text}");
    }
    Ok(Work { others, ..Work::of(&samples[WARM_UP_EVENTS..], orders.get() as usize) })
}
