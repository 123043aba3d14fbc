//! Steps that wait for someone outside: raising an interrupt, and the ways in which one ends.

pub(crate) mod approval;
pub(crate) mod callbacks;
pub(crate) mod votes;

use throughline_expr::values_equal;
use throughline_json::{self as json, Object, Value, excerpt, leaves};
use throughline_protocol::suggest::did_you_mean;
use throughline_protocol::text::REDACTED;
use throughline_protocol::{ApiError, ErrorCode, Failure, InterruptKind, Timestamp};

use super::decision::DecisionBuilder;
use super::payloads::{InterruptRequest, InterruptResolved, NodeResumed, NodeSuspended};
use super::scope::expression_failure;
use super::state::Phase;
use super::{OpenInterrupt, Resolution, Run, TaskId};
use crate::plan::{Interrupt, Schema, Step};

/// The `action` of a wait that nobody ended in time.
const TIMEOUT: &str = "timeout";

impl Run {
    /// The interrupt that a resolve or an inspection is aimed at. Once it is over, for whatever
    /// reason, the answer is always `interrupt_already_resolved`. It is over from its deadline or
    /// the run's, even if that timer has yet to fire.
    pub fn find_interrupt(
        &self,
        node_id: &str,
        interrupt_id: Option<&str>,
        now: Timestamp,
    ) -> Result<(TaskId, &OpenInterrupt), ApiError> {
        let Some(task) = self.plan.task_named(node_id) else {
            let hint = did_you_mean(node_id, self.plan.index_by_id.keys().map(String::as_str));
            return Err(ApiError::not_found(format!(
                "the run has no step `{}`{hint}",
                excerpt(node_id)
            )));
        };
        let over = |message: String| ApiError::new(ErrorCode::InterruptAlreadyResolved, message);
        let asks = self.plan.is_at_most_once(task.node)
            || matches!(self.plan.nodes[task.node].step, Step::Approval(_) | Step::Interrupt(_));
        match (&self.state.end, self.find_task(task).map(|work| &work.phase)) {
            (Some(end), _) => Err(over(format!("the run has already ended as {}", end.status))),
            (None, Some(Phase::Suspended(open))) if interrupt_id.is_none_or(|id| id == open.id) => {
                let overdue_at = self.overdue_at().filter(|_| !self.outlasts_time_limit(task.node));
                let mut deadlines = open.deadline().into_iter().chain(overdue_at);
                match deadlines.any(|deadline| deadline <= now) {
                    true => Err(over(format!("step `{node_id}` has timed out"))),
                    false => Ok((task, open)),
                }
            }
            (None, _) if asks && self.is_active_parent(task) => {
                let message =
                    format!("step `{node_id}` is a loop; name a pass, as in `{node_id}:0`");
                Err(ApiError::not_found(message))
            }
            (None, _) if asks && self.has_started(task) => {
                Err(over(format!("step `{node_id}` is no longer waiting")))
            }
            (None, _) => {
                Err(ApiError::not_found(format!("step `{node_id}` has no open interrupt")))
            }
        }
    }
}

impl DecisionBuilder<'_> {
    pub(crate) fn begin_interrupt(
        &mut self,
        task: TaskId,
        step: &Interrupt,
    ) -> Result<(), Failure> {
        let data = self.in_step(task, |scope, budget| step.data.render(scope, budget));
        let mut data = data.map_err(expression_failure("data"))?;
        self.ask_in_dialect(task, &mut data)?;
        // Left unchecked, a correlation of the wrong type would match every event.
        if step.kind == InterruptKind::ExternalEvent && !data["correlation"].is_object() {
            let message = "`correlation` must be an object";
            return Err(Failure::permanent(ErrorCode::NodeConfigInvalid, "expression", message));
        }
        self.suspend(task, step.kind, data, step.resume_schema.as_ref())?;
        self.use_early_callback(task);
        Ok(())
    }

    pub(crate) fn suspend(
        &mut self,
        task: TaskId,
        kind: InterruptKind,
        data: Value,
        schema: Option<&Schema>,
    ) -> Result<(), Failure> {
        self.admit("what the step asks", json::storable_size(&data))?;
        let interrupt_id = self.run.id.interrupt_id(self.run.next_sequence());
        let key = interrupt_id.clone();
        // The timeout of a call limits its attempts, and not a question about one.
        let node = &self.plan.nodes[task.node];
        let timeout = node.timeout.filter(|_| !node.step.makes_a_call());
        let request = InterruptRequest {
            kind,
            key: key.clone(),
            data,
            resume_schema: schema.map(|schema| schema.source.clone()),
            timeout_ms: timeout
                .map(|limit| u64::try_from(limit.as_millis()).unwrap_or(u64::MAX).max(1)),
        };
        self.log_at(task, request);
        self.log_at(task, NodeSuspended { node_id: self.node_id(task), interrupt_id, kind, key });
        Ok(())
    }

    pub(crate) fn resolve(&mut self, resolution: &Resolution) -> Result<(), ApiError> {
        let Resolution { node_id, interrupt_id, value, by, .. } = resolution;
        let (task, open) = self.run.find_interrupt(node_id, interrupt_id.as_deref(), self.now)?;
        let open = open.clone();
        json::storable_size(value)
            .map_err(|fault| invalid_value(format!("`resumeValue` {fault}")))?;
        if open.masked.is_some() && leaves(value).any(|text| text.contains(REDACTED)) {
            return Err(invalid_value(format!(
                "`resumeValue` holds `{REDACTED}`, which would take the place of a masked value; give the true one"
            )));
        }
        let plan = self.plan.clone();
        let step = match &plan.nodes[task.node].step {
            Step::Approval(approval) => return self.vote(task, approval, &open, resolution),
            Step::Interrupt(step) => step,
            Step::Http(_) => return self.settle_doubt(task, &open, resolution),
            _ => return Err(ApiError::not_found("the step has no open interrupt")),
        };
        let mut outputs = match step.kind {
            InterruptKind::Clarification => answers(step, &open.request.data, value)?,
            InterruptKind::ExternalEvent => event(step, &open.request.data, value)?,
            InterruptKind::Approval | InterruptKind::Custom => {
                check_schema(step.resume_schema.as_ref(), "`resumeValue`", value)?;
                Object::from_iter([("value".to_owned(), value.clone())])
            }
        };
        outputs.insert("resolved_by".to_owned(), by.as_ref().map(|by| &*by.subject_id).into());
        let resolved = self.resolved_by(task, &open, resolution);
        self.resume_step(task, resolved, self.in_dialect(task, outputs));
        Ok(())
    }

    /// A timeout always rejects.
    pub(crate) fn expire_interrupt(&mut self, task: TaskId) {
        let Phase::Suspended(open) = &self.task(task).phase else { return };
        let (code, message) = match open.request.kind {
            InterruptKind::Approval => {
                (ErrorCode::ApprovalRejected, "nobody decided before the timeout")
            }
            _ => (ErrorCode::InterruptExpired, "no answer came before the timeout"),
        };
        let resolved = InterruptResolved {
            action: Some(TIMEOUT.to_owned()),
            decision: Some("rejected".to_owned()),
            reason: Some("timeout".to_owned()),
            ..self.resolved(task, open)
        };
        if self.completes_when_refused(task) {
            let value = open.request.data["artifactData"].clone();
            let outputs = approval::outputs(TIMEOUT, None, Value::Null, value, &open.votes);
            return self.resume_step(task, resolved, self.in_dialect(task, outputs));
        }
        let failure =
            self.with_votes(task, Failure::permanent(code, "timeout", message), &open.votes);
        self.log_at(task, resolved);
        self.fail_step(task, failure);
    }

    pub(crate) fn resume_step(
        &mut self,
        task: TaskId,
        resolved: InterruptResolved,
        outputs: Object,
    ) {
        self.log_resumption(task, resolved);
        self.complete_step(task, outputs);
    }

    pub(crate) fn log_resumption(&mut self, task: TaskId, resolved: InterruptResolved) {
        let interrupt_id = resolved.interrupt_id.clone();
        self.log_at(task, resolved);
        self.log_at(task, NodeResumed { node_id: self.node_id(task), interrupt_id });
    }

    pub(crate) fn resolved_by(
        &self,
        task: TaskId,
        open: &OpenInterrupt,
        resolution: &Resolution,
    ) -> InterruptResolved {
        InterruptResolved {
            resume_value: Some(resolution.value.clone()),
            resolved_by: resolution.by.clone(),
            ..self.resolved(task, open)
        }
    }

    fn resolved(&self, task: TaskId, open: &OpenInterrupt) -> InterruptResolved {
        InterruptResolved {
            node_id: self.node_id(task),
            interrupt_id: open.id.clone(),
            kind: open.request.kind,
            resume_value: None,
            resolved_by: None,
            action: None,
            decision: None,
            reason: None,
            refine_feedback: None,
            edited_artifact_data: None,
        }
    }
}

pub(crate) fn invalid_value(message: impl Into<String>) -> ApiError {
    ApiError::invalid_field("resumeValue", message)
}

pub(crate) fn check_schema(
    schema: Option<&Schema>,
    what: &str,
    value: &Value,
) -> Result<(), ApiError> {
    schema
        .map_or(Ok(()), |schema| schema.check(value))
        .map_err(|fault| invalid_value(format!("{what} does not fit its schema: {fault}")))
}

/// The outputs of an `input` step: `answers` by question id, and `value` if there is only one.
fn answers(step: &Interrupt, data: &Value, value: &Value) -> Result<Object, ApiError> {
    let shape =
        || invalid_value(r#"`resumeValue` must read {"answers": [{"id": …, "answer": …}]}"#);
    let questions = data["questions"].as_array().map(Vec::as_slice).unwrap_or_default();
    let ids = || questions.iter().filter_map(|question| question["id"].as_str());
    let mut answers = Object::new();
    for item in value["answers"].as_array().ok_or_else(shape)? {
        let (id, answer) = item["id"].as_str().zip(item.get("answer")).ok_or_else(shape)?;
        if !ids().any(|asked| asked == id) {
            let hint = did_you_mean(id, ids());
            return Err(invalid_value(format!("there is no question `{}`{hint}", excerpt(id))));
        }
        check_schema(step.answer_schemas.get(id), &format!("the answer to `{id}`"), answer)?;
        if answers.insert(id.to_owned(), answer.clone()).is_some() {
            return Err(invalid_value(format!("question `{id}` is answered twice")));
        }
    }
    if let Some(id) = ids().find(|id| !answers.contains_key(id)) {
        return Err(invalid_value(format!("question `{id}` has no answer")));
    }
    check_schema(step.resume_schema.as_ref(), "`resumeValue`", value)?;
    let only = answers.values().next().filter(|_| answers.len() == 1).cloned();
    let only = only.map(|answer| ("value".to_owned(), answer));
    Ok([("answers".to_owned(), answers.into())].into_iter().chain(only).collect())
}

/// The outputs of a `wait_for_event` step. The event comes bare or as `{eventPayload}`, and must
/// hold every member of the correlation.
fn event(step: &Interrupt, data: &Value, value: &Value) -> Result<Object, ApiError> {
    let payload = value.get("eventPayload").unwrap_or(value);
    for (key, expected) in data["correlation"].as_object().into_iter().flatten() {
        if !payload.get(key).is_some_and(|found| values_equal(found, expected)) {
            let message = format!("the event is not the awaited one: `{key}` must be {expected}");
            return Err(invalid_value(message).with("reason", "correlation-mismatch"));
        }
    }
    check_schema(step.resume_schema.as_ref(), "the event", payload)?;
    Ok(Object::from_iter([("payload".to_owned(), payload.clone())]))
}
