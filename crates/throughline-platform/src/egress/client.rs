//! The real HTTP client, which checks each address against the policy before it connects.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use url::Url;

use super::failure::{explain, head_too_large, root_cause};
use super::policy::{Policy, Scheme};
use super::pool::{self, Pool};
use super::resolver::{GuardedResolver, Lookup, SystemLookup};
use super::wire::to_hyper_request;
use super::{Egress, EgressError, EgressErrorKind, ExchangeError, Request, ResponseStream};

/// An [`Egress`] that connects only to addresses that its [`Policy`] permits.
pub struct GuardedClient {
    policy: Arc<Policy>,
    lookup: Arc<dyn Lookup>,
    http: Pool,
    /// Built on first use: loading CA certificates costs time and memory, and there may be none.
    https: OnceCell<Pool>,
    max_idle: usize,
}

impl GuardedClient {
    /// It keeps about `max_idle` idle connections, which should be as many as may be busy at once.
    pub fn new(policy: Policy, max_idle: usize) -> Result<Self, EgressError> {
        Self::with_lookup(policy, Arc::new(SystemLookup), max_idle)
    }

    /// Takes names' addresses from `lookup` instead of from the operating system.
    pub fn with_lookup(
        policy: Policy,
        lookup: Arc<dyn Lookup>,
        max_idle: usize,
    ) -> Result<Self, EgressError> {
        let policy = Arc::new(policy);
        let scheme = Scheme::Http;
        let resolver = GuardedResolver { scheme, policy: policy.clone(), lookup: lookup.clone() };
        let http = pool::for_http(resolver, max_idle).map_err(|error| {
            EgressErrorKind::Connect.because(format!("could not set up the HTTP client: {error}"))
        })?;
        Ok(Self { policy, lookup, http, https: OnceCell::new(), max_idle })
    }

    async fn https(&self, host: &str) -> Result<&Pool, EgressError> {
        let build = || async {
            let (policy, lookup) = (self.policy.clone(), self.lookup.clone());
            let resolver = GuardedResolver { scheme: Scheme::Https, policy, lookup };
            let max_idle = self.max_idle;
            Ok(tokio::task::spawn_blocking(move || pool::for_https(resolver, max_idle)).await??)
        };
        let unverifiable = |error: Box<dyn Error + Send + Sync>| {
            EgressErrorKind::Tls.because(format!(
                "cannot verify {host}: {}; install CA certificates, \
                 or set SSL_CERT_FILE to a PEM file that holds them",
                root_cause(&*error)
            ))
        };
        self.https.get_or_try_init(build).await.map_err(unverifiable)
    }
}

#[async_trait]
impl Egress for GuardedClient {
    async fn open(&self, request: Request) -> Result<ResponseStream, EgressError> {
        let host = request.url.host_str().unwrap_or_default().to_owned();
        let pool = match self.policy.check_scheme_and_literal(&request.url)? {
            Scheme::Http => &self.http,
            Scheme::Https => self.https(&host).await?,
        };
        let sent = pool.request(to_hyper_request(request).map_err(|error| explain(&host, &error))?);
        let reply = sent.await.map_err(|error| explain(&host, &error))?;
        // hyper's own limit is inexact: whether it refuses a head depends on how its reads fall.
        let sizes = reply.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
        if sizes.sum::<usize>() > pool::MAX_HEAD_BYTES {
            return Err(head_too_large(&host));
        }
        let (head, body) = reply.into_parts();
        let body = body
            .into_data_stream()
            .map_err(move |error| ExchangeError::Failed(explain(&host, &error)));
        Ok(ResponseStream { status: head.status, headers: head.headers, body: body.boxed() })
    }

    /// An `https` name that does not resolve yet may do so later, and passes.
    async fn check(&self, url: &Url) -> Result<(), EgressError> {
        const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
        self.policy.check_url(url)?;
        let Some(name) = url.domain() else { return Ok(()) };
        let scheme = self.policy.check_scheme_and_literal(url)?;
        let found =
            timeout(LOOKUP_TIMEOUT, self.lookup.addresses(name)).await.ok().and_then(Result::ok);
        match self.policy.admit(scheme, name, &found.unwrap_or_default()) {
            Err(error) if error.kind == EgressErrorKind::Blocked || scheme == Scheme::Http => {
                Err(error)
            }
            _ => Ok(()),
        }
    }
}
