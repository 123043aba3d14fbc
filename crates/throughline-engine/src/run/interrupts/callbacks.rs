//! Callbacks. A wait's URL is good from the start of the run, so what comes early is kept for it.
//! So is what comes after a failure, for the wait that a retry will begin.

use throughline_expr::values_equal;
use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ApiError, ErrorCode, InterruptKind, RunId, RunStatus, Subject};

use crate::limits::{MAX_EARLY_CALLBACKS, MAX_OUTPUT_BYTES};
use crate::plan::NodeIndex;
use crate::run::decision::DecisionBuilder;
use crate::run::input::{Input, Resolution};
use crate::run::log::{EarlyCallback, TaskId};
use crate::run::state::{Phase, Run};
use crate::steps::Step;
use crate::steps::api::{check_schema, invalid_answer};

/// No step's id has one.
const ROUND_SEPARATOR: char = '@';

impl Run {
    /// The URL of each wait that has one, by step id.
    pub(crate) fn callback_urls(&self, run: &RunId) -> Object {
        let urls = self.plan.callbacks.iter().filter_map(|&node| {
            let url = self.callback_url(run, node, self.state.nodes[node].callback_round)?;
            Some((self.plan.nodes[node].id.clone(), Value::from(url)))
        });
        urls.collect()
    }

    pub(crate) fn callback_url(&self, run: &RunId, wait: NodeIndex, round: u32) -> Option<String> {
        let (links, id) = (self.plan.links.as_ref()?, &self.plan.nodes[wait].id);
        Some(match round {
            0 => links.to_callback(run, id),
            _ => links.to_callback(run, &format!("{id}{ROUND_SEPARATOR}{round}")),
        })
    }

    /// The wait that a callback's token names, unless that is of an earlier round.
    fn callback_target(&self, name: &str) -> Result<NodeIndex, ApiError> {
        let (id, round) = name.split_once(ROUND_SEPARATOR).unwrap_or((name, "0"));
        let node = self.plan.index_by_id.get(id).copied();
        let node = node.filter(|node| self.plan.callbacks.contains(node));
        let node = node.ok_or_else(|| ApiError::not_found("the step takes no callback"))?;
        if round.parse() != Ok(self.state.nodes[node].callback_round) {
            let message = "the work was sent back, and this URL is of an earlier round";
            return Err(ApiError::new(ErrorCode::InterruptAlreadyResolved, message));
        }
        Ok(node)
    }

    /// Whether the wait has yet to begin, here or in a retry.
    fn will_wait(&self, node: NodeIndex) -> bool {
        let has_yet_to_begin =
            matches!(self.state.nodes[node].task.phase, Phase::Pending | Phase::Interrupted);
        (has_yet_to_begin || self.was_aborted(node)) && self.can_continue()
    }

    /// Whether a callback to this step would be kept, and not judged now.
    pub fn keeps_callbacks(&self, node_id: &str) -> bool {
        self.callback_target(node_id).is_ok_and(|node| self.will_wait(node))
    }

    /// The wait that an answer is an event for. A link is good for one interrupt alone.
    fn wait_for(&self, resolution: &Resolution) -> Option<NodeIndex> {
        let node = *self.plan.index_by_id.get(&resolution.node_id)?;
        let planned = &self.plan.nodes[node];
        let Step::Interrupt(wait) = &planned.step else { return None };
        let is_event = wait.kind == InterruptKind::ExternalEvent && planned.looping.is_none();
        (is_event && resolution.interrupt_id.is_none()).then_some(node)
    }

    /// The retry that an input belongs to, now that this run has no use for it.
    pub fn successor_for(&self, input: &Input) -> Option<&RunId> {
        self.retried_as().filter(|_| match input {
            Input::Resolve(resolution) => self.wait_for(resolution).is_some(),
            other => matches!(other, Input::Callback { .. }),
        })
    }
}

impl DecisionBuilder<'_> {
    /// Senders repeat themselves, so a payload that was already taken is accepted again.
    pub(crate) fn handle_callback(&mut self, name: &str, payload: &Value) -> Result<(), ApiError> {
        let node = self.run.callback_target(name)?;
        let is_repeat = |earlier: &Value| values_equal(earlier, payload);
        match &self.run.state.nodes[node].task.phase {
            Phase::Completed(outputs) if outputs.get("payload").is_some_and(is_repeat) => Ok(()),
            _ if self.run.will_wait(node) => self.keep_callback(node, payload, None),
            Phase::Pending => {
                Err(ApiError::new(ErrorCode::InterruptAlreadyResolved, "the run waits no longer"))
            }
            _ => self.resolve(&resolution(&self.node_id(TaskId::step(node)), payload, None)),
        }
    }

    /// An event that a failure has overtaken is kept like a callback. OpenWOP has it refused after
    /// a cancellation, and after the wait's own timeout.
    pub(crate) fn handle_resolution(&mut self, answer: &Resolution) -> Result<(), ApiError> {
        let has_failed = self.run.status() == RunStatus::Failed || self.run.failure().is_some();
        let is_overtaken = |node: &NodeIndex| match self.run.state.nodes[*node].task.phase {
            Phase::Pending | Phase::Cancelled => has_failed,
            Phase::Interrupted => true,
            _ => false,
        };
        let waiting = self.run.wait_for(answer).filter(is_overtaken);
        let Some(node) = waiting.filter(|node| self.run.will_wait(*node)) else {
            return self.resolve(answer);
        };
        let payload = answer.value.get("eventPayload").unwrap_or(&answer.value);
        self.keep_callback(node, payload, answer.by.clone())
    }

    /// Gives a retry what its source has kept since it ended.
    pub(crate) fn inherit_callbacks(&mut self, source: &Run) {
        for (node, state) in source.state.nodes.iter().enumerate() {
            let inherited = self.run.state.nodes[node].early_callbacks.len();
            for early in state.early_callbacks.iter().skip(inherited) {
                self.log_at(TaskId::step(node), early.clone());
            }
        }
    }

    fn keep_callback(
        &mut self,
        node: NodeIndex,
        payload: &Value,
        by: Option<Subject>,
    ) -> Result<(), ApiError> {
        let size = json::storable_size(payload)
            .map_err(|fault| invalid_answer(format!("the event {fault}")))?;
        if let Step::Interrupt(wait) = &self.plan.nodes[node].step {
            check_schema(wait.resume_schema.as_ref(), "the event", payload)?;
        }
        let kept = &self.run.state.nodes[node].early_callbacks;
        if kept.iter().any(|early| values_equal(&early.payload, payload)) {
            return Ok(());
        }
        let bytes = size + kept.iter().map(|early| early.payload.size()).sum::<usize>();
        if kept.len() >= MAX_EARLY_CALLBACKS || bytes > MAX_OUTPUT_BYTES {
            let message =
                "no more callbacks can be kept until the wait begins; send it again later";
            let conflict = ApiError::new(ErrorCode::RunStateConflict, message);
            return Err(conflict.with("runStatus", self.run.status().as_str()));
        }
        self.log_at(TaskId::step(node), EarlyCallback { payload: payload.clone(), by });
        Ok(())
    }

    /// Ends a wait that has just begun, with the first kept callback that it awaits.
    pub(crate) fn use_early_callback(&mut self, task: TaskId) {
        let id = self.node_id(task);
        for EarlyCallback { payload, by } in self.run.state.nodes[task.node].early_callbacks.clone()
        {
            if self.resolve(&resolution(&id, &payload, by)).is_ok() {
                return;
            }
        }
    }
}

fn resolution(node_id: &str, payload: &Value, by: Option<Subject>) -> Resolution {
    let value = json!({"eventPayload": payload});
    Resolution { node_id: node_id.to_owned(), value, by, ..Resolution::default() }
}
