//! The state of a loop's passes.

use std::collections::BTreeMap;

use serde::Serialize;
use throughline_json::{Array, Object, Value, json};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use super::limits::LOG_TOO_LARGE;
use super::limits::MAX_LOOP_BYTES;
use super::payloads::{ChildCompleted, LoopBegan, Payload, PrivateOutputs};
use super::state::{Phase, TaskState};
use crate::plan::{Loop, Node};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passes {
    /// Empty for `repeat`.
    pub items: Array,
    /// Whether the log lacks the items that it refers to.
    lacks_items: bool,
    /// The most passes that there can be.
    pub limit: u32,
    pub concurrency: u32,
    pub under_way: BTreeMap<u32, TaskState>,
    /// The outputs of each pass that has started; null until it has had its effect.
    pub results: Vec<Value>,
    /// What `collect` made of them, if the loop has one.
    collected: Vec<Value>,
    errors: BTreeMap<u32, Failure>,
    /// The first pass whose outputs the log had no room for. Later ones would be lost too.
    unlogged: Option<u32>,
    pub completed: u32,
    failed: u32,
    bytes: usize,
    pub last_ended_at: Timestamp,
}

/// How far a loop has come, as a snapshot shows it.
#[derive(Serialize)]
pub(super) struct Progress {
    completed: u32,
    failed: u32,
    suspended: usize,
}

impl Passes {
    pub fn new(&LoopBegan { limit, concurrency, .. }: &LoopBegan, items: Option<Array>) -> Self {
        let (lacks_items, items) = (items.is_none(), items.unwrap_or_default());
        Self { items, lacks_items, limit, concurrency, ..Self::default() }
    }

    pub fn started(&self) -> u32 {
        self.completed + self.failed + self.under_way.len() as u32
    }

    /// Takes in a fact that starts or ends a pass, and hands back any other.
    pub fn apply(
        &mut self,
        pass: u32,
        payload: Payload,
        size: usize,
        time: Timestamp,
    ) -> Option<Payload> {
        match payload {
            Payload::ChildStarted(_) => {
                if pass as usize == self.results.len() {
                    self.results.push(Value::Null);
                    self.under_way.insert(pass, TaskState::default());
                }
                self.under_way.get_mut(&pass)?.start(time);
                return None;
            }
            Payload::PrivateOutputs(PrivateOutputs { outputs }) => {
                *self.results.get_mut(pass as usize)? = outputs.into();
                return None;
            }
            Payload::ChildCompleted(ChildCompleted { outputs, collected }) => {
                *self.results.get_mut(pass as usize)? = outputs.into();
                if let Some(collected) = collected {
                    self.collected.resize(self.results.len(), Value::Null);
                    self.collected[pass as usize] = collected;
                }
                self.completed += 1;
            }
            Payload::NodeFailed(failed) => {
                if failed
                    .error
                    .details
                    .as_ref()
                    .and_then(|details| details.get("reason"))
                    .is_some_and(|reason| reason == LOG_TOO_LARGE)
                {
                    self.unlogged.get_or_insert(pass);
                }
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
        let is_suspended =
            |task_state: &&TaskState| matches!(task_state.phase, Phase::Suspended(_));
        let suspended = self.under_way.values().filter(is_suspended).count();
        Progress { completed: self.completed, failed: self.failed, suspended }
    }

    pub fn outputs(&self, node: &Node) -> Object {
        let mut results =
            if node.collect.is_some() { &self.collected } else { &self.results }.clone();
        results.resize(self.results.len(), Value::Null);
        let mut outputs = Object::from_iter([("results", Value::Array(results.into()))]);
        if matches!(node.looping.as_deref(), Some(Loop::ForEach { .. })) {
            let errors = self.errors.iter().map(|(index, error)| {
                json!({"index": index, "item": self.items.get(*index as usize), "error": error})
            });
            outputs.insert("errors".to_owned(), errors.collect());
        }
        outputs
    }

    /// Why the loop can go no further, if it cannot.
    pub fn fault(&self, looping: &Loop) -> Option<Failure> {
        if self.lacks_items {
            let message = "the run's log lacks the items that this loop refers to";
            return Some(Failure::permanent(ErrorCode::InternalError, "items-missing", message));
        }
        if self.bytes > MAX_LOOP_BYTES {
            let message = format!(
                "the loop's results have passed {} MiB; keep less with `collect`",
                MAX_LOOP_BYTES >> 20
            );
            let failure =
                Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message);
            return Some(failure.with("completed", self.completed));
        }
        let noun = match looping {
            Loop::ForEach { continues_on_error: true, .. } if self.unlogged.is_none() => {
                return None;
            }
            Loop::ForEach { .. } => "item",
            Loop::Repeat { .. } => "pass",
            Loop::Undo { .. } => return self.fault_in_undoing(),
        };
        let (index, error) = self.errors.range(self.unlogged.unwrap_or(0)..).next()?;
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
