//! Channels and their reducers.

use throughline_json::json;

use crate::harness::*;

fn written(channel: &str, values: &str) -> Harness {
    Harness::start(&format!(
        "channels: {{c: {channel}}}
steps: {{put: {{type: write, channel: c, value: '{{{{ item }}}}', for_each: {values}}}}}
outputs: {{c: '{{{{ channels.c }}}}'}}"
    ))
}

#[test]
fn each_reducer_folds_its_writes() {
    let cases = [
        ("replace", "[1, [2]]", "[2]"),
        ("append", "[1, [2]]", "[1,[2]]"),
        ("{reducer: feedback, max_size: 2, default: [0]}", "[1, 2]", "[1,2]"),
        ("merge", "[{a: 1, b: {c: 1}}, {b: 2}]", r#"{"a":1,"b":2}"#),
        ("counter", "[0.1, 0.2, 9007199254740993, -1]", "9007199254740992.3"),
        (
            "votes",
            "[{userId: a, v: 1}, {userId: b}, {userId: a}]",
            r#"[{"userId":"b"},{"userId":"a"}]"#,
        ),
        ("message", "[{messageId: 1}, {messageId: 1, v: 2}]", r#"[{"messageId":1}]"#),
        ("{reducer: counter, default: 5}", "[]", "5"),
    ];
    for (channel, values, folded) in cases {
        let host = written(channel, values);
        assert_eq!(host.outputs("")["c"].to_string(), folded);
        assert_eq!(host.snapshot()["channels"], host.outputs(""));
    }
}

#[test]
fn a_value_that_the_channel_cannot_take_fails_the_step_and_writes_nothing() {
    let cases = [
        ("merge", "[1]"),
        ("counter", "[one]"),
        ("counter", "[1e999999999]"),
        ("votes", "[{user: a}]"),
        ("{reducer: append, schema: {type: string}}", "[1]"),
    ];
    for (channel, values) in cases {
        let mut host = written(channel, values);
        assert_eq!(host.failure(""), "validation_error channel-write");
        assert!(!host.new_events().contains("channel.written"));
    }
}

#[test]
fn a_write_drops_the_entries_that_have_outlived_the_ttl() {
    let mut host = Harness::start(
        "channels: {c: {reducer: append, ttl: 200ms}}
steps:
  put: {type: write, channel: c, value: '{{ index }}', repeat: {max: 3, delay: 150ms}}",
    );
    host.wake();
    host.wake();
    let start = 1_893_456_000_000_u64;
    let kept = json!([{"value": 1, "_ts": start + 150}, {"value": 2, "_ts": start + 300}]);
    assert_eq!(host.snapshot()["channels"]["c"], kept);
}

#[test]
fn a_retry_sends_what_the_channel_held_at_the_first_attempt() {
    let mut host = Harness::start(
        "channels: {n: counter}
steps:
  send: {CALL, body: '{{ channels.n }}'}
  add: {type: write, channel: n, value: 1}
  again: {CALL, after: add, body: '{{ channels.n }}'}",
    );
    host.answer("send", 503);
    host.wake();
    assert_eq!((host.bodies("send"), host.bodies("again")), (vec!["0", "0"], vec!["1"]));
}
