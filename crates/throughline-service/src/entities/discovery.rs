//! What EEP's clients can learn about an entity. A public entity needs no key, so these use cases
//! take an optional caller. To a caller who does not reach it, a private entity does not exist.

use std::sync::Arc;

use throughline_events::gates::{Denial, Requester};
use throughline_events::{is_exempt_from_gates, reaches, stored_gates};
use throughline_json::{Object, json};
use throughline_protocol::ApiError;
use throughline_protocol::api::Route;
use throughline_protocol::api::eep_discovery::*;
use throughline_store::{Entity, EntitySettings, Tenant};

use super::{EntityUrls, profile, stored_object};
use crate::events::GateProofs;
use crate::{Caller, Service};

/// How a request names an entity.
#[derive(Clone, Copy)]
pub enum EntityRef<'a> {
    Path {
        tenant: &'a str,
        name: &'a str,
    },
    /// A DID, a URL, or a name in the caller's tenant.
    Source(&'a str),
}

/// A document about an entity.
pub struct Discovered<T> {
    pub document: T,
    pub urls: EntityUrls,
    /// Whether every client gets the same document, so that a shared cache may keep it.
    pub is_public: bool,
}

/// An entity that the request may know to exist.
struct Found<'a> {
    tenant: Tenant,
    entity: Entity,
    settings: Arc<EntitySettings>,
    /// `None` if the request has no key, or one that does not reach the entity.
    caller: Option<&'a Caller>,
}

impl Service {
    pub fn host_card(&self) -> Discovered<EntityCard> {
        let description = "An event publisher. Each of its entities is at /u/TENANT/NAME.";
        let profile = Object::from_iter([("description".to_owned(), description.into())]);
        let urls = EntityUrls::of_host(&self.world.publisher);
        Discovered { document: urls.card(profile, Vec::new(), false), urls, is_public: true }
    }

    /// The entity's card, or why its gates withhold it.
    pub async fn entity_card(
        &self,
        caller: Option<&Caller>,
        entity: EntityRef<'_>,
        proofs: GateProofs<'_>,
    ) -> Result<Discovered<Result<EntityCard, Denial>>, ApiError> {
        let found = self.discover::<EepGetEntity>(caller, entity).await?;
        if let Some(denial) = self.profile_denial(&found, proofs)? {
            return Ok(self.discovered(&found, |_| Err(denial)));
        }
        let profile =
            stored_object("profile", found.settings.profile.as_deref())?.unwrap_or_default();
        let mut event_types = profile::event_types(&profile);
        if self.world.store.workflow(&found.tenant, &found.entity.name).await?.is_some() {
            event_types.push("dev.openwop.event.*".to_owned());
        }
        let gated = found.settings.gates.is_some();
        Ok(self.discovered(&found, |urls| Ok(urls.card(profile, event_types, gated))))
    }

    /// Gates do not apply to the DID document, since it holds nothing of the profile.
    pub async fn entity_did_document(
        &self,
        caller: Option<&Caller>,
        entity: EntityRef<'_>,
    ) -> Result<Discovered<DidDocument>, ApiError> {
        let found = self.discover::<EepGetEntityDid>(caller, entity).await?;
        Ok(self.discovered(&found, EntityUrls::did_document))
    }

    /// Gates do not apply to their own description, since it says how to pass them.
    pub async fn entity_gates(
        &self,
        caller: Option<&Caller>,
        entity: EntityRef<'_>,
    ) -> Result<Discovered<PublicGates>, ApiError> {
        let found = self.discover::<EepGetGates>(caller, entity).await?;
        let gates = match &found.settings.gates {
            Some(gates) => stored_gates(gates)?.public_config(),
            None => {
                json!({"default_tier": "open", "tiers": {"open": {"requirements": [], "access": ["*"]}}})
            }
        };
        Ok(self.discovered(&found, |_| PublicGates(gates)))
    }

    /// A key counts only if it has the scopes of the route `R`, and reaches the entity.
    async fn discover<'a, R: Route>(
        &self,
        caller: Option<&'a Caller>,
        entity: EntityRef<'_>,
    ) -> Result<Found<'a>, ApiError> {
        let unknown = || {
            ApiError::not_found(
                "there is no such entity, or it is private and needs a key that reaches it",
            )
        };
        let (tenant, name) = match entity {
            EntityRef::Path { tenant, name } => (tenant.to_owned(), name.to_owned()),
            EntityRef::Source(source) => {
                let own_tenant = caller.map_or("", |caller| &caller.tenant().name);
                self.world.publisher.locate(own_tenant, source).ok_or_else(unknown)?
            }
        };
        let store = &self.world.store;
        let tenant = store.tenant(&tenant).await?.ok_or_else(unknown)?;
        let entity = store.entity(&tenant, &name).await?.ok_or_else(unknown)?;
        let settings = store.entity_settings(&tenant, entity.key).await?;
        let caller = caller.filter(|caller| {
            caller.authorize::<R>().is_ok() && reaches(&caller.key, &tenant, &entity, &settings)
        });
        match settings.public || caller.is_some() {
            true => Ok(Found { tenant, entity, settings, caller }),
            false => Err(unknown()),
        }
    }

    fn profile_denial(
        &self,
        found: &Found,
        proofs: GateProofs,
    ) -> Result<Option<Denial>, ApiError> {
        let (key, proofs) = (found.caller.map(|caller| &*caller.key), proofs.parse()?);
        let is_exempt = key.is_some_and(|key| is_exempt_from_gates(key, &found.tenant));
        let Some(gates) = found.settings.gates.as_ref().filter(|_| !is_exempt) else {
            return Ok(None);
        };
        let did = key.map(|key| self.world.publisher.key_did(&key.tenant.name, &key.name));
        let requester = Requester { did: did.as_deref(), proofs: &proofs };
        Ok(stored_gates(gates)?.deny(&requester, "profile.read", self.world.clock.now()))
    }

    fn discovered<T>(
        &self,
        found: &Found,
        document: impl FnOnce(&EntityUrls) -> T,
    ) -> Discovered<T> {
        let urls =
            EntityUrls::of_entity(&self.world.publisher, &found.tenant.name, &found.entity.name);
        let is_public = found.settings.public && found.settings.gates.is_none();
        Discovered { document: document(&urls), urls, is_public }
    }
}
