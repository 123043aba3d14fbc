//! Replays, branches and retries. `properties.rs` forks random runs as well.

use std::sync::Arc;

use throughline_engine::run::{Fork, History, LogRecord, Run, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, RunId, RunStatus};

use crate::harness::*;

impl Harness {
    pub fn history(&self) -> History<'_> {
        self.history_under(&self.run)
    }

    fn history_under<'a>(&'a self, run: &'a Run) -> History<'a> {
        History::new(
            run,
            self.log.iter().map(|StoredRecord { kind, private, step, payload, sealed, time }| {
                let task = run.plan().task_named(step);
                LogRecord {
                    kind,
                    private: *private,
                    task,
                    payload: payload.as_str().into(),
                    sealed: sealed.as_deref().map(Into::into),
                    time: *time,
                }
            }),
        )
    }

    fn next_id(&self) -> RunId {
        RunId { key: self.run.id().key + 1, ..self.run.id().clone() }
    }

    pub fn retry(&self) -> Result<Self, ApiError> {
        Ok(self.continue_as_fork(self.history().retry(self.next_id(), None, self.now)?))
    }

    pub fn divergences(&self) -> usize {
        let replay = self.history().replay(self.next_id(), 0, self.now).unwrap();
        replay.inherited.iter().filter(|record| record.kind == "replay.diverged").count()
    }

    pub fn branch(&self, from: u64) -> Self {
        self.continue_as_fork(
            self.history().branch(self.next_id(), from, RunOptions::default(), self.now).unwrap(),
        )
    }

    pub fn replay(&self, from: u64) -> Fork<'_> {
        self.history().replay(self.next_id(), from, self.now).unwrap()
    }

    #[track_caller]
    pub fn assert_replays(&self, from: u64) {
        let replay = self.replay(from);
        let events = replay.inherited.iter().filter(|record| !record.private);
        let mut recorded = Vec::from_iter(self.log.iter().filter(|record| !record.private));
        let (before, point) = (&recorded[..from as usize], recorded[from as usize]);
        let start = before.iter().rfind(|one| one.kind == "node.started" && one.step == point.step);
        if let ("node.completed" | "node.failed", Some(&start)) = (point.kind, start) {
            recorded.insert(from as usize, start);
        }
        assert_eq!(
            Vec::from_iter(events.map(|record| (record.kind, &*record.payload))),
            Vec::from_iter(recorded.iter().map(|record| (record.kind, &*record.payload)))
        );
        assert!(replay.decision.calls.is_empty() && replay.decision.wake_at.is_none());
    }

    pub fn key_of(&self, step: &str) -> String {
        let call = self.calls_of(step).pop().expect("the step has made no call");
        request(call).headers["idempotency-key"].to_str().unwrap().to_owned()
    }
}

/// What a replay reports when the engine would now decide otherwise, as if it had changed.
fn divergences(source: &Harness, changed: &str) -> (Vec<Value>, RunStatus) {
    divergences_from(0, source, changed)
}

fn divergences_from(from: u64, source: &Harness, changed: &str) -> (Vec<Value>, RunStatus) {
    let mut run = Run::empty(source.run.id().clone(), Arc::new(load(changed).plan));
    for StoredRecord { kind, step, payload, sealed, time, .. } in &source.log {
        run.fold(kind, step, payload.as_str().into(), sealed.as_deref(), *time).unwrap();
    }
    let replay = source.history_under(&run).replay(source.next_id(), from, source.now).unwrap();
    let diverged = replay.inherited.iter().filter(|record| record.kind == "replay.diverged");
    let told = diverged.map(|record| {
        let payload: Value = throughline_json::from_str(&record.payload).unwrap();
        json!([payload["atSequence"], payload["divergenceKind"], payload["divergencePoint"]])
    });
    (told.collect(), replay.run.status())
}

#[test]
fn a_replay_runs_pure_steps_again_and_reports_where_they_differ() {
    let steps = |sum: &str, when: bool| {
        format!(
            "steps: {{sum: {{type: set, values: {{n: {sum}}}}}, pay: {{CALL, after: sum, when: {when}}}}}\noutputs: {{}}"
        )
    };
    let mut source = Harness::start(&steps("1", true));
    source.answer("pay", 200);
    assert_eq!(divergences(&source, &steps("1", true)), (vec![], RunStatus::Completed));
    assert_eq!(
        divergences(&source, &steps("2", true)),
        (vec![json!([2, "output", "node.completed"])], RunStatus::Completed)
    );
    assert_eq!(
        divergences(&source, &steps("1", false)).0[0],
        json!([3, "type-mismatch", "node.skipped"])
    );

    // A replay from a step's completion runs that step again, and one from a later event copies it.
    let changed = |from| divergences_from(from, &source, &steps("2", true)).0;
    assert_eq!((changed(2), changed(3)), (vec![json!([2, "output", "node.completed"])], vec![]));

    let skipped = Harness::start(&steps("1", false));
    assert_eq!(divergences(&skipped, &steps("1", true)).1, RunStatus::Failed);
}

#[test]
fn a_step_that_a_replay_starts_again_writes_once_and_upsets_no_replay_of_that_replay() {
    let mut source = Harness::start(
        "channels: {total: counter}
steps:
  add: {type: write, channel: total, value: 5}
  pay: {CALL, after: add}
  first: {type: approval, after: pay}
  second: {type: approval, after: first}",
    );
    source.answer("pay", 200);
    ["first", "second"].into_iter().for_each(|gate| source.vote(gate, "ann", "accept").unwrap());
    for from in 0..source.run.next_sequence().into() {
        source.assert_replays(from);
        let Fork { inherited, run, .. } = source.replay(from);
        assert_eq!(json!(run.snapshot())["channels"], json!({"total": 5}));
        let history = History::new(&run, inherited);
        for again in 0..run.next_sequence().into() {
            let replay = history.replay(source.next_id(), again, source.now).unwrap();
            assert!(replay.inherited.iter().all(|record| record.kind != "replay.diverged"));
            assert_eq!(replay.run.status(), RunStatus::Completed, "{from} {again}");
        }
    }
}

#[test]
fn a_retry_asks_again_with_a_new_notification_and_forgets_the_report_of_the_failure() {
    let mut failed = Harness::start(
        "timeout: 1s\non_failure: {type: noop}\nsteps: {gate: {type: approval, notify: {CALL, body: '{{ link }}'}}}",
    );
    failed.answer("gate:notify", 200);
    failed.wake();
    assert_eq!(failed.failure(""), "run_timeout run-duration");

    let mut retry = failed.retry().unwrap();
    assert_eq!(retry.wake_at, Some(retry.now + std::time::Duration::from_millis(1001)));
    assert_ne!(retry.bodies("gate:notify"), failed.bodies("gate:notify"));
    assert_ne!(retry.key_of("gate:notify"), failed.key_of("gate:notify"));
    retry.vote("gate", "ann", "accept").unwrap();
    assert_eq!(retry.status(), RunStatus::Completed);
    assert!(!retry.served().contains("on_failure") && !retry.served().contains("run-duration"));
}

#[test]
fn a_retry_keeps_routed_failures_and_the_rounds_of_a_refine_loop() {
    let mut failed = Harness::start(
        "steps:
  look: {CALL}
  draft: {CALL, after: look, trigger_rule: all_complete, json: '{{ history | length }}'}
  gate: {type: approval, after: draft, refine: {to: draft, max_rounds: 2}}",
    );
    failed.answer("look", 404);
    failed.answer("draft", 200);
    failed.refine("gate", "shorter").unwrap();
    failed.answer("draft", 409);

    let retry = failed.retry().unwrap();
    assert_eq!(
        (retry.states(), retry.bodies("draft")),
        ("failed running pending".to_owned(), vec!["1"])
    );
    assert_eq!(retry.key_of("draft"), failed.key_of("draft"));
}

#[test]
fn a_retry_does_not_resend_an_at_most_once_call_that_was_aborted() {
    let mut failed = Harness::start("steps: {pay: {CALL, at_most_once: true}, other: {CALL}}");
    failed.answer("other", 400);
    let mut retry = failed.retry().unwrap();
    assert_eq!(
        (retry.status(), retry.calling()),
        (RunStatus::WaitingInput, vec!["other".to_owned()])
    );
    retry.answer("other", 400);

    let mut again = retry.retry().unwrap();
    again
        .resolve("pay", "ann", json!({"answers": [{"id": "outcome", "answer": "succeeded"}]}))
        .unwrap();
    again.answer("other", 200);
    assert_eq!((again.status(), again.calls_of("pay").len()), (RunStatus::Completed, 0));
}

#[test]
fn a_fork_reads_a_sensitive_output_and_does_not_show_it() {
    let mut failed = Harness::start(
        "steps: {card: {CALL, sensitive: true}, pay: {CALL, after: card, body: '{{ steps.card.body }}'}}",
    );
    failed.answer_with("card", reply(200, "4242-4242"));
    failed.answer("pay", 400);
    for fork in [failed.retry().unwrap(), failed.branch(3)] {
        assert_eq!(fork.bodies("pay"), ["4242-4242"]);
        assert!(!fork.served().contains("4242"));
    }
    failed.assert_replays(0);
}

#[test]
fn a_step_whose_condition_had_a_fault_is_decided_again_and_not_simply_started() {
    let failed = Harness::start("steps: {pay: {CALL, when: '1 / 0 > 1'}}");
    for fork in [failed.retry().unwrap(), failed.branch(2)] {
        assert_eq!(
            (&*fork.failure("pay"), fork.calls.len()),
            ("node_config_invalid expression", 0)
        );
        fork.assert_replays(0);
    }
}

#[test]
fn a_callback_url_of_any_earlier_run_is_masked() {
    let mut failed = Harness::start(
        "steps: {pay: {CALL, body: \"{{ callback_url('paid') }}\"}, paid: {type: wait_for_event, after: pay}}",
    );
    let url = failed.bodies("pay")[0].to_owned();
    failed.answer("pay", 409);
    let mut second = failed.retry().unwrap();
    second.answer("pay", 409);
    let mut third = second.retry().unwrap();
    assert_eq!(third.bodies("pay"), [&*url]);
    third.answer_with("pay", reply(200, &url));
    assert!(third.served().contains("[REDACTED]") && !third.served().contains(&url));
}
