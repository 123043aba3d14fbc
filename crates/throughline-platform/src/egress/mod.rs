//! Outbound HTTP. Every request goes through an [`Egress`], whose real implementation guards
//! against server-side request forgery.

mod address;
mod client;
mod failure;
mod policy;
mod pool;
mod resolver;
mod streaming;

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Method, StatusCode};
use throughline_protocol::{ErrorCode, Failure};
use url::Url;

pub use self::client::GuardedClient;
pub use self::policy::Policy;
pub use self::pool::crypto_provider;
pub use self::resolver::Lookup;
pub use self::streaming::{ExchangeError, ResponseReader, ResponseStream, deadline_after};

/// The network, as the runtime and the feed see it.
#[async_trait]
pub trait Egress: Send + Sync {
    /// Sends one request, follows no redirect and retries nothing. The caller sets the time limit:
    /// dropping the future closes the connection.
    async fn send(&self, request: Request) -> Result<Response, EgressError>;

    /// Like `send`, but returns at the reply's head. Call it through [`ResponseReader::open`]. A network
    /// that does not stream gives its body in one piece.
    async fn open(&self, request: Request) -> Result<ResponseStream, EgressError> {
        let Response { status, headers, body } = self.send(request).await?;
        Ok(ResponseStream {
            status,
            headers,
            body: stream::iter([body.ok_or(ExchangeError::BodyTooLarge)]).boxed(),
        })
    }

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
    pub body: Bytes,
    /// Reading stops once the reply's body passes this many bytes.
    pub body_limit: usize,
    /// If set, the status counts even if the body breaks off or takes longer than this.
    pub body_patience: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Nothing if the body was longer than the request's limit, or outlasted its patience.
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
    /// The connection could not be made. Nothing was sent.
    Connect,
    /// The connection broke before the reply was whole, so the request may have been served.
    Broken,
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
