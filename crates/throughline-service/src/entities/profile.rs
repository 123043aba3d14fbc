//! An entity's profile: any JSON object, of which the host reads only `event_types`.

use throughline_json::{self as json, Object, Value};
use throughline_protocol::pattern::Pattern;

/// Anyone can make the host render and compress a public profile, so it is kept small.
const MAX_BYTES: usize = 16 << 10;

/// Checks a new profile, and returns the text to store.
pub(super) fn encode(profile: &Object) -> Result<String, String> {
    json::storable_object_size(profile).map_err(|problem| format!("`profile` {problem}"))?;
    let text = json::to_text(profile);
    if text.len() > MAX_BYTES {
        return Err(format!("`profile` may have at most {} KiB", MAX_BYTES >> 10));
    }
    let mistyped = || "`profile.event_types` must be an array of patterns".to_owned();
    if let Some(types) = profile.get("event_types").filter(|types| !types.is_null()) {
        for pattern in types.as_array().ok_or_else(mistyped)? {
            Pattern::parse(pattern.as_str().ok_or_else(mistyped)?)
                .map_err(|problem| format!("`profile.event_types`: {problem}"))?;
        }
    }
    Ok(text)
}

/// The types that the profile says the entity publishes. They restrict nothing.
pub(super) fn event_types(profile: &Object) -> Vec<String> {
    let types = profile.get("event_types").and_then(Value::as_array);
    types.into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
}
