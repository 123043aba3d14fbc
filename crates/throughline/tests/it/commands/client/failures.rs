//! What a command does when the way to the host fails, or is set up wrongly.

use super::Shell;
use crate::sources::NOOP;
use crate::support::*;

/// Has the host carry out a request that came to a mock, as a proxy would.
fn pass_on(host: &Host, request: &Request) -> Value {
    host.keyed(request.header("idempotency-key")).post("/runs", request.json()).is(201)
}

fn repeating_flag(outcome: &Outcome) -> String {
    let said = &outcome.exited(6, &["may have been made"]).stderr;
    said.split_once("command with ").unwrap().1.trim().to_owned()
}

#[test]
fn a_change_whose_reply_is_lost_is_sent_again_and_made_once() {
    let (host, proxy) = (Host::start(), Mock::start());
    host.register("test", NOOP);
    let shell = Shell::at(&proxy.url);
    let starting = shell.spawn("runs start test --retry-for 1m");
    pass_on(&host, &proxy.next().request);
    pass_on(&host, &proxy.next().answer(Answer::status(502)));
    let last = proxy.next();
    let reply = pass_on(&host, &last.request);
    last.answer(Answer::json(reply));
    assert_eq!([starting.finish().succeeded().trim()], host.run_ids()[..]);
}

#[test]
fn a_change_left_in_doubt_says_how_to_repeat_it_safely() {
    let (host, proxy) = (Host::start(), Mock::start());
    host.register("test", NOOP);
    let shell = Shell::at(&proxy.url);
    let starting = shell.spawn("runs start test --retry-for 0s");
    let first = pass_on(&host, &proxy.next().request);
    let flag = repeating_flag(&starting.finish());
    assert_eq!(Shell::of(&host).ok(&format!("runs start test {flag}")), first["runId"]);
    assert_eq!(host.run_ids().len(), 1);
}

/// An idempotency key must match across an upgrade, so these bodies never change.
#[test]
fn a_body_leaves_out_the_flags_that_were_not_given_and_keeps_the_users_nulls() {
    const RUN: &str = "default/run_0000000000000000";
    let mock = Mock::start();
    let shell = Shell::at(&mock.url);
    for (line, body) in [
        ("keys create --role viewer", json!({"role": "viewer"})),
        ("runs start w", json!({"workflowId": "w", "inputs": {}})),
        ("runs cancel RUN", json!({})),
        ("runs pause RUN", json!({})),
        ("runs fork RUN", json!({"mode": "replay"})),
        ("approvals answer RUN --step s --value null", json!({"resumeValue": null})),
        ("events publish s t --data null", json!({"source": "s", "type": "t", "data": null})),
        (
            "subscriptions update s --filter null --rate-limit 0",
            json!({"filter": null, "rate_limit": null}),
        ),
    ] {
        let command = shell.spawn(&line.replace("RUN", RUN));
        assert_eq!(mock.next().answer(Answer::status(400)).json(), body, "{line}");
        command.finish();
    }
}

#[test]
fn a_file_that_stops_halfway_can_be_published_again_without_doubles() {
    let (host, proxy) = (Host::start(), Mock::start());
    let lines = format!("{}\n", json!({"source": "shop", "type": "com.shop.paid"})).repeat(1001);
    let shell = Shell::at(&proxy.url).with_file("events", &lines);
    let publishing = shell.spawn("events publish --file events --retry-for 0s");
    let first = proxy.next();
    let keyed = host.keyed(first.request.header("idempotency-key"));
    let reply = keyed.post("/api/events", first.request.json()).is(201);
    first.answer(Answer::json(reply));
    proxy.next().answer(Answer::status(429));

    let flag = repeating_flag(&publishing.finish());
    let direct = Shell { url: host.url(), ..shell };
    let ids = direct.ok(&format!("events publish --file events {flag}"));
    assert_eq!((ids.lines().count(), direct.ok("events list --all").lines().count()), (1001, 1001));
}

#[test]
fn a_retry_after_beyond_the_retry_limit_is_not_waited_for() {
    let proxy = Mock::start();
    proxy.script(|_| {
        let refusal = json!({"error": "rate_limited", "message": "slow \u{1b}[2J down"});
        Some(
            Answer::status(429)
                .header("retry-after", "3600")
                .body("application/json", &refusal.to_string()),
        )
    });
    Shell::at(&proxy.url)
        .run("runs start test")
        .exited(6, &["slow \\u001b[2J down", "--retry-for"]);
    assert_eq!(proxy.requests().len(), 1);
}

#[test]
fn a_server_that_is_no_host_is_named_as_the_cause() {
    let (other, elsewhere) = (Mock::start(), Mock::start());
    let (shell, location) = (Shell::at(&format!("{}/mounted/", other.url)), elsewhere.url.clone());
    other.script(|_| Some(Answer::status(200).body("text/html", "<p>Welcome")));
    for line in ["runs list", "events tail"] {
        shell.run(line).exited(6, &["THROUGHLINE_URL"]);
    }
    other.script(move |_| Some(Answer::status(307).header("location", &location)));
    shell.run("keys list").exited(6, &["307"]);
    assert_eq!(other.requests()[0].line, "GET /mounted/runs?limit=100");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn bad_settings_and_names_send_nothing() {
    let server = Mock::start();
    let shell = Shell::at(&server.url);
    shell.with_key("").run("runs list").exited(3, &["THROUGHLINE_API_KEY"]);
    let with_password = Shell::at(&server.url.replace("//", "//me:hunter2@")).run("runs list");
    assert!(!with_password.exited(2, &["THROUGHLINE_URL"]).stderr.contains("hunter2"));
    shell.run("workflows delete ..").exited(2, &["cannot be a name"]);
    assert_eq!(shell.run("runs show 17").code, Some(2));
    assert!(server.requests().is_empty());
}

#[test]
fn a_certificate_that_is_not_trusted_gets_a_hint_of_its_own() {
    let self_signed = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let served = self_signed();
    let workspace = Workspace::new()
        .with_file("cert.pem", served.cert.pem())
        .with_file("key.pem", served.signing_key.serialize_pem());
    let flags =
        ["serve", "--listen", "127.0.0.1:0", "--tls-cert", "cert.pem", "--tls-key", "key.pem"];
    let mut host = workspace.spawn(&flags);
    let greeting = host.stdout.line().unwrap();
    let shell = Shell::at(greeting.rsplit(' ').next().unwrap())
        .with_file("ca.pem", &self_signed().cert.pem());
    let mut listing = shell.command("vars list --retry-for 0s");
    let outcome = Process::spawn(listing.env("SSL_CERT_FILE", "ca.pem")).finish();
    outcome.exited(6, &["cannot reach", "set SSL_CERT_FILE"]);
}
