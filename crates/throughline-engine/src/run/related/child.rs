//! The child run's side of a `workflow` step: how it is started, and the report of its end.

use std::collections::BTreeSet;
use std::sync::Arc;

use throughline_json::{self as json, Object, Value};
use throughline_protocol::{ApiError, Failure, Owner, Position, RunId, RunStatus, Timestamp};

use crate::plan::Plan;
use crate::run::interrupts::starters;
use crate::run::lifecycle::create;
use crate::run::log::{Configured, ParentLink, SideEffect};
use crate::run::related::budget::check_model_options;
use crate::run::{Decision, DecisionBuilder, MaskedValues, Run, RunOptions};
use crate::trigger::Chain;

/// The run that a `workflow` step asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct ChildRunRequest {
    pub workflow_id: String,
    pub inputs: Object,
    /// The values that the child run must mask, since its parent does.
    pub(crate) hidden: MaskedValues,
    /// The vars that the child's workflow names. The host fills them in.
    pub vars: Object,
    /// Where the feed ends, if the child watches for events. The host fills it in.
    pub events_after: Position,
    pub owner: Owner,
    pub co_starters: BTreeSet<String>,
    pub link: ParentLink,
    /// The limits that the child inherits.
    pub(crate) configurable: Option<Value>,
    pub chain: Chain,
    /// In a retry, the child run that the step had before, whose work must not be done again.
    pub predecessor: Option<RunId>,
}

#[derive(Clone, Debug)]
pub enum ChildRunStart {
    /// A new run, which commits together with the decision that takes this result.
    New(RunId),
    /// The predecessor has completed, so no new run is needed.
    Completed(Box<ChildRunReport>),
}

/// How a run ended, for its parent.
#[derive(Clone, Debug)]
pub struct ChildRunReport {
    pub id: RunId,
    pub status: RunStatus,
    pub(crate) outputs: Object,
    /// The values that the parent must mask, since its child run does.
    pub(crate) hidden: MaskedValues,
    pub(crate) variables: Value,
    pub(crate) error: Option<Failure>,
    pub(crate) skipped_terminals: Option<Vec<String>>,
    pub(crate) side_effect: SideEffect,
}

impl ChildRunReport {
    /// A copy that does not keep the child run's whole log in memory.
    pub fn detached(&self) -> Self {
        let (outputs, variables) = (self.outputs.detached(), self.variables.detached());
        Self { outputs, variables, ..self.clone() }
    }

    pub(crate) fn size(&self) -> usize {
        self.outputs.size() + self.variables.size() + self.hidden.size()
    }
}

impl Run {
    /// Begins a child run, which starts no step before its first [tick](crate::run::Input::Tick).
    pub fn start_child(
        id: RunId,
        plan: Arc<Plan>,
        request: &ChildRunRequest,
        now: Timestamp,
    ) -> Result<(Self, Decision), ApiError> {
        let mut run = Self::empty(id, plan);
        let mut builder = DecisionBuilder::new(&mut run, now);
        let options = RunOptions {
            inputs: request.inputs.clone(),
            metadata: request.chain.as_metadata(),
            vars: request.vars.clone(),
            events_after: request.events_after,
            hidden: request.hidden.clone(),
            ..RunOptions::default()
        };
        create::log_opening(&mut builder, request.owner.clone(), options)?;
        // Inherited limits are not checked against the child's `configurableSchema`.
        if let Some(configurable) = request.configurable.clone() {
            check_model_options(&builder.plan, &configurable)?;
            builder.log(Configured { configurable });
        }
        builder.log(request.link.clone());
        starters::add_starters(&mut builder, request.co_starters.clone());
        let decision = builder.yield_to_tick();
        Ok((run, decision))
    }

    /// How the run ended, or `None` while it is live.
    pub fn report(&self) -> Option<ChildRunReport> {
        let (end, completion) = (self.state.end.as_ref()?, self.state.lineage.completion.as_ref());
        let outputs = completion.map(|done| done.outputs.clone()).unwrap_or_default();
        let hidden = (!self.state.mask.is_empty()).then(|| {
            let view = self.state.mask.view();
            let mut hidden = self.hidden_in(view, [&outputs.clone().into(), self.variables()]);
            hidden.fetched.extend(view.of_errors().hidden_in(&json::to_value(&end.error)));
            hidden
        });
        Some(ChildRunReport {
            id: self.id.clone(),
            status: end.status,
            outputs,
            hidden: hidden.unwrap_or_default(),
            variables: self.variables().clone(),
            error: end.error.as_ref().map(Failure::without_retryable),
            skipped_terminals: completion.and_then(|done| done.skipped_terminals.clone()),
            side_effect: completion
                .map_or_else(|| self.remaining_side_effect(), |_| SideEffect::Possible),
        })
    }
}
