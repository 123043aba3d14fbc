//! Where a connection leads.

use std::net::IpAddr;

use url::{Host, Url};

use super::policy::Scheme;

/// What requests must have in common to use the same connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub scheme: Scheme,
    pub host: Host,
    pub port: u16,
    /// The request sets its own `Host` header, which a proxy that read it would replace.
    pub has_host_header: bool,
    /// A connection is checked only when it is made, so a customer's request may use only one that
    /// passed the customers' policy.
    pub is_customers: bool,
}

impl Origin {
    /// `None` unless the URL is `http` or `https`.
    pub fn of(url: &Url) -> Option<Self> {
        Some(Self {
            scheme: Scheme::of(url)?,
            host: url.host()?.to_owned(),
            port: url.port_or_known_default()?,
            has_host_header: false,
            is_customers: false,
        })
    }

    /// The host, if it is written as an address.
    pub fn literal(&self) -> Option<IpAddr> {
        match self.host {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
    }

    pub fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}
