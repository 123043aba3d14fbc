//! Every builtin by name. `docs/reference/expressions.md` describes each, which a test checks.

use throughline_json::Value;

use super::Form::{
    self, Check, Compare, Compute, Default, Defined, Map, Marker, Pick, Select, Text,
};
use super::time::{self, calendar};
use super::{
    ATTRIBUTE, Builtin, PATTERN, REPLACEMENT, amounts, csv, hashes, json, lists, numbers, regex,
    text,
};
use crate::compare::Comparison;

const fn builtin(
    name: &'static str,
    parameters: &'static [&'static str],
    required: usize,
    form: Form,
) -> Builtin {
    Builtin { name, parameters, required, by_name: false, form }
}

const fn by_name(name: &'static str, parameters: &'static [&'static str], form: Form) -> Builtin {
    Builtin { name, parameters, required: 0, by_name: true, form }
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
    builtin("parse_number", &["decimal"], 1, Compute(amounts::parse_number)),
    builtin(
        "format_number",
        &["places", "decimal", "thousands"],
        1,
        Compute(amounts::format_number),
    ),
    builtin("to_datetime", &["format", "zone"], 0, Compute(time::to_datetime)),
    builtin("from_unix", &["unit"], 0, Compute(time::from_unix)),
    builtin("in_zone", &["zone"], 1, Compute(time::in_zone)),
    by_name("date_add", calendar::AMOUNTS, Compute(calendar::add::<1>)),
    by_name("date_subtract", calendar::AMOUNTS, Compute(calendar::add::<-1>)),
    builtin("start_of", &["period", "week_start"], 1, Compute(calendar::start_of)),
    builtin("end_of", &["period", "week_start"], 1, Compute(calendar::end_of)),
    builtin("date_diff", &["start", "unit"], 2, Compute(calendar::diff)),
    builtin("date_part", &["part"], 1, Compute(calendar::part)),
    bare("to_date", Compute(time::to_date)),
    bare("isoformat", Compute(time::isoformat)),
    builtin("strftime", &["format"], 1, Compute(time::strftime)),
    builtin("to_unix", &["unit"], 0, Compute(time::to_unix)),
    builtin("from_csv", &["delimiter", "header", "skip"], 0, Compute(csv::from_csv)),
    builtin(
        "to_csv",
        &["columns", "delimiter", "header", "escape_formulas"],
        0,
        Compute(csv::to_csv),
    ),
    builtin("regex_search", &[PATTERN, "group"], 1, Compute(regex::search)),
    builtin("regex_groups", &[PATTERN], 1, Compute(regex::groups)),
    builtin("regex_findall", &[PATTERN], 1, Compute(regex::findall)),
    builtin("regex_replace", &[PATTERN, REPLACEMENT, "count"], 1, Compute(regex::replace)),
    builtin("regex_split", &[PATTERN, "count"], 1, Compute(regex::split)),
    bare("regex_escape", Text(regex_syntax::escape)),
    builtin("sha256", &["encoding"], 0, Compute(hashes::hash::<sha2::Sha256>)),
    builtin("sha512", &["encoding"], 0, Compute(hashes::hash::<sha2::Sha512>)),
    builtin("sha1", &["encoding"], 0, Compute(hashes::hash::<sha1::Sha1>)),
    builtin("md5", &["encoding"], 0, Compute(hashes::hash::<md5::Md5>)),
    builtin("hmac", &["key", "algorithm", "encoding", "key_encoding"], 1, Compute(hashes::hmac)),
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
    builtin("search", &[PATTERN], 1, Compute(regex::is_match::<false>)),
    builtin("match", &[PATTERN], 1, Compute(regex::is_match::<true>)),
    builtin("before", &["other"], 1, Compute(time::is_ordered::<-1>)),
    builtin("after", &["other"], 1, Compute(time::is_ordered::<1>)),
    builtin("same_time", &["other"], 1, Compute(time::is_ordered::<0>)),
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
    ("to_json", "tojson"),
    ("from_json", "fromjson"),
    ("tocsv", "to_csv"),
    ("fromcsv", "from_csv"),
    ("strptime", "to_datetime"),
    ("regex", "search"),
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
