//! Calls that the host has no room for yet. The log says that such a call has not been made, so the
//! run can leave memory, and after a crash there is no doubt about the call.

use throughline_protocol::Timestamp;

use crate::run::log::{Deferred, Dispatched};
use crate::run::schedule::start;
use crate::run::{Attempt, Decision, DecisionBuilder, Phase, Run, schedule};

impl Run {
    /// Defers calls of a decision that is not yet committed. The result must commit with that
    /// decision.
    pub fn defer(&mut self, calls: Vec<(Attempt, Deferred)>, now: Timestamp) -> Decision {
        // A pause or an ending may have been waiting for these calls alone.
        let can_continue = self.state.pause.is_some()
            || calls.iter().any(|(call, _)| self.is_stopping(call.task.node));
        let mut builder = DecisionBuilder::new(self, now);
        for (attempt, deferred) in calls {
            builder.log_at(attempt.task, deferred);
        }
        builder.build(can_continue)
    }

    /// The calls that an [`Input::Dispatch`](crate::run::Input::Dispatch) would make. There are
    /// none during a pause, and a step that is stopping makes only those whose outcome it must
    /// learn.
    pub fn deferred_calls(&self) -> impl Iterator<Item = (Attempt, &Deferred)> {
        let is_live = self.state.pause.is_none() && self.state.end.is_none();
        self.tasks().take_while(move |_| is_live).filter_map(|(task, state)| match &state.phase {
            Phase::Deferred(deferred)
                if state.has_earlier_attempts() || !self.is_stopping(task.node) =>
            {
                Some((self.attempt_of(task, state), deferred))
            }
            _ => None,
        })
    }
}

/// Makes deferred calls. `attempts` is sorted. Each call is rendered again, and comes out as it
/// did at first.
pub(crate) fn dispatch(builder: &mut DecisionBuilder, attempts: &[Attempt]) {
    let waiting = builder.run.deferred_calls().map(|(attempt, _)| attempt);
    for attempt in Vec::from_iter(waiting.filter(|call| attempts.binary_search(call).is_ok())) {
        builder.log_at(attempt.task, Dispatched {});
        start::begin_task(builder, attempt.task);
    }
    if builder.run.state.pause.is_none() {
        schedule::fail_if_unhandled(builder);
    }
}
