//! The `input` and `wait_for_event` steps.

use throughline_json::json;
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

#[test]
fn every_question_needs_one_answer_that_fits_its_schema() {
    let mut host = Harness::start(
        "steps:
          ask:
            type: input
            questions: [{id: size, question: Size, schema: {type: integer}}, {id: why, question: Why}]",
    );
    assert_eq!(host.status(), RunStatus::WaitingInput);
    let [size, why, wordy, other] =
        [("size", json!(3)), ("why", json!("so")), ("size", json!("three")), ("who", json!(1))]
            .map(|(id, answer)| json!({"id": id, "answer": answer}));
    for answers in [
        json!({"size": 3, "why": "so"}),
        json!([size]),
        json!([wordy, why]),
        json!([size, why, why]),
        json!([size, why, other]),
    ] {
        let refused = host.resolve("ask", "ann", json!({"answers": answers}));
        assert_eq!(refused, Err(ErrorCode::ValidationError), "{answers}");
    }
    host.resolve("ask", "ann", json!({"answers": [why, size]})).unwrap();
    assert_eq!(host.outputs("ask")["answers"], json!({"size": 3, "why": "so"}));
}

#[test]
fn only_an_event_that_holds_the_whole_correlation_ends_the_wait() {
    let paid = json!({"order": 7, "state": "paid", "amount": 5});
    for delivered in [paid.clone(), json!({"eventPayload": paid})] {
        let mut host = Harness::start(
            "steps: {wait: {type: wait_for_event, event: paid, correlation: {order: 7, state: paid}}}",
        );
        assert_eq!(host.status(), RunStatus::WaitingExternal);
        for other in [json!({"order": 7}), json!({"order": "7", "state": "paid"}), json!(7)] {
            assert_eq!(host.resolve("wait", "", other), Err(ErrorCode::ValidationError));
        }
        host.resolve("wait", "", delivered).unwrap();
        assert_eq!(host.outputs("wait")["payload"], paid);
    }
}

#[test]
fn a_wait_that_does_not_say_what_it_is_for_goes_by_its_name() {
    let host = Harness::start(
        "steps: {paid: {type: wait_for_event}, ask: {type: input, name: Size}, gate: {type: approval}}",
    );
    let titles: Vec<_> = host.run.open_interrupts().flat_map(|(_, open)| open.title()).collect();
    assert_eq!(titles, ["paid", "Size", "gate"]);
}
