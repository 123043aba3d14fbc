//! One run: its state as a fold of its log, and the decisions that extend the log.
//!
//! [`Run::start`] and [`Run::decide`] are the only ways to add records. Each goes on until the run
//! needs a call, a timer or a person, and returns that whole stretch as one [`Decision`]. The
//! caller commits it, and only then makes its calls. If the commit fails, the caller drops the
//! `Run` and folds a new one from the log.

mod calls;
mod children;
mod compensation;
mod decision;
mod fork;
mod input;
mod interrupts;
mod lifecycle;
mod log;
mod loops;
mod masking;
mod related;
mod schedule;
mod scope;
mod state;
mod view;

pub use throughline_protocol::DrainPolicy;
use throughline_protocol::Timestamp;

pub use self::calls::effect::{Call, CallResult, Effect, Publication};
pub use self::calls::hosts::HostPattern;
pub use self::calls::secrets::Secret;
pub use self::decision::Decision;
use self::decision::DecisionBuilder;
pub use self::fork::ledger::{EffectAttempt, EffectState};
pub use self::fork::{Fork, History};
pub use self::input::{Input, Resolution};
pub use self::interrupts::votes::Voter;
pub use self::lifecycle::create::RunOptions;
pub use self::log::{
    Attempt, ChildIndex, Deferred, ForkMode, InterruptRequest, InterruptRequested,
    InterruptResolved, LogAppended, LogRecord, NewRecord, NodeCancelled, NodeCompleted,
    NodeDispatched, NodeFailed, NodeRetried, NodeSkipped, RunCancelled, RunCompleted, RunFailed,
    Scoped, TaskId, UnreadableRecord,
};
pub use self::loops::results::ResultsPage;
pub use self::masking::values::MaskedValues;
pub use self::related::budget::InheritedLimits;
pub use self::related::child::{ChildRunReport, ChildRunRequest, ChildRunStart};
pub use self::state::{OpenInterrupt, Run};
pub use self::view::inspection::Inspection;

impl Run {
    /// Timers that are due at `now` act first, so an input that comes late loses to them.
    pub fn decide(&mut self, input: &Input, now: Timestamp) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        if let Input::Recover { alive } = input {
            builder.recover(alive);
        }
        builder.fire_timers();
        let accepted = match input {
            Input::Tick | Input::Recover { .. } => Ok(()),
            Input::Admit => {
                builder.leave_queue();
                Ok(())
            }
            Input::Deadlocked => {
                builder.fail_deadlocked();
                Ok(())
            }
            Input::Dispatch { attempts } => {
                builder.dispatch(attempts);
                Ok(())
            }
            Input::Streamed { attempt, offset, text } => {
                builder.handle_chunk(*attempt, *offset, text);
                Ok(())
            }
            Input::CallEnded { attempt, result } => {
                builder.end_call(*attempt, result);
                Ok(())
            }
            Input::ChildRunEnded(report) => {
                builder.handle_report(report);
                Ok(())
            }
            Input::OutboxDelivered { through } => {
                builder.record_delivered(*through);
                Ok(())
            }
            Input::Resolve(resolution) => builder.handle_resolution(resolution),
            Input::Callback { node_id, payload } => builder.handle_callback(node_id, payload),
            Input::Cancel { reason, by } => builder.cancel(reason, by),
            Input::AncestorEnded => builder.cancel_for_parent(),
            Input::CancelAndReport => {
                builder.cancel_and_report();
                Ok(())
            }
            Input::Pause { reason, policy } => builder.pause(reason, *policy),
            Input::Resume { reason } => builder.resume(reason),
        };
        Decision { refusal: accepted.err(), ..builder.finish() }
    }
}
