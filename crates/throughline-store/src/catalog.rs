//! The records of tenants, keys, entities and workflows.

use std::sync::Arc;

use throughline_protocol::{Role, RunId, Scope, Scopes, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TenantKey(pub i64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenant {
    pub key: TenantKey,
    pub name: Arc<str>,
}

impl Tenant {
    pub fn run_id(&self, key: i64, salt: i64) -> RunId {
        RunId { tenant: Arc::clone(&self.name), key, salt }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityKey(pub i64);

/// A source of events. Each workflow is one, under its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entity {
    pub key: EntityKey,
    pub name: Arc<str>,
}

/// What an operator has set for an entity. The store does not interpret the texts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EntitySettings {
    pub public: bool,
    /// Whether other tenants can take part in the entity's chat while the entity is public.
    pub public_chat: bool,
    pub profile: Option<String>,
    pub gates: Option<String>,
}

/// The SHA-256 of an API key. The key itself is never stored.
pub type KeyHash = [u8; 32];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiKey {
    pub id: String,
    pub tenant: Tenant,
    /// Who the key acts as. Several keys may share a name, which is how one is rotated.
    pub name: String,
    pub role: Option<Role>,
    /// A key that has a role is read back with that role's scopes, whatever was stored.
    pub scopes: Scopes,
    /// The entities that the key is confined to; empty if it is not confined.
    pub sources: Vec<String>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

/// Begins the name under which an entity owns subscriptions. No stored key's name has a slash.
const ENTITY_PREFIX: &str = "entity/";

impl ApiKey {
    /// What an entity may do in its own name: all that a key confined to it may. This key is never
    /// stored, has no text, and does not end.
    pub fn of_entity(tenant: &Tenant, entity: &str) -> Self {
        Self {
            id: String::new(),
            tenant: tenant.clone(),
            name: Self::name_of_entity(entity),
            role: None,
            scopes: Scopes::of_confined_keys(),
            sources: vec![entity.to_owned()],
            created_at: Timestamp::default(),
            expires_at: None,
            revoked_at: None,
        }
    }

    pub fn name_of_entity(entity: &str) -> String {
        format!("{ENTITY_PREFIX}{entity}")
    }

    /// The entity that a name such as `entity/acme` stands for.
    pub fn entity_named_by(name: &str) -> Option<&str> {
        name.strip_prefix(ENTITY_PREFIX)
    }

    /// Whether the keys of one name are all confined, and one of them to `entity`.
    pub fn are_a_customers(keys: &[Self], entity: &str) -> bool {
        keys.iter().all(|key| !key.sources.is_empty())
            && keys.iter().any(|key| key.sources.iter().any(|source| source == entity))
    }

    /// A confined key can only read events and manage its subscriptions, whatever its scopes.
    pub fn may(&self, scope: Scope) -> bool {
        self.scopes.contains(scope) && (self.sources.is_empty() || scope.is_open_to_confined_keys())
    }

    pub fn is_live(&self, now: Timestamp) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|expiry| now < expiry)
    }
}

#[derive(Clone, Debug, Default)]
pub struct KeyFilter {
    pub name: Option<String>,
    /// The id of the key after which the list starts.
    pub after: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkflowHead {
    pub entity: Entity,
    /// The revision that new runs start on; nothing once the workflow is deleted.
    pub current: Option<u32>,
    /// The highest revision so far.
    pub latest: u32,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RevisionId {
    pub workflow: EntityKey,
    pub number: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    /// The OpenWOP definition, as JSON.
    pub definition: String,
    /// The file as it was registered.
    pub source: String,
}
