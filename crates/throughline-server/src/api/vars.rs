//! The vars of the caller's tenant. Whoever may write a workflow could write their values into it,
//! and so may set them.

use axum::http::StatusCode;
use throughline_json::json;
use throughline_protocol::{ApiError, Scope};
use throughline_runtime::Vars;

use crate::cursor::page_body;
use crate::fields::Fields;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) async fn put(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::WorkflowsWrite).await?;
    let target = request.segment(2);
    let name = target.clone();
    let reply = request.once(caller.operation("putVar", &target), async move |payload, guard| {
        let value = Fields::closed(payload.json().await?, &["value"])?.any("value")?;
        let (reply, vars) = (Reply::no_content(), Vars::new(&guard.app.world));
        vars.put(&guard.tenant, &name, &value, guard.idempotency_record(&reply)).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}

pub(super) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::ManifestRead).await?;
    let (cursors, limit) = (request.cursors(caller.tenant()), request.page_size(100, 1000)?);
    let after: String = cursors.given()?.unwrap_or_default();
    let mut vars = request.app.world.store.vars(caller.tenant().key, &after, limit + 1).await?;
    let next = cursors.end_page(&mut vars, limit, |var| var.name.clone());
    let items = vars.iter().map(|var| {
        Ok(json!({"name": var.name, "value": Vars::value_of(var)?, "updated_at": var.updated_at}).to_string())
    });
    let items = items.collect::<Result<Vec<_>, ApiError>>()?;
    Ok(Reply::raw(StatusCode::OK, page_body("vars", items, next)))
}

pub(super) async fn delete(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::WorkflowsWrite).await?;
    let target = request.segment(2);
    let name = target.clone();
    let reply = request.once(caller.operation("deleteVar", &target), async move |_, guard| {
        let (reply, vars) = (Reply::no_content(), Vars::new(&guard.app.world));
        vars.delete(&guard.tenant, &name, guard.idempotency_record(&reply)).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}
