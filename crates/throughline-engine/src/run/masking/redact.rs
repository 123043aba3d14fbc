//! Makes the public form of each record, before it is logged. A sensitive step's data is redacted
//! whole, and masked values are replaced wherever they occur.

use throughline_json::{Object, Value};
use throughline_protocol::Failure;
use throughline_protocol::text::REDACTED;

use crate::mask::{Revealed, View};
use crate::run::log::Payload;
use crate::run::{Phase, Run, TaskId};
use crate::steps::Step;

/// The members of an interrupt's `data` that are needed to answer it. The workflow's author wrote
/// them, so they are not masked.
const ANSWER_FIELDS: [&str; 8] = [
    "actions",
    "approversList",
    "artifactId",
    "artifactType",
    "contextType",
    "customKind",
    "rejectionPolicy",
    "requiredApprovals",
];

impl Run {
    /// The payload as readers see it, if that differs.
    pub(crate) fn shown(
        &self,
        task: Option<TaskId>,
        payload: &Payload,
        revealed: &Revealed,
    ) -> Option<Payload> {
        let step = task.or_else(|| failed_step(self, payload));
        let sensitive = step.filter(|task| self.plan.nodes[task.node].is_sensitive());
        if sensitive.is_none() && self.state.mask.is_empty() {
            return None;
        }
        let mut shown = payload.clone();
        let is_redacted = sensitive.is_some_and(|task| redact_sensitive(self, task, &mut shown));
        (mask(self.state.mask.view_with(revealed), &mut shown) | is_redacted).then_some(shown)
    }

    /// A loop's results, or a part of them, as a reader gets them.
    pub(crate) fn shown_results(&self, task: TaskId, mut results: Object) -> Object {
        redact_outputs(self, task, &mut results);
        self.state.mask.view().of(&results)
    }

    /// Whether an output of the task is sensitive. A published event's id never is.
    pub(crate) fn is_sensitive_output(&self, task: TaskId, output: &str) -> bool {
        let node = &self.plan.nodes[task.node];
        !matches!(node.step, Step::Publish(_))
            && node.sensitive.covers(task.child.map_or(output, |_| "results"))
    }
}

/// Keeps a masked payload in the state, where later reads are served from that.
pub(crate) fn apply_shown(run: &mut Run, task: Option<TaskId>, shown: Payload) {
    let node = task.map(|task| (&mut run.state.nodes[task.node], task.child));
    match (shown, node) {
        (Payload::RunFailed(failed), _) => run.state.shown_error = Some(failed.error),
        (Payload::NodeCompleted(completed), Some((node, None))) if node.task.phase.is_settled() => {
            node.shown = Some(completed.outputs)
        }
        (Payload::InterruptRequested(request), Some((node, child))) => {
            if let Some(Phase::Suspended(open)) = node.find_mut(child).map(|task| &mut task.phase) {
                open.masked = Some(request);
            }
        }
        _ => {}
    }
}

fn failed_step(run: &Run, payload: &Payload) -> Option<TaskId> {
    let failed = match payload {
        Payload::Ending(ending) => ending.failed.as_ref()?,
        Payload::RunFailed(failed) => failed,
        _ => return None,
    };
    run.plan.task_named(failed.failed_node_id.as_deref()?)
}

/// Redacts a sensitive step's own data whole. Returns whether there was any.
fn redact_sensitive(run: &Run, task: TaskId, payload: &mut Payload) -> bool {
    let redact = |value: &mut Value| *value = REDACTED.into();
    match payload {
        // The placeholder for a large loop's results holds only counts.
        Payload::NodeCompleted(_) if run.state.nodes[task.node].private_outputs.is_some() => false,
        Payload::NodeCompleted(completed) => redact_outputs(run, task, &mut completed.outputs),
        Payload::PrivateOutputs(kept) => {
            kept.outputs.as_mut().is_some_and(|outputs| redact_outputs(run, task, outputs))
        }
        Payload::ChildCompleted(child) => {
            let collected =
                child.collected.as_mut().filter(|_| run.is_sensitive_output(task, "results"));
            collected.map(redact).is_some() | redact_outputs(run, task, &mut child.outputs)
        }
        Payload::InterruptResolved(resolved) => {
            let answers = [
                &mut resolved.resume_value,
                &mut resolved.refine_feedback,
                &mut resolved.edited_artifact_data,
            ];
            answers.into_iter().filter_map(Option::take).count() > 0
        }
        Payload::Vote(vote) => {
            vote.edited.iter_mut().chain(&mut vote.feedback).map(redact).count() > 0
        }
        Payload::EarlyCallback(early) => {
            redact(&mut early.payload);
            true
        }
        other => other.failure_mut().is_some_and(|error| !redact_quotes(error).is_empty()),
    }
}

fn redact_outputs(run: &Run, task: TaskId, outputs: &mut Object) -> bool {
    let covered = outputs.iter_mut().filter(|(name, _)| run.is_sensitive_output(task, name));
    covered.map(|(_, output)| *output = REDACTED.into()).count() > 0
}

/// Masks each part of a payload that can hold a run's data, and returns whether anything changed.
fn mask(view: View, payload: &mut Payload) -> bool {
    match payload {
        Payload::RunStarted(started) => {
            view.hide(&mut started.inputs) | view.hide(&mut started.metadata)
        }
        Payload::RunCompleted(completed) => view.hide(&mut completed.outputs),
        Payload::NodeCompleted(completed) => view.hide(&mut completed.outputs),
        Payload::RunFailed(_)
        | Payload::Ending(_)
        | Payload::NodeFailed(_)
        | Payload::NodeRetried(_) => payload.failure_mut().is_some_and(|error| view.hide(error)),
        Payload::PrivateOutputs(kept) => view.hide(&mut kept.outputs),
        Payload::ChildCompleted(child) => {
            view.hide(&mut child.outputs) | view.hide(&mut child.collected)
        }
        Payload::LoopBegan(began) => {
            // A reference can hold values too, and would be no reference once they were masked.
            let holds_masked =
                |reference: &mut _| view.hide(&mut throughline_json::to_value(reference));
            view.hide(&mut began.items) | began.items_at.take_if(holds_masked).is_some()
        }
        Payload::ChannelWritten(written) => view.hide(&mut written.value),
        Payload::VariableChanged(change) => view.hide(&mut change.next),
        Payload::InterruptRequested(request) => mask_request(view, &mut request.data),
        Payload::InterruptResolved(resolved) => {
            view.hide(&mut resolved.resume_value)
                | view.hide(&mut resolved.refine_feedback)
                | view.hide(&mut resolved.edited_artifact_data)
        }
        Payload::Vote(vote) => view.hide(&mut vote.edited) | view.hide(&mut vote.feedback),
        Payload::EarlyCallback(early) => view.hide(&mut early.payload),
        Payload::LogAppended(line) => view.hide(&mut line.message) | view.hide(&mut line.fields),
        // The text was masked as a stream, since a value can lie across two chunks.
        Payload::OutputChunk(chunk) => view.hide(&mut chunk.meta),
        Payload::ProviderUsage(usage) => view.hide(&mut usage.model),
        Payload::Queued(queued) => view.hide(&mut queued.key),
        Payload::Watching(watching) => {
            view.hide(&mut watching.source) | view.hide(&mut watching.event)
        }
        Payload::Vars(read) => view.hide(&mut read.vars),
        // These hold only what the host, the author or an operator said.
        Payload::RunCancelled(_)
        | Payload::RunPaused(_)
        | Payload::RunResumed(_)
        | Payload::WorkflowRestored(_)
        | Payload::NodeStarted(_)
        | Payload::NodeSkipped(_)
        | Payload::NodeCancelled(_)
        | Payload::NodeDispatched(_)
        | Payload::NodeSuspended(_)
        | Payload::NodeResumed(_)
        | Payload::CompensationRequested(_)
        | Payload::CompensationStarted(_)
        | Payload::CompensationCompleted(_)
        | Payload::CompensationFailed(_)
        | Payload::WorkflowLoopbackLimit(_)
        | Payload::ReplayDiverged(_)
        | Payload::CapBreached(_)
        | Payload::Configured(_)
        | Payload::SleepSet(_)
        | Payload::CallLost(_)
        | Payload::ParentLink(_)
        | Payload::ChildRunEnded(_)
        | Payload::OutboxDelivered(_)
        | Payload::Forked(_)
        | Payload::Reopened(_)
        | Payload::RetriedAs(_)
        | Payload::Restarted(_)
        | Payload::Scoped(_)
        | Payload::SpentElsewhere(_)
        | Payload::ConditionFailed(_)
        | Payload::Admitted(_)
        | Payload::Unstartable(_)
        | Payload::Draining(_)
        | Payload::ChildStarted(_)
        | Payload::Deferred(_)
        | Payload::Dispatched(_)
        | Payload::EventPublished(_)
        | Payload::CancelRequested(_)
        | Payload::ReportRequested(_)
        | Payload::VoteRevoked(_)
        | Payload::AlsoStartedBy(_)
        | Payload::KeysShared(_)
        | Payload::CallbackRenewed(_)
        | Payload::EventsSince(_)
        | Payload::EventsSeen(_)
        | Payload::LookedBack(_)
        | Payload::CaughtUp(_)
        | Payload::LostRace(_)
        | Payload::SecretsRead(_) => false,
    }
}

/// Masks an interrupt's `data`. It must stay answerable, so of a question only the text is masked.
fn mask_request(view: View, data: &mut Value) -> bool {
    let Some(members) = data.as_object_mut() else { return view.hide(data) };
    let shown = members.iter_mut().filter(|(name, _)| !ANSWER_FIELDS.contains(&name.as_str()));
    let texts = shown.flat_map(|(name, member)| match name == "questions" && member.is_array() {
        true => {
            let questions = member.as_array_mut().into_iter().flatten();
            questions.filter_map(|question| question.get_mut("question")).collect()
        }
        false => vec![member],
    });
    texts.fold(false, |has_changed, text| view.hide(text) | has_changed)
}

/// Redacts what a failure quotes, and returns that. By convention a message gives what a script, a
/// person, a model or a child run said after its first colon.
///
/// The quote cannot be a field of its own. A fold must find the same quotes again, in logs of every
/// release, and a stored failure has only its message. It also errs towards hiding: a new kind of
/// failure is redacted until its reason is listed here.
pub(crate) fn redact_quotes(error: &mut Failure) -> Vec<Value> {
    /// The reasons whose messages are all in the host's or the workflow's own words.
    const UNQUOTING: [&str; 10] = [
        "expression",
        "outputs-missing",
        "secret-missing",
        "secret-host",
        "fail-step",
        "http-status",
        "blocked",
        "dns",
        "tls",
        "connect",
    ];
    let (mut may_quote, mut quotes) = (true, Vec::new());
    for (name, detail) in error.details.iter_mut().flat_map(|details| details.iter_mut()) {
        match name.as_str() {
            "reason" => may_quote = !UNQUOTING.iter().any(|reason| detail == reason),
            "body" | "content" | "feedback" if !detail.is_null() => {
                quotes.push(std::mem::replace(detail, REDACTED.into()))
            }
            _ => {}
        }
    }
    if let Some((fault, quote)) = error.message.split_once(": ").filter(|_| may_quote) {
        quotes.push(quote.into());
        error.message = format!("{fault}: {REDACTED}");
    }
    quotes
}
