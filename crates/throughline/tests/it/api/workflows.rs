//! `/api/workflows`: revisions, and the route that waits for a run.

use crate::sources::{CALL, GATE, NOOP, REFUND};
use crate::support::*;

const PATH: &str = "/api/workflows/test";

fn gated(version: u32) -> String {
    format!("{GATE}\noutputs: {{version: {version}}}")
}

#[test]
fn each_change_is_a_revision_and_the_same_file_again_is_none() {
    let host = Host::start();
    assert_eq!(host.put(PATH, &gated(1)).is(201), json!({"id": "test", "revision": 1}));
    assert_eq!(host.put(PATH, &gated(1)).is(200)["revision"], 1);
    assert_eq!(host.put(PATH, &gated(2)).is(200)["revision"], 2);
    assert_eq!(host.get(PATH).is(200)["source"], gated(2));
    assert_eq!(host.get(&format!("{PATH}?revision=1")).is(200)["source"], gated(1));
    host.get(&format!("{PATH}?revision=3")).refused(404, "not_found");
}

#[test]
fn concurrent_changes_each_get_a_revision_of_their_own() {
    let host = Host::start();
    let replies = concurrently(8, |version| host.put(PATH, &gated(version as u32)));
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 1);
    for (version, reply) in (0..).zip(replies) {
        let stored = host.get(&format!("{PATH}?revision={}", reply.json()["revision"])).is(200);
        assert_eq!(stored["source"], gated(version));
    }
}

#[test]
fn a_run_keeps_its_revision_through_a_change_a_delete_and_a_restart() {
    let host = Host::start();
    let [first, second] = [1, 2].map(|version| host.launch(&gated(version), json!({})));
    host.delete(PATH).is(204);
    for reply in
        [host.get(PATH), host.delete(PATH), host.post("/runs", json!({"workflowId": "test"}))]
    {
        reply.refused(404, "not_found");
    }
    assert_eq!(host.get("/api/workflows").is(200), json!({"workflows": []}));
    assert_eq!(host.put(PATH, &gated(3)).is(201)["revision"], 3);
    let third = host.start_run("test", json!({}));

    host.restart();
    for (version, run) in (1..).zip([first, second, third]) {
        run.decide("gate", "accept").is(200);
        assert_eq!(run.outputs(), json!({"version": version}));
    }
}

#[test]
fn a_short_form_is_served_as_an_openwop_definition_that_runs_the_same() {
    let (host, shop) = (Host::start(), Mock::start());
    host.register("refund", REFUND);
    let definition = host.get("/workflows/refund").is(200);
    let shape = "id*:text name*:text version*:text description:text nodes*:array edges*:array \
        triggers*:array variables*:array metadata*:object settings*:object";
    wire::check(&definition, shape);
    let type_ids: Vec<_> =
        items(&definition["nodes"]).iter().map(|node| text(&node["typeId"])).collect();
    assert_eq!(
        type_ids,
        ["core.openwop.http.fetch", "core.approvalGate", "core.openwop.http.fetch"]
    );

    let other = host.tenant("other");
    other.register("refund", &definition.to_string());
    assert_eq!(other.get("/workflows/refund").is(200), definition);
    shop.script(|_| Some(Answer::json(json!({"total": 5, "id": "re_1"}))));
    let run = other.start_run("refund", json!({"shop": shop.url, "order_id": "7"}));
    assert_eq!(run.outputs(), json!({"refund_id": "re_1"}));
}

#[test]
fn the_list_pages_in_the_order_of_ids() {
    let host = Host::start();
    for id in ["c", "a", "b"] {
        host.register(id, NOOP);
    }
    let ids = |page: &Value| {
        items(&page["workflows"]).iter().map(|item| item["id"].clone()).collect::<Vec<_>>()
    };
    let first = host.get("/api/workflows?limit=2").is(200);
    let second = host.get(&format!("/api/workflows?cursor={}", text(&first["nextCursor"]))).is(200);
    assert_eq!(ids(&first), ["a", "b"]);
    assert_eq!(ids(&second), ["c"]);
    assert_eq!(second.get("nextCursor"), None);
}

#[test]
fn the_waiting_route_answers_200_however_the_run_ended() {
    let (host, mock) = (Host::start(), Mock::start());
    host.register("test", &format!("{CALL}\noutputs: {{status: '{{{{ steps.call.status }}}}'}}"));
    let wait_while = |end: &dyn Fn(&Run)| {
        let waiting = host.begin(
            "POST",
            "/api/workflows/test/run",
            json!({"inputs": {"url": mock.url}}).to_string(),
        );
        let call = mock.next();
        let run = host.run_named(&host.run_ids()[0]);
        end(&run);
        call.answer(Answer::status(if host.run_ids().len() == 1 { 204 } else { 400 }));
        (waiting.reply().is(200), run)
    };
    let (reply, run) = wait_while(&|_| {});
    assert_eq!(reply, json!({"runId": run.id, "status": "completed", "outputs": {"status": 204}}));
    let (reply, run) = wait_while(&|_| {});
    assert_eq!(
        reply,
        json!({"runId": run.id, "status": "failed", "error": run.snapshot()["error"]})
    );
    let (reply, run) = wait_while(&|run| drop(run.cancel()));
    assert_eq!(reply, json!({"runId": run.id, "status": "cancelled"}));
}

#[test]
fn the_waiting_route_answers_202_while_the_run_goes_on_and_a_retry_waits_on_that_run() {
    let host = Host::start();
    host.register("test", &gated(1));
    let client = host.keyed(&fresh_key());
    let going_on = client.post("/api/workflows/test/run?timeout=10ms", json!({})).is(202);
    let run = host.run_named(text(&going_on["runId"]));
    assert_eq!(going_on, json!({"runId": run.id, "status": "waiting-approval"}));

    let retry = client.begin("POST", "/api/workflows/test/run?timeout=30", "{}");
    run.decide("gate", "accept").is(200);
    let ended = json!({"runId": run.id, "status": "completed", "outputs": {"version": 1}});
    assert_eq!(retry.reply().is(200), ended);
    assert_eq!(host.run_ids(), [run.id]);
}

#[test]
fn the_waiting_route_starts_nothing_on_a_bad_request() {
    let host = Host::start();
    host.register("test", NOOP);
    host.post("/api/workflows/test/run?timeout=soon", json!({})).invalid().saying("timeout");
    host.post("/api/workflows/test/run", json!({"input": {}})).invalid().saying("`inputs`");
    host.post("/api/workflows/tset/run", json!({})).refused(404, "not_found").saying("`test`");
    assert_eq!(host.run_ids().len(), 0);
}
