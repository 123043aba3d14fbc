//! Where a request may go. Nothing here touches the network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use url::Url;

use super::EgressError;
use super::EgressErrorKind::{Blocked, Dns};
use super::address::special_kind;
use super::origin::Origin;

const LOOPBACK: &[IpAddr] = &[IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
const METADATA: &[IpAddr] = &[IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254))];

/// Names whose addresses are known without asking DNS. Each covers its subdomains too.
const WELL_KNOWN_NAMES: &[(&str, &[IpAddr])] = &[
    ("localhost", LOOPBACK),
    ("localhost.localdomain", LOOPBACK),
    ("metadata.google.internal", METADATA),
    ("metadata.goog", METADATA),
    ("instance-data.ec2.internal", METADATA),
];

/// Permits `https` to public addresses, and both `http` and `https` to the allowed ranges.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    allowed: Vec<IpNet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scheme {
    Http,
    Https,
}

impl Scheme {
    pub fn of(url: &Url) -> Option<Self> {
        match url.scheme() {
            "http" => Some(Self::Http),
            "https" => Some(Self::Https),
            _ => None,
        }
    }
}

impl Policy {
    pub fn new(allowed: Vec<IpNet>) -> Self {
        Self { allowed }
    }

    /// Refuses a URL that is known, without DNS, to be out of bounds. One that passes can still be
    /// refused when it is called, by the addresses that its name has then.
    pub(super) fn check_url(&self, url: &Url) -> Result<(), EgressError> {
        let scheme = self.check_scheme_and_literal(url)?.scheme;
        let Some(name) = url.domain() else { return Ok(()) };
        if let Some(addresses) = well_known_addresses(name) {
            self.admit(scheme, name, addresses)?;
        } else if scheme == Scheme::Http && self.allowed.is_empty() {
            return Err(Blocked.because(format!(
                "refused to call {name} over plain http; use https, \
                 or allow the range that it is in with --allow-egress CIDR"
            )));
        }
        Ok(())
    }

    /// The checks that need no lookup, and that every request passes.
    pub(super) fn check_scheme_and_literal(&self, url: &Url) -> Result<Origin, EgressError> {
        // The scheme goes unnamed: in `user:password@host` it is the user.
        let origin = Origin::of(url).ok_or_else(|| {
            Blocked.because("the URL must start with https:// or http://".to_owned())
        })?;
        if let Some(literal) = origin.literal() {
            self.admit(origin.scheme, url.host_str().unwrap_or_default(), &[literal])?;
        }
        Ok(origin)
    }

    /// Whether a proxy may be left to resolve `name`, which has the addresses `found` here. The
    /// proxy may choose any of them, so each must be permitted.
    pub(super) fn admit_name(
        &self,
        scheme: Scheme,
        name: &str,
        found: &[IpAddr],
    ) -> Result<(), EgressError> {
        let known = if found.is_empty() { well_known_addresses(name) } else { Some(found) };
        if known.is_none() && scheme == Scheme::Http {
            return Err(Blocked.because(format!(
                "refused to call {name} over plain http, since its address is unknown; use https"
            )));
        }
        let mut known = known.into_iter().flatten();
        known.try_for_each(|&address| self.admit(scheme, name, &[address]).map(drop))
    }

    /// Those of a host's addresses that may be connected to, in their order and never none.
    pub(super) fn admit(
        &self,
        scheme: Scheme,
        host: &str,
        addresses: &[IpAddr],
    ) -> Result<Vec<IpAddr>, EgressError> {
        // An IPv4-mapped address is only another spelling, so IPv4 ranges decide on it.
        let addresses = addresses.iter().map(IpAddr::to_canonical);
        let (admitted, refused): (Vec<_>, Vec<_>) =
            addresses.partition(|&address| self.permits(scheme, address));
        if !admitted.is_empty() {
            return Ok(admitted);
        }
        // The refusal suggests an IPv4 address if there is one: local servers mostly listen there.
        Err(match refused.into_iter().min_by_key(IpAddr::is_ipv6) {
            Some(address) => refusal(host, address),
            None => Dns.because(format!("{host} has no address")),
        })
    }

    fn permits(&self, scheme: Scheme, address: IpAddr) -> bool {
        self.allowed.iter().any(|range| range.contains(&address))
            || (scheme == Scheme::Https && special_kind(address).is_none())
    }
}

fn well_known_addresses(name: &str) -> Option<&'static [IpAddr]> {
    let mut names = WELL_KNOWN_NAMES.iter();
    names.find_map(|&(known, addresses)| is_within(name, known).then_some(addresses))
}

/// Whether `name` is `domain` or one of its subdomains.
pub(super) fn is_within(name: &str, domain: &str) -> bool {
    let subdomain = name.trim_end_matches('.').strip_suffix(domain);
    subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

fn refusal(host: &str, address: IpAddr) -> EgressError {
    let remedy = format!("allow it with --allow-egress {}", IpNet::from(address));
    Blocked.because(match special_kind(address) {
        Some(kind) => format!("refused to call {host}: {address} is {kind} address; {remedy}"),
        None => format!("refused to call {host} over plain http; use https, or {remedy}"),
    })
}

#[cfg(test)]
mod tests;
