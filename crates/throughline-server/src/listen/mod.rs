//! Accepts connections, counts their requests, and closes them gracefully when the host stops.

mod limit;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use throughline_platform::telemetry::metrics::Surface;
use throughline_service::stopping;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;

use self::limit::ConnectionLimit;
pub use self::limit::OVERFLOW_CONNECTIONS;
use crate::surface::{refuse, surface_of};
use crate::{App, Tls};

/// How long a connection may take to send a request's head, or stay idle. It is above the 60 s of
/// common proxies, so that they are the ones to close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// A client that takes no bytes for this long, while there are some to send, is cut off.
const STALL_TIMEOUT: Duration = Duration::from_secs(20);

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a connection past the limit has to send its one request.
const OVERFLOW_TIMEOUT: Duration = Duration::from_secs(2);

/// A request's line and headers: twice the largest proofs, which are the largest header.
const MAX_HEAD_BYTES: usize = 64 << 10;

/// The size of a connection's read and write buffers, which the memory budget does not count.
/// A request's head must fit.
const BUFFER_BYTES: usize = MAX_HEAD_BYTES + (8 << 10);

/// Serves until the future is dropped. Connections end when the world's tasks are stopped.
pub async fn serve(listener: TcpListener, app: Arc<App>, router: Router, tls: Option<Arc<Tls>>) {
    let acceptor = Acceptor::new(app, router, tls);
    loop {
        match listener.accept().await {
            Ok((socket, peer)) => {
                let _ = socket.set_nodelay(true);
                acceptor.admit(socket, peer).await;
            }
            // Most likely the process is out of file descriptors, until some connection closes.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

struct Acceptor {
    app: Arc<App>,
    router: TowerToHyperService<Router>,
    tls: Option<Arc<Tls>>,
    limit: ConnectionLimit,
}

impl Acceptor {
    fn new(app: Arc<App>, router: Router, tls: Option<Arc<Tls>>) -> Self {
        let limit = ConnectionLimit::new(app.settings.max_connections);
        Self { router: TowerToHyperService::new(router), app, tls, limit }
    }

    /// Waits until the connection limit admits the socket, and then serves it in a task of its own.
    async fn admit(
        &self,
        socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: SocketAddr,
    ) {
        let Some(socket) = self.limit.acquire(socket).await else { return };
        let (app, router, is_overflow) =
            (Arc::clone(&self.app), self.router.clone(), socket.is_overflow);
        let connection =
            Connection { app, router, peer, is_overflow, is_streaming: AtomicBool::new(false) };
        let mut socket = TimeoutWriter::new(socket);
        socket.set_timeout(Some(STALL_TIMEOUT));
        let tasks = &self.app.service.world.tasks;
        match &self.tls {
            None => drop(tasks.spawn(connection.serve(Box::pin(socket)))),
            Some(tls) => {
                let time_limit = if is_overflow { OVERFLOW_TIMEOUT } else { HANDSHAKE_TIMEOUT };
                let handshake = Box::pin(tls.acceptor().accept(Box::pin(socket)));
                tasks.spawn(async move {
                    if let Ok(Ok(socket)) = timeout(time_limit, handshake).await {
                        connection.serve(Box::new(socket)).await;
                    }
                });
            }
        }
    }
}

struct Connection {
    app: Arc<App>,
    router: TowerToHyperService<Router>,
    peer: SocketAddr,
    /// Whether it is past the limit, and so may make one request, of which only a probe is served.
    is_overflow: bool,
    /// Whether its latest response is an event stream.
    is_streaming: AtomicBool,
}

impl Connection {
    /// A shutdown waits for a request that is under way, until its response has been written. It does
    /// not wait for a stream, a WebSocket, or a connection that comes after it has begun.
    async fn serve(self, socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let (this, tasks) = (&self, &self.app.service.world.tasks);
        let drain_guard = (!tasks.is_draining()).then(|| tasks.drain_guard());
        let service = service_fn(move |request| this.respond(request));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(if self.is_overflow { OVERFLOW_TIMEOUT } else { IDLE_TIMEOUT })
                .max_header_size(MAX_HEAD_BYTES)
                .max_buf_size(BUFFER_BYTES)
                .keep_alive(drain_guard.is_some() && !self.is_overflow)
                .serve_connection(TokioIo::new(socket), service)
                .with_upgrades()
        );
        if drain_guard.is_some() {
            tokio::select! {
                biased;
                _ = &mut connection => return,
                () = tasks.draining() => connection.as_mut().graceful_shutdown(),
            }
        }
        let _drain_guard = drain_guard.filter(|_| !self.is_streaming.load(SeqCst));
        let _ = connection.await;
    }

    async fn respond(&self, mut request: Request<Incoming>) -> Result<Response, Infallible> {
        request.extensions_mut().insert(ConnectInfo(self.peer));
        let (world, path) = (&self.app.service.world, request.uri().path());
        let surface = surface_of(path);
        self.is_streaming.store(false, SeqCst);
        let is_probe = surface == Surface::Probes;
        let mut response = if !is_probe && world.tasks.is_draining() {
            refuse(surface, stopping())
        } else if !is_probe && self.is_overflow {
            refuse(surface, self.app.shed("the host has too many connections open; try again"))
        } else {
            self.router.call(request).await?
        };
        if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
            match world.tasks.is_draining() {
                true => response = refuse(surface, stopping()),
                false => self.is_streaming.store(true, SeqCst),
            }
        }
        world.telemetry.metrics.requests.inc((surface, response.status().as_u16().into()));
        Ok(response)
    }
}
