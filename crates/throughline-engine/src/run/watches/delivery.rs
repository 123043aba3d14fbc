//! What a matching event does to a run. None of these decisions starts a step or fires a timer that
//! is later than the event, so the host can give the run all its events before it ticks.

use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ErrorCode, EventId, Failure, Position, Timestamp};

use super::Watcher;
use super::selector::WatchDigest;
use crate::limits::MAX_UNFIT_EVENTS;
use crate::run::lifecycle::control;
use crate::run::log::{EventsSeen, LogAppended, LookedBack};
use crate::run::schedule::timers;
use crate::run::{Decision, DecisionBuilder, MaskedValues, Resolution, Run, TaskId, interrupts};
use crate::steps::Step;
use crate::steps::api::check_schema;

/// The `cancelledBy` of a run that an event has cancelled.
const CANCELLED_BY: &str = "cancel_on";

/// A published event that matches one of a run's watches.
#[derive(Clone, Debug)]
pub struct MatchedEvent {
    pub digest: WatchDigest,
    pub id: EventId,
    pub time: Timestamp,
    /// Its true `data`.
    pub data: Value,
    /// The values in that which its publisher masks.
    pub hidden: MaskedValues,
}

impl Run {
    /// Gives an event to the rules and waits that have yet to see it. A deadline that came before
    /// the event acts first, and one that came after it loses, however late both are decided.
    pub fn take_event(&mut self, event: &MatchedEvent, now: Timestamp) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        timers::fire_timers_before(&mut builder, event.time);
        while let Some(watcher) = next_behind(builder.run, event.digest, event.id.position) {
            move_cursor(&mut builder, watcher, event.id.position);
            match watcher {
                Watcher::Rule(_) => cancel(&mut builder, watcher, event.id),
                Watcher::Wait(task) => end_wait(&mut builder, task, event),
            }
        }
        builder.yield_to_tick()
    }

    /// Notes in the run's log that events of a watch's source, up to `through`, had left the feed
    /// before the watch began. Whether one of them matched cannot be known.
    pub fn note_pruned(
        &mut self,
        digest: WatchDigest,
        through: Position,
        now: Timestamp,
    ) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        while let Some(watcher) = next_behind(builder.run, digest, through) {
            move_cursor(&mut builder, watcher, through);
            let who = if let Watcher::Rule(_) = watcher { "`cancel_on`" } else { "the wait" };
            let message = format!(
                "events of its source up to {} had left the feed before {who} could look at them",
                through.time()
            );
            warn(&mut builder, watcher, message, json!({"reason": "events-pruned"}));
        }
        builder.yield_to_tick()
    }

    /// Tells the run that it has been given every event so far for the watches that are stored.
    pub fn end_look_back(&mut self, now: Timestamp) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        if builder.run.is_looking_back() && !builder.is_ending() {
            builder.log(LookedBack {});
        }
        builder.yield_to_tick()
    }
}

fn next_behind(run: &Run, digest: WatchDigest, position: Position) -> Option<Watcher> {
    let found =
        run.watchers().find(|(_, armed, after)| armed.digest == digest && *after < position);
    found.map(|(watcher, ..)| watcher)
}

fn move_cursor(builder: &mut DecisionBuilder, watcher: Watcher, through: Position) {
    let (task, rule) = watcher.parts();
    builder.append(task, EventsSeen { through, rule }.into());
}

fn armed(run: &Run, watcher: Watcher) -> Option<&super::Armed> {
    run.state.watches.as_ref()?.armed.get(&watcher)
}

fn cancel(builder: &mut DecisionBuilder, rule: Watcher, id: EventId) {
    let Some(armed) = armed(builder.run, rule) else { return };
    let reason = format!("the event {} was published ({id})", armed.event);
    let reason = builder.run.mask().view().of(&reason);
    // A rule is in force only while the run can be cancelled.
    let _ = control::cancel(builder, Some(&reason), CANCELLED_BY);
}

fn end_wait(builder: &mut DecisionBuilder, task: TaskId, event: &MatchedEvent) {
    let (id, data, plan) = (event.id, &event.data, builder.plan.clone());
    let Step::Interrupt(step) = &plan.nodes[task.node].step else { return };
    builder.hide(event.hidden.clone());
    let value = json!({"eventPayload": data, "eventId": id});
    let fits = json::storable_size(&value).map_err(|fault| format!("the event {fault}"));
    let fits = fits.and_then(|_| {
        check_schema(step.resume_schema.as_ref(), "the event", data).map_err(|error| error.message)
    });
    let Some(open) = builder.task(task).phase.interrupt() else { return };
    match fits {
        Ok(()) => {
            let resolved = open.resolved(Some(&Resolution { value, ..Resolution::default() }));
            let outputs = [("payload", data.clone()), ("resolved_by", Value::Null)];
            interrupts::resume_task(builder, task, resolved, Object::from_iter(outputs));
        }
        Err(fault) => pass_over(builder, task, id, &fault),
    }
}

/// The wait goes on, as it does after a callback that is refused.
fn pass_over(builder: &mut DecisionBuilder, task: TaskId, id: EventId, fault: &str) {
    const UNFIT: &str = "event-unfit";
    let watcher = Watcher::Wait(task);
    // The fault can quote the event.
    let is_sensitive = builder.plan.nodes[task.node].is_sensitive();
    let fault = fault.split_once(": ").filter(|_| is_sensitive).map_or(fault, |(what, _)| what);
    let message = format!("{id} was passed over, since {fault}");
    warn(builder, watcher, message, json!({"reason": UNFIT, "eventId": id}));
    if armed(builder.run, watcher).is_some_and(|armed| armed.passed_over >= MAX_UNFIT_EVENTS) {
        let message = format!("{MAX_UNFIT_EVENTS} matching events did not fit the step's schema");
        let failure = Failure::permanent(ErrorCode::ValidationError, UNFIT, message);
        interrupts::fail_wait(builder, task, failure.with("limit", MAX_UNFIT_EVENTS));
    }
}

fn warn(builder: &mut DecisionBuilder, watcher: Watcher, message: String, fields: Value) {
    let (task, fields) = (watcher.parts().0, fields.as_object().cloned().unwrap_or_default());
    let node_id = task.map(|task| builder.node_id(task));
    builder.append(task, LogAppended { level: "warn".to_owned(), message, node_id, fields }.into());
}
