//! Starts runs from schedules, events and inbound webhooks.
//!
//! A schedule or an event trigger is one row with a cursor: its next time, or the last feed
//! position that it read. The `poller` finds the rows that are due, and `schedules` or `events`
//! fires each. A webhook trigger has no row, and the server calls `webhooks` for each request.
//!
//! A triggered run commits atomically with the move of the cursor, or with its delivery's unique
//! key. So a crash or a second node can neither repeat it nor lose it. What starts no run goes to
//! `counts`.

mod backlog;
mod counts;
mod events;
mod handshakes;
mod headers;
mod poller;
mod schedules;
mod signature;
mod twilio;
mod verify;
mod webhooks;

use std::sync::Arc;

use throughline_engine::plan::Plan;
use throughline_engine::run::{MaskedValues, RunOptions};
use throughline_engine::trigger::{DisabledTrigger, EventFilter, Trigger, TriggerKind};
use throughline_json::{Object, Value, json};
use throughline_protocol::api::workflows::CountReason;
use throughline_protocol::{ApiError, Failure, RunId, Subject, Timestamp, TraceContext};
use throughline_store::{
    Awaits, CommitError, Firing, NewTrigger, StoreError, Tenant, TriggerAdvance, Write, digest,
};

pub use self::backlog::TriggerBacklog;
pub(crate) use self::backlog::check_backlogs_kept;
pub(crate) use self::counts::TriggerCounts;
pub(crate) use self::events::attach_chain;
pub use self::schedules::ScheduleCursor;
pub use self::webhooks::{WebhookOutcome, WebhookRequest, WebhookTrigger};
use crate::driver::{Driver, PendingCommit};
use crate::{NewRun, Runtime, WorkflowRevision};

/// The trigger rows to store for a revision that becomes current at `now`.
pub(crate) fn rows_of(plan: &Plan, now: Timestamp) -> Vec<NewTrigger> {
    let source =
        |filter: &EventFilter| digest(&[filter.source.as_deref().unwrap_or_default().as_bytes()]);
    let row = |trigger: &Trigger| {
        let (config_digest, awaits) = match &trigger.kind {
            TriggerKind::Webhook(_) => return None,
            TriggerKind::Schedule(schedule) => (
                digest(&[schedule.cron.line.as_bytes(), schedule.zone_name().as_bytes()]),
                Awaits::Time(schedule.next_after(now)),
            ),
            TriggerKind::Event(filter) => (source(filter), Awaits::Events(filter.source.clone())),
        };
        Some(NewTrigger { name: trigger.name.clone(), config_digest, awaits })
    };
    let disabled =
        plan.disabled_triggers.iter().filter_map(|DisabledTrigger { name, filter, .. }| {
            let filter = filter.as_ref()?;
            let awaits = Awaits::Disabled(filter.source.clone());
            Some(NewTrigger { name: name.clone(), config_digest: source(filter), awaits })
        });
    plan.triggers.iter().filter_map(row).chain(disabled).collect()
}

/// One trigger of one revision.
struct BoundTrigger {
    runtime: Arc<Runtime>,
    tenant: Tenant,
    workflow: WorkflowRevision,
    index: usize,
}

/// The inputs for a triggered run and the values that it must mask, or the failure that it starts
/// with.
type Inputs = Result<(Object, MaskedValues), Failure>;

impl BoundTrigger {
    fn named(
        runtime: &Arc<Runtime>,
        tenant: Tenant,
        workflow: WorkflowRevision,
        name: &str,
    ) -> Option<Self> {
        let index = workflow.plan.triggers.iter().position(|trigger| trigger.name == name)?;
        Some(Self { runtime: Arc::clone(runtime), tenant, workflow, index })
    }

    fn trigger(&self) -> &Trigger {
        &self.workflow.plan.triggers[self.index]
    }

    /// Completes the object that expressions see as `trigger`.
    fn firing(&self, mut members: Value) -> Value {
        members["name"] = self.trigger().name.as_str().into();
        members["fired_at"] = json!(self.runtime.world.clock.now());
        members
    }

    /// `None` if the trigger's `when` is false.
    fn inputs_for(&self, members: Value, hidden: MaskedValues) -> Option<Inputs> {
        let (trigger, firing) = (self.trigger(), self.firing(members));
        let inputs = match trigger.wants(&firing) {
            Ok(false) => return None,
            wanted => wanted.and_then(|_| trigger.inputs_for(&firing)),
        };
        Some(inputs.map(|inputs| (inputs, hidden)).map_err(unusable))
    }

    fn count(&self, reason: CountReason, message: &str) {
        let trigger = (&self.tenant, &self.workflow.entity, &*self.trigger().name);
        self.runtime.count(trigger, reason, message);
    }

    /// Decides a new run without committing it. `metadata` goes into the run's `metadata.trigger`.
    /// The inner error is the engine's refusal of the inputs.
    async fn decide(
        &self,
        metadata: &Value,
        inputs: Inputs,
        trace: Option<TraceContext>,
    ) -> Result<Result<UncommittedRun, ApiError>, StoreError> {
        let Self { runtime, tenant, workflow, .. } = self;
        let mut trigger =
            json!({"name": self.trigger().name, "type": self.trigger().kind.trigger_type()});
        for (key, value) in metadata.as_object().into_iter().flatten() {
            trigger[key.as_str()] = value.clone();
        }
        let metadata = Some(Object::from_iter([("trigger".to_owned(), trigger)]));
        let mut options = RunOptions { metadata, ..RunOptions::default() };
        match inputs {
            // Copy the inputs, or a small one would keep all of a large event in memory.
            Ok((inputs, hidden)) => (options.inputs, options.hidden) = (inputs.detached(), hidden),
            Err(failure) => options.failure = Some(failure),
        }
        let id = runtime.new_run_id(tenant);
        let owner = Subject::trigger(&tenant.name, &self.trigger().name).into();
        let workflow = workflow.clone();
        let run = NewRun { id: id.clone(), workflow, owner, options, scope: self.scope(), trace };
        let driver = Driver::of(runtime, tenant, &id);
        Ok(driver.decide_new(run).await?.map(|pending| UncommittedRun { id, driver, pending }))
    }

    /// Like `decide`, for a trigger with no client to report an error to. Invalid inputs make a run
    /// that fails at once and says why.
    async fn decide_or_fail(
        &self,
        metadata: &Value,
        inputs: Inputs,
        trace: Option<TraceContext>,
    ) -> Result<UncommittedRun, StoreError> {
        let decided = match self.decide(metadata, inputs, trace.clone()).await? {
            Err(refusal) => self.decide(metadata, Err(unusable(refusal)), trace).await?,
            decided => decided,
        };
        decided.map_err(|refusal| StoreError::Damaged(refusal.message))
    }

    /// Moves the trigger's cursor, together with the run if there is one. The change reaches the
    /// store when this is first polled.
    async fn advance(
        &self,
        step: TriggerAdvance,
        run: Option<UncommittedRun>,
    ) -> Result<(), CommitError> {
        let world = &self.runtime.world;
        match run {
            Some(run) => run.commit(Some(Firing::Advance(step))).await.map(drop),
            None => world.commit(&self.tenant, Write::AdvanceTrigger(step), None).await.map(drop),
        }
    }
}

/// A new run that is decided and has its memory permit, but is not yet stored.
struct UncommittedRun {
    id: RunId,
    driver: Arc<Driver>,
    pending: PendingCommit,
}

impl UncommittedRun {
    async fn commit(self, firing: Option<Firing>) -> Result<RunId, CommitError> {
        self.driver.commit_new(self.pending, firing, None).await.map(|_| self.id)
    }
}

fn unusable(refusal: ApiError) -> Failure {
    Failure::permanent(refusal.code, "trigger-inputs", refusal.message)
}
