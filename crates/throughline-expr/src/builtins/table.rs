//! Every builtin by name. `docs/reference/expressions.md` describes each, which a test checks.

use throughline_json::Value;

use super::Form::{
    self, Check, Compare, Compute, Default, Defined, Map, Marker, Pick, Select, Text,
};
use super::{ATTRIBUTE, Builtin, json, lists, numbers, text};
use crate::compare::Comparison;

const fn builtin(
    name: &'static str,
    parameters: &'static [&'static str],
    required: usize,
    form: Form,
) -> Builtin {
    Builtin { name, parameters, required, form }
}

const fn bare(name: &'static str, form: Form) -> Builtin {
    builtin(name, &[], 0, form)
}

const fn comparison(name: &'static str, comparison: Comparison) -> Builtin {
    builtin(name, &["other"], 1, Compare(comparison))
}

const fn select(name: &'static str, by_attribute: bool, keep: bool) -> Builtin {
    let parameters: &[&str] = if by_attribute { &[ATTRIBUTE, "test"] } else { &["test"] };
    builtin(name, parameters, 0, Select { by_attribute, keep })
}

pub(super) const FILTERS: &[Builtin] = &[
    builtin("default", &["value", "boolean"], 0, Default),
    bare("safe", Marker),
    bare("reveal", Compute(json::reveal)),
    bare("lower", Text(str::to_lowercase)),
    bare("upper", Text(str::to_uppercase)),
    bare("capitalize", Text(text::capitalize)),
    builtin("trim", &["chars"], 0, Compute(text::trim)),
    builtin("replace", &["old", "new", "count"], 2, Compute(text::replace)),
    builtin("split", &["separator", "count"], 0, Compute(text::split)),
    builtin("truncate", &["length", "end"], 1, Compute(text::truncate)),
    bare("string", Compute(text::string)),
    bare("escape", Compute(text::escape)),
    bare("urlencode", Compute(text::urlencode)),
    bare("b64encode", Text(text::b64encode)),
    bare("b64decode", Compute(text::b64decode)),
    builtin("tojson", &["indent"], 0, Compute(json::tojson)),
    bare("fromjson", Compute(json::fromjson)),
    bare("abs", Compute(numbers::abs)),
    builtin("round", &["precision", "method"], 0, Compute(numbers::round)),
    builtin("int", &["default"], 0, Compute(numbers::int)),
    builtin("float", &["default"], 0, Compute(numbers::float)),
    builtin("sum", &[ATTRIBUTE], 0, Compute(numbers::sum)),
    bare("length", Compute(lists::length)),
    bare("first", Pick(lists::first)),
    bare("last", Pick(lists::last)),
    builtin("min", &[ATTRIBUTE], 0, Pick(lists::min)),
    builtin("max", &[ATTRIBUTE], 0, Pick(lists::max)),
    bare("reverse", Compute(lists::reverse)),
    builtin("sort", &["reverse", ATTRIBUTE], 0, Compute(lists::sort)),
    builtin("unique", &[ATTRIBUTE], 0, Compute(lists::unique)),
    builtin("join", &["separator", ATTRIBUTE], 0, Compute(lists::join)),
    builtin("batch", &["size"], 1, Compute(lists::batch)),
    bare("flatten", Compute(lists::flatten)),
    bare("list", Compute(lists::list)),
    builtin("map", &[ATTRIBUTE, "default"], 1, Map),
    select("select", false, true),
    select("reject", false, false),
    select("selectattr", true, true),
    select("rejectattr", true, false),
    bare("keys", Compute(lists::keys)),
    bare("values", Compute(lists::values)),
    bare("items", Compute(lists::items)),
    builtin("combine", &["other"], 1, Compute(lists::combine)),
];

pub(super) const TESTS: &[Builtin] = &[
    bare("defined", Defined(true)),
    bare("undefined", Defined(false)),
    bare("none", Check(Value::is_null)),
    bare("true", Check(|value| value == true)),
    bare("false", Check(|value| value == false)),
    bare("boolean", Check(Value::is_boolean)),
    bare("number", Check(Value::is_number)),
    bare("integer", Check(numbers::is_integer)),
    bare("string", Check(Value::is_string)),
    bare("array", Check(Value::is_array)),
    bare("object", Check(Value::is_object)),
    bare("even", Compute(numbers::has_parity::<0>)),
    bare("odd", Compute(numbers::has_parity::<1>)),
    builtin("startswith", &["prefix"], 1, Compute(text::starts_with)),
    builtin("endswith", &["suffix"], 1, Compute(text::ends_with)),
    builtin("contains", &["part"], 1, Compute(lists::contains)),
    comparison("in", Comparison::In),
    comparison("eq", Comparison::Equal),
    comparison("ne", Comparison::NotEqual),
    comparison("lt", Comparison::Less),
    comparison("le", Comparison::AtMost),
    comparison("gt", Comparison::Greater),
    comparison("ge", Comparison::AtLeast),
];

pub(super) const FUNCTIONS: &[Builtin] =
    &[builtin("range", &["start", "stop", "step"], 1, Compute(numbers::range))];

/// Other names that Jinja and its relatives use.
pub(super) const ALIASES: &[(&str, &str)] = &[
    ("d", "default"),
    ("e", "escape"),
    ("count", "length"),
    ("null", "none"),
    ("None", "none"),
    ("True", "true"),
    ("False", "false"),
    ("mapping", "object"),
    ("startingwith", "startswith"),
    ("endingwith", "endswith"),
    ("equalto", "eq"),
    ("lessthan", "lt"),
    ("greaterthan", "gt"),
    ("==", "eq"),
    ("!=", "ne"),
    ("<", "lt"),
    ("<=", "le"),
    (">", "gt"),
    (">=", "ge"),
];
