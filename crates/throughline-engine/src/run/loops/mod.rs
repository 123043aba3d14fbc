//! `for_each` and `repeat`. Each pass is one of the step's [children](super::children). A loop
//! decides which pass starts next, what that pass can read, and what the step's outputs are.

pub(super) mod results;
pub(super) mod state;

use throughline_expr::{Budget, ExprError};
use throughline_json::reference::Reference;
use throughline_json::{self as json, Array, Object, Value, json};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use self::state::LoopState;
use crate::limits::{MAX_LOOP_BYTES, MAX_PASSES};
use crate::plan::{Loop, Node, NodeIndex};
use crate::run::children::{self, Children};
use crate::run::decision::check_size;
use crate::run::log::{ChildIndex, LoopBegan};
use crate::run::{DecisionBuilder, NodeState, Run, RunScope, TaskId};
use crate::steps::api::expression_failure;

/// Items up to this size are logged whole. Larger ones are logged as a reference to where the log
/// already has them.
const REFERRED_BYTES: usize = 4 << 10;

enum Next {
    Start(ChildIndex),
    Wait,
    Complete(Object),
}

/// What the expressions of one pass can read.
pub(crate) struct Pass<'a> {
    pub index: ChildIndex,
    pub item: Option<&'a Value>,
    pub result: Option<&'a Value>,
    pub previous: Option<&'a Value>,
}

impl Node {
    /// Whether the step does its work through children.
    pub(crate) fn has_children(&self) -> bool {
        self.looping.is_some()
    }

    /// Whether a child's failure is a result like any other, which a retry of the run keeps.
    pub(crate) fn tolerates_failed_children(&self) -> bool {
        matches!(self.looping.as_deref(), Some(Loop::ForEach { continues_on_error: true, .. }))
    }
}

impl NodeState {
    /// The state and the passes of a loop that has begun.
    pub(crate) fn as_loop(&self) -> Option<(&LoopState, &Children)> {
        self.looping.as_deref().zip(self.children.as_deref())
    }
}

impl Run {
    /// `None` unless the task is a pass.
    pub(crate) fn pass(&self, task: TaskId) -> Option<Pass<'_>> {
        let (index, (state, passes)) = (task.child?, self.state.nodes[task.node].as_loop()?);
        Some(Pass {
            index,
            item: state.items.get(index as usize),
            result: passes.result(index),
            previous: index.checked_sub(1).and_then(|before| passes.results.get(before as usize)),
        })
    }

    /// The loop's items, or `None` if the record refers to a value that the run does not have.
    pub(crate) fn items_of(&self, began: &LoopBegan) -> Option<Array> {
        match &began.items_at {
            Some(reference) => json::from_value(&reference.resolve(&logged_values(self))?).ok(),
            None => Some(began.items.clone().unwrap_or_default()),
        }
    }

    /// When a `repeat` that is between passes starts its next one.
    pub(crate) fn next_pass_at(&self, node: NodeIndex) -> Option<Timestamp> {
        let (_, passes) = self.state.nodes[node].as_loop()?;
        let Some(Loop::Repeat { delay, .. }) = self.plan.nodes[node].looping.as_deref() else {
            return None;
        };
        let is_between = passes.active.is_empty() && !passes.results.is_empty();
        is_between.then(|| passes.last_settled_at + *delay)
    }

    /// Whether the step is a loop that will fail as soon as its active passes allow.
    pub(crate) fn is_failing_loop(&self, node: NodeIndex) -> bool {
        let begun = self.state.nodes[node].as_loop().zip(self.plan.nodes[node].looping.as_deref());
        begun.is_some_and(|((state, passes), looping)| state.failure(passes, looping).is_some())
    }
}

/// The values that the log already holds, which a loop's items can refer to.
fn logged_values(run: &Run) -> Value {
    let steps = run.plan.nodes.iter().enumerate();
    let steps = steps
        .filter_map(|(index, node)| Some((node.id.as_str(), run.phase(index).outputs()?.clone())));
    json!({"inputs": run.variables(), "steps": Value::from_iter(steps)})
}

fn next_in_loop(
    run: &Run,
    node: NodeIndex,
    looping: &Loop,
    now: Timestamp,
    budget: &mut Budget,
) -> Result<Next, Failure> {
    let Some((state, passes)) = run.state.nodes[node].as_loop() else { return Ok(Next::Wait) };
    if let Some(failure) = state.failure(passes, looping) {
        return if run.awaits_outcome(node) { Ok(Next::Wait) } else { Err(failure) };
    }
    if passes.active.len() >= state.concurrency as usize {
        return Ok(Next::Wait);
    }
    let next = passes.started();
    let wants_more = match looping {
        Loop::Repeat { condition: Some(condition), .. } if next > 0 => condition
            .test(&RunScope::of_task(run, TaskId::child(node, next)), budget)
            .map_err(expression_failure("repeat.while"))?,
        _ => next < state.limit,
    };
    match wants_more {
        true if next >= state.limit => {
            let message = format!("`repeat.while` still holds after {next} passes");
            let code = ErrorCode::LoopLimitExceeded;
            Err(Failure::permanent(code, "repeat-max", message).with("limit", next))
        }
        true if run.next_pass_at(node).is_some_and(|due| due > now) => Ok(Next::Wait),
        true => Ok(Next::Start(next)),
        false if passes.active.is_empty() => {
            Ok(Next::Complete(state.outputs(passes, &run.plan.nodes[node])))
        }
        false => Ok(Next::Wait),
    }
}

/// Logs the loop's bounds and items, so that nothing which happens later changes them.
pub(crate) fn begin_loop(
    builder: &mut DecisionBuilder,
    node: NodeIndex,
    looping: &Loop,
) -> Result<(), Failure> {
    let task = TaskId::step(node);
    let mut began = builder
        .evaluate(|run, budget| evaluate_bounds(looping, &RunScope::of_task(run, task), budget))?;
    if let Some(items) = began.items.clone().map(Value::Array) {
        const WHAT: &str = "the list of items";
        let depths = items.as_array().into_iter().flatten().map(Value::depth);
        let size = match depths.max().filter(|depth| *depth > json::MAX_DEPTH) {
            Some(_) => json::storable_size(&items),
            None => Ok(items.size()),
        };
        if check_size(MAX_LOOP_BYTES, WHAT, size)? > REFERRED_BYTES
            && let reference @ (Reference::At(_) | Reference::Items(_)) =
                Reference::to(&items, &logged_values(builder.run))
        {
            (began.items, began.items_at) = (None, Some(reference));
        }
        builder.check_room(WHAT, began.items.as_ref().map_or(0, Array::size))?;
    }
    builder.log_at(task, began);
    Ok(())
}

/// Starts the passes that are due, and ends the loop if none is left. Returns whether it moved.
pub(crate) fn advance_loop(builder: &mut DecisionBuilder, node: NodeIndex, looping: &Loop) -> bool {
    let (step, now, logged) = (TaskId::step(node), builder.now, builder.run.state.log_bytes);
    children::retry_due_children(builder, node);
    loop {
        let moved = builder.run.state.log_bytes > logged;
        match builder.evaluate(|run, budget| next_in_loop(run, node, looping, now, budget)) {
            Ok(Next::Start(_)) if moved && builder.should_yield() => builder.has_yielded = true,
            Ok(Next::Start(pass)) => {
                children::start_child(builder, node, pass);
                continue;
            }
            Ok(Next::Wait) => return moved,
            Ok(Next::Complete(outputs)) => builder.complete_task(step, outputs),
            Err(failure) => builder.fail_task(step, failure),
        }
        return true;
    }
}

fn evaluate_bounds(
    looping: &Loop,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<LoopBegan, Failure> {
    let over = |items: Array, concurrency| LoopBegan {
        limit: items.len() as u32,
        concurrency,
        items: Some(items),
        items_at: None,
    };
    match looping {
        Loop::ForEach { items, concurrency, .. } => {
            let items = items.render_shared(scope, budget).and_then(list_of_items);
            let items = items.map_err(expression_failure("for_each"))?;
            let concurrency = concurrency.resolve(scope, budget);
            Ok(over(items, concurrency.map_err(expression_failure("concurrency"))?.0))
        }
        Loop::Repeat { max, .. } => {
            let limit = max.resolve(scope, budget).map_err(expression_failure("repeat.max"))?.0;
            Ok(LoopBegan { limit, concurrency: 1, items: None, items_at: None })
        }
        Loop::Undo { owner } => {
            let passes = scope.run.own_effects(*owner).rev().filter_map(|task| task.child);
            Ok(over(passes.collect(), 1))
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
