//! Outcome C: a resolve that comes too late is `409 interrupt_already_resolved`, on every route.

use crate::sources::GATE;
use crate::support::*;

/// The gate is open while a call is in flight, whose answer can fail the run.
const GATE_AND_CALL: &str = "
inputs: {url: {type: string, required: true}}
steps:
  gate: {type: approval, title: Go on?}
  call: {type: http, url: '{{ inputs.url }}'}";

fn accept() -> Value {
    json!({"resumeValue": {"action": "accept"}})
}

#[track_caller]
fn assert_too_late(host: &Host, run: &Run, link: &str) {
    let (before, holder) = (run.log(), host.anonymous());
    let replies = [
        run.decide("gate", "accept"),
        holder.post(link, accept()),
        holder.get(link),
        // The 409 comes before any check of the value.
        run.decide("gate", "no-such-action"),
        holder.post(link, json!({"resumeValue": 7})),
    ];
    for reply in replies {
        reply.refused(409, "interrupt_already_resolved");
    }
    assert_eq!(run.log(), before);
    assert!(!json!(before).to_string().contains("interrupt_cancelled"));
}

fn assert_too_late_after(expected_status: &str, end: impl Fn(&Run, Mock)) {
    let (host, mock) = (Host::start(), Mock::start());
    let run = host.launch(GATE_AND_CALL, json!({"url": mock.url})).suspended();
    let link = run.link("");
    end(&run, mock);
    run.ended();
    assert_eq!(run.status(), expected_status);
    assert_too_late(&host, &run, &link);
    host.restart();
    assert_too_late(&host, &run, &link);
}

#[test]
fn after_the_run_was_cancelled() {
    assert_too_late_after("cancelled", |run, _| drop(run.cancel().is(200)));
}

#[test]
fn after_the_run_failed_elsewhere() {
    assert_too_late_after("failed", |_, mock| drop(mock.next().answer(Answer::status(400))));
}

#[test]
fn after_the_run_failed_by_a_rejection() {
    assert_too_late_after("failed", |run, mock| {
        mock.next().answer(Answer::status(200));
        run.decide("gate", "reject").is(200);
    });
}

#[test]
fn after_the_run_completed() {
    assert_too_late_after("completed", |run, mock| {
        mock.next().answer(Answer::status(200));
        run.decide("gate", "accept").is(200);
    });
}

#[test]
fn after_the_interrupt_was_resolved_in_a_run_that_goes_on() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = host.launch(GATE_AND_CALL, json!({"url": mock.url})).suspended();
    let link = run.link("");
    assert_eq!(run.decide("gate", "accept").is(200)["status"], "running");
    assert_too_late(&host, &run, &link);
}

#[test]
fn an_unknown_run_or_step_is_404_first() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    run.cancel().is(200);
    run.with_unknown_id().decide("gate", "accept").refused(404, "not_found");
    run.with_unknown_id().post("/interrupts/gate", json!({"x": 1})).refused(404, "not_found");
    run.decide("gaet", "accept").refused(404, "not_found").saying("`gate`");
}

#[test]
fn of_racing_resolves_exactly_one_wins() {
    let host = Host::start();
    for _ in 0..5 {
        let run = host.launch(GATE, json!({})).suspended();
        let link = run.link("");
        let replies = concurrently(12, |racer| {
            let value = json!({"action": "accept", "feedback": format!("racer {racer}")});
            match racer % 2 {
                0 => run.resolve("gate", value),
                _ => host.anonymous().post(&link, json!({"resumeValue": value})),
            }
        });
        let winner = replies.iter().position(|reply| reply.status == 200).unwrap();
        for (_, loser) in replies.iter().enumerate().filter(|(racer, _)| *racer != winner) {
            loser.refused(409, "interrupt_already_resolved");
        }
        assert_eq!(count(&run.ended(), "interrupt.resolved"), 1);
        assert_eq!(run.outputs()["feedback"], format!("racer {winner}"));
    }
}

#[test]
fn of_a_resolve_and_a_cancel_exactly_one_wins() {
    let host = Host::start();
    for _ in 0..10 {
        let run = host.launch(GATE, json!({})).suspended();
        let replies =
            concurrently(
                2,
                |racer| if racer == 0 { run.decide("gate", "accept") } else { run.cancel() },
            );
        if replies[0].status == 200 {
            replies[1].refused(409, "run_terminal");
            assert_eq!(run.status(), "completed");
        } else {
            replies[0].refused(409, "interrupt_already_resolved");
            replies[1].is(200);
            assert_eq!(run.status(), "cancelled");
        }
    }
}
