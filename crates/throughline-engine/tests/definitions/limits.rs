//! Files at and past each limit.

use throughline_engine::definition::{MAX_PROBLEMS, MAX_SOURCE_BYTES};
use throughline_engine::limits::{MAX_EDGES, MAX_NODES};

use crate::{assert_reads, loaded, only_problem, refused, summary};

/// A line of steps with this many edges, of which the last reads the first.
fn line_of(steps: usize, edges: usize) -> String {
    let mut spare = edges - (steps - 1);
    let mut source = "id: w\nsteps:\n  s0: {type: noop}\n".to_owned();
    for step in 1..steps {
        let extra = spare.min(step - 1).min(20);
        spare -= extra;
        let after: Vec<_> = (step - 1 - extra..step).map(|source| format!("s{source}")).collect();
        let after = after.join(", ");
        source += &format!("  s{step}: {{type: noop, after: [{after}], when: steps.s0.outcome}}\n");
    }
    source
}

#[test]
fn a_graph_loads_at_its_limits_and_not_past_them() {
    let plan = loaded(&line_of(MAX_NODES, MAX_EDGES)).plan;
    assert_eq!(plan.nodes.iter().map(|node| node.incoming.len()).sum::<usize>(), MAX_EDGES);
    assert_eq!(plan.order, (0..MAX_NODES).collect::<Vec<_>>());
    let too_many_steps = only_problem(line_of(MAX_NODES + 1, MAX_NODES));
    assert_reads(&summary(&too_many_steps), "1003:3 [steps.s1000] …at most 1000 steps");
    assert_reads(&only_problem(line_of(MAX_NODES, MAX_EDGES + 1)).message, "at most 10000 edges");
}

#[test]
fn a_loop_through_every_step_is_named_briefly() {
    let source =
        line_of(MAX_NODES, MAX_NODES - 1).replacen("{type: noop}", "{type: noop, after: s999}", 1);
    assert!(only_problem(source).message.ends_with("s8 → s9 → … → s0"));
}

#[test]
fn a_file_loads_at_its_limit_though_its_definition_is_longer() {
    let file = |length| {
        let start = "id: w\nsteps: {a: {type: noop}}\ndescription: ";
        format!("{start}{}", "x".repeat(length - start.len()))
    };
    assert!(loaded(&file(MAX_SOURCE_BYTES)).definition.to_string().len() > MAX_SOURCE_BYTES);
    assert_reads(&only_problem(file(MAX_SOURCE_BYTES + 1)).message, "larger than 1 MiB");
}

#[test]
fn nesting_is_bounded_in_the_definition_that_is_stored() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let file =
        |depth| format!("id: w\nsteps: {{a: {{type: set, values: {{x: {}}}}}}}", nested(depth));
    // The definition, `nodes`, the node, `config` and `values` are five levels.
    let definition = loaded(&file(59)).definition;
    assert!(throughline_json::storable_size(&definition).is_ok());
    let too_deep = [
        file(60),
        file(100_000),
        format!("{{\"id\": {}}}", nested(100_000)),
        "a: &a [*a]".to_owned(),
        "a: &a {<<: *a}".to_owned(),
    ];
    for source in too_deep {
        assert_reads(&only_problem(source).message, "nests deeper than 64 levels");
    }
}

#[test]
fn aliases_cannot_multiply_without_end() {
    let levels = (1..30)
        .map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9)));
    let source = format!("a0: &a0 [x]\n{}", levels.collect::<String>());
    assert_reads(&only_problem(source).message, "aliases stand for more than 4 MiB");
}

#[test]
fn the_list_of_problems_keeps_the_first_and_prefers_errors() {
    let steps: String = (0..300).map(|step| format!("  s{step}: {{type: nop}}\n")).collect();
    let lines: Vec<_> =
        refused(format!("id: W!\nsteps:\n{steps}")).iter().map(|p| p.line).collect();
    assert_eq!(lines, [1].into_iter().chain(3..).take(MAX_PROBLEMS).collect::<Vec<_>>());

    let problems = refused(format!("{}id: w", "#{{ x }}\n".repeat(300)));
    assert_eq!((problems.len(), problems.last().unwrap().line), (MAX_PROBLEMS, 301));
}

#[test]
fn the_patterns_in_a_file_s_expressions_share_a_budget() {
    let file = |patterns: usize| {
        let pattern = "a".repeat(4000);
        let step =
            |n| format!("  s{n}: {{type: noop, when: \"run.id is search('{pattern}{n}')\"}}\n");
        format!("id: w\nsteps:\n{}", String::from_iter((0..patterns).map(step)))
    };
    assert_eq!(loaded(&file(10)).plan.nodes.len(), 10);
    assert_reads(&refused(file(40))[0].message, "take too much work to compile");
}
