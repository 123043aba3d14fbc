//! A subscription's attempts in words, and a chart of its latest attempts.

use std::time::Duration;

use axum::http::StatusCode;
use throughline_protocol::api::subscriptions::DeliveryAttempt;
use throughline_protocol::{AttemptOutcome, ErrorClass, Timestamp};
use throughline_service::subscriptions::{LogEntry, SubscriptionDetails};

use crate::format::{duration, tone};

/// In percent of the chart's height. It keeps the fastest attempt visible.
const MIN_BAR_HEIGHT: f64 = 6.0;

/// A bar for each attempt, whose height is its response time.
pub(super) struct Chart {
    pub bars: Vec<Bar>,
    pub delivered: usize,
    pub median: String,
    pub slowest: String,
    pub since: Option<Timestamp>,
}

/// Its position and size are in percent of the chart's.
pub(super) struct Bar {
    pub left: f64,
    pub width: f64,
    pub height: f64,
    pub tone: &'static str,
    pub title: String,
}

impl Chart {
    /// `attempts` are newest first.
    pub fn new(attempts: &[DeliveryAttempt]) -> Self {
        let mut millis: Vec<_> = attempts.iter().map(|attempt| attempt.response_time_ms).collect();
        millis.sort_unstable();
        let slowest = millis.last().copied().unwrap_or(0);
        let spacing = 100.0 / SubscriptionDetails::LATEST_ATTEMPTS as f64;
        let height =
            |millis| (100.0 * f64::from(millis) / f64::from(slowest.max(1))).max(MIN_BAR_HEIGHT);
        let bar = |(index, attempt): (usize, &DeliveryAttempt)| Bar {
            left: spacing * index as f64,
            width: spacing * 0.7,
            height: height(attempt.response_time_ms),
            tone: tone(attempt.final_status),
            title: format!("{} after {}", response(attempt), took(&attempt.response_time_ms)),
        };
        let delivered =
            attempts.iter().filter(|attempt| attempt.final_status == AttemptOutcome::Delivered);
        Self {
            bars: attempts.iter().rev().enumerate().map(bar).collect(),
            delivered: delivered.count(),
            median: took(millis.get(millis.len() / 2).unwrap_or(&0)),
            slowest: took(&slowest),
            since: attempts.last().map(|oldest| oldest.timestamp),
        }
    }
}

pub(crate) fn took(millis: &u32) -> String {
    duration(Duration::from_millis(u64::from(*millis)))
}

/// The endpoint's status, or why there was none.
pub(crate) fn response(attempt: &DeliveryAttempt) -> String {
    let error = match attempt.error_class {
        None => {
            let status = attempt.status_code.unwrap_or_default();
            let reason = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
            return format!("{status} {}", reason.unwrap_or_default());
        }
        Some(ErrorClass::Timeout) => "No answer in time",
        Some(ErrorClass::Connect) => "Could not connect",
        Some(ErrorClass::Dns) => "Name not found",
        Some(ErrorClass::Tls) => "TLS failed",
        Some(ErrorClass::Blocked) => "Address not allowed",
    };
    error.to_owned()
}

pub(super) fn is_test(entry: &LogEntry) -> bool {
    entry.event.as_ref().is_some_and(|event| event.event_type == "com.eep.subscription.test")
}
