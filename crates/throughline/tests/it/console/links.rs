//! The page behind a signed link.

use super::*;
use crate::sources::GATE;

const APPROVE: [(&str, &str); 1] = [("action", "accept")];

/// The host, a run that waits at its first step, and the page of its link.
fn waiting(source: &str) -> (Host, Run, String) {
    let host = Host::start();
    let run = host.launch(source, json!({})).suspended();
    let link = link_page(&host, &run, "");
    (host, run, link)
}

#[test]
fn opening_decides_nothing_and_a_second_visit_says_what_was_decided() {
    let (host, run, link) = waiting(
        "steps: {gate: {type: approval, title: Refund?, value: {order_id: 9007199254740993, buyer: {is_new: true}}}}",
    );
    let visitor = Browser::anonymous(&host);
    let page = visitor.page(&format!("{link}?action=accept"));
    for shown in ["Refund?", "Order id", "9007199254740993", "Buyer › Is new", "Yes", "Reject"] {
        assert_contains(&page, shown);
    }
    assert_eq!(run.status(), "waiting-approval");

    assert_eq!(visitor.act(&link, &[("action", "accept"), ("comment", "Fine\r\nby me")]), link);
    assert_eq!(run.outputs()["feedback"], "Fine\nby me");
    let page = visitor.page(&link);
    assert_contains(&page, "<h1>Approved</h1>");
    assert_lacks(&page, "<form");
    assert_refused(&visitor.submit(&link, &[("action", "reject")]), 409, "<h1>Approved</h1>");
}

#[test]
fn a_link_cannot_get_round_an_approver_list() {
    let (host, run, link) =
        waiting("steps: {gate: {type: approval, approvers: [ann, bob], quorum: 2}}");
    let outsiders = [
        (Browser::anonymous(&host), "Log in to decide"),
        (Browser::of(&host), "Log in as someone else"),
        (Browser::of(&host.key(&["--tenant", "other", "--name", "ann"])), "Log in as someone else"),
        (
            Browser::of(&host.key(&["--name", "ann", "--scopes", "runs:read"])),
            "Log in as someone else",
        ),
    ];
    for (outsider, offer) in outsiders {
        assert_contains(&outsider.page(&link), offer);
        assert_refused(&outsider.submit(&link, &APPROVE), 403, offer);
    }
    let ann = Browser::of(&host.person("ann"));
    for _ in 0..2 {
        assert_contains(&ann.page(&ann.act(&link, &APPROVE)), "Your vote is recorded");
    }
    assert_eq!(run.status(), "waiting-approval");
    Browser::of(&host.person("bob")).act(&link, &APPROVE);
    assert_eq!(run.outputs()["decided_by"], "bob");
    assert_contains(&ann.page(&link), "by <b>bob</b>");
}

#[test]
fn a_later_voter_reads_an_earlier_one_s_objection_and_a_link_s_holder_does_not() {
    let (host, run, link) =
        waiting("steps: {gate: {type: approval, quorum: 3, rejection_policy: majority}}");
    run.by(&host.person("ann"))
        .resolve("gate", json!({"action": "reject", "feedback": "Wrong amount"}))
        .is(200);
    assert_contains(&Browser::of(&host.person("bob")).page(&link), "Wrong amount");
    assert_lacks(&Browser::anonymous(&host).page(&link), "Wrong amount");
}

#[test]
fn a_link_that_cannot_decide_says_why() {
    let (host, run, link) = waiting(GATE);
    let visitor = Browser::anonymous(&host);
    let (viewing, expired) =
        (link_page(&host, &run, "?intent=inspect"), link_page(&host, &run, "?expires_in=0"));
    assert_contains(&visitor.page(&viewing), "for viewing only");
    assert_refused(&visitor.submit(&viewing, &APPROVE), 403, "can only inspect");
    assert_lacks(&visitor.page(&expired), "Go on?");
    assert_refused(&visitor.submit(&expired, &APPROVE), 410, "This link has expired");
    assert_refused(
        &visitor.submit(&link[..link.len() - 2], &APPROVE),
        403,
        "This link does not work",
    );
    assert_eq!(run.status(), "waiting-approval");
    run.cancel().is(200);
    assert_contains(&visitor.page(&link), "No longer needed");
}

#[test]
fn work_can_be_questioned_sent_back_and_edited() {
    let (host, run, first) = waiting(
        "
steps:
  draft: {type: set, values: {text: Hello}}
  gate:
    type: approval
    after: draft
    value: '{{ steps.draft.text }}'
    actions: [accept, refine, ask, edit-accept]
    refine: {to: draft}",
    );
    let visitor = Browser::anonymous(&host);
    visitor.act(&first, &[("action", "ask"), ("comment", "To whom?")]);
    assert_contains(&visitor.page(&first), "To whom?");
    assert_refused(&visitor.submit(&first, &[("action", "refine")]), 400, "Write a comment");
    visitor.act(&first, &[("action", "refine"), ("comment", "Warmer")]);
    assert_contains(&visitor.page(&first), "Sent back for changes");
    assert_eq!(visitor.submit(&first, &APPROVE).status, 409, "a link is for one round");

    let second = link_page(&host, &run, "");
    visitor.act(&second, &[("action", "edit-accept"), ("edited", "Dear all")]);
    assert_eq!(run.outputs()["value"], "Dear all");
    let page = visitor.page(&second);
    assert_contains(&page, "Dear all");
    assert_lacks(&page, "Hello");
}

#[test]
fn no_text_can_reverse_the_direction_of_what_an_approver_reads() {
    let (host, _run, link) = waiting(
        r#"steps: {gate: {type: approval, title: "Pay \u202e 1900?", description: "\u202e", value: {"\u202e": "\u202e"}}}"#,
    );
    for page in [Browser::anonymous(&host).page(&link), Browser::of(&host).page("/approvals")] {
        assert_contains(&page, "Pay \u{fffd} 1900?");
        assert_lacks(&page, "\u{202e}");
    }
}

#[test]
fn answers_take_the_types_of_their_questions() {
    let (host, run, link) = waiting(
        "
steps:
  ask:
    type: input
    questions:
      - {id: name, question: Who?}
      - {id: count, question: How many?, schema: {type: integer, minimum: 1}}
      - {id: size, question: Which size?, schema: {enum: [small, large]}}",
    );
    let answer = |count| {
        let fields =
            [("answer.name", "007"), ("answer.count", count), ("answer.size", r#""large""#)];
        Browser::anonymous(&host).submit(&link, &fields)
    };
    assert_refused(&answer("two"), 400, "must be a number");
    assert_refused(&answer("0"), 400, r#"value="007""#);
    assert_eq!(answer("2").status, 303);
    assert_eq!(run.outputs()["answers"], json!({"name": "007", "count": 2, "size": "large"}));
    assert_contains(&Browser::anonymous(&host).page(&link), "large");
}
