//! The secrets of the caller's tenant. No route gives a value back.

use axum::http::StatusCode;
use throughline_json::json;
use throughline_protocol::Scope;
use throughline_runtime::Secrets;

use crate::cursor::page_body;
use crate::fields::Fields;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

pub(super) async fn put(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::SecretsWrite).await?;
    let name = request.segment(2);
    // A receipt holds a hash of the target and the body. With the master key in that hash, nobody
    // can test guesses at the value against it.
    let target = request.app.world.vault.sign("secret's receipt", &name);
    let reply =
        request.once(caller.operation("putSecret", &target), async move |payload, guard| {
            let mut fields = Fields::closed(payload.json().await?, &["value", "hosts"])?;
            let value: String = fields.required("value")?;
            let hosts: Option<Vec<String>> = fields.optional("hosts")?;
            let (reply, secrets) = (Reply::no_content(), Secrets::new(&guard.app.world));
            secrets
                .put(
                    &guard.tenant,
                    &name,
                    &value,
                    hosts.as_deref(),
                    guard.idempotency_record(&reply),
                )
                .await?;
            Ok(reply)
        });
    Ok(reply.await?)
}

pub(super) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::SecretsWrite).await?;
    let (cursors, limit) = (request.cursors(caller.tenant()), request.page_size(100, 1000)?);
    let after: String = cursors.given()?.unwrap_or_default();
    let mut secrets =
        request.app.world.store.secrets(caller.tenant().key, &after, limit + 1).await?;
    let next = cursors.end_page(&mut secrets, limit, |secret| secret.name.clone());
    let items = secrets.iter().map(|secret| {
        json!({"name": secret.name, "hosts": secret.hosts, "updated_at": secret.updated_at})
            .to_string()
    });
    Ok(Reply::raw(StatusCode::OK, page_body("secrets", items, next)))
}

pub(super) async fn delete(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::SecretsWrite).await?;
    let target = request.segment(2);
    let name = target.clone();
    let reply = request.once(caller.operation("deleteSecret", &target), async move |_, guard| {
        let (reply, secrets) = (Reply::no_content(), Secrets::new(&guard.app.world));
        secrets.delete(&guard.tenant, &name, guard.idempotency_record(&reply)).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}
