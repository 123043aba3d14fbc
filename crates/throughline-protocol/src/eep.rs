//! EEP's names and its CloudEvents envelope.

use std::fmt;

use crate::RunEvent;

pub const VERSION: &str = "0.1";

/// The `did:web` identity of a publisher, from which its entities' DIDs are rendered.
#[derive(Clone, Debug)]
pub struct Publisher {
    did: String,
}

impl Publisher {
    /// `authority` is the host and port of the public URL.
    pub fn new(authority: &str) -> Self {
        let host = authority.replace(':', "%3A").replace('[', "%5B").replace(']', "%5D");
        Self { did: format!("did:web:{host}") }
    }

    pub fn entity_did(&self, tenant: &str, entity: &str) -> String {
        format!("{}:u:{tenant}:{}", self.did, entity.replace(':', "%3A"))
    }

    /// The name of the entity in `tenant` that `source` stands for: a name, or a DID of this
    /// publisher. Any other DID gives nothing.
    pub fn entity_name(&self, tenant: &str, source: &str) -> Option<String> {
        if !source.starts_with("did:") {
            return Some(source.to_owned());
        }
        // A DID pasted into a query string arrives with its `%3A` decoded.
        let plain = |did: &str| did.replace("%3A", ":");
        plain(source).strip_prefix(&plain(&self.entity_did(tenant, ""))).map(str::to_owned)
    }
}

/// A run event as EEP carries it. It displays as one line of JSON.
#[derive(Clone, Copy, Debug)]
pub struct CloudEvent<'a> {
    /// The DID of the workflow's entity.
    pub source: &'a str,
    pub event: RunEvent<'a>,
}

impl fmt::Display for CloudEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, event } = self;
        let RunEvent { id, run, time, .. } = event;
        let kind = event.kind.replace('-', "_");
        write!(
            f,
            concat!(
                r#"{{"specversion":"1.0","id":"{}","source":"{}","type":"dev.openwop.event.{}","#,
                r#""subject":"{}","time":"{}","datacontenttype":"application/json","#,
                r#""eep_version":"{}","data":{}}}"#,
            ),
            id, source, kind, run, time, VERSION, event
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_a_name_or_a_did_in_the_callers_tenant() {
        let publisher = Publisher::new("127.0.0.1:7420");
        let did = publisher.entity_did("acme", "refund");
        assert_eq!(did, "did:web:127.0.0.1%3A7420:u:acme:refund");
        for source in ["refund", &did, &did.replace("%3A", ":")] {
            assert_eq!(publisher.entity_name("acme", source).as_deref(), Some("refund"));
        }
        assert_eq!(publisher.entity_name("other", &did), None);
    }
}
