//! The command against an honest host: its outcomes, formats and exit codes.

use throughline_testbed::FakeClock;

use super::proxy::{Fault, Proxy};
use super::{KEY, OTHER_KEY, Report, Target, check};
use crate::support::*;

#[test]
fn every_row_passes_against_this_host_and_nothing_is_left_running() {
    let target = Target::with_flags(&["--test-mode", "--allow-egress=127.0.0.1"]);
    let (host, report) = (&target.host, target.check(&target.host.url(), &[]));
    report.has_only(&["executed-pass", "partial-witness"]);
    // Only the hold seam can make sure of a race.
    assert!(report.ids("partial-witness").iter().all(|id| *id == "0213.in-flight-loser-outcome"));

    let manual = std::fs::read_to_string(repository().join("docs/reference/check.md")).unwrap();
    assert_eq!(report.rows().len(), 45);
    for row in report.rows() {
        let id = text(&row["id"]);
        assert_contains(&manual, &format!("`{}`", id.trim_start_matches("floor.v2-")));
    }

    for status in ["running", "paused", "waiting-approval"] {
        assert_eq!(host.get(&format!("/runs?status={status}")).is(200)["runs"], json!([]));
    }
    let subscriptions = host.get("/api/subscriptions").is(200);
    assert!(items(&subscriptions["subscriptions"]).iter().all(|it| it["status"] == "cancelled"));
}

#[test]
fn an_interrupted_check_deletes_its_webhook() {
    let mock = Mock::start();
    let document = json!({"protocolVersions": ["2.0"], "webhooks": {}});
    mock.script(move |request| match request.line.split_once(' ') {
        Some(("POST", "/runs")) => None,
        Some(("POST", _)) => Some(
            Answer::status(201).body("application/json", r#"{"webhookId": "a/b", "secret": "s"}"#),
        ),
        _ => Some(Answer::json(document.clone())),
    });
    let workspace = Workspace::new();
    let mut command = workspace.command(&["check", &mock.url, "--only=durable", "--timeout=1h"]);
    let check = Process::spawn(command.env(KEY, "the-key"));
    let _held = mock.next();
    check.signal("INT");
    check.finish().failed_in_one_line(&["interrupted"]);
    mock.until_received("DELETE /webhooks/a~2Fb");
}

#[test]
fn a_row_is_blocked_without_its_key() {
    let flags = ["--test-mode", "--allow-egress=127.0.0.1", "--guess-limit=1000"];
    let target = Target::with_flags(&flags);
    let url = target.host.url();
    for (keys, cause) in [(&[][..], "is not set"), (&[(KEY, "no-key-of-this-host")], "refuses")] {
        let report = Report::of(&url, keys, &["--entity", "shop"]);
        assert_eq!(report.ids("executed-pass"), ["floor.v2-interrupt-token-scheme"]);
        assert_eq!(report.ids("blocked").len(), report.rows().len() - 1, "{:#}", report.0);
        for id in report.ids("blocked") {
            assert_contains(text(&report.has(id, "blocked", cause)["detail"]), KEY);
        }
    }

    let flags = ["--entity", "shop", "--only", "authorization,scoping"];
    let report = Report::of(&url, &target.keys()[..1], &flags);
    assert_eq!(report.ids("executed-pass"), ["0213.last-event-id-after-authorization"]);
    assert_eq!(report.ids("blocked").len(), 3);
    for id in report.ids("blocked") {
        report.has(id, "blocked", OTHER_KEY);
    }
}

#[test]
fn a_host_in_production_blocks_the_rows_that_need_a_fixture_a_receiver_or_an_entity() {
    let target = Target::with_flags(&[]);
    let report = target.check(&target.host.url(), &[]);
    report.has_only(&["executed-pass", "blocked", "inapplicable"]);
    report.has("floor.v2-run-cancel", "blocked", "conformance-cancellable");
    report.has("0213.in-flight-refused-under-hold", "inapplicable", "seam");
    report.has("floor.v2-webhook-durable-delivery", "blocked", "--receiver-url");
    report.has("eep.delivery-log", "blocked", "--receiver-url");
    report.has("eep.history-paging", "executed-pass", "");

    let report = Report::of(&target.host.url(), &target.keys(), &["--only", "eep."]);
    assert_eq!(report.ids("executed-pass"), ["eep.history-gone"]);
    report.has("eep.history-paging", "blocked", "--entity");
}

#[test]
fn a_row_is_blocked_when_the_time_runs_out() {
    let mock = Mock::start();
    let document = json!({"protocolVersions": ["2.0"]});
    mock.script(move |request| {
        request.line.contains("/.well-known/").then(|| Answer::json(document.clone()))
    });
    let (workspace, clock) = (Workspace::new(), FakeClock::default());
    let mut command = workspace.command(&["check", &mock.url, "--format=json", "--timeout=1h"]);
    let check = Process::spawn(clock.apply(&mut command).env(KEY, "the-key").env_remove(OTHER_KEY));
    let _held = mock.next();
    clock.advance(3600);
    let report = Report::from_outcome(&check.finish(), &[(KEY, "the-key")]);
    report.has("floor.v2-run-cancel", "blocked", "waiting for a reply to POST /runs");
    report.has_only(&["blocked", "inapplicable"]);
}

#[test]
fn a_target_that_speaks_neither_protocol_fails_and_gets_no_key() {
    let mock = Mock::start();
    let answers: [fn() -> Answer; 5] = [
        || Answer::status(404),
        || Answer::status(200).body("text/html", "<h1>Welcome</h1>"),
        || Answer::json(json!({"protocolVersions": ["1.1"]})),
        || Answer::status(307).header("location", "/elsewhere"),
        || Answer::status(200).endless_body(),
    ];
    for answer in answers {
        mock.script(move |_| Some(answer()));
        let report = Report::of(&mock.url, &[(KEY, "the-key")], &[]);
        report.has("discovery", "fail", "speaks neither OpenWOP v2 nor EEP");
        assert_eq!(report.rows().len(), 1);
    }
    for request in mock.requests() {
        assert!(request.line.contains("/.well-known/"), "{request:?}");
        assert!(!request.headers.contains_key("authorization"));
    }
}

#[test]
fn each_format_shows_a_failure_with_its_exchange_and_no_key_or_control_character() {
    let target = Target::start();
    let echo = Fault::Reply(|request, reply| {
        if request.to("/effect-seams") {
            let key = request.header("authorization").unwrap();
            reply.becomes_error(500, &format!("<b>&\u{1b}[2J\n\u{202e}{key}"));
            reply.set("x-echo", key);
        }
    });
    let proxy = Proxy::in_front_of(target.host.url(), echo);
    let [table, junit, _json] = ["table", "junit", "json"].map(|format| {
        let flags = ["--format", format, "--only", "seam-manifest,token-scheme,history-order"];
        let outcome = check(&proxy.url, &target.keys(), &flags);
        assert_eq!(outcome.failed(), "");
        assert!(!outcome.stdout.contains(Host::ADMIN_KEY), "{}", outcome.stdout);
        assert!(!outcome.stdout.contains(['\u{1b}', '\u{202e}']));
        assert_contains(&outcome.stdout, "x-echo: Bearer ***");
        outcome.stdout
    });

    let rows = table.lines().take(3).map(|line| Vec::from_iter(line.split_whitespace().take(2)));
    let expected = [
        ["executed-pass", "floor.v2-interrupt-token-scheme"],
        ["fail", "floor.v2-effect-seam-manifest"],
        ["blocked", "eep.history-order"],
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    assert_contains(&table, "> GET /host/effect-seams\n  > Authorization: Bearer $THROUGHLINE_API");
    assert_contains(&table, "< 500 Internal Server Error");
    assert!(table.ends_with(": 1 executed-pass, 1 fail, 1 blocked\n"), "{table}");

    assert_contains(&junit, r#"tests="3" failures="1" errors="0" skipped="1""#);
    assert_contains(
        &junit,
        r#"<failure message="fail: the manifest must get 200, not 500 &lt;b&gt;&amp;"#,
    );
    assert_contains(&junit, r#"<skipped message="blocked: "#);
    assert!(!junit.contains("<b>"));
}

#[test]
fn a_mistake_in_the_command_is_named_and_repeats_no_secret() {
    let mock = Mock::start();
    mock.script(|_| Some(Answer::status(404)));
    let (url, key) = (mock.url.as_str(), "hunter2");
    let mistakes = [
        (check("not a url", &[], &[]), "expected a URL"),
        (check(&url.replace("//", "//me:hunter2@"), &[], &[]), KEY),
        (check(url, &[(KEY, "hunter2 \n x")], &[]), KEY),
        (check(url, &[(KEY, key), (OTHER_KEY, key)], &[]), "another tenant's"),
        (check(url, &[], &["--timeout", "0s"]), "timeout"),
        (check(url, &[], &["--listen", "0.0.0.0:0"]), "--receiver-url"),
        (check(url, &[], &["--listen", url.trim_start_matches("http://")]), "cannot listen"),
        (check(url, &[], &["--only", "nothing"]), "`nothing`"),
    ];
    for (outcome, cause) in mistakes {
        outcome.failed_in_one_line(&[cause]);
        assert!(!outcome.stderr.contains(key));
    }
}
