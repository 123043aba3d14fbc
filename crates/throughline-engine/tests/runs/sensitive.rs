//! Outputs that later steps read and no reader sees.

use throughline_json::json;
use throughline_protocol::{ErrorCode, Failure};

use crate::harness::*;

#[test]
fn a_later_step_reads_the_value_even_after_a_crash_and_nothing_served_holds_it() {
    for (sensitive, status) in [("true", json!("[REDACTED]")), ("[body]", json!(200))] {
        let mut host = Harness::start(&format!(
            "steps:
               login: {{CALL, sensitive: {sensitive}}}
               use: {{CALL, after: login, body: '{{{{ steps.login.body.token }}}}', sensitive: true}}"
        ));
        host.answer_with("login", reply(503, "hunter2 is stale"));
        host.wake();
        host.answer_with("login", reply(200, r#"{"token": "hunter2"}"#));
        host.recover(Vec::new());
        assert_eq!(host.bodies("use"), ["hunter2"; 2]);
        host.answer_with("use", reply(200, "hunter2"));
        assert_eq!(host.outputs("login")["status"], status);
        assert_eq!(host.outputs("")["body"], "[REDACTED]");
        assert!(!host.served().contains("hunter2"));
    }
}

#[test]
fn a_sensitive_answer_and_the_results_of_a_sensitive_loop_are_masked() {
    let mut host = Harness::start(
        "steps:
           ask: {type: input, sensitive: true}
           each: {CALL, after: ask, for_each: '[steps.ask.value] * 2', body: '{{ item }}',
                  continue_on_error: true, sensitive: true}",
    );
    host.resolve("ask", "ann", json!({"answers": [{"id": "q1", "answer": "hunter2"}]})).unwrap();
    host.answer_with("each:0", reply(200, "hunter2"));
    host.answer_with("each:1", reply(400, "hunter2"));
    assert_eq!(host.bodies("each:1"), ["hunter2"]);
    assert_eq!(host.outputs(""), json!({"results": "[REDACTED]", "errors": "[REDACTED]"}));
    assert!(!host.served().contains("hunter2"));
}

#[test]
fn an_error_does_not_quote_what_a_script_threw_or_an_approver_said() {
    let mut script =
        Harness::start("steps: {a: {type: script, code: 'return {}', sensitive: true}}");
    let thrown = "the script failed at line 1: Error: hunter2";
    let thrown = Failure::permanent(ErrorCode::NodeConfigInvalid, "script-error", thrown);
    script.end_call("a", Err(thrown));
    let mut gate = Harness::start("steps: {a: {type: approval, sensitive: true}}");
    gate.resolve("a", "ann", json!({"action": "reject", "feedback": "hunter2"})).unwrap();
    for (host, fault) in
        [(script, "the script failed at line 1"), (gate, "the approval was rejected by `ann`")]
    {
        assert_eq!(host.snapshot()["error"]["message"], format!("{fault}: [REDACTED]"));
        assert!(!host.served().contains("hunter2"));
        host.assert_replays(0);
    }
}

#[test]
fn every_copy_of_a_sensitive_value_is_masked_and_every_step_reads_it_whole() {
    let mut host = Harness::start(
        "channels: {seen: {reducer: append}}
steps:
  card: {CALL, sensitive: true}
  copy: {type: set, after: card, values: {text: 'card {{ steps.card.body.number }}'}}
  note: {type: write, after: copy, channel: seen, value: '{{ steps.copy.text }}'}
  gate: {type: approval, after: note, title: '{{ steps.copy.text }}', value: '{{ steps.card.body }}'}
  each: {CALL, after: gate, for_each: '[steps.gate.value.number]', body: '{{ item }} {{ channels.seen[0] }}'}
on_failure: {CALL, body: '{{ run.error.details.body }}'}",
    );
    host.answer_with("card", reply(200, r#"{"number": "4242hunter2", "state": "accept"}"#));
    let (_, open) = host.run.open_interrupts().next().unwrap();
    assert_eq!(open.title(), Some("card [REDACTED]"));
    assert_eq!(open.shown().data["actions"][0], "accept");
    host.recover(Vec::new());
    host.vote("gate", "ann", "accept").unwrap();
    assert_eq!(host.bodies("each:0"), ["4242hunter2 card 4242hunter2"]);
    host.answer_with("each:0", reply(402, "4242hunter2 is declined"));
    let on_failure = request(host.calls.last().unwrap());
    assert_eq!(on_failure.body.bytes, "4242hunter2 is declined");
    assert!(host.log.iter().all(|record| !record.payload.contains("hunter2")));
    assert!(!host.served().contains("hunter2"));
}

#[test]
fn an_id_that_readers_have_already_is_not_masked_for_being_in_a_sensitive_reply() {
    let source = "inputs: {order: string}
steps: {get: {CALL, sensitive: true}}
outputs: {order: '{{ inputs.order }}', iban: '{{ steps.get.body.iban }}', status: '{{ steps.get.status }}'}";
    let mut host = Harness::of(load(source), with_inputs(json!({"order": "order-1234"})));
    host.answer_with(
        "get",
        reply(200, r#"{"order": "order-1234", "iban": "DE02100100100006820101"}"#),
    );
    assert_eq!(
        host.outputs(""),
        json!({"order": "order-1234", "iban": "[REDACTED]", "status": 200})
    );
    host.assert_replays(0);
}

#[test]
fn an_edit_that_would_put_the_marker_in_the_place_of_a_value_is_refused() {
    let mut host = Harness::start(
        "steps:
           get: {CALL, sensitive: true}
           gate: {type: approval, after: get, actions: [accept, edit-accept], value: '{{ steps.get.body }}'}",
    );
    host.answer_with("get", reply(200, r#"{"iban": "DE02100100100006820101"}"#));
    let edit = |iban| json!({"action": "edit-accept", "editedArtifactData": {"iban": iban}});
    assert!(host.resolve("gate", "ann", edit("[REDACTED]")).is_err());
    host.resolve("gate", "ann", edit("DE02")).unwrap();
}

#[test]
fn what_one_step_reveals_is_masked_in_the_next_and_a_token_that_is_collected_is_masked_too() {
    let mut host = Harness::start(
        "steps:
           each: {CALL, for_each: [1], collect: result.body.access_token}
           show: {type: set, after: each, values: {token: '{{ steps.each.results[0] | reveal }}'}}
           copy: {type: set, after: show, values: {token: '{{ steps.show.token }}'}}",
    );
    host.answer_with("each:0", reply(200, r#"{"access_token": "hunter2hunter2"}"#));
    assert_eq!(host.outputs("each")["results"][0], "[REDACTED]");
    let shown = ["show", "copy", ""].map(|step| host.outputs(step)["token"].take());
    assert_eq!(shown, ["hunter2hunter2", "[REDACTED]", "[REDACTED]"]);
    host.assert_replays(0);
}

#[test]
fn a_cookie_on_a_large_reply_adds_little_to_the_log() {
    let mut host = Harness::start("steps: {get: {CALL}}");
    let mut answer = reply(200, &json!(vec!["an item"; 10_000]).to_string());
    answer.headers.insert("set-cookie", "sid=hunter2hunter2".parse().unwrap());
    host.answer_with("get", answer);
    let sealed: usize = host.log.iter().flat_map(|record| &record.sealed).map(String::len).sum();
    assert!((1..1_000).contains(&sealed), "{sealed}");
}

#[test]
fn a_short_part_that_no_step_reads_is_masked_in_errors_alone() {
    let mut host = Harness::start(
        "steps:
           bank: {CALL, sensitive: true}
           pay: {CALL, after: bank, body: '{{ steps.bank.body.card.pin }}'}
           book: {CALL, after: pay}",
    );
    host.answer_with(
        "bank",
        reply(200, r#"{"card": {"pin": 4711}, "limit": 5000, "currency": "EUR"}"#),
    );
    host.answer_with("pay", reply(200, r#"{"cents": 5000, "currency": "EUR", "pin": 4711}"#));
    assert_eq!(
        host.outputs("pay")["body"],
        json!({"cents": 5000, "currency": "EUR", "pin": "[REDACTED]"})
    );
    host.answer_with("book", reply(400, "the limit is 5000"));
    assert_eq!(host.snapshot()["error"]["details"]["body"], "the limit is [REDACTED]");
}
