//! Wrong credentials are limited, and right ones from the same address are served all the while.
//! The delays and the window's end are tested in the server's crate, on a paused clock.

use crate::console::Browser;
use crate::pulse::Socket;
use crate::secrets::set;
use crate::sources::{GATE, NOOP};
use crate::support::*;
use crate::triggers::webhooks::{SECRET, signing};

fn host() -> Host {
    Host::with_flags(&["--allow-egress", "127.0.0.1/32", "--guess-limit", "2"])
}

/// The first two get `status`, and the third is limited.
#[track_caller]
fn assert_limited(status: u16, guess: impl Fn() -> Reply) {
    let replies = [guess(), guess(), guess()];
    assert_eq!(replies.each_ref().map(|reply| reply.status), [status, status, 429]);
    assert!(replies[2].header("retry-after").is_some());
}

#[test]
fn the_default_limit_is_the_one_in_the_manual() {
    assert_contains(
        include_str!("../../../../../docs/reference/limits.md"),
        "30 a minute, or `--guess-limit`",
    );
    let host = Host::start();
    let statuses =
        concurrently(31, |index| host.with_api_key(&format!("g{index}")).get("/runs").status);
    let count = |status| statuses.iter().filter(|got| **got == status).count();
    assert_eq!((count(401), count(429)), (30, 1));
}

#[test]
fn every_way_to_try_a_key_counts_against_one_limit() {
    let host = host();
    let (wrong, mut socket) = (host.with_api_key("guess"), Socket::open(&host));
    let log_in = |key| Browser::anonymous(&host).submit("/login", &[("key", key)]);
    assert_limited(403, || log_in("guess"));
    for path in ["/runs", "/api/keys", "/eep/events", "/u/default/shop", "/metrics"] {
        assert_eq!(wrong.get(path).status, 429, "{path}");
    }
    wrong.get("/runs").refused(429, "rate_limited").saying("the API key is not known");
    host.anonymous().get("/eep/stream?api_key=guess").refused(429, "rate_limited");
    socket.refused("system/auth_refresh", json!({"token": "guess"}), "rate_limited");

    host.get("/runs").is(200);
    host.key(&["--role", "viewer"]).get("/runs").is(200);
    assert_eq!(log_in(Host::ADMIN_KEY).status, 303);
}

#[test]
fn a_missing_or_revoked_key_is_no_guess() {
    let host = host();
    let key = host.post("/api/keys", json!({"role": "viewer"})).is(201);
    host.delete(&format!("/api/keys/{}", text(&key["id"]))).is(204);
    for _ in 0..3 {
        host.anonymous().get("/runs").refused(401, "unauthenticated");
        host.with_api_key(text(&key["key"])).get("/runs").refused(401, "credential_revoked");
    }
    assert_limited(401, || host.with_api_key("guess").get("/runs"));
}

#[test]
fn forged_links_are_limited_and_a_true_one_still_decides() {
    let host = host();
    let (run, nobody) = (host.launch(GATE, json!({})).suspended(), host.anonymous());
    let (link, accept) = (run.link(""), json!({"resumeValue": {"action": "accept"}}));
    assert_limited(401, || nobody.get(&format!("{link}0")));
    nobody.post(&format!("{link}0"), accept.clone()).refused(429, "rate_limited");
    assert_eq!(Browser::anonymous(&host).get("/link/guess").status, 429);
    nobody.post(&link, accept).is(200);
}

#[test]
fn forged_callbacks_are_limited_and_a_true_one_is_still_taken() {
    let (host, provider) = (host(), Mock::start());
    let source = "
inputs: {url: string}
steps:
  ask: {type: http, url: '{{ inputs.url }}', json: \"{{ callback_url('paid') }}\"}
  paid: {type: wait_for_event, after: ask}";
    let run = host.launch(source, json!({"url": provider.url}));
    let url = provider.next().answer(Answer::status(204)).json();
    let (path, nobody) = (text(&url).strip_prefix(&host.url()).unwrap(), host.anonymous());
    assert_limited(401, || nobody.post(&format!("{path}0"), json!({})));
    nobody.post(path, json!({"ok": true})).is(200);
    assert_eq!(run.outputs()["payload"], json!({"ok": true}));
}

#[test]
fn each_hook_has_a_limit_of_its_own_and_still_takes_a_signed_delivery() {
    let host = host();
    set(&host, "HOOK", SECRET);
    let trigger = "{type: webhook, verify: {scheme: github, secret: HOOK}}";
    host.register("test", &format!("triggers: {{one: {trigger}, two: {trigger}}}\n{NOOP}"));
    assert_limited(404, || host.anonymous().post("/hooks/default/test/guess", json!({})));
    for name in ["one", "two"] {
        let (path, sender) =
            (format!("/hooks/default/test/{name}"), signing(&host, "github", name, "{}"));
        assert_limited(401, || sender.send("POST", &path, "[]"));
        sender.send("POST", &path, "{}").is(202);
    }
}
