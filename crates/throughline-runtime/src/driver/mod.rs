//! One run in memory. Every input takes the same path: load, decide, commit, act.
//!
//! A driver lives as long as a request or a call holds it. Its state is only a cache of the log:
//! after any commit that does not plainly succeed it is dropped, and the log is read again. In a
//! cluster it is also dropped for every input but a call's result, which needs no fresh state
//! because it either commits at the expected version or changes nothing.

mod calling;
mod commit;
mod errands;
mod joint;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use throughline_engine::run::{Attempt, Input, Run};
use throughline_feed::world::Backoff;
use throughline_protocol::{ApiError, RunId};
use throughline_store::{
    CommitError, Entity, Expected, Firing, Progress, StoreError, Tenant, TenantKey,
};
use tokio::sync::oneshot;

use self::commit::Stretch;
use crate::elsewhere::ForeignCalls;
use crate::trace::RunTrace;
use crate::{NewRun, Outcome, ReceiptFor, Recorded, Runtime, queue};

/// How often a change is decided afresh because another came first.
const STALE_RETRIES: usize = 8;

pub(crate) type DriverKey = (TenantKey, i64, i64);

pub(crate) struct Driver {
    runtime: Arc<Runtime>,
    tenant: Tenant,
    id: RunId,
    /// What calls have brought. Whoever next has the turn commits them all at once.
    results: Mutex<Vec<Input>>,
    prepared: Mutex<joint::Prepared>,
    turn: tokio::sync::Mutex<Held>,
}

#[derive(Default)]
struct Held {
    loaded: Option<Box<Loaded>>,
    /// The calls that this process has begun and whose end is not yet in the log. Dropping the
    /// sender aborts the call.
    calls: BTreeMap<Attempt, oneshot::Sender<()>>,
    /// Results stay here until a commit that holds them succeeds.
    results: Vec<Input>,
    /// Whether a task is already trying to bring the run up to date.
    mending: bool,
    is_on_errands: bool,
}

struct Loaded {
    run: Run,
    workflow: Entity,
    expected: Expected,
    /// As the store has it; nothing for a new run.
    progress: Option<Progress>,
    foreign_calls: ForeignCalls,
    trace: Option<Box<RunTrace>>,
}

impl Driver {
    /// The run's one driver in this process.
    pub fn of(runtime: &Arc<Runtime>, tenant: &Tenant, id: &RunId) -> Arc<Self> {
        let mut drivers = runtime.drivers.lock();
        let slot = drivers.entry((tenant.key, id.key, id.salt)).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let driver = Arc::new(Self {
                runtime: Arc::clone(runtime),
                tenant: tenant.clone(),
                id: id.clone(),
                results: Mutex::default(),
                prepared: Mutex::default(),
                turn: tokio::sync::Mutex::default(),
            });
            *slot = Arc::downgrade(&driver);
            driver
        })
    }

    /// The inner error is the engine's refusal.
    pub async fn create(
        self: &Arc<Self>,
        new: NewRun,
        firing: Option<Firing>,
        receipt: &ReceiptFor,
    ) -> Result<Result<Outcome, ApiError>, CommitError> {
        let NewRun { id, workflow, owner, options, scope, trace } = new;
        let mut held = self.turn.lock().await;
        let now = self.runtime.world.clock.now();
        let (run, decision) = match Run::start(id, workflow.plan, owner, options, now) {
            Ok(started) => started,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let expected = Expected::New { revision: workflow.revision, scope };
        let loaded = Loaded {
            trace: RunTrace::new(&self.runtime.world, &run, trace),
            run,
            workflow: workflow.entity,
            expected,
            progress: None,
            foreign_calls: ForeignCalls::default(),
        };
        let mut stretch = Stretch::new(Box::new(loaded), now);
        stretch.firing = firing;
        stretch.add(decision);
        let committed = self.commit(&mut held, stretch, Some(receipt)).await;
        if let Err(CommitError::Store(error)) = &committed {
            self.mend_later(&mut held, error);
        }
        committed.map(Ok)
    }

    pub async fn submit(
        self: &Arc<Self>,
        input: &Input,
        receipt: &ReceiptFor,
    ) -> Result<Outcome, ApiError> {
        let mut held = self.fresh_turn().await;
        self.apply(&mut held, input, Some(receipt)).await?
    }

    /// Fires the timers that are due, and makes again the calls that were lost.
    pub async fn tick(self: Arc<Self>) {
        let mut held = self.fresh_turn().await;
        let _ = self.apply(&mut held, &Input::Tick, None).await;
    }

    /// Goes on from what this process last committed.
    async fn go_on(self: Arc<Self>) {
        let mut held = self.turn.lock().await;
        let _ = self.apply(&mut held, &Input::Tick, None).await;
    }

    async fn fresh_turn(&self) -> tokio::sync::MutexGuard<'_, Held> {
        let mut held = self.turn.lock().await;
        held.loaded.take_if(|_| self.runtime.world.store.cluster().is_some());
        held
    }

    /// The inner error is the engine's refusal. After the outer one, the run mends itself.
    async fn apply(
        self: &Arc<Self>,
        held: &mut Held,
        input: &Input,
        receipt: Option<&ReceiptFor>,
    ) -> Result<Result<Outcome, ApiError>, CommitError> {
        let mut applied = self.apply_once(held, input, receipt).await;
        for _ in 0..STALE_RETRIES {
            if !matches!(&applied, Err(CommitError::Conflict(conflict)) if self.clear_conflict(held, conflict))
            {
                break;
            }
            applied = self.apply_once(held, input, receipt).await;
        }
        match &applied {
            Ok(_) => {}
            Err(CommitError::Store(error @ StoreError::Damaged(_))) => {
                tracing::error!(run = %self.id, "the run cannot go on: {error}");
            }
            Err(error) => self.mend_later(held, error),
        }
        applied
    }

    async fn apply_once(
        self: &Arc<Self>,
        held: &mut Held,
        input: &Input,
        receipt: Option<&ReceiptFor>,
    ) -> Result<Result<Outcome, ApiError>, CommitError> {
        let Some(mut stretch) = self.resume(held).await? else {
            *held = Held::default();
            return Ok(Err(ApiError::not_found("there is no such run")));
        };
        held.results.append(&mut self.results.lock());
        for result in &held.results {
            stretch.decide(result);
        }
        let is_idle_tick = matches!(input, Input::Tick) && !held.results.is_empty();
        let refusal = if is_idle_tick { None } else { stretch.decide(input) };
        let outcome = self.commit(held, stretch, receipt.filter(|_| refusal.is_none())).await?;
        Ok(refusal.map_or(Ok(outcome), Err))
    }

    /// Begins a stretch, from memory or else from the log. A run that outlived its process, or
    /// whose log holds a call that nobody is making, starts with its recovery.
    async fn resume(&self, held: &mut Held) -> Result<Option<Stretch>, StoreError> {
        let clock = self.runtime.world.clock;
        if let Some(loaded) = held.loaded.take() {
            return Ok(Some(Stretch::new(loaded, clock.now())));
        }
        let Some(Recorded { row, run, log }) =
            Box::pin(self.runtime.recorded(&self.tenant, &self.id)).await?
        else {
            return Ok(None);
        };
        let foreign_calls = ForeignCalls::of(&run, &row.holders);
        let alive: Vec<_> = held.calls.keys().copied().chain(foreign_calls.attempts()).collect();
        let has_lost_calls = run.calls_in_flight().any(|call| !alive.contains(&call));
        let (expected, progress) = (Expected::Version(row.version), Some(row.progress));
        let trace = RunTrace::resume(&self.runtime.world, &run, &log);
        let loaded =
            Loaded { run, workflow: row.workflow, expected, progress, foreign_calls, trace };
        let mut stretch = Stretch::new(Box::new(loaded), clock.now());
        if row.orphaned || has_lost_calls {
            stretch.decide(&Input::Recover { alive });
        }
        if queue::is_admitted(row.progress) {
            stretch.decide(&Input::Admit);
        }
        Ok(Some(stretch))
    }

    fn go_on_later(self: &Arc<Self>) {
        self.runtime.world.tasks.spawn(Arc::clone(self).go_on());
    }

    pub fn tick_later(self: &Arc<Self>) {
        self.runtime.world.tasks.spawn(Arc::clone(self).tick());
    }

    /// After a failed commit, nobody knows whether it happened. This finds out by reading, and goes
    /// on from whatever the log holds.
    fn mend_later(self: &Arc<Self>, held: &mut Held, cause: &dyn std::error::Error) {
        if std::mem::replace(&mut held.mending, true) {
            return;
        }
        tracing::warn!(run = %self.id, "the run will be tried again: {cause}");
        let driver = Arc::clone(self);
        self.runtime.world.tasks.spawn(async move {
            let mut backoff = Backoff::default();
            loop {
                backoff.wait().await;
                let mut held = driver.turn.lock().await;
                let applied = driver.apply(&mut held, &Input::Tick, None).await;
                if matches!(applied, Ok(_) | Err(CommitError::Store(StoreError::Damaged(_)))) {
                    held.mending = false;
                    return;
                }
            }
        });
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let mut drivers = self.runtime.drivers.lock();
        let key = (self.tenant.key, self.id.key, self.id.salt);
        // A successor may have taken the slot already.
        if drivers.get(&key).is_some_and(|driver| driver.strong_count() == 0) {
            drivers.remove(&key);
        }
    }
}
