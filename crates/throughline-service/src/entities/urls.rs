//! The DID and URLs of an entity or of the host, and the documents that list them.

use throughline_json::Object;
use throughline_protocol::api::eep_discovery::*;
use throughline_protocol::eep::{Publisher, VERSION};

/// Every entity sends these notices to its subscribers.
const NOTICE_TYPES: &str = "com.eep.subscription.*";

pub struct EntityUrls {
    pub did: String,
    base: String,
    name: String,
    url: String,
    did_document_url: String,
    /// The query string that narrows a stream or history to this entity.
    source_query: String,
}

impl EntityUrls {
    /// The host as an entity. Its stream has everything that the caller may read.
    pub fn of_host(publisher: &Publisher) -> Self {
        let base = publisher.base_url();
        let directory = if publisher.base_path().is_empty() { "/.well-known" } else { "" };
        Self {
            did: publisher.did().to_owned(),
            base: base.to_owned(),
            name: "throughline".to_owned(),
            url: format!("{base}/u"),
            did_document_url: format!("{base}{directory}/did.json"),
            source_query: String::new(),
        }
    }

    pub(super) fn of_entity(publisher: &Publisher, tenant: &str, name: &str) -> Self {
        let (did, url) = (publisher.entity_did(tenant, name), publisher.entity_url(tenant, name));
        let source: String = url::form_urlencoded::byte_serialize(did.as_bytes()).collect();
        Self {
            base: publisher.base_url().to_owned(),
            name: name.to_owned(),
            did_document_url: format!("{url}/did.json"),
            source_query: format!("?source={source}"),
            did,
            url,
        }
    }

    pub fn endpoints(&self) -> EntityEndpoints {
        let Self { base, source_query, .. } = self;
        EntityEndpoints {
            subscribe: format!("{base}/eep/subscribe"),
            stream: format!("{base}/eep/stream{source_query}"),
            history: format!("{base}/eep/events{source_query}"),
            pulse: format!("{}/eep/pulse", base.replacen("http", "ws", 1)),
        }
    }

    pub fn gates_url(&self) -> String {
        format!("{}/eep/gates/{}", self.base, self.did)
    }

    pub fn manifest_url(&self) -> String {
        format!("{}/.well-known/eep.json", self.base)
    }

    /// The host's manifest. `content_types` are the formats in which it serves an entity's card.
    pub fn manifest(&self, content_types: Vec<&'static str>) -> EepManifest {
        let EntityEndpoints { subscribe, stream, pulse, .. } = self.endpoints();
        EepManifest {
            did: self.did.clone(),
            eep_version: VERSION,
            eep_versions: vec![VERSION],
            preferred_version: VERSION,
            layers: EepLayers {
                layer1: self.url.clone(),
                layer2_sse: stream,
                layer2_webhook: subscribe,
                layer3_ws: pulse,
            },
            supported_content_types: content_types,
            pqc_ready: false,
            x402_enabled: false,
        }
    }

    pub fn did_document(&self) -> DidDocument {
        let service = |name: &str, r#type, service_endpoint| DidService {
            id: format!("{}#{name}", self.did),
            r#type,
            service_endpoint,
        };
        DidDocument {
            context: vec!["https://www.w3.org/ns/did/v1"],
            id: self.did.clone(),
            service: vec![
                service("entity", "EEPEntity", self.url.clone()),
                service("manifest", "EEPManifest", self.manifest_url()),
            ],
        }
    }

    pub(super) fn card(
        &self,
        profile: Object,
        mut event_types: Vec<String>,
        gated: bool,
    ) -> EntityCard {
        event_types.push(NOTICE_TYPES.to_owned());
        EntityCard {
            name: self.name.clone(),
            did: self.did.clone(),
            url: self.url.clone(),
            profile,
            capabilities: self.endpoints(),
            eep: EepSupport {
                version: VERSION,
                endpoint: format!("{}/eep", self.base),
                supported_delivery: vec!["webhook", "sse"],
                supported_event_types: event_types,
                identity: EntityIdentity {
                    did: self.did.clone(),
                    verification_endpoint: self.did_document_url.clone(),
                },
                gated,
                gates_url: gated.then(|| self.gates_url()),
            },
            did_document: self.did_document(),
        }
    }
}
