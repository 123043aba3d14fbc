//! Where names' addresses come from.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::timeout;

/// A source of addresses for names. Its answers are not trusted: the policy judges each one.
#[async_trait]
pub trait Lookup: Send + Sync {
    async fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

impl dyn Lookup {
    /// The addresses that are found quickly, for a name that may have none here.
    pub(super) async fn addresses_if_any(&self, name: &str) -> Vec<IpAddr> {
        const PATIENCE: Duration = Duration::from_secs(2);
        timeout(PATIENCE, self.addresses(name)).await.ok().and_then(Result::ok).unwrap_or_default()
    }
}

pub(super) struct SystemLookup;

#[async_trait]
impl Lookup for SystemLookup {
    async fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|socket| socket.ip()).collect())
    }
}
