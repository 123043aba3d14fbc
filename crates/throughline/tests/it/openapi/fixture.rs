//! The fixture of the isolation tests: an owner's resources, and keys that must not reach them.

use std::collections::BTreeMap;

use super::resources::{PRIVATE, Request, Resources};
use super::{Operation, operations};
use crate::support::*;

/// Added to a token, so that its signature fails.
pub const FORGED: &str = "forged";

pub struct Fixture {
    pub host: Host,
    pub resources: Resources,
    pub operations: Vec<Operation>,
}

impl Fixture {
    pub fn new() -> Self {
        // The walks forge tokens by the dozen, and expect each to be refused for what it is.
        let flags = ["--allow-egress", "127.0.0.1/32", "--test-mode", "--guess-limit", "100000"];
        let host = Host::with_flags(&flags);
        // The first list stores the conformance workflows, which would otherwise change a later view.
        host.get("/api/workflows").is(200);
        Self { resources: Resources::of(&host, 0), operations: operations(&host), host }
    }

    /// A key of the owner's name in the owner's tenant, and its id.
    pub fn key_with_owners_name(&self, mut terms: Value) -> (Client, String) {
        terms["name"] = "admin".into();
        let made = self.host.post("/api/keys", terms).is(201);
        (self.host.with_api_key(text(&made["key"])), text(&made["id"]).to_owned())
    }

    /// A key that is confined to the entity `elsewhere`, with every scope that such a key can have.
    pub fn confined(&self) -> Client {
        self.host.put("/api/entities/elsewhere", "").is(201);
        self.key_with_owners_name(json!({"sources": ["elsewhere"]})).0
    }

    /// For each of the operations' missing scope sets, a key with every other scope.
    pub fn keys_with_missing_scopes(&self) -> BTreeMap<Vec<String>, Client> {
        let (all, mut keys) = (self.scopes(), BTreeMap::new());
        for lacking in self.operations.iter().flat_map(Operation::missing_scope_sets) {
            let scopes = Vec::from_iter(
                all.iter().filter(|scope| lacking.iter().all(|name| name != text(scope))),
            );
            keys.entry(lacking)
                .or_insert_with(|| self.key_with_owners_name(json!({"scopes": scopes})).0);
        }
        keys
    }

    /// Asserts that a reply shows none of the owner's names or data, but for those in the request.
    #[track_caller]
    pub fn assert_no_leak(&self, asked: &str, answer: &str) {
        for word in self.resources.names().filter(|name| !asked.contains(name)).chain([PRIVATE]) {
            assert!(!answer.contains(word), "`{word}` leaked from {asked}: {answer}");
        }
    }

    /// The owner's reply from every route that only reads, but for the metrics, which vary, and a
    /// trigger's counts of the requests that it refused.
    pub fn owners_view(&self) -> Vec<(String, String)> {
        let reads = self.operations.iter().filter(|operation| {
            operation.method == "GET"
                && !operation.grants.is_empty()
                && operation.id != "getMetrics"
        });
        let read = |operation| {
            let request = self.resources.requests(operation).swap_remove(0);
            let mut reply = send(&self.host, operation, &request).1;
            if operation.id == "listTriggers" {
                let mut list: Value = reply.parse().unwrap();
                list["triggers"][0]["counts"] = Value::Null;
                reply = list.to_string();
            }
            (request.path, reply)
        };
        reads.map(read).collect()
    }

    /// Every scope, as read from the owner's admin key.
    fn scopes(&self) -> Vec<Value> {
        items(&self.host.get("/api/keys?name=admin").is(200)["keys"][0]["scopes"]).to_vec()
    }
}

/// The status and the body. An open stream is left unread.
pub fn send(client: &Client, operation: &Operation, request: &Request) -> (u16, String) {
    let client = client.with("x-mac", &request.signature);
    let reply = match operation.is_stream().then(|| client.try_stream(&request.path)) {
        Some(Ok(_)) => return (200, String::new()),
        Some(Err(refusal)) => *refusal,
        None => client.send(&request.method, &request.path, &request.body),
    };
    (reply.status, reply.text)
}
