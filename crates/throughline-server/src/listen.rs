//! Accepts connections, counts their requests, and winds them down when the host stops.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use throughline_feed::telemetry::metrics::Surface;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;

use crate::{App, Tls, operations, router};

/// How long a connection may take to send a request's head, or stay idle. It is above the 60 s of
/// common proxies, so that they are the ones to close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// A client that takes no bytes for this long, while there are some to send, is cut off.
const STALL_TIMEOUT: Duration = Duration::from_secs(20);

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Serves until the future is dropped. Connections end when the world's tasks are stopped.
pub async fn serve(listener: TcpListener, app: Arc<App>, tls: Option<Arc<Tls>>) {
    let (router, tasks) = (TowerToHyperService::new(router(&app)), &app.world.tasks);
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                let _ = socket.set_nodelay(true);
                let mut socket = TimeoutWriter::new(socket);
                socket.set_timeout(Some(STALL_TIMEOUT));
                let (app, router) = (Arc::clone(&app), router.clone());
                let connection = Connection { app, router, is_streaming: AtomicBool::new(false) };
                match &tls {
                    None => drop(tasks.spawn(connection.serve(Box::pin(socket)))),
                    Some(tls) => {
                        let handshake = Box::pin(tls.acceptor().accept(Box::pin(socket)));
                        tasks.spawn(async move {
                            if let Ok(Ok(socket)) = timeout(HANDSHAKE_TIMEOUT, handshake).await {
                                connection.serve(Box::new(socket)).await;
                            }
                        });
                    }
                }
            }
            // Most likely the process is out of file descriptors, until some connection closes.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

struct Connection {
    app: Arc<App>,
    router: TowerToHyperService<Router>,
    /// Whether its latest response is an event stream.
    is_streaming: AtomicBool,
}

impl Connection {
    /// A drain waits for a request that is under way, until its response has been written. It does
    /// not wait for a stream, a WebSocket, or a connection that comes after it has begun.
    async fn serve(self, socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let (this, tasks) = (&self, &self.app.world.tasks);
        let busy = (!tasks.is_draining()).then(|| tasks.busy());
        let service = service_fn(move |request| this.answer(request));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(IDLE_TIMEOUT)
                .keep_alive(busy.is_some())
                .serve_connection(TokioIo::new(socket), service)
                .with_upgrades()
        );
        if busy.is_some() {
            tokio::select! {
                biased;
                _ = &mut connection => return,
                () = tasks.draining() => connection.as_mut().graceful_shutdown(),
            }
        }
        let _busy = busy.filter(|_| !self.is_streaming.load(SeqCst));
        let _ = connection.await;
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let (world, path) = (&self.app.world, request.uri().path());
        let surface = operations::surface_of(path);
        self.is_streaming.store(false, SeqCst);
        let mut response = match surface != Surface::Probes && world.tasks.is_draining() {
            true => operations::refuse_as_stopping(surface),
            false => self.router.call(request).await?,
        };
        if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
            match world.tasks.is_draining() {
                true => response = operations::refuse_as_stopping(surface),
                false => self.is_streaming.store(true, SeqCst),
            }
        }
        world.telemetry.metrics.requests.of(surface).of(response.status().as_u16().into()).add(1);
        Ok(response)
    }
}
