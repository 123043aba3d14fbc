//! `GET /openapi.json`, joined on first use from the YAML files beside this one.
//!
//! Each file is a part of an OpenAPI 3.1 document, with three shorthands:
//!
//! - The text `$Name` refers to the component of that name, whatever its kind and file.
//! - `json: SCHEMA` in a response or a request's body stands for its `content`.
//! - What a file has under `each` is added to every operation in that file.
//!
//! Tests hold the document to the router, and take each route's scopes from it.

use std::collections::BTreeMap;

use throughline_json::{Value, json};
use throughline_protocol::api::openapi;
use throughline_protocol::api::operations::GetOpenApi;
use throughline_protocol::{ApiError, ErrorCode, Role, RunStatus, Scope};
use throughline_service::Reply;

use crate::routing::{Handled, RouteRequest};

const PARTS: &[&str] = &[include_str!("common.yaml")];

type Joined = Result<Value, String>;

pub(crate) async fn document(request: RouteRequest<GetOpenApi>) -> Handled<GetOpenApi> {
    let app = &request.app;
    let text = app.openapi.get_or_init(|| {
        let test_mode = app.service.settings.test_mode;
        let routes = Vec::from_iter(crate::routes::declarations(test_mode));
        let generated = openapi::document(&routes, app.world.publisher.base_url())?;
        let mut document = join(PARTS)?;
        for (name, _) in generated["components"]["schemas"].as_object().into_iter().flatten() {
            document["components"]["schemas"][name.as_str()] = Value::Null;
        }
        openapi::merge(&mut document, generated);
        let mut seen = std::collections::BTreeSet::new();
        if let Value::Array(tags) = &mut document["tags"] {
            tags.retain(|tag| seen.insert(tag["name"].to_string()));
        }
        Ok(document.to_string())
    });
    let text = text.clone().map_err(|fault| ApiError::new(ErrorCode::InternalError, fault))?;
    Ok(Reply::raw(axum::http::StatusCode::OK, text))
}

fn join(parts: &[&str]) -> Joined {
    let mut document = json!({});
    for part in parts {
        merge(&mut document, read(part)?)?;
    }
    let from_code = json!({
        "info": {"version": env!("CARGO_PKG_VERSION")},
        "components": {"schemas": {
            "ErrorCode": {"enum": ErrorCode::NAMES},
            "RunStatus": {"enum": RunStatus::NAMES},
            "Role": {"enum": Role::NAMES},
            "Scope": {"enum": Scope::NAMES},
        }},
    });
    merge(&mut document, from_code)?;
    let references = references(&document["components"])?;
    expand(&mut document, &references)?;
    Ok(document)
}

fn read(yaml: &str) -> Joined {
    let mut part: Value = serde_saphyr::from_str(yaml).map_err(|error| error.to_string())?;
    let Some(each) = part.as_object_mut().and_then(|part| part.shift_remove("each")) else {
        return Ok(part);
    };
    let operations = children(&mut part["paths"]).flat_map(children);
    for operation in operations.filter(|member| member.get("operationId").is_some()) {
        merge(operation, each.clone())?;
    }
    Ok(part)
}

/// Lists are joined and maps merged. No other value may be given twice.
fn merge(whole: &mut Value, part: Value) -> Result<(), String> {
    match (whole, part) {
        (whole @ Value::Null, part) => *whole = part,
        (Value::Array(whole), Value::Array(part)) => whole.extend(part),
        (Value::Object(whole), Value::Object(part)) => {
            for (key, value) in part {
                merge(whole.entry(key.clone()).or_insert(Value::Null), value)
                    .map_err(|fault| format!("{key}: {fault}"))?;
            }
        }
        _ => return Err("given twice".to_owned()),
    }
    Ok(())
}

/// Where each component is, by its name.
fn references(components: &Value) -> Result<BTreeMap<String, String>, String> {
    let mut references = BTreeMap::new();
    for (kind, members) in components.as_object().into_iter().flatten() {
        for (name, _) in members.as_object().into_iter().flatten() {
            if references.insert(name.to_string(), format!("#/components/{kind}/{name}")).is_some()
            {
                return Err(format!("two components are named {name}"));
            }
        }
    }
    Ok(references)
}

fn expand(value: &mut Value, references: &BTreeMap<String, String>) -> Result<(), String> {
    children(value).try_for_each(|child| expand(child, references))?;
    if let Some(name) = value.as_str().and_then(|text| text.strip_prefix('$')) {
        let generated = format!("#/components/schemas/{name}");
        let target = references.get(name).unwrap_or(&generated);
        *value = json!({"$ref": target});
    } else if let Some(schema) = value.as_object_mut().and_then(|map| map.shift_remove("json")) {
        value["content"] = json!({"application/json": {"schema": schema}});
    }
    Ok(())
}

fn children(value: &mut Value) -> Box<dyn Iterator<Item = &mut Value> + '_> {
    match value {
        Value::Array(items) => Box::new(items.iter_mut()),
        Value::Object(members) => Box::new(members.values_mut()),
        _ => Box::new(std::iter::empty()),
    }
}
