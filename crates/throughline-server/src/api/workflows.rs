//! Registering and reading workflows.

use axum::http::StatusCode;
use throughline_engine::definition::{self, ChainChoice, Problem, Severity};
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, ErrorCode, Scope};
use throughline_runtime::Registration;
use throughline_runtime::executors::script;
use throughline_store::{RevisionId, StoreError};

use super::references;
use crate::call::Call;
use crate::cursor::page_body;
use crate::reply::{Answer, Reply};

pub(super) async fn register(call: Call) -> Answer {
    let caller = call.authorize(Scope::WorkflowsWrite).await?;
    let (id, choice) = (call.segment(2), chain_choice(&call));
    // The same pack with other parameters is another request.
    let target = json!([id, choice.id, choice.parameters]).to_string();
    let is_form = call.header("content-type").is_some_and(|text| text.contains("form-urlencoded"));
    let author = caller.clone();
    let reply =
        call.once(caller.operation("putWorkflow", &target), async move |payload, ticket| {
            let loading = payload.read_apart(move |source| {
                definition::load_compiling(&source.bytes, Some(&id), &choice, script::compile)
            });
            let workflow = loading.await?.map_err(refusal).map_err(|mut error| {
                if is_form && !payload.bytes().contains(&b'\n') {
                    error.message += "; `curl -d @FILE` drops line breaks, so use `--data-binary`";
                }
                error
            })?;
            let warnings = references::warnings(&ticket.app, &author, &workflow).await?;
            let reply = |Registration { revision, is_new }| {
                let mut body = json!({"id": workflow.plan.id, "revision": revision});
                if !warnings.is_empty() {
                    body["warnings"] = json!(warnings);
                }
                Reply::json(if is_new { StatusCode::CREATED } else { StatusCode::OK }, &body)
            };
            let source = String::from_utf8_lossy(payload.bytes()).into_owned();
            let receipt = |registration| ticket.receipt(&reply(registration));
            ticket
                .app
                .runtime
                .workflows
                .register(&ticket.tenant, &workflow, source, receipt)
                .await
                .map(reply)
        });
    Ok(reply.await?)
}

fn chain_choice(call: &Call) -> ChainChoice {
    let parameters = call.query_pairs().filter_map(|(key, value)| {
        Some((key.strip_prefix("params.")?.to_owned(), value.into_owned()))
    });
    ChainChoice { id: call.query("chain").map(Into::into), parameters: parameters.collect() }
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
pub(super) async fn show(call: Call) -> Answer {
    let caller = call.authorize(Scope::ManifestRead).await?;
    let (head, current) =
        call.app.runtime.workflows.head(caller.tenant(), &call.segment(2)).await?;
    let number = call.parsed_query("revision", "a whole number", |text| text.parse().ok())?;
    let id = RevisionId { number: number.unwrap_or(current.number), ..current };
    let unknown = || ApiError::not_found(format!("the workflow has no revision {}", id.number));
    let revision = call.app.world.store.revision(caller.tenant(), id).await?.ok_or_else(unknown)?;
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

pub(super) async fn list(call: Call) -> Answer {
    let caller = call.authorize(Scope::ManifestRead).await?;
    let (cursors, limit) = (call.cursors(caller.tenant()), call.page_size(100, 1000)?);
    let after: String = cursors.given()?.unwrap_or_default();
    let mut heads = call.app.runtime.workflows.list(caller.tenant(), &after, limit + 1).await?;
    let next = cursors.end_page(&mut heads, limit, |head| head.entity.name.clone());
    let items = heads.iter().map(|head| {
        json!({"id": head.entity.name, "revision": head.current, "updatedAt": head.updated_at})
            .to_string()
    });
    Ok(Reply::raw(StatusCode::OK, page_body("workflows", items, next)))
}

pub(super) async fn delete(call: Call) -> Answer {
    let caller = call.authorize(Scope::WorkflowsWrite).await?;
    let target = call.segment(2);
    let id = target.clone();
    let reply = call.once(caller.operation("deleteWorkflow", &target), async move |_, ticket| {
        let reply = Reply::no_content();
        ticket.app.runtime.workflows.delete(&ticket.tenant, &id, ticket.receipt(&reply)).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}
