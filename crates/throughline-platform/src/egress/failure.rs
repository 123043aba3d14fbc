//! Turns the HTTP client's errors into ones that are safe to store and to show.

use std::error::Error;
use std::{io, iter};

use hyper_util::client::legacy::Error as PoolError;

use super::pool::MAX_HEAD_BYTES;
use super::{EgressError, EgressErrorKind};

/// Classifies a failed exchange with `host`. The message omits the path and query, which may hold
/// secrets.
pub(super) fn explain(host: &str, error: &(dyn Error + 'static)) -> EgressError {
    if let Some(from_resolver) = causes(error).find_map(|c| c.downcast_ref::<EgressError>()) {
        return from_resolver.clone();
    }
    if causes(error).any(|c| c.downcast_ref().is_some_and(hyper::Error::is_parse_too_large)) {
        return head_too_large(host);
    }
    let was_connecting = error.downcast_ref().is_some_and(PoolError::is_connect);
    let (kind, what) = if causes(error).any(|cause| cause.is::<rustls::Error>()) {
        let kind = if was_connecting { EgressErrorKind::Tls } else { EgressErrorKind::Broken };
        (kind, "TLS failed with")
    } else if error.is::<http::Error>() {
        (EgressErrorKind::Blocked, "could not form a request to")
    } else if was_connecting {
        (EgressErrorKind::Connect, "could not connect to")
    } else {
        (EgressErrorKind::Broken, "no complete reply came from")
    };
    kind.because(format!("{what} {host}: {}", root_cause(error)))
}

/// The number of headers is the HTTP library's own limit.
pub(super) fn head_too_large(host: &str) -> EgressError {
    let kibibytes = MAX_HEAD_BYTES >> 10;
    let message = format!("the reply from {host} has over 100 headers, or {kibibytes} KiB of them");
    EgressErrorKind::Broken.because(message)
}

pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    causes(error).last().unwrap_or(error)
}

/// The error, and each error beneath it.
pub fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        // `io::Error::source` skips the error that it wraps, and that is where a TLS error is.
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    })
}
