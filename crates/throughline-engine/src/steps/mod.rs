//! The step types. Each is one module with one descriptor, a [`StepType`], which says what keys the
//! type takes, what it outputs, what it can affect and how its config compiles to a [`Step`].
//!
//! A step type never touches a run's state. It reads its run through a [`StepContext`](api::StepContext) and returns
//! data: outputs, a request, a deadline or a question. [`run`](crate::run) logs that, and supplies the
//! retries, loops, masking and recovery that all types share.

// A module whose descriptor is not registered below does not compile.
#![deny(dead_code)]

pub mod ai;
pub mod api;
pub mod approval;
pub mod fail;
pub mod http;
pub mod input;
pub mod noop;
pub mod publish;
pub mod read_file;
pub mod script;
pub mod set;
pub mod sleep;
pub mod wait_for_event;
pub mod workflow;
pub mod write;

use std::any::Any;

use self::api::{CallPolicy, Compute, Interrupt, StepType, step_types};

step_types! {
    calls: [http::Http, script::Script, ai::Ai, read_file::ReadFile],
    others: [publish, workflow, approval, input, wait_for_event, sleep, set, write, fail, noop],
}

/// A compiled step, by what the run must do for it. A new step type is a [`Compute`] or a
/// [`Call`](api::Call); each of the other variants has a mechanism of its own in the run.
#[derive(Debug)]
pub enum Step {
    /// Ends in the decision that starts it.
    Compute(Box<dyn Compute>),
    /// Sends a request to an executor, and ends with the reply.
    Call(CallStep),
    Publish(Box<publish::Publish>),
    Workflow(Box<workflow::Workflow>),
    Approval(Box<approval::Approval>),
    /// Any wait for an answer that is not an approval.
    Interrupt(Box<Interrupt>),
    Sleep(sleep::Sleep),
    Write(Box<write::Write>),
}

impl Step {
    /// Whether the host does its work, after the decision that starts it has been committed.
    pub fn makes_a_call(&self) -> bool {
        match self {
            Self::Call(_) | Self::Publish(_) | Self::Workflow(_) => true,
            Self::Compute(_)
            | Self::Approval(_)
            | Self::Interrupt(_)
            | Self::Sleep(_)
            | Self::Write(_) => false,
        }
    }

    pub fn waits_for_an_answer(&self) -> bool {
        matches!(self, Self::Approval(_) | Self::Interrupt(_))
    }

    /// Whether the step is a call whose policy passes `test`.
    pub fn has_policy(&self, test: impl FnOnce(CallPolicy) -> bool) -> bool {
        matches!(self, Self::Call(call) if test(call.policy()))
    }

    /// The step as the computing type `T`, if it is one.
    pub fn computation<T: Compute>(&self) -> Option<&T> {
        let Self::Compute(step) = self else { return None };
        (&**step as &dyn Any).downcast_ref()
    }
}
