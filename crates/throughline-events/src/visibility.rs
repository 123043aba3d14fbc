//! The one rule for who sees an event, used by history, streams, webhooks and redelivery alike.
//!
//! A viewer sees an event if a live key of theirs reaches its entity, and
//!
//! - for a notice, it is theirs or shared with them as a customer, or that key is an admin's in the
//!   tenant of its subscription;
//! - for a run's event, that key has `runs:read` in the entity's own tenant;
//! - for a chat message, the entity is of that key's tenant or has opened its chat;
//! - for any but a notice, the entity's gates let its type through, or the key is an admin's.
//!
//! The name `entity/NAME` needs no key. It reads as a key confined to that entity would.

use std::sync::Arc;

use hashlink::LruCache;
use throughline_json::{Value, excerpt};
use throughline_platform::World;
use throughline_protocol::eep::CHAT_MESSAGE;
use throughline_protocol::pattern::check_source_name;
use throughline_protocol::{ApiError, ErrorCode, Scope, Timestamp};
use throughline_store::{
    ApiKey, Entity, EntityKey, EntitySettings, Event, StoreError, Stream, Tenant,
};

use crate::eep_type;
use crate::gates::{Access, Denial, Gates, Requester};
use crate::webhooks::is_notice_for_operators;

/// How many entities a viewer caches its access to.
const CACHED_ENTITIES: usize = 1024;

/// Someone who reads the feed.
pub struct Viewer {
    world: World,
    tenant: Tenant,
    name: String,
    /// The scope that a key needs for the route through which the viewer reads.
    route_scope: Scope,
    keys: Arc<[ApiKey]>,
    /// What is seen goes to a customer, so an unconfined key of the same name adds nothing to it.
    is_for_customer: bool,
    /// Keys' expiry is checked as of this time, so that all answers agree until the next refresh.
    as_of: Timestamp,
    proofs: Vec<Value>,
    tier: Option<String>,
    views: LruCache<EntityKey, Option<EntityView>>,
    /// The result of each entity's gates. Checking proofs is costly, so a result is reused until
    /// the gates change or it expires.
    gate_access: LruCache<EntityKey, (Arc<EntitySettings>, Arc<Access>)>,
}

/// Which kinds of event a viewer may see in an entity that they can access.
#[derive(Clone)]
struct EntityView {
    runs: bool,
    chat: bool,
    /// Those about others' subscriptions.
    notices: bool,
    /// `None` if no gate applies.
    access: Option<Arc<Access>>,
}

/// A part of one tenant's feed.
#[derive(Clone, Debug)]
pub struct Selection {
    pub feed: Tenant,
    pub streams: Vec<Stream>,
}

impl Selection {
    /// One entity, or with none the whole feed.
    pub fn of(feed: &Tenant, source: Option<&Entity>) -> Self {
        let stream = source.map_or(Stream::Tenant, |source| Stream::Source(source.key));
        Self { feed: feed.clone(), streams: vec![stream] }
    }
}

/// Why a viewer cannot read an entity at all.
#[derive(Debug, thiserror::Error)]
pub enum AccessDenied {
    #[error("no live key of that name may read it")]
    NoKey,
    #[error("{0}")]
    Gate(Box<Denial>),
}

impl Viewer {
    /// The holder of one key, for one request or connection.
    pub fn of_key(world: &World, key: &ApiKey) -> Self {
        let viewer = Self::of_name(world, &key.tenant, &key.name, Scope::ReadEvents);
        Self { keys: [key.clone()].into(), ..viewer }
    }

    /// Whoever holds any key of a name. They see nothing until [`Viewer::refresh_keys`].
    pub fn of_name(world: &World, tenant: &Tenant, name: &str, route_scope: Scope) -> Self {
        Self {
            world: world.clone(),
            tenant: tenant.clone(),
            name: name.to_owned(),
            route_scope,
            keys: Arc::default(),
            is_for_customer: false,
            as_of: world.clock.now(),
            proofs: Vec::new(),
            tier: None,
            views: LruCache::new(CACHED_ENTITIES),
            gate_access: LruCache::new(CACHED_ENTITIES),
        }
    }

    pub fn with_proofs(self, proofs: Vec<Value>, tier: Option<String>) -> Self {
        Self { proofs, tier, ..self }
    }

    pub fn for_customer(self, is_for_customer: bool) -> Self {
        Self { is_for_customer, ..self }
    }

    /// Forgets the cached access to entities. A long-lived viewer calls this before each batch.
    pub fn refresh(&mut self) {
        self.as_of = self.world.clock.now();
        self.views.clear();
    }

    /// Like [`Viewer::refresh`], and also reloads the keys of the viewer's name.
    pub async fn refresh_keys(&mut self) -> Result<(), StoreError> {
        self.keys = match ApiKey::entity_named_by(&self.name) {
            Some(entity) => [ApiKey::of_entity(&self.tenant, entity)].into(),
            None => self.world.store.keys_named(&self.tenant, &self.name).await?,
        };
        self.refresh();
        Ok(())
    }

    pub async fn sees(&mut self, feed: &Tenant, event: &Event<'_>) -> Result<bool, StoreError> {
        let entry = event.entry;
        if !self.views.contains_key(&entry.source.key) {
            self.resolve_view(feed, &entry.source).await?;
        }
        let Some(Some(view)) = self.views.get(&entry.source.key) else { return Ok(false) };
        Ok(match &entry.audience {
            Some(_) if view.notices && is_notice_for_operators(event, self.tenant.key) => true,
            Some(audience) => {
                audience.tenant == self.tenant.key
                    && (audience.name == self.name
                        || self.shares_with(&audience.name, &entry.source).await?)
            }
            None => {
                let covers = |access: &Access| access.covers_event(&eep_type(event));
                (view.runs || entry.run.is_none())
                    && (view.chat || event.record.kind != CHAT_MESSAGE)
                    && view.access.as_deref().is_none_or(covers)
            }
        })
    }

    /// Whether the viewer reaches the subscriptions of another `owner` to an entity that it reads: a
    /// confined key reaches the entity's own, and the entity those of its customers' keys.
    async fn shares_with(&self, owner: &str, source: &Entity) -> Result<bool, StoreError> {
        if ApiKey::entity_named_by(owner).is_some() {
            return Ok(ApiKey::are_a_customers(&self.keys, &source.name));
        }
        if ApiKey::entity_named_by(&self.name).is_none() {
            return Ok(false);
        }
        let keys = self.world.store.keys_named(&self.tenant, owner).await?;
        Ok(ApiKey::are_a_customers(&keys, &source.name))
    }

    /// After [`Viewer::sees`] returned false: whether the whole entity is denied, not only that
    /// event.
    pub fn was_denied(&self, entity: &Entity) -> bool {
        matches!(self.views.peek(&entity.key), Some(None))
    }

    /// Returns why the viewer may see nothing of `source`, or `None` if they have access. With no
    /// source, it checks their access to the tenant's runs.
    pub async fn check_access(
        &mut self,
        feed: &Tenant,
        source: Option<&Entity>,
    ) -> Result<Option<AccessDenied>, StoreError> {
        Ok(match source {
            Some(entity) => self.resolve_view(feed, entity).await?,
            None => (!self.usable_keys().any(|key| key.may(Scope::RunsRead)))
                .then_some(AccessDenied::NoKey),
        })
    }

    /// The tenant and name of the entity that a request's `source` stands for. Another tenant's
    /// private entity looks like one that does not exist.
    pub async fn locate(&self, source: &str) -> Result<(Tenant, String), ApiError> {
        let store = &self.world.store;
        let unknown =
            || ApiError::not_found(format!("`{}` is not an entity of this host", excerpt(source)));
        let (tenant, name) =
            self.world.publisher.locate(&self.tenant.name, source).ok_or_else(unknown)?;
        check_entity_name(&name)?;
        let is_own = tenant == *self.tenant.name;
        let may_name =
            |key: &ApiKey| key.sources.is_empty() || is_own && key.sources.contains(&name);
        if !self.keys.iter().any(may_name) {
            let message = "this key is confined to other entities";
            return Err(ApiError::new(ErrorCode::Forbidden, message));
        }
        if is_own {
            return Ok((self.tenant.clone(), name));
        }
        let tenant = store.tenant(&tenant).await?.ok_or_else(unknown)?;
        let entity = store.entity(&tenant, &name).await?.ok_or_else(unknown)?;
        let is_public = store.entity_settings(&tenant, entity.key).await?.public;
        is_public.then_some((tenant, name)).ok_or_else(unknown)
    }

    /// The streams that hold the events of `source`, or else all that the viewer may see in their
    /// own tenant. With `will_wait`, missing entities are created, since their first event may be
    /// yet to come.
    pub async fn select(
        &self,
        source: Option<&str>,
        will_wait: bool,
    ) -> Result<Selection, ApiError> {
        let (feed, names) = match source {
            Some(source) => self.locate(source).await.map(|(feed, name)| (feed, vec![name]))?,
            None if self.keys.iter().any(|key| key.sources.is_empty()) => {
                let sees_runs = self.keys.iter().any(|key| key.may(Scope::RunsRead));
                let stream = if sees_runs { Stream::Tenant } else { Stream::Published };
                return Ok(Selection { feed: self.tenant.clone(), streams: vec![stream] });
            }
            None => {
                let names = self.keys.iter().flat_map(|key| key.sources.clone());
                (self.tenant.clone(), names.collect())
            }
        };
        let mut streams = Vec::new();
        for name in names {
            let entity = match will_wait {
                true => Some(self.world.store.ensure_entity(&feed, &name).await?),
                false => self.world.store.entity(&feed, &name).await?,
            };
            streams.extend(entity.map(|entity| Stream::Source(entity.key)));
        }
        Ok(Selection { feed, streams })
    }

    fn usable_keys(&self) -> impl Iterator<Item = &ApiKey> {
        self.keys.iter().filter(|key| key.is_live(self.as_of) && key.may(self.route_scope))
    }

    /// Resolves and caches the viewer's access to an entity. [`Viewer::sees`] must reuse the result
    /// of [`Viewer::check_access`]: a reader who lost access between the two would skip events
    /// silently.
    async fn resolve_view(
        &mut self,
        feed: &Tenant,
        entity: &Entity,
    ) -> Result<Option<AccessDenied>, StoreError> {
        let view = self.view(feed, entity).await?;
        self.views.insert(entity.key, view.as_ref().ok().cloned());
        Ok(view.err())
    }

    async fn view(
        &mut self,
        feed: &Tenant,
        entity: &Entity,
    ) -> Result<Result<EntityView, AccessDenied>, StoreError> {
        let settings = self.world.store.entity_settings(feed, entity.key).await?;
        let is_own = feed.key == self.tenant.key;
        let keys: Vec<_> =
            self.usable_keys().filter(|key| reaches(key, feed, entity, &settings)).collect();
        if keys.is_empty() {
            return Ok(Err(AccessDenied::NoKey));
        }
        let runs =
            is_own && !self.is_for_customer && keys.iter().any(|key| key.may(Scope::RunsRead));
        let chat = is_own || settings.public_chat;
        if !self.is_for_customer && keys.iter().any(|key| is_exempt_from_gates(key, feed)) {
            return Ok(Ok(EntityView { runs, chat, notices: true, access: None }));
        }
        Ok(self.check_gates(entity.key, settings)?.map(|access| EntityView {
            runs,
            chat,
            notices: false,
            access,
        }))
    }

    fn check_gates(
        &mut self,
        entity: EntityKey,
        settings: Arc<EntitySettings>,
    ) -> Result<Result<Option<Arc<Access>>, AccessDenied>, StoreError> {
        let Some(gates) = &settings.gates else { return Ok(Ok(None)) };
        let now = self.world.clock.now();
        if let Some((checked, access)) = self.gate_access.get(&entity)
            && *checked == settings
            && now < access.until
        {
            return Ok(Ok(Some(Arc::clone(access))));
        }
        let did = self.world.publisher.key_did(&self.tenant.name, &self.name);
        let requester = Requester { did: Some(&did), proofs: &self.proofs };
        let access = match stored_gates(gates)?.admit(&requester, self.tier.as_deref(), now) {
            Ok(access) => Arc::new(access),
            Err(denial) => return Ok(Err(AccessDenied::Gate(Box::new(denial)))),
        };
        self.gate_access.insert(entity, (settings, Arc::clone(&access)));
        Ok(Ok(Some(access)))
    }
}

/// Whether an entity of `owner` is within a key's reach, scopes and gates aside.
pub fn reaches(key: &ApiKey, owner: &Tenant, entity: &Entity, settings: &EntitySettings) -> bool {
    let is_own = key.tenant.key == owner.key;
    match key.sources.is_empty() {
        true => is_own || settings.public,
        false => is_own && key.sources.iter().any(|source| *source == *entity.name),
    }
}

/// The owner's admins can rewrite the gates, so those would hold nothing back.
pub fn is_exempt_from_gates(key: &ApiKey, owner: &Tenant) -> bool {
    key.tenant.key == owner.key && key.may(Scope::Admin)
}

/// Parses the gate configuration that [`EntitySettings`] holds.
pub fn stored_gates(text: &str) -> Result<Gates, StoreError> {
    let config = throughline_json::from_str(text).map_err(|error| error.to_string());
    config
        .and_then(|config| Gates::parse(&config))
        .map_err(|fault| StoreError::Damaged(format!("an entity's gates: {fault}")))
}

/// Refuses an invalid entity name, such as one of only dots, which would not survive in a URL, or
/// one that starts with `did:`.
pub fn check_entity_name(name: &str) -> Result<(), ApiError> {
    check_source_name(name).map_err(|fault| ApiError::invalid_field("source", fault))
}
