//! `at_most_once`: a call that may have had its effect is sent again only if a person says so.

use std::time::Duration;

use throughline_json::{Value, json};
use throughline_protocol::{ApiError, ErrorCode, Failure, InterruptKind};

use crate::run::calls::side_effects::{detail, had_no_effect, status_of};
use crate::run::{DecisionBuilder, OpenInterrupt, Resolution, TaskId, interrupts};
use crate::steps::api::invalid_answer;
use crate::steps::http;

const OUTCOMES: [&str; 3] = ["succeeded", "failed", "resend"];

/// Whether a call that ended in this way would be retried, though the server may have acted on it.
/// HTTP lets any request be repeated after a 408.
pub(crate) fn leaves_doubt(error: &Failure) -> bool {
    let may_be_repeated = status_of(error) == Some(408) && detail(error, "redirected").is_none();
    error.retryable == Some(true) && !had_no_effect(error) && !may_be_repeated
}

pub(crate) fn suspend_in_doubt(builder: &mut DecisionBuilder, task: TaskId, cause: &str) {
    let question = format!(
        "The call of `{}` may have had its effect: {cause}. Answer succeeded, failed or resend",
        builder.node_id(task)
    );
    let data = json!({"contextType": "call-outcome", "questions": [
        {"id": "outcome", "question": question, "schema": {"type": "string", "enum": OUTCOMES}},
        {"id": "body", "question": "If it succeeded, what is the body that later steps should read?"},
    ]});
    let asked = interrupts::suspend(builder, task, InterruptKind::Clarification, data, None);
    asked.unwrap_or_else(|failure| builder.fail_task(task, failure));
}

pub(crate) fn settle_doubt(
    builder: &mut DecisionBuilder,
    open: &OpenInterrupt,
    resolution: &Resolution,
) -> Result<(), ApiError> {
    let answers = resolution.value["answers"].as_array().map(Vec::as_slice).unwrap_or_default();
    let answer = |id| answers.iter().find(|item| item["id"] == id).map(|item| &item["answer"]);
    let outcome = answer("outcome").and_then(Value::as_str);
    let Some(outcome) = outcome.filter(|outcome| OUTCOMES.contains(outcome)) else {
        let choices = OUTCOMES.join(", ");
        return Err(invalid_answer(format!("the answer to `outcome` must be one of: {choices}")));
    };
    let (task, resolved) = (open.task, open.resolved(Some(resolution)));
    if outcome == "succeeded" {
        interrupts::resume_task(builder, task, resolved, http::declared_outputs(answer("body")));
        return Ok(());
    }
    interrupts::log_resumption(builder, task, resolved);
    let message = "a person said that the call did not have its effect";
    let error = Failure::permanent(ErrorCode::UpstreamUnavailable, "declared-failed", message);
    if outcome == "failed" {
        builder.fail_task(task, error);
    } else {
        super::retry::log_retry(builder, task, error, Duration::ZERO, None);
    }
    Ok(())
}
