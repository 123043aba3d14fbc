//! Importing a chain from a pack.

use crate::support::*;

const PACK: &str = r#"{"name": "vendor.acme.shop", "kind": "workflow-chain", "chains": [
  {"chainId": "shop.review",
   "parameters": {"required": ["shop"], "properties": {"shop": {"type": "string"}, "limit": {"type": "number", "default": 100}}},
   "dag": {
     "nodes": [
       {"id": "large", "typeId": "core.flow.if@1.0.0", "config": {"predicate": {"path": "total", "op": "gt", "value": "{{params.limit}}"}}},
       {"id": "gate", "typeId": "core.chat.approvalGate", "config": {"title": "Large order at {{params.shop}}"}}],
     "edges": [{"from": "large.value", "to": "gate.artifact", "condition": {"type": "truthy", "left": "matched"}}]}},
  {"chainId": "shop.post", "dag": {"nodes": [{"id": "post", "typeId": "vendor.acme.chat.post"}]}}]}"#;

#[test]
fn a_put_takes_the_chain_and_its_parameters_from_the_query() {
    let host = Host::start();
    let path = |query: &str| format!("/api/workflows/review?chain=shop.{query}");
    host.put(&path("post"), PACK).invalid().saying("vendor.acme.chat.post");
    host.put(&path("review"), PACK).invalid().saying("`shop`");
    let once = host.keyed(&fresh_key());
    once.put(&path("review&params.shop=A%26B"), PACK).is(201);
    let lower = path("review&params.shop=A%26B&params.limit=10");
    once.put(&lower, PACK).refused(409, "idempotency_key_mismatch");
    assert_eq!(host.put(&lower, PACK).is(200)["revision"], 2);

    let run = host.start_run("review", json!({"total": 11})).suspended();
    assert_eq!(run.until("interrupt.requested")["data"]["title"], "Large order at A&B");
    host.restart();
    run.decide("gate", "reject").is(200);
    let outputs = run.outputs();
    assert_eq!(
        (&outputs["approved"], &outputs["artifact"]),
        (&json!(false), &json!({"total": 11}))
    );
}

#[test]
fn the_commands_take_them_as_flags() {
    let workspace = Workspace::new().with_file("shop.json", PACK);
    let refusal = workspace.run(&["validate", "shop.json", "--chain", "shop.post"]);
    assert_contains(refusal.failed(), "shop.json:9:");
    let chosen = ["run", "shop.json", "--json", "--chain", "shop.review", "--param", "shop=Acme"];
    let small = workspace.run(&[&chosen[..], &["--input", "total:=5"]].concat());
    assert_contains(small.succeeded(), r#""status":"completed""#);
}
