//! Work that the engine asks the host for, and what comes back.

use std::time::Duration;

use bytes::Bytes;

use super::Attempt;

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
}

/// What an [`Effect`] of the same name got back.
#[derive(Clone, Debug)]
pub enum Answer {
    Http(Reply),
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
