//! Requests to a host.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder};
use tokio::task::JoinHandle;

use super::{DEADLINE, RUNTIME, Reply, Stream, Value, wait, wait_within};

/// Each request has a connection of its own, so that none is left over from a killed host.
#[expect(deprecated, reason = "reqwest needs a TLS provider, though no test uses TLS")]
static HTTP: LazyLock<reqwest::Client> = LazyLock::new(|| {
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0);
    let builder = builder.redirect(reqwest::redirect::Policy::none());
    builder.tls_certs_only([]).build().unwrap()
});

/// A host's address, and the headers to send to it.
#[derive(Clone)]
pub struct Client {
    url: Arc<Mutex<String>>,
    headers: HeaderMap,
}

impl Client {
    pub fn new(url: &str, api_key: &str) -> Self {
        Self { url: Arc::new(url.to_owned().into()), headers: HeaderMap::new() }
            .with_api_key(api_key)
    }

    pub fn url(&self) -> String {
        self.url.lock().unwrap().clone()
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    pub(super) fn move_to(&self, url: &str) {
        *self.url.lock().unwrap() = url.to_owned();
    }

    /// A client that also sends this header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        let value = HeaderValue::from_bytes(value.as_bytes()).unwrap();
        client.headers.insert(HeaderName::try_from(name).unwrap(), value);
        client
    }

    pub fn with_api_key(&self, key: &str) -> Self {
        self.with("authorization", &format!("Bearer {key}"))
    }

    pub fn keyed(&self, idempotency_key: &str) -> Self {
        self.with("idempotency-key", idempotency_key)
    }

    pub fn anonymous(&self) -> Self {
        let mut client = self.clone();
        client.headers.remove(AUTHORIZATION);
        client
    }

    /// Reads one series from `/metrics`. Its name is given without the prefix `throughline_`.
    #[track_caller]
    pub fn metric(&self, series: &str) -> f64 {
        let (page, prefix) = (self.get("/metrics").text, format!("throughline_{series} "));
        let value = page.lines().find_map(|line| line.strip_prefix(&prefix));
        value.unwrap_or_else(|| panic!("{series} is not in: {page}")).parse().unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.with("content-type", "application/json").send("POST", path, body.to_string())
    }

    pub fn put(&self, path: &str, body: &str) -> Reply {
        self.send("PUT", path, body)
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "")
    }

    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.begin(method, path, body).reply()
    }

    /// Sends a request without waiting for its reply.
    pub fn begin(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Pending {
        let request = self.request(method, path).body(body.as_ref().to_vec());
        let task = RUNTIME.spawn(async { Reply::read(request.send().await?).await });
        let deadline = deadline_for(body.as_ref());
        Pending { task, deadline, method: method.to_owned(), path: path.to_owned() }
    }

    /// Opens an event stream, and returns as soon as it has its `200`.
    #[track_caller]
    pub fn stream(&self, path: &str) -> Stream {
        let request = self.request("GET", path);
        Stream::of(wait(path, async { request.send().await }).unwrap())
    }

    /// [`Client::stream`], where the host may refuse.
    #[track_caller]
    pub fn try_stream(&self, path: &str) -> Result<Stream, Box<Reply>> {
        let request = self.request("GET", path);
        let response = wait(path, async { request.send().await }).unwrap();
        if response.status() == 200 {
            return Ok(Stream::of(response));
        }
        let reply = wait(path, Reply::read(response)).unwrap();
        reply.check(path);
        Err(reply.into())
    }

    fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let method = Method::try_from(method).unwrap();
        HTTP.request(method, self.url() + path).headers(self.headers.clone())
    }
}

/// A large request gets a longer deadline, since an unoptimised build on a busy machine spends
/// seconds on a few megabytes of JSON.
fn deadline_for(body: &[u8]) -> Duration {
    if body.len() > 64 << 10 { 10 * DEADLINE } else { DEADLINE }
}

/// A request that has no reply yet. Dropping it closes its connection.
pub struct Pending {
    task: JoinHandle<reqwest::Result<Reply>>,
    deadline: Duration,
    method: String,
    path: String,
}

impl Pending {
    pub fn reply(mut self) -> Reply {
        let reply = wait_within(self.deadline, &self.path, &mut self.task);
        self.checked(reply.unwrap())
    }

    /// `None` if the connection breaks or the timeout passes.
    pub fn reply_within(mut self, timeout: Duration) -> Option<Reply> {
        let reply = wait(&self.path, async { tokio::time::timeout(timeout, &mut self.task).await });
        Some(self.checked(Ok(reply.ok()?.unwrap().ok()?)))
    }

    /// The reply that comes first, and the other request.
    pub fn race(mut one: Self, mut other: Self) -> (Reply, Self) {
        let (reply, one_was_first) = wait("either reply", async {
            tokio::select! {
                reply = &mut one.task => (reply, true),
                reply = &mut other.task => (reply, false),
            }
        });
        let (first, second) = if one_was_first { (one, other) } else { (other, one) };
        (first.checked(reply.unwrap()), second)
    }

    fn checked(&self, reply: reqwest::Result<Reply>) -> Reply {
        let reply = reply.unwrap();
        // A CORS preflight is not a protocol request, and the reply to a `HEAD` has no body.
        if !["OPTIONS", "HEAD"].contains(&self.method.as_str()) {
            reply.check(&self.path);
        }
        reply
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.task.abort();
    }
}
