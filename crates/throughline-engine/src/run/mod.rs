//! One run: its state as a fold of its log, and the decisions that extend the log.
//!
//! [`Run::start`] and [`Run::decide`] are the only ways to add records. Each goes on until the run
//! needs a call, a timer or a person, and returns that whole stretch as one [`Decision`]. The
//! caller commits it, and only then makes its calls. If the commit fails, the caller drops the
//! `Run` and folds a new one from the log.

mod append;
mod budget;
mod calls;
mod child_runs;
mod children;
mod compensation;
mod conditions;
mod control;
mod decision;
mod ending;
mod fold;
mod fork;
mod hidden;
mod inspection;
mod interrupts;
mod lineage;
mod loops;
mod options;
mod publish;

mod payloads;
mod queue;
mod recall;
mod refine;

mod schedule;
mod scope;
mod sealing;
mod side_effect;
mod snapshot;
mod start;
mod starters;
mod state;
mod task;
mod timers;
mod withhold;

use throughline_json::Value;
use throughline_protocol::{ApiError, Failure, Subject, Timestamp};

pub use self::budget::InheritedLimits;
pub use self::calls::{Call, CallResult, Effect, HostPattern, Publication, Secret};
pub use self::children::ChildCounts;
pub use self::compensation::CompensationStatus;
use self::decision::DecisionBuilder;
pub use self::fork::{EffectAttempt, EffectState, Fork, ForkMode, History, LogRecord};
pub use self::hidden::Hidden;
pub use self::inspection::Inspection;
pub use self::interrupts::votes::Voter;
pub use self::lineage::{ChildRunReport, ChildRunRequest, ChildRunStart};
pub use self::loops::ResultsPage;
pub use self::options::RunOptions;
pub use self::payloads::{
    Deferred, DrainPolicy, InterruptRequest, InterruptRequested, InterruptResolved, LogAppended,
    NodeCancelled, NodeCompleted, NodeDispatched, NodeFailed, NodeRetried, NodeSkipped,
    RunCancelled, RunCompleted, RunFailed, Scoped, UnreadableRecord,
};
pub use self::snapshot::{NodeSummary, Snapshot};
pub use self::state::{OpenInterrupt, Run};
pub use self::task::{Attempt, ChildIndex, TaskId};

/// Something that happens to a run.
#[derive(Clone, Debug)]
pub enum Input {
    /// Time has passed.
    Tick,
    /// It is the run's turn under its workflow's `concurrency`.
    Admit,
    /// Its turn can never come, since the runs that hold the places wait for it.
    Deadlocked,
    /// The run was rebuilt from its log. Any call in flight but these is lost, and is made again.
    Recover {
        alive: Vec<Attempt>,
    },
    /// There is room for these [deferred calls](Run::deferred_calls), which are in order.
    Dispatch {
        attempts: Vec<Attempt>,
    },
    /// More of a model's answer, of which `offset` bytes came before.
    Streamed {
        attempt: Attempt,
        offset: usize,
        text: String,
    },
    CallEnded {
        attempt: Attempt,
        result: Result<CallResult, Failure>,
    },
    ChildRunEnded(Box<ChildRunReport>),
    /// The last of what [`Run::outbox`] gives.
    OutboxDelivered {
        through: usize,
    },
    Resolve(Resolution),
    /// What was sent to a wait's callback URL.
    Callback {
        node_id: String,
        payload: Value,
    },
    Cancel {
        reason: Option<String>,
        by: String,
    },
    /// An ancestor that the run follows has ended, so its parent is bound to cancel it.
    AncestorEnded,
    /// The parent cancels the run, and waits to hear how it ends.
    CancelAndReport,
    Pause {
        reason: Option<String>,
        policy: DrainPolicy,
    },
    Resume {
        reason: Option<String>,
    },
}

impl Input {
    /// About how much it can add to the log.
    pub fn size(&self) -> usize {
        match self {
            Self::CallEnded { result: Ok(CallResult::Executed(reply)), .. } => reply.size(),
            Self::ChildRunEnded(report) => report.size(),
            Self::Resolve(Resolution { value, .. }) | Self::Callback { payload: value, .. } => {
                value.size()
            }
            _ => 0,
        }
    }
}

/// An answer to an interrupt.
#[derive(Clone, Debug, Default)]
pub struct Resolution {
    pub node_id: String,
    /// Set when a token names the one interrupt that it is good for.
    pub interrupt_id: Option<String>,
    pub value: Value,
    /// Nothing for someone who holds only a token.
    pub by: Option<Subject>,
    /// The id of the key that `by` used.
    pub key: Option<String>,
    /// Those of the gate's [voters](OpenInterrupt::voters) whose key has been revoked since.
    pub revoked: Vec<Voter>,
}

/// A new line of a run's log.
#[derive(Clone, Debug, PartialEq)]
pub struct NewRecord {
    /// An event type, or the name of a private record.
    pub kind: &'static str,
    /// A private record is never served and takes no sequence number.
    pub private: bool,
    /// Nothing for a record of the run as a whole.
    pub task: Option<TaskId>,
    /// Compact JSON, as readers may get it.
    pub payload: String,
    /// What the payload keeps from them, encrypted.
    pub sealed: Option<String>,
}

/// What to commit, and what to do after it.
#[derive(Debug, Default)]
pub struct Decision {
    pub records: Vec<NewRecord>,
    pub calls: Vec<Call>,
    /// The calls whose event or child must commit together with these records.
    pub atomic_calls: Vec<Attempt>,
    /// When the run next needs an [`Input::Tick`].
    pub wake_at: Option<Timestamp>,
    /// Why the input was turned down. There can be records all the same, from timers that were due.
    pub refusal: Option<ApiError>,
}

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
                builder.take_report(report);
                Ok(())
            }
            Input::OutboxDelivered { through } => {
                builder.record_delivered(*through);
                Ok(())
            }
            Input::Resolve(resolution) => builder.take_resolution(resolution),
            Input::Callback { node_id, payload } => builder.take_callback(node_id, payload),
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
