//! The patterns in a secret's `hosts`, which say where it may be sent.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use throughline_json::excerpt;
use url::{Host, Url};

/// `[https://]HOST[:PORT]`, where the host is a name, an address, `*.` before a name, or `*`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    scheme: Option<String>,
    /// As a URL spells it.
    host: String,
    port: Option<u16>,
}

impl HostPattern {
    pub(crate) fn allows(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        self.scheme.as_ref().is_none_or(|scheme| scheme == url.scheme())
            && self.port.is_none_or(|port| Some(port) == url.port_or_known_default())
            && self
                .host
                .strip_prefix('*')
                .map_or(self.host == host, |ending| host.ends_with(ending))
    }

    fn read(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let (scheme, rest) = match text.split_once("://") {
            Some((scheme @ ("http" | "https"), rest)) => {
                (Some(scheme.to_owned()), rest.strip_suffix('/').unwrap_or(rest))
            }
            _ => (None, text.as_str()),
        };
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (rest, None),
        };
        let plain = |name: &str| Host::parse(name).ok().filter(|_| !name.contains(['*', ',']));
        let host = match host.strip_prefix("*.") {
            _ if host == "*" => host.to_owned(),
            Some(name) => {
                format!("*.{}", plain(name).filter(|host| matches!(host, Host::Domain(_)))?)
            }
            None => plain(host)?.to_string(),
        };
        Some(Self { scheme, host, port })
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        /// The longest name that DNS has, with a scheme and a port.
        const LONGEST: usize = 270;
        Self::read(text).filter(|_| text.len() <= LONGEST).ok_or_else(|| {
            let examples = "`api.example.com`, `*.example.com` or `https://example.com:8443`";
            format!("`{}` is not a host; write one with no path, such as {examples}", excerpt(text))
        })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scheme.iter().try_for_each(|scheme| write!(out, "{scheme}://"))?;
        out.write_str(&self.host)?;
        self.port.iter().try_for_each(|port| write!(out, ":{port}"))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_allows_its_own_hosts_and_none_that_only_look_alike() {
        for (pattern, allowed, refused) in [
            (" API.shop.test ", "http://api.shop.test:81/x", "https://api.shop.test.evil.test"),
            ("shop.test", "https://SHOP.test", "https://shop.test@evil.test"),
            ("*.shop.test", "https://a.b.shop.test", "https://evilshop.test"),
            ("*.shop.test", "https://a.shop.test", "https://shop.test"),
            ("shop.test:443", "https://shop.test", "https://shop.test:8443"),
            ("https://shop.test/", "https://shop.test/a", "http://shop.test"),
            ("bücher.test", "https://xn--bcher-kva.test", "https://bucher.test"),
            ("[::1]", "http://[0::1]:80", "http://[::2]"),
            ("[::1]:81", "http://[::1]:81", "http://[::1]"),
            ("https://*", "https://any.test", "http://any.test"),
        ] {
            let parsed: HostPattern = pattern.parse().unwrap();
            assert_eq!(parsed.to_string().parse(), Ok(parsed.clone()));
            let verdicts = [allowed, refused].map(|url| parsed.allows(&url.parse().unwrap()));
            assert_eq!(verdicts, [true, false], "{pattern}");
        }
    }

    #[test]
    fn what_names_no_host_is_refused() {
        for text in [
            "",
            "a/b",
            "https://a/b",
            "ftp://a",
            "a:b",
            "a*.b",
            "*.",
            "a,b",
            "a b",
            "u@a",
            "*.1.2.3.4",
        ] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
