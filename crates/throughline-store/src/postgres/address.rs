//! Parses a `postgres://` URL. No error or display repeats the URL, since it may hold a password.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::tls::Verification;

#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    pub(super) verification: Verification,
    /// `sslrootcert`; without it, the system's certificates are trusted.
    pub(super) root_certificates: Option<PathBuf>,
}

impl Address {
    pub fn is_url(text: &str) -> bool {
        text.starts_with("postgres://") || text.starts_with("postgresql://")
    }

    pub fn parse(url: &str) -> Result<Self, &'static str> {
        const MALFORMED: &str = "the database URL must read postgres://USER:PASSWORD@HOST:PORT/NAME?sslmode=MODE, \
                                 with any of @ : / ? in the password percent-encoded";
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // Past a stray `@` or `?`, part of the password would be taken for the host and shown.
        if base.matches('@').count() > 1 || query.contains('@') {
            return Err(MALFORMED);
        }
        let (mut mode, mut root, mut others) = (None, None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => root = Some(value),
                _ => others.push(parameter),
            }
        }
        let mode = mode.unwrap_or(if root == Some("system") { "verify-full" } else { "prefer" });
        // Anyone can get a certificate that the system trusts, so only its name proves anything.
        if matches!((mode, root), ("verify-ca", None))
            || root == Some("system") && mode != "verify-full"
        {
            return Err("the database URL needs sslmode=verify-full, or a file as its sslrootcert");
        }
        let root_certificates: Option<PathBuf> = root
            .filter(|root| *root != "system")
            .map(|path| percent_decode_str(path).decode_utf8_lossy().into_owned().into());
        let (ssl_mode, verification) = match mode {
            "disable" => (SslMode::Disable, Verification::None),
            "allow" | "prefer" => (SslMode::Prefer, Verification::None),
            "require" if root_certificates.is_none() => (SslMode::Require, Verification::None),
            "require" | "verify-ca" => (SslMode::Require, Verification::Issuer),
            "verify-full" => (SslMode::Require, Verification::IssuerAndName),
            _ => {
                return Err(
                    "the database URL's sslmode must be disable, prefer, require, verify-ca or verify-full",
                );
            }
        };

        base.parse::<Config>().map_err(|_| MALFORMED)?;
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|_| {
            "the database URL has a parameter that is unknown or has a bad value; \
             sslcert, sslkey, passfile and service are not supported"
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("the database URL has no host; for a socket, add ?host= and its directory");
        }
        config.ssl_mode(ssl_mode).keepalives_idle(Duration::from_secs(15));
        // A standby's reads are stale, and a connection to one would outlast the failover.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        if config.get_application_name().is_none() {
            config.application_name("throughline");
        }
        Ok(Self { config, verification, root_certificates })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(directory)) => directory.display().to_string(),
            None => String::new(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(f, "postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_never_shown() {
        let address =
            Address::parse("postgres://app:hunter%402@db.example/shop?sslmode=require").unwrap();
        assert_eq!(address.config.get_password(), Some(&b"hunter@2"[..]));
        assert_eq!(
            format!("{address} {address:?}"),
            "postgres://db.example:5432/shop postgres://db.example:5432/shop"
        );
        for url in [
            "postgres://a:hun@ter@db/x",
            "postgres://a:hun?ter@db/x",
            "postgres://a:hunter@db:port/x",
            "postgres://a:hunter/x",
        ] {
            assert!(
                Address::parse(url).unwrap_err().starts_with("the database URL must read"),
                "{url}"
            );
        }
    }

    #[test]
    fn a_parameter_that_cannot_be_honoured_is_refused() {
        for (query, cause) in [
            ("sslmode=verify-ca", "needs sslmode=verify-full"),
            ("sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
            ("sslrootcert=system&sslmode=verify-ca", "needs sslmode=verify-full"),
            ("sslcert=client.pem", "has a parameter"),
            ("connect_timeout=soon", "has a parameter"),
        ] {
            let refusal = Address::parse(&format!("postgres://db/x?{query}")).unwrap_err();
            assert!(refusal.contains(cause), "{query}: {refusal}");
        }
    }

    #[test]
    fn sslmode_means_what_it_does_to_libpq() {
        for (query, mode, verification) in [
            ("", SslMode::Prefer, Verification::None),
            ("sslmode=require", SslMode::Require, Verification::None),
            ("sslmode=require&sslrootcert=ca.pem", SslMode::Require, Verification::Issuer),
            ("sslrootcert=system", SslMode::Require, Verification::IssuerAndName),
            ("sslmode=verify-full", SslMode::Require, Verification::IssuerAndName),
        ] {
            let address = Address::parse(&format!("postgres://db/x?{query}")).unwrap();
            assert_eq!(
                (address.config.get_ssl_mode(), address.verification),
                (mode, verification),
                "{query}"
            );
        }
    }
}
