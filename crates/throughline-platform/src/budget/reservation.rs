//! Permits for a body whose length is learnt as it arrives.

use tokio::sync::OwnedSemaphorePermit;

use super::{Permit, Pool, Share};

/// Readers who each hold a part of a body could wait for one another for ever. So one of them at a
/// time may overdraw the pool, and finish.
pub struct Reservation {
    pool: Pool,
    share: Share,
    /// What it covers, with what its holder has room for already.
    bytes: usize,
    permits: Vec<Permit>,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl Reservation {
    /// The first `free` bytes need no permit.
    pub fn new(pool: &Pool, share: Share, free: usize) -> Self {
        Self { pool: pool.clone(), share, bytes: free, permits: Vec::new(), overdraft: None }
    }

    pub fn covers(&self, bytes: usize) -> bool {
        bytes <= self.bytes
    }

    /// For what is in memory already.
    pub fn charge(&mut self, bytes: usize) {
        self.permits.extend((!self.covers(bytes)).then(|| self.pool.charge(self.share, bytes)));
    }

    /// Waits until it covers `bytes`. It grows by at least half, so that this is seldom needed.
    pub async fn grow_to(&mut self, bytes: usize) {
        if self.covers(bytes) {
            return;
        }
        let more = (bytes - self.bytes).max(self.bytes / 2);
        let permit = tokio::select! {
            biased;
            permit = self.pool.take(self.share, more), if self.overdraft.is_none() => permit,
            overdraft = self.pool.overdraft().acquire_owned(), if self.overdraft.is_none() && !self.permits.is_empty() => {
                self.overdraft = overdraft.ok();
                self.pool.charge(self.share, more)
            }
            else => self.pool.charge(self.share, more),
        };
        self.permits.push(permit);
        self.bytes += more;
    }
}
