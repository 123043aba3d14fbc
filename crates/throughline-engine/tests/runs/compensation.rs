//! `compensate` and `on_failure`.

use throughline_engine::run::{DrainPolicy, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

const TRIP: &str = "
steps:
  hotel: {CALL, compensate: {CALL, body: '{{ steps.hotel.body.id }}', retry: 2}}
  flight: {CALL, compensate: {CALL, body: '{{ run.failed_step }}'}}
  pay: {CALL, after: [hotel, flight], compensate: {CALL}}
";

/// The hotel completes last, though it is written first.
fn booked(text: &str) -> Harness {
    let mut host = Harness::start(text);
    host.answer("flight", 200);
    host.answer_with("hotel", reply(200, r#"{"id": "h1"}"#));
    host.new_events();
    host
}

/// The status, and each attempt.
fn compensation_summary(host: &Harness) -> String {
    let view = json!(host.run.compensation());
    assert_eq!(view["status"], host.snapshot()["compensationStatus"]);
    let attempts = view["attempts"].as_array().unwrap().iter();
    let attempts = attempts.map(|one| format!(", {} {}", one["nodeId"], one["outcome"]));
    attempts.fold(view["status"].to_string(), |all, one| all + &one).replace('"', "")
}

#[test]
fn a_failure_undoes_the_completed_steps_one_at_a_time_from_the_last() {
    let mut host = booked(TRIP);
    host.answer("pay", 402);
    assert_eq!(
        host.new_events(),
        "node.failed pay, compensation.requested, compensation.started, node.started hotel:compensate"
    );
    assert_eq!((host.status(), &*compensation_summary(&host)), (RunStatus::Running, "running"));
    host.answer("hotel:compensate", 200);
    host.answer("flight:compensate", 200);
    assert!(host.new_events().ends_with("flight:compensate, compensation.completed, run.failed"));
    assert_eq!(host.payload("run.failed", "")["failedNodeId"], "pay");
    assert_eq!(host.bodies("hotel:compensate"), ["h1"]);
    assert_eq!(host.bodies("flight:compensate"), ["pay"]);
    assert_eq!(compensation_summary(&host), "completed, hotel succeeded, flight succeeded");
    let plan = json!([{"nodeId": "hotel", "order": 0}, {"nodeId": "flight", "order": 1}]);
    assert_eq!(json!(host.run.compensation())["plan"], plan);
    let key = |step| request(host.calls_of(step)[0]).headers["idempotency-key"].clone();
    assert_ne!(key("hotel"), key("hotel:compensate"));
}

#[test]
fn a_run_that_completes_or_has_nothing_to_undo_shows_no_compensation() {
    let mut host = booked(TRIP);
    host.answer("pay", 200);
    assert_eq!(host.new_events(), "node.completed pay, run.completed");
    assert_eq!(host.snapshot()["nodeStates"].as_object().unwrap().len(), 3);

    let mut host = Harness::start("steps: {pay: {CALL, compensate: {CALL}}}");
    host.answer("pay", 402);
    assert_eq!(host.new_events(), "run.started, node.started pay, node.failed pay, run.failed");
    assert_eq!(compensation_summary(&host), "none");
}

#[test]
fn a_step_that_cannot_be_undone_is_reported_once_and_holds_back_no_other() {
    for (flight, status) in [(200, "partial"), (404, "failed")] {
        let mut host = booked(TRIP);
        host.answer("pay", 402);
        host.answer("hotel:compensate", 503);
        host.wake();
        host.answer("hotel:compensate", 503);
        let failed = host.payload("compensation.failed", "");
        assert_eq!((&failed["nodeId"], &failed["attempt"]), (&json!("hotel"), &json!(2)));
        host.recover(Vec::new());
        host.answer("flight:compensate", flight);
        let new_events = host.new_events();
        assert_eq!(
            new_events.matches("compensation.failed").count(),
            1 + usize::from(flight != 200)
        );
        assert!(!new_events.contains("compensation.completed"));
        assert!(
            compensation_summary(&host)
                .starts_with(&format!("{status}, hotel failed, hotel failed"))
        );
        assert_eq!(host.payload("run.failed", "")["error"]["details"]["status"], 402);
    }
}

#[test]
fn a_cancel_waits_for_a_call_that_it_may_have_to_undo() {
    for (status, first_undone) in [(200, "pay"), (402, "hotel"), (503, "pay")] {
        let mut host = booked(TRIP);
        host.cancel().unwrap();
        assert_eq!((host.status(), &*host.new_events()), (RunStatus::Cancelling, ""));
        host.recover(Vec::new());
        assert_eq!(host.calls_of("pay").len(), 2);
        host.answer("pay", status);
        assert_eq!(host.calling(), [format!("{first_undone}:compensate")]);
        assert_eq!(host.wake_at, None);
        while let Some(step) = host.calling().pop() {
            host.answer(&step, 200);
        }
        assert_eq!(host.payload("run.cancelled", "")["cancelledBy"], "ann");
    }
}

#[test]
fn nothing_stops_a_run_that_is_winding_down() {
    let mut host = booked(&format!("timeout: 1s{TRIP}"));
    host.answer("pay", 402);
    assert_eq!(host.cancel(), Err(ErrorCode::RunStateConflict));
    assert_eq!(host.pause(DrainPolicy::Immediate), Err(ErrorCode::RunStateConflict));
    host.skip(5_000).tick();
    assert_eq!(host.calling(), ["hotel:compensate"]);

    let mut host = booked(TRIP);
    host.pause(DrainPolicy::Immediate).unwrap();
    host.cancel().unwrap();
    assert_eq!(host.new_events(), "run.paused, run.resumed, node.started pay");
    assert_eq!((host.cancel(), &*host.new_events()), (Ok(()), ""));
}

#[test]
fn a_limit_that_ends_a_run_does_not_end_its_compensation() {
    let text = "steps: {a: {type: noop, compensate: {type: noop}}, b: {type: noop, after: a}}";
    let host = Harness::of(load(text), configured("run", json!({"recursionLimit": 1})));
    assert_eq!(host.failure(""), "recursion_limit_exceeded node-executions");
    assert_eq!(compensation_summary(&host), "completed, a succeeded");
}

#[test]
fn each_completed_pass_of_a_failed_loop_is_undone() {
    let mut host = Harness::start(
        "steps: {charge: {CALL, for_each: [a, b, c, d, e], concurrency: 3, compensate:
           {CALL, body: '{{ index }} {{ item }} {{ result.status }}'}}}",
    );
    host.answer("charge:0", 200);
    host.answer("charge:1", 402);
    host.answer("charge:3", 429);
    assert_eq!((host.calling(), host.wake_at), (vec!["charge:2".to_owned()], None));
    host.answer("charge:2", 201);
    host.answer("charge:compensate:0", 404);
    host.answer("charge:compensate:1", 200);
    assert_eq!(host.bodies("charge:compensate:0"), ["2 c 201"]);
    assert_eq!(host.bodies("charge:compensate:1"), ["0 a 200"]);
    let error = host.payload("node.failed", "charge:compensate")["error"].take();
    assert_eq!(error["details"]["indexes"], json!([2]));
    assert_eq!(
        (host.status(), &*compensation_summary(&host)),
        (RunStatus::Failed, "partial, charge failed")
    );
}

#[test]
fn on_failure_sees_the_error_after_compensation_and_leaves_the_run_failed() {
    let text = "
on_failure: {CALL, body: '{{ run.failed_step }}: {{ run.error.message }}, {{ steps.a.outcome }}'}
steps:
  a: {type: noop, compensate: {CALL}}
  b: {type: fail, after: a, message: no stock}";
    for status in [200, 404] {
        let mut host = Harness::start(text);
        assert_eq!(host.calling(), ["a:compensate"]);
        host.answer("a:compensate", 200);
        assert_eq!(host.bodies("run:on_failure"), ["b: no stock, completed"]);
        host.answer("run:on_failure", status);
        assert_eq!(host.failure(""), "validation_error fail-step");
    }
    let mut host = Harness::start("{on_failure: {CALL}, steps: {a: {type: approval}}}");
    host.cancel().unwrap();
    assert_eq!((host.status(), host.calls.len()), (RunStatus::Cancelled, 0));
}

#[test]
fn the_openwop_form_unwinds_only_on_the_triggers_of_its_policy() {
    let start = || {
        let text = "steps: {mail: {type: noop}, buy: {CALL, after: mail}, ask: {type: approval, after: buy}}";
        let workflow = load_edited(text, |definition| {
            definition["settings"]["compensation"] =
                json!({"triggers": ["node-failure"], "retry": {"maxAttempts": 2, "backoffMs": 0}});
            definition["nodes"][0]["irreversibleEffect"] = Value::Bool(true);
            definition["nodes"][1]["compensation"] = json!({
                "nodeTypeId": "core.openwop.http.fetch",
                "inputMapping": {"url": "https://shop.test/", "body": "undo ${nodes.buy.output.status}"},
            });
        });
        let mut host = Harness::of(workflow, RunOptions::default());
        host.answer("buy", 201);
        host
    };
    let mut cancelled = start();
    cancelled.cancel().unwrap();
    assert_eq!(
        (cancelled.status(), &*compensation_summary(&cancelled)),
        (RunStatus::Cancelled, "none")
    );

    let mut failed = start();
    failed.vote("ask", "ann", "reject").unwrap();
    failed.answer("buy:compensate", 503);
    failed.answer("buy:compensate", 200);
    assert_eq!(failed.bodies("buy:compensate"), ["undo 201"; 2]);
    assert_eq!(compensation_summary(&failed), "partial, buy failed, buy succeeded");
    assert_eq!(json!(failed.run.compensation())["plan"][1]["irreversibleEffect"], true);
}

#[test]
fn a_branch_undoes_its_own_steps_and_passes_and_none_of_its_sources() {
    let mut source = Harness::start(
        "steps:
           hotel: {CALL, compensate: {CALL}}
           seats: {CALL, after: hotel, for_each: [a, b], compensate: {CALL, body: '{{ item }}'}}
           gate: {type: approval}",
    );
    source.answer("hotel", 200);
    source.answer("seats:0", 200);
    source.vote("gate", "ann", "accept").unwrap();
    let mut branch = source.branch(u64::from(source.run.next_sequence()) - 1);
    branch.answer("seats:1", 200);
    branch.cancel().unwrap();
    assert_eq!(branch.bodies("seats:compensate:0"), ["b"]);
    branch.answer("seats:compensate:0", 200);
    assert_eq!(branch.status(), RunStatus::Cancelled);
    assert_eq!(branch.calls.len(), 2);
    branch.assert_replays(0);
}
