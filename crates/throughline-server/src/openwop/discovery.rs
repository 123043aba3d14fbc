//! What this host offers. A family is listed only once it works.

use axum::http::StatusCode;
use axum::response::Response;
use data_encoding::HEXLOWER;
use throughline_engine::run::ORDERING_MODEL;
use throughline_engine::run::limits::{MAX_HISTORY_ENTRY_BYTES, MAX_NODE_EXECUTIONS, MAX_ROUNDS};
use throughline_events::webhooks::longest_delivery;
use throughline_events::webhooks::signing::ROTATION_OVERLAP;
use throughline_json::{Value, json};
use throughline_protocol::{RunEvent, Scope, Subject};
use throughline_store::digest;

use super::runs::MAX_PAGE_SIZE;
use super::version::VERSION;
use super::{effects, fork, webhooks};
use crate::App;
use crate::reply::{HttpResult, Reply};
use crate::request::{ApiRequest, MAX_BODY_BYTES};

pub(super) async fn document(request: ApiRequest) -> Response {
    let reply = Reply::ok(&capabilities(&request.app));
    let etag = format!("\"{}\"", HEXLOWER.encode(&digest(&[reply.body.as_bytes()])));
    request.unless_unchanged(&etag, "public, max-age=60", || reply)
}

pub(super) async fn workflow(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::ManifestRead).await?;
    let (tenant, workflows) = (caller.tenant(), &request.app.runtime.workflows);
    let (_, revision) = workflows.head(tenant, &request.segment(1)).await?;
    Ok(Reply::raw(StatusCode::OK, workflows.revision(tenant, revision).await?.definition))
}

fn capabilities(app: &App) -> Value {
    let mut document = json!({
        "protocolVersions": [VERSION],
        "preferredVersion": VERSION,
        "implementation": {"name": "throughline", "version": env!("CARGO_PKG_VERSION")},
        "eventLogSchemaVersion": RunEvent::LOG_SCHEMA_VERSION,
        "limits": {
            "status": "stable",
            "since": VERSION,
            "witness": GATED,
            // Each question is a step, and nothing else bounds how many a run may ask.
            "clarificationRounds": MAX_NODE_EXECUTIONS,
            "maxNodeExecutions": MAX_NODE_EXECUTIONS,
            "maxRequestBodyBytes": MAX_BODY_BYTES,
        },
        "auth": experimental("seam-gated", json!({"lanes": [{
            "lane": Subject::API_KEY_LANE,
            "issuers": [Subject::API_KEY_ISSUER, Subject::TRIGGER_ISSUER],
            "revocation": "next-request",
            "minimumAssurance": "bearer",
        }]})),
        "interrupt": experimental(GATED, json!({"tokenAlgs": ["hs256"], "refKinds": ["principal"]})),
        "idempotency": experimental(GATED, json!({"crossRegion": "single-region"})),
        "webhooks": experimental(GATED, webhook_facets(app)),
        "compensation": experimental(GATED, json!({"profileVersion": "1", "orderingModels": [ORDERING_MODEL]})),
        "loopback": experimental(GATED, json!({"maxIterations": MAX_ROUNDS, "maxHistoryEntryBytes": MAX_HISTORY_ENTRY_BYTES})),
        "replay": experimental(GATED, replay_facets(app)),
        "subWorkflow": experimental("claims-check", json!({"inputMapping": true})),
        "eventLog": experimental("claims-check", json!({})),
        "providerUsage": experimental(GATED, json!({"costEstimates": false})),
        "runList": experimental(GATED, json!({"maxPageSize": MAX_PAGE_SIZE, "filters": ["workflowId", "status"]})),
    });
    if app.service.settings.test_mode {
        document["fixtures"] = app.runtime.workflows.fixture_ids().collect();
    }
    document
}

fn replay_facets(app: &App) -> Value {
    let mut facets = json!({"modes": fork::MODES, "effectSeamsManifest": effects::MANIFEST_PATH});
    if let days @ 1.. = app.service.settings.retention.runs.as_secs() / 86_400 {
        facets["retention"] = json!({"days": days});
    }
    facets
}

fn webhook_facets(app: &App) -> Value {
    let (schedule, retention) =
        (&app.service.settings.retry_schedule, app.service.settings.retention);
    let backoff = match schedule.first() {
        None => "none",
        Some(first) if schedule.iter().all(|wait| wait == first) => "fixed",
        Some(_) => "exponential",
    };
    let longest = u64::try_from(longest_delivery(schedule).as_millis()).unwrap_or(u64::MAX);
    json!({
        "signatureAlgorithms": webhooks::ALGORITHMS,
        "retryPolicy": {"maxAttempts": schedule.len() + 1, "backoff": backoff, "maxElapsedMs": longest},
        "deadLetter": {"retentionDays": (retention.attempts.as_secs() / 86_400).max(1), "maxPageSize": webhooks::MAX_PAGE_SIZE},
        "secretRotation": {"overlapSeconds": ROTATION_OVERLAP.as_secs()},
    })
}

const GATED: &str = "witnessable-gated";

/// A host may rate a family no higher than the protocol does.
fn experimental(witness: &str, mut facets: Value) -> Value {
    for (key, value) in
        [("status", "experimental"), ("since", VERSION), ("until", "2.1"), ("witness", witness)]
    {
        facets[key] = value.into();
    }
    facets
}
