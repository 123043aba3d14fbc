//! The memory budget. Work takes a permit for its bytes before it loads, renders or reads anything.
//! Work that gets no permit waits in the database, or with its sender.
//!
//! Each kind of work has a pool, so that one kind cannot starve another. To rule out deadlock, the
//! holder of a permit may wait only for a pool that comes later among the fields of [`Budget`].

mod pool;
mod reservation;
#[cfg(test)]
mod tests;
mod waiter;

pub use self::pool::{Permit, Pool, Share, Usage};
pub use self::reservation::Reservation;
pub use self::waiter::PermitWaiter;

pub const DEFAULT_BYTES: usize = 512 << 20;
/// The overhead of an open request beside its body: its task, its connection and their buffers.
pub const CONNECTION_BYTES: usize = 32 << 10;
/// A response of up to this takes no permit, and so never waits behind large ones.
pub const SMALL_RESPONSE_BYTES: usize = 64 << 10;
/// How many requests a tenant may have open to one origin.
const CONNECTIONS_PER_ORIGIN: usize = 1024;

pub struct Budget {
    /// The bodies of requests to the host.
    pub requests: Pool,
    /// Steps' calls, from their rendering until their result is in the log.
    pub calls: Pool,
    /// Data on its way into a run: replies, results of child runs, and events for triggers.
    pub replies: Pool,
    /// Webhooks, from the reading of their events until they are answered.
    pub deliveries: Pool,
    /// Responses to the host's clients.
    pub responses: Pool,
    /// Runs in memory, whether active or cached.
    pub runs: Pool,
    /// The size of the event feed's entry buffer, which is in addition to the pools.
    pub entry_buffer_bytes: usize,
    /// How many calls and deliveries fit at once.
    pub max_sockets: usize,
}

impl Budget {
    /// `sockets` is how many calls and deliveries may be open together.
    pub fn new(bytes: usize, sockets: usize) -> Self {
        let part = |thirty_seconds| bytes / 32 * thirty_seconds;
        let outbound = |bytes: usize, sockets: usize| {
            Pool::new(bytes, bytes / sockets.max(1), CONNECTIONS_PER_ORIGIN)
        };
        let plain = |bytes| Pool::new(bytes, 0, usize::MAX);
        Self {
            requests: plain(part(2)),
            calls: outbound(part(6), sockets - sockets / 3),
            replies: plain(part(3)),
            deliveries: outbound(part(3), sockets / 3),
            responses: plain(part(2)),
            runs: plain(part(16)),
            entry_buffer_bytes: part(1),
            max_sockets: sockets.min(part(6 + 3) / CONNECTION_BYTES),
        }
    }

    /// Every pool, with its name in the metrics.
    pub fn pools(&self) -> [(&'static str, &Pool); 6] {
        [
            ("requests", &self.requests),
            ("calls", &self.calls),
            ("replies", &self.replies),
            ("deliveries", &self.deliveries),
            ("responses", &self.responses),
            ("runs", &self.runs),
        ]
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(DEFAULT_BYTES, usize::MAX)
    }
}
