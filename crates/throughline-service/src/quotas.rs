//! Quotas per API key, or per customer. Each node counts in memory, so a restart resets every count.
//! The limits on a customer's subscriptions are stored, and are checked with the subscriptions.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use throughline_protocol::{ApiError, ErrorCode, Timestamp};
use throughline_store::KeyHash;

use crate::{Caller, Service};

/// The default for a customer, who is trusted less than the tenant's own programs.
const CUSTOMER_SUBSCRIBE_CALLS: u32 = 1000;

const CHAT_MESSAGES_PER_MINUTE: u32 = 60;

/// Enough for a few pages of the console that are on screen at once. More update less often.
const LIVE_UPDATES: RateLimit = RateLimit { requests: 15, window: Duration::from_secs(5) };

/// The quotas that an operator can set.
#[derive(Clone, Copy, Debug)]
pub struct Quotas {
    /// Queries of history per hour.
    pub history: u32,
    /// Subscribe calls and test events per day. If unset, only customers have a limit.
    pub subscriptions: Option<u32>,
    /// Streams and WebSockets that an unconfined key has open at once.
    pub streams: Option<u32>,
    /// Requests of any kind.
    pub requests: Option<RateLimit>,
    pub customers: CustomerQuotas,
}

/// What one customer may have, whatever the number of its keys and links.
#[derive(Clone, Copy, Debug)]
pub struct CustomerQuotas {
    /// Streams and WebSockets open at once.
    pub streams: u32,
    /// Active and paused subscriptions.
    pub live_subscriptions: u32,
    /// Subscriptions made in a day. It bounds the ended ones that wait for retention.
    pub new_subscriptions: u32,
}

impl Default for CustomerQuotas {
    /// The streams and the new subscriptions are what EEP recommends.
    fn default() -> Self {
        Self { streams: 20, live_subscriptions: 50, new_subscriptions: 100 }
    }
}

impl Caller {
    /// What the caller's use is counted under. Keys and portal links that are confined to the same
    /// entities count as one, so that a new one resets nothing.
    pub(crate) fn quota_key(&self) -> KeyHash {
        if !self.is_customer() {
            return self.hash;
        }
        let sources = BTreeSet::from_iter(&self.key.sources);
        let customer = throughline_json::to_text(&(self.tenant().key.0, sources));
        // No key's text has a zero byte, so this is no key's hash.
        Sha256::new().chain_update([0]).chain_update(customer).finalize().into()
    }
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
    pub(crate) fn used_up(
        name: &'static str,
        limit: RateLimit,
        resets_at: Timestamp,
        now: Timestamp,
    ) -> Self {
        Self { name, limit, remaining: 0, resets_at, now }
    }

    pub fn seconds_until_reset(&self) -> u64 {
        self.resets_at.millis_since(self.now).div_ceil(1000).max(1)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("this {holder} has used its `{}` quota of {}", usage.name, usage.limit.requests)]
pub struct QuotaExceeded {
    holder: &'static str,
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
    chat: RateLimiter,
    subscriptions: RateLimiter,
    requests: Option<RateLimiter>,
    live_updates: Option<RateLimiter>,
    open_streams: Arc<Mutex<BTreeMap<KeyHash, u32>>>,
}

impl QuotaCounters {
    pub fn new(quotas: Quotas) -> Self {
        const HOUR: Duration = Duration::from_secs(60 * 60);
        let subscriptions = quotas.subscriptions.unwrap_or(CUSTOMER_SUBSCRIBE_CALLS);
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

    /// What a caller has left of the history quota. Without one, the quota shows as unused.
    pub fn history_usage(&self, caller: Option<&Caller>) -> QuotaUsage {
        let (limiter, key) = (&self.quotas.history, caller.map(Caller::quota_key));
        let window = key.and_then(|key| limiter.windows.lock().get(&key).copied());
        limiter.usage(window.unwrap_or_default(), self.world.clock.now())
    }

    pub(crate) fn count_subscription_call(&self, caller: &Caller) -> Result<(), QuotaExceeded> {
        match self.settings.quotas.subscriptions.is_some() || caller.is_customer() {
            true => self.charge(&self.quotas.subscriptions, caller),
            false => Ok(()),
        }
    }

    /// Counts by key, since the keys of one entity may be different people in its chat.
    pub(crate) fn count_chat_message(&self, caller: &Caller) -> Result<(), QuotaExceeded> {
        let counted = self.quotas.chat.try_count(caller.hash, self.world.clock.now());
        counted.map_err(|usage| QuotaExceeded { holder: "key", ..self.exceeded(usage, caller) })
    }

    pub(crate) fn acquire_stream(&self, caller: &Caller) -> Result<StreamPermit, QuotaExceeded> {
        let (quotas, key) = (&self.settings.quotas, caller.quota_key());
        let limit =
            if caller.is_customer() { Some(quotas.customers.streams) } else { quotas.streams };
        let mut open_streams = self.quotas.open_streams.lock();
        let open = open_streams.entry(key).or_default();
        if let Some(requests) = limit.filter(|limit| *open >= *limit) {
            // This quota has no window, so the client is told to try again in a second.
            let (now, window) = (self.world.clock.now(), Duration::from_secs(1));
            let limit = RateLimit { requests, window };
            let usage = QuotaUsage::used_up("streams", limit, now + window, now);
            return Err(self.exceeded(usage, caller));
        }
        *open += 1;
        Ok(StreamPermit { open_streams: Arc::clone(&self.quotas.open_streams), key })
    }

    pub(crate) fn charge(
        &self,
        limiter: &RateLimiter,
        caller: &Caller,
    ) -> Result<(), QuotaExceeded> {
        let counted = limiter.try_count(caller.quota_key(), self.world.clock.now());
        counted.map_err(|usage| self.exceeded(usage, caller))
    }

    pub(crate) fn exceeded(&self, usage: QuotaUsage, caller: &Caller) -> QuotaExceeded {
        let key_did = self.world.publisher.key_did(&caller.tenant().name, &caller.key.name);
        let challenge = format!("{key_did} {}", usage.resets_at);
        let signed_challenge = self.world.vault.sign("rate limit", &challenge);
        let holder = if caller.is_customer() { "customer" } else { "key" };
        QuotaExceeded { holder, usage: Box::new(usage), key_did, signed_challenge }
    }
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
