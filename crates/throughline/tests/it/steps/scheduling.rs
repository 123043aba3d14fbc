//! Which steps run and when, and the steps `set`, `fail` and `noop`.

use crate::support::*;

#[test]
fn set_keeps_types_fills_defaults_and_never_evaluates_data() {
    let host = Host::start();
    let source = r#"
inputs:
  count: {type: number, default: 2}
  note: {type: string, required: true}
steps:
  first: {type: set, values: {double: "{{ inputs.count * 2 }}", note: "Note: {{ inputs.note }}"}}
  second: {type: set, after: first, values: {all: ["{{ steps.first.double }}", "{{ steps.first.note }}"]}}"#;
    let run = host.launch(source, json!({"note": "{{ 6 * 7 }}"}));
    assert_eq!(run.outputs(), json!({"all": [4, "Note: {{ 6 * 7 }}"]}));
}

#[test]
fn an_undefined_name_fails_the_step_and_is_named() {
    let host = Host::start();
    let source = "inputs: {order: {type: object}}\nsteps: {sum: {type: set, values: {x: '{{ inputs.order.totl }}'}}}";
    let error = host.launch(source, json!({"order": {"total": 1}})).error();
    assert_contains(text(&error["message"]), "inputs.order.totl");
}

#[test]
fn ready_steps_run_at_once_and_a_suspended_one_holds_back_only_its_own_branch() {
    let (host, mock) = (Host::start(), Mock::start());
    let source = "
inputs: {url: {type: string}}
steps:
  gate: {type: approval, title: Go on?}
  left: {type: http, url: '{{ inputs.url }}/left'}
  right: {type: http, url: '{{ inputs.url }}/right'}
  join: {type: http, after: [left, right], url: '{{ inputs.url }}/join'}
  last: {type: noop, after: [gate, join]}";
    let run = host.launch(source, json!({"url": mock.url}));
    for both_in_flight in [mock.next(), mock.next()] {
        both_in_flight.answer(Answer::status(200));
    }
    assert_eq!(mock.next().answer(Answer::status(200)).line, "GET /join");
    run.decide("gate", "accept").is(200);
    assert_eq!(run.steps_with("node.completed").last().unwrap(), "last");
}

#[test]
fn each_trigger_rule_judges_its_sources() {
    let host = Host::start();
    let rules = ["all_success", "any_success", "all_complete", "none_failed", "any_failed"];
    let cases = [
        ("[good, fine]", "all_success any_success all_complete none_failed"),
        ("[good, skipped]", "any_success all_complete none_failed"),
        ("[good, bad]", "any_success all_complete any_failed"),
        ("[skipped, bad]", "all_complete any_failed"),
    ];
    for (sources, expected) in cases {
        let mut source = "
steps:
  good: {type: noop}
  fine: {type: noop}
  skipped: {type: noop, when: 1 > 2}
  bad: {type: fail}
  handled: {type: noop, after: bad, trigger_rule: any_failed}"
            .to_owned();
        for rule in rules {
            source +=
                &format!("\n  {rule}: {{type: noop, after: {sources}, trigger_rule: {rule}}}");
        }
        let run = host.launch(&source, json!({}));
        let completed = run.steps_with("node.completed");
        let fired: Vec<_> =
            rules.into_iter().filter(|rule| completed.iter().any(|step| step == rule)).collect();
        assert_eq!((&*fired.join(" "), &*run.status()), (expected, "completed"), "{sources}");
    }
}

#[test]
fn any_success_fires_once_on_the_first_match() {
    let (host, mock) = (Host::start(), Mock::start());
    let source = "
inputs: {url: {type: string}}
steps:
  fast: {type: noop}
  slow: {type: approval, title: Go on?}
  first: {type: http, after: [fast, slow], trigger_rule: any_success, url: '{{ inputs.url }}'}";
    let run = host.launch(source, json!({"url": mock.url}));
    mock.next().answer(Answer::status(200));
    run.decide("slow", "accept").is(200);
    run.outputs();
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_skip_spreads_and_is_null_in_the_outputs() {
    let host = Host::start();
    let source = "
steps:
  never: {type: set, when: 1 > 2, values: {x: 1}}
  nor_this: {type: noop, after: never}
outputs: {x: '{{ steps.never.x }}', outcome: '{{ steps.nor_this.outcome }}'}";
    assert_eq!(host.launch(source, json!({})).outputs(), json!({"x": null, "outcome": "skipped"}));
}

#[test]
fn a_routed_failure_can_be_read_and_an_unrouted_one_fails_the_run() {
    let host = Host::start();
    let source = "
steps:
  gate: {type: approval, title: Go on?}
  check: {type: fail, message: 'Out of {{ \"stock\" }}'}";
    let unrouted = host.launch(source, json!({}));
    assert_eq!(unrouted.error()["message"], "Out of stock");
    assert_eq!(unrouted.steps_with("node.cancelled"), ["gate"]);

    let handler = "
  report: {type: set, after: check, trigger_rule: any_failed, values: {why: '{{ steps.check.error.message }}'}}";
    let routed = host.launch(&format!("{source}{handler}"), json!({}));
    routed.decide("gate", "accept").is(200);
    assert_eq!(routed.outputs()["why"], "Out of stock");
}

#[test]
fn the_workflows_timeout_fails_the_run_and_aborts_its_calls() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    let source =
        format!("timeout: 10m\nsteps: {{call: {{type: http, url: '{}', timeout: 1h}}}}", mock.url);
    let run = host.launch(&source, json!({}));
    let held = mock.next();
    host.advance_clock(600);
    held.until_abandoned();
    assert_eq!(run.error()["code"], "run_timeout");
}
