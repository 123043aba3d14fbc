//! The URLs that a run hands out, and the outputs that it does not.

use crate::support::*;

const PAY: &str = r#"
inputs: {api: string}
steps:
  pay: {type: http, url: '{{ inputs.api }}', json: "{{ callback_url('paid') }}"}
  paid: {type: wait_for_event, after: pay, correlation: {id: '{{ steps.pay.body.id }}'}}"#;

/// The path of the URL that is the whole body of the request.
fn handed_out(api: &Mock) -> String {
    let url = api.requests()[0].json();
    format!("/{}", text(&url).splitn(4, '/').last().unwrap())
}

#[test]
fn a_callback_that_overtakes_its_call_is_kept_across_a_crash() {
    let (host, api) = (Host::start(), Mock::start());
    let run = host.launch(PAY, json!({"api": api.url}));
    let _held = api.next();
    let (path, event) = (handed_out(&api), json!({"id": "p1", "state": "settled"}));
    host.anonymous().post(&path, event.clone()).is(200);
    host.kill();
    api.script(|request| Some(Answer::json(json!({"id": "p1", "callback": request.json()}))));
    host.restart();
    assert_eq!(run.outputs()["payload"], event);
    host.anonymous().post(&path, event).is(200);
    host.anonymous().post(&path, json!({"id": "p1"})).refused(409, "interrupt_already_resolved");
    assert!(!json!(run.ended()).to_string().contains(&path));
}

#[test]
fn a_callback_needs_its_token_and_may_be_a_form() {
    let (host, api) = (Host::start(), Mock::start());
    api.script(|_| Some(Answer::json(json!({"id": "p 1"}))));
    let run = host.launch(PAY, json!({"api": api.url})).suspended();
    let path = handed_out(&api);
    let sender = host.anonymous().with("content-type", "application/x-www-form-urlencoded");
    sender.send("POST", &path[..path.len() - 2], "id=p+1").refused(401, "interrupt_token_invalid");
    sender.send("POST", &path, "id=p2").invalid().saying("not the awaited one");
    sender.send("POST", &path, "{broken").invalid().saying("not valid JSON");
    sender.send("POST", &path, "id=p+1&state=ok").is(200);
    assert_eq!(run.outputs()["payload"], json!({"id": "p 1", "state": "ok"}));
}

#[test]
fn the_link_that_notify_posts_decides_the_approval() {
    let (host, chat) = (Host::start(), Mock::start());
    chat.script(|request| Some(Answer::json(request.json())));
    let source = "
inputs: {chat: string}
steps: {review: {type: approval, notify: {type: http, url: '{{ inputs.chat }}', json: '{{ link }}'}}}";
    let run = host.launch(source, json!({"chat": chat.url}));
    assert_eq!(run.until("node.completed")["outputs"]["body"], "[REDACTED]");
    let posted = chat.requests()[0].json();
    let link = text(&posted).strip_prefix(&host.url()).unwrap();
    host.anonymous().post(link, json!({"resumeValue": {"action": "accept"}})).is(200);
    assert_eq!(run.outputs()["action"], "accept");
}

#[test]
fn a_sensitive_output_reaches_a_later_step_after_a_restart_and_no_reader() {
    let (host, api) = (Host::start(), Mock::start());
    api.script(|_| Some(Answer::json(json!({"token": "hunter2"}))));
    let source = "
inputs: {api: string}
steps:
  login: {type: http, url: '{{ inputs.api }}', sensitive: true}
  gate: {type: approval, after: login}
  use: {type: http, after: gate, url: '{{ inputs.api }}', body: '{{ steps.login.body.token }}', sensitive: [body]}";
    let run = host.launch(source, json!({"api": api.url})).suspended();
    host.restart();
    run.decide("gate", "accept").is(200);
    let served = json!([run.ended(), run.snapshot(), host.get("/eep/events").is(200)]);
    assert_eq!(api.requests()[1].body, "hunter2");
    assert!(!served.to_string().contains("hunter2"));
}
