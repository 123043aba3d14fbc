//! Tenants, keys, entities and workflows.
//!
//! Lookups are cached. Before it uses the cache, the node checks the catalog's version, so a change
//! on any node is in force at the next request. Concurrent requests share one check.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use throughline_protocol::Role;

use super::database::args;
use super::statement::{Context, Statement};
use super::{PostgresStore, schema};
use crate::cache::{Cache, NamedKeys};
use crate::{
    ApiKey, CatalogStore, Conflict, Entity, EntityKey, EntitySettings, KeyFilter, KeyHash, Result,
    Revision, RevisionId, Tenant, TenantKey, WorkflowHead,
};

#[derive(Default)]
pub(super) struct CatalogCache {
    cache: Cache,
    /// When the catalog's version was last read, and the result.
    last_check: tokio::sync::Mutex<Option<(Instant, Result<i64>)>>,
}

impl PostgresStore {
    async fn current_cache(&self) -> Result<&Cache> {
        let (CatalogCache { cache, last_check }, wanted_at) = (&self.catalog, Instant::now());
        let mut last_check = last_check.lock().await;
        if let Some((asked_at, version)) = &*last_check
            && *asked_at > wanted_at
        {
            return version.clone().map(|_| cache);
        }
        let asked_at = Instant::now();
        let version = self.db.one("SELECT version FROM throughline.catalog", &[]).await;
        if !matches!((&*last_check, &version), (Some((_, Ok(before))), Ok(now)) if before == now) {
            cache.clear();
        }
        // A failure is also the result for those who waited for it, so that none waits for a second
        // timeout.
        *last_check =
            Some((if version.is_ok() { asked_at } else { Instant::now() }, version.clone()));
        version.map(|_| cache)
    }
}

macro_rules! select_keys {
    ($rest:literal) => {
        concat!(
            "SELECT k.id, t.key, t.name, k.name, role, scopes, sources, created_at, expires_at, revoked_at
             FROM throughline.api_keys k JOIN throughline.tenants t ON t.key = k.tenant ",
            $rest
        )
    };
}

macro_rules! select_workflows {
    ($rest:literal) => {
        concat!(
            "SELECT e.key, e.name, current, latest, updated_at FROM throughline.entities e
             JOIN throughline.workflows w ON (w.tenant, w.entity) = (e.tenant, e.key) WHERE e.tenant = $1 ",
            $rest
        )
    };
}

#[async_trait]
impl CatalogStore for PostgresStore {
    async fn ensure_tenant(&self, name: &str) -> Result<Tenant> {
        let sql = "SELECT throughline.ensure_tenant($1), $1 FROM throughline.require_schema($2)";
        self.db.one(sql, args![name, schema::id()]).await
    }

    async fn tenant(&self, name: &str) -> Result<Option<Tenant>> {
        let sql = "SELECT key, name FROM throughline.tenants WHERE name = $1";
        self.db.first(sql, args![name]).await
    }

    async fn tenants(&self, after: TenantKey, limit: usize) -> Result<Vec<Tenant>> {
        let sql = "SELECT key, name FROM throughline.tenants WHERE key > $1 ORDER BY key LIMIT $2";
        self.db.all(sql, args![after.0, limit]).await
    }

    async fn key_by_hash(&self, hash: KeyHash) -> Result<Option<Arc<ApiKey>>> {
        let sql = select_keys!("WHERE hash = $1");
        let read = async { Ok(self.db.first(sql, args![&hash[..]]).await?.map(Arc::new)) };
        self.current_cache().await?.keys.get_or(hash, read).await
    }

    async fn keys(&self, tenant: &Tenant, filter: KeyFilter, limit: usize) -> Result<Vec<ApiKey>> {
        let sql = select_keys!(
            "WHERE tenant = $1 AND ($2 IS NULL OR k.name = $2)
             AND k.key > coalesce((SELECT key FROM throughline.api_keys WHERE id = $3), 0) ORDER BY k.key LIMIT $4"
        );
        let args = args![tenant.key, filter.name.as_deref(), filter.after.as_deref(), limit];
        self.db.all(sql, args).await
    }

    async fn keys_named(&self, tenant: &Tenant, name: &str) -> Result<Arc<[ApiKey]>> {
        let sql = select_keys!(
            "WHERE tenant = $1 AND k.name = $2 AND revoked_at IS NULL
             ORDER BY expires_at DESC NULLS FIRST, k.key DESC LIMIT 100"
        );
        let read = async {
            let keys = self.db.all(sql, args![tenant.key, name]).await?;
            Ok(Some(NamedKeys { keys: keys.into(), read_at: Instant::now() }))
        };
        let table = &self.current_cache().await?.keys_named;
        let found = table.get_or((tenant.key, name.to_owned()), read).await?;
        Ok(found.map(|found| found.keys).unwrap_or_default())
    }

    async fn has_keys(&self) -> Result<bool> {
        self.db.one("SELECT EXISTS (SELECT FROM throughline.api_keys)", &[]).await
    }

    async fn entity(&self, tenant: &Tenant, name: &str) -> Result<Option<Entity>> {
        let sql = "SELECT key, name FROM throughline.entities WHERE tenant = $1 AND name = $2";
        self.db.first(sql, args![tenant.key, name]).await
    }

    async fn ensure_entity(&self, tenant: &Tenant, name: &str) -> Result<Entity> {
        let sql =
            "SELECT throughline.ensure_entity($1, $2), $2 FROM throughline.require_schema($3)";
        self.db.one(sql, args![tenant.key, name, schema::id()]).await
    }

    async fn entities(&self, tenant: &Tenant, after: &str, limit: usize) -> Result<Vec<Entity>> {
        let sql = "SELECT key, name FROM throughline.entities WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        self.db.all(sql, args![tenant.key, after, limit]).await
    }

    async fn entity_settings(
        &self,
        tenant: &Tenant,
        entity: EntityKey,
    ) -> Result<Arc<EntitySettings>> {
        let sql = "SELECT public, public_chat, profile, gates FROM throughline.entity_settings
                   WHERE tenant = $1 AND entity = $2";
        let read = async {
            let found = self.db.first(sql, args![tenant.key, entity.0]).await?;
            Ok(Some(Arc::new(found.unwrap_or_default())))
        };
        let table = &self.current_cache().await?.entity_settings;
        Ok(table.get_or((tenant.key, entity), read).await?.unwrap_or_default())
    }

    async fn workflow(&self, tenant: &Tenant, id: &str) -> Result<Option<WorkflowHead>> {
        let sql = select_workflows!("AND name = $2");
        let read = async { self.db.first(sql, args![tenant.key, id]).await };
        self.current_cache().await?.workflows.get_or((tenant.key, id.to_owned()), read).await
    }

    async fn workflows(
        &self,
        tenant: &Tenant,
        lowest: u32,
        after: &str,
        limit: usize,
    ) -> Result<Vec<WorkflowHead>> {
        let sql = select_workflows!("AND name > $2 AND current >= $3 ORDER BY name LIMIT $4");
        self.db.all(sql, args![tenant.key, after, lowest, limit]).await
    }

    async fn revision(&self, tenant: &Tenant, id: RevisionId) -> Result<Option<Revision>> {
        let sql = "SELECT definition, source FROM throughline.revisions WHERE tenant = $1 AND workflow = $2 AND number = $3";

        self.db.first(sql, args![tenant.key, id.workflow.0, id.number]).await
    }
}

pub(super) fn put_workflow(
    Context { tenant, time, .. }: Context,
    id: &str,
    expected_latest: Option<u32>,
    number: u32,
    Revision { definition, source }: &Revision,
) -> Vec<Statement> {
    vec![
        Statement::new(
            "SELECT WHERE $3 IS NOT DISTINCT FROM
                 (SELECT latest FROM workflows WHERE tenant = $1 AND entity = entity_key($1, $2))",
            args![tenant, id, expected_latest.map(i64::from)],
        )
        .or_conflict(Conflict::Stale),
        Statement::new(
            "SELECT WHERE NOT EXISTS (SELECT FROM entities WHERE tenant = $1 AND name = $2 AND publishes)",
            args![tenant, id],
        )
        .or_conflict(Conflict::SourceIsPublisher(id.to_owned())),
        Statement::new(
            "INSERT INTO revisions VALUES ($1, ensure_entity($1, $2), $3, $4, $5, $6) ON CONFLICT DO NOTHING",
            args![tenant, id, number, time, definition.as_bytes(), source.as_bytes()],
        ),
        Statement::new(
            "INSERT INTO workflows VALUES ($1, entity_key($1, $2), $3, $3, $4) ON CONFLICT (tenant, entity)
             DO UPDATE SET current = $3, latest = greatest(workflows.latest, $3), updated_at = $4",
            args![tenant, id, number, time],
        ),
    ]
}

pub(super) fn delete_workflow(Context { tenant, time, .. }: Context, id: &str) -> Vec<Statement> {
    let delete = "UPDATE workflows SET current = NULL, updated_at = $3
                  WHERE tenant = $1 AND entity = entity_key($1, $2) AND current IS NOT NULL";
    let delete_triggers =
        "DELETE FROM triggers WHERE tenant = $1 AND workflow = entity_key($1, $2)";
    let delete_counts =
        "DELETE FROM trigger_counts WHERE tenant = $1 AND workflow = entity_key($1, $2)";
    vec![
        Statement::new(delete, args![tenant, id, time]).or_conflict(Conflict::Stale),
        Statement::new(delete_triggers, args![tenant, id]),
        Statement::new(delete_counts, args![tenant, id]),
    ]
}

pub(super) fn add_key(
    Context { tenant, time, .. }: Context,
    key: &ApiKey,
    hash: &KeyHash,
    from_environment: bool,
) -> Vec<Statement> {
    let ApiKey { id, name, role, scopes, sources, created_at, expires_at, .. } = key;
    let (role, scopes, sources) = (role.map(Role::as_str), scopes.to_string(), sources.join(","));
    let add = Statement::new(
        "INSERT INTO api_keys
             (tenant, id, hash, name, role, scopes, sources, from_environment, created_at, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING",
        args![tenant, id, &hash[..], name, role, &scopes, &sources, from_environment, *created_at, *expires_at],
    );
    let revoke_earlier = Statement::new(
        "UPDATE api_keys SET revoked_at = $1 WHERE $2 AND from_environment AND revoked_at IS NULL AND id <> $3",
        args![time, from_environment, id],
    );
    vec![add.or_conflict(Conflict::Stale), revoke_earlier]
}

pub(super) fn revoke_key(Context { tenant, time, .. }: Context, id: &str) -> Statement {
    let sql =
        "UPDATE api_keys SET revoked_at = coalesce(revoked_at, $3) WHERE tenant = $1 AND id = $2";
    Statement::new(sql, args![tenant, id, time]).or_conflict(Conflict::Stale)
}

pub(super) fn put_entity(
    context: Context,
    name: &str,
    EntitySettings { public, public_chat, profile, gates }: &EntitySettings,
    keeps_gates: bool,
) -> Statement {
    let sql = "INSERT INTO entity_settings AS old (tenant, entity, public, public_chat, profile, gates)
               VALUES ($1, ensure_entity($1, $2), $3, $4, $5, $6) ON CONFLICT (tenant, entity) DO UPDATE
               SET public = $3, public_chat = $4, profile = $5, gates = CASE WHEN $7 THEN old.gates ELSE $6 END";
    let [profile, gates] = [profile, gates].map(|text| text.as_ref().map(String::as_bytes));
    let args = args![context.tenant, name, *public, *public_chat, profile, gates, keeps_gates];
    Statement::new(sql, args)
}
