//! What an operator's tools ask of a host.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AnyJson, Raw};
use crate::routes;

routes! {
    /// What the host offers and how it is doing.
    group "Host", errors: OpenWop;

    /// This document.
    GetOpenApi: GET "/openapi.json" {
        auth: Public,
        reply: AnyJson { 200: "OpenAPI 3.1" },
        openapi: {"responses": {"200": {"content": {"application/json": {
            "schema": {"type": "object", "required": ["openapi", "paths"]},
        }}}}},
    }

    /// Whether the process answers.
    GetHealth: GET "/healthz" {
        auth: Public,
        reply: Healthy { 200: "It does" },
    }

    /// Whether the host and its database can take work.
    GetReadiness: GET "/readyz" {
        auth: Public,
        reply: Ready { 200: "They can. Otherwise the answer is `503`" },
    }

    /// This node's counts, of all tenants together.
    ///
    /// For an admin of the tenant `default`, or the bearer of `THROUGHLINE_METRICS_TOKEN`.
    GetMetrics: GET "/metrics" {
        auth: Key(Admin),
        reply: Raw { 200 as "text/plain": "In Prometheus's text format" },
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Healthy {
    Ok,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Ready {
    Ready,
}
