//! Outbound HTTP. Every request goes through an [`Egress`], whose real implementation guards
//! against server-side request forgery.

mod address;
mod body;
mod client;
mod connection;
mod connector;
mod customers;
mod failure;
mod lookup;
mod origin;
mod policy;
mod pool;
mod proxy;
mod socket;
mod streaming;
mod tls;
mod wire;

use async_trait::async_trait;
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use throughline_protocol::{ErrorCode, Failure};
use url::Url;

pub use self::body::{Body, StreamedBody};
pub use self::client::GuardedClient;
pub use self::customers::CustomerClient;
pub use self::failure::{causes, root_cause};
pub use self::lookup::Lookup;
pub use self::policy::Policy;
pub use self::proxy::{Proxy, ProxyError};
pub use self::streaming::{ExchangeError, ResponseReader, ResponseStream, deadline_after};
pub use self::tls::crypto_provider;

/// The network, as the runtime and the feed see it.
#[async_trait]
pub trait Egress: Send + Sync {
    /// Sends one request, and returns once the response's head has arrived. It follows no redirect
    /// and repeats nothing that a server may have acted on. Call it through
    /// [`ResponseReader::open`], which applies the limits.
    async fn open(&self, request: Request) -> Result<ResponseStream, EgressError>;

    /// Checks whether the guard would refuse a request to `url` now. It sends nothing.
    async fn check(&self, _url: &Url) -> Result<(), EgressError> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Body,
    /// Reading stops once the reply's body passes this many bytes.
    pub body_limit: usize,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// `None` if the body was longer than the request's limit.
    pub body: Option<Bytes>,
}

/// Why no reply came. The message names the host, and never the rest of the URL.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct EgressError {
    pub kind: EgressErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EgressErrorKind {
    /// The guard refused the address or the scheme. Nothing was sent.
    Blocked,
    Dns,
    /// The handshake failed. Nothing was sent.
    Tls,
    /// The connection could not be made, or the server said that it did not take the request.
    Connect,
    /// The connection broke before the reply was whole, so the request may have been served.
    Broken,
}

impl EgressErrorKind {
    fn because(self, message: String) -> EgressError {
        EgressError { kind: self, message }
    }
}

/// Every error but the guard's refusal is transient, so the step may be retried.
impl From<EgressError> for Failure {
    fn from(EgressError { kind, message }: EgressError) -> Self {
        let reason = match kind {
            EgressErrorKind::Blocked => {
                return Self::permanent(ErrorCode::EgressDenied, "blocked", message);
            }
            EgressErrorKind::Dns => "dns",
            EgressErrorKind::Tls => "tls",
            EgressErrorKind::Connect | EgressErrorKind::Broken => "connect",
        };
        Self::transient(ErrorCode::UpstreamUnavailable, reason, message)
            .with("sent", kind == EgressErrorKind::Broken)
    }
}
