//! Requests to the target, under the check's one deadline.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use reqwest::{Client, Method, Response, redirect};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use url::{Host, Url};

use crate::Options;
use crate::exchange::Exchange;
use crate::finding::{Evidence, Finding, Outcome, ProbeResult};

pub const KEY_VARIABLE: &str = "THROUGHLINE_API_KEY";
pub const OTHER_KEY_VARIABLE: &str = "OPENWOP_TEST_TENANT_B_API_KEY";

/// How long a probe waits for something that should happen at once.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(10);

const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(3);

/// Room for a full page of history.
const MAX_BODY_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Main,
    OtherTenant,
    Anonymous,
}

impl Caller {
    /// The environment variable that holds this caller's key.
    pub fn variable(self) -> Option<&'static str> {
        match self {
            Self::Main => Some(KEY_VARIABLE),
            Self::OtherTenant => Some(OTHER_KEY_VARIABLE),
            Self::Anonymous => None,
        }
    }
}

/// A request to the target. It names its caller and holds no key, so it is safe to show.
#[derive(Clone)]
pub struct Request {
    pub caller: Caller,
    method: Method,
    path: String,
    headers: Vec<(&'static str, String)>,
    body: Option<Value>,
}

impl Request {
    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path.into())
    }

    pub fn post(path: impl Into<String>, body: Value) -> Self {
        Self { body: Some(body), ..Self::new(Method::POST, path.into()) }
            .with("Content-Type", "application/json")
    }

    pub fn delete(path: impl Into<String>) -> Self {
        Self::new(Method::DELETE, path.into())
    }

    fn new(method: Method, path: String) -> Self {
        let is_eep = path.starts_with("/eep/") || path == crate::eep::MANIFEST;
        let (name, version) =
            if is_eep { ("EEP-Version", "0.1") } else { ("OpenWOP-Version", "2.0") };
        Self { caller: Caller::Main, method, path, headers: Vec::new(), body: None }
            .with(name, version)
    }

    pub fn by(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// The body, which is null if there is none.
    pub fn body(&self) -> &Value {
        self.body.as_ref().unwrap_or(&Value::Null)
    }

    fn broken(&self, error: reqwest::Error) -> Finding {
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        let evidence = Evidence { request: self.to_string(), reply: format!("({cause})") };
        Finding::fail(format!("no whole reply came: {cause}")).showing(evidence)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.method, self.path)?;
        if let Some(variable) = self.caller.variable() {
            write!(out, "\nAuthorization: Bearer ${variable}")?;
        }
        self.headers.iter().try_for_each(|(name, value)| write!(out, "\n{name}: {value}"))?;
        self.body.iter().try_for_each(|body| write!(out, "\n\n{body}"))
    }
}

pub struct Session {
    pub base: String,
    http: Client,
    key: Option<String>,
    other_key: Option<String>,
    deadline: Cell<Instant>,
    /// The signing secrets that replies have held.
    learned_secrets: RefCell<Vec<String>>,
    /// Requests that remove what the probes made.
    cleanup_requests: RefCell<Vec<Request>>,
}

impl Session {
    pub fn new(options: &Options) -> Result<Self> {
        let Options { target, budget, .. } = options;
        let is_bare = target.username().is_empty() && target.password().is_none();
        ensure!(
            is_bare && target.query().is_none() && target.fragment().is_none(),
            "the URL may not hold a user, a query or a fragment; a key goes in {KEY_VARIABLE}"
        );
        ensure!(!budget.is_zero() && *budget <= MAX_TIMEOUT, "the timeout is from 1ms to 24h");
        let key = usable_key(options.key.as_deref(), KEY_VARIABLE)?;
        let other_key = usable_key(options.other_key.as_deref(), OTHER_KEY_VARIABLE)?;
        ensure!(
            key.is_none() || key != other_key,
            "{OTHER_KEY_VARIABLE} must be another tenant's key, but is the same as {KEY_VARIABLE}"
        );
        Ok(Self {
            base: target.as_str().trim_end_matches('/').to_owned(),
            http: client_for(target).context("cannot set up the HTTP client")?,
            key,
            other_key,
            deadline: Cell::new(Instant::now() + *budget),
            learned_secrets: RefCell::default(),
            cleanup_requests: RefCell::default(),
        })
    }

    /// All that a report must not show.
    pub fn secrets(&self) -> Vec<String> {
        let learned = self.learned_secrets.borrow();
        self.key.iter().chain(&self.other_key).chain(learned.iter()).cloned().collect()
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.get().saturating_duration_since(Instant::now())
    }

    /// Runs `work`, or gives a `blocked` finding if the check's deadline comes first.
    pub async fn with_deadline<T>(
        &self,
        awaited: &str,
        work: impl Future<Output = T>,
    ) -> ProbeResult<T> {
        timeout_at(self.deadline.get(), work).await.map_err(|_| {
            Finding::blocked(format!("the time ran out while waiting for {awaited} (--timeout)"))
        })
    }

    /// A protocol's discovery document, if the target has one that `is_one` accepts.
    pub async fn discover(
        &self,
        path: &str,
        what: &str,
        is_one: fn(&Value) -> bool,
    ) -> ProbeResult<Exchange> {
        let reply = self.send(Request::get(path).by(Caller::Anonymous)).await?;
        match reply.status {
            200 if is_one(&reply.json) => Ok(reply),
            429 | 500.. => Err(reply.unexpected(path, "200 or 404")),
            _ => Err(reply.finding(Outcome::Inapplicable, format!("{path} is not {what}"))),
        }
    }

    pub async fn send(&self, request: Request) -> ProbeResult<Exchange> {
        self.read(self.open(request).await?).await
    }

    /// Sends a request, and gives it back with a response whose body has not been read.
    pub async fn open(&self, request: Request) -> ProbeResult<(Request, Response)> {
        let Request { caller, method, path, headers, body } = &request;
        let mut builder = self.http.request(method.clone(), format!("{}{path}", self.base));
        if let Some(variable) = caller.variable() {
            let key = if *caller == Caller::Main { &self.key } else { &self.other_key };
            let missing = || Finding::blocked(format!("{variable} is not set"));
            builder = builder.bearer_auth(key.as_ref().ok_or_else(missing)?);
        }
        for (name, value) in headers {
            builder = builder.header(*name, value);
        }
        if let Some(body) = body {
            builder = builder.body(body.to_string());
        }
        let sent =
            self.with_deadline(&format!("a reply to {method} {path}"), builder.send()).await?;
        let response = sent.map_err(|error| request.broken(error))?;
        Ok((request, response))
    }

    /// Reads a reply's body. An event stream is read for [`WAIT_TIMEOUT`] at most.
    pub async fn read(
        &self,
        (request, mut response): (Request, Response),
    ) -> ProbeResult<Exchange> {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let is_stream = headers
            .get("content-type")
            .is_some_and(|media_type| media_type.as_bytes().starts_with(b"text/event-stream"));
        let mut body = Vec::new();
        let reading = timeout(if is_stream { WAIT_TIMEOUT } else { MAX_TIMEOUT }, async {
            while body.len() <= MAX_BODY_BYTES
                && let Some(chunk) = response.chunk().await?
            {
                body.extend_from_slice(&chunk);
            }
            Ok(())
        });
        let read = self.with_deadline(&format!("the end of {}", request.path), reading).await?;
        let was_left_open = read.is_err();
        read.unwrap_or(Ok(())).map_err(|error| request.broken(error))?;

        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let secrets = ["secret", "delivery_secret"].into_iter().filter_map(|k| json[k].as_str());
        self.learned_secrets.borrow_mut().extend(secrets.map(str::to_owned));
        let text = String::from_utf8_lossy(&body).into_owned();
        let reply = Exchange { request, status, headers, text, json, was_left_open };
        if body.len() > MAX_BODY_BYTES {
            return Err(reply.finding(Outcome::Blocked, "the reply is larger than 8 MiB"));
        }
        Ok(reply)
    }

    /// Repeats a read until its reply passes `test`, and fails if that takes over `limit`.
    pub async fn until(
        &self,
        awaited: &str,
        limit: Duration,
        request: Request,
        test: impl Fn(&Exchange) -> bool,
    ) -> ProbeResult<Exchange> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(20));
        loop {
            let is_last_chance = start.elapsed() > limit;
            let reply = self.send(request.clone()).await?.expect_status(200, "this read")?;
            if test(&reply) {
                return Ok(reply);
            }
            if is_last_chance {
                return Err(reply.fail(format!("waited {limit:?} in vain for {awaited}")));
            }
            self.with_deadline(awaited, sleep(pause)).await?;
            pause = Duration::from_millis(500).min(pause * 2);
        }
    }

    /// Queues a request to be sent after the probes, however they end.
    pub fn defer_cleanup(&self, request: Request) {
        self.cleanup_requests.borrow_mut().push(request);
    }

    pub async fn clean_up(&self) {
        self.deadline.set(Instant::now() + CLEANUP_TIMEOUT);
        join_all(self.cleanup_requests.take().into_iter().map(|request| self.send(request))).await;
    }
}

fn usable_key(given: Option<&str>, variable: &str) -> Result<Option<String>> {
    let Some(key) = given.map(str::trim).filter(|key| !key.is_empty()) else { return Ok(None) };
    ensure!(
        key.bytes().all(|byte| byte.is_ascii_graphic()),
        "{variable} holds a space or another character that no key has"
    );
    Ok(Some(key.to_owned()))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// The HTTP client. It follows no redirect, since a probe judges the reply to its own request.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
fn client_for(target: &Url) -> reqwest::Result<Client> {
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("throughline-check/", env!("CARGO_PKG_VERSION")));
    if is_loopback(target) {
        builder = builder.no_proxy();
    }
    if target.scheme() == "http" {
        // The machine may have no CA certificates to load.
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}
