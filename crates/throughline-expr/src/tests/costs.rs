//! Times, CSV, patterns and hashes are paid for in line with their work.

use throughline_json::{Value, json};

use super::{Fixture, check_with};
use crate::{Budget, Expr, Result};

/// The thousandths of a step's budget that `source` takes.
fn cost(source: &str, inputs: Value) -> u32 {
    let mut budget = Budget::for_step();
    Expr::parse(source).unwrap().test(&Fixture::with_inputs(inputs), &mut budget).unwrap();
    budget.spent_permille()
}

/// Evaluates with 2 MiB of text and 200,000 operations left, to reach the budget's end sooner.
fn with_little_left(source: &str, fixture: &Fixture) -> Result<&'static str> {
    let mut budget = Budget::for_step();
    budget.spend_operations((1 << 22) - 200_000)?;
    budget.spend_bytes(62 << 20)?;
    Expr::parse(source)?.test(fixture, &mut budget).map(|_| "a value")
}

#[test]
fn work_past_the_budget_is_refused() {
    let table = r"
        inputs.text | regex_findall('a') | length => a value
        inputs.text | regex_findall('.*b|a') => ! 64 MiB
        ('é' ~ inputs.text) | replace('a', 'é') | regex_findall('.*b\\b|é') => ! 64 MiB
        inputs.text | replace('a', 'é 1 ') | regex_findall('\\b\d\\b') | length => a value
        inputs.noise is search('[01]*1[01]{200}2') => ! 64 MiB
        inputs.text | regex_replace('a', inputs.text) => ! 64 MiB
        inputs.noise | regex_split('') => ! operations
        range(1000) | map('string') | map('regex_escape') | select('search', inputs.text) => ! over 4 KiB
        'a' is search('(?i)' ~ (['\pL'] * 100) | join) => ! operations
        (inputs.text ~ '\n' ~ (['1\n'] * 1000) | join) | from_csv => ! 64 MiB
        (inputs.noise | replace('0', ',,,,,,')) | from_csv(header=false) => ! 64 MiB
        ([{'a': inputs.text}] * 1000) | to_csv => ! 64 MiB
        ([{}] * 1000) | to_csv(range(1000) | map('string')) => ! operations
        ([inputs.text] * 1000) | map('sha256') => ! 64 MiB
        range(1000) | map('hmac', inputs.text) => ! 64 MiB
        (['2027-01-04'] * 20000) | map('date_add', days=1) => ! operations
        (['2027-01-04'] * 100) | map('strftime', '%c' ~ inputs.text) => ! 64 MiB
        1e300 | format_number(0, thousands=inputs.noise) => ! 64 MiB
    ";
    let noise = String::from_iter(
        (0..5_000_u32).map(|n| format!("{:b}", n.wrapping_mul(2_654_435_761) >> 16)),
    );
    let fixture = Fixture::with_inputs(json!({"text": "a".repeat(5_000), "noise": noise}));
    check_with(table, |source| with_little_left(source, &fixture));
}

#[test]
fn twice_the_data_costs_twice_as_much() {
    let rows = |count| Value::from(format!("id,at\n{}", "17,2027-01-04T10:30:00Z\n".repeat(count)));
    for source in [
        "inputs | from_csv | to_csv",
        "inputs | from_csv | map(attribute='at') | map('date_add', days=30)",
        r"inputs | regex_findall('(\d+),(.*?)T')",
    ] {
        let (once, twice) = (cost(source, rows(5_000)), cost(source, rows(10_000)));
        assert!(once >= 10 && twice.abs_diff(2 * once) <= 3, "{source}: {once}, {twice}");
    }
}

#[test]
fn a_step_pays_for_a_pattern_once_and_always_the_same() {
    let source = "inputs.items | select('search', inputs.pattern)";
    let with = |count| cost(source, json!({"items": vec!["a"; count], "pattern": r"\w{20}-once"}));
    let first = with(1);
    assert!(first >= 10, "{first}");
    assert_eq!(with(1), first);
    assert!(with(100) <= first + 1);
}
