//! A run's wait for a `concurrency` slot, and a run that is made only to fail.

use throughline_engine::run::{Input, RunOptions};
use throughline_json::json;
use throughline_protocol::{ErrorCode, Failure, RunStatus};

use crate::harness::*;

const LIMITED: &str = "concurrency: 1\ntimeout: 10s\nsteps: {pay: {CALL}}";

impl Harness {
    /// Checks that nothing but admission moves the run, and then admits it.
    #[track_caller]
    fn wait_for_admission(&mut self) {
        self.skip(60_000).tick();
        self.recover(Vec::new());
        assert_eq!((self.status(), self.wake_at, self.calls.len()), (RunStatus::Pending, None, 0));
        self.decide(Input::Admit).unwrap();
    }
}

#[test]
fn the_timeout_counts_from_a_runs_admission() {
    let mut host = Harness::start(LIMITED);
    host.wait_for_admission();
    host.skip(1_000).decide(Input::Admit).unwrap();
    assert_eq!(host.calling(), ["pay"]);
    assert_eq!(host.wake(), 9_001);
    assert_eq!(host.snapshot()["error"]["code"], "run_timeout");
}

#[test]
fn a_live_fork_waits_for_a_slot_of_its_own() {
    let mut source = Harness::start(LIMITED);
    assert_eq!(source.replay(0).run.status(), RunStatus::Failed);
    source.wait_for_admission();
    source.answer("pay", 400);
    source.assert_replays(0);
    for mut fork in [source.retry().unwrap(), source.branch(0), source.branch(3)] {
        fork.wait_for_admission();
        fork.answer("pay", 200);
        assert_eq!(fork.status(), RunStatus::Completed);
        fork.assert_replays(0);
    }
}

#[test]
fn a_callback_that_comes_while_the_run_is_queued_is_kept() {
    let mut host = Harness::start(
        "concurrency: 1
steps: {url: {type: set, values: {to: \"{{ callback_url('paid') }}\"}}, paid: {type: wait_for_event, after: url}}",
    );
    host.call_back("paid", json!({"n": 1})).unwrap();
    host.wait_for_admission();
    assert_eq!(host.outputs("paid")["payload"], json!({"n": 1}));
}

#[test]
fn a_run_that_cannot_start_tells_on_failure_and_no_fork_of_it_starts_either() {
    let workflow =
        load(&format!("{LIMITED}\non_failure: {{CALL, body: '{{{{ run.error.message }}}}'}}"));
    let failure =
        Some(Failure::permanent(ErrorCode::ValidationError, "trigger-inputs", "no order"));
    let mut host = Harness::of(workflow, RunOptions { failure, ..RunOptions::default() });
    let [alert] = host.calling().try_into().unwrap();
    assert_eq!(host.bodies(&alert), ["no order"]);
    host.answer(&alert, 200);
    assert_eq!(host.status(), RunStatus::Failed);
    host.assert_replays(0);
    for fork in [host.retry().unwrap(), host.branch(0)] {
        assert_eq!(fork.calling(), [alert.as_str()]);
    }
}
