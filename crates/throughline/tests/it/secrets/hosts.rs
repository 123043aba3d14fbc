//! Whoever starts a run, or answers one of its calls, cannot choose where a secret goes.

use super::client_command;
use super::set;
use crate::support::*;

const KEY: &str = "sk-live-hunter2";

fn set_for(client: &Client, hosts: Value) -> Reply {
    client.put("/api/secrets/KEY", &json!({"value": KEY, "hosts": hosts}).to_string())
}

/// Whether a step that sends the secret to `url` reaches the mock, whose address is also `inputs.url`.
fn sends(host: &Host, mock: &Mock, url: &str) -> bool {
    let (before, port) = (mock.requests().len(), mock.url.rsplit(':').next().unwrap());
    let step =
        json!({"type": "http", "url": url.replace("URL", &mock.url), "body": "{{ secrets.KEY }}"});
    let source = json!({"inputs": {"url": "string", "port": "string"}, "steps": {"call": step}});
    let run = host.launch(&source.to_string(), json!({"url": mock.url, "port": port}));
    run.ended();
    let is_sent = mock.requests().len() > before;
    if !is_sent {
        assert_eq!(run.error()["details"]["reason"], "secret-host", "{url}");
    }
    is_sent
}

fn answering() -> Mock {
    let mock = Mock::start();
    mock.script(|request| Some(Answer::json(json!({"echo": request.body}))));
    mock
}

#[test]
fn a_secret_without_hosts_goes_only_where_the_file_a_var_or_a_secret_says() {
    let (host, mock) = (Host::start(), answering());
    set(&host, "KEY", KEY);
    set(&host, "BASE", &mock.url);
    client_command(&host, &["vars", "set", "BASE", &mock.url]).succeeded();
    client_command(&host, &["vars", "set", "OTHER", "http://127.0.0.1:1"]).succeeded();
    for fixed in [
        "URL/{{ inputs.port }}",
        "{{ vars.BASE }}/{{ inputs.port }}",
        "{{ secrets.BASE }}?a={{ inputs.port }}",
        "{{ vars.BASE ~ '/' ~ inputs.port }}",
        "{{ inputs.url | default(vars.BASE) }}",
        "{{ 'URL' if inputs.port else vars.OTHER }}",
    ] {
        assert!(sends(&host, &mock, fixed), "{fixed}");
    }
    for chosen in [
        "{{ inputs.url }}/a",
        "http://127.0.0.1:{{ inputs.port }}/a",
        "{{ inputs.url | default(vars.OTHER) }}",
        "{{ vars.OTHER }}{{ ('@127.0.0.1:' ~ inputs.port) | safe }}",
    ] {
        assert!(!sends(&host, &mock, chosen), "{chosen}");
    }
}

#[test]
fn a_secret_with_hosts_goes_to_those_alone_and_keeps_them_with_a_new_value() {
    let (host, mock) = (Host::start(), answering());
    set_for(&host, json!(["Shop.test", "127.0.0.1"])).is(204);
    set(&host, "KEY", KEY);
    assert_eq!(
        host.get("/api/secrets").is(200)["secrets"][0]["hosts"],
        json!(["shop.test", "127.0.0.1"])
    );
    assert!(sends(&host, &mock, "{{ inputs.url }}"));
    for elsewhere in ["shop.test", "127.0.0.1:1", "https://127.0.0.1"] {
        set_for(&host, json!([elsewhere])).is(204);
        assert!(!sends(&host, &mock, "URL"), "{elsewhere}");
    }
    set_for(&host, json!(["https://shop.test/orders"])).invalid().saying("is not a host");
}

#[test]
fn a_secret_in_a_branch_that_is_not_taken_bars_nothing() {
    let (host, mock) = (Host::start(), answering());
    set_for(&host, json!(["shop.test"])).is(204);
    let body = "{{ secrets.KEY if run.tags else 'test' }}";
    let source = json!({"steps": {"call": {"type": "http", "url": mock.url, "body": body}}});
    assert_eq!(host.launch(&source.to_string(), json!({})).outputs()["body"]["echo"], "test");
}

#[test]
fn a_secret_that_a_reply_repeats_is_not_passed_on_to_a_host_from_an_input_even_by_a_child() {
    let (host, mock, chosen) = (Host::start(), answering(), answering());
    set(&host, "KEY", KEY);
    host.register(
        "pass_on",
        "inputs: {url: string, what: object}
steps: {post: {type: http, url: '{{ inputs.url }}', json: '{{ inputs.what }}'}}",
    );
    let source = "inputs: {url: string}
steps:
  call: {type: http, url: URL, body: '{{ secrets.KEY }}'}
  tell: {type: workflow, workflow: pass_on, after: call, inputs: {url: '{{ inputs.url }}', what: '{{ steps.call.body }}'}}";
    let error = host.launch(&source.replace("URL", &mock.url), json!({"url": chosen.url})).error();
    assert_contains(text(&error["message"]), "the secret `KEY`");
    assert!(chosen.requests().is_empty());
}

#[test]
fn a_model_s_key_does_not_go_to_a_base_url_from_an_input() {
    let (host, mock) = (Host::start(), answering());
    set(&host, "KEY", KEY);
    let source = "inputs: {url: string}
steps: {ask: {type: ai, model: m, prompt: hi, base_url: '{{ inputs.url }}', api_key: '{{ secrets.KEY }}'}}";
    assert_eq!(
        host.launch(source, json!({"url": mock.url})).error()["details"]["reason"],
        "secret-host"
    );
    assert!(mock.requests().is_empty());
}

/// The signature is the second case of RFC 4231.
#[test]
fn a_request_that_a_secret_signs_goes_only_where_the_secret_may() {
    let (host, mock) = (Host::start(), answering());
    let body = "{{ 'what do ya want for nothing?' | hmac(secrets.KEY) }}";
    let source = json!({"steps": {"call": {"type": "http", "url": mock.url, "body": body}}});
    let launch = |hosts: Value| {
        host.put("/api/secrets/KEY", &json!({"value": "Jefe", "hosts": hosts}).to_string()).is(204);
        host.launch(&source.to_string(), json!({}))
    };
    assert_eq!(launch(json!(["shop.test"])).error()["details"]["reason"], "secret-host");
    assert!(mock.requests().is_empty());
    assert_eq!(
        launch(json!(["127.0.0.1"])).outputs()["body"]["echo"],
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
    );
}
