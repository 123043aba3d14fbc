//! A tenant's API keys.

mod grant;

use std::sync::Arc;

use http::StatusCode;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::keys::*;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::{ApiKey, CommitError, Conflict, KeyFilter, Write};

pub use self::grant::{GrantedKey, KeyRequest, hash, new_secret};
use crate::params::page_size;
use crate::{Caller, Input, Reply, Service};

impl Service {
    pub async fn create_key(
        self: &Arc<Self>,
        caller: &Caller,
        input: Input<'_, NewKey>,
    ) -> Result<Reply<CreatedKey>, ApiError> {
        caller.authorize::<CreateKey>()?;
        let maker = Arc::clone(&caller.key);
        self.idempotent(caller.operation("createKey", ""), input, async move |body, guard| {
            let request = KeyRequest::try_from(body.parse().await?)?;
            let world = &guard.service.world;
            let secret = new_secret(&world.random);
            let granted = request.grant(&guard.tenant, &secret, world.clock.now())?;
            check_scopes_within(&granted.key, &maker)?;
            granted.check_name_is_distinct(&*world.store).await?;
            let created =
                CreatedKey { about: guard.service.describe_key(&granted.key), key: secret };
            let reply = Reply::json(StatusCode::CREATED, &created).with_secret();
            guard.commit(granted.into_write(false), &reply).await?;
            Ok(reply)
        })
        .await
    }

    pub async fn list_keys(
        &self,
        caller: &Caller,
        query: KeyQuery,
        page: &PageQuery,
    ) -> Result<KeyPage, ApiError> {
        caller.authorize::<ListKeys>()?;
        let cursors = self.cursors(caller.tenant(), "/api/keys");
        let limit = page_size(page, 100, 1000)?;
        let filter = KeyFilter { name: query.name, after: cursors.position(page)? };
        let mut keys = self.world.store.keys(caller.tenant(), filter, limit + 1).await?;
        let next_cursor = cursors.end_page(&mut keys, limit, |key| key.id.clone());
        Ok(KeyPage { keys: keys.iter().map(|key| self.describe_key(key)).collect(), next_cursor })
    }

    pub async fn revoke_key(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        input: Input<'_, ()>,
    ) -> Result<Reply<()>, ApiError> {
        caller.authorize::<RevokeKey>()?;
        let write = Write::RevokeKey { id: id.to_owned() };
        self.idempotent(caller.operation("revokeKey", id), input, async move |_, guard| {
            let reply = Reply::no_content();
            match guard.commit(write, &reply).await {
                Err(CommitError::Conflict(Conflict::Stale)) => {
                    Err(ApiError::not_found("no key has that id; `GET /api/keys` lists them"))
                }
                committed => Ok(committed.map(|_| reply)?),
            }
        })
        .await
    }

    fn describe_key(&self, key: &ApiKey) -> Key {
        let usable = key.scopes.iter().filter(|scope| key.may(*scope));
        Key {
            id: key.id.clone(),
            name: key.name.clone(),
            role: key.role.map(|role| role.to_string()),
            did: self.world.publisher.key_did(&key.tenant.name, &key.name),
            scopes: usable.map(|scope| scope.to_string()).collect(),
            sources: key.sources.clone(),
            created_at: key.created_at,
            expires_at: key.expires_at,
            revoked_at: key.revoked_at,
        }
    }
}

fn check_scopes_within(new: &ApiKey, maker: &ApiKey) -> Result<(), ApiError> {
    let Some(scope) = new.scopes.iter().find(|scope| new.may(*scope) && !maker.may(*scope)) else {
        return Ok(());
    };
    let message = format!("this key lacks the scope `{scope}`, and so cannot give it to another");
    Err(ApiError::new(ErrorCode::Forbidden, message).with("requiredScope", scope.as_str()))
}
