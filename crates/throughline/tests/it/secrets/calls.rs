//! `secrets.NAME` in a call: sent as it is, and found nowhere else.

use data_encoding::BASE64;

use super::set;
use crate::support::*;

const KEY: &str = "sk/\"live\"+hunter2";

fn call(client: &Client, mock: &Mock, keys: &str) -> Run {
    client
        .launch(&format!("steps: {{call: {{type: http, url: '{}', {keys}}}}}", mock.url), json!({}))
}

const BEARER: &str = "headers: {authorization: 'Bearer {{ secrets.key }}'}";

#[test]
fn a_secret_goes_out_in_clear_and_comes_back_masked_in_every_form() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "key", KEY);
    set(&host, "base", &mock.url);
    let source = r#"
steps:
  call:
    type: http
    url: "{{ secrets.base }}/{{ secrets.key }}"
    headers: {authorization: "Basic {{ ('me:' ~ secrets.key) | b64encode }}"}
    query: {key: "{{ secrets.key }}"}
    json: {key: "{{ secrets['key'] }}"}
    retry: {delay: 1ms}"#;
    let run = host.launch(source, json!({}));
    for status in [503, 200] {
        let held = mock.next();
        let Request { line, body, .. } = &held.request;
        let basic = held.request.header("authorization");
        let encoded = "sk%2F%22live%22%2Bhunter2";
        assert_eq!(*line, format!("POST /{encoded}?key={encoded}"));
        assert_eq!(basic, format!("Basic {}", BASE64.encode(format!("me:{KEY}").as_bytes())));
        assert_eq!(held.request.json()["key"], KEY);
        let echo = json!({"line": line, "body": body, "basic": basic}).to_string();
        held.answer(Answer::status(status).body("application/json", &echo).header("x-key", KEY));
    }
    let outputs = run.outputs();
    assert_eq!(outputs["headers"]["x-key"], "[REDACTED]");
    assert_eq!(outputs["body"]["line"], "POST /[REDACTED]?key=[REDACTED]");
    assert_eq!(outputs["body"]["body"], r#"{"key":"[REDACTED]"}"#);
    assert_contains(text(&outputs["body"]["basic"]), "Basic bWU6[REDACTED]");
    assert_contains(&run.until("node.retried").to_string(), "[REDACTED]");
    let stopped = host.stop();
    assert!(!host.database.holds("hunter2") && !stopped.stderr.contains("hunter2"));
}

#[test]
fn each_attempt_takes_the_value_as_it_is_then_under_one_idempotency_key() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "key", "before");
    let run = call(&host, &mock, BEARER);
    let lost = mock.next();
    set(&host, "key", "after");
    host.restart();
    let again = mock.next().answer(Answer::status(204));
    assert_eq!(lost.request.header("authorization"), "Bearer before");
    assert_eq!(again.header("authorization"), "Bearer after");
    assert_eq!(again.header("idempotency-key"), lost.request.header("idempotency-key"));
    assert_eq!(run.outputs()["status"], 204);
}

#[test]
fn each_iteration_of_a_loop_is_rendered_with_its_own_item() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "key", KEY);
    mock.script(|request| Some(Answer::json(request.json())));
    let keys = "for_each: [1, 2, 3], concurrency: 3, json: '{{ item }} {{ secrets.key }}'";
    let outputs = call(&host, &mock, keys).outputs();
    let bodies: Vec<_> = items(&outputs["results"]).iter().map(|pass| &pass["body"]).collect();
    assert_eq!(bodies, ["1 [REDACTED]", "2 [REDACTED]", "3 [REDACTED]"]);
}

#[test]
fn a_secret_that_the_tenant_lacks_fails_the_step_unless_it_has_a_default() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host.tenant("other"), "key", KEY);
    let error = call(&host, &mock, BEARER).error();
    assert_eq!(error["details"]["reason"], "secret-missing");
    assert_contains(text(&error["message"]), "PUT /api/secrets/key");
    assert!(mock.requests().is_empty());

    call(&host, &mock, r#"body: "{{ secrets.key | default('none') }}""#);
    assert_eq!(mock.next().request.body, "none");
}

#[test]
fn a_request_that_cannot_be_rendered_does_not_quote_the_secret() {
    let (host, mock) = (Host::start(), Mock::start());
    for value in ["hunter2".to_owned(), "hunter2 ".repeat(99)] {
        set(&host, "key", &value);
        let error = call(&host, &mock, "query: '{{ secrets.key }}'").error();
        assert_contains(text(&error["message"]), "expected names with their values");
    }
    assert!(!host.database.holds("hunter2"));
}

#[test]
fn a_secret_is_refused_wherever_it_could_reach_the_log_or_be_chosen_by_data() {
    let host = Host::start();
    let refused = |keys: &str| host.put("/api/workflows/w", &format!("steps: {{a: {{{keys}}}}}"));
    for keys in [
        "type: set, values: {a: '{{ secrets.key }}'}",
        "type: approval, title: '{{ secrets.key }}'",
        "type: script, code: 'return {a}', with: {a: '{{ secrets.key }}'}",
        "type: ai, model: m, prompt: '{{ secrets.key }}'",
        "type: http, url: 'https://shop.test', when: secrets.key",
        "type: http, url: 'https://shop.test', for_each: secrets.key",
        "type: http, url: 'https://shop.test', method: '{{ secrets.key }}'",
    ] {
        refused(keys).invalid().saying("a secret cannot be read here");
    }
    for read in ["secrets", "secrets[run.id]"] {
        let keys = format!("type: http, url: 'https://shop.test', json: '{{{{ {read} }}}}'");
        refused(&keys).invalid().saying("without naming a secret");
    }
}

#[test]
fn a_run_with_no_server_takes_its_secrets_from_the_environment() {
    let mock = Mock::start();
    mock.script(|request| Some(Answer::json(request.header("authorization").into())));
    let source = format!("steps: {{call: {{type: http, url: '{}', {BEARER}}}}}", mock.url);
    let workspace = Workspace::new().with_file("w.yaml", source);
    let args = ["run", "w.yaml", "--allow-egress", "127.0.0.1"];
    assert_contains(workspace.run(&args).failed(), "THROUGHLINE_SECRET_KEY");

    let outcome =
        Process::spawn(workspace.command(&args).env("THROUGHLINE_SECRET_KEY", KEY)).finish();
    assert_contains(outcome.succeeded(), "Bearer [REDACTED]");
    assert_eq!(mock.requests()[0].header("authorization"), format!("Bearer {KEY}"));
}
