//! The effect ledger: each attempt of a run at a side effect, and what is known of its outcome.

use std::collections::BTreeMap;

use throughline_protocol::{Failure, RunId, Timestamp, wire_enum};

use crate::run::calls::side_effects::{had_no_effect, status_of};
use crate::run::log::{Payload, UnreadableRecord};
use crate::run::{Attempt, History, Run};

wire_enum! {
    pub enum EffectState {
        /// The attempt is in flight, or ended in a way that does not tell whether it had its
        /// effect.
        Claimed = "claimed",
        Completed = "completed",
        /// The attempt is known to have had no effect.
        Released = "released",
    }
}

#[derive(Debug)]
pub struct EffectAttempt {
    pub attempt: Attempt,
    /// The idempotency key, which is the same for every attempt at one effect.
    pub key: String,
    pub state: EffectState,
    pub at: Timestamp,
    pub(super) child: Option<RunId>,
}

impl History<'_> {
    /// The run's attempts, oldest first. What a fork inherited is in its source's ledger, so a
    /// replay's is empty.
    pub fn ledger(&self) -> Result<Vec<EffectAttempt>, UnreadableRecord> {
        let (mut ledger, mut open) = (Vec::<EffectAttempt>::new(), BTreeMap::<_, usize>::new());
        if self.run.state.lineage.is_replay() {
            return Ok(ledger);
        }
        let (inherited, own) = self.log.split_at(self.own_start().unwrap_or(0));
        let mut run = Run::of_log(self.run.id.clone(), &self.run.plan, inherited)?;
        for record in own {
            let payload = record.parse(&self.run.plan)?;
            let is_start = matches!(payload, Payload::NodeStarted(_) | Payload::ChildStarted(_));
            if let Some(task) = record.task
                && let Some(state) = state_after(&payload)
                && let Some(effect) = open.get(&task).and_then(|position| ledger.get_mut(*position))
            {
                effect.state = state;
                if let Payload::NodeDispatched(dispatched) = &payload {
                    effect.child = Some(dispatched.child_run_id.clone());
                }
                if !matches!(payload, Payload::Deferred(_) | Payload::Dispatched(_)) {
                    open.remove(&task);
                }
            }
            run.apply(record.task, payload, record.payload.len(), record.time);
            let attempt = record.task.filter(|_| is_start).map(|task| run.latest_attempt(task));
            if let Some(attempt) = attempt.filter(|attempt| run.has_effect(*attempt)) {
                open.insert(attempt.task, ledger.len());
                let (key, state) = (run.effect_key(attempt), EffectState::Claimed);
                ledger.push(EffectAttempt { attempt, key, state, at: record.time, child: None });
            }
        }
        Ok(ledger)
    }
}

impl Run {
    /// A script is a call too, but it is sandboxed and has no side effect.
    fn has_effect(&self, attempt: Attempt) -> bool {
        self.awaits(attempt) && self.plan.nodes[attempt.task.node].step_type.effect.seam().is_some()
    }
}

/// What a record says of the attempt that its task is making.
fn state_after(payload: &Payload) -> Option<EffectState> {
    Some(match payload {
        Payload::NodeCompleted(_) | Payload::ChildCompleted(_) | Payload::NodeDispatched(_) => {
            EffectState::Completed
        }
        Payload::NodeFailed(failed) if frees_its_key(&failed.error) => EffectState::Released,
        Payload::NodeRetried(retried) if frees_its_key(&retried.last_error) => {
            EffectState::Released
        }
        Payload::Deferred(_) => EffectState::Released,
        Payload::NodeFailed(_) | Payload::NodeRetried(_) | Payload::Dispatched(_) => {
            EffectState::Claimed
        }
        _ => return None,
    })
}

/// Whether the failure shows that the idempotency key is unused. A 409 does not, even on a first
/// attempt, since a proxy may have sent the request twice.
fn frees_its_key(error: &Failure) -> bool {
    had_no_effect(error) && status_of(error) != Some(409)
}
