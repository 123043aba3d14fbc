//! Secrets and vars: the named values that a tenant's workflows read.

use serde::{Deserialize, Serialize};
use throughline_json::Value;
use utoipa::ToSchema;

use super::{IdempotencyKey, PageQuery, PathParam};
use crate::{Timestamp, page, routes};

routes! {
    group "Keys and secrets", errors: OpenWop;

    /// The names of the secrets. No route gives a value.
    ListSecrets: GET "/api/secrets" {
        auth: Key(SecretsWrite),
        params: [PageQuery],
        reply: SecretPage { 200: "A page of up to 1,000; 100 by default" },
    }

    /// Store a secret.
    PutSecret: PUT "/api/secrets/{secretName}" (name: SecretName) {
        auth: Key(SecretsWrite),
        params: [IdempotencyKey],
        body: NewSecret,
        reply: () { 204: "It is in force at the next use" },
    }

    /// Delete a secret.
    DeleteSecret: DELETE "/api/secrets/{secretName}" (name: SecretName) {
        auth: Key(SecretsWrite),
        params: [IdempotencyKey],
        reply: () { 204: "It is gone" },
    }

    /// The vars, with their values.
    ListVars: GET "/api/vars" {
        auth: Key(ManifestRead),
        params: [PageQuery],
        reply: VarPage { 200: "A page of up to 1,000; 100 by default" },
    }

    /// Set a var.
    PutVar: PUT "/api/vars/{varName}" (name: SecretName) {
        auth: Key(WorkflowsWrite),
        params: [IdempotencyKey],
        body: NewVar,
        reply: () { 204: "Runs that start or are retried from now on read it" },
    }

    /// Delete a var.
    DeleteVar: DELETE "/api/vars/{varName}" (name: SecretName) {
        auth: Key(WorkflowsWrite),
        params: [IdempotencyKey],
        reply: () { 204: "It is gone" },
    }
}

/// The name of a secret or a var.
#[derive(ToSchema)]
#[schema(pattern = "^[A-Za-z_][A-Za-z0-9_]{0,127}$")]
pub struct SecretName(pub String);

impl PathParam for SecretName {}

#[derive(ToSchema)]
#[schema(examples("api.example.com", "*.example.com", "https://example.com:8443"))]
pub struct Host(pub String);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSecret {
    /// Up to 64 KiB.
    pub value: String,
    /// Where the secret may be sent. If left out, it keeps those that it has.
    #[schema(value_type = Option<Vec<Host>>, max_items = 32)]
    pub hosts: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Secret {
    #[schema(value_type = SecretName)]
    pub name: String,
    /// Where the secret may be sent.
    #[schema(value_type = Vec<Host>, max_items = 32)]
    pub hosts: Vec<String>,
    pub updated_at: Timestamp,
}

page!(SecretPage { secrets: [Secret] });

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewVar {
    /// Any JSON value of up to 16 KiB.
    pub value: Value,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Var {
    #[schema(value_type = SecretName)]
    pub name: String,
    /// Any JSON value of up to 16 KiB.
    pub value: Value,
    pub updated_at: Timestamp,
}

page!(VarPage { vars: [Var] });
