//! Requests to the URLs that customers set. A customer reads their errors, so those show nothing of
//! the host's own network: no address that a name resolves to, and nothing of the proxy.

use async_trait::async_trait;
use url::Url;

use super::policy::Scheme;
use super::{Egress, EgressError, EgressErrorKind, GuardedClient, Request, ResponseStream};

/// See [`GuardedClient::for_customers`].
pub struct CustomerClient {
    pub(super) client: GuardedClient,
    pub(super) has_proxy: bool,
}

impl CustomerClient {
    fn redacted(&self, url: &Url, error: EgressError) -> EgressError {
        use EgressErrorKind::*;
        let Some(host) = url.host().filter(|_| Scheme::of(url).is_some()) else { return error };
        match error.kind {
            // Over plain http, a name that does not resolve is refused like one that is private.
            Dns if url.scheme() == "https" => Dns.because(format!("could not resolve {host}")),
            Dns | Blocked => Blocked.because(format!(
                "refused to call {host}: a customer's endpoint must use https and have a public \
                 address, unless the host's operator allows it with --allow-customer-egress"
            )),
            kind if self.has_proxy => kind.because(format!("the request to {host} failed")),
            Tls | Connect | Broken => error,
        }
    }
}

#[async_trait]
impl Egress for CustomerClient {
    async fn open(&self, request: Request) -> Result<ResponseStream, EgressError> {
        let url = request.url.clone();
        self.client.open(request).await.map_err(|error| self.redacted(&url, error))
    }

    async fn check(&self, url: &Url) -> Result<(), EgressError> {
        self.client.check(url).await.map_err(|error| self.redacted(url, error))
    }
}
