//! What the rest of the host can ask of runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use throughline_engine::run::{Input, Run, RunOptions};
use throughline_platform::World;
use throughline_protocol::{ApiError, ErrorCode, Owner, RunId, RunStatus, Timestamp, TraceContext};
use throughline_store::{IdempotencyRecord, RunScope, Tenant, TenantKey};

use crate::blocking::BlockingPool;
use crate::cache::{self, RunCache};
use crate::deadlocks::{self, DeadlockDetector};
use crate::deferred::DeferredQueues;
use crate::driver::Driver;
use crate::executors::script::Scripts;
use crate::waking::{self, TimerSignal, Wakeups};
use crate::{WorkflowRevision, Workflows};

pub(crate) type RunKey = (TenantKey, i64, i64);

pub(crate) fn run_key(tenant: &Tenant, id: &RunId) -> RunKey {
    (tenant.key, id.key, id.salt)
}

pub struct Runtime {
    pub workflows: Workflows,
    pub(crate) world: World,
    pub(crate) scripts: Scripts,
    pub(crate) timers: TimerSignal,
    pub(crate) wakeups: Wakeups,
    pub(crate) deadlocks: DeadlockDetector,
    pub(crate) deferred: DeferredQueues,
    pub(crate) cache: RunCache,
    pub(crate) blocking: BlockingPool,
    /// The runs that something is happening to.
    pub(crate) drivers: Mutex<BTreeMap<RunKey, Weak<Driver>>>,
    last_run_key: Mutex<i64>,
}

#[derive(Clone)]
pub struct NewRun {
    /// From [`Runtime::new_run_id`].
    pub id: RunId,
    pub workflow: WorkflowRevision,
    pub owner: Owner,
    pub options: RunOptions,
    pub scope: Option<RunScope>,
    pub trace: Option<TraceContext>,
}

/// Where an accepted request left its run.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub status: RunStatus,
    pub at: Timestamp,
}

/// Makes the receipt that commits together with a request's change, if the request has a key.
pub type IdempotencyRecordFor = Box<dyn Fn(Outcome) -> Option<IdempotencyRecord> + Send + Sync>;

impl Runtime {
    /// Starts the timers, and resumes the runs that an earlier process left in mid-call.
    /// `with_fixtures` gives every tenant the conformance workflows.
    pub fn start(world: &World, with_fixtures: bool, scripts: Scripts) -> Arc<Self> {
        let runtime = Arc::new(Self {
            workflows: Workflows::new(world, with_fixtures),
            world: world.clone(),
            scripts,
            timers: TimerSignal::default(),
            wakeups: Wakeups::default(),
            deadlocks: DeadlockDetector::default(),
            deferred: DeferredQueues::default(),
            cache: RunCache::new(&world.budget.runs),
            blocking: BlockingPool::new(),
            drivers: Mutex::default(),
            last_run_key: Mutex::default(),
        });
        waking::start(&runtime);
        world.tasks.spawn(deadlocks::keep_watch(Arc::clone(&runtime)));
        world.tasks.spawn(cache::keep_making_room(Arc::clone(&runtime)));
        runtime
    }

    /// Keys ascend by random steps, so that an id does not show how many runs there are. In a
    /// cluster the lowest byte is the node's, so that two nodes do not pick the same key.
    pub fn new_run_id(&self, tenant: &Tenant) -> RunId {
        let random = self.world.random.number();
        let floor = RunId::key_floor_at(self.world.clock.now()) + (random >> 45) as i64;
        let mut last = self.last_run_key.lock();
        *last = floor.max(*last + 1 + (random & 0xff) as i64);
        if let Some(cluster) = self.world.store.cluster() {
            *last = (*last | 0xff) + 1 + (cluster.node().0 & 0xff);
        }
        let salt = self.world.random.salt();
        RunId { tenant: tenant.name.clone(), key: *last, salt }
    }

    /// Creates a run and takes it as far as it goes without waiting, in one commit.
    pub async fn create(
        self: &Arc<Self>,
        tenant: &Tenant,
        run: NewRun,
        idempotency_record: IdempotencyRecordFor,
    ) -> Result<Outcome, ApiError> {
        for child in run.workflow.plan.children() {
            self.workflows.head(tenant, child).await.map_err(|error| match error.code {
                ErrorCode::NotFound => ApiError::new(
                    ErrorCode::NodeConfigInvalid,
                    format!("a step starts a child, and {error}"),
                ),
                _ => error,
            })?;
        }
        let driver = Driver::of(self, tenant, &run.id);
        let create = async move {
            Ok(driver.commit_new(driver.decide_new(run).await??, None, &idempotency_record).await?)
        };
        self.world.tasks.spawn_detached(create).await
    }

    /// Cancels, pauses or resumes a run, or resolves one of its interrupts. Requests for one run
    /// take turns, so of two that race, the second is judged by what the first left.
    pub async fn submit(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        input: Input,
        idempotency_record: IdempotencyRecordFor,
    ) -> Result<Outcome, ApiError> {
        Ok(self.submit_following_retries(tenant, id.clone(), input, idempotency_record).await?.1)
    }

    /// An event for a run that has been retried goes to its latest retry. Returns who took it.
    pub(crate) async fn submit_following_retries(
        self: &Arc<Self>,
        tenant: &Tenant,
        mut id: RunId,
        input: Input,
        idempotency_record: IdempotencyRecordFor,
    ) -> Result<(RunId, Outcome), ApiError> {
        let (runtime, tenant) = (Arc::clone(self), tenant.clone());
        let submit = async move {
            loop {
                let refusal = match Driver::of(&runtime, &tenant, &id)
                    .submit(&input, &idempotency_record)
                    .await
                {
                    Err(error) if error.code == ErrorCode::InterruptAlreadyResolved => error,
                    answered => return Ok((id, answered?)),
                };
                let successor = |run: &Run| run.successor_for(&input).cloned();
                id = runtime.read_by_id(&tenant, &id, successor).await?.flatten().ok_or(refusal)?;
            }
        };
        self.world.tasks.spawn_detached(submit).await
    }
}
