//! Publishing events, and the settings of the entities that they come from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use throughline_json::{Object, Value};
use utoipa::{IntoParams, ToSchema};

use super::subscriptions::Patch;
use super::{IdempotencyKey, Name, PageQuery, Source, nullable};
use crate::{ApiError, page, routes, wire_enum};

routes! {
    /// Events and the entities that they come from.
    group "Publishing", errors: OpenWop;

    /// Publish an event, or a batch that is stored whole or not at all.
    ///
    /// It takes CloudEvents too: structured, batched, or in binary mode, where `ce-` headers hold
    /// the attributes and the body is the data.
    PublishEvents: POST "/api/events" {
        auth: Key(EventsPublish),
        params: [PublishQuery, IdempotencyKey],
        body: NewEvents,
        reply: Published { 201: "The event's `id`, or a batch's `ids`" },
    }

    /// The tenant's entities, without their profiles and gates.
    ListEntities: GET "/api/entities" {
        auth: Key(Admin),
        params: [PageQuery],
        reply: EntityPage { 200: "A page of up to 1,000; 100 by default" },
    }

    /// An entity's profile, visibility and gates.
    GetEntitySettings: GET "/api/entities/{entity}" (name: Name) {
        auth: Key(Admin),
        reply: Entity { 200: "The entity" },
    }

    /// Replace an entity's settings. What the body leaves out is cleared, except gates.
    PutEntity: PUT "/api/entities/{entity}" (name: Name) {
        auth: Key(Admin),
        params: [IdempotencyKey],
        body: NewEntitySettings,
        reply: Entity { 200: "The entity existed", 201: "The entity is new" },
    }
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct PublishQuery {
    /// The entity that CloudEvents are published on, whatever their own `source`. Any other event
    /// must name the same entity itself.
    pub source: Option<String>,
}

/// An event or a batch, of up to 8 MiB in all.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum NewEvents {
    One(NewEvent),
    CloudEvent(NewCloudEvent),
    /// From 1 to 1,000 events. Each is checked on its own, so that an error can give its index.
    #[schema(value_type = Vec<BatchItem>)]
    Batch(Vec<Value>),
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum BatchItem {
    Event(NewEvent),
    CloudEvent(NewCloudEvent),
}

/// Its other attributes, such as `time` and extensions, are kept too, up to 8 KiB in all.
#[derive(Serialize, ToSchema)]
pub struct NewCloudEvent {
    #[schema(pattern = r"^1\.0$")]
    pub specversion: String,
    /// With `source`, the event's idempotency key.
    #[schema(min_length = 1, max_length = 256)]
    pub id: String,
    /// An entity, unless the query names one.
    pub source: String,
    #[schema(value_type = TypeName)]
    pub r#type: String,
    #[schema(max_length = 256)]
    pub subject: Option<String>,
    pub data: Option<Object>,
}

/// An event's type. `dev.openwop.*` and `com.eep.*` are the host's own.
#[derive(ToSchema)]
#[schema(
    max_length = 256,
    pattern = r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$",
    examples("com.example.invoice.paid")
)]
pub struct TypeName(pub String);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEvent {
    #[schema(value_type = Source)]
    pub source: String,
    #[schema(value_type = TypeName)]
    pub r#type: String,
    /// Up to 1 MiB.
    pub data: Option<Object>,
    #[schema(max_length = 256)]
    pub subject: Option<String>,
    /// For 25 hours, the same event under this key and source adds nothing.
    #[schema(max_length = 256)]
    pub idempotency_key: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Published {
    One { id: String },
    Batch { ids: Vec<String> },
}

impl Published {
    pub fn ids(&self) -> &[String] {
        match self {
            Self::One { id } => std::slice::from_ref(id),
            Self::Batch { ids } => ids,
        }
    }
}

const NOTHING_PUBLISHED: &str = "; nothing was published";

/// The error that refuses a batch because its event at `index` has `error`.
pub fn batch_error(error: ApiError, index: usize) -> ApiError {
    let message = format!("event {index}: {error}{NOTHING_PUBLISHED}");
    ApiError { message, ..error }.with("index", index)
}

/// The event's own message within that of a [`batch_error`].
pub fn event_message(batch_message: &str, index: usize) -> &str {
    let message = batch_message.strip_prefix(&format!("event {index}: ")).unwrap_or(batch_message);
    message.trim_end_matches(NOTHING_PUBLISHED)
}

wire_enum! {
    pub enum Visibility {
        Private = "private",
        Public = "public",
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEntitySettings {
    #[schema(default = "private")]
    pub visibility: Option<Visibility>,
    /// Whether other tenants take part in a public entity's chat.
    #[schema(default = "private")]
    pub chat: Option<Visibility>,
    /// Any object of up to 16 KiB. Its `event_types`, if it has them, are patterns.
    pub profile: Option<Object>,
    #[schema(value_type = Option<GatesOrNull>)]
    #[serde(default, deserialize_with = "nullable")]
    pub gates: Patch<Value>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EntitySummary {
    #[schema(value_type = Name)]
    pub name: String,
    pub did: String,
    pub url: String,
    pub visibility: Visibility,
    pub chat: Visibility,
    pub gated: bool,
}

page!(EntityPage { entities: [EntitySummary] });

#[derive(Serialize, ToSchema)]
pub struct Entity {
    #[serde(flatten)]
    pub summary: EntitySummary,
    #[schema(required)]
    pub profile: Option<Object>,
    /// As they were saved, with their issuers and allowlists.
    #[schema(required)]
    pub gates: Option<Object>,
}

/// Null removes the gates.
#[derive(ToSchema)]
pub struct GatesOrNull(pub Option<Gates>);

/// The tiers of access to an entity, and what each requires.
#[derive(ToSchema)]
#[schema(examples(json!({
    "default_tier": "open",
    "tiers": {"open": {"requirements": [], "access": ["profile.*", "events.*"]}},
})))]
pub struct Gates {
    pub default_tier: String,
    #[schema(pattern = "^(restrict|default)$")]
    pub fallback_behavior: Option<String>,
    /// Each issuer's public JWK or JWK set.
    pub issuers: Option<Object>,
    pub tiers: BTreeMap<String, GateTier>,
}

#[derive(ToSchema)]
pub struct GateTier {
    pub requirements: Vec<GateRequirement>,
    pub access: Vec<String>,
}

#[derive(ToSchema)]
pub struct GateRequirement {
    #[schema(pattern = "^(allowlist|credential|combined)$")]
    pub r#type: String,
}
