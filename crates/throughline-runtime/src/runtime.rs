//! The state that all runs of this process share, and the start of its background tasks.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use throughline_engine::run::Effect;
use throughline_platform::World;
use throughline_platform::telemetry::metrics::{CallOutcome, Counters};
use throughline_protocol::RunId;
use throughline_store::{Tenant, TenantKey};

use crate::Workflows;
use crate::blocking::BlockingPool;
use crate::driver::Driver;
use crate::executors::Executors;
use crate::executors::script::Scripts;
use crate::inbound::LogLimit;
use crate::scheduler::deadlocks::{self, DeadlockDetector};
use crate::scheduler::deferred::DeferredQueues;
use crate::scheduler::timers::{self, TimerSignal};
use crate::scheduler::{Wakeups, indexer, recovery};
use crate::state::cache::{self, RunCache};
use crate::triggers::TriggerCounts;

pub(crate) type RunKey = (TenantKey, i64, i64);

pub(crate) fn run_key(tenant: &Tenant, id: &RunId) -> RunKey {
    (tenant.key, id.key, id.salt)
}

pub struct Runtime {
    pub workflows: Workflows,
    pub(crate) world: World,
    pub(crate) executors: Executors,
    pub(crate) call_counts: Counters<(&'static str, CallOutcome)>,
    pub(crate) timers: TimerSignal,
    pub(crate) wakeups: Wakeups,
    pub(crate) deadlocks: DeadlockDetector,
    pub(crate) deferred: DeferredQueues,
    pub(crate) cache: RunCache,
    pub(crate) blocking: BlockingPool,
    pub(crate) trigger_counts: TriggerCounts,
    pub(crate) log_limit: LogLimit,
    /// The drivers of the runs that are active in this process.
    pub(crate) drivers: Mutex<BTreeMap<RunKey, Weak<Driver>>>,
    last_run_key: Mutex<i64>,
}

impl Runtime {
    /// Starts the timers, and resumes the runs that an earlier process left in mid-call.
    /// `with_fixtures` gives every tenant the conformance workflows.
    pub fn start(world: &World, with_fixtures: bool, scripts: Scripts) -> Arc<Self> {
        let runtime = Arc::new(Self {
            workflows: Workflows::new(world, with_fixtures),
            world: world.clone(),
            executors: Executors::new(scripts),
            call_counts: world.telemetry.metrics.calls(&Effect::kinds()),
            timers: TimerSignal::default(),
            wakeups: Wakeups::default(),
            deadlocks: DeadlockDetector::default(),
            deferred: DeferredQueues::default(),
            cache: RunCache::new(&world.budget.runs),
            blocking: BlockingPool::new(),
            trigger_counts: TriggerCounts::default(),
            log_limit: LogLimit::default(),
            drivers: Mutex::default(),
            last_run_key: Mutex::default(),
        });
        recovery::start(&runtime);
        indexer::start(&runtime);
        world.tasks.supervise("the timers", Arc::clone(&runtime), timers::run);
        world.tasks.supervise("the search for deadlocks", Arc::clone(&runtime), deadlocks::run);
        world.tasks.supervise("the cache of runs", Arc::clone(&runtime), cache::evict_loop);
        runtime
    }

    /// Makes the id for a new run. Keys ascend by random steps, so that an id does not reveal how
    /// many runs there are. In a cluster the lowest byte is the node's, so two nodes never pick the
    /// same key.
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
}
