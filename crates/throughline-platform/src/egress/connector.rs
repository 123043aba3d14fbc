//! Makes connections, with the guard inside. A name is looked up once, and the connection goes to
//! an address that was just checked, so the name cannot change between the check and its use.

use std::convert::Infallible;
use std::future::ready;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::{StatusCode, Uri};
use http_body_util::Empty;
use hyper::client::conn::http1;
use hyper::upgrade::Upgraded;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use tower::{BoxError, ServiceExt, service_fn};

use super::connection::{Connection, MAX_HEAD_BYTES, Version};
use super::failure::{malformed, not_connected, root_cause};
use super::lookup::Lookup;
use super::origin::Origin;
use super::policy::Policy;
use super::proxy::{self, Proxy, Route};
use super::socket::Transport;
use super::tls::Tls;
use super::wire::PRODUCT;
use super::{EgressError, EgressErrorKind};

/// It is divided among a name's addresses, so that a silent one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// TCP keepalive finds a peer that has vanished within a minute, however long the call may take.
const PROBE_INTERVAL: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(super) struct Connector {
    pub policy: Policy,
    pub lookup: Arc<dyn Lookup>,
    pub proxy: Option<Proxy>,
    pub tls: Arc<Tls>,
}

impl Connector {
    /// `needs` is the version that the server has been found to need.
    pub async fn connect(
        &self,
        origin: &Origin,
        needs: Option<Version>,
    ) -> Result<Connection, EgressError> {
        let connected = timeout(CONNECT_TIMEOUT, self.establish(origin, needs)).await;
        connected.unwrap_or_else(|_| Err(not_connected(&origin.host, "it timed out")))
    }

    async fn establish(
        &self,
        origin: &Origin,
        needs: Option<Version>,
    ) -> Result<Connection, EgressError> {
        let start = |transport, version| async move {
            let started = Connection::start(transport, version).await;
            started.map_err(|error| not_connected(&origin.host, root_cause(&error)))
        };
        let transport = match self.route(origin).await? {
            Route::Direct(addresses) => tcp(origin, addresses).await?,
            Route::Tunnel(proxy, targets) => self.tunnel(proxy, origin, &targets).await?,
            Route::Forward(proxy) => {
                let connection = start(self.reach(proxy).await?, Version::Http1).await?;
                return Ok(connection.forwarding(proxy.credentials.clone()));
            }
        };
        let (transport, version) = self.tls.secure(transport, origin, needs).await?;
        start(transport, version).await
    }

    async fn route(&self, origin: &Origin) -> Result<Route<'_>, EgressError> {
        let host = origin.host.to_string();
        let Some(proxy) = &self.proxy else {
            let found = self.addresses(origin).await?;
            return self.policy.admit(origin.scheme, &host, &found).map(Route::Direct);
        };
        // A listed domain may hold private names that only the proxy knows. Only `*` says that the
        // proxy itself refuses those.
        let may_be_unknown = !origin.is_customers || proxy.resolves_any();
        let found = match proxy.resolves(&origin.host) && may_be_unknown {
            true => self.lookup.addresses_if_any(&host).await,
            false => self.addresses(origin).await.map_err(|mut error| {
                error.message += "; if only the proxy can, list the name in --proxy-resolves";
                error
            })?,
        };
        proxy.route(&self.policy, origin, &found)
    }

    async fn addresses(&self, origin: &Origin) -> Result<Vec<IpAddr>, EgressError> {
        if let Some(address) = origin.literal() {
            return Ok(vec![address]);
        }
        let host = origin.host.to_string();
        let found = self.lookup.addresses(&host).await;
        found.map_err(|cause| {
            EgressErrorKind::Dns.because(format!("could not resolve {host}: {cause}"))
        })
    }

    /// Connects to the proxy itself. The operator chose its address, so the guard has no say.
    async fn reach(&self, Proxy { origin, .. }: &Proxy) -> Result<Box<dyn Transport>, EgressError> {
        let reached = async {
            let transport = tcp(origin, self.addresses(origin).await?).await?;
            self.tls.secure(transport, origin, Some(Version::Http1)).await
        };
        let (transport, _) = reached.await.map_err(|EgressError { kind, message }| {
            kind.because(format!("the proxy is out of reach: {message}"))
        })?;
        Ok(transport)
    }

    /// A tunnel to the first of `targets` that the proxy connects to.
    async fn tunnel(
        &self,
        proxy: &Proxy,
        origin: &Origin,
        targets: &[String],
    ) -> Result<Box<dyn Transport>, EgressError> {
        let patience = CONNECT_TIMEOUT / targets.len().max(1) as u32;
        let mut first_cause = None;
        for target in targets {
            let asked = ask_for_tunnel(self.reach(proxy).await?, proxy, target);
            let cause = match timeout(patience, asked).await {
                Ok(Ok(Ok(tunnel))) => return Ok(Box::new(TokioIo::new(tunnel))),
                Ok(Ok(Err(status @ StatusCode::PROXY_AUTHENTICATION_REQUIRED))) => {
                    return Err(not_connected(&origin.host, proxy::refusal(status)));
                }
                Ok(Ok(Err(status @ StatusCode::FORBIDDEN))) if *target != origin.authority() => {
                    format!(
                        "{} for {target}; if it admits hosts by name, \
                         list the name in --proxy-resolves, or else in --no-proxy",
                        proxy::refusal(status)
                    )
                }
                Ok(Ok(Err(status))) => proxy::refusal(status),
                Ok(Err(error)) => format!("the proxy's answer failed: {}", root_cause(&*error)),
                Err(_) => "the proxy did not answer in time".to_owned(),
            };
            first_cause.get_or_insert(cause);
        }
        Err(not_connected(&origin.host, first_cause.unwrap_or_default()))
    }
}

/// The tunnel, or the status with which the proxy refused it.
async fn ask_for_tunnel(
    transport: Box<dyn Transport>,
    proxy: &Proxy,
    target: &str,
) -> Result<Result<Upgraded, StatusCode>, BoxError> {
    let mut request = http::Request::connect(target).header(HOST, target);
    if let Some(credentials) = &proxy.credentials {
        request = request.header(PROXY_AUTHORIZATION, credentials);
    }
    let request = request.header(USER_AGENT, PRODUCT).body(Empty::<Bytes>::new())?;
    let mut builder = http1::Builder::new();
    builder.max_buf_size(MAX_HEAD_BYTES).title_case_headers(true);
    let (mut sender, driver) = builder.handshake(TokioIo::new(transport)).await?;
    let _task = AbortOnDropHandle::new(tokio::spawn(driver.with_upgrades()));
    let reply = sender.send_request(request).await?;
    Ok(if reply.status().is_success() {
        Ok(hyper::upgrade::on(reply).await?)
    } else {
        Err(reply.status())
    })
}

/// Connects to one of `addresses`, at the origin's port.
async fn tcp(origin: &Origin, addresses: Vec<IpAddr>) -> Result<Box<dyn Transport>, EgressError> {
    // The connector replaces port 0 with the URI's.
    let sockets = addresses.into_iter().map(|address| SocketAddr::new(address, 0));
    let resolver = service_fn(move |_| ready(Ok::<_, Infallible>(sockets.clone())));
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(PROBE_INTERVAL));
    tcp.set_keepalive_interval(Some(PROBE_INTERVAL));
    tcp.set_keepalive_retries(Some(3));
    // No probe is sent while data awaits its acknowledgement.
    #[cfg(target_os = "linux")]
    tcp.set_tcp_user_timeout(Some(CONNECT_TIMEOUT));
    let uri = Uri::try_from(format!("http://{}", origin.authority()));
    let connected = tcp.oneshot(uri.map_err(|error| malformed(&origin.host, &error.into()))?).await;
    let stream = connected.map_err(|error| not_connected(&origin.host, root_cause(&error)))?;
    Ok(Box::new(stream.into_inner()))
}
