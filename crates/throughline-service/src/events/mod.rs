//! Publishing events, and reading them: as pages of history, by search, as a stream, or in a
//! WebSocket session.

mod history;
mod publish;
mod search;
pub mod session;
mod stream;

use std::borrow::Cow;

use throughline_events::Viewer;
use throughline_events::gates::parse_proofs;
use throughline_events::history::HistoryError;
use throughline_json::{self as json, Value};
use throughline_protocol::{ApiError, EventId};
use throughline_store::StoreError;

pub use self::publish::{BinaryHeaders, ContentMode};
pub use self::search::{EventFilter, EventSummary};
use crate::quotas::QuotaExceeded;
use crate::{Caller, Service};

/// An [`ApiError`], or one of the errors that EEP reports in a form of its own.
#[derive(Debug, thiserror::Error)]
pub enum EepError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Quota(#[from] QuotaExceeded),
    /// A cursor names an event that is pruned, hidden or unknown.
    #[error("{message}")]
    CursorExpired { message: String, oldest_retained: Option<EventId> },
}

impl From<StoreError> for EepError {
    fn from(error: StoreError) -> Self {
        Self::Api(error.into())
    }
}

impl From<HistoryError> for EepError {
    fn from(error: HistoryError) -> Self {
        match error {
            HistoryError::Store(error) => error.into(),
            HistoryError::Gone { oldest, .. } => {
                Self::CursorExpired { message: error.to_string(), oldest_retained: oldest }
            }
        }
    }
}

impl From<EepError> for ApiError {
    fn from(error: EepError) -> Self {
        match error {
            EepError::Api(error) => error,
            EepError::Quota(exceeded) => exceeded.into(),
            EepError::CursorExpired { message, oldest_retained } => Self::not_found(message)
                .with("oldestRetainedEventId", oldest_retained.map(|id| id.to_string())),
        }
    }
}

/// The `X-EEP-Proofs` header as it was sent: the proofs that a request presents to entities' gates.
pub struct GateProofs<'a>(pub Option<Cow<'a, str>>);

impl GateProofs<'_> {
    pub(crate) fn parse(self) -> Result<Vec<Value>, ApiError> {
        let Some(header) = self.0 else { return Ok(Vec::new()) };
        let proofs = json::parse(header.as_bytes()).map_err(|error| error.to_string());
        let proofs = proofs.and_then(parse_proofs);
        proofs.map_err(|problem| ApiError::invalid(format!("X-EEP-Proofs: {problem}")))
    }
}

impl Service {
    pub(crate) fn viewer(&self, caller: &Caller, proofs: Vec<Value>) -> Viewer {
        Viewer::of_key(&self.world, &caller.key).with_proofs(proofs, None)
    }
}
