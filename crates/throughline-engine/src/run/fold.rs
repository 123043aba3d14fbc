//! [`Run::apply`] is the only code that changes a run's state, whether a record is new or read
//! back, so the live state and the fold of the log cannot differ.

use std::time::Duration;

use throughline_json::Str;
use throughline_protocol::{RunStatus, Timestamp};

use super::TaskId;
use super::options::with_defaults;
use super::passes::Passes;
use super::payloads::{DrainPolicy, Payload, UnreadableRecord};
use super::queue::Place;
use super::sealing::Opened;
use super::state::{End, OpenInterrupt, Pause, Phase, Run, TaskState};
use super::tally::Tally;
use crate::plan::NodeIndex;

/// What a pass's record takes beside its payload, which can be next to nothing.
const PASS_RECORD_BYTES: usize = 32;

impl Run {
    /// Takes in the next stored record. `node_id` is empty for a record of the run as a whole.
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
        self.take_in(task, self.plan.open(kind, payload, sealed)?, time);
        Ok(())
    }

    pub(super) fn take_in(&mut self, task: Option<TaskId>, record: Opened, time: Timestamp) {
        let Opened { fact, shown, hidden, size } = record;
        self.hide(hidden);
        self.learn(task, &fact);
        self.apply(task, fact, size, time);
        shown.into_iter().for_each(|shown| self.note_shown(task, shown));
    }

    pub(crate) fn apply(
        &mut self,
        task: Option<TaskId>,
        fact: Payload,
        size: usize,
        time: Timestamp,
    ) {
        let state = &mut self.state;
        let (sequence, (_, private)) = (state.next_sequence, fact.kind());
        state.log_bytes += size;
        state.next_sequence += u32::from(!private);
        state.retries +=
            u64::from(matches!(&fact, Payload::NodeRetried(again) if !again.waits_out_conflict()));
        if let Payload::ProviderUsage(usage) = &fact {
            state.tokens = state.tokens.saturating_add(usage.total_tokens);
        }
        self.follow_unwinding(task, &fact, time);
        self.follow_lineage(task, &fact, sequence);
        self.follow_leftovers(task, &fact);
        if let (Some(task), Payload::ChannelWritten(written)) = (task, &fact) {
            self.reduce(task, written.value.clone(), time);
        }
        if let Some(TaskId { node, pass: Some(pass) }) = task {
            return self.apply_to_pass(node, pass, fact, size, sequence, time);
        }
        if !private && changes_the_snapshot(&fact) {
            self.state.visible_sequence = sequence;
        }
        match task {
            Some(TaskId { node, .. }) => self.apply_to_node(node, fact, sequence, time),
            None => self.apply_to_run(fact, time),
        }
    }

    fn apply_to_run(&mut self, fact: Payload, time: Timestamp) {
        let state = &mut self.state;
        let end = |status, error| Some(End { status, at: time, error });
        match fact {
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
                .extend(shared.node_ids.iter().filter_map(|id| self.plan.task_named(id))),
            Payload::AlsoStartedBy(also) => state.co_starters.extend(also.names),
            Payload::Queued(queued) => {
                state.place = Some(Place { key: queued.key, admitted_at: None })
            }
            Payload::Admitted(_) => self.admit(time),
            Payload::Draining(draining) => state.pause = Some(Pause::Draining(draining)),
            Payload::RunPaused(paused) => {
                state.pause = Some(Pause::Paused);
                if paused.drain_policy == DrainPolicy::Immediate {
                    self.cut_attempts();
                }
            }
            Payload::Ending(ending) => state.ending = Some(Box::new(ending)),
            Payload::RunResumed(_) => state.pause = None,
            Payload::Forked(fork) => self.apply_fork(fork, time),
            Payload::RunCompleted(completed) => {
                state.end = end(RunStatus::Completed, None);
                state.lineage.completion = Some(completed);
            }
            Payload::RunFailed(failed) => state.end = end(RunStatus::Failed, Some(failed.error)),
            Payload::RunCancelled(_) => state.end = end(RunStatus::Cancelled, None),
            _ => {}
        }
    }

    /// A loop goes on where it was, so only its passes are cut. A call that may not be made again
    /// is left to end.
    fn cut_attempts(&mut self) {
        let cut = |work: &mut TaskState| {
            if work.phase == Phase::Running {
                work.phase = Phase::Cut;
            }
        };
        for (index, node) in self.state.nodes.iter_mut().enumerate() {
            match &mut node.passes {
                _ if self.plan.is_at_most_once(index) => {}
                Some(passes) => passes.under_way.values_mut().for_each(cut),
                None => cut(&mut node.work),
            }
        }
    }

    fn apply_to_node(&mut self, index: NodeIndex, fact: Payload, sequence: u32, time: Timestamp) {
        if let Payload::LoopBegan(terms) = &fact {
            return self.state.nodes[index].passes =
                Some(Box::new(Passes::new(terms, self.items_of(terms))));
        }
        let (node, planned) = (&mut self.state.nodes[index], &self.plan.nodes[index]);
        let sends_back = matches!(&fact, Payload::NodeCompleted(gate) if gate.loopback.is_some());
        node.work.phase = match fact {
            Payload::NodeStarted(_) => {
                if node.work.starts == 0 {
                    self.state.executions += 1;
                    node.first_sequence = sequence;
                    if planned.step.makes_a_call() || planned.looping.is_some() {
                        node.channels.clone_from(&self.state.channels);
                    }
                }
                return node.work.start(time);
            }
            Payload::CallbackRenewed(renewed) => return node.callback_round = renewed.round,
            Payload::Undecided(_) => return node.work.is_undecided = true,

            Payload::Withheld(withheld) => {
                let of_passes = || Some(node.passes.as_ref()?.outputs(planned));
                return node.withheld = withheld.outputs.or_else(of_passes);
            }
            Payload::EarlyCallback(early) => return node.early_callbacks.push(early),
            Payload::NodeCompleted(completed) => {
                node.shown = node.withheld.is_some().then(|| completed.outputs.clone());
                Phase::Completed(node.withheld.take().unwrap_or(completed.outputs))
            }
            Payload::NodeFailed(failed) => Phase::Failed(failed.error),
            Payload::NodeSkipped(_) => Phase::Skipped,
            Payload::NodeCancelled(_) => Phase::Cancelled,
            other => return self.apply_to_work(TaskId::whole(index), other, sequence, time),
        };
        node.settled_sequence = sequence;
        if let Some(passes) = &mut node.passes {
            passes.close(planned.ties.compensation.is_some());
        }
        node.channels = None;
        if sends_back {
            self.rearm(index);
        }
    }

    fn apply_to_pass(
        &mut self,
        node: NodeIndex,
        pass: u32,
        fact: Payload,
        size: usize,
        sequence: u32,
        time: Timestamp,
    ) {
        self.state.log_bytes += PASS_RECORD_BYTES;
        self.state.visible_passes += u32::from(matches!(
            fact,
            Payload::PassCompleted(_)
                | Payload::NodeFailed(_)
                | Payload::InterruptRequested(_)
                | Payload::InterruptResolved(_)
        ));
        let passes = self.state.nodes[node].passes.as_mut();
        if let Some(fact) = passes.and_then(|passes| passes.apply(pass, fact, size, time)) {
            self.apply_to_work(TaskId::pass(node, pass), fact, sequence, time);
        }
    }

    /// What can happen to any unit between its start and its end.
    fn apply_to_work(&mut self, task: TaskId, fact: Payload, sequence: u32, time: Timestamp) {
        if let Payload::Reopened(earlier) = fact {
            return self.reopen(task, earlier, time);
        }
        let is_request = matches!(fact, Payload::InterruptRequested(_));
        let barred = if is_request { self.barred_at(task.node) } else { None };
        let node = &mut self.state.nodes[task.node];
        if let Payload::InterruptResolved(resolved) = &fact {
            match resolved.is_refusal() {
                true => node.refusals.insert(task.pass),
                false => node.refusals.remove(&task.pass),
            };
        }
        let work = match (task.pass, &mut node.passes) {
            (Some(pass), Some(passes)) => passes.under_way.get_mut(&pass),
            _ => Some(&mut node.work),
        };
        let Some(work) = work else { return };
        work.phase = match fact {
            Payload::SleepSet(sleep) => {
                work.sleep_until = Some(sleep.until);
                Phase::Running
            }
            Payload::CallLost(_) => {
                work.lost_calls += 1;
                work.conflict_since = None;
                Phase::Cut
            }
            Payload::NodeRetried(retried) => {
                let is_conflict = retried.waits_out_conflict();
                work.failures += u32::from(!is_conflict);
                work.conflict_since = is_conflict.then(|| work.conflict_since.unwrap_or(time));
                Phase::Backoff { due: time + Duration::from_millis(retried.delay_ms) }
            }
            Payload::InterruptRequested(request) => Phase::Suspended(Box::new(OpenInterrupt {
                id: self.id.interrupt_id(sequence),
                node_id: self.plan.id_of(task).into_owned(),
                request,
                masked: None,
                requested_at: time,
                votes: Tally::default(),
                barred,
            })),
            Payload::Vote(vote) => {
                if let Phase::Suspended(open) = &mut work.phase {
                    open.votes.cast(vote);
                }
                return;
            }
            Payload::VoteStruck(struck) => {
                if let Phase::Suspended(open) = &mut work.phase {
                    open.votes.strike(&struck.by);
                }
                return;
            }
            Payload::OutputChunk(piece) => {
                work.streamed = if piece.is_last { 0 } else { work.streamed + piece.chunk.len() };
                return;
            }
            Payload::Deferred(deferred) => Phase::Deferred(deferred),
            Payload::NodeDispatched(dispatched) => Phase::Delegated(dispatched.child_run_id),
            Payload::Recalled(_) => return work.is_recalled = true,
            Payload::ChildEnded(_) if work.is_recalled => Phase::Cut,
            Payload::InterruptResolved(_) | Payload::ChildEnded(_) | Payload::Dispatched(_) => {
                Phase::Running
            }
            _ => return,
        };
    }
}

/// A pause is marked in the ETag by itself.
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
