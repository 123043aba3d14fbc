//! The `http` step.

mod redirects;
mod replies;

use std::collections::BTreeSet;

use crate::sources::CALL;
use crate::support::*;

/// Starts a run whose one step, `call`, calls the mock and has these further keys.
fn call(host: &Host, mock: &Mock, keys: &str) -> Run {
    host.launch(&format!("steps: {{call: {{type: http, url: '{}', {keys}}}}}", mock.url), json!({}))
}

fn idempotency_keys(mock: &Mock) -> BTreeSet<String> {
    mock.requests().iter().map(|request| request.header("idempotency-key").to_owned()).collect()
}

#[test]
fn the_request_is_rendered_and_the_reply_becomes_the_outputs() {
    let (host, mock) = (Host::start(), Mock::start());
    let source = r#"
inputs: {base: {type: string}, name: {type: string}, count: {type: number}}
steps:
  call:
    type: http
    method: PUT
    url: "{{ inputs.base }}/items/{{ inputs.name }}"
    query: {q: "{{ inputs.name }}"}
    headers: {X-Count: "{{ inputs.count }} items"}
    json: {count: "{{ inputs.count }}"}"#;
    let run = host.launch(source, json!({"base": mock.url, "name": "a/b?c&d", "count": 3}));
    let request = mock.next().answer(Answer::json(json!({"saved": true})).header("x-trace", "t1"));
    assert_eq!(request.line, "PUT /items/a%2Fb%3Fc%26d?q=a%2Fb%3Fc%26d");
    assert_eq!(request.header("x-count"), "3 items");
    assert_eq!(
        (request.header("content-type"), &*request.body),
        ("application/json", r#"{"count":3}"#)
    );
    let outputs = run.outputs();
    assert_eq!((&outputs["status"], &outputs["body"]), (&json!(200), &json!({"saved": true})));
    assert_eq!(outputs["headers"]["x-trace"], "t1");
}

#[test]
fn forms_and_text_go_out_and_text_comes_back() {
    let (host, mock) = (Host::start(), Mock::start());
    let bodies = [
        ("form: {a: 1, b: x y}", "application/x-www-form-urlencoded", "a=1&b=x+y"),
        (
            "form: {metadata: {order: '7'}}",
            "application/x-www-form-urlencoded",
            "metadata%5Border%5D=7",
        ),
        ("body: plain words", "text/plain; charset=utf-8", "plain words"),
    ];
    for (keys, media_type, body) in bodies {
        let run = call(&host, &mock, keys);
        let request = mock.next().answer(Answer::status(200).body("text/plain", "42"));
        assert_eq!(
            (&*request.line, request.header("content-type"), &*request.body),
            ("POST /", media_type, body)
        );
        assert_eq!(run.outputs()["body"], "42");
    }
}

#[test]
fn text_is_sent_in_the_charset_that_its_type_names_or_not_at_all() {
    let (host, mock) = (Host::start(), Mock::start());
    let typed =
        |charset, body| format!("headers: {{Content-Type: 'a/b; charset={charset}'}}, {body}");
    let part = |keys| format!("multipart: {{f: {{content: ü, {keys}}}}}");
    for (keys, expected) in [
        (typed("windows-1252", "body: Müller €"), &b"M\xfcller \x80"[..]),
        (typed("iso-8859-1", "json: [ü]"), b"[\"\xfc\"]"),
        (typed("iso-8859-1", "form: {ä: ü, b: 1}"), b"%E4=%FC&b=1"),
        (typed("binary", "body: plain"), b"plain"),
    ] {
        call(&host, &mock, &keys);
        assert_eq!(mock.next().answer(Answer::status(204)).bytes, expected);
    }
    call(&host, &mock, &part("type: 'text/csv; charset=latin1'"));
    assert_eq!(mock.next().answer(Answer::status(204)).parts()[0].1, &b"\xfc"[..]);
    for (keys, cause) in [
        (typed("iso-8859-1", "body: Łódź"), "cannot be written in windows-1252"),
        (typed("utf-16", "body: a"), "cannot be written in UTF-16"),
        (typed("klingon", "form: {a: ü}"), "`klingon`"),
        (part("filename: a.csv, content_type: text/csv"), "only `content`, `filename` and `type`"),
    ] {
        assert_contains(text(&call(&host, &mock, &keys).error()["message"]), cause);
    }
}

#[test]
fn the_idempotency_key_differs_by_run_and_step_unless_the_user_sets_it() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(Answer::status(200)));
    let step = format!("{{type: http, url: '{}'}}", mock.url);
    for _ in 0..2 {
        host.launch(&format!("steps: {{a: {step}, b: {step}}}"), json!({})).outputs();
    }
    assert_eq!(idempotency_keys(&mock).len(), 4);
    call(&host, &mock, "headers: {Idempotency-Key: order-7}").outputs();
    assert_eq!(Vec::from_iter(mock.requests()[4].headers.get_all("idempotency-key")), ["order-7"]);
}

#[test]
fn transient_faults_are_retried_under_one_key_with_growing_waits() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = call(&host, &mock, "retry: {attempts: 6, delay: 8ms}");
    for status in [408, 429, 500, 503] {
        mock.next().answer(Answer::status(status));
    }
    drop(mock.next());
    mock.next().answer(Answer::status(200));
    assert_eq!(run.outputs()["status"], 200);
    assert_eq!(idempotency_keys(&mock).len(), 1);

    let log = run.ended();
    let field = |event_type: &str, key: &str| -> Vec<_> {
        let events = log.iter().filter(|event| event["type"] == event_type);
        events.map(|event| event["payload"][key].as_u64().unwrap()).collect()
    };
    assert_eq!(field("node.started", "attempt"), [0, 1, 2, 3, 4, 5]);
    assert_eq!(field("node.retried", "attempt"), [1, 2, 3, 4, 5]);
    let waits = field("node.retried", "delayMs");
    assert!(waits[0] >= 8 && waits.is_sorted_by(|a, b| a < b), "{waits:?}");
    assert_eq!(count(&log, "node.failed"), 0);
}

#[test]
fn retry_after_is_honoured() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = host.launch(CALL, json!({"url": mock.url}));
    mock.next().answer(Answer::status(429).header("retry-after", "1"));
    mock.next().answer(Answer::status(200));
    let log = run.ended();
    assert_eq!(types(&log)[2..4], ["node.retried", "node.started"]);
    assert_eq!(log[2]["payload"]["delayMs"], 1_000);
    assert!(millis_between(&log[2], &log[3]) >= 1_000);
}

#[test]
fn by_default_the_attempts_outlast_an_outage_of_a_minute() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    mock.script(|_| Some(Answer::status(502)));
    let run = call(&host, &mock, "timeout: 1000h");
    let waits = skip_waits(&host, &run);
    assert_contains(text(&run.error()["message"]), "502");
    assert_eq!((waits.len(), mock.requests().len()), (7, 8));
    assert!(waits.iter().sum::<u64>() > 60_000);
}

/// Moves the clock past each wait for a retry until the run ends, and returns the waits.
fn skip_waits(host: &Host, run: &Run) -> Vec<u64> {
    let retries =
        run.stream("?streamMode=debug").filter(|frame| frame.data["type"] == "node.retried");
    let waits = retries.map(|frame| frame.data["payload"]["delayMs"].as_u64().unwrap());
    waits.inspect(|millis| host.advance_clock(millis.div_ceil(1000))).collect()
}

#[test]
fn by_default_a_wait_that_the_server_asks_for_uses_no_attempt_for_an_hour() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    let mut answers = [
        (429, "retry-after", "300.0"),
        (403, "retry-after", "300"),
        (503, "retry-after-ms", "300000"),
    ]
    .into_iter()
    .cycle();
    mock.script(move |_| {
        answers.next().map(|(status, name, value)| Answer::status(status).header(name, value))
    });
    let run = call(&host, &mock, "timeout: 1000h");
    assert_eq!(skip_waits(&host, &run), [300_000; 12 + 7]);
    assert_eq!(run.error()["details"]["reason"], "http-status");

    let counted = call(&host, &mock, "timeout: 1000h, retry: 2");
    assert_eq!(skip_waits(&host, &counted), [300_000]);
}

#[test]
fn any_other_status_fails_at_once_unless_it_is_accepted() {
    let (host, mock) = (Host::start(), Mock::start());
    for status in [300, 400, 403] {
        let run = host.launch(CALL, json!({"url": mock.url}));
        mock.next().answer(Answer::status(status).header("location", &mock.url));
        assert_eq!(run.error()["details"]["status"], status);
    }
    assert_eq!(mock.requests().len(), 3);
    let run = call(&host, &mock, "accept_status: [404]");
    mock.next().answer(Answer::status(404));
    assert_eq!(run.outputs()["status"], 404);
}

#[test]
fn a_timeout_ends_each_attempt() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = call(&host, &mock, "timeout: 300ms, retry: {attempts: 2, delay: 1ms}");
    assert_contains(text(&run.error()["message"]), "300ms");
    assert_eq!(run.until("node.failed")["attempts"], 2);
}

#[test]
fn a_timeout_hangs_up() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    call(&host, &mock, "timeout: 1h");
    let held = mock.next();
    host.advance_clock(3600);
    held.until_abandoned();
}

#[test]
fn a_slow_call_is_never_started_twice_whatever_else_wakes_its_run() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    let source = "
inputs: {url: {type: string}}
steps:
  call: {type: http, url: '{{ inputs.url }}', timeout: 1h}
  nap: {type: sleep, for: 3s}
  gate: {type: approval, after: nap, title: Go on?}";
    let run = host.launch(source, json!({"url": mock.url}));
    let slow = mock.next();
    host.advance_clock(3);
    run.until("node.suspended");
    run.decide("gate", "accept").is(200);
    run.post(":pause", json!({})).is(202);
    run.post(":resume", json!({})).is(202);
    slow.answer(Answer::status(200));
    assert_eq!(run.steps_with("node.started"), ["call", "nap", "gate"]);
    assert_eq!((&*run.status(), mock.requests().len()), ("completed", 1));
}

#[test]
fn a_cancel_aborts_the_call() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = call(&host, &mock, "timeout: 1h");
    let slow = mock.next();
    run.cancel().is(200);
    slow.until_abandoned();
    assert_eq!(types(&run.ended())[2..], ["node.cancelled", "run.cancelled"]);
}

#[test]
fn a_reply_past_the_size_limit_fails_the_step() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = host.launch(CALL, json!({"url": mock.url}));
    mock.next().answer(Answer::status(200).body("text/plain", &"x".repeat(17 << 20)));
    assert_eq!(run.error()["code"], "payload_too_large");
}

#[test]
fn a_private_address_is_refused_by_default_and_the_error_names_the_flag() {
    let (host, mock) = (Host::with_flags(&[]), Mock::start());
    for url in [mock.url.clone(), mock.url.replace("http:", "https:")] {
        let run = host.launch(CALL, json!({"url": url}));
        assert_eq!(run.error()["code"], "egress_denied");
        assert_contains(text(&run.error()["message"]), "--allow-egress");
        assert_eq!(count(&run.ended(), "node.retried"), 0);
    }
    assert_eq!(mock.requests().len(), 0);
}
