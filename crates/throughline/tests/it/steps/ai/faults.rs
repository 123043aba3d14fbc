//! Each way in which a model call goes wrong is retried or reported as what it is.

use super::providers::{anthropic, error, openai, stream};
use super::{ask, payloads};
use crate::secrets::set;
use crate::support::*;

/// The step's keys, the server's answer, and then the attempts, reason and message to expect.
type Case = (&'static str, fn() -> Answer, usize, &'static str, &'static str);

const ANTHROPIC: &str = "provider: anthropic";

fn check(cases: &[Case]) {
    let (host, mock) = (Host::start(), Mock::start());
    for &(keys, answer, attempts, reason, message) in cases {
        mock.script(move |_| Some(answer()));
        let run = ask(&host, &mock, keys);
        let error = run.error();
        assert_eq!(error["details"]["reason"], reason, "{error}");
        assert_contains(text(&error["message"]), message);
        assert_eq!(count(&run.ended(), "node.started"), attempts, "{error}");
    }
}

#[test]
fn error_statuses() {
    check(&[
        ("", || error(429, json!({"code": "insufficient_quota"})), 1, "out-of-credit", "429"),
        ("", || error(404, json!({"message": "No model"})), 1, "provider-error", "404: No model"),
        (ANTHROPIC, || error(529, json!({"message": "Busy"})), 8, "provider-error", "529: Busy"),
        ("", || Answer::status(500).header("x-should-retry", "false"), 1, "provider-error", "500"),
        ("", || Answer::status(502).endless_body(), 8, "provider-error", "502: xxx"),
        ("", || Answer::status(307), 1, "provider-error", "redirects are not followed"),
    ]);
}

#[test]
fn a_429_only_means_wait() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = ask(&host, &mock, "");
    for _ in 0..2 {
        mock.next().answer(error(429, json!({"message": "Slow down"})));
    }
    mock.next().answer(stream(&[openai::piece("Hi"), openai::end("stop")]));
    let waited = payloads(&run, "node.retried").remove(0)["lastError"].take();
    assert_contains(text(&waited["message"]), "429: Slow down");
    assert_eq!(
        (&waited["details"]["reason"], &waited["details"]["throttled"]),
        (&json!("rate-limited"), &json!(true))
    );
    assert_eq!(run.outputs()["content"], "Hi");
}

#[test]
fn answers_that_are_not_whole() {
    fn ending(reason: &str) -> Answer {
        stream(&[openai::piece("Half"), openai::end(reason)])
    }
    fn declined() -> Answer {
        stream(&[openai::delta(json!({"refusal": "I cannot"})), openai::end("stop")])
    }
    fn anthropic_ending(end: String) -> Answer {
        stream(&[anthropic::beginning("Half"), end])
    }
    fn overloaded() -> Answer {
        let error = json!({"type": "overloaded_error", "message": "Busy"});
        anthropic_ending(anthropic::event(json!({"type": "error", "error": error})))
    }
    check(&[
        ("", declined, 1, "refusal", "the model refused: I cannot"),
        ("", || ending("content_filter"), 1, "refusal", "refused"),
        ("", || ending("length"), 1, "truncated", "token limit"),
        ("", || ending("tool_calls"), 3, "unfinished", "tool_calls"),
        ("", || stream(&[openai::piece("Half")]), 3, "stream-cut", "before the model had finished"),
        (ANTHROPIC, || anthropic_ending(anthropic::end("refusal")), 1, "refusal", "refused"),
        (ANTHROPIC, || anthropic_ending(anthropic::end("max_tokens")), 1, "truncated", "limit"),
        (ANTHROPIC, || anthropic_ending(String::new()), 3, "stream-cut", "ended"),
        (ANTHROPIC, overloaded, 3, "provider-error", "broke off: Busy"),
    ]);
}

#[test]
fn replies_that_are_no_answer() {
    fn oversized() -> Answer {
        stream(&vec![openai::piece(&"x".repeat(1 << 20)); 17])
    }
    check(&[
        ("", || Answer::status(200).body("text/html", "<h1>Hi"), 1, "not-a-stream", "base URL"),
        ("", || stream(&["data: {oops\n\n".to_owned()]), 3, "stream-garbled", "{oops"),
        ("timeout: 50ms", || stream(&[]).stalled(), 3, "timeout", "within 50ms"),
        ("", oversized, 1, "output-too-large", "16 MiB"),
    ]);
}

#[test]
fn a_rate_limit_is_waited_out_for_as_long_as_the_provider_asks() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = ask(&host, &mock, "");
    mock.next().answer(error(429, json!({})).header("retry-after", "3600"));
    let retried = run.until("node.retried");
    assert_eq!(retried["delayMs"], 3_600_000);
    assert_eq!(retried["lastError"]["code"], "rate_limited");
}

#[test]
fn a_refusal_is_counted_and_a_cut_off_answer_can_be_accepted() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = ask(&host, &mock, "");
    mock.next().answer(stream(&[openai::end("content_filter")]));
    assert_eq!(payloads(&run, "provider.usage")[0]["totalTokens"], 10);

    host.register("test", &super::asking(&mock, ""));
    let mut openwop_form = host.get("/workflows/test").is(200);
    openwop_form["nodes"][0]["config"].as_object_mut().unwrap().remove("acceptTruncated").unwrap();
    let run = host.launch(&openwop_form.to_string(), json!({}));
    mock.next().answer(stream(&[openai::piece("Half"), openai::end("length")]));
    assert_eq!(run.error()["details"]["reason"], "truncated");

    let run = ask(&host, &mock, "accept_truncated: true");
    mock.next().answer(stream(&[openai::piece("Half"), openai::end("length")]));
    assert_eq!(run.outputs()["finishReason"], "length");
}

#[test]
fn a_key_that_the_provider_quotes_is_masked() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "key", "sk-hunter2");
    let run = ask(&host, &mock, "api_key: '{{ secrets.key }}'");
    mock.next().answer(error(401, json!({"message": "Wrong key: sk-hunter2"})));
    assert_eq!(run.error()["message"], "the provider answered 401: Wrong key: [REDACTED]");
}

#[test]
fn the_egress_guard_applies() {
    let mock = Mock::start();
    assert_eq!(ask(&Host::with_flags(&[]), &mock, "").error()["code"], "egress_denied");
    assert!(mock.requests().is_empty());
}
