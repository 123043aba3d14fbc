//! Work that the engine asks the host for, and what comes back.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use throughline_json::{Object, SharedBytes};

use crate::run::{Attempt, ChildRunRequest, ChildRunStart};
use crate::steps::ai::chat::{ChatRequest, ModelReply};
use crate::trigger::Chain;

/// To be made once the decision that asks for it is durable.
#[derive(Clone, Debug)]
pub struct Call {
    pub attempt: Attempt,
    pub timeout: Duration,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Http(Request),
    Script(Program),
    Ai(Box<ChatRequest>),
    /// These two take effect in the commit that takes their answer; see
    /// [`Decision::atomic_calls`](super::Decision::joined).
    Publish(Box<Publication>),
    Child(Box<ChildRunRequest>),
    /// One of the others, which needs these secrets. [`Run::unseal`](super::Run::unseal) gives it.
    Sealed(Vec<String>),
}

impl Effect {
    /// About how much memory it takes to make the call.
    pub fn size(&self) -> usize {
        match self {
            Self::Http(Request { url, headers, body, .. }) => {
                let head = headers.iter().map(|(name, value)| name.as_str().len() + value.len());
                url.as_str().len() + head.sum::<usize>() + body.len()
            }
            // Each of the others is copied once more, into what is sent or stored.
            Self::Script(program) => 2 * (program.code.len() + program.values.len()),
            Self::Ai(question) => {
                let texts = question.messages.iter().map(|message| &message.content);
                2 * texts.chain(&question.system).map(String::len).sum::<usize>()
            }
            Self::Publish(event) => 2 * event.data.as_ref().map_or(0, Object::size),
            Self::Child(request) => request.inputs.size().saturating_mul(2),
            Self::Sealed(_) => 0,
        }
    }
}

/// What an [`Effect`] of the same name got back. An event goes to [`Run::publish`](super::Run::publish).
#[derive(Clone, Debug)]
pub enum CallResult {
    Http(Reply),
    Script(Object),
    Ai(Box<ModelReply>),

    Child(ChildRunStart),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Publication {
    pub source: String,
    pub kind: String,
    pub subject: Option<String>,
    pub data: Option<Object>,
    /// What is masked in those two, for [the runs that it starts](crate::plan::Plan::unmask_event).
    pub sealed: Option<String>,
    pub chain: Chain,
}

/// A JavaScript function, in strict mode, and what to call it with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// The function's body.
    pub code: Arc<str>,
    pub names: Vec<String>,
    /// A JSON array, with a value for each name.
    pub values: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub method: http::Method,
    pub url: url::Url,
    pub headers: http::HeaderMap,
    pub body: Bytes,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: http::StatusCode,
    pub headers: http::HeaderMap,
    /// Nothing if it was longer than [`MAX_OUTPUT_BYTES`](super::limits::MAX_OUTPUT_BYTES).
    pub body: Option<SharedBytes>,
}
