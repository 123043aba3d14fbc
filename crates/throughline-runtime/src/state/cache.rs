//! Idle runs, kept in memory so that a wake-up reads only the new part of the log.
//!
//! A driver takes its run out of the cache while it works, and puts it back afterwards. A cached
//! run keeps its memory permit, so runs are also evicted when other work waits for the pool.
//! Eviction is least recently used first.

use std::sync::Arc;
use std::time::Duration;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use throughline_platform::budget::Pool;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::LoadedRun;
use crate::Runtime;
use crate::runtime::RunKey;

/// A run that has been idle this long is evicted even if there is room.
const MAX_IDLE: Duration = Duration::from_secs(10 * 60);

pub(crate) struct RunCache {
    lru: Mutex<Lru>,
    pool: Pool,
    /// Less than the pool's capacity, so that work seldom waits for an eviction.
    max_bytes: usize,
    needs_eviction: Notify,
}

#[derive(Default)]
struct Lru {
    runs: LinkedHashMap<RunKey, IdleRun>,
    bytes: usize,
}

struct IdleRun {
    loaded: Box<LoadedRun>,
    bytes: usize,
    since: Instant,
}

impl Lru {
    fn remove(&mut self, key: RunKey) -> Option<Box<LoadedRun>> {
        let idle = self.runs.remove(&key)?;
        self.bytes -= idle.bytes;
        Some(idle.loaded)
    }
}

impl RunCache {
    pub fn new(pool: &Pool) -> Self {
        let max_bytes = pool.usage().capacity / 8 * 5;
        Self { lru: Mutex::default(), pool: pool.clone(), max_bytes, needs_eviction: Notify::new() }
    }

    pub fn take(&self, key: RunKey) -> Option<Box<LoadedRun>> {
        self.lru.lock().remove(key)
    }

    pub fn put(&self, key: RunKey, loaded: Box<LoadedRun>) {
        // The cap lets one run that is larger than the cache still be cached.
        let bytes = loaded.weight().min(self.max_bytes / 5 * 4);
        let (_replaced, is_full) = {
            let lru = &mut *self.lru.lock();
            let replaced = lru.remove(key);
            lru.bytes += bytes;
            lru.runs.insert(key, IdleRun { loaded, bytes, since: Instant::now() });
            (replaced, lru.bytes > self.max_bytes)
        };
        if is_full || self.pool.is_short() {
            self.needs_eviction.notify_one();
        }
    }

    /// Removes the next run to evict, or else returns when to check again.
    fn next_eviction(&self) -> Result<Box<LoadedRun>, Instant> {
        let (now, is_short) = (Instant::now(), self.pool.is_short());
        let lru = &mut *self.lru.lock();
        let needs_room = is_short || lru.bytes > self.max_bytes;
        let mut next_check = now + MAX_IDLE;
        for (&key, idle) in &lru.runs {
            let due = if needs_room { idle.loaded.kept_until } else { idle.since + MAX_IDLE };
            if due <= now {
                return lru.remove(key).ok_or(now);
            }
            next_check = next_check.min(due);
            if !needs_room {
                break;
            }
        }
        Err(next_check)
    }
}

pub(crate) async fn evict_loop(runtime: Arc<Runtime>) {
    let cache = &runtime.cache;
    loop {
        match cache.next_eviction() {
            // Freeing a large run's indexes takes milliseconds, so it counts as blocking work.
            Ok(run) => drop(runtime.blocking.run(run.weight() / 32, move || drop(run)).await),
            Err(next_check) => tokio::select! {
                biased;
                () = cache.pool.shortage() => {}
                () = cache.needs_eviction.notified() => {}
                () = tokio::time::sleep_until(next_check) => {}
            },
        }
    }
}
