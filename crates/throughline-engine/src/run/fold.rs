//! [`Run::apply`] is the only code that changes a run's state, whether a record is new or read
//! back, so the live state and the fold of the log cannot differ.

use std::time::Duration;

use throughline_json::Str;
use throughline_protocol::{RunStatus, Timestamp};

use super::Unit;
use super::facts::{DrainPolicy, Fact, UnreadableRecord};
use super::options::with_defaults;
use super::passes::Passes;
use super::queue::Place;
use super::sealing::Opened;
use super::state::{End, OpenInterrupt, Pause, Phase, Run, Work};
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
        let unit = self.plan.unit_named(node_id);
        if unit.is_none() && !node_id.is_empty() {
            let cause = format!("the workflow has no step `{node_id}`");
            return Err(UnreadableRecord { kind: kind.to_owned(), cause });
        }
        self.take_in(unit, self.plan.open(kind, payload, sealed)?, time);
        Ok(())
    }

    pub(super) fn take_in(&mut self, unit: Option<Unit>, record: Opened, time: Timestamp) {
        let Opened { fact, shown, hidden, size } = record;
        self.hide(hidden);
        self.learn(unit, &fact);
        self.apply(unit, fact, size, time);
        shown.into_iter().for_each(|shown| self.note_shown(unit, shown));
    }

    pub(crate) fn apply(&mut self, unit: Option<Unit>, fact: Fact, size: usize, time: Timestamp) {
        let state = &mut self.state;
        let (sequence, (_, private)) = (state.next_sequence, fact.kind());
        state.log_bytes += size;
        state.next_sequence += u32::from(!private);
        state.retries +=
            u64::from(matches!(&fact, Fact::NodeRetried(again) if !again.waits_out_conflict()));
        if let Fact::ProviderUsage(usage) = &fact {
            state.tokens = state.tokens.saturating_add(usage.total_tokens);
        }
        self.follow_unwinding(unit, &fact, time);
        self.follow_lineage(unit, &fact, sequence);
        self.follow_leftovers(unit, &fact);
        if let (Some(unit), Fact::ChannelWritten(written)) = (unit, &fact) {
            self.reduce(unit, written.value.clone(), time);
        }
        if let Some(Unit { node, pass: Some(pass) }) = unit {
            return self.apply_to_pass(node, pass, fact, size, sequence, time);
        }
        if !private && changes_the_snapshot(&fact) {
            self.state.visible_sequence = sequence;
        }
        match unit {
            Some(Unit { node, .. }) => self.apply_to_node(node, fact, sequence, time),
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
            Fact::Vars(read) => state.vars = Some(read.vars),
            Fact::Unstartable(unstartable) => state.unstartable = Some(unstartable.error),
            Fact::KeysShared(shared) => state
                .shared_keys
                .extend(shared.node_ids.iter().filter_map(|id| self.plan.unit_named(id))),
            Fact::AlsoStartedBy(also) => state.co_starters.extend(also.names),
            Fact::Queued(queued) => {
                state.place = Some(Place { key: queued.key, admitted_at: None })
            }
            Fact::Admitted(_) => self.admit(time),
            Fact::Draining(draining) => state.pause = Some(Pause::Draining(draining)),
            Fact::RunPaused(paused) => {
                state.pause = Some(Pause::Paused);
                if paused.drain_policy == DrainPolicy::Immediate {
                    self.cut_attempts();
                }
            }
            Fact::Ending(ending) => state.ending = Some(Box::new(ending)),
            Fact::RunResumed(_) => state.pause = None,
            Fact::Forked(fork) => self.apply_fork(fork, time),
            Fact::RunCompleted(completed) => {
                state.end = end(RunStatus::Completed, None);
                state.lineage.completion = Some(completed);
            }
            Fact::RunFailed(failed) => state.end = end(RunStatus::Failed, Some(failed.error)),
            Fact::RunCancelled(_) => state.end = end(RunStatus::Cancelled, None),
            _ => {}
        }
    }

    /// A loop goes on where it was, so only its passes are cut. A call that may not be made again
    /// is left to end.
    fn cut_attempts(&mut self) {
        let cut = |work: &mut Work| {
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

    fn apply_to_node(&mut self, index: NodeIndex, fact: Fact, sequence: u32, time: Timestamp) {
        if let Fact::LoopBegan(terms) = &fact {
            return self.state.nodes[index].passes =
                Some(Box::new(Passes::new(terms, self.items_of(terms))));
        }
        let (node, planned) = (&mut self.state.nodes[index], &self.plan.nodes[index]);
        let sends_back = matches!(&fact, Fact::NodeCompleted(gate) if gate.loopback.is_some());
        node.work.phase = match fact {
            Fact::NodeStarted(_) => {
                if node.work.starts == 0 {
                    self.state.executions += 1;
                    node.first_sequence = sequence;
                    if planned.step.makes_a_call() || planned.looping.is_some() {
                        node.channels.clone_from(&self.state.channels);
                    }
                }
                return node.work.start(time);
            }
            Fact::CallbackRenewed(renewed) => return node.callback_round = renewed.round,
            Fact::Undecided(_) => return node.work.is_undecided = true,

            Fact::Withheld(withheld) => {
                let of_passes = || Some(node.passes.as_ref()?.outputs(planned));
                return node.withheld = withheld.outputs.or_else(of_passes);
            }
            Fact::EarlyCallback(early) => return node.early_callbacks.push(early),
            Fact::NodeCompleted(completed) => {
                node.shown = node.withheld.is_some().then(|| completed.outputs.clone());
                Phase::Completed(node.withheld.take().unwrap_or(completed.outputs))
            }
            Fact::NodeFailed(failed) => Phase::Failed(failed.error),
            Fact::NodeSkipped(_) => Phase::Skipped,
            Fact::NodeCancelled(_) => Phase::Cancelled,
            other => return self.apply_to_work(Unit::whole(index), other, sequence, time),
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
        fact: Fact,
        size: usize,
        sequence: u32,
        time: Timestamp,
    ) {
        self.state.log_bytes += PASS_RECORD_BYTES;
        self.state.visible_passes += u32::from(matches!(
            fact,
            Fact::PassCompleted(_)
                | Fact::NodeFailed(_)
                | Fact::InterruptRequested(_)
                | Fact::InterruptResolved(_)
        ));
        let passes = self.state.nodes[node].passes.as_mut();
        if let Some(fact) = passes.and_then(|passes| passes.apply(pass, fact, size, time)) {
            self.apply_to_work(Unit::pass(node, pass), fact, sequence, time);
        }
    }

    /// What can happen to any unit between its start and its end.
    fn apply_to_work(&mut self, unit: Unit, fact: Fact, sequence: u32, time: Timestamp) {
        if let Fact::Reopened(earlier) = fact {
            return self.reopen(unit, earlier, time);
        }
        let is_request = matches!(fact, Fact::InterruptRequested(_));
        let barred = if is_request { self.barred_at(unit.node) } else { None };
        let node = &mut self.state.nodes[unit.node];
        if let Fact::InterruptResolved(resolved) = &fact {
            match resolved.is_refusal() {
                true => node.refusals.insert(unit.pass),
                false => node.refusals.remove(&unit.pass),
            };
        }
        let work = match (unit.pass, &mut node.passes) {
            (Some(pass), Some(passes)) => passes.under_way.get_mut(&pass),
            _ => Some(&mut node.work),
        };
        let Some(work) = work else { return };
        work.phase = match fact {
            Fact::SleepSet(sleep) => {
                work.sleep_until = Some(sleep.until);
                Phase::Running
            }
            Fact::CallLost(_) => {
                work.lost_calls += 1;
                work.conflict_since = None;
                Phase::Cut
            }
            Fact::NodeRetried(retried) => {
                let is_conflict = retried.waits_out_conflict();
                work.failures += u32::from(!is_conflict);
                work.conflict_since = is_conflict.then(|| work.conflict_since.unwrap_or(time));
                Phase::Backoff { due: time + Duration::from_millis(retried.delay_ms) }
            }
            Fact::InterruptRequested(request) => Phase::Suspended(Box::new(OpenInterrupt {
                id: self.id.interrupt_id(sequence),
                node_id: self.plan.id_of(unit).into_owned(),
                request,
                masked: None,
                requested_at: time,
                votes: Tally::default(),
                barred,
            })),
            Fact::Vote(vote) => {
                if let Phase::Suspended(open) = &mut work.phase {
                    open.votes.cast(vote);
                }
                return;
            }
            Fact::VoteStruck(struck) => {
                if let Phase::Suspended(open) = &mut work.phase {
                    open.votes.strike(&struck.by);
                }
                return;
            }
            Fact::OutputChunk(piece) => {
                work.streamed = if piece.is_last { 0 } else { work.streamed + piece.chunk.len() };
                return;
            }
            Fact::Deferred(deferred) => Phase::Deferred(deferred),
            Fact::NodeDispatched(dispatched) => Phase::Delegated(dispatched.child_run_id),
            Fact::Recalled(_) => return work.is_recalled = true,
            Fact::ChildEnded(_) if work.is_recalled => Phase::Cut,
            Fact::InterruptResolved(_) | Fact::ChildEnded(_) | Fact::Dispatched(_) => {
                Phase::Running
            }
            _ => return,
        };
    }
}

/// A pause is marked in the ETag by itself.
fn changes_the_snapshot(event: &Fact) -> bool {
    !matches!(
        event,
        Fact::WorkflowRestored(_)
            | Fact::LogAppended(_)
            | Fact::CapBreached(_)
            | Fact::RunPaused(_)
            | Fact::NodeDispatched(_)
            | Fact::OutputChunk(_)
            | Fact::ProviderUsage(_)
    )
}
