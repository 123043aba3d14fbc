//! A subscription's delivery log, and a chart of its latest attempts.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::http::StatusCode;
use throughline_protocol::{ApiError, EventId};
use throughline_store::{
    AttemptFilter, AttemptOutcome, DeliveryAttempt, ErrorClass, Gap, GapReason, SubscriptionRow,
};

use crate::console::PAGE_SIZE;
use crate::console::frame::Pager;
use crate::console::show::{Choice, State, When, count, duration};
use crate::console::visit::Visit;

const CHARTED: usize = 60;
const SHOWN_GAPS: usize = 5;

/// In hundredths of the chart, so that the quickest attempt can still be seen.
const LOWEST_BAR: f64 = 6.0;

/// A bar for each attempt, as high as it was slow.
pub(super) struct Chart {
    pub bars: Vec<Bar>,
    pub delivered: usize,
    pub median: String,
    pub slowest: String,
    pub since: Option<When>,
}

/// Its measures are hundredths of the chart.
pub(super) struct Bar {
    pub left: f64,
    pub width: f64,
    pub height: f64,
    pub tone: &'static str,
    pub title: String,
}

impl Chart {
    pub async fn of(visit: &Visit, row: &SubscriptionRow) -> Result<Self, ApiError> {
        let (store, filter) = (&visit.app.world.store, AttemptFilter::default());
        let latest = store.attempts(&row.tenant, row.id, filter, CHARTED).await?;
        let latest: Vec<_> = latest.into_iter().map(|(_, attempt)| attempt).collect();
        let mut millis: Vec<_> = latest.iter().map(|attempt| attempt.millis).collect();
        millis.sort_unstable();
        let (slowest, slot) = (millis.last().copied().unwrap_or(0), 100.0 / CHARTED as f64);
        let bar = |(place, attempt): (usize, &DeliveryAttempt)| Bar {
            left: slot * place as f64,
            width: slot * 0.7,
            height: (100.0 * f64::from(attempt.millis) / f64::from(slowest.max(1))).max(LOWEST_BAR),
            tone: State::of(attempt.outcome.as_str()).tone,
            title: format!("{} after {}", answer(attempt), took(attempt.millis)),
        };
        Ok(Self {
            bars: latest.iter().rev().enumerate().map(bar).collect(),
            delivered: latest.iter().filter(|one| one.outcome == AttemptOutcome::Delivered).count(),
            median: took(millis.get(millis.len() / 2).copied().unwrap_or(0)),
            slowest: took(slowest),
            since: latest.last().map(|first| When::new(first.time, visit.now)),
        })
    }
}

fn took(millis: u32) -> String {
    duration(Duration::from_millis(millis.into()))
}

fn answer(attempt: &DeliveryAttempt) -> String {
    let fault = match attempt.response {
        Ok(status) => {
            let reason = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
            return format!("{status} {}", reason.unwrap_or_default());
        }
        Err(ErrorClass::Timeout) => "No answer in time",
        Err(ErrorClass::Connect) => "Could not connect",
        Err(ErrorClass::Dns) => "Name not found",
        Err(ErrorClass::Tls) => "TLS failed",
        Err(ErrorClass::Blocked) => "Address not allowed",
    };
    fault.to_owned()
}

pub(super) struct Log {
    pub verdicts: Vec<Choice>,
    pub rows: Vec<Row>,
    /// The events on this page that used up their attempts.
    pub undeliverable: BTreeSet<EventId>,
    pub gaps: Vec<String>,
    pub pager: Pager,
}

pub(super) struct Row {
    pub key: i64,
    pub event: EventId,
    pub state: State,
    pub attempt: String,
    pub answer: String,
    pub took: String,
    pub when: When,
}

impl Log {
    pub async fn of(visit: &Visit, row: &SubscriptionRow) -> Result<Self, ApiError> {
        let (store, cursors) = (&visit.app.world.store, visit.request.cursors(&row.tenant));
        let chosen = visit.query("result");
        let verdict = chosen.as_deref().and_then(AttemptOutcome::parse);
        let filter = AttemptFilter {
            event: None,
            outcome: verdict,
            before: cursors.position(&visit.request.page())?,
        };
        let mut attempts = store.attempts(&row.tenant, row.id, filter, PAGE_SIZE + 1).await?;
        let next = cursors.end_page(&mut attempts, PAGE_SIZE, |(key, _)| *key);
        let line = |(key, attempt): &(i64, DeliveryAttempt)| Row {
            key: *key,
            event: attempt.event,
            state: State::of(attempt.outcome.as_str()),
            attempt: format!(
                "{}{}",
                attempt.number,
                if attempt.redelivery { ", resent" } else { "" }
            ),
            answer: answer(attempt),
            took: took(attempt.millis),
            when: When::new(attempt.time, visit.now),
        };
        let gaps = store.gaps(&row.tenant, row.id, SHOWN_GAPS).await?;
        let given_up =
            attempts.iter().filter(|(_, last)| last.outcome == AttemptOutcome::Undeliverable);
        Ok(Self {
            verdicts: Choice::of_states(AttemptOutcome::NAMES, chosen.as_deref()),
            rows: attempts.iter().map(line).collect(),
            undeliverable: given_up.map(|(_, last)| last.event).collect(),
            gaps: gaps.iter().map(gap).collect(),
            pager: Pager::new(visit, next.as_deref()),
        })
    }
}

fn gap(Gap { reason, first, last, events, .. }: &Gap) -> String {
    let fate = match reason {
        GapReason::Skipped => "skipped at a resume",
        GapReason::Pruned => "lost to retention before delivery",
    };
    match events {
        1 => format!("One event was {fate}: {first}."),
        _ => format!("{} events were {fate}, from {first} to {last}.", count(*events)),
    }
}
