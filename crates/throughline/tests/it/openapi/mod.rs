//! The served OpenAPI document, and the tests that walk every route in it.

mod console;
mod fixture;
mod isolation;
mod resources;
mod router;

use crate::support::*;

const OPEN_TO_CONFINED_KEYS: [&str; 3] =
    ["read:events", "read:subscriptions", "write:subscriptions"];

/// One method of one path.
struct Operation {
    id: String,
    method: String,
    /// Such as `/runs/{runId}`.
    template: String,
    /// The names of the query's parameters, and whether each is required.
    query: Vec<(String, bool)>,
    /// The sets of scopes of which a key needs one. An empty set needs no key.
    grants: Vec<Vec<String>>,
    described: Value,
}

impl Operation {
    fn is_stream(&self) -> bool {
        self.described["responses"]["200"]["content"].get("text/event-stream").is_some()
    }

    fn needs_key(&self) -> bool {
        !self.grants.is_empty() && self.grants.iter().all(|scopes| !scopes.is_empty())
    }

    fn is_open_to_confined_keys(&self) -> bool {
        let is_open = |scope: &String| OPEN_TO_CONFINED_KEYS.contains(&scope.as_str());
        self.grants.iter().any(|scopes| scopes.iter().all(is_open))
    }

    /// Each way to take one scope out of every set that would do.
    fn missing_scope_sets(&self) -> Vec<Vec<String>> {
        let mut ways = vec![Vec::new()];
        for scopes in self.grants.iter().filter(|scopes| !scopes.is_empty()) {
            let longer = ways.iter().flat_map(|way| {
                scopes
                    .iter()
                    .map(move |scope| [way.as_slice(), std::slice::from_ref(scope)].concat())
            });
            ways = longer.collect();
        }
        ways
    }
}

fn operations(host: &Client) -> Vec<Operation> {
    let document = host.anonymous().get("/openapi.json").is(200);
    let mut operations = Vec::new();
    for (template, item) in document["paths"].as_object().unwrap() {
        let is_method = |(key, _): &(&throughline_json::Str, _)| {
            !["parameters", "description"].contains(&key.as_str())
        };
        for (method, described) in item.as_object().unwrap().iter().filter(is_method) {
            let parameters = [item, described].into_iter();
            let query = parameters
                .flat_map(|holder| holder["parameters"].as_array().into_iter().flatten())
                .map(|given| match given["$ref"].as_str() {
                    Some(reference) => document.pointer(&reference[1..]).unwrap(),
                    None => given,
                })
                .filter(|parameter| parameter["in"] == "query")
                .map(|found| (text(&found["name"]).to_owned(), found["required"] == true));
            let scopes = |grant: &Value| {
                let lists = grant.as_object().unwrap().values().flat_map(items);
                lists.map(|scope| text(scope).to_owned()).collect()
            };
            operations.push(Operation {
                id: text(&described["operationId"]).to_owned(),
                method: method.to_uppercase().into(),
                template: template.to_string(),
                query: query.collect(),
                grants: items(&described["security"]).iter().map(scopes).collect(),
                described: described.clone(),
            });
        }
    }
    operations
}

#[test]
fn each_operation_has_its_own_id_a_summary_and_the_envelope_of_its_refusals() {
    let operations = operations(&Host::in_test_mode());
    for Operation { id, described, .. } in &operations {
        assert_eq!(operations.iter().filter(|other| other.id == *id).count(), 1, "{id}");
        assert!(described["summary"].is_string(), "{id}");
        assert_contains(text(&described["responses"]["default"]["$ref"]), "/responses/Refused");
    }
}

#[test]
fn the_document_names_the_public_url_as_its_server() {
    let host = Host::with_flags(&["--public-url", "https://flows.example/base"]);
    let document = host.anonymous().get("/openapi.json").is(200);
    assert_eq!(document["openapi"], "3.1.0");
    assert_eq!(document["servers"], json!([{"url": "https://flows.example/base"}]));
}
