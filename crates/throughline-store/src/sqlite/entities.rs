//! Entities and their settings.

use rusqlite::{Connection, OptionalExtension, Result, params};

use super::catalog::entity_at;

use crate::{Entity, EntityKey, EntitySettings, TenantKey};

/// What an entity's name is used for. The first use excludes the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Unclaimed,
    Workflow,
    Publisher,
}

pub(super) fn find(db: &Connection, tenant: TenantKey, name: &str) -> Result<Option<Entity>> {
    db.prepare_cached("SELECT key, name FROM entities WHERE tenant = ? AND name = ?")?
        .query_row(params![tenant.0, name], |row| entity_at(row, 0))
        .optional()
}

pub(super) fn ensure(db: &Connection, tenant: TenantKey, name: &str) -> Result<Entity> {
    if let Some(entity) = find(db, tenant, name)? {
        return Ok(entity);
    }
    let mut insert = db.prepare_cached("INSERT INTO entities (tenant, name) VALUES (?, ?)")?;
    Ok(Entity { key: EntityKey(insert.insert(params![tenant.0, name])?), name: name.into() })
}

pub(super) fn role(db: &Connection, tenant: TenantKey, name: &str) -> Result<Role> {
    let sql =
        "SELECT publishes, entity IS NOT NULL FROM entities LEFT JOIN workflows ON entity = key
               WHERE tenant = ? AND name = ?";
    let mut select = db.prepare_cached(sql)?;
    let found = select.query_row(params![tenant.0, name], |row| row.try_into()).optional()?;
    Ok(match found {
        Some((true, _)) => Role::Publisher,
        Some((_, true)) => Role::Workflow,
        _ => Role::Unclaimed,
    })
}

pub(super) fn claim_for_publishing(db: &Connection, entity: EntityKey) -> Result<()> {
    let sql = "UPDATE entities SET publishes = 1 WHERE key = ?";
    db.prepare_cached(sql)?.execute([entity.0]).map(drop)
}

pub(super) fn settings(
    db: &Connection,
    tenant: TenantKey,
    entity: EntityKey,
) -> Result<EntitySettings> {
    let sql = "SELECT public, public_chat, profile, gates FROM entity_settings
               JOIN entities ON key = entity WHERE entity = ? AND tenant = ?";
    let found = db.prepare_cached(sql)?.query_row([entity.0, tenant.0], |row| {
        let (public, public_chat, profile, gates) = row.try_into()?;
        Ok(EntitySettings { public, public_chat, profile, gates })
    });
    found.optional().map(Option::unwrap_or_default)
}

pub(super) fn put_settings(
    db: &Connection,
    tenant: TenantKey,
    name: &str,
    settings: &EntitySettings,
    keeps_gates: bool,
) -> Result<()> {
    let EntitySettings { public, public_chat, profile, gates } = settings;
    let entity = ensure(db, tenant, name)?.key.0;
    db.prepare_cached(
        "INSERT INTO entity_settings VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
         SET public = ?2, profile = ?3, gates = iif(?6, gates, ?4), public_chat = ?5",
    )?
    .execute(params![entity, public, profile, gates, public_chat, keeps_gates])
    .map(drop)
}
