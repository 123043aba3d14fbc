//! The idle connections, which are bounded in number and in age.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep_until};

use super::connection::Connection;
use super::origin::Origin;

/// Under the minute after which common load balancers drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// Enough for a busy endpoint to reuse its connections, without a burst pinning descriptors.
const IDLE_CONNECTIONS_PER_ORIGIN: usize = 256;

#[derive(Clone)]
pub(super) struct Pool {
    idle: Arc<Mutex<Idle>>,
    max_idle: usize,
}

/// Connections are numbered as they become idle, so both maps have the oldest first.
#[derive(Default)]
struct Idle {
    entries: BTreeMap<u64, Entry>,
    by_origin: HashMap<Arc<Origin>, VecDeque<u64>>,
    last_number: u64,
    has_sweeper: bool,
}

struct Entry {
    origin: Arc<Origin>,
    connection: Connection,
    expires: Instant,
}

impl Pool {
    pub fn new(max_idle: usize) -> Self {
        Self { idle: Arc::default(), max_idle }
    }

    /// The newest connection to `origin` that is still usable.
    pub async fn take(&self, origin: &Origin) -> Option<Connection> {
        loop {
            let connection = self.idle.lock().remove(origin, VecDeque::pop_back)?;
            if let Some(connection) = connection.if_usable().await {
                return Some(connection);
            }
        }
    }

    /// Keeps `connection`, and closes the oldest if there are then too many.
    pub fn put(&self, origin: &Arc<Origin>, mut connection: Connection) {
        let Ok(runtime) = Handle::try_current() else { return };
        connection.release();
        let mut idle = self.idle.lock();
        idle.last_number += 1;
        let (number, expires) = (idle.last_number, Instant::now() + IDLE_TIMEOUT);
        idle.entries.insert(number, Entry { origin: origin.clone(), connection, expires });
        let numbers = idle.by_origin.entry(origin.clone()).or_default();
        numbers.push_back(number);
        if numbers.len() > IDLE_CONNECTIONS_PER_ORIGIN {
            idle.remove(origin, VecDeque::pop_front);
        } else if idle.entries.len() > self.max_idle {
            idle.close_oldest();
        }
        if !std::mem::replace(&mut idle.has_sweeper, true) {
            runtime.spawn(sweep(Arc::downgrade(&self.idle)));
        }
    }
}

impl Idle {
    fn remove(
        &mut self,
        origin: &Origin,
        choose: fn(&mut VecDeque<u64>) -> Option<u64>,
    ) -> Option<Connection> {
        let numbers = self.by_origin.get_mut(origin)?;
        let number = choose(numbers)?;
        if numbers.is_empty() {
            self.by_origin.remove(origin);
        }
        Some(self.entries.remove(&number)?.connection)
    }

    fn close_oldest(&mut self) {
        if let Some(origin) = self.entries.values().next().map(|entry| entry.origin.clone()) {
            self.remove(&origin, VecDeque::pop_front);
        }
    }

    /// Closes the connections that have expired, and says when the next will.
    fn close_expired(&mut self) -> Option<Instant> {
        while let Some(oldest) = self.entries.values().next() {
            if oldest.expires > Instant::now() {
                return Some(oldest.expires);
            }
            self.close_oldest();
        }
        self.has_sweeper = false;
        None
    }
}

async fn sweep(idle: Weak<Mutex<Idle>>) {
    while let Some(next) = idle.upgrade().and_then(|idle| idle.lock().close_expired()) {
        sleep_until(next).await;
    }
}
