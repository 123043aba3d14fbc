//! Builds the OpenAPI 3.1 document from route declarations. utoipa derives the schemas.

use throughline_json::{self as json, Object, Value, json};
use utoipa::openapi::RefOr;
use utoipa::openapi::path::ParameterIn;
use utoipa::openapi::schema::{ObjectBuilder, Schema, Type};
use utoipa::{IntoParams, ToSchema};

use super::{Auth, ErrorFormat, RouteInfo};
use crate::ApiError;

const INTRODUCTION: &str = "\
A durable workflow host (OpenWOP 2.0) and event publisher (EEP 0.1). This document has every
route but the pages under `/console`, which are for browsers.

The key decides the tenant. An operation's `security` lists the scopes that the key needs: all
of one entry, from any entry. A key that is confined to entities can use only `read:events`,
`read:subscriptions` and `write:subscriptions`.

In a request's body, null counts as absent unless a member says otherwise, and no body counts as
`{}`. A wrong method is `404`, like a wrong path. Every `GET` route takes `HEAD` too.
";

/// The operations that the document lists for a route that takes any method: the method, how its
/// id starts, and whether it has a body.
const ANY_METHOD: [(&str, &str, bool); 7] = [
    ("post", "postTo", true),
    ("put", "putTo", true),
    ("patch", "patchTo", true),
    ("get", "getFrom", false),
    ("delete", "deleteAt", false),
    ("head", "headOf", false),
    ("options", "optionsOf", false),
];

/// The document of a host at `base_url`. It fails if two different types have one name.
pub fn document(routes: &[&RouteInfo], base_url: &str) -> Result<Value, String> {
    let (mut paths, mut tags, mut schemas) = (json!({}), Object::new(), Schemas::default());
    for route in routes {
        let tag = tags.entry(route.group.tag.into()).or_insert(json!({"name": route.group.tag}));
        if !route.group.description.is_empty() {
            tag["description"] = text_of(route.group.description).into();
        }
        let mut operation = OperationBuilder::build(route, &mut schemas);
        if route.method != "ANY" {
            operation["operationId"] = (route.name[..1].to_lowercase() + &route.name[1..]).into();
            paths[route.path][route.method.to_lowercase().as_str()] = operation;
            continue;
        }
        for (method, verb, has_body) in ANY_METHOD {
            operation["operationId"] = format!("{verb}{}", route.name).into();
            if !has_body && let Some(members) = operation.as_object_mut() {
                members.remove("requestBody");
            }
            paths[route.path][method] = operation.clone();
        }
    }
    let responses = json!({
        "Refused": error_response(
            "A refusal in OpenWOP's envelope. Its code fixes the status",
            "application/json",
            schemas.reference::<ApiError>(),
        ),
        "RefusedByEep": error_response(
            "A refusal as an RFC 9457 problem",
            "application/problem+json",
            schemas.reference::<Problem>(),
        ),
    });
    Ok(json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Throughline",
            "version": env!("CARGO_PKG_VERSION"),
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
            "description": INTRODUCTION,
        },
        "servers": [{"url": base_url}],
        "tags": Value::from_iter(tags.values().cloned()),
        "paths": paths,
        "components": {
            "securitySchemes": {
                "apiKey": {"type": "http", "scheme": "bearer", "description": "An API key"},
                "apiKeyInQuery": {
                    "type": "apiKey",
                    "in": "query",
                    "name": "api_key",
                    "description": "The same key, for a browser's stream or socket, which can set no header",
                },
            },
            "responses": responses,
            "schemas": schemas.finish()?,
        },
    }))
}

fn error_response(description: &str, media_type: &str, schema: Value) -> Value {
    json!({
        "description": description,
        "headers": {"Retry-After": {
            "description": "Seconds to wait, when the same request may succeed later",
            "schema": {"type": "integer", "minimum": 1},
        }},
        "content": {media_type: {"schema": schema}},
    })
}

/// An RFC 9457 problem document. Some problems have further members.
#[derive(ToSchema)]
pub struct Problem {
    pub r#type: String,
    pub title: String,
    pub status: u16,
    pub detail: Option<String>,
    /// The problem's name in snake case.
    pub error: Option<String>,
    pub message: Option<String>,
    /// In a `410`: an id, or null.
    pub oldest_retained_event_id: Option<Value>,
}

/// One operation of the document, as [`routes!`](crate::routes) fills it in.
pub struct OperationBuilder<'a> {
    operation: Value,
    parameters: Vec<Value>,
    path: &'static str,
    schemas: &'a mut Schemas,
}

impl OperationBuilder<'_> {
    fn build(route: &RouteInfo, schemas: &mut Schemas) -> Value {
        let refusal = match route.group.errors {
            ErrorFormat::OpenWop => "#/components/responses/Refused",
            ErrorFormat::Eep => "#/components/responses/RefusedByEep",
        };
        let operation = json!({"tags": [route.group.tag], "security": security(route)});
        let mut builder =
            OperationBuilder { operation, parameters: Vec::new(), path: route.path, schemas };
        (route.describe)(&mut builder);
        let OperationBuilder { mut operation, parameters, .. } = builder;
        let rest = json!({"parameters": parameters, "responses": {"default": {"$ref": refusal}}});
        merge(&mut operation, rest);
        operation
    }

    /// The first paragraph of a doc comment is the summary, and the rest the description.
    pub fn prose(&mut self, doc: &[&str]) {
        let text = text_of(doc);
        let (summary, description) = text.split_once("\n\n").unwrap_or((&text, ""));
        self.operation["summary"] = summary.trim_end_matches('.').replace('\n', " ").into();
        if !description.is_empty() {
            self.operation["description"] = description.into();
        }
    }

    /// Describes the next placeholder of the path. These come before all other parameters.
    pub fn path_param<T: ToSchema>(&mut self) {
        let name = self.path.split(['{', '}']).nth(2 * self.parameters.len() + 1);
        let schema = json::to_value(&T::schema());
        self.parameters
            .push(json!({"name": name, "in": "path", "required": true, "schema": schema}));
    }

    pub fn params<T: IntoParams>(&mut self) {
        for parameter in T::into_params(|| Some(ParameterIn::Query)) {
            let mut parameter = json::to_value(&parameter);
            remove_null(&mut parameter["schema"]);
            self.parameters.push(parameter);
        }
    }

    /// No body counts as `{}`, so one is required unless that fits the schema.
    pub fn body<T: ToSchema>(&mut self) {
        let schema = json::to_value(&T::schema());
        let is_required = schema.get("required").is_some() || schema.get("oneOf").is_some();
        let content = json!({"application/json": {"schema": self.schemas.reference::<T>()}});
        self.operation["requestBody"] = json!({"required": is_required, "content": content});
    }

    pub fn reply<T: ToSchema>(&mut self, status: u16, media_types: &[&str], description: &str) {
        let mut response = json!({"description": description});
        if let [media_type, ..] = *media_types {
            response["content"] = json!({media_type: {}});
        } else if matches!(status, 200..=202) {
            response["content"] =
                json!({"application/json": {"schema": self.schemas.reference::<T>()}});
        }
        self.operation["responses"][status.to_string().as_str()] = response;
    }

    pub fn merge(&mut self, part: Value) {
        merge(&mut self.operation, part);
    }
}

fn security(route: &RouteInfo) -> Value {
    let sets = if route.scopes.is_empty() { &[&[][..]] } else { route.scopes };
    let under = |scheme: &'static str| sets.iter().map(move |scopes| json!({scheme: scopes}));
    match route.auth {
        Auth::Public => json!([]),
        Auth::Optional => [json!({})].into_iter().chain(under("apiKey")).collect(),
        Auth::Key => under("apiKey").collect(),
        Auth::KeyOrQuery => under("apiKey").chain(under("apiKeyInQuery")).collect(),
    }
}

/// The named schemas that the operations refer to.
#[derive(Default)]
struct Schemas(Vec<(String, RefOr<Schema>)>);

impl Schemas {
    fn reference<T: ToSchema>(&mut self) -> Value {
        self.0.push((T::name().into(), T::schema()));
        T::schemas(&mut self.0);
        json!({"$ref": format!("#/components/schemas/{}", T::name())})
    }

    fn finish(mut self) -> Result<Object, String> {
        self.0.sort_by(|(a, _), (b, _)| a.cmp(b));
        self.0.dedup();
        let mut schemas = Object::new();
        for (name, schema) in self.0 {
            let mut schema = json::to_value(&schema);
            remove_null_from_optional_members(&mut schema);
            if schemas.insert(name.clone(), schema).is_some() {
                return Err(format!("two different schemas are named {name}"));
            }
        }
        Ok(schemas)
    }
}

/// utoipa lets every `Option` be null. Here a member that has no value is left out, unless it is
/// marked `#[schema(required)]`.
fn remove_null_from_optional_members(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(remove_null_from_optional_members),
        Value::Object(keywords) => {
            keywords.values_mut().for_each(remove_null_from_optional_members);
            let required = keywords.get("required").and_then(Value::as_array).cloned();
            let Some(Value::Object(members)) = keywords.get_mut("properties") else { return };
            for (name, member) in members.iter_mut() {
                if !required.iter().flatten().any(|required| required == name.as_str()) {
                    remove_null(member);
                }
            }
        }
        _ => {}
    }
}

fn remove_null(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let other_of = |pair: Option<&Value>, null: Value| match pair?.as_array()?.as_slice() {
        [one, other] | [other, one] if *one == null => Some(other.clone()),
        _ => None,
    };
    if let Some(kind) = other_of(keywords.get("type"), json!("null")) {
        keywords.insert("type", kind);
    } else if let Some(other) = other_of(keywords.get("oneOf"), json!({"type": "null"})) {
        keywords.shift_remove("oneOf");
        merge(schema, other);
    }
}

/// Lists are joined and objects merged. Any other value replaces what was there.
fn merge(whole: &mut Value, part: Value) {
    match (whole, part) {
        (Value::Array(whole), Value::Array(part)) => whole.extend(part),
        (Value::Object(whole), Value::Object(part)) => {
            for (key, value) in part {
                merge(whole.entry(key).or_insert(Value::Null), value);
            }
        }
        (whole, part) => *whole = part,
    }
}

fn text_of(doc: &[&str]) -> String {
    Vec::from_iter(doc.iter().map(|line| line.trim())).join("\n")
}

/// The schema of a [`wire_enum!`](crate::wire_enum).
pub fn string_enum(names: &[&str]) -> RefOr<Schema> {
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names.iter().copied())).into()
}

/// A schema that no derive can express, written as JSON.
pub fn schema_from(schema: &Value) -> RefOr<Schema> {
    json::from_value::<Schema>(schema).unwrap_or_default().into()
}
