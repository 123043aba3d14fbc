//! TLS for outbound connections, verified against the system's certificates.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tower::BoxError;

use super::connection::Version;
use super::failure::{causes, not_connected, root_cause};
use super::origin::Origin;
use super::policy::Scheme;
use super::socket::Transport;
use super::{EgressError, EgressErrorKind};

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
pub fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// It is set up on first use: loading CA certificates costs time and memory, and there may be none.
#[derive(Default)]
pub(super) struct Tls(OnceCell<Offers>);

/// The same settings, with different offers of HTTP versions.
struct Offers {
    both: TlsConnector,
    http1: TlsConnector,
}

impl Tls {
    /// Secures `transport` if the origin's scheme asks for it, and says which version the server
    /// chose.
    pub async fn secure(
        &self,
        transport: Box<dyn Transport>,
        origin: &Origin,
        needs: Option<Version>,
    ) -> Result<(Box<dyn Transport>, Version), EgressError> {
        if origin.scheme == Scheme::Http {
            return Ok((transport, needs.unwrap_or(Version::Http1)));
        }
        let host = &origin.host;
        let load = || async { Ok::<_, BoxError>(tokio::task::spawn_blocking(offers).await??) };
        let offers = self.0.get_or_try_init(load).await.map_err(|error| {
            EgressErrorKind::Tls.because(format!(
                "cannot verify {host}: {}; install CA certificates, \
                 or set SSL_CERT_FILE to a PEM file that holds them",
                root_cause(&*error)
            ))
        })?;
        let name = match origin.literal() {
            Some(address) => ServerName::from(address),
            None => host.to_string().try_into().map_err(|error| not_connected(host, error))?,
        };
        let offer = if needs == Some(Version::Http1) { &offers.http1 } else { &offers.both };
        let secured = offer.connect(name, transport).await.map_err(|error| {
            let cause = root_cause(&error);
            match causes(&error).any(|cause| cause.is::<rustls::Error>()) {
                true => EgressErrorKind::Tls.because(format!("TLS failed with {host}: {cause}")),
                false => not_connected(host, cause),
            }
        })?;
        let is_http2 = secured.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok((Box::new(secured), if is_http2 { Version::Http2 } else { Version::Http1 }))
    }
}

/// This blocks while it loads the system's certificates.
fn offers() -> Result<Offers, rustls::Error> {
    // If an embedding program has chosen a provider, that one serves.
    let provider = CryptoProvider::get_default().cloned();
    let config =
        ClientConfig::builder_with_provider(provider.unwrap_or_else(|| crypto_provider().into()))
            .with_safe_default_protocol_versions()?
            .with_platform_verifier()?
            .with_no_client_auth();
    let offering = |protocols: &[&[u8]]| {
        let mut config = config.clone();
        config.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
        TlsConnector::from(Arc::new(config))
    };
    // For one request at a time, HTTP/1.1 is the lighter.
    Ok(Offers { both: offering(&[b"http/1.1", b"h2"]), http1: offering(&[b"http/1.1"]) })
}
