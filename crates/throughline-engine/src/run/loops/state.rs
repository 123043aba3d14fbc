//! What a loop knows beyond its children: its items, its bounds and what it has collected.

use throughline_json::{Array, Object, Value, json};
use throughline_protocol::{ErrorCode, Failure};

use crate::limits::{LOG_TOO_LARGE, MAX_LOOP_BYTES};
use crate::plan::{Loop, Node};
use crate::run::calls::side_effects::reason_of;
use crate::run::children::Children;
use crate::run::log::{ChildCompleted, ChildIndex, LoopBegan, Payload};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LoopState {
    /// Empty for `repeat`.
    pub items: Array,
    /// Whether the log refers to items that it does not hold.
    lacks_items: bool,
    /// The most passes that there can be.
    pub limit: u32,
    pub concurrency: u32,
    /// What `collect` made of each pass's outputs, if the loop has one.
    collected: Vec<Value>,
    /// The first pass that failed because the log had no room for its outputs.
    first_unlogged: Option<ChildIndex>,
}

impl LoopState {
    pub fn new(&LoopBegan { limit, concurrency, .. }: &LoopBegan, items: Option<Array>) -> Self {
        let (lacks_items, items) = (items.is_none(), items.unwrap_or_default());
        Self { items, lacks_items, limit, concurrency, ..Self::default() }
    }

    /// Folds what a pass's record means to the loop.
    pub fn apply(&mut self, passes: &Children, pass: ChildIndex, payload: &Payload) {
        match payload {
            Payload::ChildCompleted(ChildCompleted { collected: Some(value), .. }) => {
                self.collected.resize(passes.results.len(), Value::Null);
                if let Some(collected) = self.collected.get_mut(pass as usize) {
                    collected.clone_from(value);
                }
            }
            Payload::NodeFailed(failed) if reason_of(&failed.error) == LOG_TOO_LARGE => {
                self.first_unlogged.get_or_insert(pass);
            }
            _ => {}
        }
    }

    /// Frees the state of a loop that has settled, but for the items if a compensation may read them.
    pub fn close(&mut self, keeps_items: bool) {
        let items = std::mem::take(self).items;
        if keeps_items {
            self.items = items;
        }
    }

    /// The outputs of the loop's step.
    pub fn outputs(&self, passes: &Children, node: &Node) -> Object {
        let mut results =
            if node.collect.is_some() { &self.collected } else { &passes.results }.clone();
        results.resize(passes.results.len(), Value::Null);
        let mut outputs = Object::from_iter([("results", Value::Array(results.into()))]);
        if matches!(node.looping.as_deref(), Some(Loop::ForEach { .. })) {
            let errors = passes.errors.iter().map(|(index, error)| {
                json!({"index": index, "item": self.items.get(*index as usize), "error": error})
            });
            outputs.insert("errors", errors.collect());
        }
        outputs
    }

    /// Why the loop must fail, if it must. A full log stops even a loop that continues on errors,
    /// since the outputs of its later passes would be lost too.
    pub fn failure(&self, passes: &Children, looping: &Loop) -> Option<Failure> {
        if self.lacks_items {
            let message = "the run's log lacks the items that this loop refers to";
            return Some(Failure::permanent(ErrorCode::InternalError, "items-missing", message));
        }
        if passes.result_bytes > MAX_LOOP_BYTES {
            let message = format!(
                "the loop's results have passed {} MiB; keep less with `collect`",
                MAX_LOOP_BYTES >> 20
            );
            let failure =
                Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message);
            return Some(failure.with("completed", passes.completed));
        }
        let noun = match looping {
            Loop::ForEach { continues_on_error: true, .. } if self.first_unlogged.is_none() => {
                return None;
            }
            Loop::ForEach { .. } => "item",
            Loop::Repeat { .. } => "pass",
            Loop::Undo { .. } => return self.undo_failure(passes),
        };
        let (index, error) = passes.errors.range(self.first_unlogged.unwrap_or(0)..).next()?;
        let message = format!("{noun} {index}: {}", error.message);
        Some(Failure { message, ..error.clone() }.with("index", *index))
    }

    /// A compensating loop tries every pass before it fails, and then names those not undone.
    fn undo_failure(&self, passes: &Children) -> Option<Failure> {
        const MOST_NAMED: usize = 100;
        let is_over = passes.completed + passes.failed == self.limit;
        let error = passes.errors.values().next().filter(|_| is_over)?;
        let indexes =
            passes.errors.keys().filter_map(|pass| self.items.get(*pass as usize).cloned());
        let (failed, all, cause) = (passes.failed, self.limit, &error.message);
        let message = format!("{failed} of {all} passes were not undone; the first: {cause}");
        let indexes = Value::from_iter(indexes.take(MOST_NAMED));
        Some(Failure { message, ..error.clone() }.with("indexes", indexes))
    }
}
