//! Users' JSON Schemas.

use throughline_engine::plan::Schema;
use throughline_json::{Value, json};

use crate::{assert_reads, definition, node, only_problem};

fn file_with(schema: Value) -> String {
    let mut file = definition(json!([node("a", "core.noop", json!({}))]), json!([]));
    file["configurableSchema"] = schema;
    file.to_string()
}

fn compiled(schema: Value) -> Schema {
    let workflow = throughline_engine::definition::load(file_with(schema).as_bytes(), None);
    workflow.unwrap().plan.configurable_schema.unwrap()
}

/// Each level of `$defs` is `level` applied to a reference to the next.
fn chain(levels: usize, level: impl Fn(Value) -> Value) -> Value {
    let mut defs: throughline_json::Object = (0..levels)
        .map(|n| (format!("d{n}"), level(json!({"$ref": format!("#/$defs/d{}", n + 1)}))))
        .collect();
    defs.insert(format!("d{levels}"), json!({"type": "string"}));
    json!({"$ref": "#/$defs/d0", "$defs": defs})
}

#[test]
fn a_check_says_where_the_value_departs() {
    let schema = compiled(json!({
        "$id": "https://example.com/order",
        "required": ["lines"],
        "properties": {
            "lines": {"items": {"$ref": "#/$defs/a%20line"}},
            "id": {"pattern": "^\\w{1,64}$"},
            "$ref": {"const": {"$ref": "#"}},
        },
        "$defs": {"a line": {"properties": {"count": {"minimum": 1}}}},
    }));
    assert_eq!(schema.check(&json!({"lines": [{"count": 1}], "id": "a_1"})), Ok(()));
    let fault = |value| schema.check(&value).unwrap_err();
    assert_eq!(
        fault(json!({"lines": [{"count": 1}, {"count": 0}]})),
        "at `/lines/1/count`, the value is less than the minimum of 1"
    );
    assert_eq!(fault(json!({})), r#""lines" is a required property"#);
    assert_reads(&fault(json!({"lines": [], "id": "a b"})), "at `/id`, the value does not match");
}

#[test]
fn numbers_of_any_size_get_an_answer() {
    let schema = compiled(json!({"type": "integer", "maximum": 9_007_199_254_740_992_u64}));
    let check = |text: &str| schema.check(&throughline_json::from_str(text).unwrap());
    assert_eq!(check("9007199254740992"), Ok(()));
    assert_eq!(check("2.0"), Ok(()));
    for text in ["9007199254740993", "123456789012345678901234567890", "1.5", "1e999", "-1e999"] {
        assert!(check(text).is_err(), "{text}");
    }
}

#[test]
fn a_schema_that_could_fetch_recurse_or_stall_is_refused() {
    let nested = (0..8)
        .fold(json!({}), |inner, _| json!({"allOf": [inner], "unevaluatedProperties": false}));
    let patterns: Vec<_> = (0..201).map(|n| json!({"pattern": format!("a{n}")})).collect();
    let cases = [
        (json!({"$ref": "other.json"}), "refers to `other.json`, which is not a place inside it"),
        (json!({"$ref": "#/nowhere"}), "not a place inside it"),
        (json!({"$schema": "urn:example:dialect"}), "not a valid JSON Schema"),
        (json!({"$ref": "#"}), "refers to itself"),
        (json!({"properties": {"next": {"$ref": "#"}}}), "refers to itself"),
        (json!({"$ref": "#/const", "const": {"not": {"$ref": "#/const"}}}), "refers to itself"),
        (json!({"$dynamicAnchor": "a", "not": {"$dynamicRef": "#a"}}), "uses `$dynamicRef`"),
        (json!({"not": {"$id": "urn:example:inner"}}), "has an inner `$id`"),
        (chain(1000, |next| next), "nests too deeply"),
        (chain(18, |next| json!({"allOf": [next, next]})), "too large to check quickly"),
        (nested, "too large to check quickly"),
        (json!({"pattern": "((a{100}){100}){100}"}), "too large"),
        (json!({"pattern": "(a*)*\\1b"}), "not a valid JSON Schema"),
        (json!({"anyOf": patterns}), "at most 200 regular expressions"),
        (throughline_json::from_str(r#"{"multipleOf": 1e999}"#).unwrap(), "number too large"),
    ];
    for (schema, expected) in cases {
        assert_reads(&only_problem(file_with(schema)).message, expected);
    }
}

#[test]
fn a_fault_within_a_schema_is_reported_at_its_own_line() {
    let faults = [
        ("$ref", "#/nowhere"),
        ("$dynamicRef", "#a"),
        ("$id", "urn:example:inner"),
        ("pattern", "((a{100}){100}){100}"),
        ("pattern", "(unclosed"),
        ("minimum", "several"),
    ];
    for (keyword, fault) in faults {
        let part = json!({"title": "b", keyword: fault});
        let schema = json!({"properties": {"a": {"$ref": "#/$defs/b"}}, "$defs": {"b": {"allOf": [{}, part]}}});
        let file = format!("{:#}", file_with(schema).parse::<Value>().unwrap());
        let problem = only_problem(&file);
        assert_reads(file.lines().nth(problem.line - 1).unwrap(), fault);
        assert_eq!(problem.path, format!("configurableSchema.$defs.b.allOf[1].{keyword}"));
    }
}

#[test]
fn the_deepest_schema_fits_the_stack() {
    let nested = (0..61).fold(json!({"type": "string"}), |inner, _| json!({"items": inner}));
    let value = (0..61).fold(json!(1), |inner, _| json!([inner]));
    assert!(compiled(nested).check(&value).is_err());
    assert!(compiled(chain(60, |next| next)).check(&json!(1)).is_err());
}

#[test]
fn the_work_of_one_check_is_bounded() {
    let branches: Vec<_> = (0..1000).map(|n| json!({"items": {"const": n}})).collect();
    let schema = compiled(json!({"anyOf": branches}));
    assert_eq!(schema.check(&vec![7; 1000].into()), Ok(()));
    assert_reads(&schema.check(&vec![-1; 1000].into()).unwrap_err(), "too large to say where");
    assert_reads(&schema.check(&vec![7; 100_000].into()).unwrap_err(), "too large to check");

    let unique = compiled(json!({"uniqueItems": true}));
    assert_eq!(unique.check(&(0..50_000).collect()), Ok(()));
    assert_reads(&unique.check(&vec![json!([]); 50_000].into()).unwrap_err(), "too large to check");
}

#[test]
fn no_number_fits_only_because_it_was_rounded() {
    let fits = |schema: &str, value: &str| {
        compiled(schema.parse().unwrap()).check(&value.parse().unwrap()).is_ok()
    };
    assert!(!fits(r#"{"maximum": 100}"#, "100.00000000000000001"));
    assert!(!fits(r#"{"type": "integer"}"#, "7.00000000000000001"));
    assert!(!fits(r#"{"multipleOf": 0.5}"#, "1.50000000000000001"));
    assert!(!fits(
        r#"{"const": 123456789012345678901234567890}"#,
        "123456789012345678901234567891"
    ));
    assert!(fits(r#"{"const": 123456789012345678901234567890}"#, "123456789012345678901234567890"));
    assert!(fits(r#"{"minimum": 0, "maximum": 1}"#, "0.12345678901234567891"));
    assert!(fits(r#"{"type": "integer", "multipleOf": 2}"#, "820982911946154508"));
}
