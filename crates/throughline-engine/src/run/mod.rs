//! One run of a workflow: its state as a fold of its log, and the decisions that extend the log.
//!
//! ```text
//!            decide              commit
//!   Input ──────────▶ Decision ──────────▶ the log, and then the calls and the timer
//!             ▲                               │
//!             └───────────── Run ◀────────────┘
//!                                    fold
//! ```
//!
//! 1. An [`Input`] is something that happens: a timer, a call's result, an answer or a cancel.
//! 2. [`Run::decide`] advances the run until it needs a call, a timer or a person. It returns the new
//!    records, the calls to make and the next deadline as one [`Decision`].
//! 3. The host commits the records, and only then makes the calls. Their results are further inputs.
//! 4. Only a record changes a [`Run`]. A new one and one that [`Run::fold`] reads back are applied by
//!    the same code, so after a crash or a failed commit the host just folds the log again.
//!
//! The unit of work is a [task](TaskId): a step, or one of a step's children.
//!
//! | The core | |
//! |---|---|
//! | `log` | Records and their payloads |
//! | `state` | [`Run`], and the fold |
//! | `decision` | `DecisionBuilder`, which logs records and applies them |
//! | `schedule`, `scope` | Which step starts next, its timers, and what its expressions can read |
//!
//! A feature has functions that log records through a `DecisionBuilder`, and most have a part of the
//! state and of the fold.
//!
//! | Feature | |
//! |---|---|
//! | `lifecycle` | Creating, queueing, pausing, recovering and ending a run |
//! | `calls` | Idempotency keys, retries, and calls whose outcome is unknown |
//! | `interrupts` | Approvals, questions and callbacks |
//! | `watches` | The published events that end a wait or cancel the run |
//! | `children`, `loops` | A step's children, and the loops that start them |
//! | `compensation` | Undoing steps |
//! | `related` | Parent and child runs, their messages and their shared limits |
//! | `masking` | Keeping secrets out of the log |
//! | `fork` | Replays, branches and retries |
//! | `view` | Snapshots, and what the console shows |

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
mod watches;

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
    Attempt, ChildIndex, Deferred, ForkMode, InterruptRequested, InterruptResolved, LogAppended,
    LogRecord, NewRecord, NodeCancelled, NodeCompleted, NodeDispatched, NodeFailed, NodeRetried,
    NodeSkipped, NodeStarted, RunCancelled, RunCompleted, RunFailed, Scoped, TaskId,
    UnreadableRecord,
};
pub use self::loops::results::ResultsPage;
pub use self::masking::sealing::unmask_event;
pub use self::masking::values::MaskedValues;
pub use self::related::child::{ChildRunReport, ChildRunRequest, ChildRunStart};
use self::related::{cancellation, outbox, parent};
use self::schedule::timers;
use self::scope::RunScope;
use self::state::{NodeState, Phase, TaskState};
pub use self::state::{OpenInterrupt, Run};
pub use self::view::inspection::Inspection;
pub use self::watches::Watch;
pub use self::watches::catch_up::CatchUp;
pub use self::watches::delivery::MatchedEvent;
pub use self::watches::selector::{Selector, WatchDigest};

impl Run {
    /// Decides what follows from an input. Timers that are due at `now` act first, so an input that
    /// comes late loses to them.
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
        Input::Cancel { reason, by } => control::cancel(builder, reason.as_deref(), by)?,
        Input::AncestorEnded => control::cancel_for_parent(builder)?,
        Input::CancelAndReport => cancellation::cancel_and_report(builder),
        Input::Pause { reason, policy } => control::pause(builder, reason.clone(), *policy)?,
        Input::Resume { reason } => control::resume(builder, reason.as_deref())?,
    }
    Ok(())
}
