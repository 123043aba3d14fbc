//! Refine loops and channels.

use crate::support::*;

fn refine(run: &Run, text: &str) -> Reply {
    let feedback = json!({"scope": "whole", "text": text});
    run.resolve("gate", json!({"action": "refine", "refineFeedback": feedback}))
}

#[test]
fn the_loopback_fixture_is_sent_back_twice_and_an_earlier_rounds_link_is_dead() {
    let host = Host::in_test_mode();
    let run = host.fixture("loopback-refine").suspended();
    let first_link = run.link("");
    refine(&run, "shorter").is(200);
    host.restart();
    let accept = json!({"resumeValue": {"action": "accept"}});
    host.anonymous().post(&first_link, accept).refused(409, "interrupt_already_resolved");
    refine(&run, "warmer").is(200);
    refine(&run, "again").invalid().saying("one of: accept, reject");
    run.decide("gate", "accept").is(200);
    let completed = ["draft", "gate", "draft", "gate", "draft", "gate", "apply"];
    assert_eq!(run.steps_with("node.completed"), completed);
    let log = run.ended();
    let mut drafts = log.iter().filter_map(|event| event["payload"]["outputs"].get("rounds"));
    let first = json!([
        {"round": 1, "outputs": {"rounds": []}, "refineFeedback": {"scope": "whole", "text": "shorter"}}
    ]);
    assert_eq!((drafts.next(), drafts.next()), (Some(&json!([])), Some(&first)));
}

#[test]
fn the_failing_loopback_fixture_fails_at_its_second_refine() {
    let host = Host::in_test_mode();
    let run = host.fixture("loopback-refine-fail").suspended();
    refine(&run, "shorter").is(200);
    refine(&run, "warmer").is(200);
    assert_eq!(run.error()["code"], "loop_limit_exceeded");
    assert_eq!(run.until("workflow.loopback-limit")["limit"], 1);
}

#[test]
fn a_channel_outlasts_rounds_and_restarts() {
    let host = Host::start();
    let source = "
channels: {cost: counter}
steps:
  spend: {type: write, channel: cost, value: 0.1}
  gate: {type: approval, after: spend, refine: {to: spend}}
outputs: {cost: '{{ channels.cost }}'}";
    let run = host.launch(source, json!({})).suspended();
    refine(&run, "again").is(200);
    host.restart();
    refine(&run, "again").is(200);
    run.decide("gate", "accept").is(200);
    assert_eq!(run.outputs(), json!({"cost": 0.3}));
    assert_eq!(run.snapshot()["channels"], run.outputs());
    assert_eq!(count(&run.ended(), "channel.written"), 3);
}
