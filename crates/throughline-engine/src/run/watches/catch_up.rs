//! Keeps a deadline that passed during downtime from overtaking the events that came before it.
//!
//! The wait for such an event may not have begun, since it follows another wait or a sleep. So the
//! run goes through its deadlines in order, and before each does what needs no call and no person.

use throughline_protocol::Timestamp;

use crate::run::schedule::{self, timers};
use crate::run::{Decision, DecisionBuilder, Run};

pub struct CatchUp {
    pub decision: Decision,
    /// Whether the host must store the run's watches and begin again, before any event or input.
    pub has_new_watch: bool,
}

impl Run {
    /// Whether a deadline has passed that the events of some wait may have come before.
    pub fn must_catch_up(&self, now: Timestamp) -> bool {
        self.state.watches.is_some()
            && self.plan.nodes.iter().any(|node| node.event_source.is_some())
            && self.deadlines_until(now).next().is_some()
    }

    /// Brings the run to `time`, up to which it has been given every event for its stored watches.
    /// The last deadline that has passed is left to the next event or input.
    pub fn catch_up(&mut self, time: Timestamp, now: Timestamp) -> CatchUp {
        let armings = |run: &Run| run.state.watches.as_ref().map(|watches| watches.armings);
        let (before, mut fired) = (armings(self), None);
        let mut builder = DecisionBuilder::new(self, now);
        while builder.run.must_catch_up(now) {
            builder.log_as_caught_up(schedule::advance_without_calls);
            let due = Vec::from_iter(builder.run.deadlines_until(now));
            let next = due.iter().copied().filter(|at| Some(*at) > fired).min();
            let next = next.filter(|next| *next <= time && due.iter().any(|at| at > next));
            let Some(next) = next.filter(|_| armings(builder.run) == before) else { break };
            timers::fire_timers_before(&mut builder, next);
            fired = Some(next);
        }
        let has_new_watch = armings(builder.run) != before;
        CatchUp { decision: builder.yield_to_tick(), has_new_watch }
    }

    /// A run that is not going on starts no step, so its deadlines overtake nothing.
    fn deadlines_until(&self, now: Timestamp) -> impl Iterator<Item = Timestamp> {
        let state = &self.state;
        let is_going_on = state.end.is_none()
            && state.ending.is_none()
            && state.pause.is_none()
            && !self.is_queued();
        let waits = self.tasks().filter_map(|(task, state)| self.wait_ends_at(task, state));
        waits.chain(self.overdue_at()).filter(move |at| is_going_on && *at <= now)
    }
}
