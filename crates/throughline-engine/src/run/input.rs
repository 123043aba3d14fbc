//! What can happen to a run from outside.

use throughline_json::Value;
use throughline_protocol::{DrainPolicy, Failure, Subject};

use crate::run::{Attempt, CallResult, ChildRunReport, Voter};

/// Something that happens to a run.
#[derive(Clone, Debug)]
pub enum Input {
    /// Time has passed.
    Tick,
    /// The run has got a slot under its workflow's `concurrency`.
    Admit,
    /// The run can never get a slot, since the runs that hold them are waiting for it.
    Deadlocked,
    /// The run was rebuilt from its log. Any call in flight but these is lost, and is made again.
    Recover {
        alive: Vec<Attempt>,
    },
    /// The host has room for these [deferred calls](super::Run::deferred_calls), which are sorted.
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
    /// The first `through` messages of the run's [outbox](super::Run::outbox) have been delivered.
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
    /// About how much the input can add to the log.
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
    /// Who answers, or `None` for someone who holds only a token.
    pub by: Option<Subject>,
    /// The id of the key that `by` used.
    pub key: Option<String>,
    /// Those of the approval's [voters](super::OpenInterrupt::voters) whose key has been revoked
    /// since.
    pub revoked: Vec<Voter>,
}
