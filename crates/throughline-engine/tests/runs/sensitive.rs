//! Outputs that later steps read and no reader sees.

use throughline_json::json;
use throughline_protocol::{ErrorCode, Failure};

use crate::trial::*;

#[test]
fn a_later_step_reads_the_value_even_after_a_crash_and_nothing_served_holds_it() {
    for (sensitive, status) in [("true", json!("[REDACTED]")), ("[body]", json!(200))] {
        let mut trial = Trial::start(&format!(
            "steps:
               login: {{CALL, sensitive: {sensitive}}}
               use: {{CALL, after: login, body: '{{{{ steps.login.body.token }}}}', sensitive: true}}"
        ));
        trial.answer_with("login", reply(503, "hunter2 is stale"));
        trial.wake();
        trial.answer_with("login", reply(200, r#"{"token": "hunter2"}"#));
        trial.recover(Vec::new());
        assert_eq!(trial.bodies("use"), ["hunter2"; 2]);
        trial.answer_with("use", reply(200, "hunter2"));
        assert_eq!(trial.outputs("login")["status"], status);
        assert_eq!(trial.outputs("")["body"], "[REDACTED]");
        assert!(!trial.served().contains("hunter2"));
    }
}

#[test]
fn an_answer_and_the_results_of_a_loop_are_withheld_too() {
    let mut trial = Trial::start(
        "steps:
           ask: {type: input, sensitive: true}
           each: {CALL, after: ask, for_each: '[steps.ask.value] * 2', body: '{{ item }}',
                  continue_on_error: true, sensitive: true}",
    );
    trial.resolve("ask", "ann", json!({"answers": [{"id": "q1", "answer": "hunter2"}]})).unwrap();
    trial.answer_with("each:0", reply(200, "hunter2"));
    trial.answer_with("each:1", reply(400, "hunter2"));
    assert_eq!(trial.bodies("each:1"), ["hunter2"]);
    assert_eq!(trial.outputs(""), json!({"results": "[REDACTED]", "errors": "[REDACTED]"}));
    assert!(!trial.served().contains("hunter2"));
}

#[test]
fn an_error_does_not_quote_what_a_script_threw_or_an_approver_said() {
    let mut script = Trial::start("steps: {a: {type: script, code: 'return {}', sensitive: true}}");
    let thrown = "the script failed at line 1: Error: hunter2";
    let thrown = Failure::permanent(ErrorCode::NodeConfigInvalid, "script-error", thrown);
    script.end_call("a", Err(thrown));
    let mut gate = Trial::start("steps: {a: {type: approval, sensitive: true}}");
    gate.resolve("a", "ann", json!({"action": "reject", "feedback": "hunter2"})).unwrap();
    for (trial, fault) in
        [(script, "the script failed at line 1"), (gate, "the approval was rejected by `ann`")]
    {
        assert_eq!(trial.snapshot()["error"]["message"], format!("{fault}: [REDACTED]"));
        assert!(!trial.served().contains("hunter2"));
        trial.assert_replays(0);
    }
}
