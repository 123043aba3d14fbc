//! Slows down a client that keeps sending wrong credentials, without locking out one that has a
//! right one.
//!
//! Failures are counted for each address and target. Past the limit, each failure is delayed, the
//! longer the more there have been, and then gets `429`. Behind a proxy all clients have one
//! address, so a credential is always checked, and a right one is accepted.
//!
//! An attacker could take a slow answer for a refusal, and not wait for it. That gains nothing
//! against the host's own keys and tokens, which have 200 bits or more. A short secret that a person
//! chose is therefore delayed before it is checked, whether it is right or wrong.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use hashlink::LruCache;
use parking_lot::Mutex;
use throughline_protocol::{ApiError, ErrorCode, Timestamp};
use throughline_store::Digest;

use crate::Service;

const WINDOW: Duration = Duration::from_secs(60);
const DELAY_PER_FAILURE: Duration = Duration::from_millis(1);

/// Below the 3 s that the most impatient senders of webhooks allow.
const MAX_DELAY: Duration = Duration::from_secs(2);

/// About 2 MiB. Past it, whoever failed least recently is forgotten.
const MAX_TRACKED: usize = 16_384;

/// A secret of fewer bytes than this might be found by trying.
pub const SHORT_SECRET_BYTES: usize = 20;

/// A request's IP address. An application that embeds the host may not supply one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer(pub Option<IpAddr>);

impl Peer {
    /// An IPv6 address counts as its /64, since one customer of an ISP holds at least that.
    fn network(self) -> Self {
        Self(self.0.map(|address| match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        }))
    }
}

/// The kind of credential that is tried. Failures at one target delay nothing at another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// An API key, in a header, a query, a socket or the console's login.
    Key,
    Link,
    Callback,
    HookAddress,
    HookSecret(Digest),
}

type ThrottleKey = (Peer, Target);

pub(crate) struct Throttle {
    /// How many failures in a window are not delayed.
    limit: u32,
    /// When each window ends, and the failures in it.
    windows: Mutex<LruCache<ThrottleKey, (Timestamp, u32)>>,
}

impl Throttle {
    pub fn new(limit: u32) -> Self {
        Self { limit, windows: Mutex::new(LruCache::new(MAX_TRACKED)) }
    }

    /// How many failures under this key are past the limit.
    fn excess(&self, (peer, target): ThrottleKey, now: Timestamp) -> u32 {
        let window = self.windows.lock().peek(&(peer.network(), target)).copied();
        failures_in(window, now).saturating_sub(self.limit)
    }

    /// Counts a failure, and returns the excess.
    fn count(&self, (peer, target): ThrottleKey, now: Timestamp) -> u32 {
        let (key, mut windows) = ((peer.network(), target), self.windows.lock());
        let window = windows.peek(&key).copied();
        let failures = failures_in(window, now).saturating_add(1);
        let ends_at = window.filter(|_| failures > 1).map_or(now + WINDOW, |(ends_at, _)| ends_at);
        windows.insert(key, (ends_at, failures));
        failures.saturating_sub(self.limit)
    }
}

/// A window that starts in the future was opened before the clock was set back, and counts as closed.
fn failures_in(window: Option<(Timestamp, u32)>, now: Timestamp) -> u32 {
    let is_open = |(ends_at, _): &(Timestamp, u32)| now < *ends_at && *ends_at <= now + WINDOW;
    window.filter(is_open).map_or(0, |(_, failures)| failures)
}

/// One try at a credential. It costs nothing unless it fails or its secret is short.
pub struct Attempt<'a> {
    service: &'a Service,
    key: ThrottleKey,
    has_waited: bool,
}

impl Service {
    pub fn attempt(&self, peer: Peer, target: Target) -> Attempt<'_> {
        Attempt { service: self, key: (peer, target), has_waited: false }
    }
}

impl Attempt<'_> {
    pub fn is_past_limit(&self) -> bool {
        self.excess() > 0
    }

    /// Call this before checking a secret of this length. It delays a short one if the sender is past the limit.
    pub async fn before_checking(&mut self, secret_bytes: usize) {
        if secret_bytes < SHORT_SECRET_BYTES {
            self.wait(self.excess()).await;
        }
    }

    /// Counts the failure. Returns `refusal`, or `429` after a delay if the sender is past the limit.
    pub async fn failed(mut self, refusal: ApiError) -> ApiError {
        let excess = self.service.throttle.count(self.key, self.service.world.clock.now());
        if excess == 0 {
            return refusal;
        }
        if let (1, (Peer(Some(address)), _)) = (excess, self.key) {
            tracing::warn!(%address, "slowing wrong credentials (--guess-limit): {}", refusal.message);
        }
        self.wait(excess).await;
        let message =
            format!("too many attempts have failed, and this one too: {}", refusal.message);
        ApiError::new(ErrorCode::RateLimited, message)
    }

    fn excess(&self) -> u32 {
        self.service.throttle.excess(self.key, self.service.world.clock.now())
    }

    async fn wait(&mut self, excess: u32) {
        if excess > 0 && !std::mem::replace(&mut self.has_waited, true) {
            // Boxed, or every request would carry a timer in its future.
            Box::pin(tokio::time::sleep((DELAY_PER_FAILURE * excess).min(MAX_DELAY))).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GUESSER: &str = "192.0.2.1";

    #[test]
    fn addresses_count_by_network_and_in_bounded_memory() {
        let (throttle, now) = (Throttle::new(0), Timestamp::from_millis(1_800_000_000_000));
        let count = |from: &str| throttle.count((Peer(from.parse().ok()), Target::Key), now);
        let addresses =
            ["2001:db8::1", "2001:db8::ffff:2", "2001:db8:0:1::1", GUESSER, "::ffff:192.0.2.1"];
        assert_eq!(addresses.map(count), [1, 2, 1, 1, 2]);
        assert_eq!(throttle.excess((Peer(GUESSER.parse().ok()), Target::Key), now - WINDOW), 0);

        for number in 0..2 * MAX_TRACKED {
            count(&format!("2001:db8:1:{number:x}::"));
        }
        assert_eq!(throttle.windows.lock().len(), MAX_TRACKED);
    }
}
