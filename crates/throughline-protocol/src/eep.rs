//! EEP's names and its CloudEvents envelope.

use std::fmt::{self, Display};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use crate::{EventId, Timestamp, TraceContext};

pub const VERSION: &str = "0.1";

/// The event type of a chat message. No application can publish under `com.eep.`, so one cannot be forged.
pub const CHAT_MESSAGE: &str = "com.eep.chat.message";

/// The characters that must be percent-encoded in a DID.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// The identity of a host, from which URLs and DIDs are rendered. Only names are stored, so the
/// public URL can change.
#[derive(Clone, Debug)]
pub struct Publisher {
    base_url: Arc<str>,
    did: Arc<str>,
}

impl Publisher {
    pub fn new(public_url: &Url) -> Self {
        let authority = &public_url[Position::BeforeHost..Position::AfterPort];
        let path = public_url.path().trim_end_matches('/');
        let did = format!(
            "did:web:{}{}",
            utf8_percent_encode(authority, ESCAPED),
            path.replace('/', ":")
        );
        Self {
            base_url: format!("{}://{authority}{path}", public_url.scheme()).into(),
            did: did.into(),
        }
    }

    /// The public URL, without a slash at its end.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    /// The path of the public URL, which a relative link puts before a route's path.
    pub fn base_path(&self) -> &str {
        self.base_url.match_indices('/').nth(2).map_or("", |(start, _)| &self.base_url[start..])
    }

    pub fn did(&self) -> &str {
        &self.did
    }

    pub fn is_own_did(&self, did: &str) -> bool {
        decoded(did) == decoded(&self.did)
    }

    pub fn entity_did(&self, tenant: &str, entity: &str) -> String {
        format!("{}:u:{tenant}:{}", self.did, utf8_percent_encode(entity, ESCAPED))
    }

    pub fn entity_url(&self, tenant: &str, entity: &str) -> String {
        format!("{}/u/{tenant}/{entity}", self.base_url)
    }

    /// The DID of whoever holds an API key of this name.
    pub fn key_did(&self, tenant: &str, name: &str) -> String {
        format!("{}:k:{tenant}:{}", self.did, utf8_percent_encode(name, ESCAPED))
    }

    /// The tenant and the entity that `source` stands for: a name in `own_tenant`, or the DID or URL
    /// of an entity of this host. Another host's gives nothing.
    pub fn locate(&self, own_tenant: &str, source: &str) -> Option<(String, String)> {
        let (prefix, separator) = match source {
            did if did.starts_with("did:") => (format!("{}:u:", self.did), ':'),
            url if url.contains("://") => (format!("{}/u/", self.base_url), '/'),
            name => return Some((own_tenant.to_owned(), name.to_owned())),
        };
        let source = decoded(source);
        let (tenant, entity) = source.strip_prefix(&decoded(&prefix))?.split_once(separator)?;
        Some((tenant.to_owned(), entity.to_owned()))
    }
}

/// A DID pasted into a query string arrives decoded, so names are compared that way.
fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// EEP has underscores in the names of its attributes, which CloudEvents forbids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Eep,
    Strict,
}

/// An event as EEP carries it. It displays as one line of JSON.
pub struct CloudEvent<'a> {
    pub dialect: Dialect,
    pub id: EventId,
    /// An entity's DID.
    pub source: &'a str,
    pub kind: &'a str,
    pub time: Timestamp,
    pub subscription: Option<&'a str>,
    pub trace: Option<&'a TraceContext>,
    /// These two display as JSON. The other fields have grammars that need no escaping.
    pub subject: Option<&'a dyn Display>,
    pub data: Option<&'a dyn Display>,
}

impl Display for CloudEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dialect, id, source, kind, time, subscription, trace, subject, data } = self;
        let (version_name, subscription_name) = match dialect {
            Dialect::Eep => ("eep_version", "eep_subscription_id"),
            Dialect::Strict => ("eepversion", "eepsubscriptionid"),
        };
        write!(f, r#"{{"specversion":"1.0","id":"{id}","source":"{source}","type":"{kind}","#)?;
        if let Some(subject) = subject {
            write!(f, r#""subject":{subject},"#)?;
        }
        write!(
            f,
            r#""time":"{time}","datacontenttype":"application/json","{version_name}":"{VERSION}""#
        )?;
        if let Some(subscription) = subscription {
            write!(f, r#","{subscription_name}":"{subscription}""#)?;
        }
        if let Some(trace) = trace {
            write!(f, r#","traceparent":"{trace}""#)?;
            if let Some(state) = &trace.state {
                write!(f, r#","tracestate":{}"#, throughline_json::to_text(state))?;
            }
        }
        if let Some(data) = data {
            write!(f, r#","data":{data}"#)?;
        }
        f.write_str("}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_a_name_a_did_or_a_url() {
        let publisher = Publisher::new(&"http://127.0.0.1:7420/".parse().unwrap());
        let did = publisher.entity_did("acme", "eu:orders");
        assert_eq!(did, "did:web:127.0.0.1%3A7420:u:acme:eu%3Aorders");
        for source in [&did, &did.replace("%3A", ":"), &publisher.entity_url("acme", "eu:orders")] {
            assert_eq!(publisher.locate("mine", source), Some(("acme".into(), "eu:orders".into())));
        }
        assert_eq!(publisher.locate("mine", "orders"), Some(("mine".into(), "orders".into())));
        assert_eq!(publisher.locate("mine", "did:web:elsewhere.example:u:acme:orders"), None);
    }

    #[test]
    fn a_path_in_the_public_url_is_part_of_every_name() {
        let publisher = Publisher::new(&"https://example.com/hooks/".parse().unwrap());
        assert_eq!(
            (publisher.base_path(), publisher.did()),
            ("/hooks", "did:web:example.com:hooks")
        );
    }
}
