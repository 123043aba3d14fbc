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
