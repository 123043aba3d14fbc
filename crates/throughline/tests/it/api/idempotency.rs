//! `Idempotency-Key` on every route that changes something. Races are in `outcomes::same_key`.

use crate::sources::{ASLEEP, GATE, NOOP};
use crate::support::*;

/// The request takes effect once: a retry gets the same reply, even from a restarted host, and
/// another body under the key is refused. Returns the reply's body.
#[track_caller]
fn assert_idempotent(
    host: &Host,
    client: &Client,
    route: (&str, &str),
    body: Value,
    status: u16,
) -> Value {
    let (method, path) = route;
    let body = body.to_string();
    client.keyed("too-short").send(method, path, &body).refused(400, "idempotency_key_invalid");
    let client = client.keyed(&fresh_key());
    let first = client.send(method, path, &body);
    first.is(status);
    assert!(!first.is_replay());

    host.restart();
    let retry = client.send(method, path, &body);
    assert_eq!((retry.status, &retry.text, retry.is_replay()), (status, &first.text, true));
    client.send(method, path, r#"{"other": 1}"#).refused(409, "idempotency_key_mismatch");
    first.json()
}

#[test]
fn create_pause_resume_and_cancel() {
    let host = Host::start();
    host.register("test", ASLEEP);
    let created =
        assert_idempotent(&host, &host, ("POST", "/runs"), json!({"workflowId": "test"}), 201);
    let run = host.run_named(text(&created["runId"]));
    for (action, status) in [(":pause", 202), (":resume", 202), ("/cancel", 200)] {
        assert_idempotent(
            &host,
            &host,
            ("POST", &run.path(action)),
            json!({"reason": "because"}),
            status,
        );
    }
    for event_type in ["run.paused", "run.resumed", "run.cancelled"] {
        assert_eq!(count(&run.ended(), event_type), 1);
    }
    assert_eq!(host.run_ids(), [run.id]);
}

#[test]
fn bulk_cancel() {
    let host = Host::start();
    let body = json!({"runIds": [host.launch(ASLEEP, json!({})).id]});
    let reply = assert_idempotent(&host, &host, ("POST", "/runs:bulk-cancel"), body, 200);
    assert_eq!(reply["results"][0]["ok"], true);
}

#[test]
fn resolve_by_run_and_by_token() {
    let host = Host::start();
    let [by_run, by_token] = [(); 2].map(|()| host.launch(GATE, json!({})).suspended());
    let accept = json!({"resumeValue": {"action": "accept"}});
    assert_idempotent(
        &host,
        &host,
        ("POST", &by_run.path("/interrupts/gate")),
        accept.clone(),
        200,
    );
    assert_idempotent(&host, &host.anonymous(), ("POST", &by_token.link("")), accept, 200);
    assert_eq!([by_run.status(), by_token.status()], ["completed"; 2]);
}

#[test]
fn put_run_and_delete_a_workflow() {
    let (host, path) = (Host::start(), "/api/workflows/test");
    assert_idempotent(
        &host,
        &host,
        ("PUT", path),
        json!({"steps": {"only": {"type": "noop"}}}),
        201,
    );
    assert_idempotent(&host, &host, ("POST", "/api/workflows/test/run"), json!({}), 200);
    assert_eq!(host.run_ids().len(), 1);
    assert_idempotent(&host, &host, ("DELETE", path), json!({}), 204);
}

#[test]
fn create_and_revoke_a_key_whose_text_is_not_stored_with_the_reply() {
    let host = Host::start();
    let made = assert_idempotent(
        &host,
        &host,
        ("POST", "/api/keys"),
        json!({"name": "deploy", "role": "developer"}),
        201,
    );
    assert_eq!(items(&host.get("/api/keys?name=deploy").is(200)["keys"]).len(), 1);
    assert!(!host.database.holds(text(&made["key"])));
    assert_idempotent(
        &host,
        &host,
        ("DELETE", &format!("/api/keys/{}", text(&made["id"]))),
        json!({}),
        204,
    );
}

#[test]
fn a_key_belongs_to_one_tenant_and_one_operation() {
    let (host, key) = (Host::start(), fresh_key());
    let runs =
        [&*host, &host.tenant("other")].map(|client| client.keyed(&key).launch(ASLEEP, json!({})));
    for run in runs {
        let reply = run.cancel();
        assert_eq!((text(&reply.is(200)["runId"]), reply.is_replay()), (&*run.id, false));
    }
}

#[test]
fn a_reply_is_never_served_for_another_run_or_to_another_caller() {
    let host = Host::start();
    let [first, second] = [(); 2].map(|()| host.launch(ASLEEP, json!({})));
    let key = fresh_key();
    first.by(&host.keyed(&key)).cancel().is(200);
    second.by(&host.keyed(&key)).cancel().refused(409, "idempotency_key_mismatch");
    first.by(&host.person("another").keyed(&key)).cancel().refused(409, "idempotency_key_mismatch");
    assert_eq!(second.status(), "running");

    let respelled = first.path("/cancel").replace("~2F", "%2F");
    assert!(host.keyed(&key).send("POST", &respelled, " { } ").is_replay());
}

#[test]
fn a_final_refusal_is_stored_and_a_correctable_one_is_not() {
    let host = Host::start();
    let create = json!({"workflowId": "test"});
    let too_early = host.keyed(&fresh_key());
    too_early.post("/runs", create.clone()).refused(404, "not_found");
    host.register("test", NOOP);
    assert!(too_early.post("/runs", create.clone()).refused(404, "not_found").is_replay());

    let mended = host.keyed(&fresh_key());
    mended.post("/runs", json!({})).invalid();
    mended
        .post("/runs", json!({"workflowId": "test", "tenantId": "other"}))
        .refused(403, "forbidden");
    mended.anonymous().post("/runs", create.clone()).refused(401, "unauthenticated");
    let created = mended.post("/runs", create);
    assert_eq!((created.status, created.is_replay()), (201, false));
}

#[test]
fn a_get_ignores_the_key() {
    Host::start().keyed("too-short").get("/runs").is(200);
}
