//! Mistakes in the keys that shape a step's work, each with its place and its hint.

use crate::{assert_reads, loaded, only_problem, summary};

/// `keys`, which `; ` separates, begin on line 5.
fn with_step(step_type: &str, keys: &str) -> String {
    format!("id: w\nsteps:\n  s:\n    type: {step_type}\n    {}\n", keys.replace("; ", "\n    "))
}

#[track_caller]
fn assert_problems(step_type: &str, cases: &[(&str, &str)]) {
    for (keys, expected) in cases {
        assert_reads(&summary(&only_problem(with_step(step_type, keys))), expected);
    }
}

#[test]
fn a_mistake_in_a_loop_is_named() {
    assert_problems(
        "set",
        &[
            ("for_each: 5", "5:15 [steps.s.for_each] …must be a list, or an expression"),
            ("for_each: item", "5:15 …cannot see `item` | only the keys of a step with `for_each`"),
            ("for_each: [1]; when: item", "6:11 …cannot see `item` |…not its `when`"),
            ("for_each: [1]; concurrency: 0", "6:18 …from 1 to 1000, found 0"),
            ("for_each: [1]; repeat: {max: 2}", "6:5 …`repeat` cannot go with `for_each`"),
            ("for_each: [1]; values: {a: '{{ itme }}'}", "6:…did you mean `item`?"),
            ("for_each: [1]; values: {a: '{{ previous }}'}", "6:…a step with `repeat`"),
            ("concurrency: 5", "5:5 …`concurrency` goes with `for_each`"),
            ("foreach: [1]", "5:5 …did you mean `for_each`?"),
            ("repeat: 3", "5:13 …must be a map…| write `repeat: {while"),
            ("repeat: {delay: 1s}", "5:5 …does not say when to stop"),
            ("repeat: {max: 100001}", "5:19 …from 1 to 100000"),
            ("repeat: {max: 2, delay: 5}", "5:29 …must be a duration"),
        ],
    );
}

#[test]
fn a_read_of_one_passs_output_from_a_whole_loop_gets_a_warning() {
    let source =
        with_step("sleep", "for: 1s; for_each: [1]") + "outputs: {a: '{{ steps.s.sleptMs }}'}";
    let warning = summary(&loaded(&source).warnings[0]);
    assert_reads(&warning, "7:14 …has no output `sleptMs` | use one of: errors, results");
}

#[test]
fn a_mistake_in_an_event_or_a_child_is_named() {
    assert_problems(
        "publish",
        &[
            ("name: Tell", "…`event`"),
            ("event: {source: shop}", "5:…`type`"),
            ("event: {source: 'a b', type: order.paid}", "5:21 …cannot name an entity"),
            ("event: {source: shop, type: Order/Paid}", "5:33 …is not an event type"),
            ("event: {source: shop, type: com.eep.test}", "5:33 …the host's own"),
            ("event: {source: shop, type: order.paid, data: [1]}", "5:51 …must be a map"),
        ],
    );
    assert_problems(
        "workflow",
        &[
            ("name: Sub", "…`workflow`"),
            ("workflow: '{{ run.id }}'", "5:15 …cannot be a workflow's id |…no expression"),
            ("workflow: w; on_child_failure: absorbe", "6:23 …did you mean `absorb`?"),
            ("workflow: w; inputs: {a: '{{ steps.none.body }}'}", "6:…`none`"),
        ],
    );
}

#[test]
fn a_key_that_a_script_would_ignore_is_refused_unless_it_is_stored() {
    assert_problems("script", &[("code: return {}; retry: 3", "6:5 …takes no `retry`")]);
    let mut file = loaded(&with_step("script", "code: return {}")).definition;
    file["nodes"][0]["config"]["timezone"] = "Asia/Tokyo".into();
    let problems = crate::refused(file.to_string());
    assert!(problems.iter().any(|problem| problem.message == "a script cannot honour `timezone`"));
    throughline_engine::definition::plan_of_stored(&file.to_string()).unwrap();
}
