//! Tenants, keys, entities and workflows.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;

use throughline_protocol::{Role, Timestamp};

use super::apply::{Applied, Context};
use super::{SqliteStore, entities, sql_limit};
use crate::cache::NamedKeys;
use crate::{
    ApiKey, CatalogStore, Conflict, Entity, EntityKey, EntitySettings, KeyFilter, KeyHash, Result,
    Revision, RevisionId, Tenant, TenantKey, WorkflowHead,
};

macro_rules! select_keys {
    ($rest:literal) => {
        concat!(
            "SELECT k.id, t.key, t.name, k.name, role, scopes, sources, created_at, expires_at, revoked_at
             FROM api_keys k JOIN tenants t ON t.key = k.tenant ",
            $rest
        )
    };
}

macro_rules! select_workflows {
    ($rest:literal) => {
        concat!(
            "SELECT e.key, e.name, current, latest, updated_at
             FROM entities e JOIN workflows ON entity = e.key WHERE tenant = ? ",
            $rest
        )
    };
}

#[async_trait]
impl CatalogStore for SqliteStore {
    async fn ensure_tenant(&self, name: &str) -> Result<Tenant> {
        let name = name.to_owned();
        let sql = "INSERT INTO tenants (name) VALUES (?)
                   ON CONFLICT DO UPDATE SET name = name RETURNING key, name";
        self.connections.write(move |db| db.one(sql, [name])).await
    }

    async fn tenant(&self, name: &str) -> Result<Option<Tenant>> {
        let sql = "SELECT key, name FROM tenants WHERE name = ?";
        self.connections.first(sql, [name.to_owned()]).await
    }

    async fn tenants(&self, after: TenantKey, limit: usize) -> Result<Vec<Tenant>> {
        let sql = "SELECT key, name FROM tenants WHERE key > ? ORDER BY key LIMIT ?";
        self.connections.all(sql, [after.0, sql_limit(limit)]).await
    }

    async fn key_by_hash(&self, hash: KeyHash) -> Result<Option<Arc<ApiKey>>> {
        let sql = select_keys!("WHERE hash = ?");
        let read = async { Ok(self.connections.first(sql, [hash]).await?.map(Arc::new)) };
        self.shared.cache.keys.get_or(hash, read).await
    }

    async fn keys(&self, tenant: &Tenant, filter: KeyFilter, limit: usize) -> Result<Vec<ApiKey>> {
        let sql = match filter.name {
            Some(_) => select_keys!(
                "WHERE tenant = ?1 AND k.name = ?2
                 AND k.key > ifnull((SELECT key FROM api_keys WHERE id = ?3), 0) ORDER BY k.key LIMIT ?4"
            ),
            None => select_keys!(
                "WHERE tenant = ?1
                 AND k.key > ifnull((SELECT key FROM api_keys WHERE id = ?3), 0) ORDER BY k.key LIMIT ?4"
            ),
        };
        let values = (tenant.key.0, filter.name, filter.after, sql_limit(limit));
        self.connections.all(sql, values).await
    }

    async fn keys_named(&self, tenant: &Tenant, name: &str) -> Result<Arc<[ApiKey]>> {
        let sql = select_keys!(
            "WHERE tenant = ? AND k.name = ? AND revoked_at IS NULL
             ORDER BY ifnull(expires_at, 9223372036854775807) DESC, k.key DESC LIMIT 100"
        );
        let read = async {
            let (values, read_at) = ((tenant.key.0, name.to_owned()), Instant::now());
            let keys: Arc<[_]> = self.connections.all(sql, values).await?.into();
            Ok((!keys.is_empty()).then_some(NamedKeys { keys, read_at }))
        };
        let table = &self.shared.cache.keys_named;
        let found =
            table.get_if_or((tenant.key, name.to_owned()), NamedKeys::is_fresh, read).await?;
        Ok(found.map(|found| found.keys).unwrap_or_default())
    }

    async fn has_keys(&self) -> Result<bool> {
        self.connections.read(|db| db.exists("SELECT 1 FROM api_keys", [])).await
    }

    async fn entity(&self, tenant: &Tenant, name: &str) -> Result<Option<Entity>> {
        self.connections.first(entities::SELECT_NAMED, (tenant.key.0, name.to_owned())).await
    }

    async fn ensure_entity(&self, tenant: &Tenant, name: &str) -> Result<Entity> {
        if let Some(entity) = self.entity(tenant, name).await? {
            return Ok(entity);
        }
        let (tenant, name) = (tenant.key, name.to_owned());
        self.connections.write(move |db| entities::ensure(db, tenant, &name)).await
    }

    async fn entities(&self, tenant: &Tenant, after: &str, limit: usize) -> Result<Vec<Entity>> {
        let sql =
            "SELECT key, name FROM entities WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?";
        let values = (tenant.key.0, after.to_owned(), sql_limit(limit));
        self.connections.all(sql, values).await
    }

    async fn entity_settings(
        &self,
        tenant: &Tenant,
        entity: EntityKey,
    ) -> Result<Arc<EntitySettings>> {
        let sql = "SELECT public, public_chat, profile, gates FROM entity_settings
                   JOIN entities ON key = entity WHERE entity = ? AND tenant = ?";
        let read = async {
            let found = self.connections.first(sql, [entity.0, tenant.key.0]).await?;
            Ok(Some(Arc::new(found.unwrap_or_default())))
        };
        let table = &self.shared.cache.entity_settings;
        Ok(table.get_or((tenant.key, entity), read).await?.unwrap_or_default())
    }

    async fn workflow(&self, tenant: &Tenant, id: &str) -> Result<Option<WorkflowHead>> {
        let sql = select_workflows!("AND name = ?");
        let read = async { self.connections.first(sql, (tenant.key.0, id.to_owned())).await };
        self.shared.cache.workflows.get_or((tenant.key, id.to_owned()), read).await
    }

    async fn workflows(
        &self,
        tenant: &Tenant,
        lowest: u32,
        after: &str,
        limit: usize,
    ) -> Result<Vec<WorkflowHead>> {
        let sql = select_workflows!("AND name > ? AND current >= ? ORDER BY name LIMIT ?");
        let values = (tenant.key.0, after.to_owned(), lowest, sql_limit(limit));
        self.connections.all(sql, values).await
    }

    async fn revision(&self, tenant: &Tenant, id: RevisionId) -> Result<Option<Revision>> {
        let sql = "SELECT definition, source FROM revisions JOIN entities e ON e.key = workflow
                   WHERE tenant = ? AND workflow = ? AND number = ?";

        self.connections.first(sql, (tenant.key.0, id.workflow.0, id.number)).await
    }
}

pub(super) fn put_workflow(
    Context { db, tenant, time }: Context,
    id: &str,
    expected_latest: Option<u32>,
    number: u32,
    Revision { definition, source }: &Revision,
) -> Applied<RevisionId> {
    let head: Option<WorkflowHead> =
        db.first(select_workflows!("AND name = ?"), (tenant.key.0, id))?;
    if head.map(|head| head.latest) != expected_latest {
        return Err(Conflict::Stale.into());
    }
    if entities::role(db, tenant.key, id)? == entities::Role::Publisher {
        return Err(Conflict::SourceIsPublisher(id.to_owned()).into());
    }
    let workflow = entities::ensure(db, tenant.key, id)?.key;
    let sql = "INSERT INTO revisions VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
    db.execute(sql, (workflow.0, number, time.millis(), definition, source))?;
    let sql = "INSERT INTO workflows VALUES (?1, ?2, ?2, ?3)
               ON CONFLICT DO UPDATE SET current = ?2, latest = max(latest, ?2), updated_at = ?3";
    db.execute(sql, (workflow.0, number, time.millis()))?;
    Ok(RevisionId { workflow, number })
}

pub(super) fn delete_workflow(Context { db, tenant, time }: Context, id: &str) -> Applied {
    let sql = "DELETE FROM triggers
               WHERE workflow = (SELECT key FROM entities WHERE tenant = ? AND name = ?)";
    db.execute(sql, (tenant.key.0, id))?;
    let sql = "DELETE FROM trigger_counts WHERE tenant = ?1
               AND workflow = (SELECT key FROM entities WHERE tenant = ?1 AND name = ?2)";
    db.execute(sql, (tenant.key.0, id))?;
    let sql = "UPDATE workflows SET current = NULL, updated_at = ? WHERE current IS NOT NULL
               AND entity = (SELECT key FROM entities WHERE tenant = ? AND name = ?)";
    db.execute_or_stale(sql, (time.millis(), tenant.key.0, id))
}

pub(super) fn add_key(
    Context { db, tenant, time }: Context,
    key: &ApiKey,
    hash: KeyHash,
    from_environment: bool,
) -> Applied {
    let ApiKey { id, name, role, scopes, sources, created_at, expires_at, .. } = key;
    let (role, scopes, sources) = (role.map(Role::as_str), scopes.to_string(), sources.join(","));
    let (created, expires) = (created_at.millis(), expires_at.map(Timestamp::millis));
    db.execute_or_stale(
"INSERT INTO api_keys
             (tenant, id, hash, name, role, scopes, sources, from_environment, created_at, expires_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
(tenant.key.0, id, hash, name, role, scopes, sources, from_environment, created, expires),
)?;
    if from_environment {
        let sql = "UPDATE api_keys SET revoked_at = ?
                   WHERE from_environment AND revoked_at IS NULL AND id <> ?";
        db.execute(sql, (time.millis(), id))?;
    }
    Ok(())
}

pub(super) fn revoke_key(Context { db, tenant, time }: Context, id: &str) -> Applied {
    let sql = "UPDATE api_keys SET revoked_at = ifnull(revoked_at, ?) WHERE tenant = ? AND id = ?";
    db.execute_or_stale(sql, (time.millis(), tenant.key.0, id))
}
