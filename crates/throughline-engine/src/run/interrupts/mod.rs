//! Steps that wait for someone outside: raising an interrupt, and the ways in which one ends.

pub(super) mod approval;
pub(super) mod callbacks;
pub(super) mod refine;
pub(super) mod starters;
pub(super) mod votes;

use throughline_json::{self as json, Object, Value, excerpt, leaves};
use throughline_protocol::suggest::did_you_mean;
use throughline_protocol::text::REDACTED;
use throughline_protocol::{ApiError, ErrorCode, Failure, InterruptKind, Timestamp};

use crate::packs::waits::Dialect;
use crate::plan::Schema;
use crate::run::calls::at_most_once;
use crate::run::calls::side_effects::reason_of;
use crate::run::log::{InterruptRequested, InterruptResolved, NodeResumed, NodeSuspended, millis};
use crate::run::schedule::start;
use crate::run::{DecisionBuilder, OpenInterrupt, Phase, Resolution, Run, TaskId, watches};
use crate::steps::api::{Interrupt, invalid_answer};
use crate::steps::{self, Step};

/// The `action` of a wait that nobody ended in time.
const TIMEOUT: &str = "timeout";

impl Run {
    /// The link at which the task's open interrupt can be answered, if its step has a `notify`.
    pub(crate) fn link_to(&self, task: TaskId) -> Option<String> {
        let links = self.plan.nodes[task.node].notification.and(self.plan.links.as_ref())?;
        let open = self.task(task).phase.interrupt()?;
        Some(links.to_interrupt(&self.id, &open.node_id, &open.id, open.deadline()))
    }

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
            let message = format!("the run has no step `{}`{hint}", excerpt(node_id));
            return Err(ApiError::not_found(message));
        };
        let over = |message: String| ApiError::new(ErrorCode::InterruptAlreadyResolved, message);
        let asks = self.plan.is_at_most_once(task.node)
            || self.plan.nodes[task.node].step.waits_for_an_answer();
        match (&self.state.end, self.find_task(task).map(|task_state| &task_state.phase)) {
            (Some(end), _) => Err(over(format!("the run has already ended as {}", end.status))),
            (None, Some(Phase::Suspended(open))) if interrupt_id.is_none_or(|id| id == open.id) => {
                let overdue_at = self.overdue_at().filter(|_| !self.outlasts_time_limit(task.node));
                let mut deadlines = open.deadline().into_iter().chain(overdue_at);
                match deadlines.any(|deadline| deadline <= now) {
                    true => Err(over(format!("step `{node_id}` has timed out"))),
                    false => Ok((task, open)),
                }
            }
            _ if asks && self.is_active_parent(task) => Err(ApiError::not_found(format!(
                "step `{node_id}` is a loop; name a pass, as in `{node_id}:0`"
            ))),
            _ if asks && self.has_started(task) => {
                Err(over(format!("step `{node_id}` is no longer waiting")))
            }
            _ => Err(ApiError::not_found(format!("step `{node_id}` has no open interrupt"))),
        }
    }
}

pub(crate) fn begin_interrupt(
    builder: &mut DecisionBuilder,
    task: TaskId,
    step: &Interrupt,
) -> Result<(), Failure> {
    let mut data = builder.in_step(task, |context| context.render("data", &step.data))?;
    if let Some(dialect) = builder.plan.nodes[task.node].dialect {
        builder.in_step(task, |context| dialect.rewrite_question(&mut data, context))?;
    }
    // Left unchecked, a correlation of the wrong type would match every event.
    if step.kind == InterruptKind::ExternalEvent && !data["correlation"].is_object() {
        let message = "`correlation` must be an object";
        return Err(Failure::permanent(ErrorCode::NodeConfigInvalid, "expression", message));
    }
    let plan = builder.plan.clone();
    let watching = plan.nodes[task.node].event_source.as_ref().map(|source| {
        let source = builder.in_step(task, |context| context.render("source", source))?;
        watches::watching(builder, [&source, &data["eventType"], &data["correlation"]], None)
    });
    let watching = watching.transpose()?;
    suspend(builder, task, step.kind, data, step.resume_schema.as_ref())?;
    watching.into_iter().for_each(|watching| builder.log_at(task, watching));
    callbacks::use_early_callback(builder, task);
    Ok(())
}

/// Whether a rejection or a timeout is an output of the gate, and not its failure.
fn completes_when_refused(builder: &DecisionBuilder, task: TaskId) -> bool {
    let gate = &builder.plan.nodes[task.node];
    gate.dialect.is_some_and(Dialect::reports_refusal) && !gate.must_be_accepted
}

pub(crate) fn suspend(
    builder: &mut DecisionBuilder,
    task: TaskId,
    kind: InterruptKind,
    data: Value,
    schema: Option<&Schema>,
) -> Result<(), Failure> {
    builder.check_loggable("what the step asks", json::storable_size(&data))?;
    let interrupt_id = builder.run.id.interrupt_id(builder.run.next_sequence());
    let key = interrupt_id.clone();
    // The timeout of a call limits its attempts, and not a question about one.
    let node = &builder.plan.nodes[task.node];
    let timeout = node.timeout.filter(|_| !node.step.makes_a_call());
    let request = InterruptRequested {
        kind,
        key: key.clone(),
        data,
        resume_schema: schema.map(|schema| schema.source.clone()),
        timeout_ms: timeout.map(|limit| millis(limit).max(1)),
    };
    builder.log_at(task, request);
    builder.log_at(task, NodeSuspended { node_id: builder.node_id(task), interrupt_id, kind, key });
    Ok(())
}

pub(crate) fn resolve(
    builder: &mut DecisionBuilder,
    resolution: &Resolution,
) -> Result<(), ApiError> {
    let Resolution { node_id, interrupt_id, value, by, .. } = resolution;
    let (task, open) = builder.run.find_interrupt(node_id, interrupt_id.as_deref(), builder.now)?;
    let open = open.clone();
    json::storable_size(value).map_err(|fault| invalid_answer(format!("`resumeValue` {fault}")))?;
    if open.masked.is_some() && leaves(value).any(|text| text.contains(REDACTED)) {
        return Err(invalid_answer(format!(
            "`resumeValue` holds `{REDACTED}`, which would take the place of a masked value; give the true one"
        )));
    }
    let plan = builder.plan.clone();
    let step = match &plan.nodes[task.node].step {
        Step::Approval(step) => return approval::vote(builder, step, &open, resolution),
        Step::Interrupt(step) => step,
        Step::Call(_) => return at_most_once::settle_doubt(builder, &open, resolution),
        _ => return Err(ApiError::not_found("the step has no open interrupt")),
    };
    let mut outputs = (step.read_answer)(step, &open.request.data, value)?;
    outputs.insert("resolved_by", by.as_ref().map(|by| &*by.subject_id).into());
    resume_task(builder, task, open.resolved(Some(resolution)), outputs);
    Ok(())
}

/// A timeout always rejects.
pub(crate) fn expire_interrupt(builder: &mut DecisionBuilder, task: TaskId) {
    let Phase::Suspended(open) = &builder.task(task).phase else { return };
    let (code, message) = match open.request.kind {
        InterruptKind::Approval => {
            (ErrorCode::ApprovalRejected, "nobody decided before the timeout")
        }
        _ if builder.plan.nodes[task.node].event_source.is_some() => (
            ErrorCode::InterruptExpired,
            "no event with the step's `source`, `event` and `correlation` came before the timeout",
        ),
        _ => (ErrorCode::InterruptExpired, "no answer came before the timeout"),
    };
    let resolved = InterruptResolved {
        action: Some(TIMEOUT.to_owned()),
        decision: Some("rejected".to_owned()),
        reason: Some("timeout".to_owned()),
        ..open.resolved(None)
    };
    if completes_when_refused(builder, task) {
        let value = open.request.data["artifactData"].clone();
        let outputs =
            steps::approval::outputs(TIMEOUT, None, Value::Null, value, open.votes.listed(&[]));
        return resume_task(builder, task, resolved, outputs);
    }
    let failure = Failure::permanent(code, "timeout", message);
    let failure = approval::with_votes(&builder.plan.nodes[task.node], failure, &open.votes);
    builder.log_at(task, resolved);
    builder.fail_task(task, failure);
}

/// Ends a wait with a failure that is not its timeout.
pub(crate) fn fail_wait(builder: &mut DecisionBuilder, task: TaskId, failure: Failure) {
    let Phase::Suspended(open) = &builder.task(task).phase else { return };
    let reason = Some(reason_of(&failure).to_owned());
    let resolved = InterruptResolved { reason, ..open.resolved(None) };
    builder.log_at(task, resolved);
    builder.fail_task(task, failure);
}

pub(crate) fn resume_task(
    builder: &mut DecisionBuilder,
    task: TaskId,
    resolved: InterruptResolved,
    outputs: Object,
) {
    log_resumption(builder, task, resolved);
    builder.complete_task(task, start::in_dialect(builder, task, outputs));
}

pub(crate) fn log_resumption(
    builder: &mut DecisionBuilder,
    task: TaskId,
    resolved: InterruptResolved,
) {
    let interrupt_id = resolved.interrupt_id.clone();
    builder.log_at(task, resolved);
    builder.log_at(task, NodeResumed { node_id: builder.node_id(task), interrupt_id });
}

impl OpenInterrupt {
    /// The record of its end, with the answer if there is one.
    pub(crate) fn resolved(&self, answer: Option<&Resolution>) -> InterruptResolved {
        InterruptResolved {
            node_id: self.node_id.clone(),
            interrupt_id: self.id.clone(),
            kind: self.request.kind,
            resume_value: answer.map(|answer| answer.value.clone()),
            resolved_by: answer.and_then(|answer| answer.by.clone()),
            action: None,
            decision: None,
            reason: None,
            refine_feedback: None,
            edited_artifact_data: None,
        }
    }
}
