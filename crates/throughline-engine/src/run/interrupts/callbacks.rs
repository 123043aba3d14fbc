//! Callbacks to a wait's URL. The URL works from the start of the run, so a callback that comes
//! early is kept until the wait begins. One that comes after a failure is kept for the retry.

use throughline_json::{self as json, Object, Value, json, values_equal};
use throughline_protocol::{ApiError, ErrorCode, InterruptKind, RunId, RunStatus, Subject};

use crate::limits::{MAX_EARLY_CALLBACKS, MAX_OUTPUT_BYTES};
use crate::plan::NodeIndex;
use crate::run::log::EarlyCallback;
use crate::run::{DecisionBuilder, Input, Phase, Resolution, Run, TaskId};
use crate::steps::Step;
use crate::steps::api::{check_schema, invalid_answer};

/// Separates a step's id from its round in a callback's token. No id holds this character.
const ROUND_SEPARATOR: char = '@';

impl Run {
    /// Whether the workflow unpacks a `payload=<json>` form that is posted to the wait which a
    /// callback's token names, so that the host must not.
    pub fn unpacks_callback(&self, name: &str) -> bool {
        callback_target(self, name).is_ok_and(|node| self.plan.waits_for_forms.contains(&node))
    }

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

    /// Whether a callback to this step would be kept, and not judged now.
    pub fn keeps_callbacks(&self, node_id: &str) -> bool {
        callback_target(self, node_id).is_ok_and(|node| will_wait(self, node))
    }

    /// The retry to which an input should be forwarded, if this run has been retried.
    pub fn successor_for(&self, input: &Input) -> Option<&RunId> {
        self.retried_as().filter(|_| match input {
            Input::Resolve(resolution) => wait_for(self, resolution).is_some(),
            other => matches!(other, Input::Callback { .. }),
        })
    }
}

/// The wait that a callback's token names, unless that is of an earlier round.
fn callback_target(run: &Run, name: &str) -> Result<NodeIndex, ApiError> {
    let (id, round) = name.split_once(ROUND_SEPARATOR).unwrap_or((name, "0"));
    let node = run.plan.index_by_id.get(id).copied();
    let node = node.filter(|node| run.plan.callbacks.contains(node));
    let node = node.ok_or_else(|| ApiError::not_found("the step takes no callback"))?;
    if round.parse() != Ok(run.state.nodes[node].callback_round) {
        let message = "the work was sent back, and this URL is of an earlier round";
        return Err(ApiError::new(ErrorCode::InterruptAlreadyResolved, message));
    }
    Ok(node)
}

/// Whether the wait has yet to begin, here or in a retry.
fn will_wait(run: &Run, node: NodeIndex) -> bool {
    let has_yet_to_begin = matches!(run.phase(node), Phase::Pending | Phase::Interrupted);
    (has_yet_to_begin || run.was_aborted(node)) && run.can_continue()
}

/// The `wait_for_event` step that an answer is addressed to, unless the answer came through a link,
/// which is valid for one interrupt alone.
fn wait_for(run: &Run, resolution: &Resolution) -> Option<NodeIndex> {
    let node = *run.plan.index_by_id.get(&resolution.node_id)?;
    let planned = &run.plan.nodes[node];
    let Step::Interrupt(wait) = &planned.step else { return None };
    let is_event = wait.kind == InterruptKind::ExternalEvent && planned.looping.is_none();
    (is_event && resolution.interrupt_id.is_none()).then_some(node)
}

/// Senders repeat themselves, so a payload that was already taken is accepted again.
pub(crate) fn handle_callback(
    builder: &mut DecisionBuilder,
    name: &str,
    payload: &Value,
) -> Result<(), ApiError> {
    let node = callback_target(builder.run, name)?;
    let is_repeat = |earlier: &Value| values_equal(earlier, payload);
    match builder.run.phase(node) {
        Phase::Completed(outputs) if outputs.get("payload").is_some_and(is_repeat) => Ok(()),
        _ if will_wait(builder.run, node) => keep_callback(builder, node, payload, None),
        Phase::Pending => {
            Err(ApiError::new(ErrorCode::InterruptAlreadyResolved, "the run waits no longer"))
        }
        _ => super::resolve(builder, &resolution(&builder.plan.nodes[node].id, payload, None)),
    }
}

/// Resolves an interrupt. An event that comes after the run has failed is kept for a retry, like a
/// callback. OpenWOP requires a refusal after a cancellation, and after the wait's own timeout.
pub(crate) fn handle_resolution(
    builder: &mut DecisionBuilder,
    answer: &Resolution,
) -> Result<(), ApiError> {
    let has_failed = builder.run.status() == RunStatus::Failed || builder.run.failure().is_some();
    let is_overtaken = |node: &NodeIndex| match builder.run.phase(*node) {
        Phase::Pending | Phase::Cancelled => has_failed,
        Phase::Interrupted => true,
        _ => false,
    };
    let waiting = wait_for(builder.run, answer).filter(is_overtaken);
    let Some(node) = waiting.filter(|node| will_wait(builder.run, *node)) else {
        return super::resolve(builder, answer);
    };
    let payload = answer.value.get("eventPayload").unwrap_or(&answer.value);
    keep_callback(builder, node, payload, answer.by.clone())
}

/// Gives a retry what its source has kept since it ended.
pub(crate) fn inherit_callbacks(builder: &mut DecisionBuilder, source: &Run) {
    for (node, state) in source.state.nodes.iter().enumerate() {
        let inherited = builder.run.state.nodes[node].early_callbacks.len();
        for early in state.early_callbacks.iter().skip(inherited) {
            builder.log_at(TaskId::step(node), early.clone());
        }
    }
}

fn keep_callback(
    builder: &mut DecisionBuilder,
    node: NodeIndex,
    payload: &Value,
    by: Option<Subject>,
) -> Result<(), ApiError> {
    let size = json::storable_size(payload)
        .map_err(|fault| invalid_answer(format!("the event {fault}")))?;
    if let Step::Interrupt(wait) = &builder.plan.nodes[node].step {
        check_schema(wait.resume_schema.as_ref(), "the event", payload)?;
    }
    let kept = &builder.run.state.nodes[node].early_callbacks;
    if kept.iter().any(|early| values_equal(&early.payload, payload)) {
        return Ok(());
    }
    let bytes = size + kept.iter().map(|early| early.payload.size()).sum::<usize>();
    if kept.len() >= MAX_EARLY_CALLBACKS || bytes > MAX_OUTPUT_BYTES {
        let message = "no more callbacks can be kept until the wait begins; send it again later";
        return Err(builder.run.conflict(message));
    }
    builder.log_at(TaskId::step(node), EarlyCallback { payload: payload.clone(), by });
    Ok(())
}

/// Ends a wait that has just begun, with the first kept callback that it awaits.
pub(crate) fn use_early_callback(builder: &mut DecisionBuilder, task: TaskId) {
    let id = builder.node_id(task);
    for EarlyCallback { payload, by } in builder.run.state.nodes[task.node].early_callbacks.clone()
    {
        if super::resolve(builder, &resolution(&id, &payload, by)).is_ok() {
            return;
        }
    }
}

fn resolution(node_id: &str, payload: &Value, by: Option<Subject>) -> Resolution {
    let value = json!({"eventPayload": payload});
    Resolution { node_id: node_id.to_owned(), value, by, ..Resolution::default() }
}
