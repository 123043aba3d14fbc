//! Entities, which are the sources of events. An admin manages their settings here, and
//! [`discovery`] shows them to EEP's clients.

pub mod discovery;
mod profile;
mod urls;

use std::sync::Arc;

use http::StatusCode;
use throughline_events::check_entity_name;
use throughline_events::gates::Gates;
use throughline_json::{self as json, Object};
use throughline_protocol::ApiError;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::publishing::{
    Entity, EntityPage, EntitySummary, GetEntitySettings, ListEntities, NewEntitySettings,
    PutEntity, Visibility,
};
use throughline_store::{EntitySettings, StoreError, Tenant, Write};

pub use self::urls::EntityUrls;
use crate::params::page_size;
use crate::{Caller, Input, Reply, Service};

impl Service {
    /// Profiles and gates can be large, so the list leaves them out.
    pub async fn list_entities(
        &self,
        caller: &Caller,
        page: &PageQuery,
    ) -> Result<EntityPage, ApiError> {
        caller.authorize::<ListEntities>()?;
        let (tenant, store) = (caller.tenant(), &self.world.store);
        let (cursors, limit) = (self.cursors(tenant, "/api/entities"), page_size(page, 100, 1000)?);
        let after: String = cursors.position(page)?.unwrap_or_default();
        let mut rows = store.entities(tenant, &after, limit + 1).await?;
        let next_cursor = cursors.end_page(&mut rows, limit, |entity| entity.name.clone());
        let mut entities = Vec::new();
        for entity in rows {
            let settings = store.entity_settings(tenant, entity.key).await?;
            entities.push(self.entity_summary(tenant, &entity.name, &settings));
        }
        Ok(EntityPage { entities, next_cursor })
    }

    pub async fn get_entity(&self, caller: &Caller, name: &str) -> Result<Entity, ApiError> {
        caller.authorize::<GetEntitySettings>()?;
        let (tenant, store) = (caller.tenant(), &self.world.store);
        let entity = store.entity(tenant, name).await?.ok_or_else(|| {
            ApiError::not_found("no entity has that name; `GET /api/entities` lists them")
        })?;
        let settings = store.entity_settings(tenant, entity.key).await?;
        Ok(self.entity_view(tenant, name, &settings)?)
    }

    /// Leaving a member out never widens access: the entity is public only if this request says so,
    /// and its gates stay unless this request names them.
    pub async fn put_entity(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        input: Input<'_, NewEntitySettings>,
    ) -> Result<Reply<Entity>, ApiError> {
        caller.authorize::<PutEntity>()?;
        check_entity_name(name).map_err(|error| ApiError::invalid_field("name", error.message))?;
        let (operation, name) = (caller.operation("putEntity", name), name.to_owned());
        self.idempotent(operation, input, async move |body, guard| {
            let (tenant, store) = (&guard.tenant, &guard.service.world.store);
            let request: NewEntitySettings = body.parse().await?;
            let keeps_gates = request.gates.is_none();
            let mut settings = check_settings(request)?;
            let existing = store.entity(tenant, &name).await?;
            if let Some(entity) = existing.as_ref().filter(|_| keeps_gates) {
                settings.gates = store.entity_settings(tenant, entity.key).await?.gates.clone();
            }
            let status = if existing.is_some() { StatusCode::OK } else { StatusCode::CREATED };
            let reply = Reply::json(status, &guard.service.entity_view(tenant, &name, &settings)?);
            guard.commit(Write::PutEntity { name, settings, keeps_gates }, &reply).await?;
            Ok(reply)
        })
        .await
    }

    fn entity_summary(
        &self,
        tenant: &Tenant,
        name: &str,
        settings: &EntitySettings,
    ) -> EntitySummary {
        let visibility =
            |is_public| if is_public { Visibility::Public } else { Visibility::Private };
        EntitySummary {
            name: name.to_owned(),
            did: self.world.publisher.entity_did(&tenant.name, name),
            url: self.world.publisher.entity_url(&tenant.name, name),
            visibility: visibility(settings.public),
            chat: visibility(settings.public_chat),
            gated: settings.gates.is_some(),
        }
    }

    fn entity_view(
        &self,
        tenant: &Tenant,
        name: &str,
        settings: &EntitySettings,
    ) -> Result<Entity, StoreError> {
        Ok(Entity {
            summary: self.entity_summary(tenant, name, settings),
            profile: stored_object("profile", settings.profile.as_deref())?,
            gates: stored_object("gates", settings.gates.as_deref())?,
        })
    }
}

fn check_settings(request: NewEntitySettings) -> Result<EntitySettings, ApiError> {
    let is_public = |visibility| visibility == Some(Visibility::Public);
    let (public, public_chat) = (is_public(request.visibility), is_public(request.chat));
    if public_chat && !public {
        return Err(ApiError::invalid_field("chat", "only a public entity's `chat` can be public"));
    }
    let profile = request.profile.as_ref().map(profile::encode).transpose();
    let profile = profile.map_err(|problem| ApiError::invalid_field("profile", problem))?;
    let gates = request.gates.flatten();
    if let Some(gates) = &gates {
        Gates::parse(gates).map_err(|problem| ApiError::invalid_field("gates", problem))?;
    }
    Ok(EntitySettings { public, public_chat, profile, gates: gates.as_ref().map(json::to_text) })
}

/// Parses the setting `name`, which is stored as JSON text.
fn stored_object(name: &str, text: Option<&str>) -> Result<Option<Object>, StoreError> {
    let parsed = text.map(json::from_str).transpose();
    parsed.map_err(|error| StoreError::Damaged(format!("an entity's {name}: {error}")))
}
