//! `now()` comes from the log, so it moves with the run and never between attempts.

use throughline_engine::definition;
use throughline_json::json;
use throughline_protocol::RunStatus;

use crate::harness::*;

/// `text`, in which `ELAPSED` is the seconds from the run's start to `now()`.
fn start(text: &str) -> Harness {
    Harness::start(&text.replace("ELAPSED", "now() | date_diff(run.started_at, 'seconds')"))
}

#[test]
fn every_attempt_sees_the_time_at_which_its_step_began() {
    let mut run = start(
        r#"
outputs: {at: "{{ ELAPSED }}"}
steps:
  rest: {type: sleep, until: "{{ now() | in_zone('Asia/Tokyo') | date_add(minutes=1) }}"}
  call: {CALL, after: rest, when: "ELAPSED == 60", json: "{{ ELAPSED }}"}"#,
    );
    assert_eq!(run.wake(), 60_000);
    run.skip(5_000).answer("call", 503);
    run.wake();
    run.skip(5_000).recover(Vec::new());
    assert_eq!(run.bodies("call"), ["60", "60", "60"]);
    run.answer("call", 200);
    let elapsed = run.now.millis_since(run.log[0].time) / 1000;
    assert_eq!(run.payload("run.completed", "")["outputs"], json!({"at": elapsed}));
    assert_eq!(run.divergences(), 0);
}

#[test]
fn each_pass_has_its_own_time_and_a_loop_can_end_by_the_clock() {
    let mut run = start(
        r#"steps: {poll: {CALL, json: "{{ ELAPSED }}", repeat: {while: "ELAPSED < 15", delay: 10s}}}"#,
    );
    for _ in 0..2 {
        run.skip(2_000);
        run.answer(&run.calling()[0], 200);
        assert_eq!(run.wake(), 10_000);
    }
    run.answer(&run.calling()[0], 200);
    let bodies = Vec::from_iter(run.calls.iter().map(|call| &request(call).body.bytes[..]));
    assert_eq!(bodies, [&b"0"[..], b"12", b"24"]);
    assert_eq!((run.status(), run.divergences()), (RunStatus::Completed, 0));
}

#[test]
fn a_retried_run_sends_the_same_time_under_the_same_key() {
    let mut failed = start(
        "steps: {rest: {type: sleep, for: 1m}, pay: {CALL, after: rest, body: '{{ now() }}'}, other: {CALL}}",
    );
    failed.wake();
    failed.skip(5_000).answer("other", 400);
    let mut retry = failed.skip(5_000).retry().unwrap();
    retry.skip(5_000).answer("other", 400);
    for retry in [&retry, &retry.retry().unwrap()] {
        assert_eq!(
            (retry.key_of("pay"), retry.bodies("pay")),
            (failed.key_of("pay"), failed.bodies("pay"))
        );
    }
}

#[test]
fn a_wrong_use_of_the_clock_is_explained() {
    let hints = |source: &str| {
        let problems = definition::load(source.as_bytes(), Some("w")).err().unwrap();
        String::from_iter(problems.into_iter().map(|problem| problem.hint))
    };
    assert_eq!(hints("steps: {a: {type: noop, when: now}}"), "write `now()`");
    let queued = "concurrency: {limit: 1, key: now()}\nsteps: {a: {type: noop}}";
    assert!(hints(queued).contains("only a step's keys"));
}
