//! API keys.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{IdempotencyKey, Name, PageQuery, WireDuration};
use crate::{Role, Scope, Timestamp, page, routes};

routes! {
    group "Keys and secrets", errors: OpenWop;

    /// Make a key.
    ///
    /// It needs a role, scopes or sources, and gets no scope that its maker lacks.
    CreateKey: POST "/api/keys" {
        auth: Key(Admin),
        params: [IdempotencyKey],
        body: NewKey,
        reply: CreatedKey { 201: "The key, whose text is shown this once" },
        openapi: {"requestBody": {"required": true}},
    }

    /// The tenant's keys, revoked ones too.
    ListKeys: GET "/api/keys" {
        auth: Key(Admin),
        params: [KeyQuery, PageQuery],
        reply: KeyPage { 200: "A page of up to 1,000; 100 by default" },
    }

    /// Revoke a key.
    RevokeKey: DELETE "/api/keys/{keyId}" (id: String) {
        auth: Key(Admin),
        params: [IdempotencyKey],
        reply: () { 204: "It is refused from its next request on, and its streams end" },
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    /// By default its id. Keys that share a name share votes and subscriptions.
    #[schema(min_length = 1, max_length = 256)]
    pub name: Option<String>,
    #[schema(value_type = Option<Role>)]
    pub role: Option<String>,
    /// In place of a role.
    #[schema(value_type = Option<Vec<Scope>>, min_items = 1)]
    pub scopes: Option<Vec<String>>,
    /// Confines the key to these entities.
    #[schema(value_type = Option<Vec<Name>>, max_items = 100)]
    pub sources: Option<Vec<String>>,
    pub expires_in: Option<WireDuration>,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct KeyQuery {
    /// Only the keys of this name.
    pub name: Option<String>,
}

// The role and the scopes are text, so that a client can list the keys of a newer host.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: String,
    pub name: String,
    #[schema(value_type = Option<Role>, required)]
    pub role: Option<String>,
    pub did: String,
    #[schema(value_type = Vec<Scope>)]
    pub scopes: Vec<String>,
    #[schema(value_type = Vec<Name>)]
    pub sources: Vec<String>,
    pub created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked_at: Option<Timestamp>,
}

page!(KeyPage { keys: [Key] });

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKey {
    #[serde(flatten)]
    pub about: Key,
    /// The text to send as a bearer token.
    pub key: String,
}
