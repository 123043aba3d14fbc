//! Registering and reading workflows.

use axum::http::StatusCode;
use throughline_engine::definition::{self, ChainChoice, Problem, Severity};
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, ErrorCode, Scope};
use throughline_runtime::Registration;
use throughline_runtime::executors::script;
use throughline_store::{RevisionId, StoreError};

use super::references;
use crate::cursor::page_body;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) async fn register(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::WorkflowsWrite).await?;
    let (id, choice) = (request.segment(2), chain_choice(&request));
    // The same pack with other parameters is another request.
    let target = json!([id, choice.id, choice.parameters]).to_string();
    let is_form =
        request.header("content-type").is_some_and(|text| text.contains("form-urlencoded"));
    let author = caller.clone();
    let reply =
        request.once(caller.operation("putWorkflow", &target), async move |payload, guard| {
            let loading = payload.read_blocking(move |source| {
                definition::load_compiling(&source.bytes, Some(&id), &choice, script::compile)
            });
            let workflow = loading.await?.map_err(refusal).map_err(|mut error| {
                if is_form && !payload.bytes().contains(&b'\n') {
                    error.message += "; `curl -d @FILE` drops line breaks, so use `--data-binary`";
                }
                error
            })?;
            let warnings = references::warnings(&guard.service, &author, &workflow).await?;
            let reply = |Registration { revision, is_new }| {
                let mut body = json!({"id": workflow.plan.id, "revision": revision});
                if !warnings.is_empty() {
                    body["warnings"] = json!(warnings);
                }
                Reply::json(if is_new { StatusCode::CREATED } else { StatusCode::OK }, &body)
            };
            let source = String::from_utf8_lossy(payload.bytes()).into_owned();
            let idempotency_record = |registration| guard.record(&reply(registration));
            guard
                .service
                .runtime
                .workflows
                .register(&guard.tenant, &workflow, source, idempotency_record)
                .await
                .map(reply)
        });
    Ok(reply.await?)
}

fn chain_choice(request: &ApiRequest) -> ChainChoice {
    let parameters = request.query_pairs().filter_map(|(key, value)| {
        Some((key.strip_prefix("params.")?.to_owned(), value.into_owned()))
    });
    ChainChoice { id: request.query("chain").map(Into::into), parameters: parameters.collect() }
}

/// The message names the first few problems, and `details.problems` all of them.
fn refusal(problems: Vec<Problem>) -> ApiError {
    const NAMED: usize = 5;
    let errors: Vec<_> =
        problems.iter().filter(|problem| problem.severity == Severity::Error).collect();
    let describe = |problem: &&Problem| {
        format!("line {}: {} ({})", problem.line, problem.message, problem.hint)
    };
    let mut message = errors.iter().take(NAMED).map(describe).collect::<Vec<_>>().join("; ");
    if errors.len() > NAMED {
        message = format!("{message}; and {} more", errors.len() - NAMED);
    }
    let families: Option<Vec<_>> =
        errors.iter().map(|problem| problem.missing_capability).collect();
    let error = match families.as_deref() {
        Some([family, ..]) => ApiError::new(ErrorCode::CapabilityRequired, message)
            .with("requiredCapability", *family),
        _ => ApiError::invalid(message),
    };
    error.with("problems", json!(problems))
}

/// The current revision, or the one that `?revision=` names.
pub(super) async fn show(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::ManifestRead).await?;
    let (head, current) =
        request.app.runtime.workflows.head(caller.tenant(), &request.segment(2)).await?;
    let number = request.parsed_query("revision", "a whole number", |text| text.parse().ok())?;
    let id = RevisionId { number: number.unwrap_or(current.number), ..current };
    let unknown = || ApiError::not_found(format!("the workflow has no revision {}", id.number));
    let revision =
        request.app.world.store.revision(caller.tenant(), id).await?.ok_or_else(unknown)?;
    let definition: Value = throughline_json::from_str(&revision.definition)
        .map_err(|error| StoreError::Damaged(error.to_string()))?;
    Ok(Reply::ok(&json!({
        "id": head.entity.name,
        "revision": id.number,
        "updatedAt": head.updated_at,
        "definition": definition,
        "source": revision.source,
    })))
}

pub(super) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::ManifestRead).await?;
    let (cursors, limit) = (request.cursors(caller.tenant()), request.page_size(100, 1000)?);
    let after: String = cursors.position(&request.page())?.unwrap_or_default();
    let mut heads = request.app.runtime.workflows.list(caller.tenant(), &after, limit + 1).await?;
    let next = cursors.end_page(&mut heads, limit, |head| head.entity.name.clone());
    let items = heads.iter().map(|head| {
        json!({"id": head.entity.name, "revision": head.current, "updatedAt": head.updated_at})
            .to_string()
    });
    Ok(Reply::raw(StatusCode::OK, page_body("workflows", items, next)))
}

pub(super) async fn delete(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::WorkflowsWrite).await?;
    let target = request.segment(2);
    let id = target.clone();
    let reply = request.once(caller.operation("deleteWorkflow", &target), async move |_, guard| {
        let reply = Reply::no_content();
        guard.service.runtime.workflows.delete(&guard.tenant, &id, guard.record(&reply)).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}
