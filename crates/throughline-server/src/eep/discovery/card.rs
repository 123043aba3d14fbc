//! An entity's names and addresses, and the documents that are made of them.

use axum::response::AppendHeaders;
use throughline_json::{Value, json};
use throughline_protocol::eep::{Publisher, VERSION};

/// Every entity sends these to its subscribers.
const NOTICES: &str = "com.eep.subscription.*";

pub(super) struct Card<'a> {
    base: &'a str,
    name: String,
    did: String,
    url: String,
    did_url: String,
    /// What narrows a stream or history to this entity.
    query: String,
}

impl<'a> Card<'a> {
    /// The host itself, whose stream is all that the caller may read.
    pub fn of_publisher(publisher: &'a Publisher) -> Self {
        let base = publisher.base_url();
        let directory = if publisher.base_path().is_empty() { "/.well-known" } else { "" };
        Self {
            base,
            name: "throughline".to_owned(),
            did: publisher.did().to_owned(),
            url: format!("{base}/u"),
            did_url: format!("{base}{directory}/did.json"),
            query: String::new(),
        }
    }

    pub fn of_entity(publisher: &'a Publisher, tenant: &str, name: &str) -> Self {
        let (did, url) = (publisher.entity_did(tenant, name), publisher.entity_url(tenant, name));
        let source: String = form_urlencoded::byte_serialize(did.as_bytes()).collect();
        Self {
            base: publisher.base_url(),
            name: name.to_owned(),
            did_url: format!("{url}/did.json"),
            query: format!("?source={source}"),
            did,
            url,
        }
    }

    pub fn subscribe_url(&self) -> String {
        format!("{}/eep/subscribe", self.base)
    }

    pub fn stream_url(&self) -> String {
        format!("{}/eep/stream{}", self.base, self.query)
    }

    pub fn pulse_url(&self) -> String {
        format!("{}/eep/pulse", self.base.replacen("http", "ws", 1))
    }

    pub fn gates_url(&self) -> String {
        format!("{}/eep/gates/{}", self.base, self.did)
    }

    fn manifest_url(&self) -> String {
        format!("{}/.well-known/eep.json", self.base)
    }

    /// The links share one line, since many clients read only a header's first.
    pub fn headers(&self) -> AppendHeaders<[(&'static str, String); 2]> {
        let links = [
            format!(r#"<{}>; rel="subscribe"; type="application/json""#, self.subscribe_url()),
            format!(r#"<{}>; rel="monitor""#, self.stream_url()),
            format!(r#"<{}>; rel="eep"; type="application/json""#, self.manifest_url()),
        ];
        AppendHeaders([("eep-entity-did", self.did.clone()), ("link", links.join(", "))])
    }

    /// It lists no key, because nothing is signed in an entity's name.
    pub fn did_document(&self) -> Value {
        let service = |name: &str, kind: &str, url: &str| {
            let id = format!("{}#{name}", self.did);
            json!({"id": id, "type": kind, "serviceEndpoint": url})
        };
        json!({
            "@context": ["https://www.w3.org/ns/did/v1"],
            "id": self.did,
            "service": [
                service("entity", "EEPEntity", &self.url),
                service("manifest", "EEPManifest", &self.manifest_url()),
            ],
        })
    }

    pub fn document(&self, profile: &Value, event_types: &[&str], is_gated: bool) -> Value {
        let mut eep = json!({
            "version": VERSION,
            "endpoint": format!("{}/eep", self.base),
            "supported_delivery": ["webhook", "sse"],
            "supported_event_types": ([event_types, &[NOTICES]].concat()),
            "identity": {"did": self.did, "verification_endpoint": self.did_url},
        });
        if is_gated {
            eep["gated"] = true.into();
            eep["gates_url"] = self.gates_url().into();
        }
        json!({
            "name": self.name,
            "did": self.did,
            "url": self.url,
            "profile": profile,
            "capabilities": {
                "subscribe": self.subscribe_url(),
                "stream": self.stream_url(),
                "history": format!("{}/eep/events{}", self.base, self.query),
                "pulse": self.pulse_url(),
            },
            "eep": eep,
            "did_document": self.did_document(),
        })
    }
}
