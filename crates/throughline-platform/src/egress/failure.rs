//! Turns the HTTP client's errors into ones that are safe to store and to show. Each names the host,
//! and omits the path and query, which may hold secrets.

use std::error::Error;
use std::fmt::Display;
use std::{io, iter};

use url::Host;

use super::connection::MAX_HEAD_BYTES;
use super::{EgressError, EgressErrorKind};

pub(super) fn malformed(host: &Host, error: &http::Error) -> EgressError {
    let cause = root_cause(error);
    EgressErrorKind::Blocked.because(format!("could not form a request to {host}: {cause}"))
}

pub(super) fn not_connected(host: &Host, cause: impl Display) -> EgressError {
    EgressErrorKind::Connect.because(format!("could not connect to {host}: {cause}"))
}

pub(super) fn unprocessed(host: &Host, error: &hyper::Error) -> EgressError {
    let cause = root_cause(error);
    EgressErrorKind::Connect.because(format!("{host} did not take the request: {cause}"))
}

/// The exchange failed once the request may have been sent.
pub(super) fn broken(host: &Host, error: &hyper::Error) -> EgressError {
    if error.is_parse_too_large() {
        return head_too_large(host);
    }
    let is_tls = causes(error).any(|cause| cause.is::<rustls::Error>());
    let what = if is_tls { "TLS failed with" } else { "no complete reply came from" };
    EgressErrorKind::Broken.because(format!("{what} {host}: {}", root_cause(error)))
}

pub(super) fn cut_short(host: &Host) -> EgressError {
    let message = format!("{host} answered, and did not take the rest of the request's body");
    EgressErrorKind::Broken.because(message)
}

/// The number of headers is the HTTP library's own limit.
pub(super) fn head_too_large(host: &Host) -> EgressError {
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
