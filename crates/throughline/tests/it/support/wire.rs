//! OpenWOP's closed shapes, written down from the protocol and sharing nothing with the product.
//!
//! A shape lists an object's keys. `*` marks a required one, and `:kind` gives its type.

use super::{Value, text};

const CODES: &[(u16, &str)] = &[
    (400, "validation_error idempotency_key_invalid unsupported_stream_mode"),
    (400, "webhook_url_rejected webhook_endpoint_unverified"),
    (401, "unauthenticated credential_revoked identity_unverified interrupt_token_invalid"),
    (403, "forbidden id_tenant_mismatch run_forbidden force_engine_version_forbidden"),
    (403, "mock_provider_forbidden egress_denied"),
    (404, "not_found replay_source_missing"),
    (406, "protocol_version_unsupported"),
    (409, "idempotency_in_flight idempotency_key_mismatch interrupt_already_resolved"),
    (409, "run_already_active run_terminal run_state_conflict replay_diverged_at_refusal"),
    (410, "interrupt_expired run_expired"),
    (413, "payload_too_large"),
    (415, "unsupported_media_type"),
    (422, "fork_point_invalid capability_required capability_not_provided residency_unavailable"),
    (422, "approval_rejected node_config_invalid run_timeout recursion_limit_exceeded"),
    (422, "loop_limit_exceeded budget_exhausted"),
    (426, "client_version_unsupported"),
    (429, "rate_limited"),
    (500, "internal_error"),
    (502, "upstream_unavailable"),
    (503, "service_unavailable"),
];

const EVENT: &str = "eventId*:id runId*:bound sequence*:count type*:text nodeId:text \
    timestamp*:time schemaVersion*:count payload*:object engineVersion:count causationId:id";

const SNAPSHOT: &str = "runId*:bound workflowId*:text owner*:owner status*:status \
    eventLogSchemaVersion*:count currentNodeId:text error:run-error startedAt:time \
    completedAt:time engineVersion:count inputs:object variables:object channels:object \
    nodeStates:object configurable:object tags:array metadata:object parentRunId:bound \
    compensationStatus*:text metrics:object extensions:object";

const STATUSES: &str = "pending running paused waiting-approval waiting-input waiting-external \
    cancelling completed failed cancelled";

fn payload_shape(event_type: &str) -> &'static str {
    match event_type {
        "run.started" => {
            "workflowId*:text owner*:owner inputs:object transport:text engineVersion:count \
             tags:array metadata:object"
        }
        "run.completed" => "outputs*:object durationMs:count skippedTerminals:array",
        "run.failed" => "error*:error failedNodeId:text durationMs:count",
        "run.cancelled" => "reason:text cancelledBy:text durationMs:count parentRunId:bound",
        "run.paused" => {
            "reason:text drainPolicy:text interruptedNodeId:text interruptedAttempt:positive"
        }
        "run.resumed" => "reason:text",
        "workflow.restored" => "fromSnapshotSeq:count engineVersion:count",
        "node.started" => "nodeId*:text typeId*:text attempt:count",
        "node.completed" => "nodeId*:text outputs:object durationMs:count loopback:object",
        "node.failed" => "nodeId*:text error*:error attempts:positive",
        "node.retried" => "nodeId*:text attempt*:positive delayMs:count lastError:error",
        "node.skipped" | "node.cancelled" => "nodeId*:text reason:text",
        "node.suspended" => "nodeId*:text interruptId*:bound kind:text key:text reason:text",
        "node.resumed" => "nodeId*:text interruptId:bound resumeValue:any",
        "interrupt.requested" => {
            "kind*:text key*:text data*:object resumeSchema:any timeoutMs:count"
        }
        "interrupt.resolved" => {
            "nodeId*:text interruptId*:bound kind:text resumeValue:any resolvedBy:subject \
             action:text decision:text reason:text refineFeedback:object editedArtifactData:any"
        }
        "compensation.requested" | "compensation.started" | "compensation.completed" => {
            "compensationId*:text orderingModel:text"
        }
        "compensation.failed" => {
            "compensationId*:text nodeId:text attempt:count orderingModel:text reason*:text"
        }
        "workflow.loopback-limit" => "nodeId*:text iterations*:count limit:count",
        "channel.written" => "channel*:text value*:any reducer*:text nodeId:text writtenAt*:time",
        "node.dispatched" => "childRunId*:bound childWorkflowId*:text childStatus:text",
        "variable.changed" => "name*:text previous:any next:any nodeId:text",
        "cap.breached" => "kind*:text limit*:count observed*:count nodeId:text",
        "log.appended" => "level*:text message*:text nodeId:text fields:object",
        "output.chunk" => {
            "nodeId*:text runId*:bound chunk*:text isLast*:flag channel:text meta:object"
        }
        "provider.usage" => {
            "provider*:text model*:text inputTokens*:count outputTokens*:count totalTokens:count \
             nodeId:text"
        }
        other => panic!("the event type `{other}` has no shape here"),
    }
}

fn interrupt_data_shape(kind: &str) -> &'static str {
    match kind {
        "approval" => {
            "artifactId*:text artifactType*:text title*:text actions*:array description:text \
             artifactData:any requiredApprovals:positive rejectionPolicy:text approversList:array \
             approverGroupRefs:array approverRoleRefs:array audience:any \
             overrideBypassesQuorum:any onTimeout:text loopback:object"
        }
        "clarification" => "questions*:array contextType:text form:object",
        "external-event" => "eventType*:text correlation*:object",
        "custom" => "customKind*:text payload:any",
        other => panic!("`{other}` is not a kind of interrupt"),
    }
}

/// Whether the `updates` stream carries this type.
pub fn is_update(event_type: &str) -> bool {
    let updates = "run.started run.completed run.failed run.cancelled run.paused run.resumed \
        node.completed node.failed node.skipped node.cancelled node.suspended node.resumed \
        node.dispatched interrupt.requested interrupt.resolved artifact.created";
    lists(updates, event_type)
}

pub fn is_terminal(event: &Value) -> bool {
    lists("run.completed run.failed run.cancelled", text(&event["type"]))
}

/// Checks an error's shape, and returns the status that its code requires.
pub fn check_error(envelope: &Value) -> u16 {
    check(envelope, "error*:code message*:text details:object");
    assert_ne!(envelope["message"], "");
    let keys = envelope["details"].as_object().into_iter().flat_map(|details| details.keys());
    for key in keys {
        assert!(!key.to_lowercase().contains("retry"), "timing belongs in Retry-After: {envelope}");
    }
    status_of(text(&envelope["error"])).unwrap()
}

pub fn check_snapshot(snapshot: &Value) {
    check(snapshot, SNAPSHOT);
}

pub fn check_event(event: &Value) {
    check(event, EVENT);
    let (event_type, payload) = (text(&event["type"]), &event["payload"]);
    check(payload, payload_shape(event_type));
    if event_type == "interrupt.requested" {
        check(&payload["data"], interrupt_data_shape(text(&payload["kind"])));
    }
    if payload_shape(event_type).starts_with("nodeId*") {
        assert_eq!(event["nodeId"], payload["nodeId"], "{event}");
    }
}

/// A whole log: numbered from 0 without a gap, with nothing after a terminal event.
pub fn check_log(log: &[Value]) {
    for (index, event) in log.iter().enumerate() {
        check_event(event);
        assert_eq!(event["sequence"], index, "{event}");
        assert_eq!(event["type"] == "run.started", index == 0, "{event}");
        assert!(!is_terminal(event) || index + 1 == log.len(), "events follow {event}");
    }
}

pub fn check(object: &Value, shape: &str) {
    let members = object.as_object().unwrap_or_else(|| panic!("{object} is not an object"));
    let mut unknown: Vec<_> = members.keys().collect();
    for field in shape.split_whitespace() {
        let (name, kind) = field.split_once(':').unwrap();
        let key = name.trim_end_matches('*');
        unknown.retain(|found| *found != key);
        match members.get(key) {
            Some(value) => assert!(is_of_kind(value, kind), "`{key}` must be {kind}: {object}"),
            None => assert!(key == name, "`{key}` is missing from {object}"),
        }
    }
    assert!(unknown.is_empty(), "{unknown:?} may not be in {object}");
}

fn is_of_kind(value: &Value, kind: &str) -> bool {
    let is_text = |test: fn(&str) -> bool| value.as_str().is_some_and(test);
    let nested = match kind {
        "any" => return true,
        "text" => return value.is_string(),
        "object" => return value.is_object(),
        "array" => return value.is_array(),
        "flag" => return value.is_boolean(),
        "count" => return value.as_u64().is_some(),
        "positive" => return value.as_u64() > Some(0),
        "time" => return is_text(|time| humantime::parse_rfc3339(time).is_ok()),
        "code" => return is_text(|code| status_of(code).is_some()),
        "status" => return is_text(|status| lists(STATUSES, status)),
        "id" => return is_text(|id| is_id(id, 16)),
        "bound" => return is_text(is_bound_id),
        "owner" => "tenant*:text workspace:text subject*:subject",
        "subject" => "issuer*:text subjectId*:text tenant*:text lane*:text kind*:text",
        "error" => "code*:code message*:text details:object retryable:flag",
        "run-error" => "code*:code message*:text details:object",
        other => panic!("`{other}` is not a kind"),
    };
    check(value, nested);
    true
}

fn is_bound_id(id: &str) -> bool {
    id.split_once('/').is_some_and(|(tenant, rest)| is_id(tenant, 1) && is_id(rest, 16))
}

fn is_id(id: &str, shortest: usize) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    (shortest..=128).contains(&id.len()) && id.chars().all(is_plain)
}

fn status_of(code: &str) -> Option<u16> {
    CODES.iter().find(|(_, codes)| lists(codes, code)).map(|(status, _)| *status)
}

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
