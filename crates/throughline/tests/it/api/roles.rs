//! What each role may do, and what a key may hand out.

use crate::sources::{ASLEEP, GATE, NOOP};
use crate::support::*;

const ROLES: [&str; 7] =
    ["admin", "developer", "operator", "viewer", "approver", "publisher", "worker"];

fn made(maker: &Client, terms: Value) -> (Client, Value) {
    let key = maker.post("/api/keys", terms).is(201);
    (maker.with_api_key(text(&key["key"])), key)
}

fn revoke(admin: &Client, key: &Value) {
    admin.delete(&format!("/api/keys/{}", text(&key["id"]))).is(204);
}

fn accept() -> Value {
    json!({"resumeValue": {"action": "accept"}})
}

#[test]
fn each_role_does_its_own_work_and_no_other() {
    type Action = fn(&Host, &Client) -> Reply;
    let actions: [(&str, Action); 11] = [
        ("admin", |_, key| key.post("/api/keys", json!({"role": "viewer"}))),
        ("admin", |_, key| key.put("/api/secrets/KEY", r#"{"value": "hush"}"#)),
        ("admin developer", |_, key| key.put("/api/workflows/theirs", NOOP)),
        ("admin developer operator viewer worker", |_, key| key.get("/api/workflows")),
        ("admin developer operator viewer worker", |_, key| key.get("/runs")),
        ("admin developer operator worker", |host, key| {
            host.register("test", NOOP);
            key.post("/runs", json!({"workflowId": "test"}))
        }),
        ("admin developer operator", |host, key| host.launch(ASLEEP, json!({})).by(key).cancel()),
        ("admin developer operator viewer approver worker", |_, key| key.get("/api/approvals")),
        ("admin operator approver", |host, key| {
            host.launch(GATE, json!({})).suspended().by(key).decide("gate", "accept")
        }),
        ("admin developer publisher worker", |_, key| {
            key.post("/api/events", json!({"source": "shop", "type": "com.shop.sale"}))
        }),
        ("admin developer operator viewer", |_, key| key.get("/eep/events")),
    ];
    let host = Host::start();
    let keys = ROLES.map(|role| (role, made(&host, json!({"name": role, "role": role})).0));
    host.restart();
    for (role, key) in keys {
        assert_eq!(host.get(&format!("/api/keys?name={role}")).is(200)["keys"][0]["role"], role);
        for (index, (roles, action)) in actions.iter().enumerate() {
            let (status, may) = (action(&host, &key).status, roles.split(' ').any(|it| it == role));
            assert!(if may { status < 300 } else { status == 403 }, "{role}, {index}: {status}");
        }
    }
}

#[test]
fn a_key_must_say_in_one_way_what_it_may_do() {
    let host = Host::start();
    for (terms, cause) in [
        (json!({}), &*ROLES.join(", ")),
        (json!({"name": "teammate", "role": null, "sources": []}), "needs a role"),
        (json!({"role": "Viewer"}), "did you mean `viewer`"),
        (json!({"scopes": []}), "at least one scope"),
        (json!({"role": "viewer", "scopes": ["admin"]}), "not both"),
        (json!({"role": "publisher", "sources": ["shop"]}), "does neither"),
    ] {
        host.post("/api/keys", terms).invalid().saying(cause);
    }
    assert_eq!(items(&host.get("/api/keys").is(200)["keys"]).len(), 1);
    let (_, confined) = made(&host, json!({"role": "viewer", "sources": ["shop"]}));
    assert_eq!(confined["scopes"], json!(["read:events", "read:subscriptions"]));
    assert_eq!(made(&host, json!({"scopes": ["runs:read"]})).1["role"], Value::Null);
}

#[test]
fn no_key_hands_out_a_scope_that_it_lacks() {
    let host = Host::start();
    let clerk = host.key(&["--scopes", "admin,events:publish"]);
    for terms in [
        json!({"role": "admin"}),
        json!({"name": "ann", "role": "approver"}),
        json!({"scopes": ["events:publish", "secrets:write"]}),
        json!({"sources": ["shop"]}),
    ] {
        clerk.post("/api/keys", terms).refused(403, "forbidden").saying("cannot give it");
    }
    made(&clerk, json!({"role": "publisher"}));
}

#[test]
fn no_two_names_that_vote_read_alike_and_one_name_votes_once() {
    let host = Host::start();
    let approver = |name: &str| json!({"name": name, "role": "approver"});
    let (ann, first) = made(&host, approver("ann"));
    for twin in ["Ann", "\u{430}nn", "ann\u{200b}", "a\u{ad}nn", "\u{ff41}nn", "a\u{301}nn"] {
        host.post("/api/keys", approver(twin)).invalid().saying("`ann` can answer");
    }
    for blank in ["ann ", "\u{a0}ann", "ann\n"] {
        host.post("/api/keys", approver(blank)).invalid().saying("no space");
    }
    host.command(&["keys", "create", "--name", "ANN", "--role", "operator"])
        .failed_in_one_line(&["`ann` can answer"]);
    // Customers' ids can differ by case alone, and they have no vote.
    made(&host, json!({"name": "Ann", "sources": ["shop"]}));

    let (ann_again, second) = made(&host, approver("ann"));
    let run = host.launch("steps: {gate: {type: approval, quorum: 2}}", json!({})).suspended();
    for key in [&ann, &ann_again] {
        run.by(key).decide("gate", "accept").is(200);
    }
    assert_eq!(run.status(), "waiting-approval");
    run.by(&made(&host, approver("anna")).0).decide("gate", "accept").is(200);
    assert_eq!(run.status(), "completed");

    [first, second].iter().for_each(|key| revoke(&host, key));
    made(&host, approver("ANN"));
}

#[test]
fn a_viewer_lists_approvals_and_finds_no_link_anywhere() {
    let (host, chat) = (Host::start(), Mock::start());
    chat.script(|request| Some(Answer::json(request.json())));
    host.register(
        "child",
        "inputs: {text: string}\nsteps: {say: {type: set, values: {text: '{{ inputs.text }}'}}}",
    );
    let source = "
inputs: {chat: string}
steps:
  posted: {type: approval, notify: {type: http, url: '{{ inputs.chat }}', json: {text: '{{ link }}'}}}
  handed: {type: approval, notify: {type: workflow, workflow: child, inputs: {text: '{{ link }}'}}}
  published:
    type: approval
    notify: {type: publish, event: {source: chat, type: com.chat.asked, data: {text: '{{ link }}'}}}
  failed: {type: approval, notify: {type: fail, message: '{{ link }}'}}";
    let run = host.launch(source, json!({"chat": chat.url}));
    eventually("each notification to end", || {
        let log = run.log();
        (count(&log, "node.completed") + count(&log, "node.failed") == 4).then_some(())
    });
    let viewer = host.key(&["--role", "viewer"]);
    assert_eq!(items(&viewer.get("/api/approvals").is(200)["approvals"]).len(), 4);
    let of_run = ["", "/events/poll", "/effects"].map(|rest| run.path(rest));
    let others = ["/api/approvals", "/api/approvals?intent=inspect", "/runs", "/eep/events"];
    for path in others.into_iter().chain(of_run.iter().map(String::as_str)) {
        let reply = viewer.get(path);
        assert!(reply.status == 200 && !reply.text.contains("ow2."), "{path}: {}", reply.text);
    }
    viewer.post(&run.link(""), accept()).refused(403, "forbidden");
}

#[test]
fn a_listed_link_outlives_a_rotation_but_not_the_last_key_of_its_name() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let terms = json!({"name": "ann", "role": "approver"});
    let (ann, old) = made(&host, terms.clone());
    let link = run.by(&ann).link("");
    let (_, new) = made(&host, terms);
    revoke(&host, &old);
    host.anonymous().get(&link).is(200);

    made(&host, json!({"name": "ann", "role": "viewer"}));
    revoke(&host, &new);
    host.anonymous().get(&link).refused(410, "interrupt_expired");
    host.anonymous().post(&link, accept()).refused(410, "interrupt_expired");
    let page = format!("/link/{}", link.rsplit('/').next().unwrap());
    let reply = crate::console::Browser::anonymous(&host).submit(&page, &[("action", "accept")]);
    assert_eq!((reply.status, run.status().as_str()), (410, "waiting-approval"));
}
