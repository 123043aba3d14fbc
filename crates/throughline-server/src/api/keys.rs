//! The keys of the caller's tenant.

use std::sync::Arc;

use axum::http::StatusCode;
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, ErrorCode, Scope, Scopes};
use throughline_service::Service;
use throughline_store::{ApiKey, CommitError, Conflict, KeyFilter, Write};

use crate::cursor::page_body;
use crate::fields::Fields;
use crate::keys::{KeyRequest, new_secret};
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) async fn create(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::Admin).await?;
    let maker = Arc::clone(&caller.key);
    let reply = request.once(caller.operation("createKey", ""), async move |payload, guard| {
        let request = key_request(payload.json().await?)?;
        let world = &guard.service.world;
        let secret = new_secret(&world.random);
        let new = request.grant(&guard.tenant, &secret, world.clock.now())?;
        check_within(&new.key, &maker)?;
        new.check_name_is_distinct(&*world.store).await?;
        let mut body = describe(&guard.service, &new.key);
        body["key"] = secret.into();
        let reply = Reply::json(StatusCode::CREATED, &body).with_secret();
        guard.commit(new.into_write(false), &reply).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}

fn key_request(body: Value) -> Result<KeyRequest, ApiError> {
    let mut fields = Fields::closed(body, &["name", "role", "scopes", "sources", "expires_in"])?;
    let role = fields.optional::<String>("role")?.map(|name| name.parse());
    let scopes = fields.optional::<Vec<String>>("scopes")?;
    let scopes = scopes.map(|names| Scopes::parse(names.iter().map(String::as_str)));
    Ok(KeyRequest {
        name: fields.optional("name")?,
        role: role.transpose().map_err(|fault: String| ApiError::invalid_field("role", fault))?,
        scopes: scopes.transpose().map_err(|fault| ApiError::invalid_field("scopes", fault))?,
        sources: fields.optional("sources")?.unwrap_or_default(),
        expires_in: fields.optional("expires_in")?,
    })
}

fn check_within(new: &ApiKey, maker: &ApiKey) -> Result<(), ApiError> {
    let Some(scope) = new.scopes.iter().find(|scope| new.may(*scope) && !maker.may(*scope)) else {
        return Ok(());
    };
    let message = format!("this key lacks the scope `{scope}`, and so cannot give it to another");
    Err(ApiError::new(ErrorCode::Forbidden, message).with("requiredScope", scope.as_str()))
}

pub(super) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::Admin).await?;
    let (cursors, limit) = (request.cursors(caller.tenant()), request.page_size(100, 1000)?);
    let filter = KeyFilter {
        name: request.query("name").map(String::from),
        after: cursors.position(&request.page())?,
    };
    let mut keys = request.app.world.store.keys(caller.tenant(), filter, limit + 1).await?;
    let next = cursors.end_page(&mut keys, limit, |key| key.id.clone());
    let items = keys.iter().map(|key| describe(&request.app, key).to_string());
    Ok(Reply::raw(StatusCode::OK, page_body("keys", items, next)))
}

pub(super) async fn revoke(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::Admin).await?;
    let target = request.segment(2);
    let id = target.clone();
    let reply = request.once(caller.operation("revokeKey", &target), async move |_, guard| {
        let reply = Reply::no_content();
        match guard.commit(Write::RevokeKey { id }, &reply).await {
            Err(CommitError::Conflict(Conflict::Stale)) => {
                Err(ApiError::not_found("no key has that id; `GET /api/keys` lists them"))
            }
            committed => Ok(committed.map(|_| reply)?),
        }
    });
    Ok(reply.await?)
}

fn describe(app: &Service, key: &ApiKey) -> Value {
    let mut described = json!({
        "id": key.id,
        "name": key.name,
        "role": key.role,
        "did": app.world.publisher.key_did(&key.tenant.name, &key.name),
        "scopes": key.scopes.iter().filter(|scope| key.may(*scope)).collect::<Vec<_>>(),
        "sources": key.sources,
        "created_at": key.created_at,
    });
    for (name, time) in [("expires_at", key.expires_at), ("revoked_at", key.revoked_at)] {
        if time.is_some() {
            described[name] = json!(time);
        }
    }
    described
}
