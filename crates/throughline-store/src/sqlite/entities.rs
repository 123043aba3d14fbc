//! Entities and their settings.

use super::Database;
use super::apply::Context;
use crate::{Entity, EntitySettings, Result, TenantKey};

pub(super) const SELECT_NAMED: &str =
    "SELECT key, name FROM entities WHERE tenant = ? AND name = ?";

/// What an entity's name is used for. The first use excludes the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Unclaimed,
    Workflow,
    Publisher,
}

pub(super) fn ensure(db: &Database, tenant: TenantKey, name: &str) -> Result<Entity> {
    let insert = "INSERT INTO entities (tenant, name) VALUES (?, ?) RETURNING key, name";
    db.first(SELECT_NAMED, (tenant.0, name))?.map_or_else(|| db.one(insert, (tenant.0, name)), Ok)
}

pub(super) fn role(db: &Database, tenant: TenantKey, name: &str) -> Result<Role> {
    let sql = "SELECT publishes, entity IS NOT NULL FROM entities
               LEFT JOIN workflows ON entity = key WHERE tenant = ? AND name = ?";
    Ok(match db.first(sql, (tenant.0, name))? {
        Some((true, _)) => Role::Publisher,
        Some((_, true)) => Role::Workflow,
        _ => Role::Unclaimed,
    })
}

pub(super) fn claim_for_publishing(db: &Database, tenant: TenantKey, name: &str) -> Result<()> {
    let entity = ensure(db, tenant, name)?.key;
    db.execute("UPDATE entities SET publishes = 1 WHERE key = ?", [entity.0]).map(drop)
}

pub(super) fn put_settings(
    Context { db, tenant, .. }: Context,
    name: &str,
    EntitySettings { public, public_chat, profile, gates }: &EntitySettings,
    keeps_gates: bool,
) -> Result<()> {
    let entity = ensure(db, tenant.key, name)?.key;
    let sql = "INSERT INTO entity_settings VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
               SET public = ?2, profile = ?3, gates = iif(?6, gates, ?4), public_chat = ?5";
    db.execute(sql, (entity.0, public, profile, gates, public_chat, keeps_gates)).map(drop)
}
