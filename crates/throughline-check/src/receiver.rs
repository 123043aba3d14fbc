//! The endpoint that the target sends webhooks to.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use ring::hmac;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use url::form_urlencoded;

use crate::exchange::as_text;
use crate::finding::{Evidence, Finding, ProbeResult};
use crate::session::{Session, is_loopback};
use crate::{Options, unique};

/// How many deliveries an inbox keeps, which is far more than a probe causes.
const MAX_DELIVERIES: usize = 100;

/// Each inbox's state, by the last segment of its URL, which only the target is told.
type Slots = watch::Sender<BTreeMap<String, Slot>>;

struct Slot {
    refusals: usize,
    deliveries: Vec<Arc<Delivery>>,
}

pub struct Receiver {
    /// `None` if the target is on another machine and the receiver is on loopback.
    url: Option<String>,
    slots: Slots,
    server: JoinHandle<std::io::Result<()>>,
}

impl Receiver {
    pub async fn start(options: &Options) -> Result<Self> {
        let Options { listen, receiver_url, target, .. } = options;
        ensure!(
            receiver_url.is_some() || !listen.ip().is_unspecified(),
            "--listen {listen} is no address to send to, so it needs --receiver-url"
        );
        let bound = TcpListener::bind(listen).await;
        let listener = bound.with_context(|| format!("cannot listen on {listen} (--listen)"))?;
        let url = match receiver_url {
            Some(url) => Some(url.as_str().trim_end_matches('/').to_owned()),
            None if listen.ip().is_loopback() && !is_loopback(target) => None,
            None => Some(format!("http://{}", listener.local_addr()?)),
        };
        let slots = Slots::default();
        let router = Router::new().fallback(receive).with_state(slots.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await });
        Ok(Self { url, slots, server })
    }

    /// Makes a new URL, which answers 500 to its first `refusals` deliveries and 200 to the rest.
    pub fn inbox(&self, refusals: usize) -> ProbeResult<Inbox> {
        let base = self.url.as_ref().ok_or_else(|| {
            Finding::blocked("the target cannot reach a receiver on loopback (--receiver-url)")
        })?;
        let name = unique();
        self.slots.send_modify(|slots| {
            slots.insert(name.clone(), Slot { refusals, deliveries: Vec::new() });
        });
        Ok(Inbox { url: format!("{base}/{name}"), name, slots: self.slots.clone() })
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.server.abort();
    }
}

pub struct Inbox {
    pub url: String,
    name: String,
    slots: Slots,
}

impl Inbox {
    /// The deliveries so far, in the order of arrival.
    pub fn deliveries(&self) -> Vec<Arc<Delivery>> {
        self.slots.borrow().get(&self.name).map(|slot| slot.deliveries.clone()).unwrap_or_default()
    }

    /// Waits until `find` finds something in the deliveries so far.
    pub async fn until<T>(
        &self,
        session: &Session,
        awaited: &str,
        find: impl Fn(&[Arc<Delivery>]) -> Option<T>,
    ) -> ProbeResult<T> {
        let mut changes = self.slots.subscribe();
        loop {
            if let Some(found) = find(&self.deliveries()) {
                return Ok(found);
            }
            // This inbox holds a sender, so the channel cannot close.
            let _ = session.with_deadline(awaited, changes.changed()).await?;
        }
    }
}

pub struct Delivery {
    pub json: Value,
    /// What the receiver answered.
    pub status: StatusCode,
    pub at: Instant,
    headers: HeaderMap,
    body: Bytes,
}

impl Delivery {
    /// A header's value, which is empty if the header is missing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// HMAC-SHA256 of `prefix` and the body's own bytes.
    pub fn mac(&self, secret: &str, prefix: &str) -> hmac::Tag {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        hmac::sign(&key, &[prefix.as_bytes(), &self.body].concat())
    }

    pub fn require(&self, holds: bool, rule: &str) -> ProbeResult<()> {
        if holds {
            return Ok(());
        }
        let body = String::from_utf8_lossy(&self.body);
        let request = as_text("POST (from the target to the receiver)", &self.headers, &body);
        Err(Finding::fail(rule).showing(Evidence { request, reply: self.status.to_string() }))
    }
}

async fn receive(
    State(slots): State<Slots>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, String) {
    let name = uri.path().rsplit('/').next().unwrap_or_default();
    let mut answer = (StatusCode::NOT_FOUND, String::new());
    slots.send_if_modified(|slots| {
        let Some(slot) = slots.get_mut(name) else { return false };
        if method != Method::POST {
            let mut query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
            if let Some((_, challenge)) = query.find(|(name, _)| name == "hub.challenge") {
                answer = (StatusCode::OK, challenge.into_owned());
            }
            return false;
        }
        answer.0 = match slot.deliveries.len() < slot.refusals {
            true => StatusCode::INTERNAL_SERVER_ERROR,
            false => StatusCode::OK,
        };
        if slot.deliveries.len() < MAX_DELIVERIES {
            let json = serde_json::from_slice(&body).unwrap_or_default();
            let delivery = Delivery { json, status: answer.0, at: Instant::now(), headers, body };
            slot.deliveries.push(delivery.into());
        }
        true
    });
    answer
}
