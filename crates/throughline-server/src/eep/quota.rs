//! Quotas by key, and the headers that report them. They are counted in memory, so a restart
//! begins every window again.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;
use throughline_protocol::{Scope, Timestamp};
use throughline_store::KeyHash;

use super::Problem;
use crate::auth::{Caller, bearer};
use crate::request::ApiRequest;
use crate::throttle::SHORT_SECRET_BYTES;
use crate::{App, RateLimit, keys};

#[derive(Clone, Copy, Debug)]
pub struct Quotas {
    /// Queries an hour.
    pub history: u32,
    /// Subscribe calls and test events a day. Without it, only confined keys have a limit.
    pub subscriptions: Option<u32>,
    /// Streams and sockets open at once. The same goes for this.
    pub streams: Option<u32>,
    /// Requests of any kind.
    pub requests: Option<RateLimit>,
}

/// A confined key is a customer's, and customers can be strangers.
const SUBSCRIPTIONS_IF_CONFINED: u32 = 1000;
const STREAMS_IF_CONFINED: u32 = 256;

fn is_confined(caller: &Caller) -> bool {
    !caller.key.sources.is_empty()
}

pub(crate) struct Meters {
    pub history: Meter,
    pub chat: Meter,
    pub requests: Option<Meter>,
    subscriptions: Meter,
    open_streams: Mutex<BTreeMap<KeyHash, u32>>,
}

impl Meters {
    pub fn new(quotas: Quotas) -> Self {
        const HOUR: Duration = Duration::from_secs(60 * 60);
        Self {
            history: Meter::new("history", quotas.history, HOUR),
            chat: Meter::new("chat", 60, HOUR / 60),
            subscriptions: Meter::new(
                "subscriptions",
                quotas.subscriptions.unwrap_or(SUBSCRIPTIONS_IF_CONFINED),
                24 * HOUR,
            ),
            requests: quotas
                .requests
                .map(|rate| Meter::new("requests", rate.requests, rate.window)),
            open_streams: Mutex::default(),
        }
    }
}

/// A fixed window for each key, which opens at the key's first request.
pub(crate) struct Meter {
    name: &'static str,
    quota: u32,
    span: Duration,
    /// When each window ends, and how much of it is used.
    windows: Mutex<BTreeMap<KeyHash, (Timestamp, u32)>>,
}

/// Where a key stands with a meter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    name: &'static str,
    quota: u32,
    span: Duration,
    remaining: u32,
    now: Timestamp,
    resets_at: Timestamp,
}

impl Meter {
    pub fn new(name: &'static str, quota: u32, span: Duration) -> Self {
        Self { name, quota, span, windows: Mutex::default() }
    }

    pub fn take(&self, app: &App, caller: &Caller) -> Result<(), Problem> {
        const KEYS_PER_CLEANUP: usize = 1024;
        let now = app.world.clock.now();
        let mut windows = self.windows.lock();
        if !windows.contains_key(&caller.hash) && windows.len().is_multiple_of(KEYS_PER_CLEANUP) {
            windows.retain(|_, (ends_at, _)| now < *ends_at);
        }
        let window = windows.entry(caller.hash).or_default();
        if window.0 <= now {
            *window = (now + self.span, 0);
        }
        if window.1 >= self.quota {
            return Err(self.reading(Some(*window), now).refusal(app, caller));
        }
        window.1 += 1;
        Ok(())
    }

    fn reading(&self, window: Option<(Timestamp, u32)>, now: Timestamp) -> Reading {
        let (resets_at, used) =
            window.filter(|(ends_at, _)| now < *ends_at).unwrap_or((now + self.span, 0));
        Reading {
            name: self.name,
            quota: self.quota,
            span: self.span,
            remaining: self.quota.saturating_sub(used),
            now,
            resets_at,
        }
    }
}

impl Reading {
    pub fn seconds_left(&self) -> u64 {
        self.resets_at.millis_since(self.now).div_ceil(1000).max(1)
    }

    /// EEP's sources name three spellings, and its tools check different ones.
    pub fn write(&self, headers: &mut HeaderMap) {
        let Self { name, quota, remaining, .. } = self;
        let left = self.seconds_left();
        for (header, value) in [
            ("ratelimit", format!("\"{name}\"; r={remaining}; t={left}")),
            ("ratelimit-policy", format!("\"{name}\"; q={quota}; w={}", self.span.as_secs())),
            ("ratelimit-limit", quota.to_string()),
            ("ratelimit-remaining", remaining.to_string()),
            ("ratelimit-reset", left.to_string()),
            ("x-ratelimit-limit", quota.to_string()),
            ("x-ratelimit-remaining", remaining.to_string()),
            (
                "x-ratelimit-reset",
                self.resets_at.millis().unsigned_abs().div_ceil(1000).to_string(),
            ),
        ] {
            if let Ok(value) = HeaderValue::try_from(value) {
                headers.insert(header, value);
            }
        }
    }

    fn refusal(self, app: &App, caller: &Caller) -> Problem {
        let did = app.world.publisher.key_did(&caller.tenant().name, &caller.key.name);
        let challenge = app.world.vault.sign("rate limit", &format!("{did} {}", self.resets_at));
        Problem::new(
            StatusCode::TOO_MANY_REQUESTS,
            "rate_limited",
            format!("this key has used its `{}` quota of {}", self.name, self.quota),
        )
        .with("type", "https://eep.dev/problems/rate-limited")
        .with("did_rate_limit_key", did)
        .with("retry_after_seconds", self.seconds_left())
        .with("window_reset_at", self.resets_at.to_string())
        .with("signed_challenge", challenge)
        .with_reading(self)
    }
}

/// Puts rate-limit headers on every response: those of the quota that refused it, or else history's.
pub(super) async fn report(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let key = bearer(request.headers()).map(|key| (keys::hash(key), key.len()));
    let is_history = request.method() == Method::GET && request.uri().path() == "/eep/events";
    let mut response = next.run(request).await;
    // Where a key is not checked, its count would confirm a guess that nothing had slowed.
    let was_checked = is_history && !response.status().is_server_error();
    let key = key.filter(|(_, bytes)| was_checked || *bytes >= SHORT_SECRET_BYTES);
    if !response.headers().contains_key("ratelimit") {
        let meter = &app.meters.history;
        let window = key.and_then(|(key, _)| meter.windows.lock().get(&key).copied());
        meter.reading(window, app.world.clock.now()).write(response.headers_mut());
    }
    response
}

pub(super) async fn count_subscription(request: &ApiRequest) -> Result<(), Problem> {
    let (app, caller) = (&request.app, request.authorize(Scope::WriteSubscriptions).await?);
    match app.settings.quotas.subscriptions.is_some() || is_confined(&caller) {
        true => app.meters.subscriptions.take(app, &caller),
        false => Ok(()),
    }
}

/// Counts against its key's streams until it is dropped.
pub(super) struct OpenStream(Arc<App>, KeyHash);

impl OpenStream {
    pub fn admit(app: &Arc<App>, caller: &Caller) -> Result<Self, Problem> {
        let mut open = app.meters.open_streams.lock();
        let count = open.entry(caller.hash).or_default();
        let quota = app.settings.quotas.streams;
        let quota = quota.or(is_confined(caller).then_some(STREAMS_IF_CONFINED));
        if let Some(quota) = quota.filter(|quota| *count >= *quota) {
            let (now, span) = (app.world.clock.now(), Duration::from_secs(1));
            return Err(Reading {
                name: "streams",
                quota,
                span,
                remaining: 0,
                now,
                resets_at: now + span,
            }
            .refusal(app, caller));
        }
        *count += 1;
        Ok(Self(Arc::clone(app), caller.hash))
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        if let Entry::Occupied(mut count) = self.0.meters.open_streams.lock().entry(self.1) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
