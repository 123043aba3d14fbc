//! One open connection. It carries one request at a time, in HTTP/2 too. So a slow reply, or a
//! server's cap on streams, never holds up another request, which may be another tenant's.

use std::convert::identity;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use h2::Reason;
use http::HeaderValue;
use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::failure::{broken, causes, head_too_large, malformed, not_connected, unprocessed};
use super::origin::Origin;
use super::policy::Scheme;
use super::socket::{Reads, Socket, Transport};
use super::wire::{WireBody, WireRequest};
use super::{EgressError, proxy};

/// The limit on a response's headers. After a large head, an idle connection keeps a buffer of
/// about this size.
pub(super) const MAX_HEAD_BYTES: usize = 64 << 10;

/// Wide enough for a distant server to send at full speed. It costs no memory, since the socket is
/// read only as the caller asks for more.
const WINDOW_BYTES: u32 = 16 << 20;

/// After this much silence an HTTP/2 server gets a ping, and as long again to answer it. Some
/// servers hang up on clients that ping often.
const PING_INTERVAL: Duration = Duration::from_secs(60);

/// How long to wait for a connection to finish with its last request, before making another.
const READY_TIMEOUT: Duration = Duration::from_millis(50);
const LINGER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    Http1,
    Http2,
}

pub(super) struct Connection {
    sender: Sender,
    reads: Reads,
    is_reused: bool,
    /// Does all of the connection's work, so dropping this closes it.
    _task: AbortOnDropHandle<()>,
}

enum Sender {
    Http1(http1::SendRequest<WireBody>),
    /// To a proxy that passes each request on, with the proxy's credentials.
    Forwarded(http1::SendRequest<WireBody>, Option<HeaderValue>),
    Http2(http2::SendRequest<WireBody>),
}

pub(super) enum SendError {
    /// The server certainly did not act on the request, so a new connection may carry it.
    Unprocessed {
        error: EgressError,
        needs: Option<Version>,
    },
    Failed(EgressError),
}

/// Hands the HTTP/2 library's futures to the connection's own task.
#[derive(Clone)]
struct Executor(mpsc::UnboundedSender<BoxFuture<'static, ()>>);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Executor {
    fn execute(&self, future: F) {
        drop(self.0.send(future.boxed()));
    }
}

impl Connection {
    pub async fn start(transport: Box<dyn Transport>, version: Version) -> hyper::Result<Self> {
        let reads = Reads::default();
        let socket = TokioIo::new(Socket { transport, reads: reads.clone() });
        let (sender, task) = match version {
            Version::Http1 => {
                let mut builder = http1::Builder::new();
                builder.max_buf_size(MAX_HEAD_BYTES + (4 << 10));
                let (sender, driver) = builder.handshake(socket).await?;
                (Sender::Http1(sender), tokio::spawn(driver.map(drop)))
            }
            Version::Http2 => {
                let (executor, mut futures) = mpsc::unbounded_channel();
                let (sender, driver) = http2::Builder::new(Executor(executor.clone()))
                    .initial_stream_window_size(WINDOW_BYTES)
                    .initial_connection_window_size(WINDOW_BYTES)
                    .max_header_list_size(2 * MAX_HEAD_BYTES as u32)
                    .max_send_buf_size(128 << 10)
                    .timer(TokioTimer::new())
                    .keep_alive_interval(PING_INTERVAL)
                    .keep_alive_timeout(PING_INTERVAL)
                    .handshake(socket)
                    .await?;
                drop(executor.send(driver.map(drop).boxed()));
                let futures = stream::poll_fn(move |context| futures.poll_recv(context));
                (Sender::Http2(sender), tokio::spawn(futures.for_each_concurrent(None, identity)))
            }
        };
        Ok(Self { sender, reads, is_reused: false, _task: AbortOnDropHandle::new(task) })
    }

    /// Treats the other end as a proxy that passes each request on.
    pub fn forwarding(mut self, credentials: Option<HeaderValue>) -> Self {
        if let Sender::Http1(sender) = self.sender {
            self.sender = Sender::Forwarded(sender, credentials);
        }
        self
    }

    /// Sends a request, and waits for the head of its reply.
    pub async fn send(
        &mut self,
        origin: &Origin,
        request: &WireRequest,
    ) -> Result<http::Response<Incoming>, SendError> {
        let host = &origin.host;
        let sent = match &mut self.sender {
            Sender::Http1(sender) => sender.try_send_request(request.for_http1()).left_future(),
            Sender::Forwarded(sender, credentials) => {
                sender.try_send_request(request.for_proxy(credentials.clone())).left_future()
            }
            Sender::Http2(sender) => {
                let request = request.for_http2();
                let request =
                    request.map_err(|error| SendError::Failed(malformed(host, &error)))?;
                sender.try_send_request(request).right_future()
            }
        };
        let mut sent = pin!(sent);
        let reply = poll_fn(|context| self.paced(sent.as_mut().poll(context), context)).await;
        let reply = reply.map_err(|error| self.classify(origin, error))?;

        // hyper's own limit is inexact: whether it refuses a head depends on how its reads fall.
        let sizes = reply.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
        if sizes.sum::<usize>() > MAX_HEAD_BYTES {
            return Err(SendError::Failed(head_too_large(host)));
        }
        if matches!(self.sender, Sender::Forwarded(..)) && proxy::is_own_refusal(&reply) {
            return Err(SendError::Failed(not_connected(host, proxy::refusal(reply.status()))));
        }
        Ok(reply)
    }

    /// Every poll for a part of the reply passes through here. The HTTP/2 library would otherwise
    /// read a whole window into memory, where the HTTP/1 library waits to be asked.
    pub fn paced<T>(&self, poll: Poll<T>, context: &Context<'_>) -> Poll<T> {
        if poll.is_pending() && self.is_http2() {
            self.reads.demand(context.waker());
        }
        poll
    }

    pub fn is_http2(&self) -> bool {
        matches!(self.sender, Sender::Http2(_))
    }

    /// Marks the end of a request. An idle connection reads freely, to notice that it is closed.
    pub fn release(&mut self) {
        self.is_reused = true;
        self.reads.lift_limit();
    }

    /// Returns the connection if it can take another request. One that is still sending its last,
    /// which the server answered early, is left to finish.
    pub async fn if_usable(mut self) -> Option<Self> {
        match timeout(READY_TIMEOUT, self.is_ready()).await {
            Ok(is_ready) => is_ready.then_some(self),
            Err(_) => {
                tokio::spawn(async move { timeout(LINGER_TIMEOUT, self.is_ready()).await });
                None
            }
        }
    }

    async fn is_ready(&mut self) -> bool {
        match &mut self.sender {
            Sender::Http1(sender) | Sender::Forwarded(sender, _) => {
                sender.is_ready() || sender.ready().await.is_ok()
            }
            Sender::Http2(sender) => !sender.is_closed(),
        }
    }

    fn classify(
        &self,
        Origin { host, scheme, .. }: &Origin,
        mut error: TrySendError<http::Request<WireBody>>,
    ) -> SendError {
        let was_not_written = error.take_message().is_some();
        let error = error.into_error();
        let is_plain_http1 = *scheme == Scheme::Http && matches!(self.sender, Sender::Http1(_));
        let from_server = causes(&error).find_map(|cause| cause.downcast_ref::<h2::Error>());
        let needs = match from_server.filter(|error| error.is_remote()) {
            Some(error) if error.reason() == Some(Reason::HTTP_1_1_REQUIRED) => {
                Some(Version::Http1)
            }
            // A GOAWAY fails only the streams that it says were not processed.
            Some(error) if error.is_go_away() => None,
            Some(error) if error.reason() == Some(Reason::REFUSED_STREAM) => None,
            // Such a server acts on nothing that does not start with HTTP/2's preface.
            _ if is_plain_http1 && self.reads.began_with_http2() => Some(Version::Http2),
            _ if was_not_written && self.is_reused => None,
            _ => {
                let mut error = broken(host, &error);
                if is_plain_http1 && self.reads.is_empty() {
                    error.message += " (if it speaks only HTTP/2, use https)";
                }
                return SendError::Failed(error);
            }
        };
        SendError::Unprocessed { error: unprocessed(host, &error), needs }
    }
}
