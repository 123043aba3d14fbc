//! Accepts connections.

use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use throughline_feed::world::Tasks;
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutWriter;

/// How long a connection may take to send a request's head, or stay idle. It is above the 60 s of
/// common proxies, so that they are the ones to close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// A client that takes no bytes for this long, while there are some to send, is cut off.
const STALL_TIMEOUT: Duration = Duration::from_secs(20);

/// Serves until the future is dropped. Connections end when `tasks` is stopped.
pub async fn serve(listener: TcpListener, router: Router, tasks: &Tasks) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                let _ = socket.set_nodelay(true);
                let mut socket = TimeoutWriter::new(socket);
                socket.set_timeout(Some(STALL_TIMEOUT));
                let service = TowerToHyperService::new(router.clone());
                tasks.spawn(
                    http.serve_connection(TokioIo::new(Box::pin(socket)), service).with_upgrades(),
                );
            }
            // Most likely the process is out of file descriptors, until some connection closes.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}
