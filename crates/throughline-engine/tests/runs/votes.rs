//! What is kept of each vote, and who may cast one.

use std::sync::Arc;

use throughline_engine::run::{Effect, Input, Resolution, Run, RunOptions, Voter};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, RunId, RunStatus, Subject};

use crate::harness::*;

fn gate(keys: &str) -> Harness {
    let actions = "actions: [accept, reject, edit-accept]";
    Harness::start(&format!("steps: {{gate: {{type: approval, value: 100, {actions}, {keys}}}}}"))
}

fn say(host: &mut Harness, by: &str, action: &str, feedback: &str) {
    host.resolve("gate", by, json!({"action": action, "feedback": feedback})).unwrap();
}

/// These members of each vote.
fn columns(votes: &Value, names: &[&str]) -> Value {
    let row = |vote: &Value| Value::from_iter(names.iter().map(|name| vote[*name].clone()));
    votes.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn every_vote_is_in_the_log_and_in_the_outputs() {
    let mut host = gate("quorum: 2");
    let edit = json!({"action": "edit-accept", "editedArtifactData": 80, "feedback": "too much"});
    host.resolve("gate", "bob", edit).unwrap();
    let fields =
        json!({"action": "edit-accept", "votedBy": "bob", "feedback": "too much", "edit": 80});
    assert_eq!(host.payload("log.appended", "gate")["fields"], fields);
    say(&mut host, "cy", "accept", "fine");
    say(&mut host, "cy", "accept", "fine");
    host.recover(Vec::new());
    say(&mut host, "bob", "accept", "very well");
    assert_eq!(
        columns(&host.outputs("gate")["votes"], &["by", "action", "feedback", "edit", "counted"]),
        json!([
            ["bob", "edit-accept", "too much", 80, false],
            ["cy", "accept", "fine", null, true],
            ["bob", "accept", "very well", null, true],
        ])
    );
    host.assert_replays(0);
}

#[test]
fn a_gate_that_fails_lists_its_votes_in_its_error() {
    let mut rejected = gate("quorum: 3, rejection_policy: majority");
    say(&mut rejected, "bob", "reject", "no receipt");
    say(&mut rejected, "cy", "reject", "too late");
    let mut late = gate("quorum: 2, timeout: 1s");
    say(&mut late, "bob", "accept", "fine");
    late.wake();
    let votes = |host: &Harness| {
        columns(&host.payload("run.failed", "")["error"]["details"]["votes"], &["by", "feedback"])
    };
    assert_eq!(votes(&rejected), json!([["bob", "no receipt"], ["cy", "too late"]]));
    assert_eq!(votes(&late), json!([["bob", "fine"]]));
}

#[test]
fn a_sensitive_gate_shows_no_comment_of_any_vote() {
    for (sensitive, last) in [("true", "accept"), ("[feedback]", "accept"), ("true", "reject")] {
        let mut host = gate(&format!("quorum: 2, sensitive: {sensitive}"));
        say(&mut host, "bob", "accept", "hush-one");
        say(&mut host, "cy", last, "hush-two");
        assert!(host.status().is_terminal() && !host.served().contains("hush"), "{sensitive}");
    }
}

#[test]
fn every_comment_reaches_the_redraft() {
    let redraft = |votes: &[(&str, Value)]| {
        let mut host = Harness::start(
            "steps:
               draft: {CALL, json: '{{ history }}'}
               gate: {type: approval, after: draft, quorum: 2, refine: {to: draft}}",
        );
        host.answer("draft", 200);
        votes.iter().for_each(|(by, vote)| host.resolve("gate", by, vote.clone()).unwrap());
        host.bodies("draft")[1].parse::<Value>().unwrap()[0].take()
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
    let mut host = gate("quorum: 2");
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
        host.decide(Input::Resolve(resolution)).unwrap();
        host.status()
    };
    assert_eq!(accept("bob", "b1", &[]), RunStatus::WaitingApproval);
    assert_eq!(accept("cy", "c1", &[("bob", "b1")]), RunStatus::WaitingApproval);
    assert_eq!(accept("bob", "b2", &[]), RunStatus::Completed);
    assert_eq!(
        columns(&host.outputs("gate")["votes"], &["by", "counted"]),
        json!([["bob", false], ["cy", true], ["bob", true]])
    );
}

const FOUR_EYES: &str =
    "steps: {gate: {type: approval, self_approval: false, title: 'For {{ run.started_by }}'}}";

/// Who may not decide, of ann (who starts every run), bob, cy and a bare link.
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
    let mut host = Harness::start(FOUR_EYES);
    assert_eq!(barred(&host.run), ["ann", "link"]);
    assert_eq!(host.vote("gate", "ann", "accept"), Err(ErrorCode::Forbidden));
    assert_eq!(host.vote("gate", "bob", "accept"), Ok(()));
    assert_eq!(barred(&Harness::start(&FOUR_EYES.replace("false", "true")).run), [""; 0]);

    let unmet = gate("self_approval: false, approvers: [ann, bob], quorum: 2");
    assert_eq!(unmet.failure("gate"), "node_config_invalid quorum");
}

#[test]
fn without_self_approval_whoever_retried_or_branched_the_run_or_its_parent_cannot_decide() {
    let next = |host: &Harness| RunId { key: host.run.id().key + 1, ..host.run.id().clone() };
    let branch = |host: &Harness, by: &str, from| {
        let history = host.history().forked_by(Some(by.to_owned()));
        host.continue_as_fork(
            history.branch(next(host), from, RunOptions::default(), host.now).unwrap(),
        )
    };
    let mut failed = Harness::start(FOUR_EYES);
    failed.vote("gate", "cy", "reject").unwrap();
    let history = failed.history().forked_by(Some("bob".to_owned()));
    let retry = failed.continue_as_fork(history.retry(next(&failed), None, failed.now).unwrap());
    assert_eq!(barred(&retry.run), ["ann", "bob", "link"]);
    for from in [0, 3] {
        assert_eq!(barred(&branch(&retry, "cy", from).run), ["ann", "bob", "cy", "link"]);
    }

    let parent =
        branch(&Harness::start("steps: {sub: {type: workflow, workflow: child}}"), "bob", 0);
    let Effect::Child(request) = &parent.calls[0].effect else { panic!("no child") };
    let plan = Arc::new(load(FOUR_EYES).plan);
    let (mut child, _) = Run::start_child(next(&parent), plan, request, parent.now).unwrap();
    child.decide(&Input::Tick, parent.now);
    assert_eq!(barred(&child), ["ann", "bob", "link"]);
}

#[test]
fn a_branch_cannot_reuse_an_approval_that_its_starter_could_not_give() {
    let mut host = Harness::start(
        "steps: {gate: {type: approval, self_approval: false}, pay: {CALL, after: gate}}",
    );
    let asked = host.run.next_sequence().into();
    host.vote("gate", "bob", "accept").unwrap();
    let (id, paying) =
        (RunId { key: 2, ..host.run.id().clone() }, u64::from(host.run.next_sequence()) - 1);
    let refusal = host.history().branch(id, paying, RunOptions::default(), host.now).err();
    assert_eq!(refusal.map(|refusal| refusal.code), Some(ErrorCode::ForkPointInvalid));
    assert_eq!(host.branch(asked).status(), RunStatus::WaitingApproval);
}
