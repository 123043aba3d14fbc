//! A growing set of permits, for a body whose length is known only once it has arrived.

use tokio::sync::OwnedSemaphorePermit;

use super::{Permit, Pool, Share};

/// Readers that each hold part of a body could deadlock waiting for more. To prevent that, one
/// reader at a time may overdraw the pool, and finish.
pub struct Reservation {
    pool: Pool,
    share: Share,
    /// The bytes covered, including the free ones.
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

    /// Accounts for `bytes` that are already in memory, even if the pool is full.
    pub fn charge(&mut self, bytes: usize) {
        self.permits.extend((!self.covers(bytes)).then(|| self.pool.charge(self.share, bytes)));
    }

    /// Waits until the reservation covers `bytes`. It grows by at least half, so that waits are
    /// rare.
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
