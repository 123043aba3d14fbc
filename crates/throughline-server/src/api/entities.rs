//! The entities of the caller's tenant: each one's profile, visibility and gates.

use axum::http::StatusCode;
use throughline_events::check_entity_name;
use throughline_events::gates::Gates;
use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ApiError, Scope};
use throughline_service::Service;
use throughline_store::{EntitySettings, StoreError, Tenant, Write};

use crate::cursor::page_body;
use crate::eep::Profile;
use crate::fields::Fields;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

/// Profiles and gates can be large, so a page leaves them out.
pub(super) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::Admin).await?;
    let (tenant, store) = (caller.tenant(), &request.app.world.store);
    let (cursors, limit) = (request.cursors(tenant), request.page_size(100, 1000)?);
    let after: String = cursors.position(&request.page())?.unwrap_or_default();
    let mut entities = store.entities(tenant, &after, limit + 1).await?;
    let next = cursors.end_page(&mut entities, limit, |entity| entity.name.clone());
    let mut items = Vec::new();
    for entity in entities {
        let settings = store.entity_settings(tenant, entity.key).await?;
        items.push(summary(&request.app, tenant, &entity.name, &settings).to_string());
    }
    Ok(Reply::raw(StatusCode::OK, page_body("entities", items, next)))
}

pub(super) async fn show(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::Admin).await?;
    let (tenant, name, store) = (caller.tenant(), request.segment(2), &request.app.world.store);
    let entity = store.entity(tenant, &name).await?.ok_or_else(|| {
        ApiError::not_found("no entity has that name; `GET /api/entities` lists them")
    })?;
    let settings = store.entity_settings(tenant, entity.key).await?;
    Ok(Reply::ok(&describe(&request.app, tenant, &name, &settings)?))
}

/// Leaving something out never opens an entity: it is public only if its last `PUT` said so, and
/// its gates stay unless the body names them.
pub(super) async fn replace(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::Admin).await?;
    let target = request.segment(2);
    check_entity_name(&target).map_err(|error| ApiError::invalid_field("name", error.message))?;
    let name = target.clone();
    let reply =
        request.once(caller.operation("putEntity", &target), async move |payload, guard| {
            let (app, tenant) = (&guard.service, &guard.tenant);
            let body = payload.json().await?;
            let keeps_gates = body.get("gates").is_none();
            let mut settings = settings(body)?;
            let known = app.world.store.entity(tenant, &name).await?;
            if let Some(entity) = known.as_ref().filter(|_| keeps_gates) {
                settings.gates =
                    app.world.store.entity_settings(tenant, entity.key).await?.gates.clone();
            }
            let status = if known.is_some() { StatusCode::OK } else { StatusCode::CREATED };
            let reply = Reply::json(status, &describe(app, tenant, &name, &settings)?);
            guard.commit(Write::PutEntity { name, settings, keeps_gates }, &reply).await?;
            Ok(reply)
        });
    Ok(reply.await?)
}

fn settings(body: Value) -> Result<EntitySettings, ApiError> {
    let mut fields = Fields::closed(body, &["profile", "visibility", "chat", "gates"])?;
    let mut is_public = |name| match fields.optional::<String>(name)?.as_deref() {
        None | Some("private") => Ok(false),
        Some("public") => Ok(true),
        Some(_) => {
            Err(ApiError::invalid_field(name, format!("`{name}` must be `private` or `public`")))
        }
    };
    let (public, public_chat) = (is_public("visibility")?, is_public("chat")?);
    if public_chat && !public {
        return Err(ApiError::invalid_field("chat", "only a public entity's `chat` can be public"));
    }
    let profile = fields.optional::<Object>("profile")?.map(Profile::check).transpose();
    let profile = profile.map_err(|fault| ApiError::invalid_field("profile", fault))?;
    let gates = fields.optional::<Value>("gates")?;
    if let Some(gates) = &gates {
        Gates::parse(gates).map_err(|fault| ApiError::invalid_field("gates", fault))?;
    }
    Ok(EntitySettings {
        public,
        public_chat,
        profile: profile.map(|profile| json::to_text(profile.members())),
        gates: gates.as_ref().map(json::to_text),
    })
}

fn summary(app: &Service, tenant: &Tenant, name: &str, settings: &EntitySettings) -> Value {
    let publisher = &app.world.publisher;
    let reach = |is_public| if is_public { "public" } else { "private" };
    json!({
        "name": name,
        "did": publisher.entity_did(&tenant.name, name),
        "url": publisher.entity_url(&tenant.name, name),
        "visibility": reach(settings.public),
        "chat": reach(settings.public_chat),
        "gated": settings.gates.is_some(),
    })
}

/// The gates are shown as they were saved, with their issuers and allowlists.
fn describe(
    app: &Service,
    tenant: &Tenant,
    name: &str,
    settings: &EntitySettings,
) -> Result<Value, StoreError> {
    let mut described = summary(app, tenant, name, settings);
    for (key, text) in [("profile", &settings.profile), ("gates", &settings.gates)] {
        described[key] = json::from_str(text.as_deref().unwrap_or("null"))
            .map_err(|error| StoreError::Damaged(format!("an entity's {key}: {error}")))?;
    }
    Ok(described)
}
