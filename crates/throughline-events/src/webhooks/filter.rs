//! EEP's content filters.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use throughline_json::{self as json, Object, Value, compare_numbers, excerpt, values_equal};
use throughline_protocol::api::subscriptions::FilterOperator as Operator;
use throughline_protocol::suggest::did_you_mean;

const MAX_CONDITIONS: usize = 20;
const MAX_SEGMENTS: usize = 8;
const MAX_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Filter {
    /// As it was given.
    source: Value,
    needs_all: bool,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
struct Condition {
    path: Vec<String>,
    operator: Operator,
    value: Value,
}

impl Filter {
    /// `envelope` is an event as JSON.
    pub(super) fn admits(&self, envelope: &str) -> bool {
        let envelope = json::from_str(envelope).unwrap_or_default();
        let mut results = self.conditions.iter().map(|condition| condition.holds(&envelope));
        if self.needs_all { results.all(|holds| holds) } else { results.any(|holds| holds) }
    }
}

impl Condition {
    /// A missing path satisfies only `ne`, `nin` and `exists: false`.
    fn holds(&self, envelope: &Value) -> bool {
        let found = self.path.iter().try_fold(envelope, |value, segment| match value {
            Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
            other => other.get(segment),
        });
        let equals = |value: &Value| found.is_some_and(|found| values_equal(found, value));
        let is_listed = || self.value.as_array().is_some_and(|values| values.iter().any(equals));
        let order = || Some(compare_numbers(found?.as_number()?, self.value.as_number()?));
        match self.operator {
            Operator::Eq => equals(&self.value),
            Operator::Ne => !equals(&self.value),
            Operator::In => is_listed(),
            Operator::Nin => !is_listed(),
            Operator::Prefix => found
                .and_then(Value::as_str)
                .zip(self.value.as_str())
                .is_some_and(|(text, start)| text.starts_with(start)),
            Operator::Gt => order() == Some(Ordering::Greater),
            Operator::Lt => order() == Some(Ordering::Less),
            Operator::Exists => found.is_some() == self.value.as_bool().unwrap_or(true),
        }
    }

    fn parse(value: &Value) -> Result<Self, String> {
        let members = closed_object(value, &["path", "op", "value"])?;
        let path: Vec<_> =
            value["path"].as_str().unwrap_or_default().split('.').map(str::to_owned).collect();
        if path.len() > MAX_SEGMENTS || path.iter().any(String::is_empty) {
            return Err(format!(
                "`path` must have 1 to {MAX_SEGMENTS} segments, such as `data.state`"
            ));
        }
        if !ATTRIBUTES.contains(&path[0].as_str()) {
            let first = excerpt(&path[0]);
            return Err(format!(
                "`path` starts at the envelope, which has no `{first}`; did you mean `data.{first}`?"
            ));
        }
        let name = value["op"].as_str().unwrap_or_default();
        let operator = Operator::parse(name).ok_or_else(|| {
            let hint = did_you_mean(name, Operator::NAMES.iter().copied());
            format!("`op` must be one of {}{hint}", Operator::NAMES.join(", "))
        })?;
        let given = members.get("value");
        let (fits, needed): (fn(&Value) -> bool, _) = match operator {
            Operator::Eq | Operator::Ne => (|_| true, "any value"),
            Operator::In | Operator::Nin => (Value::is_array, "an array"),
            Operator::Prefix => (Value::is_string, "a string"),
            Operator::Gt | Operator::Lt => (Value::is_number, "a number"),
            Operator::Exists => (Value::is_boolean, "true, false or nothing"),
        };
        if !given.map_or(operator == Operator::Exists, fits) {
            return Err(format!("`{operator}` needs {needed} as its `value`"));
        }
        Ok(Self { path, operator, value: given.cloned().unwrap_or_default() })
    }
}

/// The members of an envelope that EEP defines. A path that starts elsewhere would never match.
const ATTRIBUTES: &[&str] = &[
    "data",
    "type",
    "subject",
    "source",
    "id",
    "time",
    "specversion",
    "datacontenttype",
    "dataschema",
    "eep_version",
    "eep_actor_type",
    "eep_trust_score",
    "eep_tier",
];

fn closed_object<'a>(value: &'a Value, known: &[&str]) -> Result<&'a Object, String> {
    let members = value
        .as_object()
        .ok_or_else(|| format!("expected an object, not {}", json::kind(value)))?;
    let Some(key) = members.keys().find(|key| !known.contains(&key.as_str())) else {
        return Ok(members);
    };
    let hint = did_you_mean(key, known.iter().copied());
    Err(format!("`{}` is not a key here{hint}", excerpt(key)))
}

impl TryFrom<Value> for Filter {
    type Error = String;

    fn try_from(source: Value) -> Result<Self, String> {
        if json::storable_size(&source).map_err(|fault| format!("it {fault}"))? > MAX_BYTES {
            return Err(format!("it is larger than {} KiB", MAX_BYTES >> 10));
        }
        let members = closed_object(&source, &["match", "conditions"])?;
        let needs_all = match members.get("match").map(Value::as_str) {
            None | Some(Some("all")) => true,
            Some(Some("any")) => false,
            Some(_) => return Err("`match` must be `all` or `any`".to_owned()),
        };
        let listed = source["conditions"].as_array().map_or(&[][..], Vec::as_slice);
        if !(1..=MAX_CONDITIONS).contains(&listed.len()) {
            return Err(format!("`conditions` must list 1 to {MAX_CONDITIONS} conditions"));
        }
        let parse = |(index, value)| {
            Condition::parse(value).map_err(|fault| format!("in condition {index}, {fault}"))
        };
        let conditions = listed.iter().enumerate().map(parse).collect::<Result<_, _>>()?;
        Ok(Self { source, needs_all, conditions })
    }
}

impl From<Filter> for Value {
    fn from(filter: Filter) -> Self {
        filter.source
    }
}

#[cfg(test)]
mod tests {
    use throughline_json::json;

    use super::*;

    const EVENT: &str = r#"{"type":"a.b","data":{"state":"done","total":9007199254740993,"rate":1.50,"tags":["x"],"note":null}}"#;

    fn holds(path: &str, op: &str, value: Value) -> bool {
        Filter::try_from(json!({"conditions": [{"path": path, "op": op, "value": value}]}))
            .unwrap()
            .admits(EVENT)
    }

    #[test]
    fn each_operator_holds_where_it_should_and_nowhere_else() {
        for (path, op, yes, no) in [
            ("data.state", "eq", json!("done"), json!("Done")),
            ("data.rate", "eq", json!(1.5), json!("1.50")),
            ("data.tags.0", "ne", json!("y"), json!("x")),
            ("type", "in", json!(["a.b", "c"]), json!([])),
            ("type", "nin", json!(["c"]), json!(["a.b"])),
            ("data.state", "prefix", json!("do"), json!("ne")),
            ("data.total", "gt", json!(9007199254740992u64), json!(9007199254740993u64)),
            ("data.rate", "lt", json!(2), json!(1.5)),
            ("data.note", "exists", json!(true), json!(false)),
            ("data.missing", "exists", json!(false), json!(true)),
        ] {
            assert!(holds(path, op, yes) && !holds(path, op, no), "{path} {op}");
        }
    }

    #[test]
    fn a_missing_path_satisfies_only_the_negations() {
        let results =
            [("ne", json!(1)), ("nin", json!([1])), ("eq", json!(null)), ("lt", json!(1))];
        assert_eq!(
            results.map(|(op, value)| holds("data.missing", op, value)),
            [true, true, false, false]
        );
    }

    #[test]
    fn a_malformed_filter_is_refused_with_its_cause() {
        for (condition, cause) in [
            (json!({"path": "state", "op": "eq", "value": 1}), "did you mean `data.state`?"),
            (json!({"path": "data.a", "op": "prefx", "value": "a"}), "did you mean `prefix`?"),
            (json!({"path": "data.a", "op": "gt", "value": "1"}), "needs a number"),
            (json!({"path": "data.a.b.c.d.e.f.g.h", "op": "exists"}), "1 to 8 segments"),
            (json!({"path": "data.a", "op": "eq"}), "needs any value"),
        ] {
            let fault = Filter::try_from(json!({"conditions": [condition]})).unwrap_err();
            assert!(fault.contains(cause), "{fault}");
        }
    }
}
