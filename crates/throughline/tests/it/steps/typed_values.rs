//! What a file says is what is sent, waited for and given back.

use crate::support::*;

#[test]
fn a_form_is_sent_as_it_was_typed_or_the_file_is_refused() {
    let (host, mock) = (Host::start(), Mock::start());
    let source = |to| {
        let form = format!("{{to: {to}, sha: 1e3, version: 1.10, n: 1_000, +1: no}}");
        format!("steps: {{sms: {{type: http, url: '{}', form: {form}}}}}", mock.url)
    };
    host.put("/api/workflows/test", &source("+15550100")).invalid().saying("in quotes");
    host.launch(&source("'+15550100'"), json!({}));
    let sent = mock.next().answer(Answer::status(200));
    assert_eq!(sent.body, "to=%2B15550100&sha=1e3&version=1.10&n=1_000&%2B1=no");
}

#[test]
fn a_capital_m_is_no_unit_anywhere() {
    let host = Host::start();
    let source = "inputs: {wait: string}\nsteps: {a: {type: sleep, for: '{{ inputs.wait }}'}}";
    let error = host.launch(source, json!({"wait": "1M"})).error();
    assert_contains(text(&error["message"]), "minutes or months");
    host.get("/api/approvals?expires_in=1M").invalid();
    host.get("/api/approvals?expires_in=1m").is(200);
    for flags in [["serve", "--run-retention=1M"], ["serve", "--shutdown-timeout=1M"]] {
        assert_contains(&Workspace::new().run(&flags).stderr, "minutes or months");
    }
}

#[test]
fn two_parallel_calls_both_give_their_outputs() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|request| Some(Answer::json(json!(request.line))));
    let call = |path| format!("{{type: http, url: '{}/{path}'}}", mock.url);
    let source = format!("steps: {{a: {}, b: {}}}", call("a"), call("b"));
    let outputs = host.launch(&source, json!({})).outputs();
    assert_eq!([&outputs["a"]["body"], &outputs["b"]["body"]], ["GET /a", "GET /b"]);
}
