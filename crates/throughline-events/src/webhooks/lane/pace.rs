//! How many requests a lane may have open, and how soon it may start the next.

use std::collections::BTreeSet;
use std::time::Duration;

use throughline_protocol::EventId;
use tokio::time::Instant;

/// A lane starts narrow, since nothing is known of its endpoint, and widens with each success.
const NARROWEST: usize = 8;
const WIDEST: usize = 32;

/// An endpoint counts as failing once this many different events have failed with no success
/// between. One event that keeps failing says nothing about the endpoint.
const STREAK: usize = 5;

pub(super) struct Pace {
    width: usize,
    streak: BTreeSet<EventId>,
    not_before: Option<Instant>,
}

impl Pace {
    pub fn new() -> Self {
        Self { width: NARROWEST, streak: BTreeSet::new(), not_before: None }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn is_failing(&self) -> bool {
        self.streak.len() >= STREAK
    }

    /// When the rate cap lets the next request go, if that is not yet.
    pub fn held_until(&self) -> Option<Instant> {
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
        self.width = WIDEST.min(self.width + 1);
        self.forget_failures();
    }

    pub fn forget_failures(&mut self) {
        self.streak.clear();
    }

    pub fn failed(&mut self, event: EventId) {
        self.width = NARROWEST.max(self.width / 2);
        if !self.is_failing() {
            self.streak.insert(event);
        }
    }
}
