//! A tenant's secrets and vars. Nothing gives a secret's value back.

use std::sync::Arc;

use throughline_protocol::ApiError;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::secrets::*;
use throughline_runtime::{Secrets, Vars};

use crate::params::page_size;
use crate::{Caller, Input, Reply, Service};

impl Service {
    pub async fn list_secrets(
        &self,
        caller: &Caller,
        page: &PageQuery,
    ) -> Result<SecretPage, ApiError> {
        caller.authorize::<ListSecrets>()?;
        let cursors = self.cursors(caller.tenant(), "/api/secrets");
        let limit = page_size(page, 100, 1000)?;
        let after: String = cursors.position(page)?.unwrap_or_default();
        let mut rows = self.world.store.secrets(caller.tenant().key, &after, limit + 1).await?;
        let next_cursor = cursors.end_page(&mut rows, limit, |row| row.name.clone());
        let secrets = (rows.into_iter()).map(|row| Secret {
            name: row.name,
            hosts: row.hosts,
            updated_at: row.updated_at,
        });
        Ok(SecretPage { secrets: secrets.collect(), next_cursor })
    }

    pub async fn put_secret(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        input: Input<'_, NewSecret>,
    ) -> Result<Reply<()>, ApiError> {
        caller.authorize::<PutSecret>()?;
        // The idempotency record holds a hash of the target and the body. With the master key in
        // that hash, nobody can test guesses at the value against it.
        let target = self.world.vault.sign("secret's receipt", name);
        let (name, secrets) = (name.to_owned(), Secrets::new(&self.world));
        self.idempotent(caller.operation("putSecret", &target), input, async move |body, guard| {
            let (NewSecret { value, hosts }, reply) = (body.parse().await?, Reply::no_content());
            secrets
                .put(&guard.tenant, &name, &value, hosts.as_deref(), guard.record(&reply))
                .await?;
            Ok(reply)
        })
        .await
    }

    pub async fn delete_secret(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        input: Input<'_, ()>,
    ) -> Result<Reply<()>, ApiError> {
        caller.authorize::<DeleteSecret>()?;
        let operation = caller.operation("deleteSecret", name);
        let (name, secrets) = (name.to_owned(), Secrets::new(&self.world));
        self.idempotent(operation, input, async move |_, guard| {
            let reply = Reply::no_content();
            secrets.delete(&guard.tenant, &name, guard.record(&reply)).await.map(|()| reply)
        })
        .await
    }

    pub async fn list_vars(&self, caller: &Caller, page: &PageQuery) -> Result<VarPage, ApiError> {
        caller.authorize::<ListVars>()?;
        let cursors = self.cursors(caller.tenant(), "/api/vars");
        let limit = page_size(page, 100, 1000)?;
        let after: String = cursors.position(page)?.unwrap_or_default();
        let mut rows = self.world.store.vars(caller.tenant().key, &after, limit + 1).await?;
        let next_cursor = cursors.end_page(&mut rows, limit, |row| row.name.clone());
        let vars = rows.into_iter().map(|row| {
            Ok(Var { value: Vars::value_of(&row)?, name: row.name, updated_at: row.updated_at })
        });
        Ok(VarPage { vars: vars.collect::<Result<_, ApiError>>()?, next_cursor })
    }

    /// Whoever may write a workflow could write a var's value into it, and so may set the var.
    pub async fn put_var(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        input: Input<'_, NewVar>,
    ) -> Result<Reply<()>, ApiError> {
        caller.authorize::<PutVar>()?;
        let operation = caller.operation("putVar", name);
        let (name, vars) = (name.to_owned(), Vars::new(&self.world));
        self.idempotent(operation, input, async move |body, guard| {
            let (NewVar { value }, reply) = (body.parse().await?, Reply::no_content());
            vars.put(&guard.tenant, &name, &value, guard.record(&reply)).await.map(|()| reply)
        })
        .await
    }

    pub async fn delete_var(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        input: Input<'_, ()>,
    ) -> Result<Reply<()>, ApiError> {
        caller.authorize::<DeleteVar>()?;
        let operation = caller.operation("deleteVar", name);
        let (name, vars) = (name.to_owned(), Vars::new(&self.world));
        self.idempotent(operation, input, async move |_, guard| {
            let reply = Reply::no_content();
            vars.delete(&guard.tenant, &name, guard.record(&reply)).await.map(|()| reply)
        })
        .await
    }
}
