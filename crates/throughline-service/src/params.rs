//! Parsing the parameters of a query, which reach a use case as the text that was sent.

use std::time::Duration;

use throughline_protocol::ApiError;
use throughline_protocol::api::{PageQuery, WireDuration};

/// The parameter `name`, if it was given and `parse` accepts it. `expected` completes "must be".
pub fn parse_param<T>(
    name: &str,
    text: Option<&str>,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, ApiError> {
    text.map(|text| parse(text).ok_or_else(|| must_be(name, expected))).transpose()
}

fn must_be(name: &str, expected: &str) -> ApiError {
    ApiError::invalid_field(name, format!("`{name}` must be {expected}"))
}

/// The page's `limit`, clamped to `max`.
pub fn page_size(page: &PageQuery, default: usize, max: usize) -> Result<usize, ApiError> {
    let positive = |text: &str| whole_number(text).filter(|limit| *limit > 0);
    let limit = parse_param("limit", page.limit.as_deref(), "a whole number from 1 up", positive)?;
    Ok(limit.map_or(default, |limit| limit.min(max as u64) as usize))
}

/// The member `name` of a request's body.
pub fn duration_member(
    name: &str,
    WireDuration(value): &WireDuration,
) -> Result<Duration, ApiError> {
    let text = value.as_str().or(value.as_number().map(|number| number.as_str()));
    text.and_then(seconds_or_duration)
        .ok_or_else(|| must_be(name, "a number of seconds, or a duration such as 30m or 90d"))
}

/// Decimal digits of any length. A number too large to hold is above every real one.
pub fn whole_number(text: &str) -> Option<u64> {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits.then(|| text.parse().unwrap_or(u64::MAX))
}

/// A duration with its unit, or a bare number of seconds.
pub fn seconds_or_duration(text: &str) -> Option<Duration> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => throughline_engine::duration::parse(text).ok(),
    }
}
