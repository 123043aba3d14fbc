//! The documents by which an EEP client finds this publisher and its entities.

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value};
use utoipa::{IntoParams, ToSchema};

use super::eep_events::Proofs;
use super::operations::Healthy;
use super::publishing::Gates;
use super::{IfNoneMatch, Name};
use crate::routes;

routes! {
    /// A public entity needs no key. Without a key that reaches it, a private one is `404`, like one
    /// that does not exist. A wrong or revoked key is `401` for either.
    group "EEP discovery", errors: Eep;

    /// What the host offers of EEP.
    EepGetManifest: GET "/.well-known/eep.json" {
        auth: Public,
        params: [IfNoneMatch],
        reply: EepManifest { 200: "The manifest", 304: "The version in `If-None-Match` is current" },
    }

    /// The host's DID document.
    EepGetHostDid: GET "/.well-known/did.json" {
        auth: Public,
        params: [IfNoneMatch],
        reply: DidDocument { 200: "The document", 304: "The version in `If-None-Match` is current" },
    }

    /// The host's DID document, where `did:web` looks if the public URL has a path.
    EepGetHostDidUnderPath: GET "/did.json" {
        auth: Public,
        params: [IfNoneMatch],
        reply: DidDocument { 200: "The document", 304: "The version in `If-None-Match` is current" },
    }

    /// The host as an entity. It lists no others.
    EepGetHost: GET "/u" {
        auth: Public,
        params: [IfNoneMatch],
        reply: EntityCard {
            200: "The entity, in the form that `Accept` prefers",
            304: "The version in `If-None-Match` is current",
        },
        openapi: {"responses": {"200": {"content": {"text/markdown": {}, "text/toon": {}}}}},
    }

    /// An entity's profile and addresses.
    EepGetEntity: GET "/u/{tenant}/{entity}" (tenant: Name, name: Name) {
        auth: Optional(ReadEvents),
        params: [Proofs, IfNoneMatch],
        reply: EntityCard {
            200: "The entity, in the form that `Accept` prefers",
            304: "The version in `If-None-Match` is current",
        },
        openapi: {"responses": {"200": {"content": {"text/markdown": {}, "text/toon": {}}}}},
    }

    /// An entity's DID document.
    EepGetEntityDid: GET "/u/{tenant}/{entity}/did.json" (tenant: Name, name: Name) {
        auth: Optional(ReadEvents),
        params: [IfNoneMatch],
        reply: DidDocument { 200: "The document", 304: "The version in `If-None-Match` is current" },
    }

    /// An entity, by its DID.
    EepResolve: GET "/resolve" {
        auth: Optional(ReadEvents),
        params: [ResolveQuery, Proofs, IfNoneMatch],
        reply: EntityCard {
            200: "The entity, in the form that `Accept` prefers",
            304: "The version in `If-None-Match` is current",
        },
        openapi: {"responses": {"200": {"content": {"text/markdown": {}, "text/toon": {}}}}},
    }

    /// An entity's gates, without issuers and the members of allowlists.
    EepGetGates: GET "/eep/gates/{did}" (source: String) {
        auth: Optional(ReadEvents | ReadGates),
        params: [IfNoneMatch],
        reply: PublicGates { 200: "The gates", 304: "The version in `If-None-Match` is current" },
    }

    /// Whether the process answers.
    EepGetHealth: GET "/health" {
        auth: Public,
        reply: Healthy { 200: "It does" },
    }
}

#[derive(Default, Deserialize, IntoParams)]
pub struct ResolveQuery {
    /// An entity's name in the key's tenant, or its DID or URL.
    #[param(value_type = String)]
    pub did: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(value_type = Gates)]
pub struct PublicGates(pub Value);

// EEP's schema for the manifest allows no other members.
#[derive(Serialize, ToSchema)]
pub struct EepManifest {
    pub did: String,
    pub eep_version: &'static str,
    pub eep_versions: Vec<&'static str>,
    pub preferred_version: &'static str,
    pub layers: EepLayers,
    pub supported_content_types: Vec<&'static str>,
    pub pqc_ready: bool,
    pub x402_enabled: bool,
}

/// The URL of each of EEP's layers.
#[derive(Serialize, ToSchema)]
pub struct EepLayers {
    pub layer1: String,
    pub layer2_sse: String,
    pub layer2_webhook: String,
    pub layer3_ws: String,
}

/// It lists no key, because nothing is signed in an entity's name.
#[derive(Serialize, ToSchema)]
pub struct DidDocument {
    #[serde(rename = "@context")]
    pub context: Vec<&'static str>,
    pub id: String,
    pub service: Vec<DidService>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DidService {
    pub id: String,
    pub r#type: &'static str,
    pub service_endpoint: String,
}

#[derive(Serialize, ToSchema)]
pub struct EntityCard {
    #[schema(value_type = Name)]
    pub name: String,
    pub did: String,
    pub url: String,
    pub profile: Object,
    pub capabilities: EntityEndpoints,
    pub eep: EepSupport,
    pub did_document: DidDocument,
}

/// The URLs at which to get an entity's events.
#[derive(Serialize, ToSchema)]
pub struct EntityEndpoints {
    pub subscribe: String,
    pub stream: String,
    pub history: String,
    pub pulse: String,
}

#[derive(Serialize, ToSchema)]
pub struct EepSupport {
    pub version: &'static str,
    pub endpoint: String,
    pub supported_delivery: Vec<&'static str>,
    pub supported_event_types: Vec<String>,
    pub identity: EntityIdentity,
    /// Present only if true.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gates_url: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct EntityIdentity {
    pub did: String,
    /// The URL of the entity's DID document.
    pub verification_endpoint: String,
}
