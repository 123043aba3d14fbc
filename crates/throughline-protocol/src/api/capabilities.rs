//! What the host offers of OpenWOP, and the seam that the protocol's conformance suite uses.

use serde::{Deserialize, Serialize};
use throughline_json::Object;
use utoipa::ToSchema;

use super::{IdempotencyKey, IfNoneMatch};
use crate::routes;

/// The version of OpenWOP that this host speaks.
pub const OPENWOP_VERSION: &str = "2.0";

routes! {
    group "Host", errors: OpenWop;

    /// What the host offers of OpenWOP.
    GetCapabilities: GET "/.well-known/openwop" {
        auth: Public,
        params: [IfNoneMatch],
        reply: Capabilities {
            200: "The versions, and a member for each family that works",
            304: "The version in `If-None-Match` is current",
        },
    }

    /// The ways out of a run, and what keeps a replay from each.
    GetEffectSeams: GET "/host/effect-seams" {
        auth: Key(RunsRead),
        reply: EffectSeamManifest { 200: "The manifest" },
    }

    /// Slow down the next `POST /runs` that has this idempotency key.
    ///
    /// Served only with `--test-mode`.
    ArmIdempotencyHold: POST "/conformance/seams/sample/test/idempotency/hold" {
        auth: Key(RunsCreate),
        params: [IdempotencyKey],
        body: Hold,
        reply: Hold { 201: "The hold is armed" },
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub protocol_versions: Vec<&'static str>,
    pub preferred_version: &'static str,
    pub implementation: Implementation,
    pub event_log_schema_version: u32,
    pub limits: Family,
    pub auth: Family,
    pub interrupt: Family,
    pub idempotency: Family,
    pub webhooks: Family,
    pub compensation: Family,
    pub loopback: Family,
    pub replay: Family,
    pub sub_workflow: Family,
    pub event_log: Family,
    pub provider_usage: Family,
    pub run_list: Family,
    /// The ids of the conformance workflows, in test mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixtures: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
pub struct Implementation {
    pub name: &'static str,
    pub version: &'static str,
}

/// One of OpenWOP's capability families. Its further members are the facets that OpenWOP gives it.
#[derive(Serialize, ToSchema)]
pub struct Family {
    #[serde(flatten)]
    #[schema(ignore)]
    pub facets: Object,
    pub status: &'static str,
    pub since: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<&'static str>,
    pub witness: &'static str,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EffectSeamManifest {
    pub manifest_version: &'static str,
    pub host: HostBuild,
    pub seams: Vec<EffectSeam>,
}

#[derive(Serialize, ToSchema)]
pub struct HostBuild {
    pub name: &'static str,
    pub build: BuildId,
}

#[derive(Serialize, ToSchema)]
pub struct BuildId {
    pub kind: &'static str,
    pub id: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EffectSeam {
    pub seam: &'static str,
    pub kind: &'static str,
    pub guarded: bool,
    pub guarded_by: &'static str,
    pub branch_re_fires: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Hold {
    #[schema(pattern = "^[A-Za-z0-9._~-]{22,128}$")]
    pub key: String,
    #[schema(minimum = 1, maximum = 10000)]
    pub hold_ms: u64,
}
