//! Work that the engine asks the host for, and what comes back.

use std::time::Duration;

use throughline_json::Object;

use crate::run::{Attempt, ChildRunRequest, ChildRunStart};
use crate::steps::{Reply, Request, publish, workflow};
use crate::trigger::Chain;

/// A call that the host makes once the decision that asks for it is durable.
#[derive(Clone, Debug)]
pub struct Call {
    pub attempt: Attempt,
    pub timeout: Duration,
    /// Whether the step sets `timeout` itself.
    pub has_own_timeout: bool,
    /// Whether it has already waited for its turn under a rate limit.
    pub was_postponed: bool,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A request for one of the host's executors.
    Execute(Request),
    /// An event or a child run commits together with the record that answers it; see
    /// [`Decision::atomic_calls`](crate::run::Decision::atomic_calls).
    Publish(Box<Publication>),
    Child(Box<ChildRunRequest>),
    /// A call that needs these secrets before it can be rendered, by
    /// [`Run::render_with_secrets`](crate::run::Run::render_with_secrets).
    NeedsSecrets(Vec<String>),
}

impl Effect {
    /// What [`Effect::kind`] can return.
    pub fn kinds() -> Vec<&'static str> {
        [Request::KINDS, &[publish::TYPE.name(), workflow::TYPE.name()]].concat()
    }

    /// The name of the step type that asks for it. One that needs secrets does not show that yet.
    pub fn kind(&self) -> Option<&'static str> {
        match self {
            Self::Execute(request) => Some(request.kind()),
            Self::Publish(_) => Some(publish::TYPE.name()),
            Self::Child(_) => Some(workflow::TYPE.name()),
            Self::NeedsSecrets(_) => None,
        }
    }

    /// About how much memory it takes to make the call.
    pub fn size(&self) -> usize {
        match self {
            Self::Execute(request) => request.size(),
            // These two are copied once more, into what is stored.
            Self::Publish(event) => 2 * event.data.as_ref().map_or(0, Object::size),
            Self::Child(request) => request.inputs.size().saturating_mul(2),
            Self::NeedsSecrets(_) => 0,
        }
    }
}

/// What an [`Effect`] got back. An event goes to [`Run::publish`](crate::run::Run::publish).
#[derive(Clone, Debug)]
pub enum CallResult {
    Executed(Reply),
    Child(ChildRunStart),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Publication {
    pub source: String,
    pub kind: String,
    pub subject: Option<String>,
    pub data: Option<Object>,
    /// The true `subject` and `data`, encrypted for [the runs that the event
    /// starts](crate::plan::Plan::unmask_event).
    pub sealed: Option<String>,
    pub chain: Chain,
}
