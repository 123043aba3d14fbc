//! What an operator says about an entity: any JSON object, of which only `event_types` is read.

use throughline_json::{self as json, Object, Value};
use throughline_protocol::pattern::Pattern;
use throughline_store::{EntitySettings, StoreError};

/// Anyone can have a public profile rendered and compressed, so it is kept small.
const MAX_BYTES: usize = 16 << 10;

pub(crate) struct Profile(Object);

impl Profile {
    pub fn check(members: Object) -> Result<Self, String> {
        json::storable_object_size(&members).map_err(|fault| format!("`profile` {fault}"))?;
        if json::to_text(&members).len() > MAX_BYTES {
            return Err(format!("`profile` may have at most {} KiB", MAX_BYTES >> 10));
        }
        let mistyped = || "`profile.event_types` must be an array of patterns".to_owned();
        if let Some(types) = members.get("event_types").filter(|types| !types.is_null()) {
            for pattern in types.as_array().ok_or_else(mistyped)? {
                Pattern::parse(pattern.as_str().ok_or_else(mistyped)?)
                    .map_err(|fault| format!("`profile.event_types`: {fault}"))?;
            }
        }
        Ok(Self(members))
    }

    pub fn stored(settings: &EntitySettings) -> Result<Self, StoreError> {
        json::from_str(settings.profile.as_deref().unwrap_or("{}"))
            .map(Self)
            .map_err(|error| StoreError::Damaged(format!("an entity's profile: {error}")))
    }

    pub fn members(&self) -> &Object {
        &self.0
    }

    /// The types that the operator says the entity publishes. They restrict nothing.
    pub fn event_types(&self) -> Vec<&str> {
        let types = self.0.get("event_types").and_then(Value::as_array);
        types.into_iter().flatten().filter_map(Value::as_str).collect()
    }
}
