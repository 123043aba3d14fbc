//! What a trigger has refused or ignored, in its listing and in the log.

use super::webhooks::{SECRET, set_secret, signing};
use super::*;

const HOOK: &str = "/hooks/default/desk/in";

pub const DESK: &str = "
inputs: {n: number}
triggers:
  in:
    type: webhook
    verify: {scheme: hmac, header: x-mac, secret: HOOK}
    when: trigger.body.paid
    dedupe: trigger.body.id
    inputs: {n: '{{ trigger.body.n }}'}
steps: {only: {type: noop}}";

#[test]
fn each_reason_is_counted_with_its_message_and_outlasts_the_host() {
    let host = Host::start();
    host.register("desk", DESK);
    let send = |body: &str| signing(&host, "hmac", "", body).send("POST", HOOK, body).status;
    assert_eq!(send("{}"), 503);
    set_secret(&host, SECRET);
    host.anonymous().post(HOOK, json!({})).is(401);
    host.anonymous().get(HOOK).is(404);
    assert_eq!(
        raw::status(raw::connect_and_send(&host, &raw::post(HOOK, "content-length: 99999999"))),
        413
    );
    let statuses = [
        r#"{"private": "#,
        r#"{"paid": false}"#,
        r#"{"note": "private"}"#,
        r#"{"paid": true}"#,
        r#"{"paid": true, "id": "private", "n": "private"}"#,
        r#"{"paid": true, "id": "private", "n": 1}"#,
        r#"{"paid": true, "id": "private", "n": 1}"#,
    ];
    assert_eq!(statuses.map(send), [400, 200, 400, 400, 400, 202, 200]);
    host.register("desk", &DESK.replace("type: webhook", "type: webhook\n    enabled: false"));
    assert_eq!([send("{}"), send("{}")], [404; 2]);

    let log = host.stop().stderr;
    host.restart();
    let expected = json!({
        "bad_signature": 1, "dedupe_failed": 1, "disabled": 2, "duplicate": 1, "inputs_failed": 1,
        "secret_missing": 1, "too_large": 1, "undecodable": 1, "when_failed": 1, "when_false": 1,
        "wrong_method": 1,
    });
    assert_eq!(counts_of(&host, "desk"), expected);
    for reason in expected.as_object().unwrap().keys() {
        assert_eq!(log.matches(&format!("reason={reason}")).count(), 1, "{reason}: {log}");
    }
    assert_contains(&last_message(&host, "desk", "inputs_failed"), "`n` must be of type number");
    assert!(!log.contains("private") && !host.database.holds("private"));

    let workspace = Workspace::new();
    let listed = Process::spawn(
        workspace
            .command(&["workflows", "triggers", "desk"])
            .envs([("THROUGHLINE_URL", &*host.url()), ("THROUGHLINE_API_KEY", Host::ADMIN_KEY)]),
    );
    assert_contains(listed.finish().succeeded(), "in\tdisabled\t2\t");
}

#[test]
fn a_flood_is_counted_exactly_in_few_writes_and_one_line() {
    let host = Host::with_flags(&["--guess-limit", "100000"]);
    host.register("desk", DESK);
    set_secret(&host, SECRET);
    let commits = || host.metric(r#"commits_total{outcome="committed"}"#);
    let (before, began) = (commits(), std::time::Instant::now());
    concurrently(4, |_| {
        (0..100).for_each(|_| drop(host.anonymous().post(HOOK, json!({})).is(401)))
    });
    assert_eq!(counts_of(&host, "desk"), json!({"bad_signature": 400}));
    assert!(commits() - before <= began.elapsed().as_secs_f64() + 2.0);
    assert!(
        host.stop().stderr.matches("bad_signature").count() as u64
            <= 1 + began.elapsed().as_secs() / 60
    );
}

#[test]
fn events_that_when_passes_over_are_counted() {
    let host = Host::start();
    host.register("ship", ON_PAID);
    publish_each(&host, "shop.paid", (0..3).map(|n| json!({"n": n, "test": n > 0})));
    eventually("the count", || {
        (counts_of(&host, "ship") == json!({"when_false": 2})).then_some(())
    });
}

#[test]
fn a_refused_callback_is_logged_without_its_token() {
    let (host, api) = (Host::start(), Mock::start());
    api.script(|_| Some(Answer::status(204)));
    let source = "
inputs: {api: string}
steps:
  pay: {type: http, url: '{{ inputs.api }}', json: \"{{ callback_url('paid') }}\"}
  paid: {type: wait_for_event, after: pay, correlation: {id: 1}}";
    host.launch(source, json!({"api": api.url})).suspended();
    let path = text(&api.requests()[0].json()).replace(&host.url(), "");
    for _repeat in 0..2 {
        host.anonymous().post(&path, json!({"id": "private"})).invalid();
        host.anonymous().post(&format!("{path}x"), json!({})).is(401);
    }
    let log = host.stop().stderr;
    assert_eq!(log.matches("a callback was refused").count(), 2, "{log}");
    assert_contains(&log, "not the awaited one");
    assert!(!log.contains(&path["/callbacks/".len()..]) && !log.contains("private"));
}
