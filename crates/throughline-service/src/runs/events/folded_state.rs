//! The run state that a `values` stream folds from the log. A large state is kept only under a memory
//! permit. A stream that has to wait for one drops its state, and later folds the log again.

use std::sync::Arc;

use throughline_engine::run::Run;
use throughline_platform::budget::{Permit, PermitWaiter, Pool, SMALL_RESPONSE_BYTES, Share};
use throughline_store::Entry;

/// The state, a snapshot's text and its frame can each be as large as the log.
const COPIES: usize = 3;

pub(super) struct FoldedState {
    pub run: Run,

    /// How many bytes of the log have been folded.
    bytes: usize,
    /// The largest size that the log is known to have.
    known_bytes: usize,
    pub waiter: PermitWaiter,
    share: Share,
    permit: Option<Permit>,
}

impl FoldedState {
    pub fn new(empty: Run, known_bytes: usize, pool: &Pool, share: Share) -> Self {
        Self {
            run: empty,
            bytes: 0,
            known_bytes,
            waiter: PermitWaiter::new(pool),
            share,
            permit: None,
        }
    }

    /// Reserves the memory to fold these entries. On `false`, `waiter` is queued for it.
    pub fn reserve(&mut self, entries: &[Arc<Entry>]) -> bool {
        self.bytes += entries.iter().map(|entry| entry.records.bytes()).sum::<usize>();
        self.known_bytes = self.known_bytes.max(self.bytes);
        if COPIES * self.bytes <= self.permit.as_ref().map_or(SMALL_RESPONSE_BYTES, Permit::bytes) {
            return true;
        }
        self.permit = None;
        // A quarter more than is needed, so that a growing log is seldom folded again.
        self.permit = self.waiter.claim(self.share, COPIES * self.known_bytes / 4 * 5);
        self.permit.is_some()
    }

    pub fn is_large(&self) -> bool {
        self.permit.is_some()
    }

    pub fn reset(&mut self) {
        self.run = Run::empty(self.run.id().clone(), Arc::clone(self.run.plan()));
        (self.bytes, self.permit) = (0, None);
    }
}
