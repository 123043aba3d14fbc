//! EEP's names and its CloudEvents envelope.

use std::fmt::{self, Display};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use throughline_json::{Object, to_text};
use url::{Position, Url};

use crate::{EventId, Timestamp, TraceContext};

pub const VERSION: &str = "0.1";

/// The event type of a chat message. No application can publish under `com.eep.`, so one cannot be forged.
pub const CHAT_MESSAGE: &str = "com.eep.chat.message";

/// How the id starts with which a stream opens. It is a cursor, but names no event.
pub const START_CURSOR_PREFIX: &str = "cur_";

/// A published CloudEvent's attributes that EEP's envelope has values of its own for, and the names
/// under which it carries the publisher's.
pub const ORIGIN_ATTRIBUTES: [(&str, &str); 3] =
    [("id", "originid"), ("source", "originsource"), ("time", "origintime")];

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

    /// The tenant and the entity that `source` stands for: a name in `own_tenant`, or the DID, URL
    /// or path of an entity of this host. Another host's gives nothing.
    pub fn locate(&self, own_tenant: &str, source: &str) -> Option<(String, String)> {
        let (prefix, separator) = match source {
            did if did.starts_with("did:") => (format!("{}:u:", self.did), ':'),
            url if url.contains("://") => (format!("{}/u/", self.base_url), '/'),
            path if path.starts_with("u/") => ("u/".to_owned(), '/'),
            path if path.starts_with("/u/") => ("/u/".to_owned(), '/'),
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
    /// If it was published as a CloudEvent, its attributes besides `type` and `subject`.
    pub published: Option<&'a Object>,
    /// These two display as JSON. The other fields have grammars that need no escaping.
    pub subject: Option<&'a dyn Display>,
    pub data: Option<&'a dyn Display>,
}

impl CloudEvent<'_> {
    /// Writes an attribute that a strict CloudEvent takes from its publisher, and EEP's from the host.
    fn write_own(&self, f: &mut fmt::Formatter<'_>, name: &str, own: &dyn Display) -> fmt::Result {
        let published = self.published.filter(|_| self.dialect == Dialect::Strict);
        match published.and_then(|published| published.get(name)) {
            Some(value) => write!(f, r#","{name}":{value}"#),
            None => write!(f, r#","{name}":"{own}""#),
        }
    }

    /// Writes the publisher's attributes that have no place of their own in the envelope.
    fn write_published(&self, f: &mut fmt::Formatter<'_>, published: &Object) -> fmt::Result {
        for (name, value) in published.iter() {
            let origin = ORIGIN_ATTRIBUTES.iter().find(|(own, _)| *own == name.as_str());
            let name = match (self.dialect, origin, name.as_str()) {
                (_, _, "datacontenttype") => continue,
                (Dialect::Strict, Some(_), _) => continue,
                // Another host set these for its own delivery.
                (Dialect::Strict, _, "eepversion" | "eepsubscriptionid") => continue,
                (Dialect::Eep, Some((_, origin)), _) => origin,
                (_, None, name) => name,
            };
            write!(f, r#","{name}":{value}"#)?;
        }
        Ok(())
    }
}

impl Display for CloudEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dialect, id, source, kind, time, subscription, trace, published, subject, data } =
            self;
        let (version_name, subscription_name) = match dialect {
            Dialect::Eep => ("eep_version", "eep_subscription_id"),
            Dialect::Strict => ("eepversion", "eepsubscriptionid"),
        };
        f.write_str(r#"{"specversion":"1.0""#)?;
        self.write_own(f, "id", id)?;
        self.write_own(f, "source", source)?;
        write!(f, r#","type":"{kind}""#)?;
        if let Some(subject) = subject {
            write!(f, r#","subject":{subject}"#)?;
        }
        self.write_own(f, "time", time)?;
        self.write_own(f, "datacontenttype", &"application/json")?;
        write!(f, r#","{version_name}":"{VERSION}""#)?;
        if let Some(subscription) = subscription {
            write!(f, r#","{subscription_name}":"{subscription}""#)?;
        }
        if let Some(published) = published {
            self.write_published(f, published)?;
        }
        let has_trace =
            |it: &Object| it.contains_key("traceparent") || it.contains_key("tracestate");
        if let Some(trace) = trace.filter(|_| !published.is_some_and(has_trace)) {
            write!(f, r#","traceparent":"{trace}""#)?;
            if let Some(state) = &trace.state {
                write!(f, r#","tracestate":{}"#, to_text(state))?;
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
    fn a_source_is_a_name_a_did_a_url_or_a_path() {
        let publisher = Publisher::new(&"http://127.0.0.1:7420/".parse().unwrap());
        let did = publisher.entity_did("acme", "eu:orders");
        assert_eq!(did, "did:web:127.0.0.1%3A7420:u:acme:eu%3Aorders");
        for source in [&did, &did.replace("%3A", ":"), &publisher.entity_url("acme", "eu:orders")] {
            assert_eq!(publisher.locate("mine", source), Some(("acme".into(), "eu:orders".into())));
        }
        for path in ["u/acme/eu:orders", "/u/acme/eu%3Aorders"] {
            assert_eq!(publisher.locate("mine", path), Some(("acme".into(), "eu:orders".into())));
        }
        assert_eq!(publisher.locate("mine", "u/acme"), None);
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
