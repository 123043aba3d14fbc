//! Quotas per API key. Each node counts in memory, so a restart resets every count.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_protocol::{ApiError, ErrorCode, Timestamp};
use throughline_store::KeyHash;

use crate::{Caller, Service};

/// The defaults for a key that is confined to entities. Such a key is given to a customer, who is
/// trusted less than the tenant's own programs.
const CONFINED_SUBSCRIPTIONS: u32 = 1000;
const CONFINED_STREAMS: u32 = 256;

const CHAT_MESSAGES_PER_MINUTE: u32 = 60;

/// Enough for a few pages of the console that are on screen at once. More update less often.
const LIVE_UPDATES: RateLimit = RateLimit { requests: 15, window: Duration::from_secs(5) };

/// The quotas that an operator can set.
#[derive(Clone, Copy, Debug)]
pub struct Quotas {
    /// Queries of history per hour.
    pub history: u32,
    /// Subscribe calls and test events per day. If unset, only confined keys have a limit.
    pub subscriptions: Option<u32>,
    /// Streams and WebSockets open at once. If unset, only confined keys have a limit.
    pub streams: Option<u32>,
    /// Requests of any kind.
    pub requests: Option<RateLimit>,
}

#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    pub requests: u32,
    pub window: Duration,
}

/// How much of one quota a key has left.
#[derive(Clone, Copy, Debug)]
pub struct QuotaUsage {
    pub name: &'static str,
    pub limit: RateLimit,
    pub remaining: u32,
    pub resets_at: Timestamp,
    now: Timestamp,
}

impl QuotaUsage {
    pub fn seconds_until_reset(&self) -> u64 {
        self.resets_at.millis_since(self.now).div_ceil(1000).max(1)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("this key has used its `{}` quota of {}", usage.name, usage.limit.requests)]
pub struct QuotaExceeded {
    pub usage: Box<QuotaUsage>,
    pub key_did: String,
    /// The host's signature over the key's DID and the reset time, which EEP asks for.
    pub signed_challenge: String,
}

impl From<QuotaExceeded> for ApiError {
    fn from(exceeded: QuotaExceeded) -> Self {
        Self::new(ErrorCode::RateLimited, exceeded.to_string())
    }
}

/// What every key has used of every quota.
pub(crate) struct QuotaCounters {
    pub history: RateLimiter,
    pub chat: RateLimiter,
    subscriptions: RateLimiter,
    requests: Option<RateLimiter>,
    live_updates: Option<RateLimiter>,
    open_streams: Arc<Mutex<BTreeMap<KeyHash, u32>>>,
}

impl QuotaCounters {
    pub fn new(quotas: Quotas) -> Self {
        const HOUR: Duration = Duration::from_secs(60 * 60);
        let subscriptions = quotas.subscriptions.unwrap_or(CONFINED_SUBSCRIPTIONS);
        let requests = |rate: RateLimit| RateLimiter::new("requests", rate.requests, rate.window);
        Self {
            history: RateLimiter::new("history", quotas.history, HOUR),
            chat: RateLimiter::new("chat", CHAT_MESSAGES_PER_MINUTE, HOUR / 60),
            subscriptions: RateLimiter::new("subscriptions", subscriptions, 24 * HOUR),
            requests: quotas.requests.map(requests),
            live_updates: quotas.requests.map(|_| {
                RateLimiter::new("live updates", LIVE_UPDATES.requests, LIVE_UPDATES.window)
            }),
            open_streams: Arc::default(),
        }
    }
}

impl Service {
    /// Counts one request against the operator's rate limit, if there is one.
    pub fn count_request(&self, caller: &Caller) -> Result<(), QuotaExceeded> {
        self.quotas.requests.as_ref().map_or(Ok(()), |limiter| self.charge(limiter, caller))
    }

    /// Counts an open page's request for itself. Under a rate limit these have an allowance of their
    /// own, so that a forgotten page cannot use up a key that a program also needs.
    pub fn count_live_update(&self, caller: &Caller) -> Result<(), QuotaExceeded> {
        self.quotas.live_updates.as_ref().map_or(Ok(()), |limiter| self.charge(limiter, caller))
    }

    /// What a key has left of the history quota. Without a key, the quota shows as unused.
    pub fn history_usage(&self, key: Option<KeyHash>) -> QuotaUsage {
        let limiter = &self.quotas.history;
        let window = key.and_then(|key| limiter.windows.lock().get(&key).copied());
        limiter.usage(window.unwrap_or_default(), self.world.clock.now())
    }

    pub(crate) fn count_subscription_call(&self, caller: &Caller) -> Result<(), QuotaExceeded> {
        match self.settings.quotas.subscriptions.is_some() || is_confined(caller) {
            true => self.charge(&self.quotas.subscriptions, caller),
            false => Ok(()),
        }
    }

    pub(crate) fn acquire_stream(&self, caller: &Caller) -> Result<StreamPermit, QuotaExceeded> {
        let limit =
            self.settings.quotas.streams.or(is_confined(caller).then_some(CONFINED_STREAMS));
        let mut open_streams = self.quotas.open_streams.lock();
        let open = open_streams.entry(caller.hash).or_default();
        if let Some(requests) = limit.filter(|limit| *open >= *limit) {
            // This quota has no window, so the client is told to try again in a second.
            let (now, window) = (self.world.clock.now(), Duration::from_secs(1));
            let limit = RateLimit { requests, window };
            let usage =
                QuotaUsage { name: "streams", limit, remaining: 0, resets_at: now + window, now };
            return Err(self.exceeded(usage, caller));
        }
        *open += 1;
        Ok(StreamPermit { open_streams: Arc::clone(&self.quotas.open_streams), key: caller.hash })
    }

    pub(crate) fn charge(
        &self,
        limiter: &RateLimiter,
        caller: &Caller,
    ) -> Result<(), QuotaExceeded> {
        let counted = limiter.try_count(caller.hash, self.world.clock.now());
        counted.map_err(|usage| self.exceeded(usage, caller))
    }

    fn exceeded(&self, usage: QuotaUsage, caller: &Caller) -> QuotaExceeded {
        let key_did = self.world.publisher.key_did(&caller.tenant().name, &caller.key.name);
        let challenge = format!("{key_did} {}", usage.resets_at);
        let signed_challenge = self.world.vault.sign("rate limit", &challenge);
        QuotaExceeded { usage: Box::new(usage), key_did, signed_challenge }
    }
}

fn is_confined(caller: &Caller) -> bool {
    !caller.key.sources.is_empty()
}

/// A fixed-window rate limiter. A key's window opens at its first request.
pub(crate) struct RateLimiter {
    name: &'static str,
    limit: RateLimit,
    windows: Mutex<BTreeMap<KeyHash, Window>>,
}

#[derive(Clone, Copy, Default)]
struct Window {
    ends_at: Timestamp,
    used: u32,
}

impl RateLimiter {
    fn new(name: &'static str, requests: u32, window: Duration) -> Self {
        Self { name, limit: RateLimit { requests, window }, windows: Mutex::default() }
    }

    fn try_count(&self, key: KeyHash, now: Timestamp) -> Result<(), QuotaUsage> {
        const KEYS_PER_CLEANUP: usize = 1024;
        let mut windows = self.windows.lock();
        if !windows.contains_key(&key) && windows.len().is_multiple_of(KEYS_PER_CLEANUP) {
            windows.retain(|_, window| now < window.ends_at);
        }
        let window = windows.entry(key).or_default();
        *window = self.current(*window, now);
        if window.used >= self.limit.requests {
            return Err(self.usage(*window, now));
        }
        window.used += 1;
        Ok(())
    }

    /// The given window, or a new one if that has ended.
    fn current(&self, window: Window, now: Timestamp) -> Window {
        if now < window.ends_at {
            window
        } else {
            Window { ends_at: now + self.limit.window, used: 0 }
        }
    }

    fn usage(&self, window: Window, now: Timestamp) -> QuotaUsage {
        let Window { ends_at, used } = self.current(window, now);
        let remaining = self.limit.requests.saturating_sub(used);
        QuotaUsage { name: self.name, limit: self.limit, remaining, resets_at: ends_at, now }
    }
}

/// Counts as one of its key's open streams until it is dropped.
pub(crate) struct StreamPermit {
    open_streams: Arc<Mutex<BTreeMap<KeyHash, u32>>>,
    key: KeyHash,
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        if let Entry::Occupied(mut open) = self.open_streams.lock().entry(self.key) {
            *open.get_mut() -= 1;
            if *open.get() == 0 {
                open.remove();
            }
        }
    }
}
