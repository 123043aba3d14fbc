//! `GET /openapi.json`: the OpenWOP routes that this host serves. It gives their parameters and
//! the members of their bodies; the protocol's own schemas say the rest.

use serde_json::{Value, json};
use throughline_protocol::Scope;

use crate::call::Call;
use crate::reply::Reply;

struct Operation {
    /// The method and the path.
    route: &'static str,
    id: &'static str,
    /// None for a route that needs no key.
    scopes: &'static [Scope],
    query: &'static [&'static str],
    /// The members of the body, each as `name:type`. A `*` marks a required one.
    body: &'static str,
    status: u16,
    gives: &'static str,
}

const fn operation(
    route: &'static str,
    id: &'static str,
    scopes: &'static [Scope],
    status: u16,
    gives: &'static str,
) -> Operation {
    Operation { route, id, scopes, query: &[], body: "", status, gives }
}

impl Operation {
    const fn query(self, query: &'static [&'static str]) -> Self {
        Self { query, ..self }
    }

    const fn body(self, body: &'static str) -> Self {
        Self { body, ..self }
    }
}

const READ: &[Scope] = &[Scope::RunsRead];
const CANCEL: &[Scope] = &[Scope::RunsCancel];
const FORK: &[Scope] = &[Scope::RunsCreate, Scope::RunsRead];
const WEBHOOKS: &[Scope] = &[Scope::WebhooksManage];
const STREAM: &str = "streamRunEvents";

const OPERATIONS: &[Operation] = &[
    operation("get /.well-known/openwop", "getCapabilities", &[], 200, "What the host offers"),
    operation("get /openapi.json", "getOpenApi", &[], 200, "This document"),
    operation(
        "get /workflows/{workflowId}",
        "getWorkflow",
        &[Scope::ManifestRead],
        200,
        "The definition",
    ),
    operation("post /runs", "createRun", &[Scope::RunsCreate], 201, "The new run's id and links")
        .body(
            "*workflowId:string inputs:object tags:array metadata:object configurable:object \
         scopeId:string tenantId:string",
        ),
    operation("get /runs", "listRuns", READ, 200, "Snapshots, newest first").query(&[
        "limit",
        "cursor",
        "workflowId",
        "status",
    ]),
    operation("get /runs/{runId}", "getRun", READ, 200, "The run's snapshot"),
    operation("get /runs/{runId}/compensation", "getRunCompensation", READ, 200, "What is undone"),
    operation("get /runs/{runId}/events", STREAM, READ, 200, "The events above `Last-Event-ID`")
        .query(&["streamMode", "bufferMs", "resumable"]),
    operation("get /runs/{runId}/events/poll", "pollRunEvents", READ, 200, "The next events")
        .query(&["afterSequence", "timeout"]),
    operation("post /runs/{runId}/cancel", "cancelRun", CANCEL, 200, "The run is cancelled")
        .body("reason:string"),
    operation("post /runs:bulk-cancel", "bulkCancelRuns", CANCEL, 200, "A result for each run")
        .body("*runIds:array reason:string"),
    operation("post /runs/{runId}:pause", "pauseRun", CANCEL, 202, "The run is paused")
        .body("reason:string drainPolicy:string"),
    operation("post /runs/{runId}:resume", "resumeRun", CANCEL, 202, "The run goes on")
        .body("reason:string"),
    operation("post /runs/{runId}:fork", "forkRun", FORK, 201, "The new run's id and link")
        .body("*mode:string fromSeq:integer runOptionsOverlay:object"),
    operation("get /runs/{runId}:diff", "diffRuns", READ, 200, "Where two runs differ")
        .query(&["against"]),
    operation("get /runs/{runId}/effects", "getRunEffects", READ, 200, "Each attempt at an effect"),
    operation("get /runs/{runId}/ancestry", "getRunAncestry", READ, 200, "The run's parent"),
    operation("get /host/effect-seams", "getEffectSeams", READ, 200, "The ways out of a run"),
    operation(
        "post /runs/{runId}/interrupts/{nodeId}",
        "resolveInterruptByRun",
        &[Scope::ApprovalsRespond],
        200,
        "The answer was taken",
    )
    .body("*resumeValue"),
    operation("get /interrupts/{token}", "inspectInterruptByToken", &[], 200, "What is asked"),
    operation(
        "post /interrupts/{token}",
        "resolveInterruptByToken",
        &[],
        200,
        "The answer was taken",
    )
    .body("*resumeValue"),
    operation("post /webhooks", "registerWebhook", WEBHOOKS, 201, "The new webhook")
        .body("*url:string *events:array secret:string tags:array signatureAlgorithms:array"),
    operation("delete /webhooks/{webhookId}", "unregisterWebhook", WEBHOOKS, 204, "It is gone"),
    operation(
        "post /webhooks/{webhookId}/rotate-secret",
        "rotateWebhookSecret",
        WEBHOOKS,
        200,
        "When the old secret ends",
    )
    .body("*secret:string"),
    operation(
        "get /webhooks/{webhookId}/dead-letters",
        "listDeadLetters",
        WEBHOOKS,
        200,
        "Failed deliveries",
    )
    .query(&["limit", "cursor"]),
];

pub(super) async fn document(call: Call) -> Reply {
    let mut paths = json!({});
    for operation in OPERATIONS {
        if let Some((method, path)) = operation.route.split_once(' ') {
            paths[path][method] = operation.describe(method, path);
        }
    }
    let error = json!({"schema": object_schema("*error:string *message:string details:object")});
    Reply::ok(&json!({
        "openapi": "3.1.0",
        "info": {"title": "Throughline: OpenWOP 2.0", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": call.app.world.publisher.base_url()}],
        "paths": paths,
        "components": {
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
            "responses": {"error": {"description": "A refusal", "content": {JSON: error}}},
        },
    }))
}

const JSON: &str = "application/json";

impl Operation {
    fn describe(&self, method: &str, path: &str) -> Value {
        let mut success = json!({"description": self.gives});
        match (self.id, self.status) {
            (_, 204) => {}
            (STREAM, _) => success["content"] = json!({"text/event-stream": {}}),
            _ => success["content"] = json!({JSON: {"schema": {"type": "object"}}}),
        }
        let mut described = json!({
            "operationId": self.id,
            "parameters": self.parameters(method, path),
            "responses": {
                self.status.to_string(): success,
                "default": {"$ref": "#/components/responses/error"},
            },
        });
        if !self.scopes.is_empty() {
            described["security"] = json!([{"apiKey": self.scopes}]);
        }
        if !self.body.is_empty() {
            let content = json!({JSON: {"schema": object_schema(self.body)}});
            described["requestBody"] =
                json!({"required": self.body.contains('*'), "content": content});
        }
        described
    }

    fn parameters(&self, method: &str, path: &str) -> Vec<Value> {
        let ids = path.split('{').filter_map(|rest| Some((rest.split_once('}')?.0, "path")));
        let query = self.query.iter().map(|name| (*name, "query"));
        let header = match (method, self.id) {
            (_, STREAM) => Some(("Last-Event-ID", "header")),
            ("get", _) => None,
            _ => Some(("Idempotency-Key", "header")),
        };
        let describe = |(name, place)| json!({"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}});
        ids.chain(query).chain(header).map(describe).collect()
    }
}

/// A member with no type may be anything, and every array holds strings.
fn object_schema(members: &str) -> Value {
    let (mut properties, mut required) = (json!({}), Vec::new());
    for member in members.split(' ') {
        let (marked, schema) = match member.split_once(':') {
            Some((name, "array")) => (name, json!({"type": "array", "items": {"type": "string"}})),
            Some((name, kind)) => (name, json!({"type": kind})),
            None => (member, json!({})),
        };
        required.extend(marked.strip_prefix('*'));
        properties[marked.trim_start_matches('*')] = schema;
    }
    json!({"type": "object", "properties": properties, "required": required})
}
