//! What happens to one run. Every input takes the same path: load, decide, commit, act.
//!
//! A driver lives as long as a request or a call holds it, and holds the run's state only for a
//! turn. That state is a cache of the log: after any commit that does not plainly succeed it is
//! dropped. In a cluster it is checked against the store for every input but a call's result, which
//! either commits at the expected version or changes nothing.

mod call;
mod commit;
mod outbox;
mod pending;
mod staged;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use throughline_engine::run::{Attempt, Input, Run, Scoped};
use throughline_json::bytes_indexed;
use throughline_platform::budget::Permit;
use throughline_platform::world::Backoff;
use throughline_protocol::{ApiError, RunId, Spending};
use throughline_store::{CommitError, Expected, Firing, RunScope, StoreError, Tenant};
use tokio::sync::oneshot;

pub(crate) use self::pending::PendingCommit;
use crate::records::queue;
use crate::runtime::{RunKey, run_key};
use crate::scheduler::WakeGuard;
use crate::settings::vars;
use crate::state::foreign_calls::ForeignCalls;
use crate::state::trace::RunTrace;
use crate::state::{LoadedRun, OverBudget, estimated_weight};
use crate::{IdempotencyRecordFor, NewRun, Outcome, Runtime};

/// How often a change is decided afresh because another came first.
const STALE_RETRIES: usize = 8;

pub(crate) struct Driver {
    runtime: Arc<Runtime>,
    tenant: Tenant,
    id: RunId,
    /// What calls have brought. Whoever next has the turn commits them all at once.
    results: Mutex<Results>,
    state: tokio::sync::Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The calls that this process has begun and whose end is not yet in the log. Dropping the
    /// sender aborts the call.
    calls: BTreeMap<Attempt, oneshot::Sender<()>>,
    /// Results stay here until a commit that holds them succeeds.
    results: Results,
    /// The permit to wait for, if the run must be loaded.
    weight: Option<usize>,
    /// Whether the next turn must first check a kept state against the store.
    may_be_stale: bool,
    /// A slot that the next turn may use for a deferred call.
    slot: Option<Permit>,
    /// Whether a task is already trying to bring the run up to date.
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
    /// The run's one driver in this process.
    pub fn of(runtime: &Arc<Runtime>, tenant: &Tenant, id: &RunId) -> Arc<Self> {
        let mut drivers = runtime.drivers.lock();
        let slot = drivers.entry(run_key(tenant, id)).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let driver = Arc::new(Self {
                runtime: Arc::clone(runtime),
                tenant: tenant.clone(),
                id: id.clone(),
                results: Mutex::default(),

                state: tokio::sync::Mutex::default(),
            });
            *slot = Arc::downgrade(&driver);
            driver
        })
    }

    fn key(&self) -> RunKey {
        run_key(&self.tenant, &self.id)
    }

    /// Waits for room, and takes a new run as far as it goes. The inner error is the engine's refusal.
    pub async fn decide_new(
        self: &Arc<Self>,
        mut new: NewRun,
    ) -> Result<Result<PendingCommit, ApiError>, StoreError> {
        new.options.vars =
            vars::named_by(&self.runtime.world, &self.tenant, &new.workflow.plan).await?;
        let inputs = new.options.inputs.size().min(u32::MAX as usize);
        let mut bytes = estimated_weight(2 * inputs as u64);
        loop {
            let permit = self.runtime.acquire_run_permit(&self.tenant, bytes).await;
            let (runtime, new) = (Arc::clone(&self.runtime), new.clone());
            let start = move || {
                let NewRun { id, workflow, owner, mut options, scope, trace } = new;
                options.scope =
                    scope.map(|RunScope { digest, exclusive }| Scoped { digest, exclusive });
                let (now, indexed) = (runtime.world.clock.now(), bytes_indexed());
                let (run, decision) = Run::start(id, workflow.plan, owner, options, now)?;
                let expected = Expected::New { revision: workflow.revision, scope };
                let mut loaded = LoadedRun::new(run, workflow.entity, expected, permit);
                loaded.count_indexes_since(indexed);
                loaded.trace = RunTrace::new(&runtime.world, &loaded.run, trace);
                let mut pending = PendingCommit::new(runtime, loaded, now);
                pending.account = Some(Spending::default());
                pending.add(decision);
                Ok(pending)
            };
            let pending = match self.runtime.blocking.run(inputs, start).await? {
                Ok(pending) => pending,
                Err(refusal) => return Ok(Err(refusal)),
            };
            match pending.finish().await? {
                Ok(pending) => return Ok(Ok(pending)),
                Err(OverBudget(needed)) => bytes = needed,
            }
        }
    }

    /// The change reaches the store when this is first polled.
    pub async fn commit_new(
        self: &Arc<Self>,
        pending: PendingCommit,
        firing: Option<Firing>,
        idempotency_record: &IdempotencyRecordFor,
    ) -> Result<Outcome, CommitError> {
        let mut state = self.state.lock().await;
        let committed = self.commit(&mut state, pending, firing, Some(idempotency_record)).await;
        if let Err(CommitError::Store(error)) = &committed {
            self.schedule_reload(&mut state, error);
        }
        committed
    }

    pub async fn submit(
        self: &Arc<Self>,
        input: &Input,
        idempotency_record: &IdempotencyRecordFor,
    ) -> Result<Outcome, ApiError> {
        let mut state = self.lock_fresh(None).await;
        self.apply(&mut state, input, Some(idempotency_record)).await?
    }

    /// Fires the timers that are due, makes again the calls that were lost, and runs the errands
    /// that found no room before.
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

    /// Looks at the run as the store has it now, and keeps it for the next reader.
    pub async fn read<T>(
        &self,
        log_bytes: Option<u64>,
        look: impl FnOnce(&Run) -> T,
    ) -> Result<Option<T>, StoreError> {
        let (_turn, Runtime { cache, .. }) = (self.state.lock().await, &*self.runtime);
        let kept = cache.take(self.key());
        let loading =
            self.runtime.load(&self.tenant, &self.id, kept, log_bytes.map(estimated_weight));
        let Some((_, mut loaded)) = loading.await? else { return Ok(None) };
        let seen = loaded.with_run(|run| look(run));
        if loaded.resize_permit(0).is_ok() {
            cache.put(self.key(), loaded);
        }
        Ok(Some(seen))
    }

    pub fn tick_later(self: &Arc<Self>) {
        let driver = Arc::clone(self);
        self.runtime.world.tasks.spawn(async move {
            let mut state = driver.lock_fresh(None).await;
            let _ = driver.apply(&mut state, &Input::Tick, None).await;
        });
    }

    /// Commits the results that have come, unless another turn has taken them meanwhile.
    async fn commit_results(self: Arc<Self>) {
        let mut state = self.state.lock().await;
        if !self.results.lock().is_empty() {
            let _ = self.apply(&mut state, &Input::Tick, None).await;
        }
    }

    async fn lock_fresh(&self, log_bytes: Option<u64>) -> tokio::sync::MutexGuard<'_, State> {
        let mut state = self.state.lock().await;
        state.may_be_stale |= self.runtime.world.store.cluster().is_some();
        state.weight = state.weight.max(log_bytes.map(estimated_weight));
        state
    }

    /// The inner error is the engine's refusal. After the outer one, the run mends itself.
    async fn apply(
        self: &Arc<Self>,
        state: &mut State,
        input: &Input,
        idempotency_record: Option<&IdempotencyRecordFor>,
    ) -> Result<Result<Outcome, ApiError>, CommitError> {
        let mut retries = 0..STALE_RETRIES;
        let applied = loop {
            match self.apply_once(state, input, idempotency_record).await {
                Err(CommitError::Conflict(conflict))
                    if retries.next().is_some() && self.resolve_conflict(state, &conflict) => {}
                applied => break applied,
            }
        };
        match &applied {
            Ok(_) => {}
            Err(CommitError::Store(error @ StoreError::Damaged(_))) => {
                tracing::error!(run = %self.id, "the run cannot go on: {error}");
            }
            Err(error) => self.schedule_reload(state, error),
        }
        applied
    }

    async fn apply_once(
        self: &Arc<Self>,
        state: &mut State,
        input: &Input,
        idempotency_record: Option<&IdempotencyRecordFor>,
    ) -> Result<Result<Outcome, ApiError>, CommitError> {
        let (pending, refusal) = loop {
            let Some((loaded, opening)) = self.resume(state).await? else {
                *state = State::default();
                return Ok(Err(ApiError::not_found("there is no such run")));
            };
            let account = self.runtime.read_account(&self.tenant, &loaded.run).await?;
            state.results.append(&mut self.results.lock());
            let mut earlier = opening;
            earlier
                .extend(state.results.inputs.iter().cloned().chain(state.results.child_starts()));
            let is_idle_tick = matches!(input, Input::Tick) && !state.results.inputs.is_empty();
            let salts = state.results.event_salts();
            let (input, slot) = ((!is_idle_tick).then(|| input.clone()), state.slot.take());
            let bytes = loaded.run.log_bytes()
                + earlier.iter().chain(&input).map(Input::size).sum::<usize>();
            let now = self.runtime.world.clock.now();
            let mut pending = PendingCommit::new(Arc::clone(&self.runtime), loaded, now);
            let decide = move || {
                pending.complete_publishes();
                account.into_iter().for_each(|account| pending.record_spending(account));
                earlier.iter().for_each(|input| drop(pending.decide(input)));
                let refusal = input.and_then(|input| pending.decide(&input));
                pending.dispatch(slot);
                pending.publish(&salts);
                (pending, refusal)
            };
            let (pending, refusal) = self.runtime.blocking.run(bytes, decide).await?;
            match pending.finish().await? {
                Ok(pending) => break (pending, refusal),
                Err(OverBudget(needed)) => state.weight = Some(needed),
            }
        };
        let outcome = self
            .commit(state, pending, None, idempotency_record.filter(|_| refusal.is_none()))
            .await?;
        Ok(refusal.map_or(Ok(outcome), Err))
    }

    /// The run, from memory or else from the log, and the inputs that its row calls for. A run that
    /// outlived its process, or whose log holds a call that nobody is making, starts with its
    /// recovery.
    async fn resume(
        &self,
        state: &mut State,
    ) -> Result<Option<(Box<LoadedRun>, Vec<Input>)>, StoreError> {
        let (mut kept, may_be_stale) =
            (self.runtime.cache.take(self.key()), std::mem::take(&mut state.may_be_stale));
        if let Some(loaded) = kept.take_if(|loaded| loaded.is_current && !may_be_stale) {
            return Ok(Some((loaded, Vec::new())));
        }
        let loading = Box::pin(self.runtime.load(&self.tenant, &self.id, kept, state.weight));
        let Some((row, mut loaded)) = loading.await? else { return Ok(None) };
        loaded.foreign_calls = ForeignCalls::of(&loaded.run, &row.call_owners);
        let alive: Vec<_> =
            state.calls.keys().copied().chain(loaded.foreign_calls.attempts()).collect();
        let has_lost_calls = loaded.run.calls_in_flight().any(|call| !alive.contains(&call));
        let recover = (row.orphaned || has_lost_calls).then_some(Input::Recover { alive });
        let admit = queue::is_admitted(row.progress).then_some(Input::Admit);
        Ok(Some((loaded, recover.into_iter().chain(admit).collect())))
    }

    /// After a failed commit, nobody knows whether it happened. This finds out by reading, and goes
    /// on from whatever the log holds.
    fn schedule_reload(self: &Arc<Self>, state: &mut State, cause: &dyn std::error::Error) {
        if std::mem::replace(&mut state.is_reloading, true) {
            return;
        }
        tracing::warn!(run = %self.id, "the run will be tried again: {cause}");
        let driver = Arc::clone(self);
        self.runtime.world.tasks.spawn(async move {
            let mut backoff = Backoff::default();
            loop {
                backoff.wait().await;
                let mut state = driver.lock_fresh(None).await;
                let applied = driver.apply(&mut state, &Input::Tick, None).await;
                if matches!(applied, Ok(_) | Err(CommitError::Store(StoreError::Damaged(_)))) {
                    state.is_reloading = false;
                    return;
                }
            }
        });
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let mut drivers = self.runtime.drivers.lock();
        // A successor may have taken the slot already.
        if drivers.get(&self.key()).is_some_and(|driver| driver.strong_count() == 0) {
            drivers.remove(&self.key());
        }
    }
}
