//! What the rest of the host can ask of runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use throughline_engine::run::{Input, Run, RunOptions};
use throughline_feed::World;
use throughline_protocol::{ApiError, ErrorCode, Owner, RunId, RunStatus, Timestamp, TraceContext};
use throughline_store::{Receipt, RunRow, RunScope, StoreError, Tenant};

use crate::background::{self, Alarm};
use crate::calls::Caller;
use crate::driver::{Driver, DriverKey};
use crate::executors::script::Scripts;
use crate::{Registered, Workflows};

pub struct Runtime {
    pub workflows: Workflows,
    pub(crate) world: World,
    pub(crate) caller: Caller,
    pub(crate) alarm: Alarm,
    /// The runs that are in memory.
    pub(crate) drivers: Mutex<BTreeMap<DriverKey, Weak<Driver>>>,
    last_run_key: Mutex<i64>,
}

pub struct NewRun {
    /// From [`Runtime::new_run_id`].
    pub id: RunId,
    pub workflow: Registered,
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
pub type ReceiptFor = Box<dyn Fn(Outcome) -> Option<Receipt> + Send + Sync>;

impl Runtime {
    /// Starts the timers, and resumes the runs that an earlier process left in mid-call.
    /// `with_fixtures` gives every tenant the conformance workflows.
    pub fn start(world: &World, with_fixtures: bool, scripts: Scripts) -> Arc<Self> {
        let runtime = Arc::new(Self {
            workflows: Workflows::new(world, with_fixtures),
            world: world.clone(),
            caller: Caller::new(world, scripts),
            alarm: Alarm::default(),
            drivers: Mutex::default(),
            last_run_key: Mutex::default(),
        });
        background::start(&runtime);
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
        receipt: ReceiptFor,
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
        self.world.tasks.undisturbed(async move { driver.create(run, None, &receipt).await? }).await
    }

    /// Cancels, pauses or resumes a run, or resolves one of its interrupts. Requests for one run
    /// take turns, so of two that race, the second is judged by what the first left.
    pub async fn submit(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        input: Input,
        receipt: ReceiptFor,
    ) -> Result<Outcome, ApiError> {
        let driver = Driver::of(self, tenant, id);
        self.world.tasks.undisturbed(async move { driver.submit(&input, &receipt).await }).await
    }

    /// Gives a callback to its run or, if that has been retried, to the latest retry.
    pub async fn call_back(
        self: &Arc<Self>,
        tenant: &Tenant,
        mut id: RunId,
        input: Input,
    ) -> Result<Outcome, ApiError> {
        loop {
            let refusal = match self.submit(tenant, &id, input.clone(), Box::new(|_| None)).await {
                Err(error) if error.code == ErrorCode::InterruptAlreadyResolved => error,
                answered => return answered,
            };
            let stored = self.load(tenant, &id).await?;
            id = stored.and_then(|(_, run)| run.retried_as().cloned()).ok_or(refusal)?;
        }
    }

    /// The run as the store has it now.
    pub async fn load(
        &self,
        tenant: &Tenant,
        id: &RunId,
    ) -> Result<Option<(RunRow, Run)>, StoreError> {
        Ok(self.recorded(tenant, id).await?.map(|recorded| (recorded.row, recorded.run)))
    }
}
