//! `for_each` and `repeat`. A decision looks only at the passes under way, so a loop's cost grows
//! in line with its length.
//!
//! A pass that goes well leaves only private records. Whatever else it has to say, such as a
//! retry, a failure or a question, is an event under its own id.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use throughline_protocol::json::{self, Object};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use super::Unit;
use super::facts::{Fact, LoopBegan, PassStarted};
use super::limits::{MAX_LOOP_BYTES, MAX_PASSES};
use super::scope::{RunScope, expression_failure};
use super::state::{Phase, Run, Work};
use super::turn::Turn;
use crate::expr::{Budget, ExprError};
use crate::plan::{Loop, NodeIndex};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passes {
    /// Empty for `repeat`.
    pub items: Vec<Value>,
    /// The most passes that there can be.
    limit: u32,
    concurrency: u32,
    pub under_way: BTreeMap<u32, Work>,
    /// One for each pass that has started; null until it completes.
    pub results: Vec<Value>,
    errors: BTreeMap<u32, Failure>,
    pub completed: u32,
    failed: u32,
    bytes: usize,
    last_ended_at: Timestamp,
}

/// How far a loop has come, as a snapshot shows it.
#[derive(Serialize)]
pub(super) struct Progress {
    completed: u32,
    failed: u32,
    suspended: usize,
}

impl Passes {
    pub fn new(LoopBegan { limit, concurrency, items }: LoopBegan) -> Self {
        Self { items: items.unwrap_or_default(), limit, concurrency, ..Self::default() }
    }

    pub fn started(&self) -> u32 {
        self.completed + self.failed + self.under_way.len() as u32
    }

    /// Takes in a fact that starts or ends a pass, and hands back any other.
    pub fn apply(&mut self, pass: u32, fact: Fact, size: usize, time: Timestamp) -> Option<Fact> {
        match fact {
            Fact::PassStarted(_) => {
                if pass as usize == self.results.len() {
                    self.results.push(Value::Null);
                    self.under_way.insert(pass, Work::default());
                }
                self.under_way.get_mut(&pass)?.start(time);
                return None;
            }
            Fact::PassCompleted(completed) => {
                *self.results.get_mut(pass as usize)? = completed.outputs.into();
                self.completed += 1;
            }
            Fact::NodeFailed(failed) => {
                self.errors.insert(pass, failed.error);
                self.failed += 1;
            }
            other => return Some(other),
        }
        self.under_way.remove(&pass);
        self.bytes += size;
        self.last_ended_at = time;
        None
    }

    /// Lets go of all but the counts, once the step has settled, and what undoing it would read.
    pub fn close(&mut self, may_be_undone: bool) {
        let Self { completed, failed, items, results, .. } = std::mem::take(self);
        (self.completed, self.failed) = (completed, failed);
        if may_be_undone {
            (self.items, self.results) = (items, results);
        }
    }

    pub(super) fn progress(&self) -> Progress {
        let is_suspended = |work: &&Work| matches!(work.phase, Phase::Suspended(_));
        let suspended = self.under_way.values().filter(is_suspended).count();
        Progress { completed: self.completed, failed: self.failed, suspended }
    }

    fn outputs(&self, looping: &Loop) -> Object {
        let mut outputs = Object::from_iter([("results".to_owned(), self.results.clone().into())]);
        if matches!(looping, Loop::ForEach { .. }) {
            let errors = self.errors.iter().map(|(index, error)| {
                json!({"index": index, "item": self.items.get(*index as usize), "error": error})
            });
            outputs.insert("errors".to_owned(), errors.collect());
        }
        outputs
    }

    /// Why the loop can go no further, if it cannot.
    fn fault(&self, looping: &Loop) -> Option<Failure> {
        if self.bytes > MAX_LOOP_BYTES {
            let message = format!("the loop's results have passed {} MiB", MAX_LOOP_BYTES >> 20);
            let failure =
                Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message);
            return Some(failure.with("completed", self.completed));
        }
        let noun = match looping {
            Loop::ForEach { continues_on_error: true, .. } => return None,
            Loop::ForEach { .. } => "item",
            Loop::Repeat { .. } => "pass",
            Loop::Undo { .. } => return self.fault_in_undoing(),
        };
        let (index, error) = self.errors.first_key_value()?;
        let message = format!("{noun} {index}: {}", error.message);
        Some(Failure { message, ..error.clone() }.with("index", *index))
    }

    /// Every pass is tried first. The failure then names the owner's passes that are not undone.
    fn fault_in_undoing(&self) -> Option<Failure> {
        const MOST_NAMED: usize = 100;
        let is_over = self.completed + self.failed == self.limit;
        let error = self.errors.values().next().filter(|_| is_over)?;
        let indexes = self.errors.keys().filter_map(|pass| self.items.get(*pass as usize).cloned());
        let (failed, all, cause) = (self.failed, self.limit, &error.message);
        let message = format!("{failed} of {all} passes were not undone; the first: {cause}");
        let indexes = Value::from_iter(indexes.take(MOST_NAMED));
        Some(Failure { message, ..error.clone() }.with("indexes", indexes))
    }
}

enum Next {
    Start(u32),
    Wait,
    Complete(Object),
}

impl Run {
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
                .test(&RunScope::of_unit(self, Unit::pass(node, next)), budget)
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
            false if passes.under_way.is_empty() => Ok(Next::Complete(passes.outputs(looping))),
            false => Ok(Next::Wait),
        }
    }
}

impl Turn<'_> {
    /// The items are recorded, so that nothing which happens later changes them.
    pub(super) fn begin_loop(&mut self, node: NodeIndex, looping: &Loop) -> Result<(), Failure> {
        let unit = Unit::whole(node);
        let began = self.in_step(unit, |scope, budget| terms(looping, scope, budget))?;
        let mut sizes = began.items.iter().flatten().map(json::storable_size);
        let size = sizes.try_fold(0, |sum, size| size.map(|size| sum + size + 1));
        self.admit_up_to(MAX_LOOP_BYTES, "the list of items", size)?;
        self.log_at(unit, began);
        Ok(())
    }

    /// Starts the passes that are due, and ends the loop if none is left. Returns whether it moved.
    pub(super) fn advance_loop(&mut self, node: NodeIndex, looping: &Loop) -> bool {
        let (whole, now, logged) = (Unit::whole(node), self.now, self.run.state.log_bytes);
        self.restart_passes(node);
        loop {
            let moved = self.run.state.log_bytes > logged;
            match self.evaluate(|run, budget| run.next_in_loop(node, looping, now, budget)) {
                Ok(Next::Start(_)) if moved && self.has_done_enough() => {
                    self.has_passes_left = true
                }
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

    /// A loop that is stopping makes again only the calls whose outcome it must know.
    pub(super) fn restart_passes(&mut self, node: NodeIndex) {
        let (is_stopping, must_know) = (self.run.is_stopping(node), self.run.awaits_outcome(node));
        let passes = self.run.state.nodes[node].passes.iter().flat_map(|passes| &passes.under_way);
        let due = passes.filter(|(_, work)| match is_stopping {
            true => must_know && work.phase == Phase::Cut,
            false => work.is_due(self.now),
        });
        for pass in Vec::from_iter(due.map(|(pass, _)| *pass)) {
            self.start_pass(node, pass);
        }
    }

    fn start_pass(&mut self, node: NodeIndex, pass: u32) {
        let unit = Unit::pass(node, pass);
        self.count_pass();
        self.log_at(unit, PassStarted {});
        if let Err(failure) = self.begin_work(unit) {
            self.fail_step(unit, failure);
        }
    }
}

fn terms(looping: &Loop, scope: &RunScope, budget: &mut Budget) -> Result<LoopBegan, Failure> {
    match looping {
        Loop::ForEach { items, concurrency, .. } => {
            let items = items.render(scope, budget).and_then(list_of_items);
            let items = items.map_err(expression_failure("for_each"))?;
            let concurrency = concurrency.resolve(scope, budget);
            let concurrency = concurrency.map_err(expression_failure("concurrency"))?.0;
            Ok(LoopBegan { limit: items.len() as u32, concurrency, items: Some(items) })
        }
        Loop::Repeat { max, .. } => {
            let limit = max.resolve(scope, budget).map_err(expression_failure("repeat.max"))?.0;
            Ok(LoopBegan { limit, concurrency: 1, items: None })
        }
        Loop::Undo { owner } => {
            let passes = scope.run.own_effects(*owner).rev().filter_map(|unit| unit.pass);
            let items = Vec::from_iter(passes.map(Value::from));
            Ok(LoopBegan { limit: items.len() as u32, concurrency: 1, items: Some(items) })
        }
    }
}

fn list_of_items(value: Value) -> Result<Vec<Value>, ExprError> {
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
