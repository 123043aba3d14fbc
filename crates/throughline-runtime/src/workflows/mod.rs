//! Registered workflows and their revisions.

mod fixtures;
mod plans;

use std::collections::BTreeMap;
use std::sync::Arc;

use throughline_engine::definition::Workflow;
use throughline_engine::plan::Plan;
use throughline_json::{self as json, excerpt};
use throughline_platform::World;
use throughline_protocol::ApiError;
use throughline_protocol::suggest::did_you_mean;
use throughline_store::{
    CommitError, Conflict, Entity, IdempotencyRecord, Revision, RevisionId, StoreError, Tenant,
    WorkflowHead, Write,
};

pub use self::plans::MasterKey;
use self::plans::PlanCache;
use crate::triggers;

/// The revision number of a conformance fixture. Users' revisions count from 1.
const FIXTURE_REVISION: u32 = 0;

pub struct Workflows {
    pub(crate) world: World,
    /// Definitions by id; empty outside test mode.
    fixtures: BTreeMap<String, String>,
    plans: PlanCache,
}

/// The revision of a workflow that a new run starts on.
#[derive(Clone, Debug)]
pub struct WorkflowRevision {
    pub entity: Entity,
    pub revision: u32,
    pub plan: Arc<Plan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registration {
    pub revision: u32,
    /// Whether there was no such workflow before.
    pub is_new: bool,
}

impl Workflows {
    pub(crate) fn new(world: &World, with_fixtures: bool) -> Self {
        let fixtures = if with_fixtures { fixtures::all() } else { BTreeMap::new() };
        Self { world: world.clone(), fixtures, plans: PlanCache::new() }
    }

    pub fn fixture_ids(&self) -> impl Iterator<Item = &str> {
        self.fixtures.keys().map(String::as_str)
    }

    /// Makes `workflow` the current revision. The same file again keeps the revision that it has.
    pub async fn register(
        &self,
        tenant: &Tenant,
        workflow: &Workflow,
        source: String,
        idempotency_record: impl Fn(Registration) -> Option<IdempotencyRecord>,
    ) -> Result<Registration, ApiError> {
        let id = &workflow.plan.id;
        let revision = Revision { definition: json::to_text(&workflow.definition), source };
        // Each lost race is another registration's win, so the loop always makes progress.
        loop {
            let head = self.world.store.workflow(tenant, id).await?;
            let current = head.as_ref().and_then(|head| self.current_of(head));
            let (number, write) = match current {
                Some(current) if self.revision(tenant, current).await? == revision => {
                    (current.number, Write::Nothing)
                }
                _ => {
                    if let Some(current) = current {
                        triggers::check_backlogs_kept(self, tenant, current, &workflow.plan)
                            .await?;
                    }
                    let expected_latest = head.map(|head| head.latest);
                    let number = expected_latest.unwrap_or(0).saturating_add(1);
                    let (id, revision) = (id.clone(), revision.clone());
                    let triggers = triggers::rows_of(&workflow.plan, self.world.clock.now());
                    (number, Write::PutWorkflow { id, expected_latest, number, revision, triggers })
                }
            };
            let is_new = current.is_none() && !self.fixtures.contains_key(id);
            let registration = Registration { revision: number, is_new };
            match self.world.commit(tenant, write, idempotency_record(registration)).await {
                Err(CommitError::Conflict(Conflict::Stale)) => {}
                committed => return Ok(committed.map(|_| registration)?),
            }
        }
    }

    /// Deletes a workflow, so that no new run can start. Running ones continue, and every log
    /// stays.
    pub async fn delete(
        &self,
        tenant: &Tenant,
        id: &str,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<(), ApiError> {
        self.head(tenant, id).await?;
        let write = Write::DeleteWorkflow { id: id.to_owned() };
        match self.world.commit(tenant, write, idempotency_record).await {
            Err(CommitError::Conflict(Conflict::Stale)) => Err(self.unknown(tenant, id).await),
            committed => Ok(committed.map(drop)?),
        }
    }

    /// The workflow with its current revision, or `not_found`.
    pub async fn head(
        &self,
        tenant: &Tenant,
        id: &str,
    ) -> Result<(WorkflowHead, RevisionId), ApiError> {
        match self.find(tenant, id).await? {
            Some(found) => Ok(found),
            None => Err(self.unknown(tenant, id).await),
        }
    }

    /// Whether the workflow is registered, so that a run, a retry or a branch of it can start.
    pub async fn exists(&self, tenant: &Tenant, id: &str) -> Result<bool, ApiError> {
        Ok(self.find(tenant, id).await?.is_some())
    }

    pub async fn current(&self, tenant: &Tenant, id: &str) -> Result<WorkflowRevision, ApiError> {
        match self.registered(tenant, id).await? {
            Some(workflow) => Ok(workflow),
            None => Err(self.unknown(tenant, id).await),
        }
    }

    /// Like [`Workflows::current`], but suggests no similar name, for a caller who may not list
    /// workflows.
    pub(crate) async fn registered(
        &self,
        tenant: &Tenant,
        id: &str,
    ) -> Result<Option<WorkflowRevision>, ApiError> {
        let Some((head, revision)) = self.find(tenant, id).await? else { return Ok(None) };
        let plan = self.plan(tenant, revision).await?;
        Ok(Some(WorkflowRevision { entity: head.entity, revision: revision.number, plan }))
    }

    /// Lists workflows in order of id, starting above `after`.
    pub async fn list(
        &self,
        tenant: &Tenant,
        after: &str,
        limit: usize,
    ) -> Result<Vec<WorkflowHead>, ApiError> {
        for id in self.fixtures.keys() {
            self.find(tenant, id).await?;
        }
        let lowest = if self.fixtures.is_empty() { FIXTURE_REVISION + 1 } else { FIXTURE_REVISION };
        Ok(self.world.store.workflows(tenant, lowest, after, limit).await?)
    }

    /// Reads a revision that is known to exist.
    pub async fn revision(&self, tenant: &Tenant, id: RevisionId) -> Result<Revision, StoreError> {
        let missing =
            || StoreError::Damaged(format!("revision {} of a workflow is missing", id.number));
        self.world.store.revision(tenant, id).await?.ok_or_else(missing)
    }

    /// A fixture is stored for a tenant when it is first asked for.
    async fn find(
        &self,
        tenant: &Tenant,
        id: &str,
    ) -> Result<Option<(WorkflowHead, RevisionId)>, CommitError> {
        loop {
            let head = self.world.store.workflow(tenant, id).await?;
            let current = head.as_ref().and_then(|head| self.current_of(head));
            let Some(fixture) = self.fixtures.get(id).filter(|_| current.is_none()) else {
                return Ok(head.zip(current));
            };
            let write = Write::PutWorkflow {
                id: id.to_owned(),
                expected_latest: head.map(|head| head.latest),
                number: FIXTURE_REVISION,
                revision: Revision { definition: fixture.clone(), source: fixture.clone() },
                triggers: Vec::new(),
            };
            match self.world.commit(tenant, write, None).await {
                Ok(_) | Err(CommitError::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// A fixture that test mode left in the database is hidden outside it.
    fn current_of(&self, head: &WorkflowHead) -> Option<RevisionId> {
        let number = head.current?;
        let is_hidden = number == FIXTURE_REVISION && self.fixtures.is_empty();
        (!is_hidden).then_some(RevisionId { workflow: head.entity.key, number })
    }

    /// The error for a workflow that does not exist, which suggests a similar name.
    pub(crate) async fn unknown(&self, tenant: &Tenant, id: &str) -> ApiError {
        const CANDIDATES: usize = 500;
        let known = self.world.store.workflows(tenant, FIXTURE_REVISION + 1, "", CANDIDATES).await;
        let known = known.unwrap_or_default();
        let hint =
            did_you_mean(id, known.iter().map(|head| &*head.entity.name).chain(self.fixture_ids()));
        ApiError::not_found(format!("there is no workflow `{}`{hint}", excerpt(id)))
    }
}
