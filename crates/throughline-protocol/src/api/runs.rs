//! Starting, reading and controlling runs.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value};
use utoipa::{IntoParams, ToSchema};

use super::{IdInUrl, IdempotencyKey, IfNoneMatch, Name, PageQuery, Raw, WireDuration};
use crate::{
    ApiError, DrainPolicy, Failure, Owner, RunId, RunStatus, Timestamp, page, routes, wire_enum,
};

routes! {
    /// Starting, reading and steering runs.
    group "Runs", errors: OpenWop;

    /// Start a run.
    CreateRun: POST "/runs" {
        auth: Key(RunsCreate),
        params: [IdempotencyKey, Dedup],
        body: NewRun,
        reply: RunCreated { 201: "The run is stored. Its status here is never a terminal one" },
    }

    /// Start a run and wait for its end.
    RunWorkflow: POST "/api/workflows/{workflowId}/run" (workflow: Name) {
        auth: Key(RunsCreate & RunsRead),
        params: [WaitQuery, IdempotencyKey, Dedup],
        body: StartOptions,
        reply: RunResult { 200: "The run has ended", 202: "The run goes on" },
    }

    /// The runs, newest first.
    ListRuns: GET "/runs" {
        auth: Key(RunsRead),
        params: [RunQuery, PageQuery],
        reply: RunPage { 200: "A page of up to 100; 50 by default" },
    }

    /// A run's snapshot.
    GetRun: GET "/runs/{runId}" (run: IdInUrl) {
        auth: Key(RunsRead),
        params: [IfNoneMatch],
        reply: RunSnapshot {
            200: "The snapshot, with an `ETag`",
            304: "The version in `If-None-Match` is current",
        },
    }

    /// Erase an ended run's data.
    DeleteRun: DELETE "/api/runs/{runId}" (run: IdInUrl) {
        auth: Key(Admin),
        params: [IdempotencyKey],
        reply: () { 204: "The run is gone, and its events have lost their payloads" },
    }

    /// Follow a run's events.
    StreamRunEvents: GET "/runs/{runId}/events" (run: IdInUrl) {
        auth: Key(RunsRead),
        params: [StreamQuery, LastSequence],
        reply: Raw {
            200 as "text/event-stream":
                "Server-sent events until the run ends. A frame's `id` is the event's sequence",
        },
    }

    /// Read a run's events, waiting for one if there is none.
    PollRunEvents: GET "/runs/{runId}/events/poll" (run: IdInUrl) {
        auth: Key(RunsRead),
        params: [PollQuery],
        reply: RunEvents { 200: "The events above `afterSequence`" },
    }

    /// Cancel a run.
    CancelRun: POST "/runs/{runId}/cancel" (run: IdInUrl) {
        auth: Key(RunsCancel),
        params: [IdempotencyKey],
        body: CancelRequest,
        reply: StatusChange { 200: "The run is `cancelled`, or `cancelling` while it undoes its steps" },
    }

    /// Cancel several runs.
    BulkCancelRuns: POST "/runs:bulk-cancel" {
        auth: Key(RunsCancel),
        params: [IdempotencyKey],
        body: BulkCancelRequest,
        reply: BulkCancelResults { 200: "A result for each id, in order" },
    }

    /// Pause a running run.
    PauseRun: POST "/runs/{runId}:pause" (run: IdInUrl) {
        auth: Key(RunsCancel),
        params: [IdempotencyKey],
        body: PauseRequest,
        reply: StatusChange { 202: "The run is `paused`" },
    }

    /// Resume a paused run.
    ResumeRun: POST "/runs/{runId}:resume" (run: IdInUrl) {
        auth: Key(RunsCancel),
        params: [IdempotencyKey],
        body: ResumeRequest,
        reply: StatusChange { 202: "The run is `running`" },
    }

    /// What a run is undoing, and each attempt so far.
    GetRunCompensation: GET "/runs/{runId}/compensation" (run: IdInUrl) {
        auth: Key(RunsRead),
        reply: CompensationReport { 200: "The plan, which is empty until the run begins to undo" },
    }

    /// The outputs of a loop that has completed, a page at a time.
    ListResults: GET "/api/runs/{runId}/steps/{nodeId}/results" (run: IdInUrl, step: String) {
        auth: Key(RunsRead),
        params: [PageQuery],
        reply: LoopResults { 200: "Up to about 1 MiB of passes, in their order" },
    }
}

#[derive(IntoParams)]
#[into_params(names("OpenWOP-Dedup"), parameter_in = Header)]
pub struct Dedup(
    /// With `enforce`, a live run that has the same `scopeId` gives `409 run_already_active`.
    #[param(pattern = "^enforce$")]
    pub Option<String>,
);

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewRun {
    // A request for an evaluation has none, and must be refused for its `mode`.
    #[schema(required, value_type = Name)]
    pub workflow_id: Option<String>,
    /// If given, it must be the key's tenant.
    pub tenant_id: Option<String>,
    #[schema(ignore)]
    pub mode: Option<String>,
    pub inputs: Option<Object>,
    pub tags: Option<Vec<String>>,
    pub metadata: Option<Object>,
    pub configurable: Option<Object>,
    /// What `OpenWOP-Dedup` compares.
    pub scope_id: Option<String>,
    // The rest belong to parts of OpenWOP that this host lacks. They are read only to be refused.
    #[schema(ignore)]
    pub callback_url: Option<Value>,
    #[schema(ignore)]
    pub residency: Option<Value>,
    #[schema(ignore)]
    pub run_secrets: Option<Value>,
    #[schema(ignore)]
    pub eval_suite_ref: Option<Value>,
    #[schema(ignore)]
    pub agent_id: Option<Value>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StartOptions {
    pub inputs: Option<Object>,
    pub tags: Option<Vec<String>>,
    pub metadata: Option<Object>,
    pub configurable: Option<Object>,
    /// What `OpenWOP-Dedup` compares.
    pub scope_id: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunCreated {
    pub run_id: RunId,
    pub status: RunStatus,
    pub events_url: String,
    pub status_url: String,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct WaitQuery {
    /// 30 s by default and 1 h at most.
    #[param(value_type = Option<WireDuration>, inline)]
    pub timeout: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunResult {
    pub run_id: RunId,
    pub status: RunStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub outputs: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

/// The members of a run's terminal event that say how it ended.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunEnding {
    pub outputs: Option<Value>,
    pub error: Option<Failure>,
    pub failed_node_id: Option<String>,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct RunQuery {
    #[param(value_type = Option<Name>, inline)]
    pub workflow_id: Option<String>,
    #[param(value_type = Option<RunStatus>, inline)]
    pub status: Option<String>,
}

/// A run's state.
// The host borrows from the run when it writes one. A client reads a `Snapshot<'static>`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Run)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot<'a> {
    #[schema(value_type = RunId)]
    pub run_id: Cow<'a, RunId>,
    #[schema(value_type = Name)]
    pub workflow_id: Cow<'a, str>,
    pub status: RunStatus,
    #[schema(value_type = Owner)]
    pub owner: Option<Cow<'a, Owner>>,
    pub event_log_schema_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_node_id: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Timestamp>,
    #[schema(value_type = Object)]
    pub inputs: Option<Value>,
    #[schema(value_type = Object)]
    pub variables: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub channels: Option<Value>,
    /// By step.
    #[serde(with = "by_step")]
    #[schema(value_type = BTreeMap<String, NodeSummary>)]
    pub node_states: Vec<(Cow<'a, str>, NodeSummary)>,
    pub compensation_status: CompensationStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub configurable: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub tags: Option<Cow<'a, [String]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Object>,
    /// The run that this one was forked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_run_id: Option<RunId>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NodeSummary {
    pub status: NodeStatus,
    pub attempts: u32,
    /// How often a refine loop has sent the step back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passes: Option<ChildCounts>,
}

wire_enum! {
    pub enum NodeStatus {
        Pending = "pending",
        Running = "running",
        Retrying = "retrying",
        Suspended = "suspended",
        Completed = "completed",
        Failed = "failed",
        Skipped = "skipped",
        Cancelled = "cancelled",
    }
}

/// How far a step's children, such as the passes of a loop, have come.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChildCounts {
    pub completed: u32,
    pub failed: u32,
    pub suspended: usize,
}

/// Writes a list of steps as an object, in the same order, and reads it back.
mod by_step {
    use std::borrow::Cow;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};
    use throughline_json::{Object, from_value};

    use super::NodeSummary;

    type Steps<'a> = Vec<(Cow<'a, str>, NodeSummary)>;

    pub fn serialize<S: Serializer>(steps: &Steps, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(steps.iter().map(|(id, step)| (id, step)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Steps<'static>, D::Error> {
        let steps = Object::deserialize(deserializer)?;
        steps
            .iter()
            .map(|(id, step)| Ok((id.to_string().into(), from_value(step).map_err(Error::custom)?)))
            .collect()
    }
}

/// A snapshot that owns its text.
pub type RunSnapshot = Snapshot<'static>;

page!(RunPage { runs: [RunSnapshot] });

#[derive(Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct StreamQuery {
    /// `values`, or any of `updates` (the default), `messages` and `debug`.
    #[param(pattern = "^(values|(updates|messages|debug)(,(updates|messages|debug))*)$")]
    pub stream_mode: Option<String>,
    /// Gathers events into `batch` frames.
    #[param(value_type = Option<u32>, maximum = 5000)]
    pub buffer_ms: Option<String>,
    /// It changes nothing, since every stream can be resumed.
    #[param(value_type = Option<bool>)]
    pub resumable: Option<String>,
}

#[derive(IntoParams)]
#[into_params(names("Last-Event-ID"), parameter_in = Header)]
pub struct LastSequence(
    /// Only events above this sequence. One past the end is no error.
    #[param(pattern = "^[0-9]+$")]
    pub Option<String>,
);

#[derive(Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct PollQuery {
    #[param(value_type = Option<i64>, minimum = -1)]
    pub after_sequence: Option<String>,
    /// In seconds.
    #[param(value_type = Option<u32>, minimum = 1, maximum = 60, default = 28)]
    pub timeout: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEvents {
    pub run_id: RunId,
    pub events: Vec<WireRunEvent>,
    pub last_sequence: i64,
    pub status: RunStatus,
    pub is_terminal: bool,
}

// The host writes this shape with `RunEvent`, which copies the stored payload without parsing it.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = RunEvent)]
#[serde(rename_all = "camelCase")]
pub struct WireRunEvent {
    pub event_id: String,
    pub run_id: RunId,
    pub sequence: u32,
    #[serde(rename = "type")]
    #[schema(examples("run.completed"))]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    pub timestamp: Timestamp,
    pub schema_version: u32,
    #[schema(value_type = Object)]
    pub payload: Value,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CancelRequest {
    #[schema(max_length = 512)]
    pub reason: Option<String>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PauseRequest {
    #[schema(max_length = 512)]
    pub reason: Option<String>,
    #[schema(inline, default = "drain-current-node")]
    pub drain_policy: Option<DrainPolicy>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeRequest {
    #[schema(max_length = 512)]
    pub reason: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatusChange {
    pub run_id: RunId,
    pub status: RunStatus,
    /// In the reply to a pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_at: Option<Timestamp>,
    /// In the reply to a resume.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumed_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BulkCancelRequest {
    #[schema(min_items = 1, max_items = 100)]
    pub run_ids: Vec<String>,
    #[schema(max_length = 512)]
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BulkCancelResults {
    pub results: Vec<CancelResult>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelResult {
    pub run_id: String,
    pub ok: bool,
    /// `cancelled` or `cancelling`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ApiError>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompensationReport {
    pub run_id: RunId,
    pub status: CompensationStatus,
    /// The steps to undo, in order.
    pub plan: Vec<PlannedUndo>,
    pub attempts: Vec<UndoAttempt>,
}

wire_enum! {
    pub enum CompensationStatus {
        None = "none",
        Running = "running",
        Completed = "completed",
        Partial = "partial",
        Failed = "failed",
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlannedUndo {
    pub node_id: String,
    pub order: usize,
    /// True for a step that cannot be undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub irreversible_effect: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoAttempt {
    pub node_id: String,
    pub attempt: u32,
    pub outcome: &'static str,
    pub at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoopResults {
    /// The index of the first result.
    pub from: usize,
    /// A list, or a text if the results are sensitive.
    pub results: Value,
    /// The failed passes of a `for_each`, in the same form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errors: Option<Value>,
    /// Present only while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}
