//! Making runs from other runs, and comparing them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value};
use utoipa::{IntoParams, ToSchema};

use super::runs::WireRunEvent;
use super::{IdInUrl, IdempotencyKey, Nothing};
use crate::{RunId, RunStatus, Timestamp, routes, wire_enum};

routes! {
    /// Retrying, forking and comparing runs.
    group "Forks", errors: OpenWop;

    /// Go on from a run's failed step, in a new run.
    RetryRun: POST "/api/runs/{runId}/retry" (run: IdInUrl) {
        auth: Key(RunsCreate & RunsRead),
        params: [IdempotencyKey],
        body: Nothing,
        reply: Fork { 201: "The new run is stored" },
    }

    /// Replay a run, or branch from one of its events.
    ForkRun: POST "/runs/{runId}:fork" (run: IdInUrl) {
        auth: Key(RunsCreate & RunsRead),
        params: [IdempotencyKey],
        body: ForkRequest,
        reply: Fork { 201: "The new run is stored" },
    }

    /// Where two runs differ.
    DiffRuns: GET "/runs/{runId}:diff" (run: IdInUrl) {
        auth: Key(RunsRead),
        params: [DiffQuery],
        reply: RunDiff { 200: "The differences, leaving out ids and times" },
    }

    /// Each attempt of a run at an effect.
    GetRunEffects: GET "/runs/{runId}/effects" (run: IdInUrl) {
        auth: Key(RunsRead),
        reply: EffectLedger { 200: "The ledger" },
    }

    /// The run that started a child.
    GetRunAncestry: GET "/runs/{runId}/ancestry" (run: IdInUrl) {
        auth: Key(RunsRead),
        reply: Ancestry { 200: "Its `parent` is null if it is no child" },
    }
}

wire_enum! {
    pub enum ForkMode {
        Replay = "replay",
        Branch = "branch",
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ForkRequest {
    pub mode: ForkMode,
    /// A branch needs it.
    pub from_seq: Option<u64>,
    /// Only for a branch.
    #[schema(value_type = Option<OptionsOverlay>)]
    pub run_options_overlay: Option<Object>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OptionsOverlay {
    pub tags: Option<Vec<String>>,
    pub metadata: Option<Object>,
    pub configurable: Option<Object>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fork {
    pub run_id: RunId,
    pub source_run_id: RunId,
    pub events_url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<ForkMode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_seq: Option<u64>,
    pub status: RunStatus,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct DiffQuery {
    /// The other run.
    #[param(required = true, value_type = IdInUrl, inline)]
    pub against: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunDiff {
    pub a: RunId,
    pub b: RunId,
    #[schema(required)]
    pub diverged_at_seq: Option<u32>,
    pub event_diffs: Vec<EventDiff>,
    /// By the member of the snapshot.
    pub state_diff: BTreeMap<ComparedMember, ValueDiff>,
    /// Whether either run is still going.
    pub truncated: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventDiff {
    pub seq: u32,
    pub op: DiffOp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub a_event: Option<WireRunEvent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub b_event: Option<WireRunEvent>,
}

wire_enum! {
    pub enum DiffOp {
        Changed = "changed",
        Added = "added",
        Removed = "removed",
    }
}

wire_enum! {
    /// The members of a snapshot that a diff compares.
    #[derive(PartialOrd, Ord)]
    pub enum ComparedMember {
        Status = "status",
        Error = "error",
        Variables = "variables",
        Channels = "channels",
        NodeStates = "nodeStates",
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ValueDiff {
    pub a: Value,
    pub b: Value,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EffectLedger {
    pub run_id: RunId,
    pub effects: Vec<EffectRecord>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EffectRecord {
    pub effect_id: String,
    pub node_id: String,
    #[schema(minimum = 1)]
    pub attempt: u32,
    #[schema(pattern = "^activity-recipe$")]
    pub keying: &'static str,
    #[schema(pattern = "^(claimed|completed|released)$")]
    pub state: &'static str,
    pub at: Timestamp,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ancestry {
    pub run_id: RunId,
    pub host_id: String,
    #[schema(required)]
    pub parent: Option<ParentRun>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ParentRun {
    pub run_id: RunId,
    pub host_id: String,
    pub cause: &'static str,
}
