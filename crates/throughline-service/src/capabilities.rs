//! OpenWOP's discovery document. A capability family is listed only once it works.

use data_encoding::HEXLOWER;
use throughline_engine::limits::{MAX_HISTORY_ENTRY_BYTES, MAX_NODE_EXECUTIONS, MAX_ROUNDS};
use throughline_engine::plan::ORDERING_MODEL;
use throughline_events::webhooks::longest_delivery;
use throughline_events::webhooks::signing::ROTATION_OVERLAP;
use throughline_json::{Value, json};
use throughline_protocol::api::Route;
use throughline_protocol::api::capabilities::*;
use throughline_protocol::api::forks::ForkMode;
use throughline_protocol::api::webhooks::{MAX_DEAD_LETTER_PAGE, SignatureAlgorithm};
use throughline_protocol::{RunEvent, Subject};
use throughline_store::digest;

use crate::{Reply, Service, runs};

// How OpenWOP's conformance suite can check a family.
const GATED: &str = "witnessable-gated";
const CLAIMS_CHECK: &str = "claims-check";

const DAY_SECONDS: u64 = 86_400;

impl Service {
    /// Returns the document and its entity tag.
    pub fn get_capabilities(&self, max_body_bytes: usize) -> (Reply<Capabilities>, String) {
        let limits = json!({
            // Each question is a step, and nothing else bounds how many a run may ask.
            "clarificationRounds": MAX_NODE_EXECUTIONS,
            "maxNodeExecutions": MAX_NODE_EXECUTIONS,
            "maxRequestBodyBytes": max_body_bytes,
        });
        let lane = json!({
            "lane": Subject::API_KEY_LANE,
            "issuers": [Subject::API_KEY_ISSUER, Subject::TRIGGER_ISSUER],
            "revocation": "next-request",
            "minimumAssurance": "bearer",
        });
        let compensation = json!({"profileVersion": "1", "orderingModels": [ORDERING_MODEL]});
        let loopback =
            json!({"maxIterations": MAX_ROUNDS, "maxHistoryEntryBytes": MAX_HISTORY_ENTRY_BYTES});
        let run_list =
            json!({"maxPageSize": runs::MAX_PAGE_SIZE, "filters": ["workflowId", "status"]});
        let fixtures = self.runtime.workflows.fixture_ids().map(str::to_owned);
        let reply = Reply::ok(&Capabilities {
            protocol_versions: vec![OPENWOP_VERSION],
            preferred_version: OPENWOP_VERSION,
            implementation: Implementation {
                name: "throughline",
                version: env!("CARGO_PKG_VERSION"),
            },
            event_log_schema_version: RunEvent::LOG_SCHEMA_VERSION,
            limits: Family { status: "stable", until: None, ..experimental(GATED, limits) },
            auth: experimental("seam-gated", json!({"lanes": [lane]})),
            interrupt: experimental(
                GATED,
                json!({"tokenAlgs": ["hs256"], "refKinds": ["principal"]}),
            ),
            idempotency: experimental(GATED, json!({"crossRegion": "single-region"})),
            webhooks: experimental(GATED, self.webhook_facets()),
            compensation: experimental(GATED, compensation),
            loopback: experimental(GATED, loopback),
            replay: experimental(GATED, self.replay_facets()),
            sub_workflow: experimental(CLAIMS_CHECK, json!({"inputMapping": true})),
            event_log: experimental(CLAIMS_CHECK, json!({})),
            provider_usage: experimental(GATED, json!({"costEstimates": false})),
            run_list: experimental(GATED, run_list),
            fixtures: self.settings.test_mode.then(|| fixtures.collect()),
        });
        let etag = format!("\"{}\"", HEXLOWER.encode(&digest(&[reply.body.as_bytes()])));
        (reply, etag)
    }

    fn replay_facets(&self) -> Value {
        let mut facets =
            json!({"modes": ForkMode::NAMES, "effectSeamsManifest": GetEffectSeams::INFO.path});
        if let days @ 1.. = self.settings.retention.runs.as_secs() / DAY_SECONDS {
            facets["retention"] = json!({"days": days});
        }
        facets
    }

    fn webhook_facets(&self) -> Value {
        let schedule = &self.settings.retry_schedule;
        let backoff = match schedule.first() {
            None => "none",
            Some(first) if schedule.iter().all(|wait| wait == first) => "fixed",
            Some(_) => "exponential",
        };
        let longest = u64::try_from(longest_delivery(schedule).as_millis()).unwrap_or(u64::MAX);
        let days = (self.settings.retention.attempts.as_secs() / DAY_SECONDS).max(1);
        json!({
            "signatureAlgorithms": SignatureAlgorithm::NAMES,
            "retryPolicy": {"maxAttempts": schedule.len() + 1, "backoff": backoff, "maxElapsedMs": longest},
            "deadLetter": {"retentionDays": days, "maxPageSize": MAX_DEAD_LETTER_PAGE},
            "secretRotation": {"overlapSeconds": ROTATION_OVERLAP.as_secs()},
        })
    }
}

/// A host may not call a family more stable than OpenWOP itself does.
fn experimental(witness: &'static str, facets: Value) -> Family {
    let facets = facets.as_object().cloned().unwrap_or_default();
    Family { facets, status: "experimental", since: OPENWOP_VERSION, until: Some("2.1"), witness }
}
