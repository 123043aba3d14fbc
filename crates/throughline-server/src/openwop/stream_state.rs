//! The state that a `values` stream folds. A large one is kept only under a permit, and is folded
//! again from the log after the stream has had to wait.

use std::sync::Arc;

use throughline_engine::run::Run;
use throughline_platform::budget::{Permit, PermitWaiter, Pool, SMALL_RESPONSE_BYTES, Share};
use throughline_store::Entry;

/// The state, a snapshot's text and its frame can each be as large as the log.
const COPIES: usize = 3;

pub(super) struct State {
    pub run: Run,
    empty: Box<dyn Fn() -> Run + Send + Sync>,
    /// How much of the log has been taken in.
    bytes: usize,
    /// The most that the log is known to have.
    known_bytes: usize,
    pub waiter: PermitWaiter,
    share: Share,
    permit: Option<Permit>,
}

impl State {
    pub fn new(
        empty: impl Fn() -> Run + Send + Sync + 'static,
        known_bytes: usize,
        pool: &Pool,
        share: Share,
    ) -> Self {
        let (run, waiter) = (empty(), PermitWaiter::new(pool));
        Self { run, empty: Box::new(empty), bytes: 0, known_bytes, waiter, share, permit: None }
    }

    /// Whether there is room to take these in. If not, the claimant waits for it.
    pub fn make_room(&mut self, entries: &[Arc<Entry>]) -> bool {
        self.bytes += entries.iter().map(|entry| entry.records.bytes()).sum::<usize>();
        self.known_bytes = self.known_bytes.max(self.bytes);
        if COPIES * self.bytes <= self.permit.as_ref().map_or(SMALL_RESPONSE_BYTES, Permit::bytes) {
            return true;
        }
        self.permit = None;
        // With a margin, so that a log that grows is seldom folded again.
        self.permit = self.waiter.claim(self.share, COPIES * self.known_bytes / 4 * 5);
        self.permit.is_some()
    }

    pub fn is_large(&self) -> bool {
        self.permit.is_some()
    }

    pub fn forget(&mut self) {
        (self.run, self.bytes, self.permit) = ((self.empty)(), 0, None);
    }
}
