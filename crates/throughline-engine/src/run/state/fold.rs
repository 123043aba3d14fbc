//! The fold: how each record changes a run's state. A new record and one read back from the log go
//! through the same [`Run::apply`], so the live state and the fold of the log cannot differ.

use std::time::Duration;

use throughline_json::Str;
use throughline_protocol::{DrainPolicy, RunStatus, Timestamp};

use crate::plan::NodeIndex;
use crate::run::calls::side_effects;
use crate::run::interrupts::refine;
use crate::run::interrupts::votes::Votes;
use crate::run::lifecycle::create::with_defaults;
use crate::run::lifecycle::queue::{self, QueueEntry};
use crate::run::log::{ChildIndex, Payload, UnreadableRecord, VariableChanged};
use crate::run::loops::state::LoopState;
use crate::run::masking::sealing::Opened;
use crate::run::masking::{redact, values};
use crate::run::related::outbox;
use crate::run::schedule::start;
use crate::run::state::{End, Pause};
use crate::run::{OpenInterrupt, Phase, Run, TaskId, compensation, fork, watches};

/// What a child's record counts for in the log's size beside its payload, which can be empty.
const CHILD_RECORD_BYTES: usize = 32;

impl Run {
    /// Applies the next stored record. `node_id` is empty for a record of the run as a whole.
    pub fn fold(
        &mut self,
        kind: &str,
        node_id: &str,
        payload: Str,
        sealed: Option<&str>,
        time: Timestamp,
    ) -> Result<(), UnreadableRecord> {
        let task = self.plan.task_named(node_id);
        if task.is_none() && !node_id.is_empty() {
            let cause = format!("the workflow has no step `{node_id}`");
            return Err(UnreadableRecord { kind: kind.to_owned(), cause });
        }
        self.apply_opened(task, self.plan.open(kind, payload, sealed)?, time);
        Ok(())
    }

    pub(crate) fn apply_opened(&mut self, task: Option<TaskId>, record: Opened, time: Timestamp) {
        let Opened { payload, shown, hidden, size } = record;
        self.hide(hidden);
        values::mask_from_record(self, task, &payload);
        self.apply(task, payload, size, time);
        shown.into_iter().for_each(|shown| redact::apply_shown(self, task, shown));
    }

    pub(crate) fn apply(
        &mut self,
        task: Option<TaskId>,
        payload: Payload,
        size: usize,
        time: Timestamp,
    ) {
        let state = &mut self.state;
        let (sequence, (_, private)) = (state.next_sequence, payload.kind());
        state.log_bytes += size;
        state.last_record_at = time;
        state.next_sequence += u32::from(!private);
        match &payload {
            Payload::NodeRetried(retried) if retried.uses_attempt() => state.spent.retries += 1,
            Payload::ProviderUsage(usage) => {
                state.spent.tokens = state.spent.tokens.saturating_add(usage.total_tokens)
            }
            _ => {}
        }
        state.lineage.apply(&payload);
        compensation::apply(self, task, &payload, time);
        outbox::apply(self, task, &payload);
        side_effects::apply(self, task, &payload);
        watches::apply(self, task, &payload);
        match (task, &payload) {
            (Some(task), Payload::ChannelWritten(written)) => {
                start::reduce(self, task, written.value.clone(), time)
            }
            (_, Payload::VariableChanged(change)) => self.assign(change, sequence),
            _ => {}
        }
        if let Some(TaskId { node, child: Some(child) }) = task {
            return self.apply_to_child(node, child, payload, size, sequence, time);
        }
        if !private && changes_the_snapshot(&payload) {
            self.state.visible_sequence = sequence;
        }
        match task {
            Some(TaskId { node, .. }) => self.apply_to_node(node, payload, sequence, time),
            None => self.apply_to_run(payload, time),
        }
    }

    fn assign(&mut self, change: &VariableChanged, sequence: u32) {
        let mut variables = self.variables().as_object().cloned().unwrap_or_default();
        let previous = variables.insert(change.name.clone(), change.next.clone());
        self.state.defaulted_inputs = Some(variables.into());
        self.state.assignments.push((sequence, change.name.clone(), previous));
    }

    fn apply_to_run(&mut self, payload: Payload, time: Timestamp) {
        let state = &mut self.state;
        let end = |status, error| Some(End { status, at: time, error });
        match payload {
            Payload::RunStarted(started) => {
                state.defaulted_inputs = with_defaults(&self.plan, &started.inputs);
                state.started = Some(started);
                state.started_at = time;
            }
            Payload::Configured(configured) => state.configurable = Some(configured.configurable),
            Payload::Vars(read) => state.vars = Some(read.vars),
            Payload::Unstartable(unstartable) => state.unstartable = Some(unstartable.error),
            Payload::KeysShared(shared) => state
                .shared_keys
                .extend(shared.node_ids.iter().flat_map(|id| self.plan.task_named(id))),
            Payload::AlsoStartedBy(also) => state.co_starters.extend(also.names),
            Payload::Queued(queued) => {
                state.queue_entry = Some(QueueEntry { key: queued.key, admitted_at: None })
            }
            Payload::Admitted(_) => queue::apply_admission(self, time),
            Payload::Draining(draining) => state.pause = Some(Pause::Draining(draining)),
            Payload::RunPaused(paused) => {
                state.pause = Some(Pause::Paused);
                if paused.drain_policy == DrainPolicy::Immediate {
                    self.interrupt_attempts();
                }
            }
            Payload::Ending(ending) => state.ending = Some(Box::new(ending)),
            Payload::RunResumed(_) => state.pause = None,
            Payload::Forked(fork) => fork::apply(self, fork, time),
            Payload::RunCompleted(completed) => {
                state.end = end(RunStatus::Completed, None);
                state.lineage.completion = Some(completed);
            }
            Payload::RunFailed(failed) => state.end = end(RunStatus::Failed, Some(failed.error)),
            Payload::RunCancelled(_) => state.end = end(RunStatus::Cancelled, None),
            _ => {}
        }
    }

    /// Interrupts the running attempts for an immediate pause. A parent step carries on where it
    /// was, and a call that may not be repeated is left to finish.
    fn interrupt_attempts(&mut self) {
        let nodes = self.state.nodes.iter_mut().enumerate();
        let repeatable = nodes.filter(|(index, _)| !self.plan.is_at_most_once(*index));
        for task in repeatable.flat_map(|(_, node)| node.leaves_mut()) {
            if task.phase == Phase::Running {
                task.phase = Phase::Interrupted;
            }
        }
    }

    fn apply_to_node(
        &mut self,
        index: NodeIndex,
        payload: Payload,
        sequence: u32,
        time: Timestamp,
    ) {
        if let Payload::LoopBegan(began) = &payload {
            let looping = LoopState::new(began, self.items_of(began));
            let node = &mut self.state.nodes[index];
            return (node.looping, node.children) = (Some(looping.into()), Some(Box::default()));
        }
        let (node, planned) = (&mut self.state.nodes[index], &self.plan.nodes[index]);
        let sends_back =
            matches!(&payload, Payload::NodeCompleted(gate) if gate.loopback.is_some());
        node.task.phase = match payload {
            Payload::NodeStarted(_) => {
                if node.task.starts == 0 {
                    self.state.spent.steps += 1;
                    node.first_sequence = sequence;
                    if planned.step.makes_a_call() || planned.has_children() {
                        node.channels.clone_from(&self.state.channels);
                    }
                }
                return node.task.start(time);
            }
            Payload::CallbackRenewed(renewed) => return node.callback_round = renewed.round,
            Payload::LostRace(_) => return node.has_lost_race = true,
            Payload::ConditionFailed(_) => return node.task.has_failed_condition = true,
            Payload::PrivateOutputs(private_outputs) => {
                let of_passes =
                    || node.as_loop().map(|(state, passes)| state.outputs(passes, planned));
                return node.private_outputs = private_outputs.outputs.or_else(of_passes);
            }
            Payload::EarlyCallback(early) => return node.early_callbacks.push(early),
            Payload::NodeCompleted(completed) => {
                node.shown = node.private_outputs.is_some().then(|| completed.outputs.clone());
                Phase::Completed(node.private_outputs.take().unwrap_or(completed.outputs))
            }
            Payload::NodeFailed(failed) => Phase::Failed(failed.error),
            Payload::NodeSkipped(_) => Phase::Skipped,
            Payload::NodeCancelled(_) => Phase::Cancelled,
            other => return self.apply_to_task(TaskId::step(index), other, sequence, time),
        };
        node.settled_sequence = sequence;
        let may_be_undone = planned.compensation.is_some();
        node.children.iter_mut().for_each(|children| children.close(may_be_undone));
        node.looping.iter_mut().for_each(|looping| looping.close(may_be_undone));
        node.channels = None;
        if sends_back {
            refine::rearm(self, index);
        }
    }

    fn apply_to_child(
        &mut self,
        node: NodeIndex,
        child: ChildIndex,
        payload: Payload,
        size: usize,
        sequence: u32,
        time: Timestamp,
    ) {
        self.state.log_bytes += CHILD_RECORD_BYTES;
        self.state.visible_child_changes += u32::from(matches!(
            payload,
            Payload::ChildCompleted(_)
                | Payload::NodeFailed(_)
                | Payload::InterruptRequested(_)
                | Payload::InterruptResolved(_)
        ));
        let state = &mut self.state.nodes[node];
        let Some(children) = &mut state.children else { return };
        if let Some(looping) = &mut state.looping {
            looping.apply(children, child, &payload);
        }
        if let Some(payload) = children.apply(child, payload, size, time) {
            self.apply_to_task(TaskId::child(node, child), payload, sequence, time);
        }
    }

    /// Applies a record that can come between the start and the end of any task.
    fn apply_to_task(&mut self, task: TaskId, payload: Payload, sequence: u32, time: Timestamp) {
        if let Payload::Reopened(earlier) = payload {
            return fork::reopen(self, task, earlier, time);
        }
        let is_request = matches!(payload, Payload::InterruptRequested(_));
        let barred = if is_request { self.barred_at(task.node) } else { None };
        let node = &mut self.state.nodes[task.node];
        if let Payload::InterruptResolved(resolved) = &payload {
            match resolved.is_refusal() {
                true => node.refusals.insert(task.child),
                false => node.refusals.remove(&task.child),
            };
        }
        let Some(task_state) = node.find_mut(task.child) else { return };
        task_state.phase = match payload {
            Payload::SleepSet(sleep) => {
                task_state.sleep_until = Some(sleep.until);
                Phase::Running
            }
            Payload::CallLost(_) => {
                task_state.lost_calls += 1;
                task_state.conflict_since = None;
                Phase::Interrupted
            }
            Payload::NodeRetried(retried) => {
                task_state.count_retry(&retried, time);
                Phase::Backoff(time + Duration::from_millis(retried.delay_ms))
            }
            Payload::InterruptRequested(request) => Phase::Suspended(Box::new(OpenInterrupt {
                id: self.id.interrupt_id(sequence),
                task,
                node_id: self.plan.id_of(task).into_owned(),
                request,
                masked: None,
                requested_at: time,
                votes: Votes::default(),
                barred,
            })),
            Payload::Vote(vote) if let Phase::Suspended(open) = &mut task_state.phase => {
                return open.votes.cast(vote);
            }
            Payload::VoteRevoked(revoked) if let Phase::Suspended(open) = &mut task_state.phase => {
                return open.votes.revoke(&revoked.by);
            }
            Payload::OutputChunk(piece) => {
                task_state.streamed =
                    if piece.is_last { 0 } else { task_state.streamed + piece.chunk.len() };
                return;
            }
            Payload::Deferred(deferred) => Phase::Deferred(deferred),
            Payload::EventPublished(event) => Phase::Published(event.salt),
            Payload::NodeDispatched(dispatched) => Phase::AwaitingChildRun(dispatched.child_run_id),
            Payload::CancelRequested(_) => return task_state.is_cancel_requested = true,
            Payload::ChildRunEnded(_) if task_state.is_cancel_requested => Phase::Interrupted,
            Payload::InterruptResolved(_) | Payload::ChildRunEnded(_) | Payload::Dispatched(_) => {
                Phase::Running
            }
            _ => return,
        };
    }
}

/// Whether an event gives the snapshot a new ETag. A pause does so by a suffix instead.
fn changes_the_snapshot(event: &Payload) -> bool {
    !matches!(
        event,
        Payload::WorkflowRestored(_)
            | Payload::LogAppended(_)
            | Payload::CapBreached(_)
            | Payload::RunPaused(_)
            | Payload::NodeDispatched(_)
            | Payload::OutputChunk(_)
            | Payload::ProviderUsage(_)
    )
}
