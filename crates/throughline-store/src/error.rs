//! How opening, reading and committing can fail.

use throughline_protocol::{ApiError, ErrorCode, RunId};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// Trying again can help. A commit that ends this way may or may not have happened.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// Trying again will not help.
    #[error("the database holds damaged data: {0}")]
    Damaged(String),
}

/// Why a database could not be opened. The caller names the database.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another process is serving it; stop that one, or give this one another --db")]
    InUse,
    #[error(
        "its format is version {found}, and this release knows up to {known}; upgrade Throughline"
    )]
    Newer { found: usize, known: usize },
    #[error("it has been upgraded to the routines of release {0}; upgrade Throughline")]
    NewerRelease(String),
    #[error("it belongs to another program")]
    Foreign,
    #[error("it is damaged ({0}); restore a backup, or give another --db")]
    Damaged(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Database(String),
}

impl From<StoreError> for OpenError {
    fn from(error: StoreError) -> Self {
        let (StoreError::Unavailable(cause) | StoreError::Damaged(cause)) = error;
        Self::Database(cause)
    }
}

/// A precondition that did not hold. Nothing was written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Conflict {
    #[error("another request has used this idempotency key")]
    IdempotencyKeyTaken,
    /// The run or the workflow is not as the change expected, or a new id is already taken.
    #[error("another change came first")]
    Stale,
    #[error("the run {0} is active in this scope")]
    ScopeBusy(RunId),
    #[error("this delivery has already started the run {0}")]
    Delivered(RunId),
    #[error("`{0}` is a workflow, and only its runs publish under that name")]
    SourceIsWorkflow(String),
    #[error("`{0}` is the source of published events, and cannot be a workflow too")]
    SourceIsPublisher(String),
    /// Holds the event's index in the change.
    #[error("the idempotency_key of event {0} belongs to a different event")]
    EventKeyReused(usize),
    #[error("the first run of this family has as many descendants as it may")]
    TooManyDescendants,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum CommitError {
    #[error(transparent)]
    Conflict(#[from] Conflict),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The cause goes to the operator's log, and the caller learns only whether to try again.
impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        match error {
            StoreError::Unavailable(_) => {
                Self::new(ErrorCode::ServiceUnavailable, "the database is unavailable; try again")
            }
            StoreError::Damaged(_) => Self::new(
                ErrorCode::InternalError,
                "stored data cannot be read; see the host's log",
            ),
        }
    }
}

impl From<CommitError> for ApiError {
    fn from(error: CommitError) -> Self {
        let conflict = match error {
            CommitError::Store(error) => return error.into(),
            CommitError::Conflict(conflict) => conflict,
        };
        let message = conflict.to_string();
        match conflict {
            Conflict::IdempotencyKeyTaken => Self::new(ErrorCode::IdempotencyInFlight, message),
            Conflict::Stale => {
                Self::new(ErrorCode::ServiceUnavailable, format!("{message}; try again"))
            }
            Conflict::SourceIsWorkflow(_) => Self::invalid_field("source", message),
            Conflict::SourceIsPublisher(_) => Self::invalid_field("id", message),
            Conflict::EventKeyReused(_) => Self::new(ErrorCode::IdempotencyKeyMismatch, message),
            Conflict::TooManyDescendants => Self::new(ErrorCode::RunStateConflict, message),
            Conflict::ScopeBusy(run) | Conflict::Delivered(run) => {
                Self::new(ErrorCode::RunAlreadyActive, message).with("activeRunId", run.to_string())
            }
        }
    }
}
