//! The secrets of the caller's tenant. No route gives a value back.

use axum::http::StatusCode;
use throughline_json::json;
use throughline_protocol::Scope;
use throughline_runtime::Secrets;

use crate::call::Call;
use crate::cursor::page_body;
use crate::fields::Fields;
use crate::reply::{Answer, Reply};

pub(super) async fn put(call: Call) -> Answer {
    let caller = call.authorize(Scope::SecretsWrite).await?;
    let name = call.segment(2);
    // A receipt holds a hash of the target and the body. With the master key in that hash, nobody
    // can test guesses at the value against it.
    let target = call.app.world.vault.sign("secret's receipt", &name);
    let reply = call.once(caller.operation("putSecret", &target), async move |payload, ticket| {
        let mut fields = Fields::closed(payload.json().await?, &["value", "hosts"])?;
        let value: String = fields.required("value")?;
        let hosts: Option<Vec<String>> = fields.optional("hosts")?;
        let (reply, secrets) = (Reply::no_content(), Secrets::new(&ticket.app.world));
        secrets
            .put(&ticket.tenant, &name, &value, hosts.as_deref(), ticket.receipt(&reply))
            .await?;
        Ok(reply)
    });
    Ok(reply.await?)
}

pub(super) async fn list(call: Call) -> Answer {
    let caller = call.authorize(Scope::SecretsWrite).await?;
    let (cursors, limit) = (call.cursors(caller.tenant()), call.page_size(100, 1000)?);
    let after: String = cursors.given()?.unwrap_or_default();
    let mut secrets = call.app.world.store.secrets(caller.tenant().key, &after, limit + 1).await?;
    let next = cursors.end_page(&mut secrets, limit, |secret| secret.name.clone());
    let items = secrets.iter().map(|secret| {
        json!({"name": secret.name, "hosts": secret.hosts, "updated_at": secret.updated_at})
            .to_string()
    });
    Ok(Reply::raw(StatusCode::OK, page_body("secrets", items, next)))
}

pub(super) async fn delete(call: Call) -> Answer {
    let caller = call.authorize(Scope::SecretsWrite).await?;
    let target = call.segment(2);
    let name = target.clone();
    let reply = call.once(caller.operation("deleteSecret", &target), async move |_, ticket| {
        let (reply, secrets) = (Reply::no_content(), Secrets::new(&ticket.app.world));
        secrets.delete(&ticket.tenant, &name, ticket.receipt(&reply)).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}
