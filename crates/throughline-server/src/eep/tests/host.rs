//! A host in memory, and clients of its `/eep/pulse` and `/eep/stream`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use throughline_events::publish::host_event;
use throughline_json::{Value, json};
use throughline_platform::egress::{GuardedClient, Policy};
use throughline_platform::world::{Clock, Random, Tasks};
use throughline_platform::{Vault, World};
use throughline_protocol::eep::Publisher;
use throughline_protocol::{EventId, Scopes, Timestamp};
use throughline_service::keys::{KeyRequest, new_secret};
use throughline_store::sqlite::SqliteStore;
use throughline_store::{EntitySettings, Origin, Tenant, Write};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio_tungstenite::WebSocketStream;
use tungstenite::Message;

use crate::{App, Settings};

/// Smaller than a batch of events, so the host waits whenever a test does not read.
const PIPE_BYTES: usize = 1024;

pub struct TestHost {
    pub world: World,
    pub app: Arc<App>,
    pub tenant: Tenant,
}

impl TestHost {
    pub async fn start() -> Self {
        let world = World {
            store: Arc::new(SqliteStore::in_memory().unwrap()),
            egress: Arc::new(GuardedClient::new(Policy::new(Vec::new()), 64)),
            customer_egress: Arc::new(GuardedClient::new(Policy::new(Vec::new()), 64)),
            clock: Clock::virtual_from(Timestamp::from_millis(1_800_000_000_000)),
            random: Random::seeded(0),
            vault: Vault::new([0; 32]),
            publisher: Publisher::new(&"http://host".parse().unwrap()),
            tasks: Tasks::default(),
            budget: Arc::default(),
            telemetry: Arc::default(),
        };
        let tenant = world.store.ensure_tenant("acme").await.unwrap();
        Self { app: App::start(world.clone(), Settings::default()), world, tenant }
    }

    /// A key that may only read events.
    pub async fn key(&self, tenant: &str, name: &str, seconds: Option<u64>) -> String {
        let tenant = self.world.store.ensure_tenant(tenant).await.unwrap();
        let secret = new_secret(&self.world.random);
        let request = KeyRequest {
            name: Some(name.to_owned()),
            scopes: Scopes::parse(["read:events"]).ok(),
            expires_in: seconds.map(Duration::from_secs),
            ..KeyRequest::default()
        };
        let key = request.grant(&tenant, &secret, self.world.clock.now()).unwrap();
        self.world.commit(&tenant, key.into_write(false), None).await.unwrap();
        secret
    }

    fn pipe(&self) -> DuplexStream {
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        let service = TowerToHyperService::new(crate::router(&self.app));
        let connection = http1::Builder::new().serve_connection(TokioIo::new(far), service);
        self.world.tasks.spawn(connection.with_upgrades());
        near
    }

    pub async fn connect(&self, key: &str) -> Client {
        let url = format!("ws://host/eep/pulse?api_key={key}");
        let mut client = Client(tokio_tungstenite::client_async(url, self.pipe()).await.unwrap().0);
        client.expect("connected").await;
        client
    }

    /// Opens a stream over HTTP/1.0, so that the body has no chunked encoding.
    pub async fn stream(&self, query: &str, proofs: &Value) -> Stream {
        let mut pipe = self.pipe();
        let request = format!("GET /eep/stream?{query} HTTP/1.0\r\nx-eep-proofs: {proofs}\r\n\r\n");
        pipe.write_all(request.as_bytes()).await.unwrap();
        let mut lines = BufReader::new(pipe).lines();
        assert_eq!(lines.next_line().await.unwrap().unwrap(), "HTTP/1.0 200 OK");
        Stream(lines)
    }

    pub async fn reader(&self) -> Client {
        self.connect(&self.key("acme", "reader", None).await).await
    }

    pub async fn publish(&self, source: &str, kind: &str, count: usize) -> Vec<EventId> {
        let origin = Origin::Application { key: None };
        let event = |_| host_event(source, kind, &json!({}), origin.clone(), &self.world.random);
        let events = (0..count).map(event).collect();
        self.commit(Write::Publish { feed: self.tenant.clone(), events }).await
    }

    pub async fn prune(&self, through: EventId) {
        self.commit(Write::PruneFeed {
            through: through.position,
            gaps: Vec::new(),
            notices: Vec::new(),
        })
        .await;
    }

    pub async fn configure(&self, name: &str, settings: EntitySettings) {
        self.commit(Write::PutEntity { name: name.to_owned(), settings, keeps_gates: false }).await;
    }

    pub async fn commit(&self, write: Write) -> Vec<EventId> {
        self.world.commit(&self.tenant, write, None).await.unwrap().events
    }
}

pub struct Stream(Lines<BufReader<DuplexStream>>);

impl Stream {
    /// The next event's id, or `None` at the stream's end.
    pub async fn next(&mut self) -> Option<EventId> {
        let mut id = None;
        for _ in 0..1000 {
            let line = self.0.next_line().await.unwrap()?;
            if line.starts_with("data: ") {
                return Some(id.unwrap());
            }
            id = line.strip_prefix("id: ").map_or(id, EventId::parse);
        }
        panic!("nothing but heartbeats came for hours")
    }
}

pub struct Client(pub WebSocketStream<DuplexStream>);

impl Client {
    /// `name` is the type and the action, as in `system/replay`.
    pub async fn send(&mut self, name: &str, data: Value) {
        let (kind, action) = name.split_once('/').unwrap();
        let frame = json!({"v": 1, "type": kind, "action": action, "data": data});
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// The next frame, or `{"close": code}`.
    pub async fn any(&mut self) -> Value {
        match self.0.next().await.unwrap().unwrap() {
            Message::Close(frame) => json!({"close": u16::from(frame.unwrap().code)}),
            message => throughline_json::from_slice(&message.into_data()).unwrap(),
        }
    }

    /// The next frame that is not a ping.
    pub async fn next(&mut self) -> Value {
        for _ in 0..1000 {
            let frame = self.any().await;
            if frame["action"] != "ping" {
                return frame;
            }
        }
        panic!("nothing but pings came for hours")
    }

    pub async fn expect(&mut self, action: &str) -> Value {
        let frame = self.next().await;
        assert_eq!(frame["action"], action, "{frame}");
        frame
    }

    pub async fn request(&mut self, name: &str, data: Value, answer: &str) -> Value {
        self.send(name, data).await;
        self.expect(answer).await
    }

    pub async fn subscribe(&mut self, source: &str) -> Value {
        self.request("system/subscribe", json!({"source_did": source}), "subscribed").await["data"]
            .take()
    }

    /// Reads the events from `seq` on. Returns the next number, and the frame that follows them.
    pub async fn events_from(&mut self, mut seq: i64) -> (i64, Value) {
        loop {
            let frame = self.next().await;
            let Some(number) = frame.get("seq") else { return (seq, frame) };
            assert_eq!(*number, seq);
            seq += 1;
        }
    }
}
