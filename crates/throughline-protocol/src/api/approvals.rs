//! Interrupts: the approvals, questions and external events that a run waits for.

use serde::{Deserialize, Serialize};
use throughline_json::{self as json, Value};
use utoipa::openapi::schema::{AnyOfBuilder, ObjectBuilder, SchemaType};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use super::openapi::string_enum;
use super::{AnyJson, IdInUrl, IdempotencyKey, Name, PageQuery, WireDuration};
use crate::{Intent, InterruptKind, RunId, RunStatus, Timestamp, page, routes};

routes! {
    /// Approvals, questions and callbacks. Of two answers exactly one wins. Once an interrupt is over,
    /// for whatever reason, the answer is `409 interrupt_already_resolved`.
    group "Interrupts", errors: OpenWop;

    /// The open interrupts, each with a signed link for a key that may answer.
    ListApprovals: GET "/api/approvals" {
        auth: Key(RunsRead | ApprovalsRespond),
        params: [LinkQuery, PageQuery],
        reply: ApprovalPage { 200: "The interrupts of up to 1,000 runs, newest first; 100 by default" },
    }

    /// Answer a step's interrupt.
    ResolveInterruptByRun: POST "/runs/{runId}/interrupts/{nodeId}" (run: IdInUrl, step: String) {
        auth: Key(ApprovalsRespond),
        params: [IdempotencyKey],
        body: Answer,
        reply: Resolution { 200: "The answer was taken" },
    }

    /// What an interrupt asks.
    ///
    /// The token comes from a signed link, and is the credential.
    InspectInterruptByToken: GET "/interrupts/{token}" (token: String) {
        auth: Public,
        reply: InterruptRequest {
            200: "The request",
            303: "If `Accept` begins with `text/html`, on to the console's page for it",
        },
    }

    /// Answer an interrupt by its link.
    ///
    /// With a key the answer has a name, as approvers and quorums need.
    ResolveInterruptByToken: POST "/interrupts/{token}" (token: String) {
        auth: Optional(ApprovalsRespond),
        params: [IdempotencyKey],
        body: Answer,
        reply: Resolution { 200: "The answer was taken" },
    }

    /// Give a `wait_for_event` step its event.
    ///
    /// The token comes from `callback_url`, and is the credential.
    CallBack: POST "/callbacks/{callbackToken}" (token: String) {
        auth: Public,
        body: AnyJson,
        reply: CallbackReceipt {
            200: "The event ended the wait, or is kept until the wait begins in the run or its retry",
        },
        openapi: {"requestBody": {"content": {
            "application/x-www-form-urlencoded": {"schema": {"type": "object"}},
            "multipart/form-data": {"schema": {"type": "object"}},
            "text/plain": {"schema": {"type": "string"}},
        }}},
    }
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct LinkQuery {
    /// A link for `inspect` cannot answer.
    #[param(value_type = Option<Intent>, inline, default = "resolve")]
    pub intent: Option<String>,
    /// By default a link lasts as long as its interrupt.
    #[param(value_type = Option<WireDuration>, inline)]
    pub expires_in: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenInterrupt {
    pub run_id: RunId,
    #[schema(value_type = Name)]
    pub workflow_id: String,
    pub node_id: String,
    pub interrupt_id: String,
    pub kind: InterruptKind,
    pub title: String,
    pub requested_at: Timestamp,
    pub voted_by: Vec<String>,
    /// With `token`, only for a key with `approvals:respond`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times_out_at: Option<Timestamp>,
}

page!(ApprovalPage { approvals: [OpenInterrupt] });

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InterruptRequest {
    pub kind: InterruptKind,
    pub key: String,
    #[schema(value_type = Object)]
    pub data: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Answer {
    #[schema(schema_with = resume_value_schema)]
    pub resume_value: Value,
}

impl Answer {
    pub fn of(resume_value: &impl Serialize) -> Self {
        Self { resume_value: json::to_value(resume_value) }
    }
}

fn resume_value_schema() -> Schema {
    let event = ObjectBuilder::new().schema_type(SchemaType::AnyValue);
    let event = event.description(Some("The event that a step waits for."));
    AnyOfBuilder::new().item(Decision::schema()).item(Answers::schema()).item(event).build().into()
}

/// The answer to an approval.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    #[schema(schema_with = action_schema)]
    pub action: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_artifact_data: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(inline)]
    pub refine_feedback: Option<RefineFeedback>,
    /// For `ask`, in place of `feedback`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
}

fn action_schema() -> RefOr<Schema> {
    string_enum(&["accept", "reject", "edit-accept", "refine", "ask"])
}

impl Decision {
    /// Puts the comment in the member that the action reads it from.
    pub fn new(action: &str, comment: Option<&str>) -> Self {
        let (action, comment) = (action.to_owned(), comment.map(str::to_owned));
        if action != "refine" {
            return Self { action, feedback: comment, ..Self::default() };
        }
        let feedback = RefineFeedback { scope: "whole", text: Some(comment.unwrap_or_default()) };
        Self { action, refine_feedback: Some(feedback), ..Self::default() }
    }

    /// Accepts `value` in place of the one that was shown.
    pub fn edit(value: Value, comment: Option<&str>) -> Self {
        Self { edited_artifact_data: Some(value), ..Self::new("edit-accept", comment) }
    }
}

#[derive(Serialize, ToSchema)]
pub struct RefineFeedback {
    /// `whole`, `section` or `items`.
    pub scope: &'static str,
    pub text: Option<String>,
}

/// The answers to a step's questions.
#[derive(Default, Serialize, ToSchema)]
pub struct Answers {
    #[schema(inline)]
    pub answers: Vec<QuestionAnswer>,
}

#[derive(Serialize, ToSchema)]
pub struct QuestionAnswer {
    pub id: String,
    pub answer: Value,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Resolution {
    pub run_id: RunId,
    pub node_id: String,
    pub status: RunStatus,
}

#[derive(Serialize, ToSchema)]
pub struct CallbackReceipt {
    /// Always true.
    pub received: bool,
}
