//! The limits that a run shares with its children and its forks.

use std::sync::Arc;
use std::time::Duration;

use throughline_engine::run::{CallResult, ChildRunRequest, Effect, Fork, Input, Run, RunOptions};
use throughline_engine::steps::ai::{ChatReply, Completion, Finish, Provider, Usage};
use throughline_engine::steps::{Reply, Request};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, RunStatus, Spending};

use crate::atomic_calls::child_id;
use crate::harness::*;

const CALLING: &str = "steps: {sub: {type: workflow, workflow: child}}";
const ASKING: &str = "steps: {ask: {type: ai, base_url: 'https://model.test', model: small, prompt: Hi, max_tokens: 9, repeat: {max: 3}}}";

fn tokens(tokens: u64) -> Spending {
    Spending { tokens, ..Spending::default() }
}

impl Harness {
    fn child_of(&self, request: &ChildRunRequest, text: &str) -> Self {
        let id = child_id(self.run.id().key + 100);
        let plan = Arc::new(load(text).plan);
        let (run, decision) = Run::start_child(id, plan, request, self.now).unwrap();
        self.continue_as_fork(Fork { inherited: Vec::new(), run, decision })
    }

    fn child(&mut self, step: &str, text: &str) -> Self {
        let request = self.start_child(step, self.run.id().key + 100);
        self.child_of(&request, text)
    }

    fn use_tokens(&mut self, step: &str, output_tokens: u64) {
        let reply = ChatReply {
            provider: Provider::OpenAi,
            model: "small".to_owned(),
            usage: Some(Usage { input_tokens: 0, output_tokens }),
            headers: http::HeaderMap::new(),
            result: Ok(Completion { content: "Hello".to_owned(), finish: Finish::Stop }),
        };
        self.end_call(step, Ok(CallResult::Executed(Reply::Ai(reply.into()))));
    }

    fn take_report_of(&mut self, child: &Self) {
        self.record_spending(child.run.spending());
        self.decide(Input::ChildRunEnded(child.run.report().unwrap().into())).unwrap();
    }
}

fn grandchild(section: &str, options: Value, text: &str) -> Harness {
    Harness::of(load(CALLING), configured(section, options))
        .child("sub", CALLING)
        .child("sub", text)
}

#[test]
fn a_grandchild_and_its_forks_keep_to_the_lists_of_models() {
    for budget in [json!({"modelDeny": ["s*"]}), json!({"modelAllow": ["big"]})] {
        let leaf = grandchild("budget", budget, ASKING);
        for run in [&leaf.retry().unwrap(), &leaf.branch(0), &leaf] {
            assert_eq!((&*run.failure("ask:0"), run.calls.len()), ("forbidden model-denied", 0));
        }
    }
}

#[test]
fn an_ancestors_limit_on_an_answer_lowers_a_steps_and_never_raises_it() {
    let by_default = ASKING.replace("max_tokens: 9", "provider: anthropic");
    for (text, given, sent) in [(ASKING, 5, 5), (ASKING, 50, 9), (&by_default, 9_000, 4_096)] {
        let leaf = grandchild("ai", json!({"maxTokens": given, "model": "big"}), text);
        let Effect::Execute(Request::Ai(question)) = &leaf.calls[0].effect else {
            panic!("no question")
        };
        assert_eq!((question.max_tokens, &*question.model), (Some(sent), "small"));
    }
}

#[test]
fn what_others_spent_counts_and_the_end_of_the_budget_cannot_be_absorbed() {
    let absorbing = CALLING.replace("child}", "child, on_child_failure: absorb}");
    let mut parent = Harness::of(load(&absorbing), configured("budget", json!({"maxTokens": 100})));
    let mut child = parent.child("sub", ASKING);
    assert_eq!(child.run.account(), Some(parent.run.id()));
    child.use_tokens("ask:0", 10);
    child.record_spending(tokens(95));
    assert_eq!(child.run.assumed_limits().tokens, 100);
    child.use_tokens("ask:1", 10);
    assert_eq!((child.calls.len(), child.run.assumed_limits()), (2, Spending::UNLIMITED));
    parent.take_report_of(&child);
    for run in [&parent, &child] {
        assert_eq!(run.payload("cap.breached", "")["observed"], 105);
        assert_eq!(run.failure(""), "budget_exhausted budget-tokens");
        run.assert_replays(0);
    }

    let retry = child.retry().unwrap();
    assert_eq!((retry.status(), retry.calls.len()), (RunStatus::Failed, 0));
    assert_eq!(retry.run.account(), Some(parent.run.id()));
    let branch = parent.branch(u64::from(parent.run.next_sequence()) - 1);
    assert_eq!((branch.run.account(), branch.run.spending().tokens), (Some(branch.run.id()), 105));
}

#[test]
fn retries_and_steps_are_counted_for_the_whole_tree() {
    let mut leaf = grandchild("budget", json!({"maxRetries": 2}), "steps: {pay: {CALL, retry: 9}}");
    leaf.record_spending(Spending { retries: 1, ..Spending::default() });
    leaf.answer("pay", 503);
    leaf.wake();
    leaf.answer("pay", 503);
    let mut retry = leaf.retry().unwrap();
    retry.answer("pay", 503);
    assert_eq!([leaf.status(), retry.status()], [RunStatus::Failed; 2]);

    let two = "steps: {a: {CALL}, b: {type: noop, after: a}}";
    for (limit, status) in [(3, RunStatus::Failed), (4, RunStatus::Completed)] {
        let mut leaf = grandchild("run", json!({"recursionLimit": limit}), two);
        leaf.record_spending(Spending { steps: 3, ..Spending::default() });
        leaf.answer("a", 200);
        assert_eq!(leaf.status(), status);
        leaf.assert_replays(0);
    }
}

#[test]
fn a_child_that_outlives_its_parent_keeps_its_deadline_and_one_that_undoes_has_none() {
    let text = "
on_failure: {type: workflow, workflow: child}
steps: {sub: {type: workflow, workflow: child, propagate_cancellation: false}}";
    let waiting = "steps: {gate: {type: approval}}";
    let bounds = json!({"runTimeoutMs": 1_000, "recursionLimit": 9});
    let mut parent = Harness::of(load(text), configured("run", bounds));
    let request = parent.start_child("sub", 10);
    let mut child = parent.skip(600).child_of(&request, waiting);
    assert_eq!((child.wake(), &*child.failure("")), (401, "run_timeout run-duration"));
    let retry = child.retry().unwrap();
    assert_eq!(retry.wake_at, Some(retry.now + Duration::from_millis(1_001)));

    parent.wake();
    assert_eq!(
        parent.child_of(&request, waiting).new_events(),
        "run.started, cap.breached, run.failed"
    );
    let reporter = parent.child("run:on_failure", waiting);
    assert_eq!((reporter.wake_at, reporter.run.account()), (None, None));
}

#[test]
fn a_budget_that_a_child_could_not_keep_is_refused() {
    let start = |budget| Harness::numbered(1, load(CALLING), configured("budget", budget));
    assert!(start(json!({"modelDeny": "big"})).is_err());
    let mut parent = start(json!({"maxCostUsd": 1})).unwrap();
    let (request, plan) = (parent.start_child("sub", 10), Arc::new(load(ASKING).plan));
    let refusal = Run::start_child(child_id(10), plan, &request, parent.now).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::ValidationError);
}

#[test]
fn a_child_run_knows_which_ancestors_hold_slots_and_deadlocks_only_while_queued() {
    let limited = format!("concurrency: 1\n{CALLING}");
    let mut root = Harness::of(load(&limited), RunOptions::default());
    root.decide(Input::Admit).unwrap();
    root.decide(Input::Deadlocked).unwrap();
    let mut leaf = root.child("sub", CALLING).child("sub", &limited);
    assert_eq!(leaf.run.slot_holding_ancestors(), [root.run.id().clone()]);
    leaf.decide(Input::Deadlocked).unwrap();
    assert_eq!(leaf.failure(""), "run_state_conflict deadlock");
    assert_eq!(leaf.retry().unwrap().status(), RunStatus::Pending);
}
