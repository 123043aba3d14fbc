//! Approvals: the five actions, who may decide, and how votes add up.

use throughline_engine::run::{Input, Resolution};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

fn gate(keys: &str) -> Harness {
    let actions = "actions: [accept, reject, refine, edit-accept, ask]";
    let text = format!("steps: {{gate: {{type: approval, value: 100, {actions}, {keys}}}}}");
    let mut host = Harness::start(&text);
    host.new_events();
    host
}

fn edit(value: Value) -> Value {
    json!({"action": "edit-accept", "editedArtifactData": value})
}

/// Casts votes such as `ann:accept`. The gate must stay open until the last.
fn after_votes(keys: &str, votes: &str) -> RunStatus {
    let mut host = gate(keys);
    for (by, action) in votes.split(' ').filter_map(|vote| vote.split_once(':')) {
        assert_eq!(host.vote("gate", by, action), Ok(()), "{votes}");
    }
    host.status()
}

#[test]
fn accept_edit_and_refine_complete_the_step_with_what_was_decided() {
    let refinement = json!({"scope": "whole", "text": "less"});
    for (answer, feedback, value) in [
        (json!({"action": "accept", "feedback": "fine", "decidedBy": "bob"}), json!("fine"), 100),
        (edit(json!(80)), json!(null), 80),
        (json!({"action": "refine", "refineFeedback": refinement}), refinement, 100),
    ] {
        let (mut host, action) = (gate(""), &answer["action"]);
        host.resolve("gate", "ann", answer.clone()).unwrap();
        assert_eq!(
            host.new_events(),
            "interrupt.resolved gate, node.resumed gate, node.completed gate, run.completed"
        );
        let vote = json!({
            "by": "ann", "action": action, "feedback": feedback,
            "edit": answer["editedArtifactData"], "counted": true,
        });
        let outputs = json!({
            "action": action, "decided_by": "ann", "feedback": feedback, "value": value,
            "votes": [vote],
        });
        assert_eq!(host.outputs("gate"), outputs);
    }
}

#[test]
fn a_rejection_fails_the_step() {
    let mut host = gate("");
    host.vote("gate", "ann", "reject").unwrap();
    assert_eq!(host.new_events(), "interrupt.resolved gate, node.failed gate, run.failed");
    assert_eq!(host.failure(""), "approval_rejected rejected");
}

#[test]
fn a_question_is_logged_and_leaves_the_gate_open() {
    let mut host = gate("");
    host.resolve("gate", "ann", json!({"action": "ask", "question": "Why?"})).unwrap();
    assert_eq!(host.payload("log.appended", "gate")["message"], "Why?");
    assert_eq!(host.status(), RunStatus::WaitingApproval);
}

#[test]
fn an_answer_that_is_malformed_or_not_on_offer_is_refused() {
    let bare = |action| json!({"action": action});
    for answer in
        [json!(null), json!("accept"), bare("approve"), bare("refine"), bare("edit-accept")]
    {
        assert_eq!(gate("").resolve("gate", "ann", answer), Err(ErrorCode::ValidationError));
    }
    let mut plain = Harness::start("steps: {gate: {type: approval}}");
    assert_eq!(plain.resolve("gate", "ann", edit(json!(1))), Err(ErrorCode::ValidationError));
}

#[test]
fn only_a_listed_approver_decides_and_a_token_alone_only_where_names_do_not_count() {
    for (keys, by, expected) in [
        ("approvers: [ann, bob]", "bob", Ok(())),
        ("approvers: [ann, bob]", "eve", Err(ErrorCode::Forbidden)),
        ("approvers: [ann, bob]", "", Err(ErrorCode::Forbidden)),
        ("quorum: 2", "", Err(ErrorCode::Forbidden)),
        ("", "", Ok(())),
    ] {
        let answer = json!({"action": "reject", "decidedBy": "ann"});
        assert_eq!(gate(keys).resolve("gate", by, answer), expected, "`{by}` under `{keys}`");
    }
}

#[test]
fn a_quorum_counts_each_voters_latest_vote_once() {
    use RunStatus::{Completed, Failed, WaitingApproval};
    let (veto, majority) = ("quorum: 3", "quorum: 3, rejection_policy: majority");
    for (keys, votes, expected) in [
        (veto, "ann:accept bob:accept cy:accept", Completed),
        (veto, "ann:accept ann:accept bob:accept cy:ask", WaitingApproval),
        (veto, "ann:accept bob:accept cy:reject", Failed),
        (veto, "ann:accept ann:ask bob:accept cy:accept", Completed),
        (majority, "ann:reject ann:reject", WaitingApproval),
        (majority, "ann:reject bob:accept cy:reject", Failed),
        (majority, "ann:accept ann:reject bob:accept cy:accept", WaitingApproval),
        (majority, "ann:reject ann:accept bob:reject cy:accept dee:accept", Completed),
    ] {
        assert_eq!(after_votes(keys, votes), expected, "{votes} under `{keys}`");
    }
}

#[test]
fn votes_add_up_only_if_they_approve_the_same_value() {
    let mut host = gate("quorum: 2");
    host.vote("gate", "ann", "accept").unwrap();
    host.resolve("gate", "bob", edit(json!(90))).unwrap();
    host.resolve("gate", "cy", edit(json!(80))).unwrap();
    assert_eq!(host.status(), RunStatus::WaitingApproval);
    host.resolve("gate", "ann", edit(json!(90))).unwrap();
    assert_eq!(host.outputs("gate")["value"], 90);
}

#[test]
fn a_partial_vote_resolves_nothing_and_survives_a_restart() {
    let mut host = gate("quorum: 2");
    host.vote("gate", "ann", "accept").unwrap();
    assert_eq!(host.new_events(), "log.appended gate");
    host.recover(vec![]);
    host.vote("gate", "bob", "accept").unwrap();
    assert_eq!(host.status(), RunStatus::Completed);
}

#[test]
fn a_gate_that_is_not_required_completes_without_asking() {
    assert_eq!(gate("required_if: '2 > 1'").status(), RunStatus::WaitingApproval);
    let host = gate("required_if: '1 > 2'");
    assert!(host.log.iter().all(|record| record.kind != "interrupt.requested"));
    assert_eq!(host.outputs("gate")["value"], 100);
}

#[test]
fn a_computed_quorum_that_cannot_be_met_fails_the_step() {
    let host = gate("approvers: [ann, bob], quorum: '{{ 1 + 2 }}'");
    assert_eq!(host.failure("gate"), "node_config_invalid quorum");
}

#[test]
fn an_answer_needs_an_interrupt_that_is_open_now() {
    let mut host = Harness::start("steps: {a: {type: approval}, b: {type: approval, after: a}}");
    let first = host.run.open_interrupts().next().unwrap().1.id.clone();
    assert_eq!(host.vote("b", "ann", "accept"), Err(ErrorCode::NotFound));
    assert_eq!(host.vote("c", "ann", "accept"), Err(ErrorCode::NotFound));
    host.vote("a", "ann", "accept").unwrap();
    assert_eq!(host.vote("a", "bob", "reject"), Err(ErrorCode::InterruptAlreadyResolved));

    let (node_id, value) = ("b".to_owned(), json!({"action": "accept"}));
    let misaimed =
        Resolution { node_id, interrupt_id: Some(first), value, ..Resolution::default() };
    let refusal = host.decide(Input::Resolve(misaimed)).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::InterruptAlreadyResolved);
}
