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
use throughline_protocol::{ApiError, Timestamp};

pub use self::calls::effect::{Call, CallResult, Effect, Publication};
pub use self::calls::hosts::HostPattern;
pub use self::calls::secrets::Secret;
use self::calls::{deferral, streaming};
pub use self::decision::Decision;
use self::decision::DecisionBuilder;
pub use self::fork::ledger::{EffectAttempt, EffectState};
pub use self::fork::{Fork, History};
pub use self::input::{Input, Resolution};
use self::interrupts::callbacks;
pub use self::interrupts::votes::Voter;
pub use self::lifecycle::create::RunOptions;
use self::lifecycle::{control, queue};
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
use self::related::{cancellation, outbox, parent};
use self::schedule::timers;
pub use self::state::{OpenInterrupt, Run};
pub use self::view::inspection::Inspection;

impl Run {
    /// Timers that are due at `now` act first, so an input that comes late loses to them.
    pub fn decide(&mut self, input: &Input, now: Timestamp) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        if let Input::Recover { alive } = input {
            control::recover(&mut builder, alive);
        }
        timers::fire_timers(&mut builder);
        let refusal = handle(&mut builder, input).err();
        Decision { refusal, ..builder.finish() }
    }
}

/// Logs what an input means for the run, or refuses it.
fn handle(builder: &mut DecisionBuilder, input: &Input) -> Result<(), ApiError> {
    match input {
        Input::Tick | Input::Recover { .. } => {}
        Input::Admit => queue::leave_queue(builder),
        Input::Deadlocked => queue::fail_deadlocked(builder),
        Input::Dispatch { attempts } => deferral::dispatch(builder, attempts),
        Input::Streamed { attempt, offset, text } => {
            streaming::handle_chunk(builder, *attempt, *offset, text)
        }
        Input::CallEnded { attempt, result } => calls::end_call(builder, *attempt, result),
        Input::ChildRunEnded(report) => parent::handle_report(builder, report),
        Input::OutboxDelivered { through } => outbox::record_delivered(builder, *through),
        Input::Resolve(resolution) => callbacks::handle_resolution(builder, resolution)?,
        Input::Callback { node_id, payload } => {
            callbacks::handle_callback(builder, node_id, payload)?
        }
        Input::Cancel { reason, by } => control::cancel(builder, reason, by)?,
        Input::AncestorEnded => control::cancel_for_parent(builder)?,
        Input::CancelAndReport => cancellation::cancel_and_report(builder),
        Input::Pause { reason, policy } => control::pause(builder, reason, *policy)?,
        Input::Resume { reason } => control::resume(builder, reason)?,
    }
    Ok(())
}
