//! Users' JSON Schemas, within bounds.
//!
//! The validator has no budget of its own. So before a schema is compiled, its values are counted
//! with every `$ref` expanded, and it is refused if that does not end or comes to too many. A check
//! then costs at most that count, the weight, times the size of the value.

use std::collections::BTreeMap;

use jsonschema::PatternOptions;
use jsonschema::json::JsonText;
use percent_encoding::percent_decode_str;
use throughline_json::{
    self as json, MAX_DEPTH, Number, Scientific, Value, compare_numbers, excerpt,
};

use super::{Patterns, pattern};
use crate::syntax::{Report, Shape, Tree};

/// The values in a schema, with every `$ref` written out.
const MAX_WEIGHT: usize = 10_000;
/// The steps that one check may take.
const MAX_WORK: usize = 200_000_000;
/// To explain why no branch of an `anyOf` fits, the validator keeps every fault of every branch.
const MAX_WORK_TO_EXPLAIN_BRANCHES: usize = 1_000_000;
/// `unevaluatedProperties` and `unevaluatedItems` go through the rest of their schema again.
const REEVALUATION_FACTOR: usize = 8;

/// A compiled JSON Schema. It never fetches anything.
#[derive(Debug)]
pub struct Schema {
    pub source: Value,
    validator: jsonschema::Validator<JsonText>,
    cost: SchemaCost,
}

/// What checking one value against a schema can cost.
#[derive(Clone, Copy, Debug, Default)]
struct SchemaCost {
    weight: usize,
    /// Of all its patterns, counted wherever they apply.
    states: usize,
    uniqueness_checks: usize,
    has_branches: bool,
}

/// Where `part` was written. It is a reference into `source`, which is the value of `tree`.
fn locate<'a>(tree: &'a Tree, source: &Value, part: &Value) -> Option<&'a Tree> {
    match &tree.shape {
        _ if std::ptr::eq(source, part) => Some(tree),
        Shape::List(items) => {
            items.iter().zip(source.as_array()?).find_map(|(item, value)| locate(item, value, part))
        }
        Shape::Map(members) => {
            members.iter().find_map(|(key, member)| locate(member, source.get(key)?, part))
        }
        Shape::Scalar(_) | Shape::Broken => None,
    }
}

/// Follows a JSON pointer as far as it leads.
fn descend<'a>(mut tree: &'a Tree, pointer: &str) -> &'a Tree {
    for segment in pointer.split('/').skip(1) {
        let child = match &tree.shape {
            Shape::List(items) => segment.parse().ok().and_then(|index: usize| items.get(index)),
            _ => tree.get(&segment.replace("~1", "/").replace("~0", "~")),
        };
        let Some(child) = child else { break };
        tree = child;
    }
    tree
}

impl Schema {
    pub(crate) fn compile(tree: &Tree, patterns: &Patterns, report: &Report) -> Option<Schema> {
        if !matches!(tree.shape, Shape::Map(_) | Shape::Scalar(Value::Bool(_))) {
            return tree.mistyped("a JSON Schema", "write one such as `{type: string}`", report);
        }
        if tree.any(&Tree::is_broken) {
            return None;
        }
        let source = tree.to_value();
        let written = |part| locate(tree, &source, part).unwrap_or(tree);
        let CostWalk { cost, patterns: found, .. } = CostWalk::of(&source)
            .map_err(|Refusal { part, fault, hint }| {
                report.error(&written(part).key_location(), format!("this schema {fault}"), hint)
            })
            .ok()?;
        for (pattern, part) in found {
            patterns.admit(pattern, written(part), report)?;
        }
        // The cost walk has refused any number that serde_json could not read.
        let for_validator = serde_json::from_str(&source.to_string()).unwrap_or_default();
        let built = jsonschema::options_for::<JsonText>()
            .offline()
            .with_pattern_options(PatternOptions::regex().size_limit(pattern::MAX_COMPILED_BYTES))
            .build(&for_validator);
        match built {
            Ok(validator) => Some(Schema { source, validator, cost }),
            Err(fault) => {
                let at = descend(tree, fault.instance_path().as_str());
                let message =
                    format!("this is not a valid JSON Schema: {}", excerpt(&fault.to_string()));
                report.refuse(&at.location, message, "correct it to JSON Schema 2020-12")
            }
        }
    }

    /// The error says where the value first departs from the schema, and how.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let cost = self.cost;
        json::storable_size(value).map_err(|fault| format!("the value {fault}"))?;
        let size = Size::of(value);
        if size.has_huge_number {
            return Err(format!("the value {HUGE_NUMBER}"));
        }
        if size.has_long_number && is_misjudged(&self.source, value) {
            return Err("the value holds a number with too many digits to check".to_owned());
        }
        let work = cost.weight.saturating_mul(size.values + size.text_bytes / 64);
        let matching = cost.states.saturating_mul(size.text_bytes);
        // Arrays that differ only in their brackets hash alike, and are then compared in pairs.
        let comparing =
            cost.uniqueness_checks.saturating_mul(size.arrays).saturating_mul(size.values);
        if work.saturating_add(matching).saturating_add(comparing) > MAX_WORK {
            return Err("the value is too large to check against this schema".to_owned());
        }
        let text = value.to_string();
        let document = JsonText::parse(text.as_bytes()).map_err(|fault| fault.to_string())?;
        if cost.has_branches && work > MAX_WORK_TO_EXPLAIN_BRANCHES {
            let unexplained = "the value does not fit, and is too large to say where";
            let is_valid = self.validator.is_valid(document.root());
            return if is_valid { Ok(()) } else { Err(unexplained.to_owned()) };
        }
        self.validator.validate(document.root()).map_err(|fault| {
            let how = excerpt(&fault.masked_with("the value").to_string());
            match fault.instance_path().as_str() {
                "" => how,
                pointer => format!("at `{}`, {how}", excerpt(pointer)),
            }
        })
    }
}

/// Whether the validator, which rounds to 64 bits, could take one of the value's numbers for one of
/// the schema's, or for a whole one or a multiple where the schema asks for those.
fn is_misjudged(schema: &Value, value: &Value) -> bool {
    let is_integer = |number: &Number| number.as_i64().is_some() || number.as_u64().is_some();
    let bits = |number: &Number| number.as_f64().map(|float| float.abs().to_bits());
    let numbers = |whole| parts(whole).filter_map(Value::as_number);
    let bounds = BTreeMap::from_iter(numbers(schema).map(|bound| (bits(bound), bound)));
    let text = schema.to_string();
    let (wants_whole, wants_multiple) =
        (text.contains(r#""integer""#), text.contains(r#""multipleOf""#));
    numbers(value).any(|number| {
        let float = number.as_f64().unwrap_or_default();
        let is_rounded = !is_integer(number)
            && Number::from_f64(float).is_none_or(|read| compare_numbers(&read, number).is_ne());
        let meets_bound =
            bounds.get(&bits(number)).is_some_and(|bound| compare_numbers(bound, number).is_ne());
        let turns_whole = float.fract() == 0.0 && !Scientific::of(number).is_whole();
        is_rounded && (meets_bound || wants_multiple || (wants_whole && turns_whole))
    })
}

/// The value and every value inside it.
fn parts(value: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        let part = pending.pop()?;
        match part {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values()),
            _ => {}
        }
        Some(part)
    })
}

const HUGE_NUMBER: &str = "holds a number too large to compare";

#[derive(Default)]
struct Size {
    values: usize,
    arrays: usize,
    text_bytes: usize,
    /// The validator compares numbers as 64-bit values.
    has_huge_number: bool,
    /// Whether some number has more digits than a 64-bit float is sure to keep.
    has_long_number: bool,
}

impl Size {
    fn of(value: &Value) -> Self {
        let mut size = Self::default();
        for value in parts(value) {
            size.values += 1;
            match value {
                Value::Null | Value::Bool(_) => {}
                Value::Number(number) => {
                    size.text_bytes += number.as_str().len();
                    size.has_long_number |= number.as_str().len() > 15;
                    size.has_huge_number |= number.as_f64().is_none();
                }
                Value::String(text) => size.text_bytes += text.len(),
                Value::Array(_) => size.arrays += 1,
                Value::Object(members) => {
                    size.text_bytes += members.keys().map(|key| key.len()).sum::<usize>();
                }
            }
        }
        size
    }
}

/// What is wrong with a schema, and what to do about it.
struct Refusal<'a> {
    /// The root, if no one part is to blame.
    part: &'a Value,
    fault: String,
    hint: &'static str,
}

type Checked<'a, T = ()> = Result<T, Refusal<'a>>;

fn refuse<'a, T>(part: &'a Value, fault: impl Into<String>, hint: &'static str) -> Checked<'a, T> {
    Err(Refusal { part, fault: fault.into(), hint })
}

/// One walk through a schema, with every `$ref` followed.
struct CostWalk<'a> {
    root: &'a Value,
    cost: SchemaCost,
    /// Each regular expression, with the first part of the schema that has it.
    patterns: BTreeMap<&'a str, &'a Value>,
}

impl<'a> CostWalk<'a> {
    fn of(root: &'a Value) -> Checked<'a, Self> {
        if Size::of(root).has_huge_number {
            return refuse(root, HUGE_NUMBER, "use a number below 1e308");
        }
        let mut walk = Self { root, cost: SchemaCost::default(), patterns: BTreeMap::new() };
        walk.add_schema(root, 1, MAX_DEPTH)?;
        Ok(walk)
    }

    fn add_weight(&mut self, weight: usize) -> Checked<'a> {
        self.cost.weight = self.cost.weight.saturating_add(weight);
        if self.cost.weight > MAX_WEIGHT {
            return refuse(self.root, "is too large to check quickly", "simplify it");
        }
        Ok(())
    }

    fn add_pattern(&mut self, pattern: &'a str, part: &'a Value, times: usize) -> Checked<'a> {
        self.cost.states =
            self.cost.states.saturating_add(pattern::states(pattern).saturating_mul(times));
        self.patterns.entry(pattern).or_insert(part);
        self.add_weight(pattern.len() / 64)
    }

    /// `schema` is applied `times` over. An unknown keyword is taken to hold schemas, which can
    /// only make the cost too high.
    fn add_schema(&mut self, schema: &'a Value, times: usize, depth: usize) -> Checked<'a> {
        self.add_weight(times)?;
        if !schema.is_object() && !schema.is_array() {
            return Ok(());
        }
        let Some(depth) = depth.checked_sub(1) else {
            let hint = "write out the levels that you need";
            return refuse(self.root, "refers to itself, or nests too deeply", hint);
        };
        let Some(keywords) = schema.as_object() else {
            let mut items = schema.as_array().into_iter().flatten();
            return items.try_for_each(|item| self.add_schema(item, times, depth));
        };
        let reevaluates = keywords.contains_key("unevaluatedProperties")
            || keywords.contains_key("unevaluatedItems");
        let times = if reevaluates { times * REEVALUATION_FACTOR } else { times };
        for (keyword, value) in keywords {
            self.cost.has_branches |= matches!(keyword.as_str(), "anyOf" | "oneOf");
            match (keyword.as_str(), value) {
                ("$ref", Value::String(target)) => {
                    self.add_weight(target.len() / 64)?;
                    let Some(inner) = self.resolve(target) else {
                        let target = excerpt(target);
                        let fault = format!("refers to `{target}`, which is not a place inside it");
                        return refuse(value, fault, POINT_WITHIN);
                    };
                    self.add_schema(inner, times, depth)?;
                }
                ("$dynamicRef" | "$recursiveRef", _) => {
                    return refuse(value, format!("uses `{keyword}`"), POINT_WITHIN);
                }
                // An inner id would change what the references below it point to.
                ("$id" | "id", Value::String(_)) if !std::ptr::eq(schema, self.root) => {
                    return refuse(value, format!("has an inner `{keyword}`"), "remove it");
                }
                ("uniqueItems", Value::Bool(true)) => self.cost.uniqueness_checks += times,
                ("pattern", Value::String(pattern)) => self.add_pattern(pattern, value, times)?,
                ("const" | "enum" | "default" | "examples", _) => {
                    self.add_weight(Size::of(value).values.saturating_mul(times))?;
                }
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "dependentRequired"
                    | "dependencies" | "$defs" | "definitions",
                    Value::Object(named),
                ) => {
                    for (name, inner) in named {
                        if keyword == "patternProperties" {
                            self.add_pattern(name, inner, times)?;
                        }
                        self.add_schema(inner, times, depth)?;
                    }
                }
                _ => self.add_schema(value, times, depth)?,
            }
        }
        Ok(())
    }

    fn resolve(&self, target: &str) -> Option<&'a Value> {
        self.root.pointer(&percent_decode_str(target.strip_prefix('#')?).decode_utf8_lossy())
    }
}

const POINT_WITHIN: &str = "put the other schema under `$defs`, and use `$ref: \"#/$defs/name\"`";
