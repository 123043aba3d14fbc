//! Everything about one run that a page for people shows, and the actions that are possible on it.

use serde::de::DeserializeOwned;
use throughline_engine::plan::{NodeIndex, Role};
use throughline_engine::run::{Inspection, Run};
use throughline_json::{self as json, Object, Value};
use throughline_protocol::api::Route;
use throughline_protocol::api::forks::{ForkRun, RetryRun};
use throughline_protocol::api::runs::{CancelRun, DeleteRun, GetRun, PauseRun, ResumeRun};
use throughline_protocol::api::workflows::GetWorkflowRevision;
use throughline_protocol::{ApiError, EventType, Timestamp};
use throughline_runtime::RunLog;
use throughline_store::Entry;

use super::no_such_run;
use crate::{Caller, Service};

/// A run folded without its encrypted records, so nothing that is read from it holds a masked value.
/// It keeps the log's memory permit until it is dropped.
pub struct RunDetails {
    pub actions: RunActions,
    inspection: Inspection,
    log: RunLog,
    /// The workflow's definition, if the caller may read it.
    definition: Option<Value>,
}

/// Which requests the caller could make of the run now and not be refused. Each comes from the
/// route's own scopes and from the check that the request itself makes.
#[derive(Clone, Copy, Debug)]
pub struct RunActions {
    pub cancel: bool,
    pub pause: bool,
    pub resume: bool,
    pub retry: bool,
    /// A branch from the run's start. For another point, see [`RunDetails::may_branch_from`].
    pub branch: bool,
    pub replay: bool,
    pub erase: bool,
}

pub enum StepInputs {
    Shown(Object),
    Sensitive,
    /// Inputs reveal the workflow's own text, so they need the scope that its definition does.
    Forbidden,
}

/// One event of a run's log.
#[derive(Clone, Copy)]
pub struct LoggedEvent<'a> {
    pub sequence: u32,
    pub time: Timestamp,
    pub kind: &'a str,
    /// Empty for an event of the run as a whole.
    pub node_id: &'a str,
    pub payload: &'a str,
}

impl<'a> LoggedEvent<'a> {
    pub(crate) fn all_in(log: &'a RunLog) -> impl Iterator<Item = Self> {
        log.entries.iter().flat_map(Entry::events).map(|event| Self {
            sequence: event.sequence(),
            time: event.entry.time,
            kind: event.record.kind,
            node_id: event.record.subject,
            payload: event.record.payload,
        })
    }

    pub fn event_type(&self) -> Option<EventType> {
        EventType::parse(self.kind)
    }

    /// The payload as a `T`, if the event has this type.
    pub fn payload_if<T: DeserializeOwned>(&self, kind: EventType) -> Option<T> {
        (self.kind == kind.as_str()).then(|| json::from_str(self.payload).ok())?
    }
}

impl Service {
    pub async fn get_run_details(
        &self,
        caller: &Caller,
        run: &str,
    ) -> Result<RunDetails, ApiError> {
        fn may<R: Route>(caller: &Caller) -> bool {
            caller.authorize::<R>().is_ok()
        }
        let (row, runtime) = (self.authorize_run::<GetRun>(caller, run).await?, &self.runtime);
        // This check can read other logs, so it must come before this log's permit is taken.
        let erase = may::<DeleteRun>(caller) && runtime.is_erasable(&row).await;
        let has_workflow = runtime.workflows.exists(&row.tenant, &row.workflow.name).await?;
        let mut definition = None;
        if may::<GetWorkflowRevision>(caller) {
            let revision = runtime.workflows.revision(&row.tenant, row.revision_id()).await?;
            definition = Some(json::from_str(&revision.definition).unwrap_or_default());
        }

        let plan = runtime.workflows.plan(&row.tenant, row.revision_id()).await?;
        let log = runtime.read_log(&row.tenant, &row.id).await?.ok_or_else(no_such_run)?;
        let inspect = |log: RunLog| {
            let mut inspection = Inspection::empty(row.id, plan);
            for Entry { records, time, .. } in &log.entries {
                for (record, _) in records.with_sealed_parts() {
                    inspection.fold(
                        record.kind,
                        record.subject,
                        records.share(record.payload),
                        *time,
                    )?;
                }
            }
            Ok::<_, ApiError>((inspection, log))
        };
        let (inspection, log) = log.offload(runtime, inspect).await??;

        let run = inspection.run();
        let mut retry = may::<RetryRun>(caller) && has_workflow && run.check_retry().is_ok();
        if let Some(scope) = run.scope().filter(|scope| retry && scope.exclusive) {
            retry = !self.world.store.is_scope_busy(&log.row.tenant, scope.digest).await?;
        }
        let actions = RunActions {
            cancel: may::<CancelRun>(caller) && run.check_cancel().is_ok(),
            pause: may::<PauseRun>(caller) && run.check_pause().is_ok(),
            resume: may::<ResumeRun>(caller) && run.check_resume().is_ok(),
            retry,
            branch: may::<ForkRun>(caller) && has_workflow,
            replay: may::<ForkRun>(caller),
            erase,
        };
        Ok(RunDetails { actions, inspection, log, definition })
    }
}

impl RunDetails {
    pub fn run(&self) -> &Run {
        self.inspection.run()
    }

    pub fn revision(&self) -> u32 {
        self.log.row.revision
    }

    pub fn ended_at(&self) -> Option<Timestamp> {
        self.log.row.ended_at
    }

    pub fn events(&self) -> impl Iterator<Item = LoggedEvent<'_>> {
        LoggedEvent::all_in(&self.log)
    }

    /// Whether a branch may keep the events before `sequence`.
    pub fn may_branch_from(&self, sequence: u32) -> bool {
        self.actions.branch && self.log.history(self.run()).check_branch(sequence.into()).is_ok()
    }

    pub fn step_inputs(&self, index: NodeIndex) -> StepInputs {
        let Some(workflow) = &self.definition else { return StepInputs::Forbidden };
        let nodes = &workflow["nodes"];
        let node = match self.run().plan().nodes[index].role {
            Role::Step => &nodes[index],
            Role::Compensation { owner } => &nodes[owner]["settings"]["compensate"],
            Role::Notification { owner } => &nodes[owner]["settings"]["notify"],
            Role::OnFailure => {
                &workflow["metadata"]["customProperties"]["throughline"]["onFailure"]
            }
        };
        self.inspection.inputs(index, node).map_or(StepInputs::Sensitive, StepInputs::Shown)
    }
}
