//! A webhook trigger's `respond`, and its answers to handshakes.

use super::webhooks::{SECRET, set_secret};
use super::*;

const HOOK: &str = "/hooks/default/desk/in";

fn with_trigger(keys: &str) -> Host {
    let host = Host::start();
    let source = format!(
        "inputs: {{got: object}}
triggers: {{in: {{type: webhook, {keys}}}}}
steps: {{only: {{type: noop}}}}"
    );
    host.register("desk", &source);
    host
}

#[track_caller]
fn assert_inert(reply: &Reply) {
    assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
    assert!(reply.header("content-security-policy").unwrap().starts_with("sandbox;"));
}

#[test]
fn a_reply_serves_for_duplicates_and_ignored_deliveries_and_hides_no_refusal() {
    let host = with_trigger(
        "verify: none, when: trigger.body.paid, dedupe: trigger.body.id, respond: {status: 201,
          headers: {x-note: '{{ trigger.body.note }}'}, body: {run: '{{ run.id }}', note: 'A {{ trigger.body.note }}'}}",
    );
    let send =
        |paid, note| host.anonymous().post(HOOK, json!({"paid": paid, "id": 1, "note": note}));
    let first = send(true, r#"", "admin": "1"#);
    let run = host.run_ids().remove(0);
    assert_eq!(first.is(201), json!({"run": run, "note": r#"A ", "admin": "1"#}));
    assert_inert(&first);
    let repeat = send(true, "b");
    assert_eq!((&repeat.is(201)["run"], repeat.header("x-note")), (&json!(run), Some("b")));
    assert_eq!(send(false, "c").is(201), json!({"run": null, "note": "A c"}));
    host.anonymous().post(HOOK, json!({"note": "d"})).invalid().saying("`when`");

    let unanswerable = json!({"paid": true, "id": 2, "note": "e\r\nset-cookie: a=b"});
    assert!(host.anonymous().post(HOOK, unanswerable).is(202)["runId"].is_string());
    assert_contains(&last_message(&host, "desk", "respond_failed"), "line break");
}

#[test]
fn a_senders_text_does_not_become_markup() {
    let host = with_trigger(
        "verify: none, respond: {headers: {content-type: text/html},
          body: \"<p>{{ trigger.body }}</p>{{ '<b>' ~ trigger.body | escape ~ '</b>' }}\"}",
    );
    let reply = host.anonymous().send("POST", HOOK, "<script>");
    assert_eq!(reply.text, "<p>&lt;script&gt;</p><b>&lt;script&gt;</b>");
    assert_inert(&reply);
}

#[test]
fn a_challenge_to_subscribe_is_echoed_as_plain_text() {
    let host = with_trigger("verify: {scheme: github, secret: HOOK}");
    let ask = |mode| host.anonymous().get(&format!("{HOOK}?hub.mode={mode}&hub.challenge=%3Cp%3E"));
    let reply = ask("subscribe");
    let content_type = reply.header("content-type").unwrap();
    assert_eq!(
        (reply.status, content_type, &*reply.text),
        (200, "text/plain; charset=utf-8", "<p>")
    );
    assert_inert(&reply);
    ask("unsubscribe").is(404);
    assert_eq!(host.run_ids(), [""; 0]);
}

#[test]
fn one_host_subscribes_the_trigger_of_another() {
    let receiver = with_trigger(
        "verify: {scheme: standard, secret: [HOOK, OPENWOP]}, inputs: {got: '{{ trigger.body }}'}",
    );
    let (sender, url) = (Host::start(), receiver.url() + HOOK);
    receiver.put("/api/secrets/OPENWOP", &json!({"value": SECRET}).to_string()).is(204);
    let algorithms = ["v1", "standard-webhooks-1"];
    let webhook = json!({"url": url, "events": ["run.failed"], "secret": SECRET, "signatureAlgorithms": algorithms});
    sender.post("/webhooks", webhook).is(201);

    let terms = json!({"source": "shop", "types": ["shop.paid"], "url": url, "verify": true});
    set_secret(&receiver, text(&sender.post("/api/subscriptions", terms).is(201)["secret"]));
    publish_each(&sender, "shop.paid", [json!({"n": 7})]);
    let runs = runs_of(&receiver, "desk", 1);
    assert_eq!((runs.len(), &runs[0].snapshot()["inputs"]["got"]["data"]), (1, &json!({"n": 7})));
}
