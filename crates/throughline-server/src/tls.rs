//! The certificate that the host serves.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use throughline_platform::egress::crypto_provider;
use tokio_rustls::TlsAcceptor;

pub struct Tls {
    certificate: PathBuf,
    key: PathBuf,
    acceptor: RwLock<TlsAcceptor>,
}

impl Tls {
    /// Both files are PEM. The error names the file and the flag.
    pub fn load(certificate: PathBuf, key: PathBuf) -> Result<Self, String> {
        Ok(Self { acceptor: read(&certificate, &key)?.into(), certificate, key })
    }

    /// Reads the files again, for the connections to come. After an error the old pair stays.
    pub fn reload(&self) -> Result<(), String> {
        *self.acceptor.write() = read(&self.certificate, &self.key)?;
        Ok(())
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.read().clone()
    }
}

fn read(certificate: &Path, key: &Path) -> Result<TlsAcceptor, String> {
    let names = [
        format!("{} (--tls-cert)", certificate.display()),
        format!("{} (--tls-key)", key.display()),
    ];
    // The library's other errors can quote the file, which may be a key.
    let unusable = |name: &str, wanted: &str, error| match error {
        pem::Error::Io(error) => format!("cannot read {name}: {error}"),
        _ => format!("{name} holds no {wanted} in PEM form"),
    };
    let chain = pem_of(certificate)
        .and_then(|text| CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>())
        .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
        .map_err(|error| unusable(&names[0], "certificate", error))?;
    let key = pem_of(key)
        .and_then(|text| PrivateKeyDer::from_pem_slice(&text))
        .map_err(|error| unusable(&names[1], "unencrypted private key", error))?;
    let mut config = ServerConfig::builder_with_provider(crypto_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| format!("cannot use {} with {}: {error}", names[0], names[1]))?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// Some editors put a byte order mark in front.
fn pem_of(path: &Path) -> Result<Vec<u8>, pem::Error> {
    let bytes = std::fs::read(path).map_err(pem::Error::Io)?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}
