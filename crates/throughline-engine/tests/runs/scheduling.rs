//! Trigger rules, skips, failures and concurrent branches.

use throughline_json::json;
use throughline_protocol::RunStatus;

use crate::harness::*;

/// A step with this rule after two sources, each of which completes (`c`), fails (`f`) or is
/// skipped (`s`). Another step routes the failures.
fn join_after(rule: &str, sources: &str) -> Harness {
    let source = |index: usize| match sources.as_bytes()[index] {
        b'c' => "type: noop",
        b'f' => "type: fail",
        _ => "type: noop, when: '1 > 2'",
    };
    Harness::start(&format!(
        "steps:
          a: {{{}}}
          b: {{{}}}
          join: {{type: noop, after: [a, b], trigger_rule: {rule}}}
          net: {{type: noop, after: [a, b], trigger_rule: all_complete}}",
        source(0),
        source(1),
    ))
}

#[test]
fn each_trigger_rule_starts_its_step_after_these_outcomes_and_skips_it_after_the_rest() {
    let starts_after = [
        ("all_success", "cc"),
        ("any_success", "cc cf fc cs sc"),
        ("all_complete", "cc cf fc cs sc ff fs sf ss"),
        ("none_failed", "cc cs sc ss"),
        ("any_failed", "cf fc ff fs sf"),
    ];
    for (rule, starting) in starts_after {
        for sources in ["cc", "cf", "fc", "cs", "sc", "ff", "fs", "sf", "ss"] {
            let host = join_after(rule, sources);
            let expected = if starting.contains(sources) { "completed" } else { "skipped" };
            assert_eq!(host.state("join"), expected, "{rule} after {sources}");
            assert_eq!(host.status(), RunStatus::Completed);
        }
    }
}

#[test]
fn the_any_rules_fire_on_the_first_match_once_and_the_others_wait_for_every_source() {
    for (rule, status, after_one, after_both) in [
        ("any_success", 200, "completed", "completed"),
        ("any_failed", 404, "completed", "completed"),
        ("any_success", 404, "pending", "skipped"),
        ("any_failed", 200, "pending", "skipped"),
        ("all_success", 200, "pending", "completed"),
        ("all_success", 404, "pending", "skipped"),
        ("all_complete", 404, "pending", "completed"),
        ("none_failed", 404, "pending", "skipped"),
    ] {
        let mut host = Harness::start(&format!(
            "steps:
              a: {{CALL}}
              b: {{CALL}}
              join: {{type: noop, after: [a, b], trigger_rule: {rule}}}
              net: {{type: noop, after: [a, b], trigger_rule: all_complete}}"
        ));
        host.answer("b", status);
        assert_eq!((&*host.state("join"), host.status()), (after_one, RunStatus::Running));
        host.answer("a", status);
        assert_eq!((&*host.state("join"), host.status()), (after_both, RunStatus::Completed));
    }
}

#[test]
fn pure_steps_run_to_the_end_in_one_decision_whatever_their_order_in_the_file() {
    let text = "
        inputs: {n: number}
        steps:
          second: {type: set, after: first, values: {n: '{{ steps.first.n * 2 }}'}}
          first: {type: set, values: {n: '{{ inputs.n + 1 }}'}}";
    let mut host = Harness::of(load(text), with_inputs(json!({"n": 20})));
    assert_eq!(
        host.new_events(),
        "run.started, node.started first, node.completed first, node.started second, \
         node.completed second, run.completed"
    );
    assert_eq!(host.outputs(""), json!({"n": 42}));
}

#[test]
fn when_is_decided_after_the_rule_and_only_once() {
    let mut host = Harness::start(
        "steps:
          a: {CALL}
          b: {CALL}
          unmet: {type: noop, after: a, trigger_rule: any_failed, when: steps.a.no.such.path}
          early: {type: noop, after: [a, b], trigger_rule: any_success, when: steps.a.body.go}",
    );
    host.answer_with("a", reply(200, r#"{"go": false}"#));
    assert_eq!(host.states(), "completed running skipped skipped");
    host.answer("b", 200);
    assert_eq!(host.states(), "completed completed skipped skipped");
}

#[test]
fn a_when_that_cannot_be_evaluated_fails_its_step_and_names_the_cause() {
    let host = Harness::start(
        "steps: {a: {type: noop}, b: {type: noop, after: a, when: steps.a.total > 100}}",
    );
    assert_eq!(host.failure("b"), "node_config_invalid expression");
    let message = host.payload("run.failed", "")["error"]["message"].to_string();
    assert!(message.contains("`when`") && message.contains("total"), "{message}");
}

#[test]
fn a_skip_spreads_until_a_rule_admits_it_and_reads_as_null_in_the_outputs() {
    let host = Harness::start(
        "steps:
          a: {type: set, values: {n: 1}, when: '1 > 2'}
          b: {type: noop, after: a}
          c: {type: noop, after: b, trigger_rule: any_success}
          d:
            type: set
            after: c
            trigger_rule: none_failed
            values: {n: '{{ steps.a.n | default(5) }}', was: '{{ steps.a.outcome }}'}
outputs: {a: '{{ steps.a.n.deeper }}', n: '{{ steps.d.n }}', was: '{{ steps.d.was }}'}",
    );
    assert_eq!(host.states(), "skipped skipped skipped completed");
    assert_eq!(host.outputs(""), json!({"a": null, "n": 5, "was": "skipped"}));
    assert_eq!(host.payload("run.completed", "").get("skippedTerminals"), None);
}

#[test]
fn a_run_whose_every_end_is_skipped_completes_and_lists_them() {
    let text = "steps:
        a: {type: noop}
        z: {type: noop, after: a, trigger_rule: any_failed}
        y: {type: noop, after: a}";
    let workflow = load_edited(text, |definition| definition["nodes"][2]["disabled"] = true.into());
    let host = Harness::of(workflow, Default::default());
    assert_eq!(host.payload("run.completed", "")["skippedTerminals"], json!(["z", "y"]));
}

#[test]
fn an_unrouted_failure_starts_nothing_further_and_closes_what_is_under_way() {
    let mut host = Harness::start(
        "steps:
          pay: {CALL}
          mail: {CALL}
          gate: {type: approval}
          lenient: {type: noop, after: pay, trigger_rule: none_failed}",
    );
    host.new_events();
    host.answer("pay", 404);
    assert_eq!(
        host.new_events(),
        "node.failed pay, node.cancelled mail, node.cancelled gate, run.failed"
    );
    assert_eq!(host.payload("run.failed", "")["failedNodeId"], "pay");
    assert_eq!(host.failure(""), "upstream_unavailable http-status");
}

#[test]
fn no_call_leaves_from_a_decision_that_also_fails_the_run() {
    let host = Harness::start("steps: {before: {CALL}, stop: {type: fail}, later: {CALL}}");
    assert_eq!(host.states(), "cancelled failed pending");
    assert!(host.calls.is_empty());
}

#[test]
fn a_routed_failure_is_seen_by_its_handler_and_the_run_completes() {
    let host = Harness::start(
        "steps:
          stop: {type: fail, message: out of stock}
          next: {type: noop, after: stop}
          handle:
            type: set
            after: stop
            trigger_rule: any_failed
            values: {was: '{{ steps.stop.outcome }}', why: '{{ steps.stop.error.message }}'}",
    );
    assert_eq!(host.states(), "failed skipped completed");
    assert_eq!(host.outputs(""), json!({"was": "failed", "why": "out of stock"}));
}

#[test]
fn a_failure_that_every_handler_declines_fails_the_run() {
    let after = |status, handlers: &[&str]| {
        let handlers = handlers.iter().enumerate().map(|(index, keys)| {
            let keys = keys.replace("STATUS", "steps.get.error.details.status");
            format!("h{index}: {{after: get, trigger_rule: any_failed, {keys}}}")
        });
        let mut host = Harness::start(&format!(
            "steps: {{get: {{CALL}}, {}}}",
            Vec::from_iter(handlers).join(", ")
        ));
        host.answer("get", status);
        host
    };
    let [on_404, on_403] = ["type: noop, when: STATUS == 404", "type: noop, when: STATUS == 403"];
    let unless_404 = "type: fail, when: STATUS != 404";
    assert_eq!(after(401, &[on_404, on_403]).payload("run.failed", "")["failedNodeId"], "get");
    for (status, handlers) in [(404, &[on_404][..]), (403, &[on_404, on_403]), (404, &[unless_404])]
    {
        assert_eq!(after(status, handlers).payload("run.completed", "")["outputs"], json!({}));
    }
}

#[test]
fn a_handler_that_fails_fails_the_run() {
    let host = Harness::start(
        "steps: {a: {type: fail}, b: {type: fail, after: a, trigger_rule: any_failed}}",
    );
    assert_eq!(host.payload("run.failed", "")["failedNodeId"], "b");
}

#[test]
fn a_suspended_step_holds_back_only_what_depends_on_it() {
    let mut host = Harness::start(
        "steps:
          gate: {type: approval}
          pay: {type: noop, after: gate}
          fetch: {CALL}
          nap: {type: sleep, after: fetch, for: 1s}
          mail: {CALL, after: nap}",
    );
    assert_eq!(host.states(), "suspended pending running pending pending");
    host.answer("fetch", 200);
    host.wake();
    host.answer("mail", 200);
    assert_eq!(host.states(), "suspended pending completed completed completed");
    assert_eq!(host.status(), RunStatus::WaitingApproval);
    host.vote("gate", "ann", "accept").unwrap();
    assert_eq!(host.status(), RunStatus::Completed);
}

#[test]
fn an_output_that_cannot_be_evaluated_fails_the_run() {
    let host = Harness::start("{steps: {a: {type: noop}}, outputs: {id: '{{ steps.a.id }}'}}");
    assert_eq!(host.failure(""), "node_config_invalid expression");
}

#[test]
fn default_outputs_go_under_their_steps_where_merging_would_lose_one() {
    let source = |second: &str| {
        format!(
            "steps: {{a: {{type: set, values: {{n: 1}}}}, b: {{type: set, {second}}}, c: {{type: noop}}}}"
        )
    };
    let outputs = |second| Harness::start(&source(second)).outputs("");
    assert_eq!(outputs("values: {n: 2}"), json!({"a": {"n": 1}, "b": {"n": 2}}));
    assert_eq!(outputs("values: {m: 2}"), json!({"n": 1, "m": 2}));
    assert_eq!(outputs("values: {n: 2}, when: false"), json!({"n": 1}));

    let mut older = crate::harness::load(&source("values: {n: 2}"));
    older.definition["metadata"] = json!({});
    older.plan =
        throughline_engine::definition::plan_of_stored(&older.definition.to_string()).unwrap();
    assert_eq!(Harness::of(older, Default::default()).outputs(""), json!({"n": 2}));
}
