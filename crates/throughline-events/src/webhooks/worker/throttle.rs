//! Limits a worker's concurrency, which adapts to successes and failures, and applies its rate
//! limit.

use std::collections::BTreeSet;
use std::time::Duration;

use throughline_protocol::EventId;
use tokio::time::Instant;

/// Concurrency starts at the base, grows by one with each success, and halves with each failure. It
/// falls below the base only for an endpoint that says that it is overloaded.
const BASE_CONCURRENCY: usize = 8;
const MAX_CONCURRENCY: usize = 32;

/// An endpoint counts as failing once this many different events have failed with no success
/// between. One event that keeps failing says nothing about the endpoint.
const FAILING_THRESHOLD: usize = 5;

pub(super) struct Throttle {
    concurrency: usize,
    failed_events: BTreeSet<EventId>,
    /// The same, of the events that are newer than any that has arrived.
    failed_new_events: BTreeSet<EventId>,
    not_before: Option<Instant>,
}

impl Throttle {
    pub fn new() -> Self {
        Self {
            concurrency: BASE_CONCURRENCY,
            failed_events: BTreeSet::new(),
            failed_new_events: BTreeSet::new(),
            not_before: None,
        }
    }

    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    pub fn is_failing(&self) -> bool {
        self.failed_events.len() >= FAILING_THRESHOLD
    }

    /// Retries of events that it refuses can make a healthy endpoint seem to be failing, but not this.
    pub fn fails_new_events(&self) -> bool {
        self.failed_new_events.len() >= FAILING_THRESHOLD
    }

    /// When the rate limit allows the next request, if that is in the future.
    pub fn rate_limited_until(&self) -> Option<Instant> {
        self.not_before.filter(|instant| *instant > Instant::now())
    }

    pub fn sent(&mut self, rate_limit: Option<u32>) {
        /// Timers fire up to this late. Such a delay does not shift the schedule of later requests.
        const LATENESS: Duration = Duration::from_millis(2);
        let now = Instant::now();
        let planned = self.not_before.filter(|planned| now.duration_since(*planned) <= LATENESS);
        let from = planned.unwrap_or(now);
        self.not_before = rate_limit.map(|rate| from + Duration::from_secs(1) / rate.max(1));
    }

    pub fn succeeded(&mut self) {
        self.concurrency = MAX_CONCURRENCY.min(self.concurrency + 1);
        self.forget_failures();
    }

    pub fn forget_failures(&mut self) {
        self.failed_events.clear();
        self.failed_new_events.clear();
    }

    pub fn failed(&mut self, event: EventId, is_new: bool, is_overloaded: bool) {
        let lowest = if is_overloaded { 1 } else { BASE_CONCURRENCY.min(self.concurrency) };
        self.concurrency = lowest.max(self.concurrency / 2);
        if !self.is_failing() {
            self.failed_events.insert(event);
        }
        if is_new && !self.fails_new_events() {
            self.failed_new_events.insert(event);
        }
    }
}
