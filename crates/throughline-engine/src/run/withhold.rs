//! What readers get of each record. Every record passes here before it is logged.

use throughline_json::{Object, Value};
use throughline_protocol::Failure;
use throughline_protocol::text::REDACTED;

use super::Unit;
use super::facts::{Fact, NodeFailed, NodeRetried, RunFailed};
use super::state::{Phase, Run};
use crate::flow::Sensitivity;
use crate::mask::{Revealed, View};
use crate::plan::Step;

/// The members of an interrupt's `data` by which it is answered. The workflow's author wrote them.
const TERMS: [&str; 9] = [
    "actions",
    "approversList",
    "artifactId",
    "artifactType",
    "contextType",
    "customKind",
    "eventType",
    "rejectionPolicy",
    "requiredApprovals",
];

impl Run {
    /// The fact as a reader gets it, if that differs.
    pub(super) fn shown(
        &self,
        unit: Option<Unit>,
        fact: &Fact,
        revealed: &Revealed,
    ) -> Option<Fact> {
        let step = unit.or_else(|| self.failed_step(fact));
        let sensitive =
            step.filter(|unit| self.plan.nodes[unit.node].sensitive != Sensitivity::None);
        if sensitive.is_none() && self.state.mask.is_empty() {
            return None;
        }
        let mut shown = fact.clone();
        let is_covered = sensitive.is_some_and(|unit| self.cover(unit, &mut shown));
        (mask(self.state.mask.view_with(revealed), &mut shown) | is_covered).then_some(shown)
    }

    /// Keeps what readers got of a fact, where they are later served it from the state.
    pub(super) fn note_shown(&mut self, unit: Option<Unit>, shown: Fact) {
        let node = unit.map(|unit| (&mut self.state.nodes[unit.node], unit.pass));
        match (shown, node) {
            (Fact::RunFailed(failed), _) => self.state.shown_error = Some(failed.error),
            (Fact::NodeCompleted(completed), Some((node, None)))
                if node.work.phase.is_settled() =>
            {
                node.shown = Some(completed.outputs)
            }
            (Fact::InterruptRequested(request), Some((node, pass))) => {
                let work = match pass.zip(node.passes.as_mut()) {
                    Some((pass, passes)) => passes.under_way.get_mut(&pass),
                    None => Some(&mut node.work),
                };
                if let Some(Phase::Suspended(open)) = work.map(|work| &mut work.phase) {
                    open.masked = Some(request);
                }
            }
            _ => {}
        }
    }

    /// A loop's results, or a part of them, as a reader gets them.
    pub(super) fn shown_results(&self, unit: Unit, mut results: Object) -> Object {
        self.cover_outputs(unit, &mut results);
        self.state.mask.view().of(&results)
    }

    /// The id of an event is no secret, and the commit that makes it must find it in the log.
    pub(super) fn covers(&self, unit: Unit, output: &str) -> bool {
        let node = &self.plan.nodes[unit.node];
        !matches!(node.step, Step::Publish(_))
            && node.sensitive.covers(unit.pass.map_or(output, |_| "results"))
    }

    fn failed_step(&self, fact: &Fact) -> Option<Unit> {
        let failed = match fact {
            Fact::Ending(ending) => ending.failed.as_ref()?,
            Fact::RunFailed(failed) => failed,
            _ => return None,
        };
        self.plan.unit_named(failed.failed_node_id.as_deref()?)
    }

    /// Takes a sensitive step's own data out whole, whatever it is. Returns whether there was any.
    fn cover(&self, unit: Unit, fact: &mut Fact) -> bool {
        let redact = |value: &mut Value| *value = REDACTED.into();
        match fact {
            // What stands in for a large loop's results holds only counts.
            Fact::NodeCompleted(_) if self.state.nodes[unit.node].withheld.is_some() => false,
            Fact::NodeCompleted(completed) => self.cover_outputs(unit, &mut completed.outputs),
            Fact::Withheld(kept) => {
                kept.outputs.as_mut().is_some_and(|outputs| self.cover_outputs(unit, outputs))
            }
            Fact::PassCompleted(pass) => {
                let collected = pass.collected.as_mut().filter(|_| self.covers(unit, "results"));
                collected.map(redact).is_some() | self.cover_outputs(unit, &mut pass.outputs)
            }
            Fact::NodeFailed(NodeFailed { error, .. })
            | Fact::NodeRetried(NodeRetried { last_error: error, .. })
            | Fact::RunFailed(RunFailed { error, .. }) => !drop_quotes(error).is_empty(),
            Fact::Ending(ending) => ending
                .failed
                .as_mut()
                .is_some_and(|failed| !drop_quotes(&mut failed.error).is_empty()),
            Fact::InterruptResolved(resolved) => {
                let answers = [
                    &mut resolved.resume_value,
                    &mut resolved.refine_feedback,
                    &mut resolved.edited_artifact_data,
                ];
                answers.into_iter().filter_map(Option::take).count() > 0
            }
            Fact::Vote(vote) => {
                vote.edited.iter_mut().chain(&mut vote.feedback).map(redact).count() > 0
            }
            Fact::EarlyCallback(early) => {
                redact(&mut early.payload);
                true
            }
            _ => false,
        }
    }

    fn cover_outputs(&self, unit: Unit, outputs: &mut Object) -> bool {
        let covered = outputs.iter_mut().filter(|(name, _)| self.covers(unit, name));
        covered.map(|(_, output)| *output = REDACTED.into()).count() > 0
    }
}

/// Masks each part of a fact that can hold a run's data, and returns whether anything changed.
fn mask(view: View, fact: &mut Fact) -> bool {
    match fact {
        Fact::RunStarted(started) => {
            view.hide(&mut started.inputs) | view.hide(&mut started.metadata)
        }
        Fact::RunCompleted(completed) => view.hide(&mut completed.outputs),
        Fact::RunFailed(failed) => view.hide(&mut failed.error),
        Fact::Ending(ending) => {
            ending.failed.as_mut().is_some_and(|failed| view.hide(&mut failed.error))
        }
        Fact::NodeCompleted(completed) => view.hide(&mut completed.outputs),
        Fact::NodeFailed(failed) => view.hide(&mut failed.error),
        Fact::NodeRetried(retried) => view.hide(&mut retried.last_error),
        Fact::Withheld(kept) => view.hide(&mut kept.outputs),
        Fact::PassCompleted(pass) => view.hide(&mut pass.outputs) | view.hide(&mut pass.collected),
        Fact::LoopBegan(terms) => {
            // A reference can hold values too, and would be no reference once they were masked.
            let holds_masked =
                |reference: &mut _| view.hide(&mut throughline_json::to_value(reference));
            view.hide(&mut terms.items) | terms.items_at.take_if(holds_masked).is_some()
        }
        Fact::ChannelWritten(written) => view.hide(&mut written.value),
        Fact::VariableChanged(change) => view.hide(&mut change.next),
        Fact::InterruptRequested(request) => mask_request(view, &mut request.data),
        Fact::InterruptResolved(resolved) => {
            view.hide(&mut resolved.resume_value)
                | view.hide(&mut resolved.refine_feedback)
                | view.hide(&mut resolved.edited_artifact_data)
        }
        Fact::Vote(vote) => view.hide(&mut vote.edited) | view.hide(&mut vote.feedback),
        Fact::EarlyCallback(early) => view.hide(&mut early.payload),
        Fact::LogAppended(line) => view.hide(&mut line.message) | view.hide(&mut line.fields),
        // The text was masked as a stream, since a value can lie across two chunks.
        Fact::OutputChunk(chunk) => view.hide(&mut chunk.meta),
        Fact::ProviderUsage(usage) => view.hide(&mut usage.model),
        Fact::Queued(queued) => view.hide(&mut queued.key),
        Fact::Vars(read) => view.hide(&mut read.vars),
        // These hold only what the host, the author or an operator said.
        Fact::RunCancelled(_)
        | Fact::RunPaused(_)
        | Fact::RunResumed(_)
        | Fact::WorkflowRestored(_)
        | Fact::NodeStarted(_)
        | Fact::NodeSkipped(_)
        | Fact::NodeCancelled(_)
        | Fact::NodeDispatched(_)
        | Fact::NodeSuspended(_)
        | Fact::NodeResumed(_)
        | Fact::CompensationRequested(_)
        | Fact::CompensationStarted(_)
        | Fact::CompensationCompleted(_)
        | Fact::CompensationFailed(_)
        | Fact::WorkflowLoopbackLimit(_)
        | Fact::ReplayDiverged(_)
        | Fact::CapBreached(_)
        | Fact::Configured(_)
        | Fact::SleepSet(_)
        | Fact::CallLost(_)
        | Fact::ChildOf(_)
        | Fact::ChildEnded(_)
        | Fact::ErrandsRun(_)
        | Fact::Forked(_)
        | Fact::Reopened(_)
        | Fact::RetriedAs(_)
        | Fact::Restarted(_)
        | Fact::Scoped(_)
        | Fact::SpentElsewhere(_)
        | Fact::Undecided(_)
        | Fact::Admitted(_)
        | Fact::Unstartable(_)
        | Fact::Draining(_)
        | Fact::PassStarted(_)
        | Fact::Deferred(_)
        | Fact::Dispatched(_)
        | Fact::Recalled(_)
        | Fact::ReportWanted(_)
        | Fact::VoteStruck(_)
        | Fact::AlsoStartedBy(_)
        | Fact::KeysShared(_)
        | Fact::CallbackRenewed(_)
        | Fact::SecretsRead(_) => false,
    }
}

/// It must stay answerable, so of a question only the text is masked.
fn mask_request(view: View, data: &mut Value) -> bool {
    let Some(members) = data.as_object_mut() else { return view.hide(data) };
    let shown = members.iter_mut().filter(|(name, _)| !TERMS.contains(&name.as_str()));
    let texts = shown.flat_map(|(name, member)| match name == "questions" && member.is_array() {
        true => Vec::from_iter(
            member
                .as_array_mut()
                .into_iter()
                .flatten()
                .filter_map(|question| question.get_mut("question")),
        ),
        false => vec![member],
    });
    texts.fold(false, |has_changed, text| view.hide(text) | has_changed)
}

/// Takes out what a failure quotes, and returns that. A message gives what a script, a person, a
/// model or a child said after its first colon.
pub(super) fn drop_quotes(error: &mut Failure) -> Vec<Value> {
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
