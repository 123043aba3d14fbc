//! `for_each` and `repeat`. A decision looks only at the passes under way, so a loop's cost grows
//! in line with its length.
//!
//! A pass that goes well leaves only private records. Whatever else it has to say, such as a
//! retry, a failure or a question, is an event under its own id.

use throughline_expr::{Budget, ExprError};
use throughline_json::reference::Reference;
use throughline_json::{self as json, Array, Object, Value, json};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use super::TaskId;
use super::decision::{DecisionBuilder, check_size};
use super::limits::{MAX_LOOP_BYTES, MAX_PASSES};
use super::payloads::{ChildStarted, LoopBegan};
use super::scope::{RunScope, expression_failure};
use super::state::{Phase, Run};
use crate::plan::{Loop, NodeIndex};

/// Fewer items are logged whole, which is quicker than finding where they came from.
const REFERRED_BYTES: usize = 4 << 10;

enum Next {
    Start(u32),
    Wait,
    Complete(Object),
}

impl Run {
    /// What a loop's items can refer to.
    fn logged_values(&self) -> Value {
        let steps = self.plan.nodes.iter().zip(&self.state.nodes).filter_map(|(node, state)| {
            let Phase::Completed(outputs) = &state.task.phase else { return None };
            Some((node.id.as_str(), outputs.clone()))
        });
        json!({"inputs": self.variables(), "steps": Value::from_iter(steps)})
    }

    /// Nothing if the terms refer to what the run does not have.
    pub(super) fn items_of(&self, terms: &LoopBegan) -> Option<Array> {
        match &terms.items_at {
            Some(reference) => json::from_value(&reference.resolve(&self.logged_values())?).ok(),
            None => Some(terms.items.clone().unwrap_or_default()),
        }
    }

    /// When a `repeat` that is between passes starts its next one.
    pub(super) fn next_pass_at(&self, node: NodeIndex) -> Option<Timestamp> {
        let passes = self.state.nodes[node].passes.as_ref()?;
        let Some(Loop::Repeat { delay, .. }) = self.plan.nodes[node].looping.as_deref() else {
            return None;
        };
        let is_between = passes.under_way.is_empty() && !passes.results.is_empty();
        is_between.then(|| passes.last_ended_at + *delay)
    }

    pub(super) fn has_failed_pass(&self, node: NodeIndex) -> bool {
        let passes = self.state.nodes[node].passes.as_ref();
        let looping = self.plan.nodes[node].looping.as_deref();
        passes.zip(looping).is_some_and(|(passes, looping)| passes.fault(looping).is_some())
    }

    fn next_in_loop(
        &self,
        node: NodeIndex,
        looping: &Loop,
        now: Timestamp,
        budget: &mut Budget,
    ) -> Result<Next, Failure> {
        let Some(passes) = &self.state.nodes[node].passes else { return Ok(Next::Wait) };
        if let Some(failure) = passes.fault(looping) {
            return if self.awaits_outcome(node) { Ok(Next::Wait) } else { Err(failure) };
        }
        if passes.under_way.len() >= passes.concurrency as usize {
            return Ok(Next::Wait);
        }
        let next = passes.started();
        let wants_more = match looping {
            Loop::Repeat { condition: Some(condition), .. } if next > 0 => condition
                .test(&RunScope::of_task(self, TaskId::child(node, next)), budget)
                .map_err(expression_failure("repeat.while"))?,
            _ => next < passes.limit,
        };
        match wants_more {
            true if next >= passes.limit => {
                let message = format!("`repeat.while` still holds after {next} passes");
                let code = ErrorCode::LoopLimitExceeded;
                Err(Failure::permanent(code, "repeat-max", message).with("limit", next))
            }
            true if self.next_pass_at(node).is_some_and(|due| due > now) => Ok(Next::Wait),
            true => Ok(Next::Start(next)),
            false if passes.under_way.is_empty() => {
                Ok(Next::Complete(passes.outputs(&self.plan.nodes[node])))
            }
            false => Ok(Next::Wait),
        }
    }
}

impl DecisionBuilder<'_> {
    /// The items are recorded, so that nothing which happens later changes them.
    pub(super) fn begin_loop(&mut self, node: NodeIndex, looping: &Loop) -> Result<(), Failure> {
        let task = TaskId::step(node);
        let mut began = self.in_step(task, |scope, budget| terms(looping, scope, budget))?;
        if let Some(items) = began.items.clone().map(Value::Array) {
            const WHAT: &str = "the list of items";
            let depths = items.as_array().into_iter().flatten().map(Value::depth);
            let size = match depths.max().filter(|depth| *depth > json::MAX_DEPTH) {
                Some(_) => json::storable_size(&items),
                None => Ok(items.size()),
            };
            if check_size(MAX_LOOP_BYTES, WHAT, size)? > REFERRED_BYTES
                && let reference @ (Reference::At(_) | Reference::Items(_)) =
                    Reference::to(&items, &self.run.logged_values())
            {
                (began.items, began.items_at) = (None, Some(reference));
            }
            self.check_room(WHAT, began.items.as_ref().map_or(0, Array::size))?;
        }
        self.log_at(task, began);
        Ok(())
    }

    /// Starts the passes that are due, and ends the loop if none is left. Returns whether it moved.
    pub(super) fn advance_loop(&mut self, node: NodeIndex, looping: &Loop) -> bool {
        let (whole, now, logged) = (TaskId::step(node), self.now, self.run.state.log_bytes);
        self.restart_passes(node);
        loop {
            let moved = self.run.state.log_bytes > logged;
            match self.evaluate(|run, budget| run.next_in_loop(node, looping, now, budget)) {
                Ok(Next::Start(_)) if moved && self.should_yield() => self.has_yielded = true,
                Ok(Next::Start(pass)) => {
                    self.start_pass(node, pass);
                    continue;
                }
                Ok(Next::Wait) => return moved,
                Ok(Next::Complete(outputs)) => self.complete_step(whole, outputs),
                Err(failure) => self.fail_step(whole, failure),
            }
            return true;
        }
    }

    /// A loop that is stopping makes again only the calls whose outcome it must know, and recalls
    /// the children of which it must.
    pub(super) fn restart_passes(&mut self, node: NodeIndex) {
        let is_stopping = self.run.is_stopping(node);
        if is_stopping && self.plan.awaits_cancelled_child_runs(node) {
            self.request_child_run_cancels(TaskId::step(node));
        }
        let passes = self.run.state.nodes[node].passes.iter().flat_map(|passes| &passes.under_way);
        let due = passes.filter(|(_, task_state)| {
            task_state.is_due(self.now)
                && (!is_stopping || self.run.must_ask_again(node, task_state))
        });
        for pass in Vec::from_iter(due.map(|(pass, _)| *pass)) {
            self.start_pass(node, pass);
        }
    }

    fn start_pass(&mut self, node: NodeIndex, pass: u32) {
        let task = TaskId::child(node, pass);
        self.count_child();
        self.log_at(task, ChildStarted {});
        if let Err(failure) = self.begin_task(task) {
            self.fail_step(task, failure);
        }
    }
}

fn terms(looping: &Loop, scope: &RunScope, budget: &mut Budget) -> Result<LoopBegan, Failure> {
    match looping {
        Loop::ForEach { items, concurrency, .. } => {
            let items = items.render_shared(scope, budget).and_then(list_of_items);
            let items = items.map_err(expression_failure("for_each"))?;
            let concurrency = concurrency.resolve(scope, budget);
            let concurrency = concurrency.map_err(expression_failure("concurrency"))?.0;
            Ok(LoopBegan {
                limit: items.len() as u32,
                concurrency,
                items: Some(items),
                items_at: None,
            })
        }
        Loop::Repeat { max, .. } => {
            let limit = max.resolve(scope, budget).map_err(expression_failure("repeat.max"))?.0;
            Ok(LoopBegan { limit, concurrency: 1, items: None, items_at: None })
        }
        Loop::Undo { owner } => {
            let passes = scope.run.own_effects(*owner).rev().filter_map(|task| task.child);
            let items = Array::from_iter(passes);
            Ok(LoopBegan {
                limit: items.len() as u32,
                concurrency: 1,
                items: Some(items),
                items_at: None,
            })
        }
    }
}

fn list_of_items(value: Value) -> Result<Array, ExprError> {
    let fault = match value {
        Value::Array(items) if items.len() <= MAX_PASSES as usize => return Ok(items),
        Value::Array(items) => {
            format!("expected at most {MAX_PASSES} items, found {}", items.len())
        }
        Value::Object(_) => "expected an array, found an object; use `| items`".to_owned(),
        other => format!("expected an array, found {}", json::kind(&other)),
    };
    Err(ExprError::new(fault))
}
