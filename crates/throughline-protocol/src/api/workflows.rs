//! Workflows and their triggers.

use serde::{Deserialize, Serialize};
use throughline_json::{Value, json};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use super::openapi::{schema_from, string_enum};
use super::{AnyJson, IdempotencyKey, Name, PageQuery};
use crate::{RunId, Timestamp, page, routes, wire_enum};

routes! {
    /// Definitions and their triggers.
    group "Workflows", errors: OpenWop;

    /// The workflows, by id.
    ListWorkflows: GET "/api/workflows" {
        auth: Key(ManifestRead),
        params: [PageQuery],
        reply: WorkflowPage { 200: "A page of up to 1,000; 100 by default" },
    }

    /// Register a file as the workflow's next revision.
    ///
    /// The same file again keeps its revision. A refusal lists each problem in `details.problems`.
    /// A chain pack takes each of its parameters as `?params.NAME=`.
    PutWorkflow: PUT "/api/workflows/{workflowId}" (workflow: Name) {
        auth: Key(WorkflowsWrite),
        params: [ChainQuery, IdempotencyKey],
        body: WorkflowFile,
        reply: Registration { 200: "The workflow existed", 201: "The workflow is new" },
        openapi: {"requestBody": {"required": true, "content": {
            "application/yaml": {"schema": {"$ref": "#/components/schemas/WorkflowFile"}},
        }}},
    }

    /// A workflow's source and definition.
    GetWorkflowRevision: GET "/api/workflows/{workflowId}" (workflow: Name) {
        auth: Key(ManifestRead),
        params: [RevisionQuery],
        reply: WorkflowRevision { 200: "The revision" },
    }

    /// Stop new runs of a workflow. Those under way go on.
    DeleteWorkflow: DELETE "/api/workflows/{workflowId}" (workflow: Name) {
        auth: Key(WorkflowsWrite),
        params: [IdempotencyKey],
        reply: () { 204: "It is gone" },
    }

    /// A workflow as OpenWOP defines it.
    GetWorkflow: GET "/workflows/{workflowId}" (workflow: Name) {
        auth: Key(ManifestRead),
        reply: Definition { 200: "The current definition" },
    }

    /// A workflow's triggers, and where each stands.
    ListTriggers: GET "/api/workflows/{workflowId}/triggers" (workflow: Name) {
        auth: Key(ManifestRead),
        reply: TriggerList { 200: "All of them" },
    }

    /// Start a run by a webhook trigger.
    ///
    /// Takes no key: the trigger's `verify` names the signature that a request must bear. A method
    /// that the trigger's `methods` do not list is `404`. By default they list `POST` alone.
    /// A `GET` with `hub.mode=subscribe` gets its `hub.challenge` back. A trigger with `respond`
    /// gives that reply in place of the receipt.
    Hook: ANY "/hooks/{tenant}/{workflowId}/{trigger}" (tenant: Name, workflow: Name, trigger: String) {
        auth: Public,
        body: AnyJson,
        reply: HookReceipt {
            200: "This delivery started a run before, or the trigger's `when` is false",
            202: "The run is stored",
        },
        openapi: {"requestBody": {"content": {
            "application/x-www-form-urlencoded": {"schema": {"type": "object"}},
            "multipart/form-data": {"schema": {"type": "object"}},
            "text/plain": {"schema": {"type": "string"}},
        }}},
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowHead {
    #[schema(value_type = Name)]
    pub id: String,
    pub revision: u32,
    pub updated_at: Timestamp,
}

page!(WorkflowPage { workflows: [WorkflowHead] });

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct ChainQuery {
    /// Which chain of a pack.
    pub chain: Option<String>,
}

/// A workflow's source, in JSON or YAML. The engine reads it, so it has no members here.
pub struct WorkflowFile;

impl ToSchema for WorkflowFile {}

impl PartialSchema for WorkflowFile {
    fn schema() -> RefOr<Schema> {
        let step = json!({
            "type": "object",
            "required": ["type"],
            "properties": {"type": {"type": "string", "examples": ["http", "approval", "noop"]}},
        });
        let short_form = json!({
            "name": {"type": "string"},
            "description": {"type": "string"},
            "inputs": {"type": "object"},
            "outputs": {"type": "object"},
            "triggers": {"type": "object"},
            "steps": {
                "type": "object",
                "minProperties": 1,
                "propertyNames": {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
                "additionalProperties": step,
            },
        });
        let greet = json!({"type": "set", "values": {"text": "Hello, {{ inputs.name }}"}});
        let schema = json!({
            "description": "The short form, an OpenWOP definition or a chain pack. \
                `throughline schema` prints the short form's whole schema.",
            "anyOf": [
                {"type": "object", "title": "The short form", "required": ["steps"], "properties": short_form},
                {"type": "object", "title": "An OpenWOP definition", "required": ["nodes"]},
                {"type": "object", "title": "A chain pack", "required": ["chains"]},
            ],
            "examples": [{"inputs": {"name": "string"}, "steps": {"greet": greet}}],
        });
        schema_from(&schema)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Registration {
    #[schema(value_type = Name)]
    pub id: String,
    pub revision: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub severity: String,
    pub line: usize,
    pub column: usize,
    pub path: String,
    pub message: String,
    pub hint: String,
    /// What the file names and the tenant lacks, if that is the warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Missing>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Missing {
    #[schema(pattern = "^(workflow|secret|var|source|key)$")]
    pub kind: String,
    pub name: String,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct RevisionQuery {
    /// By default the current one.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub revision: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowRevision {
    #[schema(value_type = Name)]
    pub id: String,
    pub revision: u32,
    pub updated_at: Timestamp,
    pub definition: Definition,
    pub source: String,
}

/// An OpenWOP workflow definition. The engine reads it, so it stays JSON here.
#[derive(Serialize, Deserialize)]
pub struct Definition(pub Value);

impl ToSchema for Definition {}

impl PartialSchema for Definition {
    fn schema() -> RefOr<Schema> {
        let list =
            |required| json!({"type": "array", "items": {"type": "object", "required": required}});
        schema_from(&json!({
            "description": "An OpenWOP workflow definition",
            "type": "object",
            "required": ["id", "nodes"],
            "properties": {
                "id": {"type": "string"},
                "nodes": list(["id", "typeId"]),
                "edges": list(["sourceNodeId", "targetNodeId"]),
            },
        }))
    }
}

impl Definition {
    pub fn name(&self) -> Option<&str> {
        self.0["name"].as_str()
    }

    pub fn description(&self) -> Option<&str> {
        self.0["description"].as_str()
    }

    /// The declaration of each input, which has `type` and `description` like a JSON schema.
    pub fn variables(&self) -> &[Value] {
        self.0["variables"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn variable(&self, name: &str) -> Option<&Value> {
        self.variables().iter().find(|variable| variable["name"] == name)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TriggerList {
    pub triggers: Vec<Trigger>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Trigger {
    pub name: String,
    #[serde(rename = "type")]
    #[schema(schema_with = trigger_type_schema)]
    pub kind: String,
    pub enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(schema_with = next_firing_schema)]
    pub next_at: Option<Option<Timestamp>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(schema_with = next_firing_schema)]
    pub next_local_time: Option<Option<String>>,
    /// A schedule's time that waits for the end of an earlier run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Timestamp>,
    /// Of a webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Of an event trigger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caught_up: Option<bool>,
    /// The events of its types that it has yet to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backlog: Option<u64>,
    /// Whether that count stopped short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backlog_partial: Option<bool>,
    /// Whether retention removed events that it had not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events_pruned: Option<bool>,
    /// What it has refused or ignored, by reason.
    pub counts: Vec<Count>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = TriggerCount)]
pub struct Count {
    #[schema(inline)]
    pub reason: CountReason,
    pub count: u64,
    pub last_at: Timestamp,
    /// That of the latest.
    pub message: String,
}

wire_enum! {
    /// Why a delivery, a time or an event started no run.
    pub enum CountReason {
        Disabled = "disabled",
        WrongMethod = "wrong_method",
        TooLarge = "too_large",
        Incomplete = "incomplete",
        SecretMissing = "secret_missing",
        BadSignature = "bad_signature",
        Undecodable = "undecodable",
        WhenFalse = "when_false",
        WhenFailed = "when_failed",
        DedupeFailed = "dedupe_failed",
        InputsFailed = "inputs_failed",
        Duplicate = "duplicate",
        Unavailable = "unavailable",
        /// The delivery was taken, and its sender got the receipt.
        RespondFailed = "respond_failed",
        Overlap = "overlap",
        Missed = "missed",
    }
}

fn trigger_type_schema() -> RefOr<Schema> {
    string_enum(&["schedule", "webhook", "event"])
}

fn next_firing_schema() -> RefOr<Schema> {
    let description = "When a schedule next fires, or null if it never does";
    schema_from(
        &json!({"description": description, "anyOf": [{"type": "string"}, {"type": "null"}]}),
    )
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookReceipt {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    /// True if an earlier copy of this delivery started the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicate: Option<bool>,
    /// True if the trigger's `when` is false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored: Option<bool>,
}
