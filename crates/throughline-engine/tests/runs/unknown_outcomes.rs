//! Calls that may have been served: what a 409 then means, and how they are undone.

use throughline_engine::limits::{CONFLICT_PATIENCE, UNDO_PATIENCE};
use throughline_engine::run::{DrainPolicy, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, Failure, RunStatus};

use crate::harness::*;

/// Makes a run or a loop stop.
type Stop = fn(&mut Harness);

fn fault(reason: &str) -> Failure {
    Failure::transient(ErrorCode::UpstreamUnavailable, reason, "no reply came")
}

impl Harness {
    fn time_out(&mut self, step: &str) {
        self.end_call(step, Err(fault("timeout")));
    }

    /// Ends the step's attempts in turn: each with a status, or in one of the other ways.
    fn end_attempts(&mut self, step: &str, endings: &str) {
        for ending in endings.split(' ') {
            if self.calling().is_empty() {
                self.wake();
            }
            match ending {
                "crash" => self.recover(Vec::new()),
                "pause" => self.pause(DrainPolicy::Immediate).and_then(|()| self.resume()).unwrap(),
                "timeout" | "dns" | "call-crashed" => self.end_call(step, Err(fault(ending))),
                "reset" => self.end_call(step, Err(fault("connect").with("sent", true))),
                "refused" => self.end_call(step, Err(fault("connect").with("sent", false))),
                status => self.answer(step, status.parse().unwrap()),
            }
        }
    }

    /// Answers 409 for as long as the step asks.
    fn stay_in_conflict(&mut self, step: &str) {
        self.answer(step, 409);
        while self.state(step) == "retrying" {
            self.end_attempts(step, "409");
        }
    }

    pub fn compensation_status_json(&self) -> Value {
        json!(self.run.compensation())["status"].take()
    }
}

#[test]
fn after_any_unknown_outcome_a_409_means_wait_whatever_the_step_accepts() {
    for unknown in ["crash", "pause", "timeout", "reset", "call-crashed", "500", "502", "504"] {
        for keys in ["", "accept_status: 409"] {
            let mut host = Harness::start(&format!("steps: {{pay: {{CALL, retry: 2, {keys}}}}}"));
            let key = host.key_of("pay");
            host.end_attempts("pay", &format!("{unknown} 409 409 409"));
            assert_eq!(host.states(), "retrying", "{unknown} {keys}");
            host.end_attempts("pay", "201");
            assert_eq!((&host.outputs("")["status"], host.key_of("pay")), (&json!(201), key));
            host.assert_replays(0);
        }
    }
}

#[test]
fn a_409_is_an_ordinary_answer_if_no_earlier_attempt_can_have_been_served() {
    for endings in ["409", "429 409", "dns 409", "refused 409"] {
        for (keys, state) in [("", "failed"), ("accept_status: 409", "completed")] {
            let mut host = Harness::start(&format!("steps: {{pay: {{CALL, {keys}}}}}"));
            host.end_attempts("pay", endings);
            assert_eq!(host.states(), state, "{endings}");
        }
    }
}

#[test]
fn the_wait_uses_no_attempt_of_the_step_or_of_the_run() {
    let options = configured("budget", json!({"maxRetries": 1}));
    let mut host = Harness::of(load("steps: {pay: {CALL, retry: 2}}"), options);
    host.end_attempts("pay", "crash 409 409 409 503 409 200");
    assert_eq!(host.status(), RunStatus::Completed);
}

#[test]
fn the_wait_honours_retry_after_and_lasts_its_stated_time_across_restarts() {
    let mut host = Harness::start("steps: {pay: {CALL, retry: 1, accept_status: 409}}");
    host.recover(Vec::new());
    let (began, mut busy) = (host.now, reply(409, "{}"));
    busy.headers.insert("retry-after", 45.into());
    host.answer_with("pay", busy);
    assert_eq!(host.wake(), 45_000);
    host.answer("pay", 409);
    while host.states() == "retrying" {
        host.recover(Vec::new());
        assert_eq!(host.wake(), 10_000);
        host.answer("pay", 409);
    }
    assert_eq!(host.now.since(began).as_secs(), CONFLICT_PATIENCE.as_secs() + 5);
    assert_eq!(host.failure(""), "upstream_unavailable outcome-unknown");
    let manual = include_str!("../../../../docs/reference/limits.md");
    let stated = format!("outcome is unknown | {} min", CONFLICT_PATIENCE.as_secs() / 60);
    assert!(manual.contains(&stated));
}

#[test]
fn a_retry_of_the_run_waits_too_and_a_branch_has_a_key_of_its_own() {
    let failed = |ending| {
        let mut host = Harness::start("steps: {pay: {CALL, retry: 1}}");
        host.end_attempts("pay", ending);
        host
    };
    let after_a_409 = |mut fork: Harness| {
        fork.answer("pay", 409);
        fork.states()
    };
    assert_eq!(after_a_409(failed("timeout").retry().unwrap()), "retrying");
    assert_eq!(after_a_409(failed("409").retry().unwrap()), "failed");
    assert_eq!(after_a_409(failed("crash timeout").branch(3)), "failed");

    let mut second = failed("timeout").retry().unwrap();
    second.answer("pay", 401);
    assert_eq!(after_a_409(second.retry().unwrap()), "retrying");

    let mut aborted = Harness::start("steps: {pay: {CALL}, other: {CALL}}");
    aborted.answer("other", 400);
    assert_eq!(after_a_409(aborted.retry().unwrap()), "retrying running");
}

#[test]
fn a_branch_waits_if_it_shares_the_key_of_a_request_that_may_be_under_way() {
    const PAY: &str = "steps: {pay: {CALL, retry: 1, headers: {Idempotency-Key: order-7}}}";
    for (endings, state) in [("crash", "retrying"), ("timeout", "retrying"), ("402", "failed")] {
        let mut source = Harness::start(PAY);
        source.end_attempts("pay", endings);
        for from in [0, 2] {
            let mut branch = source.branch(from);
            branch.answer("pay", 409);
            assert_eq!(branch.states(), state, "{endings} {from}");
        }
    }
}

#[test]
fn a_compensation_and_a_pass_wait_as_a_step_does() {
    let mut host = Harness::start(
        "steps: {pay: {CALL, for_each: [a], compensate: {CALL, retry: 1}}, no: {type: fail, after: pay}}",
    );
    host.end_attempts("pay:0", "timeout 409 200");
    host.end_attempts("pay:compensate:0", "crash 409 409 200");
    assert_eq!(
        (host.status(), host.compensation_status_json()),
        (RunStatus::Failed, json!("completed"))
    );
}

#[test]
fn a_run_that_is_stopping_waits_out_a_409_and_undoes_the_step_with_its_outputs() {
    let undo = |outputs| format!("compensate: {{CALL, body: '{{{{ {outputs}.body.id }}}}'}}");
    let step = format!("steps: {{pay: {{CALL, {}}}, other: {{CALL}}}}", undo("steps.pay"));
    let passes =
        format!("steps: {{pay: {{CALL, for_each: [a, b], concurrency: 2, {}}}}}", undo("result"));
    let stops: [(&str, &str, &str, Stop); 4] = [
        (&step, "pay", "pay:compensate", |host| host.cancel().unwrap()),
        (&step, "pay", "pay:compensate", |host| host.answer("other", 400)),
        (&step, "pay", "pay:compensate", |host| host.skip(60_000).tick()),
        (&passes, "pay:0", "pay:compensate:0", |host| host.answer("pay:1", 402)),
    ];
    for (text, pay, inverse, stop) in stops {
        let mut host = Harness::start(&format!("timeout: 30s\n{text}"));
        host.recover(Vec::new());
        host.answer(pay, 409);
        stop(&mut host);
        host.end_attempts(pay, "409");
        host.wake();
        host.answer_with(pay, reply(200, r#"{"id": "p1"}"#));
        assert_eq!(host.bodies(inverse), ["p1"]);
        host.answer(inverse, 200);
        assert_eq!(host.compensation_status_json(), "completed");
        host.assert_replays(0);
    }
}

#[test]
fn a_failed_step_is_undone_exactly_if_it_may_have_had_its_effect() {
    let in_doubt = ["timeout timeout", "reset reset", "504 504", "303", "timeout 401"];
    let also_in_doubt = ["timeout refused", "crash 404", "pause 422", "crash 429 429"];
    let harmless = ["402", "409", "307", "429 429", "dns refused", "timeout 402", "crash 402"];
    for endings in [&in_doubt[..], &also_in_doubt, &harmless].concat() {
        let mut host = Harness::start("steps: {pay: {CALL, retry: 2, compensate: {CALL}}}");
        host.end_attempts("pay", endings);
        let is_undone = host.calling() == ["pay:compensate"];
        assert_eq!(is_undone, !harmless.contains(&endings), "{endings}");
        let details = host.payload("node.failed", "pay")["error"]["details"].take();
        assert_eq!(details["mayHaveHadEffect"] == true, is_undone, "{endings}");
    }
}

#[test]
fn a_step_whose_wait_ran_out_or_whose_reply_was_too_large_is_undone() {
    const PAY: &str = "steps: {pay: {CALL, compensate: {CALL}}}";
    let mut host = Harness::start(PAY);
    host.recover(Vec::new());
    host.stay_in_conflict("pay");
    assert_eq!(host.calling(), ["pay:compensate"]);

    let (mut host, mut large) = (Harness::start(PAY), reply(200, ""));
    large.body = throughline_engine::steps::http::ReplyBody::TooLarge;
    host.answer_with("pay", large);
    assert_eq!(host.calling(), ["pay:compensate"]);
}

#[test]
fn a_step_in_doubt_that_is_cancelled_between_its_attempts_is_undone() {
    let stops: [Stop; 3] =
        [|host| host.cancel().unwrap(), |host| host.answer("other", 400), |host| _ = host.wake()];
    for stop in stops {
        for (ending, compensation_status_json) in [("timeout", "running"), ("429", "none")] {
            let mut host = Harness::start(
                "timeout: 1s\nsteps: {pay: {CALL, retry: {delay: 1m}, compensate: {CALL}}, other: {CALL}}",
            );
            host.end_attempts("pay", ending);
            stop(&mut host);
            assert_eq!(
                (host.compensation_status_json(), host.calls_of("pay").len()),
                (json!(compensation_status_json), 1)
            );
        }
    }
}

#[test]
fn a_compensation_that_needs_outputs_which_never_came_leaves_the_status_partial() {
    let needs = ["body: '{{ steps.pay.body.id }}'", "when: steps.pay.status == 201"];
    for need in needs {
        let mut host = Harness::start(&format!(
            "steps: {{hold: {{CALL, compensate: {{CALL}}}},
                      pay: {{CALL, after: hold, retry: 1, compensate: {{CALL, {need}}}}}}}"
        ));
        host.answer("hold", 200);
        host.time_out("pay");
        host.answer("hold:compensate", 200);
        assert_eq!(host.failure("pay:compensate"), "node_config_invalid outputs-missing");
        assert_eq!(host.payload("compensation.failed", "")["nodeId"], "pay");
        let view = json!(host.run.compensation());
        assert_eq!([&view["status"], &view["attempts"][0]["nodeId"]], ["partial", "pay"]);
        let reason = view["attempts"][0]["reason"].as_str().unwrap();
        assert!(reason.starts_with("`pay` may have had its effect"), "{reason}");
        assert!(reason.ends_with("it has only `outcome` and `error`"), "{reason}");
        assert!(host.retry().is_err());
    }
}

#[test]
fn a_run_that_could_undo_nothing_is_retried_under_the_same_key() {
    let mut failed = Harness::start(
        "steps: {pay: {CALL, retry: 1, compensate: {CALL, body: '{{ steps.pay.body.id }}'}},
                 ship: {CALL, after: pay}}",
    );
    failed.time_out("pay");
    assert_eq!(
        (failed.status(), failed.compensation_status_json()),
        (RunStatus::Failed, json!("partial"))
    );

    let mut retry = failed.retry().unwrap();
    assert_eq!(
        (retry.key_of("pay"), retry.compensation_status_json()),
        (failed.key_of("pay"), json!("none"))
    );
    retry.answer_with("pay", reply(200, r#"{"id": "p1"}"#));
    retry.answer("ship", 400);
    assert_eq!(retry.bodies("pay:compensate"), ["p1"]);
}

#[test]
fn a_pass_in_doubt_is_undone_by_its_item_and_named_if_its_result_is_needed() {
    for (body, compensation_status_json) in [("item", "completed"), ("result", "partial")] {
        let mut host = Harness::start(&format!(
            "steps:
               pay: {{CALL, for_each: [a, b, c], continue_on_error: true, retry: 1,
                      compensate: {{CALL, json: '{{{{ {body} }}}}'}}}}
               no: {{type: fail, after: pay}}"
        ));
        host.answer("pay:0", 200);
        host.time_out("pay:1");
        host.answer("pay:2", 402);
        while let Some(step) = host.calling().pop() {
            host.answer(&step, 200);
        }
        assert_eq!(host.compensation_status_json(), compensation_status_json);
        match body {
            "item" => assert_eq!(host.bodies("pay:compensate:0"), [r#""b""#]),
            _ => {
                let error = host.payload("node.failed", "pay:compensate")["error"].take();
                assert_eq!(error["details"]["indexes"], json!([1]));
            }
        }
    }
}

#[test]
fn an_at_most_once_step_asks_again_at_a_409_and_is_undone_unless_a_person_denies_its_effect() {
    let say = |host: &mut Harness, outcome: &str| {
        let answers = json!({"answers": [{"id": "outcome", "answer": outcome}]});
        host.resolve("wire", "ann", answers).unwrap();
    };
    let resent = || {
        let mut host = Harness::start(
            "steps: {wire: {CALL, at_most_once: true, accept_status: 409, compensate: {CALL}}}",
        );
        host.end_attempts("wire", "refused timeout");
        say(&mut host, "resend");
        host
    };
    let mut host = resent();
    host.answer("wire", 409);
    assert_eq!((host.status(), host.wake_at), (RunStatus::WaitingInput, None));
    say(&mut host, "failed");
    assert_eq!(
        (host.status(), host.compensation_status_json()),
        (RunStatus::Failed, json!("none"))
    );

    let mut host = resent();
    host.answer("wire", 400);
    assert_eq!(host.calling(), ["wire:compensate"]);
}

#[test]
fn an_irreversible_step_that_may_have_had_its_effect_makes_the_status_partial() {
    for (keys, mail) in [("", "mail"), ("for_each: [a]", "mail:0")] {
        for (ending, compensation_status_json) in
            [("timeout", "partial"), ("200", "partial"), ("400", "completed")]
        {
            let text = format!(
                "steps: {{mail: {{CALL, retry: 1, {keys}}}, hold: {{type: noop, compensate: {{type: noop}}}},
                          no: {{type: fail, after: mail}}}}"
            );
            let irreversible =
                |definition: &mut Value| definition["nodes"][0]["irreversibleEffect"] = true.into();
            let mut host = Harness::of(load_edited(&text, irreversible), RunOptions::default());
            host.end_attempts(mail, ending);
            assert_eq!(
                host.compensation_status_json(),
                compensation_status_json,
                "{keys} {ending}"
            );
        }
    }
}

#[test]
fn a_branch_undoes_a_step_that_was_in_doubt_at_the_fork_and_that_it_then_completed() {
    let mut source =
        Harness::start("steps: {pay: {CALL, compensate: {CALL}}, no: {type: fail, after: pay}}");
    source.end_attempts("pay", "timeout timeout");
    let mut branch = source.branch(3);
    branch.answer("pay", 200);
    assert_eq!(branch.calling(), ["pay:compensate"]);
}

#[test]
fn an_undo_that_finds_nothing_yet_looks_again_for_a_minute() {
    let text = "steps: {pay: {CALL, retry: 1, compensate: {CALL, retry: 1, accept_status: 404}}}";
    let timed_out = || {
        let mut host = Harness::start(text);
        host.time_out("pay");
        let undo = host.calling().remove(0);
        (host, undo)
    };
    let (mut late, undo) = timed_out();
    late.end_attempts(&undo, "404 409 404");
    assert_eq!(late.compensation_status_json(), "running");
    late.end_attempts(&undo, "204");
    assert_eq!(
        (late.compensation_status_json(), late.outputs(&undo)["status"].take()),
        ("completed".into(), 204.into())
    );

    let (mut never, undo) = timed_out();
    let began = never.now;
    while !never.status().is_terminal() {
        never.end_attempts(&undo, "404");
    }
    assert!(never.now.since(began) >= UNDO_PATIENCE && never.now.since(began) < 2 * UNDO_PATIENCE);
    assert_eq!(never.compensation_status_json(), "completed");
}

#[test]
fn a_handler_that_does_not_read_the_error_cannot_replace_a_payment_in_doubt() {
    let asks = ", when: \"steps.pay.error.details.reason == 'timeout'\"";
    for (when, ending, falls_back) in
        [("", "timeout", false), ("", "402", true), (asks, "timeout", true)]
    {
        let mut host = Harness::start(&format!(
            "steps:
               pay: {{CALL, retry: 1, compensate: {{CALL}}}}
               other: {{CALL, after: pay, trigger_rule: any_failed{when}}}"
        ));
        host.end_attempts("pay", ending);
        assert_eq!(host.calling() == ["other"], falls_back, "{ending} {when}");
        assert_eq!(host.compensation_status_json() == "running", !falls_back);
    }
}
