//! Work that the engine asks the host for, and what comes back.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use throughline_json::Object;
use throughline_protocol::EventId;

use super::model::{ModelReply, Question};
use super::{Attempt, ChildRequest, ChildStart};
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
    Ai(Box<Question>),
    /// These two take effect in the commit that takes their answer; see
    /// [`Decision::joined`](super::Decision::joined).
    Publish(Box<Publication>),
    Child(Box<ChildRequest>),
    /// One of the others, which needs these secrets. [`Run::unseal`](super::Run::unseal) gives it.
    Sealed(Vec<String>),
}

/// What an [`Effect`] of the same name got back.
#[derive(Clone, Debug)]
pub enum Answer {
    Http(Reply),
    Script(Object),
    Ai(Box<ModelReply>),
    /// A provisional id, until [`Run::name_events`](super::Run::name_events) gives the real one.
    Published(EventId),
    Child(ChildStart),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Publication {
    pub source: String,
    pub kind: String,
    pub subject: Option<String>,
    pub data: Option<Object>,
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
    pub body: Option<Bytes>,
}
