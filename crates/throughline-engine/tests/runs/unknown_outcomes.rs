//! Calls that may have been served: what a 409 then means, and how they are undone.

use throughline_engine::run::limits::{CONFLICT_PATIENCE, UNDO_PATIENCE};
use throughline_engine::run::{DrainPolicy, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, Failure, RunStatus};

use crate::trial::*;

/// Makes a run or a loop go forward no more.
type Stop = fn(&mut Trial);

fn fault(reason: &str) -> Failure {
    Failure::transient(ErrorCode::UpstreamUnavailable, reason, "no reply came")
}

impl Trial {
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

    pub fn undoing(&self) -> Value {
        self.run.compensation()["status"].take()
    }
}

#[test]
fn after_any_unknown_outcome_a_409_means_wait_whatever_the_step_accepts() {
    for unknown in ["crash", "pause", "timeout", "reset", "call-crashed", "500", "502", "504"] {
        for keys in ["", "accept_status: 409"] {
            let mut trial = Trial::start(&format!("steps: {{pay: {{CALL, retry: 2, {keys}}}}}"));
            let key = trial.key_of("pay");
            trial.end_attempts("pay", &format!("{unknown} 409 409 409"));
            assert_eq!(trial.states(), "retrying", "{unknown} {keys}");
            trial.end_attempts("pay", "201");
            assert_eq!((&trial.outputs("")["status"], trial.key_of("pay")), (&json!(201), key));
            trial.assert_replays(0);
        }
    }
}

#[test]
fn a_409_is_an_ordinary_answer_if_no_earlier_attempt_can_have_been_served() {
    for endings in ["409", "429 409", "dns 409", "refused 409"] {
        for (keys, state) in [("", "failed"), ("accept_status: 409", "completed")] {
            let mut trial = Trial::start(&format!("steps: {{pay: {{CALL, {keys}}}}}"));
            trial.end_attempts("pay", endings);
            assert_eq!(trial.states(), state, "{endings}");
        }
    }
}

#[test]
fn the_wait_uses_no_attempt_of_the_step_or_of_the_run() {
    let options = configured("budget", json!({"maxRetries": 1}));
    let mut trial = Trial::of(load("steps: {pay: {CALL, retry: 2}}"), options);
    trial.end_attempts("pay", "crash 409 409 409 503 409 200");
    assert_eq!(trial.status(), RunStatus::Completed);
}

#[test]
fn the_wait_honours_retry_after_and_lasts_its_stated_time_across_restarts() {
    let mut trial = Trial::start("steps: {pay: {CALL, retry: 1, accept_status: 409}}");
    trial.recover(Vec::new());
    let (began, mut busy) = (trial.now, reply(409, "{}"));
    busy.headers.insert("retry-after", 45.into());
    trial.answer_with("pay", busy);
    assert_eq!(trial.wake(), 45_000);
    trial.answer("pay", 409);
    while trial.states() == "retrying" {
        trial.recover(Vec::new());
        assert_eq!(trial.wake(), 10_000);
        trial.answer("pay", 409);
    }
    assert_eq!(trial.now.since(began).as_secs(), CONFLICT_PATIENCE.as_secs() + 5);
    assert_eq!(trial.failure(""), "upstream_unavailable outcome-unknown");
    let manual = include_str!("../../../../docs/reference/limits.md");
    let stated = format!("outcome is unknown | {} min", CONFLICT_PATIENCE.as_secs() / 60);
    assert!(manual.contains(&stated));
}

#[test]
fn a_retry_of_the_run_waits_too_and_a_branch_has_a_key_of_its_own() {
    let failed = |ending| {
        let mut trial = Trial::start("steps: {pay: {CALL, retry: 1}}");
        trial.end_attempts("pay", ending);
        trial
    };
    let after_a_409 = |mut fork: Trial| {
        fork.answer("pay", 409);
        fork.states()
    };
    assert_eq!(after_a_409(failed("timeout").retry().unwrap()), "retrying");
    assert_eq!(after_a_409(failed("409").retry().unwrap()), "failed");
    assert_eq!(after_a_409(failed("crash timeout").branch(3)), "failed");

    let mut second = failed("timeout").retry().unwrap();
    second.answer("pay", 401);
    assert_eq!(after_a_409(second.retry().unwrap()), "retrying");

    let mut aborted = Trial::start("steps: {pay: {CALL}, other: {CALL}}");
    aborted.answer("other", 400);
    assert_eq!(after_a_409(aborted.retry().unwrap()), "retrying running");
}

#[test]
fn a_branch_waits_if_it_shares_the_key_of_a_request_that_may_be_under_way() {
    const PAY: &str = "steps: {pay: {CALL, retry: 1, headers: {Idempotency-Key: order-7}}}";
    for (endings, state) in [("crash", "retrying"), ("timeout", "retrying"), ("402", "failed")] {
        let mut source = Trial::start(PAY);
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
    let mut trial = Trial::start(
        "steps: {pay: {CALL, for_each: [a], compensate: {CALL, retry: 1}}, no: {type: fail, after: pay}}",
    );
    trial.end_attempts("pay:0", "timeout 409 200");
    trial.end_attempts("pay:compensate:0", "crash 409 409 200");
    assert_eq!((trial.status(), trial.undoing()), (RunStatus::Failed, json!("completed")));
}

#[test]
fn a_run_that_is_stopping_waits_out_a_409_and_undoes_the_step_with_its_outputs() {
    let undo = |outputs| format!("compensate: {{CALL, body: '{{{{ {outputs}.body.id }}}}'}}");
    let step = format!("steps: {{pay: {{CALL, {}}}, other: {{CALL}}}}", undo("steps.pay"));
    let passes =
        format!("steps: {{pay: {{CALL, for_each: [a, b], concurrency: 2, {}}}}}", undo("result"));
    let stops: [(&str, &str, &str, Stop); 4] = [
        (&step, "pay", "pay:compensate", |trial| trial.cancel().unwrap()),
        (&step, "pay", "pay:compensate", |trial| trial.answer("other", 400)),
        (&step, "pay", "pay:compensate", |trial| trial.skip(60_000).tick()),
        (&passes, "pay:0", "pay:compensate:0", |trial| trial.answer("pay:1", 402)),
    ];
    for (text, pay, inverse, stop) in stops {
        let mut trial = Trial::start(&format!("timeout: 30s\n{text}"));
        trial.recover(Vec::new());
        trial.answer(pay, 409);
        stop(&mut trial);
        trial.end_attempts(pay, "409");
        trial.wake();
        trial.answer_with(pay, reply(200, r#"{"id": "p1"}"#));
        assert_eq!(trial.bodies(inverse), ["p1"]);
        trial.answer(inverse, 200);
        assert_eq!(trial.undoing(), "completed");
        trial.assert_replays(0);
    }
}

#[test]
fn a_failed_step_is_undone_exactly_if_it_may_have_had_its_effect() {
    let in_doubt = ["timeout timeout", "reset reset", "504 504", "303", "timeout 401"];
    let also_in_doubt = ["timeout refused", "crash 404", "pause 422", "crash 429 429"];
    let harmless = ["402", "409", "307", "429 429", "dns refused", "timeout 402", "crash 402"];
    for endings in [&in_doubt[..], &also_in_doubt, &harmless].concat() {
        let mut trial = Trial::start("steps: {pay: {CALL, retry: 2, compensate: {CALL}}}");
        trial.end_attempts("pay", endings);
        let is_undone = trial.calling() == ["pay:compensate"];
        assert_eq!(is_undone, !harmless.contains(&endings), "{endings}");
        let details = trial.payload("node.failed", "pay")["error"]["details"].take();
        assert_eq!(details["mayHaveHadEffect"] == true, is_undone, "{endings}");
    }
}

#[test]
fn so_is_one_whose_wait_ran_out_or_whose_reply_was_too_large() {
    const PAY: &str = "steps: {pay: {CALL, compensate: {CALL}}}";
    let mut trial = Trial::start(PAY);
    trial.recover(Vec::new());
    trial.stay_in_conflict("pay");
    assert_eq!(trial.calling(), ["pay:compensate"]);

    let (mut trial, mut large) = (Trial::start(PAY), reply(200, ""));
    large.body = None;
    trial.answer_with("pay", large);
    assert_eq!(trial.calling(), ["pay:compensate"]);
}

#[test]
fn so_is_one_that_is_cut_off_between_its_attempts() {
    let stops: [Stop; 3] = [
        |trial| trial.cancel().unwrap(),
        |trial| trial.answer("other", 400),
        |trial| _ = trial.wake(),
    ];
    for stop in stops {
        for (ending, undoing) in [("timeout", "running"), ("429", "none")] {
            let mut trial = Trial::start(
                "timeout: 1s\nsteps: {pay: {CALL, retry: {delay: 1m}, compensate: {CALL}}, other: {CALL}}",
            );
            trial.end_attempts("pay", ending);
            stop(&mut trial);
            assert_eq!((trial.undoing(), trial.calls_of("pay").len()), (json!(undoing), 1));
        }
    }
}

#[test]
fn a_compensation_that_needs_outputs_which_never_came_leaves_the_status_partial() {
    let needs = ["body: '{{ steps.pay.body.id }}'", "when: steps.pay.status == 201"];
    for need in needs {
        let mut trial = Trial::start(&format!(
            "steps: {{hold: {{CALL, compensate: {{CALL}}}},
                      pay: {{CALL, after: hold, retry: 1, compensate: {{CALL, {need}}}}}}}"
        ));
        trial.answer("hold", 200);
        trial.time_out("pay");
        trial.answer("hold:compensate", 200);
        assert_eq!(trial.failure("pay:compensate"), "node_config_invalid outputs-missing");
        assert_eq!(trial.payload("compensation.failed", "")["nodeId"], "pay");
        let view = trial.run.compensation();
        assert_eq!([&view["status"], &view["attempts"][0]["nodeId"]], ["partial", "pay"]);
        let reason = view["attempts"][0]["reason"].as_str().unwrap();
        assert!(reason.starts_with("`pay` may have had its effect"), "{reason}");
        assert!(trial.retry().is_err());
    }
}

#[test]
fn a_run_that_could_undo_nothing_is_retried_under_the_same_key() {
    let mut failed = Trial::start(
        "steps: {pay: {CALL, retry: 1, compensate: {CALL, body: '{{ steps.pay.body.id }}'}},
                 ship: {CALL, after: pay}}",
    );
    failed.time_out("pay");
    assert_eq!((failed.status(), failed.undoing()), (RunStatus::Failed, json!("partial")));

    let mut retry = failed.retry().unwrap();
    assert_eq!((retry.key_of("pay"), retry.undoing()), (failed.key_of("pay"), json!("none")));
    retry.answer_with("pay", reply(200, r#"{"id": "p1"}"#));
    retry.answer("ship", 400);
    assert_eq!(retry.bodies("pay:compensate"), ["p1"]);
}

#[test]
fn a_pass_in_doubt_is_undone_by_its_item_and_named_if_its_result_is_needed() {
    for (body, undoing) in [("item", "completed"), ("result", "partial")] {
        let mut trial = Trial::start(&format!(
            "steps:
               pay: {{CALL, for_each: [a, b, c], continue_on_error: true, retry: 1,
                      compensate: {{CALL, json: '{{{{ {body} }}}}'}}}}
               no: {{type: fail, after: pay}}"
        ));
        trial.answer("pay:0", 200);
        trial.time_out("pay:1");
        trial.answer("pay:2", 402);
        while let Some(step) = trial.calling().pop() {
            trial.answer(&step, 200);
        }
        assert_eq!(trial.undoing(), undoing);
        match body {
            "item" => assert_eq!(trial.bodies("pay:compensate:0"), [r#""b""#]),
            _ => {
                let error = trial.payload("node.failed", "pay:compensate")["error"].take();
                assert_eq!(error["details"]["indexes"], json!([1]));
            }
        }
    }
}

#[test]
fn an_at_most_once_step_asks_again_at_a_409_and_is_undone_unless_a_person_denies_its_effect() {
    let say = |trial: &mut Trial, outcome: &str| {
        let answers = json!({"answers": [{"id": "outcome", "answer": outcome}]});
        trial.resolve("wire", "ann", answers).unwrap();
    };
    let resent = || {
        let mut trial = Trial::start(
            "steps: {wire: {CALL, at_most_once: true, accept_status: 409, compensate: {CALL}}}",
        );
        trial.end_attempts("wire", "refused timeout");
        say(&mut trial, "resend");
        trial
    };
    let mut trial = resent();
    trial.answer("wire", 409);
    assert_eq!((trial.status(), trial.wake_at), (RunStatus::WaitingInput, None));
    say(&mut trial, "failed");
    assert_eq!((trial.status(), trial.undoing()), (RunStatus::Failed, json!("none")));

    let mut trial = resent();
    trial.answer("wire", 400);
    assert_eq!(trial.calling(), ["wire:compensate"]);
}

#[test]
fn an_irreversible_step_that_may_have_had_its_effect_makes_the_status_partial() {
    for (keys, mail) in [("", "mail"), ("for_each: [a]", "mail:0")] {
        for (ending, undoing) in [("timeout", "partial"), ("200", "partial"), ("400", "completed")]
        {
            let text = format!(
                "steps: {{mail: {{CALL, retry: 1, {keys}}}, hold: {{type: noop, compensate: {{type: noop}}}},
                          no: {{type: fail, after: mail}}}}"
            );
            let irreversible =
                |definition: &mut Value| definition["nodes"][0]["irreversibleEffect"] = true.into();
            let mut trial = Trial::of(load_edited(&text, irreversible), RunOptions::default());
            trial.end_attempts(mail, ending);
            assert_eq!(trial.undoing(), undoing, "{keys} {ending}");
        }
    }
}

#[test]
fn a_branch_undoes_a_step_that_was_in_doubt_at_the_fork_and_that_it_then_completed() {
    let mut source =
        Trial::start("steps: {pay: {CALL, compensate: {CALL}}, no: {type: fail, after: pay}}");
    source.end_attempts("pay", "timeout timeout");
    let mut branch = source.branch(3);
    branch.answer("pay", 200);
    assert_eq!(branch.calling(), ["pay:compensate"]);
}

#[test]
fn an_undo_that_finds_nothing_yet_looks_again_for_a_minute() {
    let text = "steps: {pay: {CALL, retry: 1, compensate: {CALL, retry: 1, accept_status: 404}}}";
    let timed_out = || {
        let mut trial = Trial::start(text);
        trial.time_out("pay");
        let undo = trial.calling().remove(0);
        (trial, undo)
    };
    let (mut late, undo) = timed_out();
    late.end_attempts(&undo, "404 409 404");
    assert_eq!(late.undoing(), "running");
    late.end_attempts(&undo, "204");
    assert_eq!(
        (late.undoing(), late.outputs(&undo)["status"].take()),
        ("completed".into(), 204.into())
    );

    let (mut never, undo) = timed_out();
    let began = never.now;
    while !never.status().is_terminal() {
        never.end_attempts(&undo, "404");
    }
    assert!(never.now.since(began) >= UNDO_PATIENCE && never.now.since(began) < 2 * UNDO_PATIENCE);
    assert_eq!(never.undoing(), "completed");
}

#[test]
fn a_fallback_that_does_not_ask_takes_over_from_no_payment_that_must_be_undone() {
    let asks = ", when: \"steps.pay.error.details.reason == 'timeout'\"";
    for (when, ending, falls_back) in
        [("", "timeout", false), ("", "402", true), (asks, "timeout", true)]
    {
        let mut trial = Trial::start(&format!(
            "steps:
               pay: {{CALL, retry: 1, compensate: {{CALL}}}}
               other: {{CALL, after: pay, trigger_rule: any_failed{when}}}"
        ));
        trial.end_attempts("pay", ending);
        assert_eq!(trial.calling() == ["other"], falls_back, "{ending} {when}");
        assert_eq!(trial.undoing() == "running", !falls_back);
    }
}
