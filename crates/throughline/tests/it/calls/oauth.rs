//! An `http` step's `auth`.

use super::provider::*;
use super::*;
use crate::secrets::set;

const REFRESH: &str = "refresh_token: '{{ secrets.REFRESH }}'";

/// Registers the workflow `test`, whose API repeats the credentials that it gets.
fn set_up(host: &Host, keys: &str) -> (Mock, Provider) {
    let (mock, provider) = (Mock::start(), Provider::default());
    let guard = provider.clone();
    mock.script(move |request| {
        guard
            .guard(request)
            .or_else(|| Some(Answer::json(json!([request.header("authorization")]))))
    });
    set(host, "SECRET", CLIENT_SECRET);
    set(host, "REFRESH", FIRST_REFRESH_TOKEN);
    set_var(host, "API", &mock.url);
    let source = r#"
inputs: {url: string}
steps:
  call:
    type: http
    method: POST
    url: "{{ inputs.url | default(vars.API) }}/orders"
    auth:
      oauth2: {token_url: "{{ vars.API }}/token", client_id: app, client_secret: "{{ secrets.SECRET }}", KEYS}"#;
    host.register("test", &source.replace("KEYS", keys));
    (mock, provider)
}

fn call(host: &Host) -> Run {
    host.start_run("test", json!({}))
}

fn lines(mock: &Mock) -> Vec<String> {
    mock.requests().into_iter().map(|request| request.line).collect()
}

#[test]
fn bearer_and_basic_become_headers() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "KEY", "pw\n");
    for (auth, expected) in [
        ("bearer: '{{ secrets.KEY }}'", "Bearer pw"),
        ("basic: {user: ann, password: '{{ secrets.KEY | trim }}'}", "Basic YW5uOnB3"),
        ("basic: {user: ann}", "Basic YW5uOg=="),
    ] {
        let source = format!("steps: {{a: {{type: http, url: '{}', auth: {{{auth}}}}}}}", mock.url);
        host.launch(&source, json!({}));
        assert_eq!(mock.next().answer(Answer::status(204)).header("authorization"), expected);
    }
}

#[test]
fn one_token_serves_every_run_until_it_expires_and_is_never_shown() {
    let host = Host::start().with_fake_clock();
    let (mock, provider) = set_up(&host, "scopes: [read, write], params: {audience: shop}");
    for outputs in concurrently(8, |_| call(&host).outputs()) {
        assert_eq!(outputs["body"], json!(["Bearer [REDACTED]"]));
    }
    let asked = &mock.requests()[0];
    assert_eq!(asked.body, "audience=shop&scope=read+write&grant_type=client_credentials");
    host.restart();
    call(&host).outputs();
    assert_eq!(provider.state().issued, 1);
    assert!(!host.database.holds("access-token"));

    host.advance_clock(3590);
    call(&host).outputs();
    assert_eq!(lines(&mock)[10..], ["POST /token", "POST /orders"]);
}

#[test]
fn a_401_renews_the_token_within_the_attempt_and_the_rotated_refresh_token_is_kept() {
    let host = Host::start();
    let (mock, provider) = set_up(&host, REFRESH);
    for _ in 0..3 {
        assert_eq!(count(&call(&host).ended(), "node.retried"), 0);
        provider.state().is_revoked = true;
        host.restart();
    }
    assert_eq!(lines(&mock)[5..], ["POST /orders", "POST /token", "POST /orders"]);
    assert_eq!(mock.requests()[6].field("refresh_token").unwrap(), "refresh-token-2");
    assert!(!host.database.holds("refresh-token"));
}

#[test]
fn nodes_share_one_renewal() {
    let nodes = nodes::<3>();
    let (_mock, provider) = set_up(&nodes[0], REFRESH);
    for issued in 1..=3 {
        concurrently(9, |index| call(&nodes[index % 3]).outputs());
        assert_eq!(provider.state().issued, issued);
        provider.state().is_revoked = true;
    }
    // The first node's token is dead, and so is the newer one that it finds stored.
    call(&nodes[1]).outputs();
    provider.state().is_revoked = true;
    call(&nodes[0]).outputs();
}

#[test]
fn a_provider_that_takes_the_secret_only_in_the_body_gets_it_there_from_then_on() {
    let host = Host::start();
    let (mock, provider) = set_up(&host, REFRESH);
    provider.state().wants_secret_in_body = true;
    call(&host).outputs();
    provider.state().is_revoked = true;
    call(&host).outputs();
    assert_eq!(lines(&mock).iter().filter(|line| *line == "POST /token").count(), 3);
}

#[test]
fn a_refusal_fails_the_step_with_its_cause_and_a_retry_of_the_run_asks_again() {
    let host = Host::start();
    let (mock, _provider) = set_up(&host, REFRESH);
    set(&host, "REFRESH", "one-that-was-revoked");
    let run = call(&host);
    let error = run.error();
    assert_contains(text(&error["message"]), "400 Bad Request: invalid_grant: Ask your admin");
    assert_eq!(error["details"], json!({"reason": "oauth", "tokenStatus": 400, "sent": false}));
    assert_eq!(lines(&mock), ["POST /token"]);

    set(&host, "REFRESH", FIRST_REFRESH_TOKEN);
    let retry = host.post(&format!("/api{}", run.path("/retry")), json!({})).is(201);
    host.run_named(text(&retry["runId"])).outputs();
}

#[test]
fn of_two_refusals_the_one_that_names_the_cause_is_reported() {
    let host = Host::start();
    let (mock, _) = set_up(&host, "");
    mock.script(|_| None);
    let run = call(&host);
    for error in ["unauthorized_client", "invalid_client"] {
        let body = json!({"error": error}).to_string();
        mock.next().answer(Answer::status(400).body("application/json", &body));
    }
    assert_contains(text(&run.error()["message"]), "unauthorized_client");
}

#[test]
fn a_token_endpoint_that_is_down_is_asked_again_and_a_second_401_is_final() {
    let host = Host::start();
    let (mock, _) = set_up(&host, "");
    mock.script(|_| None);
    let run = call(&host);
    mock.next().answer(Answer::status(503));
    for token in ["first-token", "second-token"] {
        mock.next().answer(Answer::json(json!({"access_token": token, "expires_in": "60"})));
        mock.next().answer(Answer::status(401));
    }
    assert_eq!(run.error()["details"]["status"], 401);
    assert!(run.error()["details"].get("mayHaveHadEffect").is_none());
}

#[test]
fn neither_the_token_nor_the_secret_goes_where_the_secret_may_not() {
    let (host, elsewhere) = (Host::start(), Mock::start());
    let (mock, _provider) = set_up(&host, "");
    let error = host.start_run("test", json!({"url": elsewhere.url})).error();
    assert_contains(text(&error["message"]), "the OAuth token of the secret `SECRET`");

    let secret = json!({"value": CLIENT_SECRET, "hosts": ["auth.example"]}).to_string();
    host.put("/api/secrets/SECRET", &secret).is(204);
    assert_eq!(call(&host).error()["details"]["reason"], "secret-host");
    assert!(mock.requests().is_empty() && elsewhere.requests().is_empty());
}
