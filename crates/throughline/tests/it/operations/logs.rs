//! The host's log.

use super::*;

const SECRET: &str = "the-value-of-a-secret";

#[test]
fn the_fullest_log_is_lines_of_json_with_no_secret_or_data() {
    let host = host(&["--log-format", "json", "--log-level", "debug"], &[]);
    let (shop, endpoint) = (Mock::start(), Endpoint::healthy());
    shop.script(|_| Some(Answer::json(json!(SECRET))));
    host.put("/api/secrets/token", &json!({"value": SECRET, "hosts": ["127.0.0.1"]}).to_string())
        .is(204);
    let source = "
inputs: {url: string, name: string}
steps:
  gate: {type: approval, title: Go on?}
  call: {type: http, after: gate, url: '{{ inputs.url }}/?t={{ secrets.token }}'}";
    let run = host.launch(source, json!({"url": shop.url, "name": "Ada Private"})).suspended();
    let link = run.link("");
    host.anonymous().post(&link, json!({"resumeValue": {"action": "accept"}})).is(200);
    run.outputs();
    let subscription = Subscription::new(&host, &endpoint);
    let event = publish_with(&host, json!({"data": {"name": "Ada Private"}}));
    subscription.until_logged(1);
    host.anonymous().stream(&format!("/eep/stream?api_key={}", Host::ADMIN_KEY));

    let log = host.stop().stderr;
    let lines: Vec<Value> =
        log.lines().map(|line| throughline_json::from_str(line).unwrap()).collect();
    for fields in [
        json!({"level": "DEBUG", "method": "POST", "route": "/interrupts/*", "status": 200}),
        json!({"run": run.id, "kind": "http", "outcome": "succeeded"}),
        json!({"event": event, "outcome": "delivered", "status": 204}),
    ] {
        let has_them = |line: &Value| merged(line.clone(), fields.clone()) == *line;
        assert!(lines.iter().any(has_them), "{fields} is not in: {log}");
    }
    let token = link.rsplit('/').next().unwrap();
    for hidden in [SECRET, Host::ADMIN_KEY, subscription.secret(), token, "Ada", &shop.url] {
        assert!(!log.contains(hidden), "{hidden} is in: {log}");
    }
}

#[test]
fn the_level_leaves_out_what_is_below_it() {
    for (level, has_warning) in [("error", false), ("WARN", true)] {
        let host = host(&["--test-mode"], &[("THROUGHLINE_LOG_LEVEL", level)]);
        host.get("/runs").is(200);
        let log = host.stop().stderr;
        assert_eq!((log.lines().count(), log.contains("WARN")), (has_warning.into(), has_warning));
    }
}

#[test]
fn a_start_that_fails_says_why_in_json_too() {
    let outcome = failed_start(&["--log-format", "json", "--db", "missing/a.db"], &[]);
    let line: Value = throughline_json::from_str(outcome.failed()).unwrap();
    assert_eq!(line["level"], "ERROR");
    assert_contains(text(&line["message"]), "missing/a.db");
}
