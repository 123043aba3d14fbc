//! The real HTTP client, which checks each address against the policy before it connects.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt};
use http::header::HOST;
use http_body_util::BodyDataStream;
use hyper::body::Incoming;
use url::Url;

use super::connection::{Connection, SendError};
use super::connector::Connector;
use super::failure::{broken, cut_short, malformed};
use super::lookup::{Lookup, SystemLookup};
use super::origin::Origin;
use super::policy::{Policy, Scheme};
use super::pool::Pool;
use super::wire::WireRequest;
use super::{
    Body, CustomerClient, Egress, EgressError, EgressErrorKind, ExchangeError, Proxy, Request,
    ResponseStream,
};

/// How many connections a request may try, while it is certain that no server has acted on it.
const MAX_CONNECTIONS: usize = 3;

/// An [`Egress`] that connects only to addresses that its [`Policy`] permits.
pub struct GuardedClient {
    connector: Connector,
    pool: Pool,
    is_for_customers: bool,
}

impl GuardedClient {
    /// It keeps up to `max_idle` idle connections, which should be as many as may be busy at once.
    pub fn new(policy: Policy, max_idle: usize) -> Self {
        Self::with_lookup(policy, Arc::new(SystemLookup), max_idle)
    }

    /// Takes names' addresses from `lookup` instead of from the operating system.
    pub fn with_lookup(policy: Policy, lookup: Arc<dyn Lookup>, max_idle: usize) -> Self {
        let connector = Connector { policy, lookup, proxy: None, tls: Arc::default() };
        Self { connector, pool: Pool::new(max_idle), is_for_customers: false }
    }

    #[must_use]
    pub fn with_proxy(mut self, proxy: Option<Proxy>) -> Self {
        self.connector.proxy = proxy;
        self
    }

    /// A client for the URLs that customers set. It has this one's proxy, and shares its limit on
    /// idle connections but none of the connections.
    pub fn for_customers(&self, policy: Policy) -> CustomerClient {
        let connector = Connector { policy, ..self.connector.clone() };
        CustomerClient {
            has_proxy: connector.proxy.is_some(),
            client: Self { connector, pool: self.pool.clone(), is_for_customers: true },
        }
    }

    async fn send(
        &self,
        origin: &Origin,
        request: &WireRequest,
    ) -> Result<(Connection, http::Response<Incoming>), EgressError> {
        let (mut idle, mut version, mut tried) = (self.pool.take(origin).await, None, 0);
        loop {
            let mut connection = match idle.take() {
                Some(connection) => connection,
                // Boxed, so that a request does not hold this large future's space while it waits.
                None => Box::pin(self.connector.connect(origin, version)).await?,
            };
            tried += 1;
            match connection.send(origin, request).await {
                Ok(reply) => return Ok((connection, reply)),
                Err(SendError::Unprocessed { needs, .. }) if tried < MAX_CONNECTIONS => {
                    version = needs.or(version);
                }
                Err(SendError::Unprocessed { error, .. } | SendError::Failed(error)) => {
                    return Err(error);
                }
            }
        }
    }
}

#[async_trait]
impl Egress for GuardedClient {
    async fn open(&self, mut request: Request) -> Result<ResponseStream, EgressError> {
        let mut origin = self.connector.policy.check_scheme_and_literal(&request.url)?;
        origin.has_host_header = request.headers.contains_key(HOST);
        origin.is_customers = self.is_for_customers;
        let mut upload = None;
        if let Body::Streamed(body) = request.body {
            let (body, is_taken) = body.tracked();
            (request.body, upload) = (Body::Streamed(body), Some(is_taken));
        }
        let request = WireRequest::new(request).map_err(|error| malformed(&origin.host, &error))?;
        let (connection, reply) = self.send(&origin, &request).await?;
        let (head, body) = reply.into_parts();
        let (pieces, origin) = (BodyDataStream::new(body), Arc::new(origin));
        // A server may reply before it has read a long body. After a refusal, closing the connection
        // ends the upload. A success counts only once the upload is whole.
        let pool = (upload.is_none() || head.status.is_success()).then(|| self.pool.clone());
        let upload = upload.filter(|_| pool.is_some());
        let body =
            ReplyBody { pieces: Some(pieces), connection: Some(connection), upload, origin, pool };
        Ok(ResponseStream { status: head.status, headers: head.headers, body: body.boxed() })
    }

    /// An `https` name that does not resolve yet may do so later, and passes.
    async fn check(&self, url: &Url) -> Result<(), EgressError> {
        let Connector { policy, lookup, .. } = &self.connector;
        policy.check_url(url)?;
        let Some(name) = url.domain() else { return Ok(()) };
        let scheme = policy.check_scheme_and_literal(url)?.scheme;
        match policy.admit(scheme, name, &lookup.addresses_if_any(name).await) {
            Err(error) if error.kind == EgressErrorKind::Blocked || scheme == Scheme::Http => {
                Err(error)
            }
            _ => Ok(()),
        }
    }
}

/// A reply's body, which holds its connection until it ends or is dropped.
struct ReplyBody {
    pieces: Option<BodyDataStream<Incoming>>,
    connection: Option<Connection>,
    /// Set while the request's body is still being sent.
    upload: Option<BoxFuture<'static, bool>>,
    origin: Arc<Origin>,
    /// Where the connection goes next, if it may be used again.
    pool: Option<Pool>,
}

impl ReplyBody {
    fn release(&mut self) {
        // The library must learn that this body is unwanted before the next request comes.
        self.pieces = None;
        let pool = self.pool.as_ref().filter(|_| self.upload.is_none());
        if let Some((connection, pool)) = self.connection.take().zip(pool) {
            pool.put(&self.origin, connection);
        }
    }

    /// Ends a reply that has been read whole.
    fn poll_end(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, ExchangeError>>> {
        self.pieces = None;
        if let Some((upload, connection)) = self.upload.as_mut().zip(self.connection.as_mut()) {
            connection.release();
            if !ready!(upload.poll_unpin(context)) {
                self.connection = None;
                let error = cut_short(&self.origin.host);
                return Poll::Ready(Some(Err(ExchangeError::Failed(error))));
            }
            self.upload = None;
        }
        self.release();
        Poll::Ready(None)
    }
}

impl Stream for ReplyBody {
    type Item = Result<Bytes, ExchangeError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { pieces: Some(pieces), connection: Some(connection), .. } = &mut *self else {
            return self.poll_end(context);
        };
        let next = ready!(connection.paced(pieces.poll_next_unpin(context), context));
        match next {
            Some(Ok(_)) => {}
            Some(Err(_)) => self.connection = None,
            None => return self.poll_end(context),
        }
        let failed = |error| ExchangeError::Failed(broken(&self.origin.host, &error));
        Poll::Ready(next.map(|piece| piece.map_err(failed)))
    }
}

impl Drop for ReplyBody {
    fn drop(&mut self) {
        // A connection is kept only if the rest of its reply is already here, since the server may
        // be stuck. For HTTP/1, the library sees to that.
        if self.connection.as_ref().is_some_and(Connection::is_http2) {
            while let Some(Some(Ok(_))) = self.next().now_or_never() {}
        } else {
            self.release();
        }
    }
}
