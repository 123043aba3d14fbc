//! Tenants, keys, entities and workflows.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Row, params};
use throughline_protocol::{Role, Timestamp};

use super::apply::{Applied, Context, unless_stale};
use super::{SqliteStore, entities, sql_limit, triggers, unknown_variant};
use crate::cache::NamedKeys;
use crate::{
    ApiKey, CatalogStore, Conflict, Entity, EntityKey, EntitySettings, KeyFilter, KeyHash,
    NewTrigger, Result, Revision, RevisionId, Tenant, TenantKey, WorkflowHead, parse_permissions,
};

macro_rules! select_keys {
    ($rest:literal) => {
        concat!(
            "SELECT t.key, t.name, k.id, k.name, scopes, sources, created_at, expires_at, revoked_at, role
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
        self.connections.write(move |db| db.query_row(sql, [name], |row| tenant_at(row, 0))).await
    }

    async fn tenant(&self, name: &str) -> Result<Option<Tenant>> {
        let sql = "SELECT key, name FROM tenants WHERE name = ?";
        self.connections.first(sql, [name.to_owned()], |row| tenant_at(row, 0)).await
    }

    async fn tenants(&self, after: TenantKey, limit: usize) -> Result<Vec<Tenant>> {
        let sql = "SELECT key, name FROM tenants WHERE key > ? ORDER BY key LIMIT ?";
        self.connections.all(sql, [after.0, sql_limit(limit)], |row| tenant_at(row, 0)).await
    }

    async fn key_by_hash(&self, hash: KeyHash) -> Result<Option<Arc<ApiKey>>> {
        let sql = select_keys!("WHERE hash = ?");
        let read = self.connections.first(sql, [hash], |row| key_from(row).map(Arc::new));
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
        self.connections.all(sql, values, key_from).await
    }

    async fn keys_named(&self, tenant: &Tenant, name: &str) -> Result<Arc<[ApiKey]>> {
        let sql = select_keys!(
            "WHERE tenant = ? AND k.name = ? AND revoked_at IS NULL ORDER BY k.key DESC LIMIT 100"
        );
        let read = async {
            let (values, read_at) = ((tenant.key.0, name.to_owned()), Instant::now());
            let keys: Arc<[_]> = self.connections.all(sql, values, key_from).await?.into();
            Ok((!keys.is_empty()).then_some(NamedKeys { keys, read_at }))
        };
        let table = &self.shared.cache.keys_named;
        let found =
            table.get_if_or((tenant.key, name.to_owned()), NamedKeys::is_fresh, read).await?;
        Ok(found.map(|found| found.keys).unwrap_or_default())
    }

    async fn has_keys(&self) -> Result<bool> {
        self.connections.read(|db| db.prepare("SELECT 1 FROM api_keys")?.exists([])).await
    }

    async fn entity(&self, tenant: &Tenant, name: &str) -> Result<Option<Entity>> {
        let (tenant, name) = (tenant.key, name.to_owned());
        self.connections.read(move |db| entities::find(db, tenant, &name)).await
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
        self.connections.all(sql, values, |row| entity_at(row, 0)).await
    }

    async fn entity_settings(
        &self,
        tenant: &Tenant,
        entity: EntityKey,
    ) -> Result<Arc<EntitySettings>> {
        let tenant = tenant.key;
        let find =
            move |db: &Connection| Ok(Some(Arc::new(entities::settings(db, tenant, entity)?)));
        let table = &self.shared.cache.entity_settings;
        Ok(table.get_or((tenant, entity), self.connections.read(find)).await?.unwrap_or_default())
    }

    async fn workflow(&self, tenant: &Tenant, id: &str) -> Result<Option<WorkflowHead>> {
        let read = async {
            let (tenant, id) = (tenant.key, id.to_owned());
            self.connections.read(move |db| find_workflow(db, tenant, &id)).await
        };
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
        self.connections.all(sql, values, workflow_from).await
    }

    async fn revision(&self, tenant: &Tenant, id: RevisionId) -> Result<Option<Revision>> {
        let sql = "SELECT definition, source FROM revisions JOIN entities e ON e.key = workflow
                   WHERE tenant = ? AND workflow = ? AND number = ?";
        let revision = |row: &Row| Ok(Revision { definition: row.get(0)?, source: row.get(1)? });
        self.connections.first(sql, (tenant.key.0, id.workflow.0, id.number), revision).await
    }
}

pub(super) fn tenant_at(row: &Row, column: usize) -> rusqlite::Result<Tenant> {
    Ok(Tenant { key: TenantKey(row.get(column)?), name: row.get(column + 1)? })
}

pub(super) fn entity_at(row: &Row, column: usize) -> rusqlite::Result<Entity> {
    Ok(Entity { key: EntityKey(row.get(column)?), name: row.get(column + 1)? })
}

pub(super) fn time_at(row: &Row, column: usize) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Timestamp::from_millis))
}

fn key_from(row: &Row) -> rusqlite::Result<ApiKey> {
    let (scopes, sources): (String, String) = (row.get(4)?, row.get(5)?);
    let (role, scopes) = parse_permissions(row.get::<_, Option<String>>(9)?.as_deref(), &scopes)
        .map_err(|cause| unknown_variant(4, cause))?;
    Ok(ApiKey {
        tenant: tenant_at(row, 0)?,
        id: row.get(2)?,
        name: row.get(3)?,
        role,
        scopes,
        sources: sources.split_terminator(',').map(str::to_owned).collect(),
        created_at: Timestamp::from_millis(row.get(6)?),
        expires_at: time_at(row, 7)?,
        revoked_at: time_at(row, 8)?,
    })
}

fn workflow_from(row: &Row) -> rusqlite::Result<WorkflowHead> {
    Ok(WorkflowHead {
        entity: entity_at(row, 0)?,
        current: row.get(2)?,
        latest: row.get(3)?,
        updated_at: Timestamp::from_millis(row.get(4)?),
    })
}

fn find_workflow(
    db: &Connection,
    tenant: TenantKey,
    id: &str,
) -> rusqlite::Result<Option<WorkflowHead>> {
    let mut select = db.prepare_cached(select_workflows!("AND name = ?"))?;
    select.query_row(params![tenant.0, id], workflow_from).optional()
}

pub(super) fn put_workflow(
    db: &Connection,
    Context { tenant, time }: Context,
    id: &str,
    expected_latest: Option<u32>,
    number: u32,
    (revision, triggers): (&Revision, &[NewTrigger]),
) -> Applied {
    let head = find_workflow(db, tenant.key, id)?;
    if head.as_ref().map(|head| head.latest) != expected_latest {
        return Ok(Err(Conflict::Stale));
    }
    if entities::role(db, tenant.key, id)? == entities::Role::Publisher {
        return Ok(Err(Conflict::SourceIsPublisher(id.to_owned())));
    }
    let entity = entities::ensure(db, tenant.key, id)?.key.0;
    db.prepare_cached("INSERT INTO revisions VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING")?
        .execute(params![entity, number, time.millis(), revision.definition, revision.source])?;
    db.prepare_cached(
        "INSERT INTO workflows VALUES (?1, ?2, ?2, ?3)
         ON CONFLICT DO UPDATE SET current = ?2, latest = max(latest, ?2), updated_at = ?3",
    )?
    .execute(params![entity, number, time.millis()])?;
    triggers::replace(db, tenant, RevisionId { workflow: EntityKey(entity), number }, triggers)
        .map(Ok)
}

pub(super) fn delete_workflow(db: &Connection, context: Context, id: &str) -> Applied {
    db.prepare_cached(
        "DELETE FROM triggers WHERE workflow = (SELECT key FROM entities WHERE tenant = ? AND name = ?)",
    )?
    .execute(params![context.tenant.key.0, id])?;
    db.prepare_cached(
        "UPDATE workflows SET current = NULL, updated_at = ? WHERE current IS NOT NULL
         AND entity = (SELECT key FROM entities WHERE tenant = ? AND name = ?)",
    )?
    .execute(params![context.time.millis(), context.tenant.key.0, id])
    .map(unless_stale)
}

pub(super) fn add_key(
    db: &Connection,
    Context { tenant, time }: Context,
    key: &ApiKey,
    hash: KeyHash,
    from_environment: bool,
) -> Applied {
    let added = db
        .prepare_cached(
            "INSERT INTO api_keys
                 (tenant, id, hash, name, role, scopes, sources, from_environment, created_at, expires_at)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        )?
        .execute(params![
            tenant.key.0,
            key.id,
            hash,
            key.name,
            key.role.map(Role::as_str),
            key.scopes.to_string(),
            key.sources.join(","),
            from_environment,
            key.created_at.millis(),
            key.expires_at.map(Timestamp::millis),
        ])?;
    if added > 0 && from_environment {
        let sql = "UPDATE api_keys SET revoked_at = ?
                   WHERE from_environment AND revoked_at IS NULL AND id <> ?";
        db.execute(sql, params![time.millis(), key.id])?;
    }
    Ok(unless_stale(added))
}

pub(super) fn revoke_key(db: &Connection, context: Context, id: &str) -> Applied {
    db.prepare_cached(
        "UPDATE api_keys SET revoked_at = ifnull(revoked_at, ?) WHERE tenant = ? AND id = ?",
    )?
    .execute(params![context.time.millis(), context.tenant.key.0, id])
    .map(unless_stale)
}
