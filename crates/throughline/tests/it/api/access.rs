//! Keys, scopes and tenants.

use crate::sources::{GATE, NOOP};
use crate::support::*;

const SCOPES: [&str; 8] = [
    "manifest:read",
    "runs:create",
    "runs:read",
    "runs:cancel",
    "approvals:respond",
    "read:events",
    "workflows:write",
    "admin",
];

/// Each route under a run: its method, the rest of its path, and its scope.
const RUN_ROUTES: [(&str, &str, &str); 7] = [
    ("GET", "", "runs:read"),
    ("GET", "/events?streamMode=messages", "runs:read"),
    ("GET", "/events/poll", "runs:read"),
    ("POST", "/cancel", "runs:cancel"),
    ("POST", ":pause", "runs:cancel"),
    ("POST", ":resume", "runs:cancel"),
    ("POST", "/interrupts/gate", "approvals:respond"),
];

const OTHER_ROUTES: [(&str, &str, &str); 12] = [
    ("GET", "/workflows/test", "manifest:read"),
    ("POST", "/runs", "runs:create"),
    ("GET", "/runs", "runs:read"),
    ("POST", "/runs:bulk-cancel", "runs:cancel"),
    ("GET", "/api/workflows", "manifest:read"),
    ("GET", "/api/workflows/test", "manifest:read"),
    ("PUT", "/api/workflows/other", "workflows:write"),
    ("DELETE", "/api/workflows/other", "workflows:write"),
    ("GET", "/api/keys", "admin"),
    ("POST", "/api/keys", "admin"),
    ("DELETE", "/api/keys/none", "admin"),
    ("GET", "/eep/events", "read:events"),
];

#[test]
fn each_route_needs_a_key_with_its_own_scope_and_no_other_will_do() {
    let host = Host::start();
    let run = host.launch(NOOP, json!({}));
    let keys = SCOPES.map(|scope| (scope, host.key(&["--scopes", scope])));
    let under_run = RUN_ROUTES.map(|(method, rest, scope)| (method, run.path(rest), scope));
    let others = OTHER_ROUTES.map(|(method, path, scope)| (method, path.to_owned(), scope));
    for (method, path, needed) in under_run.into_iter().chain(others) {
        for stranger in [
            host.anonymous(),
            host.with_api_key("wrong"),
            host.with("authorization", Host::ADMIN_KEY),
        ] {
            stranger.send(method, &path, "").is(401);
        }
        for (scope, key) in &keys {
            let status = key.send(method, &path, "").status;
            assert_eq!(status == 403, *scope != needed, "{method} {path} with {scope}: {status}");
        }
    }
}

#[test]
fn the_waiting_route_needs_to_create_and_to_read() {
    let host = Host::start();
    host.register("test", NOOP);
    let run = |scopes| host.key(&["--scopes", scopes]).post("/api/workflows/test/run", json!({}));
    run("runs:create").refused(403, "forbidden").saying("runs:read");
    run("runs:read").refused(403, "forbidden").saying("runs:create");
    assert_eq!(host.run_ids().len(), 0);
    run("runs:create,runs:read").is(200);
}

#[test]
fn a_tenant_sees_nothing_of_another() {
    let host = Host::start();
    let (run, other) = (host.launch(GATE, json!({})).suspended(), host.tenant("other"));
    for (method, rest, _) in RUN_ROUTES {
        let [real, unreal] =
            [&run, &run.with_unknown_id()].map(|run| other.send(method, &run.path(rest), ""));
        assert_eq!(real.refused(403, "id_tenant_mismatch").text, unreal.text);
        let relabelled = run.path(rest).replace("default", "other");
        other.send(method, &relabelled, "").refused(404, "not_found");
    }
    for (path, list) in
        [("/runs", "runs"), ("/api/workflows", "workflows"), ("/eep/events", "events")]
    {
        assert_eq!(other.get(path).is(200), json!({list: []}));
    }
    other.get("/workflows/test").refused(404, "not_found");
    other.delete("/api/workflows/test").refused(404, "not_found");
    let admin = host.get("/api/keys").is(200)["keys"][0]["id"].take();
    other.delete(&format!("/api/keys/{}", text(&admin))).refused(404, "not_found");

    assert_eq!(other.launch(NOOP, json!({})).outputs(), json!({}));
    assert_eq!(host.start_run("test", json!({})).suspended().status(), "waiting-approval");
}

#[test]
fn a_revoked_key_fails_from_its_next_request_and_its_streams_get_nothing_more() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let made = host.post("/api/keys", json!({"name": "reader", "scopes": ["runs:read"]})).is(201);
    let reader = run.by(&host.with_api_key(text(&made["key"])));
    let mut stream = reader.stream("");
    stream.until("node.suspended");

    host.delete(&format!("/api/keys/{}", text(&made["id"]))).is(204);
    reader.get("").refused(401, "credential_revoked");
    run.decide("gate", "accept").is(200);
    assert_eq!(stream.rest(), []);
    host.restart();
    reader.get("").refused(401, "credential_revoked");
}

#[test]
fn an_expired_key_is_refused() {
    let host = Host::start();
    host.key(&["--expires-in", "0s"])
        .get("/runs")
        .refused(401, "unauthenticated")
        .saying("expired");
    host.key(&["--expires-in", "1h"]).get("/runs").is(200);
}

#[test]
fn no_key_is_stored_listed_or_logged() {
    let host = Host::start();
    let by_command =
        host.command(&["keys", "create", "--name", "made-by-command", "--role", "viewer"]);
    let by_route = host.post("/api/keys", json!({"role": "viewer"})).is(201);
    let idempotency_key = fresh_key();
    host.keyed(&idempotency_key).launch(NOOP, json!({}));
    let listed = host.get("/api/keys").text;
    assert_contains(&listed, "made-by-command");
    let output = host.stop();

    assert!(host.database.holds("made-by-command"));
    for key in
        [Host::ADMIN_KEY, by_command.succeeded().trim(), text(&by_route["key"]), &idempotency_key]
    {
        assert!(!host.database.holds(key), "{key} is stored");
        assert!(![&listed, &output.stdout, &output.stderr].iter().any(|text| text.contains(key)));
    }
}
