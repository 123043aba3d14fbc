//! A proxy in front of a host, which injects faults into requests and replies.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::support::{Value, json, wait};

/// Where the host's EEP deliveries come in, on their way to the check's receiver.
const RELAY: &str = "/relay";

/// A request or a reply.
#[derive(Clone, Default)]
pub struct Message {
    /// A request's line, such as `GET /runs?limit=1`.
    pub line: String,
    /// A reply's status.
    pub status: u16,
    pub headers: HeaderMap,
    pub json: Value,
    /// Whether this request is a delivery that follows a request for a redelivery.
    pub is_redelivery: bool,
}

impl Message {
    pub fn to(&self, part: &str) -> bool {
        self.line.contains(part)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.headers.insert(name, value.parse().unwrap());
    }

    pub fn becomes(&mut self, status: u16, json: Value) {
        (self.status, self.json) = (status, json);
        self.headers.remove("openwop-idempotent-replay");
        self.set("content-type", "application/json");
    }

    pub fn becomes_error(&mut self, status: u16, code: &str) {
        self.becomes(status, json!({"error": code, "message": "sabotaged"}));
    }
}

#[derive(Clone, Copy)]
pub enum Fault {
    Request(fn(&mut Message)),
    /// Changes a reply, given its request.
    Reply(fn(&Message, &mut Message)),
}

pub struct Proxy {
    pub url: String,
    server: JoinHandle<std::io::Result<()>>,
}

struct Shared {
    url: String,
    host: String,
    fault: Fault,
    http: reqwest::Client,
    inbox: OnceLock<String>,
    is_redelivering: AtomicBool,
}

impl Proxy {
    #[expect(deprecated, reason = "reqwest needs a TLS provider, though no test uses TLS")]
    pub fn in_front_of(host: String, fault: Fault) -> Self {
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        wait("the proxy to start", async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let (inbox, is_redelivering) = Default::default();
            let shared = Shared { url: url.clone(), host, fault, http, inbox, is_redelivering };
            let router = Router::new().fallback(pass_on).with_state(Arc::new(shared));
            Self { url, server: tokio::spawn(async { axum::serve(listener, router).await }) }
        })
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn pass_on(
    State(proxy): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut request = Message { line: format!("{method} {uri}"), ..message(headers, &body) };
    proxy.is_redelivering.fetch_or(request.to("/redeliver"), Ordering::SeqCst);
    request.is_redelivery = request.to(RELAY) && proxy.is_redelivering.load(Ordering::SeqCst);
    if let Some(Value::String(url)) = request.json.get_mut("delivery_url") {
        proxy
            .inbox
            .set(std::mem::replace(url, format!("{}{RELAY}", proxy.url).into()).into())
            .unwrap();
    }
    if let Fault::Request(change) = proxy.fault {
        change(&mut request);
    }
    let path = request.line.split_once(' ').unwrap().1;
    let url = match path.strip_prefix(RELAY) {
        Some(query) => format!("{}{query}", proxy.inbox.get().unwrap()),
        None => format!("{}{path}", proxy.host),
    };
    let sent = proxy.http.request(method, url).headers(request.headers.clone());
    let Ok(response) = sent.body(written(&request.json, body)).send().await else {
        return StatusCode::BAD_GATEWAY.into_response();
    };

    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let (bytes, stream) = match headers.get("content-type") {
        Some(media_type) if media_type == "text/event-stream" => (Bytes::new(), Some(response)),
        _ => (response.bytes().await.unwrap_or_default(), None),
    };
    let mut reply = Message { status, ..message(headers, &bytes) };
    if let Fault::Reply(change) = proxy.fault {
        change(&request, &mut reply);
    }
    let body = match stream.filter(|_| reply.json.is_null()) {
        Some(stream) => Body::new(reqwest::Body::from(stream)),
        None => written(&reply.json, bytes).into(),
    };
    (StatusCode::from_u16(reply.status).unwrap(), reply.headers, body).into_response()
}

fn message(mut headers: HeaderMap, body: &[u8]) -> Message {
    for name in ["host", "content-length", "transfer-encoding"] {
        headers.remove(name);
    }
    Message {
        headers,
        json: throughline_json::from_slice(body).unwrap_or_default(),
        ..Message::default()
    }
}

/// The original bytes, which may be signed, unless their meaning was changed.
fn written(json: &Value, original: Bytes) -> Bytes {
    match throughline_json::from_slice::<Value>(&original).unwrap_or_default() == *json {
        true => original,
        false => json.to_string().into(),
    }
}
