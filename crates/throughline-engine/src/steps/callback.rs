//! Callbacks. A wait's URL is good from the start of the run, so what comes early is kept for it.

use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ApiError, ErrorCode, RunId};

use super::interrupt::{check_schema, invalid_value};
use crate::expr::values_equal;
use crate::plan::{NodeIndex, Step};
use crate::run::facts::EarlyCallback;
use crate::run::limits::{MAX_EARLY_CALLBACKS, MAX_OUTPUT_BYTES};
use crate::run::state::Phase;
use crate::run::turn::Turn;
use crate::run::{Resolution, Run, Unit};

impl Run {
    /// The URL of each wait that has one, by step id.
    pub(crate) fn callback_urls(&self, run: &RunId) -> Object {
        let flow = &self.plan.flow;
        let Some(links) = &flow.links else { return Object::new() };
        let ids = flow.callbacks.iter().map(|node| &self.plan.nodes[*node].id);
        ids.map(|id| (id.clone(), links.to_callback(run, id).into())).collect()
    }
}

impl Turn<'_> {
    /// Senders repeat themselves, so a payload that was already taken is accepted again.
    pub(crate) fn take_callback(&mut self, id: &str, payload: &Value) -> Result<(), ApiError> {
        let node = self.plan.index_by_id.get(id).copied();
        let node = node.filter(|node| self.plan.flow.callbacks.contains(node));
        let node = node.ok_or_else(|| ApiError::not_found("the step takes no callback"))?;
        let state = &self.run.state.nodes[node];
        let is_repeat = |earlier: &Value| values_equal(earlier, payload);
        match &state.work.phase {
            Phase::Completed(outputs) if outputs.get("payload").is_some_and(is_repeat) => Ok(()),
            Phase::Pending if self.is_ending() => {
                Err(ApiError::new(ErrorCode::InterruptAlreadyResolved, "the run waits no longer"))
            }
            Phase::Pending if state.early_callbacks.iter().any(is_repeat) => Ok(()),
            Phase::Pending => self.keep_callback(node, payload),
            _ => self.resolve(&resolution(id, payload)),
        }
    }

    fn keep_callback(&mut self, node: NodeIndex, payload: &Value) -> Result<(), ApiError> {
        let size = json::storable_size(payload)
            .map_err(|fault| invalid_value(format!("the event {fault}")))?;
        if let Step::Interrupt(wait) = &self.plan.nodes[node].step {
            check_schema(wait.resume_schema.as_ref(), "the event", payload)?;
        }
        let kept = &self.run.state.nodes[node].early_callbacks;
        let bytes = size + kept.iter().flat_map(json::storable_size).sum::<usize>();
        if kept.len() >= MAX_EARLY_CALLBACKS || bytes > MAX_OUTPUT_BYTES {
            let message =
                "no more callbacks can be kept until the wait begins; send it again later";
            let conflict = ApiError::new(ErrorCode::RunStateConflict, message);
            return Err(conflict.with("runStatus", self.run.status().as_str()));
        }
        self.log_at(Unit::whole(node), EarlyCallback { payload: payload.clone() });
        Ok(())
    }

    /// Ends a wait that has just begun, with the first kept callback that it awaits.
    pub(super) fn use_early_callback(&mut self, unit: Unit) {
        let id = self.node_id(unit);
        for payload in self.run.state.nodes[unit.node].early_callbacks.clone() {
            if self.resolve(&resolution(&id, &payload)).is_ok() {
                return;
            }
        }
    }
}

fn resolution(node_id: &str, payload: &Value) -> Resolution {
    let value = json!({"eventPayload": payload});
    Resolution { node_id: node_id.to_owned(), interrupt_id: None, value, by: None }
}
