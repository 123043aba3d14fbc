//! Drives one run. Every input, be it a request, a timer or a call's result, takes the same path:
//!
//! 1. **Load** the run, from the cache or by folding its log ([`apply`]).
//! 2. **Decide**: the engine turns the run's [`events`], and then the input, into records and calls,
//!    with no I/O ([`pending`]).
//! 3. **Commit** the records, at the version that was loaded ([`commit`]).
//! 4. **Act**: only now make the calls ([`call`]) and message other runs ([`outbox`]).
//!
//! So a crash before the commit leaves no trace, and after it the log says what is still to do.
//!
//! The loaded run is only a cache of the log, and is dropped after any commit that does not plainly
//! succeed. In a cluster it is also checked against the store before every input but a call's
//! result, which needs no check: it commits at the expected version or changes nothing.

mod apply;
mod call;
mod commit;
pub(crate) mod events;
mod outbox;
mod pending;
mod staged;
mod start;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use throughline_engine::run::{Attempt, Input, Run};
use throughline_platform::budget::Permit;
use throughline_protocol::{ApiError, RunId};
use throughline_store::{StoreError, Tenant};
use tokio::sync::{MutexGuard, oneshot};

pub(crate) use self::pending::PendingCommit;
use crate::runtime::{RunKey, run_key};
use crate::scheduler::WakeGuard;
use crate::state::estimated_weight;
use crate::{IdempotencyRecordFor, Outcome, Runtime};

/// Serializes a run's inputs in this process. It lives only while a request or a call holds it.
pub(crate) struct Driver {
    runtime: Arc<Runtime>,
    tenant: Tenant,
    id: RunId,
    /// Calls add their results here without waiting for `state`, and one commit takes them all.
    new_results: Mutex<Results>,
    /// Locked from the load of the run to the end of acting on its commit.
    state: tokio::sync::Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The calls that this process has started and whose end is not yet in the log. Dropping a
    /// sender aborts its call.
    calls: BTreeMap<Attempt, oneshot::Sender<()>>,
    /// The results in the current commit. They stay here until a commit succeeds.
    results: Results,
    /// The size of the memory permit to wait for, if the run must be loaded.
    weight: Option<usize>,
    /// Whether a cached copy of the run must be checked against the store before it is used.
    may_be_stale: bool,
    /// Whether a load has found that the run must recover, and it has yet to be told.
    awaits_recovery: bool,
    /// A slot that the next commit may use for a deferred call.
    slot: Option<Permit>,
    /// Whether a task is already reloading the run after a failed commit.
    is_reloading: bool,
    outbox: outbox::OutboxState,
}

/// What a run's calls have produced, and no commit holds yet.
#[derive(Default)]
struct Results {
    inputs: Vec<Input>,
    staged: BTreeMap<Attempt, staged::Staged>,
}

impl Results {
    fn is_empty(&self) -> bool {
        self.inputs.is_empty() && self.staged.is_empty()
    }

    fn append(&mut self, later: &mut Self) {
        self.inputs.append(&mut later.inputs);
        self.staged.extend(std::mem::take(&mut later.staged));
    }
}

impl Driver {
    /// Returns the run's only driver in this process, which is created if there is none.
    pub fn of(runtime: &Arc<Runtime>, tenant: &Tenant, id: &RunId) -> Arc<Self> {
        let mut drivers = runtime.drivers.lock();
        let entry = drivers.entry(run_key(tenant, id)).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let driver = Arc::new(Self {
                runtime: Arc::clone(runtime),
                tenant: tenant.clone(),
                id: id.clone(),
                new_results: Mutex::default(),
                state: tokio::sync::Mutex::default(),
            });
            *entry = Arc::downgrade(&driver);
            driver
        })
    }

    fn key(&self) -> RunKey {
        run_key(&self.tenant, &self.id)
    }

    /// Applies a request's input, and stores its idempotency record in the same commit.
    pub async fn submit(
        self: &Arc<Self>,
        input: &Input,
        idempotency_record: &IdempotencyRecordFor,
    ) -> Result<Outcome, ApiError> {
        let mut state = self.lock_fresh(None).await;
        self.apply(&mut state, input, Some(idempotency_record)).await?
    }

    /// Takes published events, fires the timers that are due, recovers lost calls, and delivers an
    /// outbox that was postponed.
    pub async fn wake(self: Arc<Self>, log_bytes: u64, wake_guard: WakeGuard) {
        let mut state = self.lock_fresh(Some(log_bytes)).await;
        drop(wake_guard);
        let _ = self.apply(&mut state, &Input::Tick, None).await;
        self.deliver_postponed_outbox(state).await;
    }

    /// Makes a deferred call in `slot`, and as many others as there is room for.
    pub async fn dispatch(self: Arc<Self>, log_bytes: u64, slot: Permit) {
        let mut state = self.lock_fresh(Some(log_bytes)).await;
        state.slot = Some(slot);
        let _ = self.apply(&mut state, &Input::Tick, None).await;
        state.slot = None;
    }

    /// Reads the run as the store has it now, and caches it for the next reader.
    pub async fn read<T>(
        &self,
        log_bytes: Option<u64>,
        read: impl FnOnce(&Run) -> T,
    ) -> Result<Option<T>, StoreError> {
        let (_lock, Runtime { cache, .. }) = (self.state.lock().await, &*self.runtime);
        let cached = cache.take(self.key());
        let loading =
            self.runtime.load(&self.tenant, &self.id, cached, log_bytes.map(estimated_weight));
        let Some((_, mut loaded)) = loading.await? else { return Ok(None) };
        let value = loaded.with_run(|run| read(run));
        if loaded.resize_permit(0).is_ok() {
            cache.put(self.key(), loaded);
        }
        Ok(Some(value))
    }

    /// Brings the run up to date in a task of its own.
    pub fn tick_later(self: &Arc<Self>) {
        let driver = Arc::clone(self);
        self.runtime.world.tasks.spawn(async move {
            let mut state = driver.lock_fresh(None).await;
            let _ = driver.apply(&mut state, &Input::Tick, None).await;
        });
    }

    /// Commits the results that have arrived, unless another commit has taken them meanwhile.
    async fn commit_results(self: Arc<Self>) {
        let mut state = self.state.lock().await;
        if !self.new_results.lock().is_empty() {
            let _ = self.apply(&mut state, &Input::Tick, None).await;
        }
    }

    /// Locks the driver for an input that must see the latest state of the run. `log_bytes` is the
    /// size of its log, if the caller knows that.
    async fn lock_fresh(&self, log_bytes: Option<u64>) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().await;
        state.may_be_stale |= self.runtime.world.store.cluster().is_some();
        state.weight = state.weight.max(log_bytes.map(estimated_weight));
        state
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let mut drivers = self.runtime.drivers.lock();
        // A new driver of the run may already have replaced this one.
        if drivers.get(&self.key()).is_some_and(|driver| driver.strong_count() == 0) {
            drivers.remove(&self.key());
        }
    }
}
