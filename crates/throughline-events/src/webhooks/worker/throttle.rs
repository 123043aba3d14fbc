//! How many requests a lane may have open, and how soon it may start the next.

use std::collections::BTreeSet;
use std::time::Duration;

use throughline_protocol::EventId;
use tokio::time::Instant;

/// A lane starts narrow, since nothing is known of its endpoint, and widens with each success.
const MIN_CONCURRENCY: usize = 8;
const MAX_CONCURRENCY: usize = 32;

/// An endpoint counts as failing once this many different events have failed with no success
/// between. One event that keeps failing says nothing about the endpoint.
const FAILING_THRESHOLD: usize = 5;

pub(super) struct Throttle {
    concurrency: usize,
    failed_events: BTreeSet<EventId>,
    not_before: Option<Instant>,
}

impl Throttle {
    pub fn new() -> Self {
        Self { concurrency: MIN_CONCURRENCY, failed_events: BTreeSet::new(), not_before: None }
    }

    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    pub fn is_failing(&self) -> bool {
        self.failed_events.len() >= FAILING_THRESHOLD
    }

    /// When the rate cap lets the next request go, if that is not yet.
    pub fn rate_limited_until(&self) -> Option<Instant> {
        self.not_before.filter(|instant| *instant > Instant::now())
    }

    pub fn sent(&mut self, rate_limit: Option<u32>) {
        /// Timers are this coarse, so a send this late keeps its place in the rhythm.
        const LATENESS: Duration = Duration::from_millis(2);
        let now = Instant::now();
        let from = self
            .not_before
            .filter(|planned| now.duration_since(*planned) <= LATENESS)
            .unwrap_or(now);
        self.not_before = rate_limit.map(|rate| from + Duration::from_secs(1) / rate.max(1));
    }

    pub fn succeeded(&mut self) {
        self.concurrency = MAX_CONCURRENCY.min(self.concurrency + 1);
        self.forget_failures();
    }

    pub fn forget_failures(&mut self) {
        self.failed_events.clear();
    }

    pub fn failed(&mut self, event: EventId) {
        self.concurrency = MIN_CONCURRENCY.max(self.concurrency / 2);
        if !self.is_failing() {
            self.failed_events.insert(event);
        }
    }
}
