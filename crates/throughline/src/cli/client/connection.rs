//! Requests to the host. Each change carries an `Idempotency-Key` that all its attempts share, so
//! trying again never does it twice.

use std::cell::Cell;
use std::pin::pin;
use std::time::{Duration, Instant};

use data_encoding::HEXLOWER;
use http::Method;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use reqwest::Response;
use throughline_json::Value;
use throughline_platform::egress::{causes, crypto_provider, root_cause};
use throughline_platform::world::{Backoff, Random};
use url::Url;

use super::failure::ErrorBody;
use super::{Exit, Failure, Flags, Result, Screen};
use crate::cli::local_file::LocalFile;
use crate::cli::{API_KEY_VARIABLE, variable};
use crate::host::web_url;

const DEFAULT_URL: &str = "http://127.0.0.1:7420";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// More than two of a stream's heartbeats.
const READ_TIMEOUT: Duration = Duration::from_secs(40);
/// A request that takes longer than this gets a spinner.
const SPINNER_DELAY: Duration = Duration::from_millis(700);
/// The largest replies are whole logs of runs.
const MAX_REPLY_BYTES: usize = 256 << 20;

pub struct Client {
    pub screen: Screen,
    pub retry_for: Duration,
    /// The group of commands that a refusal's hint leads to.
    pub topic: &'static str,
    http: reqwest::Client,
    base: Url,
    key: String,
    /// Each change's `Idempotency-Key` is this prefix and the count of the changes before it.
    idempotency_prefix: String,
    changes: Cell<u32>,
}

/// A request without its route's types.
#[derive(Clone, Default)]
pub struct HttpRequest {
    pub method: Method,
    /// The segments, unescaped.
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
    /// The media type and the bytes.
    pub body: Option<(&'static str, Vec<u8>)>,
    /// A body that streams from the disk.
    pub file: Option<LocalFile>,
    pub last_event_id: Option<String>,
    pub topic: &'static str,
    /// How long failures are retried.
    pub retry_for: Duration,
}

struct FailedAttempt {
    failure: Failure,
    /// The least wait before another attempt, if one could help.
    retry_after: Option<Duration>,
    may_have_acted: bool,
}

impl From<Failure> for FailedAttempt {
    fn from(failure: Failure) -> Self {
        Self { failure, retry_after: None, may_have_acted: false }
    }
}

impl Client {
    pub(super) fn new(flags: Flags, topic: &'static str) -> Result<Self> {
        let url = flags.url().unwrap_or(DEFAULT_URL);
        let is_bare = |url: &Url| !url.authority().contains('@') && url.query().is_none();
        // The text may hold a password, so it is not repeated.
        let base = web_url(url).ok().filter(is_bare).ok_or_else(|| {
            Failure::invalid(
                "the host's URL must begin with http:// or https://, and have no user or query",
                format!("set THROUGHLINE_URL or --url to an address such as {DEFAULT_URL}"),
            )
        })?;
        let key = variable(API_KEY_VARIABLE)
            .filter(|key| key.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or_else(|| {
                Failure::new(
                    Exit::Denied,
                    format!("{API_KEY_VARIABLE} holds no key"),
                    "export the one that `throughline serve` printed, or one from `throughline keys create --db DB --role ROLE`",
                )
            })?;
        let random_prefix = || HEXLOWER.encode(&Random::System.bytes::<12>());
        Ok(Self {
            screen: Screen::new(flags.json),
            retry_for: flags.retry_for,
            topic,
            http: http_client(&base)?,
            base,
            key,
            idempotency_prefix: flags.idempotency_key.unwrap_or_else(random_prefix),
            changes: Cell::new(0),
        })
    }

    /// The reply's body, which is null if it has none.
    pub async fn send(&self, request: &HttpRequest) -> Result<Value> {
        let change = (request.method != Method::GET).then(|| {
            let number = self.changes.replace(self.changes.get() + 1);
            format!("throughline-cli.{}.{number:06}", self.idempotency_prefix)
        });
        let attempt = async || {
            let response = self.send_once(request, change.as_deref()).await?;
            let is_empty = response.status() == http::StatusCode::NO_CONTENT;
            match self.read(response).await? {
                body if body.is_object() || is_empty => Ok(body),
                _ => Err(Failure::foreign(format!("{} did not answer in JSON", self.base)).into()),
            }
        };
        self.with_retries(request.retry_for, change.is_some(), attempt).await
    }

    /// A response whose body is still to be read.
    pub async fn open(&self, request: &HttpRequest) -> Result<Response> {
        let attempt = async || self.send_once(request, None).await;
        self.with_retries(request.retry_for, false, attempt).await
    }

    async fn with_retries<T>(
        &self,
        retry_for: Duration,
        is_change: bool,
        attempt: impl AsyncFn() -> Result<T, FailedAttempt>,
    ) -> Result<T> {
        let (mut backoff, mut first_failed, mut is_in_doubt) = (Backoff::default(), None, false);
        loop {
            let mut attempt = pin!(attempt());
            let outcome = match tokio::time::timeout(SPINNER_DELAY, &mut attempt).await {
                Ok(outcome) => outcome,
                Err(_) => self.screen.waiting_for("the host", attempt).await,
            };
            let FailedAttempt { failure, retry_after, may_have_acted } = match outcome {
                Ok(done) => return Ok(done),
                Err(failed) => failed,
            };
            let Some(wait) = retry_after else { return Err(failure) };
            is_in_doubt |= is_change && may_have_acted;
            let is_first = first_failed.is_none();
            let spent = first_failed.get_or_insert_with(Instant::now).elapsed();
            if spent.saturating_add(wait) >= retry_for {
                return Err(if is_in_doubt { self.in_doubt(failure) } else { failure });
            }
            if is_first {
                self.screen.warn(&format!("{}; trying again", failure.message));
            }
            tokio::join!(backoff.wait(), tokio::time::sleep(wait));
        }
    }

    pub fn in_doubt(&self, failure: Failure) -> Failure {
        failure.with_hint(format!(
            "the change may have been made; to make it once, repeat the command with --idempotency-key {}",
            self.idempotency_prefix
        ))
    }

    async fn send_once(
        &self,
        request: &HttpRequest,
        change: Option<&str>,
    ) -> Result<Response, FailedAttempt> {
        // The timeout on reads also runs while a body is sent, so it would cut off a long upload.
        let uploader = request.file.as_ref().map(|_| client_with(&self.base, None)).transpose()?;
        let http = uploader.as_ref().unwrap_or(&self.http);
        let mut builder =
            http.request(request.method.clone(), self.url_of(request)?).bearer_auth(&self.key);
        if let Some(file) = &request.file {
            builder =
                builder.header(CONTENT_TYPE, &file.media_type).header(CONTENT_LENGTH, file.size);
            builder = builder.body(reqwest::Body::wrap_stream(file.read()));
        }
        if let Some(change) = change {
            builder = builder.header("idempotency-key", change);
        }
        if let Some(cursor) = &request.last_event_id {
            builder = builder.header("last-event-id", cursor);
        }
        if let Some((media_type, bytes)) = &request.body {
            builder = builder.header(CONTENT_TYPE, *media_type).body(bytes.clone());
        }
        let response = builder.send().await.map_err(|error| self.transport_error(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let asked = response.headers().get(RETRY_AFTER);
        let seconds = asked.and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
        let body = self.read(response).await?;
        let body: ErrorBody = throughline_json::from_value(&body).unwrap_or_default();
        let may_have_acted = status.is_server_error() || body.is_in_flight();
        let is_transient = may_have_acted || status == http::StatusCode::TOO_MANY_REQUESTS;
        Err(FailedAttempt {
            failure: Failure::refusal(status, body, request.topic),
            retry_after: is_transient.then(|| Duration::from_secs(seconds.unwrap_or(0).into())),
            may_have_acted,
        })
    }

    /// Null for a body that is not JSON.
    async fn read(&self, mut response: Response) -> Result<Value, FailedAttempt> {
        let mut bytes = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| self.transport_error(&error))?
        {
            if bytes.len() + chunk.len() > MAX_REPLY_BYTES {
                let message = format!("the reply has more than {} MiB", MAX_REPLY_BYTES >> 20);
                return Err(Failure::foreign(message).into());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(throughline_json::from_slice(&bytes).unwrap_or_default())
    }

    fn transport_error(&self, error: &reqwest::Error) -> FailedAttempt {
        let what = if error.is_connect() { "cannot reach" } else { "no whole answer came from" };
        let message = format!("{what} {}: {}", self.base, root_cause(error));
        let is_bad_certificate = causes(error).any(|cause| {
            matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        });
        let hint = if is_bad_certificate {
            "use the name on the host's certificate, and set SSL_CERT_FILE to its CA's file"
        } else {
            "start a host with `throughline serve`, or set THROUGHLINE_URL to where one runs"
        };
        FailedAttempt {
            failure: Failure::new(Exit::Unavailable, message, hint),
            retry_after: Some(Duration::ZERO),
            may_have_acted: !error.is_connect(),
        }
    }

    fn url_of(&self, request: &HttpRequest) -> Result<Url> {
        // URL normalisation would drop such a segment, and the request would reach another route.
        let vanishes = |name: &&String| {
            matches!(name.as_str(), "" | "." | "..") || name.contains(char::is_control)
        };
        if let Some(name) = request.path.iter().find(vanishes) {
            let hint = format!("`throughline {} list` shows what there is", request.topic);
            return Err(Failure::invalid(format!("`{name}` cannot be a name or an id"), hint));
        }
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&request.path);
        }
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        Ok(url)
    }
}

/// It uses no proxy and follows no redirect, so a key or an event goes only where it was sent.
pub fn http_client(url: &Url) -> Result<reqwest::Client> {
    client_with(url, Some(READ_TIMEOUT))
}

fn client_with(url: &Url, read_timeout: Option<Duration>) -> Result<reqwest::Client> {
    let _ = crypto_provider().install_default();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("throughline/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    let builder = read_timeout.into_iter().fold(builder, reqwest::ClientBuilder::read_timeout);
    // Plain HTTP has to work on a system that has no certificates.
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    builder.build().map_err(|error| {
        let hint = "install the system's certificates, or name a file of them in SSL_CERT_FILE";
        Failure::new(Exit::Failed, format!("cannot set up TLS: {}", root_cause(&error)), hint)
    })
}

pub fn idempotency_prefix(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._~-".contains(c);
    match (1..=100).contains(&text.len()) && text.chars().all(is_plain) {
        true => Ok(text.to_owned()),
        false => Err("expected up to 100 letters, digits or `._~-`"),
    }
}
