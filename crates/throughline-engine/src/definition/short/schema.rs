//! The short form's JSON Schema: `schema.yaml`, with a case for each step type from its descriptor.

use throughline_json::{Object, Value, json};

use crate::steps::TYPES;
use crate::steps::api::{Key, StepType};
use crate::syntax::{Report, source};

/// For editors. It knows keys and types, and leaves all else to [`load`](crate::definition::load).
pub fn editor_schema() -> Value {
    let mut schema = parse(include_str!("schema.yaml"));
    let step = &mut schema["definitions"]["step"];
    let common = step["allOf"].as_object().cloned().unwrap_or_default();
    step["allOf"] = TYPES.iter().map(|step_type| case(step_type, &common)).collect();
    step["properties"]["type"]["anyOf"][0]["enum"] = TYPES.iter().map(StepType::name).collect();
    schema
}

fn case(step_type: &StepType, common: &Object) -> Value {
    let own = || step_type.keys.iter().filter_map(|key| Some((key.short?, key)));
    let mut properties = common.clone();
    properties.extend(own().map(|(name, key)| (name, property(key))));
    let mut then = json!({"description": step_type.description, "additionalProperties": false, "properties": properties});
    let required = Vec::from_iter(own().filter(|(_, key)| key.is_required).map(|(name, _)| name));
    if !required.is_empty() {
        then["required"] = required.into();
    }
    json!({"if": {"required": ["type"], "properties": {"type": {"const": step_type.name()}}}, "then": then})
}

fn property(key: &Key) -> Value {
    let mut schema = parse(&format!("{{{}}}", key.schema));
    if let Some(description) = key.description {
        schema["description"] = description.into();
    }
    schema
}

fn parse(yaml: &str) -> Value {
    source::parse(yaml, &Report::default()).map(|tree| tree.to_value()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::super::step::COMMON_KEYS;
    use super::*;

    #[test]
    fn the_schema_of_every_key_parses() {
        for key in TYPES.iter().flat_map(|step_type| step_type.keys) {
            assert!(parse(&format!("{{{}}}", key.schema)).is_object(), "{}", key.schema);
        }
    }

    #[test]
    fn it_describes_exactly_the_keys_that_every_step_has() {
        let schema = parse(include_str!("schema.yaml"));
        let common = schema["definitions"]["step"]["allOf"].as_object().unwrap();
        let mut described = Vec::from_iter(common.keys().map(|key| key.as_str()));
        let mut keys = COMMON_KEYS.to_vec();
        described.sort_unstable();
        keys.sort_unstable();
        assert_eq!(described, keys);
    }
}
