//! A tenant's secrets and vars. Each is stored under a name that expressions can read.

pub(crate) mod secrets;
pub(crate) mod vars;

use throughline_json::excerpt;
use throughline_protocol::ApiError;
use throughline_store::{CommitError, Conflict};

pub(crate) fn check_name(noun: &str, name: &str) -> Result<(), ApiError> {
    if throughline_protocol::is_identifier(name) {
        return Ok(());
    }
    let rule = "use up to 128 letters, digits and `_`, not starting with a digit";
    let message = format!("`{}` cannot be a {noun}'s name; {rule}", excerpt(name));
    Err(ApiError::invalid_field("name", message))
}

/// Maps the error of a deletion. The store reports a missing row as a stale conflict.
pub(crate) fn not_deleted(noun: &str, name: &str, error: CommitError) -> ApiError {
    match error {
        CommitError::Conflict(Conflict::Stale) => {
            ApiError::not_found(format!("there is no {noun} `{}`", excerpt(name)))
        }
        error => error.into(),
    }
}
