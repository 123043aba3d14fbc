//! What is kept of each vote, and who may cast one.

use std::sync::Arc;

use throughline_engine::run::{Effect, Input, Resolution, Run, RunOptions, Voter};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, RunId, RunStatus, Subject};

use crate::trial::*;

fn gate(keys: &str) -> Trial {
    let actions = "actions: [accept, reject, edit-accept]";
    Trial::start(&format!("steps: {{gate: {{type: approval, value: 100, {actions}, {keys}}}}}"))
}

fn say(trial: &mut Trial, by: &str, action: &str, feedback: &str) {
    trial.resolve("gate", by, json!({"action": action, "feedback": feedback})).unwrap();
}

/// These members of each vote.
fn columns(votes: &Value, names: &[&str]) -> Value {
    let row = |vote: &Value| Value::from_iter(names.iter().map(|name| vote[*name].clone()));
    votes.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn every_vote_is_in_the_log_and_in_the_outputs() {
    let mut trial = gate("quorum: 2");
    let edit = json!({"action": "edit-accept", "editedArtifactData": 80, "feedback": "too much"});
    trial.resolve("gate", "bob", edit).unwrap();
    let fields =
        json!({"action": "edit-accept", "votedBy": "bob", "feedback": "too much", "edit": 80});
    assert_eq!(trial.payload("log.appended", "gate")["fields"], fields);
    say(&mut trial, "cy", "accept", "fine");
    say(&mut trial, "cy", "accept", "fine");
    trial.recover(Vec::new());
    say(&mut trial, "bob", "accept", "very well");
    assert_eq!(
        columns(&trial.outputs("gate")["votes"], &["by", "action", "feedback", "edit", "counted"]),
        json!([
            ["bob", "edit-accept", "too much", 80, false],
            ["cy", "accept", "fine", null, true],
            ["bob", "accept", "very well", null, true],
        ])
    );
    trial.assert_replays(0);
}

#[test]
fn a_gate_that_fails_lists_its_votes_in_its_error() {
    let mut rejected = gate("quorum: 3, rejection_policy: majority");
    say(&mut rejected, "bob", "reject", "no receipt");
    say(&mut rejected, "cy", "reject", "too late");
    let mut late = gate("quorum: 2, timeout: 1s");
    say(&mut late, "bob", "accept", "fine");
    late.wake();
    let votes = |trial: &Trial| {
        columns(&trial.payload("run.failed", "")["error"]["details"]["votes"], &["by", "feedback"])
    };
    assert_eq!(votes(&rejected), json!([["bob", "no receipt"], ["cy", "too late"]]));
    assert_eq!(votes(&late), json!([["bob", "fine"]]));
}

#[test]
fn a_sensitive_gate_shows_no_comment_of_any_vote() {
    for (sensitive, last) in [("true", "accept"), ("[feedback]", "accept"), ("true", "reject")] {
        let mut trial = gate(&format!("quorum: 2, sensitive: {sensitive}"));
        say(&mut trial, "bob", "accept", "hush-one");
        say(&mut trial, "cy", last, "hush-two");
        assert!(trial.status().is_terminal() && !trial.served().contains("hush"), "{sensitive}");
    }
}

#[test]
fn every_comment_reaches_the_redraft() {
    let redraft = |votes: &[(&str, Value)]| {
        let mut trial = Trial::start(
            "steps:
               draft: {CALL, json: '{{ history }}'}
               gate: {type: approval, after: draft, quorum: 2, refine: {to: draft}}",
        );
        trial.answer("draft", 200);
        votes.iter().for_each(|(by, vote)| trial.resolve("gate", by, vote.clone()).unwrap());
        trial.bodies("draft")[1].parse::<Value>().unwrap()[0].take()
    };
    let refine = |section: &str, text: &str| json!({"action": "refine", "refineFeedback": {"scope": "section", "sectionPath": section, "text": text}});
    let round = redraft(&[("bob", refine("intro", "shorter")), ("cy", refine("intro", "kinder"))]);
    let joint = json!({"scope": "section", "sectionPath": "intro", "text": "shorter\nkinder"});
    assert_eq!(round["refineFeedback"], joint);

    let round = redraft(&[
        ("bob", refine("intro", "shorter")),
        ("dee", json!({"action": "accept", "feedback": "keep the joke"})),
        ("cy", refine("ending", "kinder")),
    ]);
    let joint = json!({"scope": "whole", "text": "shorter\nkeep the joke\nkinder"});
    assert_eq!(round["refineFeedback"], joint);
    assert_eq!(round["votes"][0]["feedback"]["sectionPath"], "intro");
}

#[test]
fn a_vote_whose_key_is_revoked_counts_no_more() {
    let mut trial = gate("quorum: 2");
    let mut accept = |name: &str, key: &str, revoked: &[(&str, &str)]| {
        let voter =
            |(name, key): &(&str, &str)| Voter { name: (*name).into(), key: Some((*key).into()) };
        let resolution = Resolution {
            node_id: "gate".to_owned(),
            interrupt_id: None,
            value: json!({"action": "accept"}),
            by: Some(Subject::api_key("acme", name)),
            key: Some(key.to_owned()),
            revoked: revoked.iter().map(voter).collect(),
        };
        trial.decide(Input::Resolve(resolution)).unwrap();
        trial.status()
    };
    assert_eq!(accept("bob", "b1", &[]), RunStatus::WaitingApproval);
    assert_eq!(accept("cy", "c1", &[("bob", "b1")]), RunStatus::WaitingApproval);
    assert_eq!(accept("bob", "b2", &[]), RunStatus::Completed);
    assert_eq!(
        columns(&trial.outputs("gate")["votes"], &["by", "counted"]),
        json!([["bob", false], ["cy", true], ["bob", true]])
    );
}

const FOUR_EYES: &str =
    "steps: {gate: {type: approval, self_approval: false, title: 'For {{ run.started_by }}'}}";

/// Those of ann, who starts every run, bob, cy and a bare link that may not decide.
fn barred(run: &Run) -> Vec<&'static str> {
    let (_, open) = run.open_interrupts().next().unwrap();
    assert_eq!(open.title(), Some("For ann"));
    let is_barred = |name: &&str| {
        let by = (*name != "link").then(|| Subject::api_key("acme", name));
        open.check_voter(by.as_ref()).is_err()
    };
    ["ann", "bob", "cy", "link"].into_iter().filter(is_barred).collect()
}

#[test]
fn without_self_approval_neither_the_starter_nor_a_bare_link_decides() {
    let mut trial = Trial::start(FOUR_EYES);
    assert_eq!(barred(&trial.run), ["ann", "link"]);
    assert_eq!(trial.vote("gate", "ann", "accept"), Err(ErrorCode::Forbidden));
    assert_eq!(trial.vote("gate", "bob", "accept"), Ok(()));
    assert_eq!(barred(&Trial::start(&FOUR_EYES.replace("false", "true")).run), [""; 0]);

    let unmet = gate("self_approval: false, approvers: [ann, bob], quorum: 2");
    assert_eq!(unmet.failure("gate"), "node_config_invalid quorum");
}

#[test]
fn nor_does_whoever_retried_or_branched_the_run_or_its_parent() {
    let next = |trial: &Trial| RunId { key: trial.run.id().key + 1, ..trial.run.id().clone() };
    let branch = |trial: &Trial, by: &str, from| {
        let history = trial.history().forked_by(Some(by.to_owned()));
        trial.go_on_as(history.branch(next(trial), from, RunOptions::default(), trial.now).unwrap())
    };
    let mut failed = Trial::start(FOUR_EYES);
    failed.vote("gate", "cy", "reject").unwrap();
    let history = failed.history().forked_by(Some("bob".to_owned()));
    let retry = failed.go_on_as(history.retry(next(&failed), None, failed.now).unwrap());
    assert_eq!(barred(&retry.run), ["ann", "bob", "link"]);
    for from in [0, 3] {
        assert_eq!(barred(&branch(&retry, "cy", from).run), ["ann", "bob", "cy", "link"]);
    }

    let parent = branch(&Trial::start("steps: {sub: {type: workflow, workflow: child}}"), "bob", 0);
    let Effect::Child(request) = &parent.calls[0].effect else { panic!("no child") };
    let plan = Arc::new(load(FOUR_EYES).plan);
    let (mut child, _) = Run::start_child(next(&parent), plan, request, parent.now).unwrap();
    child.decide(&Input::Tick, parent.now);
    assert_eq!(barred(&child), ["ann", "bob", "link"]);
}

#[test]
fn a_branch_cannot_spend_again_what_its_starter_could_not_approve() {
    let mut trial = Trial::start(
        "steps: {gate: {type: approval, self_approval: false}, pay: {CALL, after: gate}}",
    );
    let asked = trial.run.next_sequence().into();
    trial.vote("gate", "bob", "accept").unwrap();
    let (id, paying) =
        (RunId { key: 2, ..trial.run.id().clone() }, u64::from(trial.run.next_sequence()) - 1);
    let refusal = trial.history().branch(id, paying, RunOptions::default(), trial.now).err();
    assert_eq!(refusal.map(|refusal| refusal.code), Some(ErrorCode::ForkPointInvalid));
    assert_eq!(trial.branch(asked).status(), RunStatus::WaitingApproval);
}
