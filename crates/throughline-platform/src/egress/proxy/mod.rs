//! The operator's proxy, and the way that a connection takes. Nothing here touches the network.
//!
//! A proxy is asked for an address that the guard has checked. It gets a name only where the
//! operator trusts it to resolve that name.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderValue, StatusCode};
use ipnet::IpNet;
use url::{Host, Url};

use super::EgressError;
use super::origin::Origin;
use super::policy::{Policy, Scheme, is_within};
use super::wire::take_credentials;

/// The most addresses of one name that the proxy is asked for.
const MAX_TARGETS: usize = 3;

#[derive(Clone, Debug)]
pub struct Proxy {
    pub(super) origin: Origin,
    pub(super) credentials: Option<HeaderValue>,
    bypassed: Vec<Pattern>,
    resolved: Vec<Pattern>,
}

/// A setting that cannot be read. It never quotes the proxy's URL, which may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProxyError {
    #[error("the proxy must be a URL such as http://user:password@proxy.example.com:3128")]
    Url,
    #[error("`{0}` cannot bypass the proxy: expected a domain, an address, a range or `*`")]
    Bypassed(String),
    #[error("the proxy cannot resolve `{0}`: expected a domain or `*`")]
    Resolved(String),
}

#[derive(Clone, Debug)]
enum Pattern {
    Any,
    /// It covers its subdomains too.
    Domain(String),
    Range(IpNet),
}

#[derive(Debug)]
pub(super) enum Route<'a> {
    Direct(Vec<IpAddr>),
    /// By `CONNECT`, to any of these `host:port`s.
    Tunnel(&'a Proxy, Vec<String>),
    /// The proxy gets each request with its whole URL, and passes it on.
    Forward(&'a Proxy),
}

impl Proxy {
    /// Hosts in `bypassed` are called directly. Names in `resolved` go to the proxy as names.
    pub fn new(url: &str, bypassed: &[String], resolved: &[String]) -> Result<Self, ProxyError> {
        let mut url = Url::parse(url.trim()).map_err(|_| ProxyError::Url)?;
        // With an unescaped `/`, `?` or `#` in a password, the user would be taken for the host.
        let is_bare = url.path() == "/" && url.query().is_none() && url.fragment().is_none();
        let origin = Origin::of(&url).filter(|_| is_bare).ok_or(ProxyError::Url)?;
        let is_name = |pattern: &Pattern| !matches!(pattern, Pattern::Range(_));
        Ok(Self {
            origin,
            credentials: take_credentials(&mut url),
            bypassed: patterns(bypassed, |_| true).map_err(ProxyError::Bypassed)?,
            resolved: patterns(resolved, is_name).map_err(ProxyError::Resolved)?,
        })
    }

    /// Whether the proxy is trusted to find this host's address.
    pub(super) fn resolves(&self, host: &Host) -> bool {
        let is_in = |list: &[Pattern]| list.iter().any(|pattern| pattern.covers_name(host));
        is_in(&self.resolved) && !is_in(&self.bypassed)
    }

    pub(super) fn resolves_any(&self) -> bool {
        self.resolved.iter().any(|pattern| matches!(pattern, Pattern::Any))
    }

    /// The way to an origin whose host has the addresses `found` here.
    pub(super) fn route(
        &self,
        policy: &Policy,
        origin: &Origin,
        found: &[IpAddr],
    ) -> Result<Route<'_>, EgressError> {
        let host = origin.host.to_string();
        let by_name = self.resolves(&origin.host);
        let mut admitted = match found {
            [] if by_name => Vec::new(),
            _ => policy.admit(origin.scheme, &host, found)?,
        };
        if admitted.iter().any(|&address| self.is_bypassed(&origin.host, address)) {
            admitted.retain(|&address| self.is_bypassed(&origin.host, address));
            return Ok(Route::Direct(admitted));
        }
        if by_name {
            policy.admit_name(origin.scheme, &host, found)?;
        }
        // Proxies often refuse to tunnel to any port but 443. But one that forwards a request sets
        // `Host` from the URL, so it can be given only the URL as it was written.
        let can_forward = origin.scheme == Scheme::Http && !origin.has_host_header;
        Ok(if can_forward && (by_name || origin.literal().is_some()) {
            Route::Forward(self)
        } else if by_name {
            Route::Tunnel(self, vec![origin.authority()])
        } else {
            // The order suits this machine, and the proxy is the likelier to have IPv4.
            admitted.sort_by_key(IpAddr::is_ipv6);
            let target = |address| SocketAddr::new(address, origin.port).to_string();
            Route::Tunnel(self, admitted.into_iter().take(MAX_TARGETS).map(target).collect())
        })
    }

    fn is_bypassed(&self, host: &Host, address: IpAddr) -> bool {
        let is_local = match self.origin.literal() {
            Some(own) => own.is_loopback(),
            None => self.origin.host == Host::Domain("localhost"),
        };
        // To a proxy on another machine, a loopback address would mean that machine.
        (address.is_loopback() && !is_local)
            || self.bypassed.iter().any(|pattern| pattern.covers(host, address))
    }
}

/// Reads a list, or returns the entry that does not belong in it.
fn patterns(list: &[String], fits: fn(&Pattern) -> bool) -> Result<Vec<Pattern>, String> {
    let entries = list.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty());
    entries.map(|entry| Pattern::parse(entry).filter(fits).ok_or_else(|| entry.into())).collect()
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::Any);
        }
        if let Ok(range) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Some(Self::Range(range));
        }
        match Host::parse(text.strip_prefix("*.").unwrap_or(text).trim_matches('.')) {
            Ok(Host::Domain(name)) if !name.contains(['*', ',']) => Some(Self::Domain(name)),
            _ => None,
        }
    }

    fn covers_name(&self, host: &Host) -> bool {
        match (self, host) {
            (Self::Any, Host::Domain(_)) => true,
            (Self::Domain(domain), Host::Domain(name)) => is_within(name, domain),
            _ => false,
        }
    }

    fn covers(&self, host: &Host, address: IpAddr) -> bool {
        match self {
            Self::Any => true,
            Self::Domain(_) => self.covers_name(host),
            Self::Range(range) => range.contains(&address),
        }
    }
}

/// Whether the reply to a forwarded request says that the proxy did not pass it on. Any other
/// status may be the server's own.
pub(super) fn is_own_refusal<B>(reply: &http::Response<B>) -> bool {
    const BY_SQUID: [&str; 3] = ["ERR_ACCESS_DENIED", "ERR_CONNECT_FAIL", "ERR_DNS_FAIL"];
    let by_squid = reply.headers().get("x-squid-error").is_some_and(|value| {
        BY_SQUID.iter().any(|name| value.as_bytes().starts_with(name.as_bytes()))
    });
    by_squid || reply.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED
}

pub(super) fn refusal(status: StatusCode) -> String {
    let remedy = match status {
        StatusCode::PROXY_AUTHENTICATION_REQUIRED | StatusCode::UNAUTHORIZED => {
            "; check the user and password in its URL"
        }
        _ => "",
    };
    format!("the proxy answered {status}{remedy}")
}

#[cfg(test)]
mod tests;
