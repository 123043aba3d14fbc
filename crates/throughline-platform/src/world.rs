//! Every source of I/O, time and randomness, in one injectable bundle. A test supplies a virtual
//! clock, seeded randomness and a fake network, and on one thread the host then replays exactly.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use throughline_protocol::eep::Publisher;
use throughline_protocol::{EventId, Timestamp};
use throughline_store::{
    Change, CommitError, Committed, IdempotencyRecord, Store, StoreError, Tenant, Write,
    catch_panic,
};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use tokio_util::task::task_tracker::TaskTrackerToken as DrainGuard;

use crate::Vault;
use crate::budget::Budget;
use crate::egress::Egress;
use crate::telemetry::Telemetry;
use crate::telemetry::metrics::RunCounts;

#[derive(Clone)]
pub struct World {
    pub store: Arc<dyn Store>,
    pub egress: Arc<dyn Egress>,
    /// For the URLs that customers set, to which fewer private ranges are open.
    pub customer_egress: Arc<dyn Egress>,
    pub clock: Clock,
    pub random: Random,
    pub vault: Vault,
    pub publisher: Publisher,
    pub tasks: Tasks,
    pub budget: Arc<Budget>,
    pub telemetry: Arc<Telemetry>,
}

impl World {
    pub fn egress_for(&self, is_customer: bool) -> &dyn Egress {
        if is_customer { &*self.customer_egress } else { &*self.egress }
    }

    /// Ends every task, and hands this node's work to the others, if there are any.
    pub async fn stop(&self) {
        self.tasks.stop().await;
        if let Some(cluster) = self.store.cluster() {
            cluster.leave().await;
        }
    }

    /// Commits `write`, stamped with the current time.
    pub async fn commit(
        &self,
        tenant: &Tenant,
        write: Write,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<Committed, CommitError> {
        let time = self.clock.now();
        self.apply(Change { tenant: tenant.clone(), time, write, idempotency_record }).await
    }

    /// Commits a change, and records it in the metrics.
    pub async fn apply(&self, change: Change) -> Result<Committed, CommitError> {
        let (runs, began) = (RunCounts::of(&change.write), Instant::now());
        let result = self.store.commit(change).await;
        self.telemetry.metrics.count_commit(&result, runs, began.elapsed());
        result
    }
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
            Self::System => Timestamp::default() + UNIX_EPOCH.elapsed().unwrap_or_default(),
            Self::Virtual { origin, since } => origin + since.elapsed(),
        }
    }

    /// Sleeps until `instant`, but no longer than `at_most`, since the system clock may have been
    /// set back after `instant` was computed.
    pub async fn sleep_until(&self, instant: Timestamp, at_most: Duration) {
        tokio::time::sleep(instant.since(self.now()).min(at_most)).await;
    }
}

#[derive(Clone, Debug)]
pub enum Random {
    /// Cryptographically secure.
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

    /// The random part of an id.
    pub fn salt(&self) -> i64 {
        EventId::salt_from(self.number())
    }

    pub fn number(&self) -> u64 {
        u64::from_le_bytes(self.bytes())
    }
}

/// The host's background tasks. To the store, stopping them looks like a crash, so there is one
/// recovery path and every restart exercises it.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    tracker: TaskTracker,
    stopping: CancellationToken,
    /// Tracks the [`DrainGuard`]s. It is closed once a drain has begun.
    guards: TaskTracker,
    draining: CancellationToken,
}

impl Tasks {
    /// Spawns a task that outlives its handle. It yields `None` if the host stops first.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.tracker.spawn(self.until_stopped(work))
    }

    /// Spawns `start(state)`. If that panics, it is logged and started again. The pause before a
    /// restart doubles while the task keeps failing, so that it does not spin.
    pub fn supervise<S: Clone + Send + 'static, F: Future<Output = ()> + Send>(
        &self,
        name: &'static str,
        state: S,
        start: impl Fn(S) -> F + Send + 'static,
    ) {
        const FIRST_PAUSE: Duration = Duration::from_secs(1);
        const LONGEST_PAUSE: Duration = Duration::from_secs(60);
        self.spawn(async move {
            let (mut pause, mut began) = (FIRST_PAUSE, Instant::now());
            while catch_panic(name, start(state.clone())).await.is_err() {
                if began.elapsed() > LONGEST_PAUSE {
                    pause = FIRST_PAUSE;
                }
                tokio::time::sleep(pause).await;
                (pause, began) = (LONGEST_PAUSE.min(pause * 2), Instant::now());
            }
        });
    }

    /// Cancels `work` when the host stops, without spawning it.
    pub fn until_stopped<F: Future>(
        &self,
        work: F,
    ) -> impl Future<Output = Option<F::Output>> + use<F> {
        // Boxed, or the wrapper would hold two copies of the future, for every stream and worker.
        self.stopping.clone().run_until_cancelled_owned(Box::pin(work))
    }

    /// Runs `work` to its end even if the caller goes away, for a commit that must be followed up.
    pub fn spawn_detached<T, E, F>(
        &self,
        work: F,
    ) -> impl Future<Output = Result<T, E>> + use<T, E, F>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let stopping = || Err(StoreError::Unavailable("the host is stopping".to_owned()).into());
        let task = self.spawn(work);
        async move { task.await.ok().flatten().unwrap_or_else(stopping) }
    }

    /// Marks work that should finish before shutdown, rather than be repeated after it. A drain
    /// waits until the guard is dropped.
    pub fn drain_guard(&self) -> DrainGuard {
        self.guards.token()
    }

    /// Whether the host is shutting down, and should begin no work that another node can do.
    pub fn is_draining(&self) -> bool {
        self.guards.is_closed()
    }

    /// Waits until a drain begins. Each waiter has a token of its own, so that polls share no lock.
    pub fn draining(&self) -> impl Future<Output = ()> + use<> {
        self.draining.child_token().cancelled_owned()
    }

    /// Begins a graceful shutdown, and waits until every [`DrainGuard`] is dropped.
    pub async fn drain(&self) {
        self.guards.close();
        self.draining.cancel();
        self.guards.wait().await;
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

/// Exponential backoff, for retries while the store is unavailable.
#[derive(Debug)]
pub struct Backoff(Duration);

impl Default for Backoff {
    fn default() -> Self {
        Self(Duration::from_millis(50))
    }
}

impl Backoff {
    pub async fn wait(&mut self) {
        tokio::time::sleep(self.0).await;
        self.0 = Duration::from_secs(2).min(self.0 * 2);
    }
}
