//! Finds the entity that a request names, if the request may know that it exists.

use std::sync::Arc;

use throughline_events::gates::{Denial, Gates, Requester};
use throughline_events::{is_exempt_from_gates, reaches, stored_gates};
use throughline_protocol::{ApiError, Scope};
use throughline_store::{ApiKey, Entity, EntitySettings, StoreError, Tenant};

use super::card::Card;
use super::{PRIVATE, PUBLIC};
use crate::request::ApiRequest;

pub(super) struct Found {
    pub tenant: Tenant,
    pub entity: Entity,
    pub settings: Arc<EntitySettings>,
    /// The request's key. One that does not reach the entity counts as none.
    key: Option<Arc<ApiKey>>,
}

impl Found {
    /// For the routes under `/u/{tenant}/{name}`.
    pub async fn in_path(request: &ApiRequest) -> Result<Self, ApiError> {
        let key = optional_key(request).await?;
        Self::find(request, key, (request.segment(1), request.segment(2)), &[Scope::ReadEvents])
            .await
    }

    /// `source` is a DID, a URL or a name in the key's tenant. The key needs one of `doors`.
    pub async fn named(
        request: &ApiRequest,
        source: &str,
        doors: &[Scope],
    ) -> Result<Self, ApiError> {
        let key = optional_key(request).await?;
        let own_tenant = key.as_ref().map_or("", |key| &key.tenant.name);
        let place = request.app.world.publisher.locate(own_tenant, source).ok_or_else(unknown)?;
        Self::find(request, key, place, doors).await
    }

    async fn find(
        request: &ApiRequest,
        key: Option<Arc<ApiKey>>,
        (tenant, name): (String, String),
        doors: &[Scope],
    ) -> Result<Self, ApiError> {
        let store = &request.app.world.store;
        let tenant = store.tenant(&tenant).await?.ok_or_else(unknown)?;
        let entity = store.entity(&tenant, &name).await?.ok_or_else(unknown)?;
        let settings = store.entity_settings(&tenant, entity.key).await?;
        let key = key.filter(|key| {
            doors.iter().any(|surface| key.may(*surface))
                && reaches(key, &tenant, &entity, &settings)
        });
        match settings.public || key.is_some() {
            true => Ok(Self { tenant, entity, settings, key }),
            false => Err(unknown()),
        }
    }

    pub fn card<'a>(&self, request: &'a ApiRequest) -> Card<'a> {
        Card::of_entity(&request.app.world.publisher, &self.tenant.name, &self.entity.name)
    }

    pub fn cache_control(&self) -> &'static str {
        if self.settings.public && self.settings.gates.is_none() { PUBLIC } else { PRIVATE }
    }

    pub fn gates(&self) -> Result<Option<Gates>, StoreError> {
        self.settings.gates.as_deref().map(stored_gates).transpose()
    }

    /// Why the entity's gates close `resource` to this request, if they do.
    pub fn deny(&self, request: &ApiRequest, resource: &str) -> Result<Option<Denial>, ApiError> {
        let (world, key, proofs) = (&request.app.world, self.key.as_deref(), request.proofs()?);
        if key.is_some_and(|key| is_exempt_from_gates(key, &self.tenant)) {
            return Ok(None);
        }
        let did = key.map(|key| world.publisher.key_did(&key.tenant.name, &key.name));
        let requester = Requester { did: did.as_deref(), proofs: &proofs };
        Ok(self.gates()?.and_then(|gates| gates.deny(&requester, resource, world.clock.now())))
    }
}

/// A key that is sent must be live, whatever it asks for.
async fn optional_key(request: &ApiRequest) -> Result<Option<Arc<ApiKey>>, ApiError> {
    match request.has_credential() {
        true => Ok(Some(request.authenticate().await?.key)),
        false => Ok(None),
    }
}

fn unknown() -> ApiError {
    ApiError::not_found("there is no such entity, or it is private and needs a key that reaches it")
}
