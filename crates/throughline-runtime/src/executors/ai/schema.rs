//! Providers hold a model to a subset of JSON Schema, and refuse a request that goes beyond it.

use throughline_json::{self as json, Object, Str, Value};

/// What both providers enforce. The value of each is plain data.
const PLAIN: [&str; 7] = ["type", "enum", "const", "required", "title", "description", "$ref"];

/// Keywords whose value maps names to schemas.
const NAMED: [&str; 3] = ["properties", "$defs", "definitions"];

/// Whether OpenAI can enforce the schema as it stands. If not, it takes it as guidance.
pub(super) fn is_strict(schema: &Value) -> bool {
    schema["type"] == "object" && is_closed(schema)
}

/// Every object requires all its members, and allows no others.
fn is_closed(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return false };
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let is_whole = || {
        schema["additionalProperties"] == false
            && schema["properties"]
                .as_object()
                .is_some_and(|members| members.keys().all(|m| required.iter().any(|r| r == m)))
    };
    let is_known = |(keyword, value): (&Str, &Value)| match (keyword.as_str(), value) {
        (name, Value::Object(map)) if NAMED.contains(&name) => map.values().all(is_closed),
        ("anyOf", Value::Array(choices)) => choices.iter().all(is_closed),
        ("items", item) => is_closed(item),
        ("additionalProperties", Value::Bool(false)) => true,
        (name, _) => PLAIN.contains(&name),
    };
    let is_typed = ["type", "anyOf"].iter().any(|name| keywords.contains_key(name))
        || (keywords.len() == 1 && keywords.contains_key("$ref"));
    is_typed
        && (!allows(schema, "object") || is_whole())
        && (!allows(schema, "array") || keywords.contains_key("items"))
        && keywords.iter().all(is_known)
}

/// The schema as Anthropic takes it: objects are closed, and the rules that it cannot enforce go
/// into descriptions, where the model reads them.
pub(super) fn narrowed(schema: &Value) -> Value {
    let Some(keywords) = schema.as_object() else { return schema.clone() };
    let (mut kept, mut advice) = (Object::new(), Object::new());
    for (keyword, value) in keywords {
        let (keyword, value) = match (keyword.as_str(), value) {
            ("$schema" | "additionalProperties", _) => continue,
            (name, Value::Object(map)) if NAMED.contains(&name) => {
                (name, map.iter().map(|(key, inner)| (key.clone(), narrowed(inner))).collect())
            }
            ("anyOf" | "oneOf", Value::Array(all)) => ("anyOf", all.iter().map(narrowed).collect()),
            ("allOf", Value::Array(all)) => ("allOf", all.iter().map(narrowed).collect()),
            ("items", item) => ("items", narrowed(item)),
            (name, _) if PLAIN.contains(&name) => (name, value.clone()),
            _ => {
                advice.insert(keyword.clone(), value.clone());
                continue;
            }
        };
        kept.insert(keyword.to_owned(), value);
    }
    if allows(schema, "object") {
        kept.entry("properties".into()).or_insert(Object::new().into());
        kept.insert("additionalProperties".to_owned(), false.into());
    }
    if !advice.is_empty() {
        let own = schema["description"].as_str().unwrap_or_default();
        let description = format!("{own}\n\n{}", json::to_text(&advice));
        kept.insert("description".to_owned(), description.trim_start().into());
    }
    kept.into()
}

fn allows(schema: &Value, kind: &str) -> bool {
    let types = &schema["type"];
    types == kind || types.as_array().is_some_and(|types| types.iter().any(|one| one == kind))
}
