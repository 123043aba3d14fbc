//! All that the runtime and the feed can reach outside themselves. A test hands them a virtual
//! clock, seeded randomness and its own network, and on one thread they then replay exactly.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use throughline_protocol::Timestamp;
use throughline_store::Store;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Vault;
use crate::egress::Egress;

#[derive(Clone)]
pub struct World {
    pub store: Arc<dyn Store>,
    pub egress: Arc<dyn Egress>,
    pub clock: Clock,
    pub random: Random,
    pub vault: Vault,
    pub tasks: Tasks,
}

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    System,
    /// Follows Tokio's timer, which a test can pause and advance.
    Virtual {
        origin: Timestamp,
        since: Instant,
    },
}

impl Clock {
    pub fn virtual_from(origin: Timestamp) -> Self {
        Self::Virtual { origin, since: Instant::now() }
    }

    pub fn now(&self) -> Timestamp {
        match *self {
            Self::System => {
                Timestamp::default()
                    + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
            }
            Self::Virtual { origin, since } => origin + since.elapsed(),
        }
    }

    /// The span is fixed when the sleep begins, so a caller that must notice the system's clock
    /// being set sleeps in short spans.
    pub async fn sleep_until(&self, instant: Timestamp) {
        tokio::time::sleep(instant.since(self.now())).await;
    }
}

#[derive(Clone, Debug)]
pub enum Random {
    /// Fit for secrets.
    System,
    Seeded(Arc<Mutex<StdRng>>),
}

impl Random {
    pub fn seeded(seed: u64) -> Self {
        Self::Seeded(Arc::new(Mutex::new(StdRng::seed_from_u64(seed))))
    }

    pub fn bytes<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        match self {
            Self::System => rand::rng().fill_bytes(&mut bytes),
            Self::Seeded(generator) => generator.lock().fill_bytes(&mut bytes),
        }
        bytes
    }

    pub fn number(&self) -> u64 {
        u64::from_le_bytes(self.bytes())
    }
}

/// The host's background work. Stopping it is a crash as far as the store can tell, so there is
/// one way to recover and every restart tests it.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    tracker: TaskTracker,
    stopping: CancellationToken,
}

impl Tasks {
    /// The task goes on if its handle is dropped, and yields nothing if the host stops first.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.tracker.spawn(self.stopping.clone().run_until_cancelled_owned(work))
    }

    /// Tells every task to end.
    pub fn abort(&self) {
        self.stopping.cancel();
        self.tracker.close();
    }

    /// Ends every task, and waits until they have let go of the store.
    pub async fn stop(&self) {
        self.abort();
        self.tracker.wait().await;
    }
}
