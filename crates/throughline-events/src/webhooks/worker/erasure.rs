//! A lane reads ahead of what it sends, and a run can be erased in between.

use std::sync::atomic::Ordering;
use std::time::Duration;

use throughline_store::Entry;
use tokio::time::Instant;

use crate::webhooks::Webhooks;

/// Nothing tells a node of another's erasures, so in a cluster it trusts a read for only this long.
const MAX_READ_AGE: Duration = Duration::from_secs(1);

/// When a lane began to read.
pub(super) struct ErasureGuard {
    erasures: u64,
    /// Not the time of day, which can be set back.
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
