//! The event of 1 KB that every workload publishes.

use anyhow::{Result, ensure};
use data_encoding::BASE64;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Connection, Request};
use crate::cluster::Cluster;
use crate::load::in_turn;
use crate::sink::{Key, Role, Sink};

pub const EVENT_TYPE: &str = "com.example.order.placed";

/// The most that the host takes in one request.
pub const BATCH: usize = 1000;

pub fn entity(number: usize) -> String {
    format!("shop-{number}")
}

pub struct Event {
    pub data: Value,
}

impl Event {
    /// Sixteen members of 64 bytes each, random so that they do not compress away.
    pub fn random() -> Self {
        let member =
            |number| (format!("field_{number:04}"), BASE64.encode(&rand::random::<[u8; 36]>()));
        Self { data: (0..16).map(member).collect() }
    }

    /// An endpoint that requires this event's data.
    pub fn sink(&self, role: Role) -> Result<Sink> {
        Sink::start(role, &self.data.to_string())
    }

    fn from(&self, number: usize) -> Value {
        json!({"source": entity(number), "type": EVENT_TYPE, "data": self.data})
    }

    /// The job of publishing it once, from each of so many entities in turn.
    pub fn publisher(
        &self,
        cluster: &Cluster,
        entities: usize,
    ) -> Result<impl AsyncFn(&mut Connection) -> Result<Key> + use<>> {
        let requests = (0..entities).map(|number| cluster.post("/api/events", self.from(number)));
        let next = in_turn(requests.collect::<Result<_>>()?);
        Ok(async move |client: &mut Connection| publish(client, next()).await)
    }

    /// The job of publishing it once from the first entity, with a random subject.
    pub fn subject_publisher(
        &self,
        cluster: &Cluster,
    ) -> Result<impl AsyncFn(&mut Connection) -> Result<Key> + use<>> {
        let (request, event) = (cluster.post("/api/events", "")?, self.from(0).to_string());
        Ok(async move |client: &mut Connection| {
            let body = format!(r#"{{"subject":"{:032x}",{}"#, rand::random::<u128>(), &event[1..]);
            publish(client, request.clone().map(|_| body.into())).await
        })
    }

    pub fn batch(&self, cluster: &Cluster) -> Result<Request> {
        cluster.post("/api/events", serde_json::to_string(&vec![&self.from(0); BATCH])?)
    }

    /// Publishes at least so many, in batches, and returns them in order.
    pub async fn publish_many(&self, cluster: &Cluster, count: usize) -> Result<Vec<Key>> {
        #[derive(Deserialize)]
        struct Published {
            ids: Vec<String>,
        }
        let (batch, mut keys) = (self.batch(cluster)?, Vec::with_capacity(count));
        while keys.len() < count {
            let Published { ids } =
                cluster.call(batch.clone(), StatusCode::CREATED).await?.json()?;
            ensure!(ids.len() == BATCH, "a batch of {BATCH} events got {} ids", ids.len());
            keys.extend(ids.iter().map(Key::of));
        }
        Ok(keys)
    }
}

async fn publish(client: &mut Connection, request: Request) -> Result<Key> {
    #[derive(Deserialize)]
    struct Published<'a> {
        id: &'a str,
    }
    let reply = client.send(request, StatusCode::CREATED).await?;
    Ok(Key::of(reply.json::<Published>()?.id))
}
