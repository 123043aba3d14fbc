//! Detects that a run may have been erased between a worker's reading an event and sending it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use throughline_store::Entry;
use tokio::time::Instant;

use crate::webhooks::Webhooks;

/// Nodes are not told of each other's erasures, so in a cluster a read is trusted only this long.
const MAX_READ_AGE: Duration = Duration::from_secs(1);

/// Records when a worker began to read, and how many erasures there had been.
pub(super) struct ErasureGuard {
    erasures: u64,
    /// Monotonic, because the system clock can be set back.
    since: Instant,
}

impl ErasureGuard {
    pub fn now(webhooks: &Webhooks) -> Self {
        let erasures = webhooks.erasures.load(Ordering::SeqCst);
        Self { erasures, since: Instant::now() }
    }

    pub fn may_be_erased(&self, entry: &Entry, webhooks: &Webhooks) -> bool {
        let now = Self::now(webhooks);
        let is_old = now.since - self.since > MAX_READ_AGE;
        entry.run.is_some()
            && (now.erasures != self.erasures || is_old && webhooks.world.store.cluster().is_some())
    }
}
