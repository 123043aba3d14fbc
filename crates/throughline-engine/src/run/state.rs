//! A run's state. [`Run::apply`] is the only code that changes it, whether a record is new or read
//! back, so the live state and the fold of the log cannot differ.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use throughline_protocol::json::Object;
use throughline_protocol::{Failure, RunId, RunStatus, Timestamp};

use super::Attempt;
use super::facts::{
    DrainPolicy, Draining, Fact, InterruptRequest, RunStarted, UnreadableRecord, Vote,
};
use super::options::with_defaults;
use crate::plan::{NodeIndex, Plan, Step};

#[derive(Debug)]
pub struct Run {
    pub(crate) id: RunId,
    pub(crate) plan: Arc<Plan>,
    pub(crate) state: State,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct State {
    pub started: Option<RunStarted>,
    pub started_at: Timestamp,
    /// The inputs over the workflow's defaults, where any default applies.
    pub defaulted_inputs: Option<Value>,
    pub configurable: Option<Value>,
    pub nodes: Vec<NodeState>,
    pub pause: Option<Pause>,
    pub end: Option<End>,
    pub next_sequence: u32,
    /// The last event that could change a snapshot, a pause aside.
    pub visible_sequence: u32,
    /// How many steps have started.
    pub executions: u64,
    pub log_bytes: usize,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Pause {
    Draining(Draining),
    Paused,
}

#[derive(Debug, PartialEq)]
pub(crate) struct End {
    pub status: RunStatus,
    pub at: Timestamp,
    pub error: Option<Failure>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NodeState {
    pub phase: Phase,
    pub starts: u32,
    /// Attempts that failed and were retried.
    pub failures: u32,
    pub lost_calls: u32,
    pub first_started_at: Timestamp,
    pub first_sequence: u32,
    pub settled_sequence: u32,
    pub sleep_until: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Pending,
    Running,
    /// Its attempt was cut short by a pause or a crash, and it will start again.
    Cut,
    Backoff {
        due: Timestamp,
    },
    Suspended(Box<OpenInterrupt>),
    Completed(Object),
    Failed(Failure),
    Skipped,
    Cancelled,
}

impl Phase {
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Completed(_) | Self::Failed(_) | Self::Skipped | Self::Cancelled)
    }
}

/// A question that a run is waiting on.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenInterrupt {
    pub id: String,
    pub request: InterruptRequest,
    pub requested_at: Timestamp,
    /// Each voter's latest vote.
    pub(crate) votes: Vec<Vote>,
}

impl OpenInterrupt {
    pub fn deadline(&self) -> Option<Timestamp> {
        self.request.timeout_ms.map(|millis| self.requested_at + Duration::from_millis(millis))
    }

    /// One line that says what is asked or awaited.
    pub fn title(&self) -> Option<&str> {
        let data = &self.request.data;
        let places = [
            &data["title"],
            &data["questions"][0]["question"],
            &data["eventType"],
            &data["customKind"],
        ];
        places.into_iter().find_map(Value::as_str)
    }

    /// The names of those who have voted so far.
    pub fn voters(&self) -> impl Iterator<Item = &str> {
        self.votes.iter().map(|vote| vote.by.as_str())
    }
}

impl Run {
    /// A run with an empty log, ready for [`Run::fold`].
    pub fn empty(id: RunId, plan: Arc<Plan>) -> Self {
        let nodes = vec![NodeState::default(); plan.nodes.len()];
        Self { id, plan, state: State { nodes, ..State::default() } }
    }

    /// Takes in the next stored record. `node_id` is empty for a record of the run as a whole.
    pub fn fold(
        &mut self,
        kind: &str,
        node_id: &str,
        payload: &str,
        time: Timestamp,
    ) -> Result<(), UnreadableRecord> {
        let node = self.plan.index_by_id.get(node_id).copied();
        if node.is_none() && !node_id.is_empty() {
            let cause = format!("the workflow has no step `{node_id}`");
            return Err(UnreadableRecord { kind: kind.to_owned(), cause });
        }
        self.apply(node, Fact::parse(kind, payload)?, payload.len(), time);
        Ok(())
    }

    pub fn id(&self) -> &RunId {
        &self.id
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// A run counts as waiting while any interrupt is open, even if other branches still move.
    pub fn status(&self) -> RunStatus {
        match (&self.state.end, &self.state.pause) {
            (Some(end), _) => end.status,
            (None, Some(_)) => RunStatus::Paused,
            (None, None) => self
                .open_interrupts()
                .next()
                .map_or(RunStatus::Running, |(_, open)| open.request.kind.run_status()),
        }
    }

    /// The number that the next event will take.
    pub fn next_sequence(&self) -> u32 {
        self.state.next_sequence
    }

    /// The open interrupts with their node ids, in the order of the definition.
    pub fn open_interrupts(&self) -> impl Iterator<Item = (&str, &OpenInterrupt)> {
        self.plan.nodes.iter().zip(&self.state.nodes).filter_map(|(node, state)| {
            match &state.phase {
                Phase::Suspended(open) => Some((node.id.as_str(), &**open)),
                _ => None,
            }
        })
    }

    /// The calls that the log says are in flight.
    pub fn calls_in_flight(&self) -> impl Iterator<Item = Attempt> {
        (0..self.state.nodes.len()).filter_map(|node| self.call_at(node))
    }

    pub fn awaits(&self, attempt: Attempt) -> bool {
        self.call_at(attempt.node) == Some(attempt)
    }

    fn call_at(&self, node: NodeIndex) -> Option<Attempt> {
        let state = self.state.nodes.get(node)?;
        let is_call = matches!(self.plan.nodes[node].step, Step::Http(_));
        (is_call && matches!(state.phase, Phase::Running))
            .then(|| Attempt { node, number: state.starts.saturating_sub(1) })
    }

    /// What expressions see as `inputs`, and a snapshot as `variables`.
    pub(crate) fn variables(&self) -> &Value {
        let given = self.state.started.as_ref().map(|started| &started.inputs);
        self.state.defaulted_inputs.as_ref().or(given).unwrap_or(&Value::Null)
    }

    pub(crate) fn apply(
        &mut self,
        node: Option<NodeIndex>,
        fact: Fact,
        size: usize,
        time: Timestamp,
    ) {
        let sequence = self.state.next_sequence;
        let (_, private) = fact.kind();
        self.state.log_bytes += size;
        if !private {
            self.state.next_sequence += 1;
            if !matches!(
                fact,
                Fact::WorkflowRestored(_) | Fact::LogAppended(_) | Fact::RunPaused(_)
            ) {
                self.state.visible_sequence = sequence;
            }
        }
        match node {
            Some(node) => self.apply_to_node(node, fact, sequence, time),
            None => self.apply_to_run(fact, time),
        }
    }

    fn apply_to_run(&mut self, fact: Fact, time: Timestamp) {
        let state = &mut self.state;
        let end = |status, error| Some(End { status, at: time, error });
        match fact {
            Fact::RunStarted(started) => {
                state.defaulted_inputs = with_defaults(&self.plan, &started.inputs);
                state.started = Some(started);
                state.started_at = time;
            }
            Fact::Configured(configured) => state.configurable = Some(configured.configurable),
            Fact::Draining(draining) => state.pause = Some(Pause::Draining(draining)),
            Fact::RunPaused(paused) => {
                state.pause = Some(Pause::Paused);
                if paused.drain_policy == DrainPolicy::Immediate {
                    let running =
                        state.nodes.iter_mut().filter(|node| node.phase == Phase::Running);
                    running.for_each(|node| node.phase = Phase::Cut);
                }
            }
            Fact::RunResumed(_) => state.pause = None,
            Fact::RunCompleted(_) => state.end = end(RunStatus::Completed, None),
            Fact::RunFailed(failed) => state.end = end(RunStatus::Failed, Some(failed.error)),
            Fact::RunCancelled(_) => state.end = end(RunStatus::Cancelled, None),
            _ => {}
        }
    }

    fn apply_to_node(&mut self, index: NodeIndex, fact: Fact, sequence: u32, time: Timestamp) {
        let node = &mut self.state.nodes[index];
        node.phase = match fact {
            Fact::NodeStarted(_) => {
                if node.starts == 0 {
                    self.state.executions += 1;
                    node.first_started_at = time;
                    node.first_sequence = sequence;
                }
                node.starts += 1;
                Phase::Running
            }
            Fact::SleepSet(sleep) => {
                node.sleep_until = Some(sleep.until);
                Phase::Running
            }
            Fact::CallLost(_) => {
                node.lost_calls += 1;
                Phase::Cut
            }
            Fact::NodeRetried(retried) => {
                node.failures += 1;
                Phase::Backoff { due: time + Duration::from_millis(retried.delay_ms) }
            }
            Fact::InterruptRequested(request) => Phase::Suspended(Box::new(OpenInterrupt {
                id: self.id.interrupt_id(sequence),
                request,
                requested_at: time,
                votes: Vec::new(),
            })),
            Fact::Vote(vote) => {
                if let Phase::Suspended(open) = &mut node.phase {
                    open.votes.retain(|earlier| earlier.by != vote.by);
                    open.votes.push(vote);
                }
                return;
            }
            Fact::InterruptResolved(_) => Phase::Running,
            Fact::NodeCompleted(completed) => Phase::Completed(completed.outputs),
            Fact::NodeFailed(failed) => Phase::Failed(failed.error),
            Fact::NodeSkipped(_) => Phase::Skipped,
            Fact::NodeCancelled(_) => Phase::Cancelled,
            _ => return,
        };
        if node.phase.is_settled() {
            node.settled_sequence = sequence;
        }
    }
}

/// Two runs are equal if they are the same run in the same state.
impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.state == other.state
    }
}
