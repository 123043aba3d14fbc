//! Loaded runs that nobody is working on, so that a wake-up costs only what is new. They keep their
//! permits, and are dropped when others need the room, the one that has rested longest first.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_platform::budget::Pool;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::Runtime;
use crate::runtime::RunKey;
use crate::state::LoadedRun;

/// A run that has rested this long is dropped even if there is room.
const MOST_REST: Duration = Duration::from_secs(10 * 60);

pub(crate) struct RunCache {
    kept: Mutex<Kept>,
    pool: Pool,
    /// Leaves room in the pool, so that work seldom waits for a run to be dropped.
    most_bytes: usize,
    is_too_full: Notify,
}

#[derive(Default)]
struct Kept {
    /// In the order of their coming.
    runs: BTreeMap<u64, Resting>,
    places: HashMap<RunKey, u64, foldhash::fast::FixedState>,
    comings: u64,
    bytes: usize,
}

struct Resting {
    key: RunKey,
    loaded: Box<LoadedRun>,
    bytes: usize,
    since: Instant,
}

impl Kept {
    fn remove(&mut self, key: RunKey) -> Option<Box<LoadedRun>> {
        let resting = self.runs.remove(&self.places.remove(&key)?)?;
        self.bytes -= resting.bytes;
        Some(resting.loaded)
    }
}

impl RunCache {
    pub fn new(pool: &Pool) -> Self {
        let most_bytes = pool.usage().capacity / 8 * 5;
        Self { kept: Mutex::default(), pool: pool.clone(), most_bytes, is_too_full: Notify::new() }
    }

    pub fn take(&self, key: RunKey) -> Option<Box<LoadedRun>> {
        self.kept.lock().remove(key)
    }

    pub fn put(&self, key: RunKey, loaded: Box<LoadedRun>) {
        // One run that is larger than the cache can still be kept.
        let bytes = loaded.weight().min(self.most_bytes / 5 * 4);
        let (replaced, is_too_full) = {
            let kept = &mut *self.kept.lock();
            let replaced = kept.remove(key);
            kept.comings += 1;
            kept.bytes += bytes;
            kept.places.insert(key, kept.comings);
            kept.runs.insert(kept.comings, Resting { key, loaded, bytes, since: Instant::now() });
            (replaced, kept.bytes > self.most_bytes)
        };
        drop(replaced);
        if is_too_full || self.pool.is_short() {
            self.is_too_full.notify_one();
        }
    }

    /// Takes out the next run to drop, or else says when to look again.
    fn next_to_drop(&self) -> Result<Box<LoadedRun>, Instant> {
        let (now, is_short) = (Instant::now(), self.pool.is_short());
        let kept = &mut *self.kept.lock();
        let is_room_needed = is_short || kept.bytes > self.most_bytes;
        let mut next_look = now + MOST_REST;
        for resting in kept.runs.values() {
            let due =
                if is_room_needed { resting.loaded.kept_until } else { resting.since + MOST_REST };
            if due <= now {
                return kept.remove(resting.key).ok_or(now);
            }
            next_look = next_look.min(due);
            if !is_room_needed {
                break;
            }
        }
        Err(next_look)
    }
}

pub(crate) async fn evict_loop(runtime: Arc<Runtime>) {
    let cache = &runtime.cache;
    loop {
        match cache.next_to_drop() {
            // Freeing a large run's indexes takes milliseconds.
            Ok(loaded) => {
                drop(runtime.blocking.run(loaded.weight() / 32, move || drop(loaded)).await)
            }
            Err(next_look) => tokio::select! {
                biased;
                () = cache.pool.shortage() => {}
                () = cache.is_too_full.notified() => {}
                () = tokio::time::sleep_until(next_look) => {}
            },
        }
    }
}
