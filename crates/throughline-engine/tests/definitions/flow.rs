//! What is said of faulty inline steps, refine loops, callbacks, sensitive outputs and channels.

use super::*;

fn with_steps(steps: &str) -> String {
    format!("id: w\nsteps: {{a: {{type: noop}}, {steps}}}")
}

#[test]
fn each_mistake_has_one_message() {
    let cases = [
        ("b: {type: noop, compensate: a}", "`compensate` must be a step"),
        ("b: {type: noop, compensate: {type: http}}", "[steps.b.compensate]…needs `url`"),
        ("b: {type: noop, compensate: {type: noop, after: a}}", "inline step cannot have `after`"),
        (
            "b: {type: noop, compensate: {type: noop, compensate: {type: noop}}}",
            "cannot have `compensate`",
        ),
        (
            "b: {type: noop, compensate: {type: fail, message: '{{ steps.a.outcome }}'}}",
            "does not come before `b`",
        ),
        (
            "b: {type: noop, compensate: {type: fail, message: '{{ result }}'}}",
            "a loop's `collect` and `compensate`",
        ),
        (
            "b: {type: noop, for_each: [1], compensate: {type: noop, for_each: [1]}}",
            "already runs once",
        ),
        ("b: {type: noop, undo: {type: noop}}", "did you mean `compensate`?"),
        ("b: {type: fail, message: '{{ run.error }}'}", "`run` has no `error` yet…`on_failure`"),
        ("b: {type: noop, notify: {type: noop}}", "has no key `notify`"),
        ("b: {type: approval, title: '{{ link }}'}", "only a step's `notify` sees it"),
        ("b: {type: approval, for_each: [1], notify: {type: noop}}", "a loop cannot have `notify`"),
        ("b: {type: approval, after: a, refine: a}", "write `refine: {to: draft"),
        ("b: {type: approval, refine: {to: a}}", "`a` does not come before `b`"),
        ("b: {type: approval, after: a, refine: {to: c}}", "there is no step `c`"),
        (
            "b: {type: approval, after: a, refine: {to: a, max_rounds: 0}}",
            "`max_rounds` must be…1 to 100",
        ),
        ("b: {type: approval, after: a, refine: {to: a}, actions: [accept]}", "add `refine`"),
        (
            "b: {type: approval, after: a, refine: {to: a}}, c: {type: noop, after: a}",
            "`c` follows `a`",
        ),
        (
            "b: {type: approval, after: a, refine: {to: a}}, c: {type: approval, after: b, refine: {to: a}}",
            "two approvals can send `a` back",
        ),
        (
            "b: {type: noop, compensate: {type: noop}}, c: {type: approval, after: b, refine: {to: b}}",
            "can be sent back cannot be undone",
        ),
        ("b: {type: fail, message: '{{ history }}'}", "`refine` sends back"),
        (r#"b: {type: fail, message: "{{ callback_url('a') }}"}"#, "step `a` takes no callback"),
        ("b: {type: fail, message: '{{ callback_url(run.id) }}'}", "write its id in quotes"),
        (
            r#"b: {type: wait_for_event, for_each: [1], event: "{{ callback_url('b') }}"}"#,
            "step `b` is a loop",
        ),
        ("b: {type: http, url: 'https://x', sensitive: [bodyy]}", "did you mean `body`?"),
        ("b: {type: noop, sensitive: yes}", "`sensitive` must be true or false"),
        ("b: {type: noop, at_most_once: true}", "has no key `at_most_once`"),
        ("b: {type: write, channel: c, value: 1}", "there is no channel `c`…declare it"),
        ("b: {type: noop, when: channels.c}", "there is no channel `c`"),
    ];
    for (steps, expected) in cases {
        assert_reads(&summary(&only_problem(with_steps(steps))), expected);
    }
    for (channel, expected) in
        [("sum", "use one of"), ("{reducer: merge, default: 1}", "like `{}`")]
    {
        let source = format!("channels: {{c: {channel}}}\n{}", with_steps("b: {type: noop}"));
        assert_reads(&summary(&only_problem(source)), expected);
    }
}

#[test]
fn a_copy_of_a_sensitive_output_that_readers_would_see_gets_a_warning() {
    let warnings = |step: &str| {
        let secret = "b: {type: http, url: 'https://x', sensitive: [body]}";
        loaded(&with_steps(&format!("{secret}, c: {{after: b, {step}}}"))).warnings.len()
    };
    assert_eq!(warnings("type: set, values: {x: '{{ steps.b.body.token }}'}"), 1);
    assert_eq!(warnings("type: approval, title: '{{ steps.b }}'"), 1);
    assert_eq!(warnings("type: approval, required_if: steps.b.body.risky"), 0);
    assert_eq!(warnings("type: set, values: {x: '{{ steps.b.status }}'}"), 0);
    assert_eq!(warnings("type: set, sensitive: true, values: {x: '{{ steps.b.body }}'}"), 0);
    assert_eq!(warnings("type: http, url: 'https://x', json: '{{ steps.b.body }}'"), 0);
}

#[test]
fn a_compensation_that_this_host_would_not_carry_out_is_refused() {
    let with = |policy: Value, inverse: Value| {
        let mut file = definition(json!([node("a", "core.noop", json!({}))]), json!([]));
        (file["settings"]["compensation"], file["nodes"][0]["compensation"]) = (policy, inverse);
        summary(&only_problem(file.to_string()))
    };
    let (policy, inverse) =
        (json!({"triggers": ["run-cancel"]}), json!({"nodeTypeId": "core.noop"}));
    assert_reads(&with(json!({"triggers": ["operator-request"]}), inverse.clone()), "cannot be");
    let by_graph = json!({"triggers": ["run-cancel"], "orderingModel": "dependency-graph"});
    assert_reads(&with(by_graph, inverse), "use one of: reverse-completion");
    assert_reads(
        &with(policy.clone(), json!({"nodeTypeId": "vendor.a.b"})),
        "no step type `vendor.a.b`",
    );
    let gated = json!({"nodeTypeId": "core.noop", "requiresApproval": true});
    assert_reads(&with(policy, gated), "does not have compensation that waits");
}
