//! Name resolution with the guard inside it. The connector gets only addresses that were just
//! checked and looks nothing up itself, so a name cannot change between the check and its use.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use hyper_util::client::legacy::connect::dns::Name;
use tower::Service;

use super::policy::{Policy, Scheme};
use super::{EgressError, EgressErrorKind};

/// A source of addresses for names. Its answers are not trusted: the policy judges each one.
#[async_trait]
pub trait Lookup: Send + Sync {
    async fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

pub(super) struct SystemLookup;

#[async_trait]
impl Lookup for SystemLookup {
    async fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|socket| socket.ip()).collect())
    }
}

/// Serves one scheme, because a resolver is not told which one a request uses.
#[derive(Clone)]
pub(super) struct GuardedResolver {
    pub scheme: Scheme,
    pub policy: Arc<Policy>,
    pub lookup: Arc<dyn Lookup>,
}

impl Service<Name> for GuardedResolver {
    type Response = Box<dyn Iterator<Item = SocketAddr> + Send>;
    type Error = EgressError;
    type Future = BoxFuture<'static, Result<Self::Response, EgressError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), EgressError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let Self { scheme, policy, lookup } = self.clone();
        Box::pin(async move {
            let host = name.as_str();
            let found = lookup.addresses(host).await.map_err(|cause| {
                EgressErrorKind::Dns.because(format!("could not resolve {host}: {cause}"))
            })?;
            let admitted = policy.admit(scheme, host, &found)?;
            // The connector replaces port 0 with the URL's.
            Ok(Box::new(admitted.into_iter().map(|address| SocketAddr::new(address, 0))) as _)
        })
    }
}
