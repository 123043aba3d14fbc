//! `cancel_others`.

use throughline_json::json;
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

pub const JOIN: &str = "trigger_rule: any_success, cancel_others: true";

/// A race between the wait `won` and the step `other`.
fn race(other: &str, more: &str) -> Harness {
    Harness::start(&format!(
        "steps:
          won: {{type: wait_for_event}}
          other: {{{other}}}
          join: {{CALL, after: [won, other], {JOIN}, body: '{{{{ steps.other.outcome }}}}'}}
          {more}"
    ))
}

fn win(host: &mut Harness) {
    host.resolve("won", "ann", json!({})).unwrap();
}

#[test]
fn a_loser_is_cancelled_whatever_it_is_doing_and_the_run_completes() {
    for other in [
        "type: sleep, for: 1d",
        "type: approval, notify: {CALL}",
        "type: noop, repeat: {max: 5, delay: 1d}",
        "CALL, method: POST",
        "CALL, for_each: [1, 2, 3], concurrency: 2",
    ] {
        let mut host = race(other, "");
        win(&mut host);
        assert_eq!(host.payload("node.cancelled", "other")["reason"], "cancel-others");
        assert_eq!((host.calling(), host.bodies("join")), (vec!["join".into()], vec!["skipped"]));
        host.answer("join", 200);
        assert_eq!(host.status(), RunStatus::Completed, "{other}");
        host.assert_replays(0);
    }
}

#[test]
fn what_follows_a_loser_is_decided_as_after_a_skipped_step() {
    let more = "next: {type: noop, after: other}
          tidy: {type: noop, after: other, trigger_rule: all_complete}";
    let mut host = race("type: sleep, for: 1d", more);
    win(&mut host);
    assert_eq!([host.state("next"), host.state("tidy")], ["skipped", "completed"]);

    // The winner ends in the sweep, which has passed the loser and its follower.
    let host = Harness::start(&format!(
        "steps:
          slow: {{type: sleep, for: 1d}}
          next: {{type: noop, after: slow}}
          quick: {{type: noop}}
          join: {{type: noop, after: [slow, quick], {JOIN}, when: false}}"
    ));
    assert_eq!(host.states(), "cancelled skipped completed skipped");
    assert_eq!(host.status(), RunStatus::Completed);
    host.assert_replays(0);
}

#[test]
fn a_source_that_has_not_started_is_skipped_with_what_leads_only_to_it() {
    let more = "delay: {type: sleep, for: 1d}
          shared: {type: sleep, for: 1d}
          apart: {type: noop, after: shared}";
    let mut host = race("CALL, after: [delay, shared]", more);
    win(&mut host);
    let states = ["other", "delay", "shared"].map(|step| host.state(step));
    assert_eq!(states, ["skipped", "cancelled", "running"]);
    host.answer("join", 200);
    host.wake();
    assert_eq!(host.status(), RunStatus::Completed);
    host.assert_replays(0);
}

#[test]
fn the_earlier_deadline_wins_after_downtime() {
    let mut host = Harness::start(&format!(
        "steps:
          ask: {{type: approval, timeout: 2s}}
          late: {{type: sleep, for: 3s}}
          soon: {{type: sleep, for: 1s}}
          then: {{type: noop, after: late}}
          apart: {{type: sleep, for: 4s}}
          join: {{type: noop, after: [ask, then, soon], {JOIN}}}"
    ));
    host.skip(60_000).tick();
    assert_eq!(host.states(), "cancelled cancelled completed skipped completed completed");
    host.assert_replays(0);
}

const UNDOABLE: &str = "CALL, method: POST, retry: 2, compensate: {CALL}";

#[test]
fn a_loser_with_a_compensation_first_learns_its_outcome() {
    let mut host = race(UNDOABLE, "");
    win(&mut host);
    host.recover(Vec::new());
    host.answer("other", 504);
    host.wake();
    assert_eq!(host.calling(), ["other"]);
    host.answer("other", 200);
    assert_eq!(host.bodies("join"), ["completed"]);
    host.answer("join", 400);
    assert_eq!(host.calling(), ["other:compensate"]);
}

#[test]
fn a_losers_failure_fails_the_run_only_if_it_may_have_had_its_effect() {
    let mut host = race(UNDOABLE, "");
    win(&mut host);
    host.answer("other", 400);
    assert_eq!(host.bodies("join"), ["failed"]);

    let mut host = race(UNDOABLE, "");
    host.answer("other", 504);
    win(&mut host);
    host.wake();
    host.answer("other", 504);
    assert_eq!(host.calling(), ["other:compensate"]);
    host.answer("other:compensate", 200);
    assert_eq!(host.status(), RunStatus::Failed);
}

#[test]
fn a_losing_loop_finishes_its_calls_and_starts_no_more() {
    let mut host = race(&format!("{UNDOABLE}, for_each: [1, 2, 3]"), "");
    win(&mut host);
    assert_eq!(host.calling(), ["other:0"]);
    host.answer("other:0", 200);
    assert_eq!((host.state("other"), host.calling()), ("cancelled".into(), vec!["join".into()]));
    host.answer("join", 400);
    assert_eq!(host.calling(), ["other:compensate:0"]);
    host.answer("other:compensate:0", 200);
    host.assert_replays(0);
}

#[test]
fn a_call_that_may_not_be_repeated_is_left_to_finish() {
    let mut host = race("CALL, method: POST, at_most_once: true", "");
    win(&mut host);
    assert_eq!(host.calling(), ["other"]);
    host.answer("other", 200);
    assert_eq!(host.bodies("join"), ["completed"]);
}

#[test]
fn a_retry_does_not_run_the_race_again() {
    let mut host =
        race("type: wait_for_event, notify: {CALL, body: \"{{ callback_url('other') }}\"}", "");
    win(&mut host);
    assert_eq!(host.call_back("other", json!({})), Err(ErrorCode::InterruptAlreadyResolved));
    host.answer("join", 400);
    let mut retry = host.retry().unwrap();
    assert_eq!((retry.state("other"), retry.calling()), ("cancelled".into(), vec!["join".into()]));
    retry.answer("join", 200);
    assert_eq!(retry.status(), RunStatus::Completed);
}
