//! The use cases of workflows: registering, reading and deleting them.

mod details;
mod references;

use std::sync::Arc;

use http::StatusCode;
pub use throughline_engine::definition::ChainChoice;
use throughline_engine::definition::{self, Problem, Severity};
use throughline_json::{self as json, json};
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::workflows::*;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_runtime::executors::script;
use throughline_store::{self as store, RevisionId, StoreError};

pub use self::details::{WorkflowDetails, WorkflowOverview};
use crate::params::{page_size, parse_param};
use crate::{Caller, Input, Reply, Service};

/// How many of a file's errors the message of its refusal names.
const NAMED_ERRORS: usize = 5;

impl Service {
    /// `is_form` says that the body was labelled as a form, as `curl -d` does.
    pub async fn put_workflow(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        chain: ChainChoice,
        is_form: bool,
        input: Input<'_, WorkflowFile>,
    ) -> Result<Reply<Registration>, ApiError> {
        caller.authorize::<PutWorkflow>()?;
        // The same pack with other parameters is another request.
        let target = json!([id, chain.id, chain.parameters]).to_string();
        let (id, author) = (id.to_owned(), caller.clone());
        let operation = caller.operation("putWorkflow", &target);
        self.idempotent(operation, input, async move |body, guard| {
            let loaded = body.read_blocking(move |source| {
                definition::load_compiling(&source.bytes, Some(&id), &chain, script::compile)
            });
            let workflow = loaded.await?.map_err(|problems| {
                let mut error = refusal(&problems);
                if is_form && !body.bytes().contains(&b'\n') {
                    error.message += "; `curl -d @FILE` drops line breaks, so use `--data-binary`";
                }
                error
            })?;
            let warnings = references::warnings(&guard.service, &author, &workflow).await?;
            let reply = |throughline_runtime::Registration { revision, is_new }| {
                let (id, warnings) =
                    (workflow.plan.id.clone(), warnings.iter().map(to_warning).collect());
                let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
                Reply::json(status, &Registration { id, revision, warnings })
            };
            let source = String::from_utf8_lossy(body.bytes()).into_owned();
            let record = |registration| guard.record(&reply(registration));
            let workflows = &guard.service.runtime.workflows;
            workflows.register(&guard.tenant, &workflow, source, record).await.map(reply)
        })
        .await
    }

    pub async fn delete_workflow(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        input: Input<'_, ()>,
    ) -> Result<Reply<()>, ApiError> {
        caller.authorize::<DeleteWorkflow>()?;
        let (operation, id) = (caller.operation("deleteWorkflow", id), id.to_owned());
        self.idempotent(operation, input, async move |_, guard| {
            let (workflows, reply) = (&guard.service.runtime.workflows, Reply::no_content());
            workflows.delete(&guard.tenant, &id, guard.record(&reply)).await.map(|()| reply)
        })
        .await
    }

    pub async fn list_workflows(
        &self,
        caller: &Caller,
        page: &PageQuery,
    ) -> Result<WorkflowPage, ApiError> {
        let (heads, next_cursor) = self.workflow_heads(caller, page).await?;
        Ok(WorkflowPage { workflows: heads.iter().map(to_head).collect(), next_cursor })
    }

    /// The current definition, as it is stored.
    pub async fn get_workflow(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<Reply<Definition>, ApiError> {
        caller.authorize::<GetWorkflow>()?;
        let (tenant, workflows) = (caller.tenant(), &self.runtime.workflows);
        let (_, revision) = workflows.head(tenant, id).await?;
        Ok(Reply::raw(StatusCode::OK, workflows.revision(tenant, revision).await?.definition))
    }

    pub async fn get_workflow_revision(
        &self,
        caller: &Caller,
        id: &str,
        query: &RevisionQuery,
    ) -> Result<WorkflowRevision, ApiError> {
        Ok(self.read_revision(caller, id, query).await?.1)
    }

    /// Returns a page of workflows, and the next page's cursor.
    async fn workflow_heads(
        &self,
        caller: &Caller,
        page: &PageQuery,
    ) -> Result<(Vec<store::WorkflowHead>, Option<String>), ApiError> {
        caller.authorize::<ListWorkflows>()?;
        let cursors = self.cursors(caller.tenant(), "/api/workflows");
        let limit = page_size(page, 100, 1000)?;
        let after: String = cursors.position(page)?.unwrap_or_default();
        let mut heads = self.runtime.workflows.list(caller.tenant(), &after, limit + 1).await?;
        let next_cursor = cursors.end_page(&mut heads, limit, |head| head.entity.name.clone());
        Ok((heads, next_cursor))
    }

    /// Returns the workflow's head, and the revision that the query names or else the current one.
    async fn read_revision(
        &self,
        caller: &Caller,
        id: &str,
        query: &RevisionQuery,
    ) -> Result<(store::WorkflowHead, WorkflowRevision), ApiError> {
        caller.authorize::<GetWorkflowRevision>()?;
        let (head, current) = self.runtime.workflows.head(caller.tenant(), id).await?;
        let asked = query.revision.as_deref();
        let asked = parse_param("revision", asked, "a whole number", |text| text.parse().ok())?;
        let number = asked.unwrap_or(current.number);
        let stored =
            self.world.store.revision(caller.tenant(), RevisionId { number, ..current }).await?;
        let unknown = || ApiError::not_found(format!("the workflow has no revision {number}"));
        let store::Revision { definition, source } = stored.ok_or_else(unknown)?;
        let definition =
            json::from_str(&definition).map_err(|error| StoreError::Damaged(error.to_string()))?;
        let (id, updated_at) = (head.entity.name.to_string(), head.updated_at);
        Ok((head, WorkflowRevision { id, revision: number, updated_at, definition, source }))
    }
}

fn to_head(head: &store::WorkflowHead) -> WorkflowHead {
    let (id, revision) = (head.entity.name.to_string(), head.current.unwrap_or(head.latest));
    WorkflowHead { id, revision, updated_at: head.updated_at }
}

fn to_warning(problem: &Problem) -> Warning {
    let Problem { line, column, path, message, hint, missing, .. } = problem.clone();
    let missing = missing.map(|named| Missing { kind: named.kind.to_string(), name: named.name });
    Warning { severity: "warning".to_owned(), line, column, path, message, hint, missing }
}

/// The message names the first few errors, and `details.problems` has all the problems.
fn refusal(problems: &[Problem]) -> ApiError {
    let errors =
        Vec::from_iter(problems.iter().filter(|problem| problem.severity == Severity::Error));
    let describe = |problem: &&Problem| {
        format!("line {}: {} ({})", problem.line, problem.message, problem.hint)
    };
    let mut message = Vec::from_iter(errors.iter().take(NAMED_ERRORS).map(describe)).join("; ");
    if errors.len() > NAMED_ERRORS {
        message = format!("{message}; and {} more", errors.len() - NAMED_ERRORS);
    }
    let capabilities: Option<Vec<_>> =
        errors.iter().map(|problem| problem.missing_capability).collect();
    let error = match capabilities.as_deref() {
        Some([capability, ..]) => ApiError::new(ErrorCode::CapabilityRequired, message)
            .with("requiredCapability", *capability),
        _ => ApiError::invalid(message),
    };
    error.with("problems", json::to_value(problems))
}
