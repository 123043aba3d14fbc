//! Keeps senders, who need no key, from filling the log or forging its lines.

use std::time::Duration;

use hashlink::LruCache;
use parking_lot::Mutex;
use throughline_json::excerpt;
use throughline_protocol::Timestamp;
use throughline_store::{Digest, digest};

const PERIOD: Duration = Duration::from_secs(60);

/// Past it, the kind of line that came least recently is forgotten.
const MAX_KINDS: usize = 4096;

/// Lets each kind of line into the log once a minute.
pub(crate) struct LogLimit(Mutex<LruCache<Digest, Kind>>);

#[derive(Default)]
struct Kind {
    logged_at: Timestamp,
    unlogged: u64,
}

impl Default for LogLimit {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MAX_KINDS)))
    }
}

impl LogLimit {
    /// If a line of this kind may be logged, returns how many it stands for.
    pub fn admit(&self, kind: &[&str], now: Timestamp) -> Option<u64> {
        let key = digest(&Vec::from_iter(kind.iter().map(|part| part.as_bytes())));
        let mut kinds = self.0.lock();
        let Kind { mut logged_at, mut unlogged } = kinds.remove(&key).unwrap_or_default();
        unlogged += 1;
        // A clock that was set back ends the period too.
        let is_due = now.since(logged_at).max(logged_at.since(now)) >= PERIOD;
        let admitted = is_due.then(|| {
            logged_at = now;
            std::mem::take(&mut unlogged)
        });
        kinds.insert(key, Kind { logged_at, unlogged });
        admitted
    }
}

/// The start of a message, without control characters. It may quote a name that a sender chose.
pub(crate) fn one_line(message: &str) -> String {
    excerpt(message).replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_of_line_is_logged_once_a_minute_with_how_many_it_stands_for() {
        let (limit, start) = (LogLimit::default(), Timestamp::from_millis(1_800_000_000_000));
        let admit = |kind, seconds| limit.admit(&[kind], start + Duration::from_secs(seconds));
        let admitted =
            [admit("a", 0), admit("a", 1), admit("b", 2), admit("a", 59), admit("a", 60)];
        assert_eq!(admitted, [Some(1), None, Some(1), None, Some(3)]);
    }
}
