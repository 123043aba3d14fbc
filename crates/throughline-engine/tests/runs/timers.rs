//! Sleeps, and the timeouts of steps and runs.

use throughline_engine::run::DrainPolicy;
use throughline_json::json;
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

#[test]
fn a_sleep_ends_at_its_instant_and_no_earlier() {
    for length in ["for: 90s", "until: '2030-01-01T01:01:30+01:00'"] {
        let mut host = Harness::start(&format!("steps: {{nap: {{type: sleep, {length}}}}}"));
        host.skip(89_999).tick();
        assert_eq!(host.status(), RunStatus::Running);
        assert_eq!(host.wake(), 1);
        assert_eq!(host.outputs(""), json!({"sleptMs": 90_000}));
    }
}

#[test]
fn a_sleep_until_a_time_that_has_passed_does_not_wait() {
    let host = Harness::start("steps: {nap: {type: sleep, until: '2020-01-01T00:00:00Z'}}");
    assert_eq!(host.outputs(""), json!({"sleptMs": 0}));
}

#[test]
fn the_earlier_of_a_sleep_and_its_timeout_wins_however_late_the_run_is_woken() {
    let delays: [fn(&mut Harness); 3] = [
        |host| _ = host.wake(),
        |host| host.skip(60_000).recover(vec![]),
        |host| {
            host.pause(DrainPolicy::Immediate).unwrap();
            host.skip(60_000).resume().unwrap();
        },
    ];
    for (timeout, expected) in [("5s", "failed"), ("10s", "completed"), ("15s", "completed")] {
        for (index, delay) in delays.iter().enumerate() {
            let text = format!("steps: {{nap: {{type: sleep, for: 10s, timeout: {timeout}}}}}");
            let mut host = Harness::start(&text);
            delay(&mut host);
            assert_eq!(host.state("nap"), expected, "timeout {timeout}, delay {index}");
        }
    }
}

#[test]
fn a_wait_that_times_out_fails_its_step_and_a_late_answer_loses_to_the_timer() {
    for (step, failure) in [
        ("type: approval", "approval_rejected timeout"),
        ("type: input, question: Why", "interrupt_expired timeout"),
        ("type: wait_for_event, event: paid", "interrupt_expired timeout"),
    ] {
        let mut host = Harness::start(&format!("steps: {{wait: {{{step}, timeout: 2s}}}}"));
        host.new_events();
        let late = host.skip(2_000).vote("wait", "ann", "accept");
        assert_eq!(late, Err(ErrorCode::InterruptAlreadyResolved));
        assert_eq!(host.new_events(), "interrupt.resolved wait, node.failed wait, run.failed");
        assert_eq!(host.failure(""), failure);
    }
}

#[test]
fn an_answer_in_the_last_millisecond_counts() {
    let mut host = Harness::start("steps: {gate: {type: approval, timeout: 2s}}");
    host.skip(1_999).vote("gate", "ann", "accept").unwrap();
    assert_eq!(host.status(), RunStatus::Completed);
}

#[test]
fn a_run_that_outlasts_its_timeout_fails_and_closes_its_steps() {
    let mut host = Harness::start("{timeout: 1s, steps: {pay: {CALL}, gate: {type: approval}}}");
    host.new_events();
    host.wake();
    assert_eq!(
        host.new_events(),
        "cap.breached, node.cancelled pay, node.cancelled gate, run.failed"
    );
    let breach = json!({"kind": "run-duration", "limit": 1_000, "observed": 1_001});
    assert_eq!(host.payload("cap.breached", ""), breach);
    assert_eq!(host.failure(""), "run_timeout run-duration");
}

#[test]
fn a_result_counts_up_to_the_runs_timeout_and_not_after() {
    for (millis, end) in [(1_000, RunStatus::Completed), (1_001, RunStatus::Failed)] {
        let mut host = Harness::start("{timeout: 1s, steps: {pay: {CALL}}}");
        host.skip(millis).answer("pay", 200);
        assert_eq!(host.status(), end);
    }
}

#[test]
fn the_shorter_of_the_workflows_timeout_and_the_runs_own_applies() {
    for (own, expected) in [(500, 500), (5_000, 1_000)] {
        let options = configured("run", json!({"runTimeoutMs": own}));
        let mut host = Harness::of(load("{timeout: 1s, steps: {pay: {CALL}}}"), options);
        host.wake();
        assert_eq!(host.payload("cap.breached", "")["limit"], expected);
    }
}

#[test]
fn downtime_does_not_change_which_deadline_fails_the_run() {
    for (run, first, second, cause) in [
        ("3s", "2s", "1s", json!("second")),
        ("3s", "1s", "2s", json!("first")),
        ("1s", "2s", "3s", json!(null)),
    ] {
        let mut host = Harness::start(&format!(
            "{{timeout: {run}, steps: {{
              first: {{type: approval, timeout: {first}}},
              second: {{type: approval, timeout: {second}}}}}}}"
        ));
        host.skip(60_000).recover(vec![]);
        assert_eq!(host.payload("run.failed", "")["failedNodeId"], cause);
    }
}

#[test]
fn an_interrupt_is_over_at_a_deadline_whose_timer_has_not_fired() {
    for text in [
        "steps: {gate: {type: approval, timeout: 2s}}",
        "{timeout: 1999ms, steps: {gate: {type: approval}}}",
    ] {
        let mut host = Harness::start(text);
        let mut refusal_after = |millis| {
            host.skip(millis);
            host.run.find_interrupt("gate", None, host.now).err().map(|error| error.code)
        };
        assert_eq!(refusal_after(1_999), None);
        assert_eq!(refusal_after(1), Some(ErrorCode::InterruptAlreadyResolved));
    }
}
