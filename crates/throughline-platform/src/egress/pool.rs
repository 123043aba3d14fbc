//! The connection pool. It uses no proxy and follows no redirect, either of which would take a
//! request to an address that was never checked.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::{Client, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::RwLock;
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tower::timeout::Timeout;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use super::resolver::GuardedResolver;
use super::wire::WireBody;

/// Bounds a connection attempt that continues in the background, out of reach of the caller's
/// timeout, after its request found an idle connection instead.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Under the minute after which common load balancers drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// Enough for a busy endpoint to reuse its connections, without a burst pinning descriptors.
const IDLE_CONNECTIONS_PER_HOST: usize = 256;

/// The limit on a response's headers. After a large head, an idle connection keeps a buffer of
/// about this size.
pub(super) const MAX_HEAD_BYTES: usize = 64 << 10;

/// TCP keepalive finds a peer that has vanished within a minute, however long the call may take.
const PROBE_INTERVAL: Duration = Duration::from_secs(15);

type Connector = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

type Connections = Client<Connector, WireBody>;

/// hyper bounds the idle connections to each host, but not their total. So after `max_idle` new
/// connections the client is replaced, and each old connection closes once its request has ended.
pub(super) struct Pool {
    current: RwLock<Connections>,
    connector: Connector,
    opened: Arc<AtomicUsize>,
    max_idle: usize,
}

impl Pool {
    fn new(connector: Connector, max_idle: usize) -> Self {
        let opened = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&opened);
        let connector = Connector::new(connector.map_response(move |connection| {
            counter.fetch_add(1, Relaxed);
            connection
        }));
        Self { current: connections(connector.clone()).into(), connector, opened, max_idle }
    }

    pub fn request(&self, request: http::Request<WireBody>) -> ResponseFuture {
        let is_full = |opened| (opened > self.max_idle).then_some(0);
        if self.opened.try_update(Relaxed, Relaxed, is_full).is_ok() {
            *self.current.write() = connections(self.connector.clone());
        }
        self.current.read().request(request)
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
pub fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A pool for plain HTTP, which loads no certificates.
pub(super) fn for_http(resolver: GuardedResolver, max_idle: usize) -> Result<Pool, rustls::Error> {
    let tls = ClientConfig::builder_with_provider(crypto_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(RootCertStore::empty());
    Ok(Pool::new(connector(resolver, tls.with_no_client_auth()), max_idle))
}

/// A pool for HTTPS. This blocks while it loads the system's certificates.
pub(super) fn for_https(resolver: GuardedResolver, max_idle: usize) -> Result<Pool, rustls::Error> {
    // If an embedding program has chosen a provider, that one serves.
    let provider = CryptoProvider::get_default().cloned();
    let tls =
        ClientConfig::builder_with_provider(provider.unwrap_or_else(|| crypto_provider().into()))
            .with_safe_default_protocol_versions()?
            .with_platform_verifier()?;
    Ok(Pool::new(connector(resolver, tls.with_no_client_auth()), max_idle))
}

fn connector(resolver: GuardedResolver, mut tls: ClientConfig) -> Connector {
    tls.alpn_protocols = vec![b"http/1.1".to_vec()];
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    // This timeout is divided among a name's addresses, so that a silent one leaves time for the
    // next.
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(PROBE_INTERVAL));
    tcp.set_keepalive_interval(Some(PROBE_INTERVAL));
    tcp.set_keepalive_retries(Some(3));
    // No probe is sent while data awaits its acknowledgement.
    #[cfg(target_os = "linux")]
    tcp.set_tcp_user_timeout(Some(CONNECT_TIMEOUT));
    Connector::new(Timeout::new(HttpsConnector::from((tcp, tls)), CONNECT_TIMEOUT))
}

fn connections(connector: Connector) -> Connections {
    Client::builder(TokioExecutor::new())
        .http1_max_buf_size(MAX_HEAD_BYTES + (4 << 10))
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST)
        .build(connector)
}
