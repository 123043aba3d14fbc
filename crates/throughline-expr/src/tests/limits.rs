//! No text and no data can stall the host, exhaust its memory or make it panic.

use proptest::prelude::*;
use proptest::sample::select;
use throughline_json::{Value, json};

use super::{Fixture, check_with};
use crate::builtins::Kind;
use crate::{Budget, Expr, Template, UrlTemplate};

#[test]
fn work_past_the_budget_is_refused() {
    let table = "
        [0] * 1000000000000 => ! limit of 100000 items
        range(9223372036854775807) => ! limit of 100000 items
        [inputs.text] * 1000 => ! 64 MiB
        inputs.text | replace('', inputs.text) => ! 64 MiB
        range(1000) | join(inputs.text) => ! 64 MiB
        range(1000) | map(attribute='x', default=inputs.text) => ! 64 MiB
        range(1000) | select('eq', inputs.text | length) => ! 64 MiB
        {inputs.text: range(1000)} | urlencode => ! 64 MiB
        inputs.digits in range(1000) => ! 64 MiB
        range(1000) | select('eq', 1 / 3 + 1 / 3 + 1 / 3 + 1 / 3 + 1 / 3 + 1 / 3 + 1 / 3 + 1 / 3 + 1 / 3) => ! operations
        range(1000) | select('in', inputs.text | split('a')) => ! values built
        9 ** 999999999 => ! overflows
        0.1 ** 999999999 => ! over 400 digits
        inputs.digits * 2 => ! over 400 digits
    ";
    let digits: Value = "9".repeat(1 << 20).parse().unwrap();
    let fixture = Fixture::with_inputs(json!({"text": "a".repeat(1 << 20), "digits": digits}));
    check_with(table, |source| {
        // A budget with few operations left reaches the same end sooner.
        let mut budget = Budget::for_step();
        budget.spend_operations(2_500_000)?;
        Expr::parse(source)?.evaluate(&fixture, &mut budget).map(|_| "a value")
    });
}

#[test]
fn text_that_doubles_at_each_filter_is_stopped() {
    let fixture = Fixture::with_inputs(json!("\\".repeat(1 << 10)));
    let error = fixture.evaluate(&format!("inputs{}", " | tojson".repeat(40))).unwrap_err();
    assert!(error.message.contains("64 MiB"), "{error}");
}

#[test]
fn every_way_of_making_values_is_paid_for() {
    let table = "
        inputs.list + inputs.list => ! values built
        [[{'a': 0}] * 100000] * 100 => ! 64 MiB
        inputs.list | map('string') | list => ! values built
        inputs.list | batch(1) => ! values built
        inputs.text | split(',') + inputs.text | split(',') => ! values built
        ('[' ~ inputs.text | replace('0', '{},{}') ~ '0]') | fromjson => ! more than 4194304 values
        range(20) | map(attribute='x', default=range(100000)) => ! values built
    ";
    let inputs = json!({"list": vec![0; 600_000], "text": "0,".repeat(600_000)});
    let fixture = Fixture::with_inputs(inputs);
    check_with(table, |source| fixture.evaluate(source).map(|_| "a value"));
}

#[test]
fn looks_into_more_than_fits_in_memory_are_stopped() {
    let zeros = format!("[{}0]", "0,".repeat(2 << 20));
    let fixture =
        Fixture::with_inputs(Value::from_iter((0..6).map(|_| zeros.parse::<Value>().unwrap())));
    assert_eq!(fixture.evaluate("inputs[0] | length").unwrap(), (2 << 20) + 1);
    let error = fixture.evaluate("inputs | map('length') | sum").unwrap_err();
    assert!(error.message.contains("256 MiB"), "{error}");
}

#[test]
fn the_largest_outputs_can_be_passed_on() {
    let row = json!({"id": 1_000_000, "name": "Ada Lovelace", "paid": true});
    let rows = Value::from(vec![row.clone(); (16 << 20) / (row.to_string().len() + 1)]);
    for (inputs, permille) in [(rows, 249), (Value::from("a".repeat(16 << 20)), 281)] {
        let (fixture, mut budget) = (Fixture::with_inputs(inputs), Budget::for_step());
        let passed = Template::parse("{{ inputs }}").unwrap().render(&fixture, &mut budget);
        assert!(passed.unwrap() == fixture.inputs);
        assert_eq!(budget.spent_permille(), permille);
    }
}

#[test]
fn a_path_copies_only_what_it_ends_at() {
    let fixture = Fixture::with_inputs(json!({"a": {"large": "a".repeat(4 << 20), "small": 1}}));
    let mut budget = Budget::for_step();
    let expression = Expr::parse("inputs.a and (inputs.a | default({})).small == 1").unwrap();
    assert_eq!(expression.test(&fixture, &mut budget), Ok(true));
    assert_eq!(budget.spent_permille(), 0);
}

/// Runs on half of a thread's usual stack, at every size up to and past each limit.
#[test]
fn deep_and_long_expressions_fit_a_small_stack() {
    const SHAPES: [(&str, &str, &str); 14] = [
        ("(", "1", ")"),
        ("[", "inputs", "]"),
        ("{'a':", "1", "} "),
        ("not ", "1", ""),
        ("- ", "1", ""),
        ("1 if 0 else ", "1", ""),
        ("", "1", "+1"),
        ("", "inputs", ".a"),
        ("", "'a'", "[:]"),
        ("", "1", "|abs"),
        ("", "[1]", "|select"),
        ("", "1", " is not none"),
        ("x|default(", "1", ")"),
        ("[1]|select('eq', not not ", "1", ")|length"),
    ];
    let sizes = (1..=70).chain([150, 200, 249, 333, 450, 499, 999, 100_000]);
    let run = move || {
        let fixture = Fixture::new();
        for (before, middle, after) in SHAPES {
            for size in sizes.clone() {
                let source = before.repeat(size) + middle + &after.repeat(size);
                let bracketed = format!("{}{source}{}", "x|d(".repeat(16), ")".repeat(16));
                for source in [source, bracketed] {
                    let Ok(expression) = Expr::parse(&source) else { continue };
                    assert!(size < 64, "{source}");
                    expression.reads();
                    drop(expression.evaluate(&fixture, &mut Budget::for_step()));
                }
            }
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn each_limit_on_the_text_is_named() {
    let refusal =
        |source: String| Template::parse(&format!("{{{{ {source} }}}}")).unwrap_err().message;
    assert!(refusal("not ".repeat(201)).contains("over 200 times"));
    assert!(refusal("(".repeat(17)).contains("deeper than 16"));
    assert!(refusal(format!("1{}", "+1".repeat(64))).contains("more than 64"));
    assert!(refusal(format!("[{}]", "1,".repeat(500))).contains("1000 tokens"));
    assert!(refusal(format!("'{}' $", "é".repeat(70_000))).contains("32 KiB"));
    assert!(refusal(format!("'\\u12' {}", " ".repeat(70_000))).contains("escape"));
    assert!(refusal(format!("x|map(attribute='{}')", "a.".repeat(9_000))).contains("more than 64"));
    assert!(refusal(format!("x|map({}'abs')", "'map',".repeat(400))).contains("more than 64"));
    assert!(Template::parse(&"é {{ 1 }}".repeat(10_000)).is_ok());
}

fn any_json() -> impl Strategy<Value = Value> {
    let number =
        "-?(0|[1-9][0-9]{0,3}|[1-9][0-9]{17,41})(\\.[0-9]{1,30})?(e-?([0-9]{1,3}|[0-9]{18,42}))?";
    let leaf = prop_oneof![
        select(vec![json!(null), json!(true), json!(0), json!(i64::MIN), json!(i64::MAX)]),
        (-3..4).prop_map(Value::from),
        number.prop_map(|text| text.parse().unwrap()),
        number.prop_map(Value::from),
        ".{0,6}".prop_map(Value::from),
        "(-009999|0000|2027|9999)-(01-01|03-28|12-31)(T(00:00|02:30|23:59:60)(Z|\\+25:59|-25:59|\\[Europe/Berlin\\])?)?".prop_map(Value::from),
        "(%[-_^0-9:.]{0,3}[a-zA-Z]|[$\\\\(){}<>*,.\"\n1ag]){1,4}".prop_map(Value::from),
        select(vec!["week", "year", "months", "hours", "weekday", "Pacific/Apia", "-25:59", ","]).prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[ab]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Every operator and builtin, applied to the inputs `a`, `b` and `c`.
fn every_operation() -> Vec<Expr> {
    let operators = ["+", "-", "*", "/", "//", "%", "**", "~", "==", "<", "in"];
    let mut sources = Vec::from(operators.map(|operator| format!("@a {operator} @b")));
    sources.extend(["-@a", "@a[@b]", "@a[@b:@c]", "@a[:@b:@c]", "{@a: @b}"].map(String::from));
    for (kind, lead) in [(Kind::Filter, "@a |"), (Kind::Test, "@a is"), (Kind::Function, "")] {
        for builtin in kind.builtins() {
            let lists = ["", "@b", "@b, @c", "@b, @c, @a", "attribute='a'", "'a', 'eq', @b"];
            let named =
                builtin.parameters.iter().map(|name| format!("{lead} {}({name}=@b)", builtin.name));
            sources.extend(named);
            sources.extend(lists.map(|list| format!("{lead} {}({list})", builtin.name)));
        }
    }
    sources.iter().filter_map(|source| Expr::parse(&source.replace('@', "inputs.")).ok()).collect()
}

fn any_source() -> impl Strategy<Value = String> {
    let words = "{{ }} {{ }} {% %} {# ( ) [ ] { } ' \" \\ . , : | - + * ** / ~ < == = 0 1.5 1e 0x é \
                 inputs steps order name if else not in is or default map range http:// .. ?";
    let word = select(words.split(' ').chain([" ", "\n"]).collect::<Vec<_>>());
    prop_oneof![".*", prop::collection::vec(word, 0..12).prop_map(|words| words.concat())]
}

proptest! {
    #[test]
    fn no_text_panics(source in any_source()) {
        let (scope, budget) = (&Fixture::new(), &mut Budget::for_step());
        for source in [format!("{{{{ {source} }}}}"), format!("http://a/{source}"), source] {
            drop(Expr::parse(&source).and_then(|it| it.evaluate(scope, budget)));
            drop(UrlTemplate::parse(&source).and_then(|it| it.render(scope, budget)));
            let text = Template::parse(&source).and_then(|it| it.render(scope, budget));
            if !source.contains("{{") && !source.contains("{%") {
                prop_assert_eq!(text, Ok(source.into()));
            }
        }
    }

    #[test]
    fn no_data_panics_or_gives_invalid_json(a in any_json(), b in any_json(), c in any_json()) {
        static OPERATIONS: std::sync::LazyLock<Vec<Expr>> = std::sync::LazyLock::new(every_operation);
        let fixture = Fixture::with_inputs(Value::from_iter([("a", a), ("b", b), ("c", c)]));
        for operation in &*OPERATIONS {
            if let Ok(value) = operation.evaluate(&fixture, &mut Budget::for_step()) {
                prop_assert_eq!(value.to_string().parse::<Value>().unwrap(), value);
            }
        }
    }

    #[test]
    fn a_value_in_a_url_stays_inside_its_segment(value in "[./\\\\%2eE?#@ \té]{0,6}") {
        let template = UrlTemplate::parse("https://shop.test/a/{{ inputs }}/b").unwrap();
        let fixture = Fixture::with_inputs(value.as_str().into());
        match template.render(&fixture, &mut Budget::for_step()) {
            Ok(url) => {
                let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8();
                let segments: Vec<_> = url.path_segments().unwrap().flat_map(decode).collect();
                prop_assert_eq!(segments, ["a", &value, "b"]);
            }
            Err(_) => prop_assert!(
                value.trim().is_empty() || value == "." || value.split(['/', '\\']).any(|piece| piece == "..")
            ),
        }
    }
}
