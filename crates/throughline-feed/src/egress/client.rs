//! The real network, behind the guard.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderValue, Method};
use reqwest::{Client, ClientBuilder};
use rustls::crypto::CryptoProvider;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use url::Url;

use super::failure::{explain, root_cause};
use super::policy::{Policy, Scheme};
use super::resolver::{GuardedResolver, Lookup, SystemLookup};
use super::{Cut, Egress, EgressError, Fault, Opened, Request, Response};

const USER_AGENT: &str = concat!("Throughline/", env!("CARGO_PKG_VERSION"));

/// The pool goes on with a connection attempt when its request finds a free connection first, and
/// the caller's time limit does not reach that attempt.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Under the minute after which common load balancers drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// Enough for a busy endpoint to reuse its connections, without a burst pinning descriptors.
const IDLE_CONNECTIONS_PER_HOST: usize = 256;

type SetupError = Box<dyn Error + Send + Sync>;

/// An [`Egress`] that connects only to addresses that its [`Policy`] permits.
pub struct GuardedClient {
    policy: Arc<Policy>,
    lookup: Arc<dyn Lookup>,
    http: Client,
    /// Built on first use: loading CA certificates costs time and memory, and there may be none.
    https: OnceCell<Client>,
}

impl GuardedClient {
    pub fn new(policy: Policy) -> Result<Self, EgressError> {
        Self::with_lookup(policy, Arc::new(SystemLookup))
    }

    /// Takes names' addresses from `lookup` instead of from the operating system.
    pub fn with_lookup(policy: Policy, lookup: Arc<dyn Lookup>) -> Result<Self, EgressError> {
        let policy = Arc::new(policy);
        let resolver = GuardedResolver {
            scheme: Scheme::Http,
            policy: policy.clone(),
            lookup: lookup.clone(),
        };
        let http = http_client(resolver).map_err(|error| EgressError {
            fault: Fault::Connect,
            message: format!("could not set up the HTTP client: {}", root_cause(&*error)),
        })?;
        Ok(Self { policy, lookup, http, https: OnceCell::new() })
    }

    /// The client that may reach `url`, and the host to name in errors.
    async fn client_for(&self, url: &Url) -> Result<(&Client, String), EgressError> {
        let host = url.host_str().unwrap_or_default().to_owned();
        let client = match self.policy.check_scheme_and_literal(url)? {
            Scheme::Http => &self.http,
            Scheme::Https => self.https(&host).await?,
        };
        Ok((client, host))
    }

    async fn https(&self, host: &str) -> Result<&Client, EgressError> {
        let build = || {
            let (policy, lookup) = (self.policy.clone(), self.lookup.clone());
            https_client(GuardedResolver { scheme: Scheme::Https, policy, lookup })
        };
        self.https.get_or_try_init(build).await.map_err(|error| EgressError {
            fault: Fault::Tls,
            message: format!(
                "cannot verify {host}: {}; install CA certificates, \
                 or set SSL_CERT_FILE to a PEM file that holds them",
                root_cause(&*error)
            ),
        })
    }
}

#[async_trait]
impl Egress for GuardedClient {
    async fn send(&self, request: Request) -> Result<Response, EgressError> {
        let (client, host) = self.client_for(&request.url).await?;
        exchange(client, request).await.map_err(|error| explain(&host, error))
    }

    async fn open(&self, request: Request) -> Result<Opened, EgressError> {
        let (client, host) = self.client_for(&request.url).await?;
        let mut reply = begin(client, request).await.map_err(|error| explain(&host, error))?;
        let (status, headers) = (reply.status(), std::mem::take(reply.headers_mut()));
        let pieces = stream::try_unfold(reply, |mut reply| async move {
            Ok(reply.chunk().await?.map(|piece| (piece, reply)))
        });
        let body = pieces.map(move |piece| piece.map_err(|e| Cut::Failed(explain(&host, e))));
        Ok(Opened { status, headers, body: body.boxed() })
    }

    /// An `https` name that does not resolve yet may do so later, and passes.
    async fn check(&self, url: &Url) -> Result<(), EgressError> {
        const PATIENCE: Duration = Duration::from_secs(2);
        self.policy.check_url(url)?;
        let Some(name) = url.domain() else { return Ok(()) };
        let scheme = self.policy.check_scheme_and_literal(url)?;
        let found = timeout(PATIENCE, self.lookup.addresses(name)).await.ok().and_then(Result::ok);
        match self.policy.admit(scheme, name, &found.unwrap_or_default()) {
            Err(error) if error.fault == Fault::Blocked || scheme == Scheme::Http => Err(error),
            _ => Ok(()),
        }
    }
}

fn builder(resolver: GuardedResolver) -> ClientBuilder {
    Client::builder()
        .dns_resolver(resolver)
        // A proxy or a redirect would take the request to an address that was never checked.
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST)
        .tcp_nodelay(true)
        .user_agent(USER_AGENT)
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
pub fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Every reqwest client has TLS settings. These trust nobody, which keeps it from loading any.
fn http_client(resolver: GuardedResolver) -> Result<Client, SetupError> {
    let unused_tls = rustls::ClientConfig::builder_with_provider(crypto_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    Ok(builder(resolver).tls_backend_preconfigured(unused_tls).build()?)
}

async fn https_client(resolver: GuardedResolver) -> Result<Client, SetupError> {
    // reqwest uses the process's provider. If an embedding program has chosen one, that one stays.
    let _ = crypto_provider().install_default();
    let builder = builder(resolver).https_only(true);
    Ok(tokio::task::spawn_blocking(|| builder.build()).await??)
}

async fn begin(client: &Client, request: Request) -> reqwest::Result<reqwest::Response> {
    let Request { method, url, mut headers, body, .. } = request;

    // Tenants share connections, so only the body itself may say where a request ends.
    headers.remove(TRANSFER_ENCODING);
    headers.remove(CONTENT_LENGTH);
    if matches!(method, Method::POST | Method::PUT | Method::PATCH) {
        // Some servers answer 411 unless even an empty body has its length stated.
        headers.insert(CONTENT_LENGTH, HeaderValue::from(body.len()));
    }

    client.request(method, url).headers(headers).body(body).send().await
}

async fn exchange(client: &Client, request: Request) -> reqwest::Result<Response> {
    let Request { body_limit, body_patience, .. } = request;
    let mut reply = begin(client, request).await?;
    let reading = read_body(&mut reply, body_limit);
    let body = match body_patience {
        Some(patience) => timeout(patience, reading).await.ok().and_then(Result::ok).flatten(),
        None => reading.await?,
    };
    Ok(Response { status: reply.status(), headers: std::mem::take(reply.headers_mut()), body })
}

async fn read_body(reply: &mut reqwest::Response, limit: usize) -> reqwest::Result<Option<Bytes>> {
    if reply.content_length().is_some_and(|declared| declared > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        if body.len().saturating_add(chunk.len()) > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body.into()))
}
