//! The language through its public API, against one fixed scope.

mod builtins;
mod costs;
mod csv;
mod language;
mod limits;
mod patterns;
mod templates;
mod times;

use throughline_json::{Object, Value};
use throughline_protocol::{ErrorCode, Failure};

use super::{Budget, Expr, Result, Scope, StepView};

const INPUTS: &str = r#"{
    "name": "Ada", "count": 3, "nothing": null, "empty": [], "amount": "100",
    "big": 9007199254740993, "price": 1.10, "vast": 1e+999999999999, "sneaky": "{{ 1 + 1 }}",
    "letters": ["a", "b", "c", "d"], "by_id": {"7": "seven"},
    "lines": [
        {"sku": "b", "cost": {"net": 19.90}, "gift": true},
        {"sku": "a", "cost": {"net": 0.10}, "gift": false, "note": "n"},
        {"sku": "b", "cost": {"net": 5}, "gift": false}
    ]
}"#;

/// `order` completed, `charge` failed, `review` was skipped and `slow` is still going.
struct Fixture {
    inputs: Value,
    order: Object,
    failure: Failure,
}

impl Fixture {
    fn new() -> Self {
        Self::with_inputs(throughline_json::from_str(INPUTS).unwrap())
    }

    fn with_inputs(inputs: Value) -> Self {
        let order = r#"{"status": 200, "body": {"total": 120.50, "id": "o-1"}}"#;
        let failure = Failure::permanent(ErrorCode::NodeConfigInvalid, "declined", "no funds");
        Self { inputs, order: throughline_json::from_str(order).unwrap(), failure }
    }

    fn evaluate(&self, source: &str) -> Result<Value> {
        Expr::parse(source)?.evaluate(self, &mut Budget::for_step())
    }
}

impl Scope for Fixture {
    fn name(&self, name: &str) -> Option<&Value> {
        (name == "inputs").then_some(&self.inputs)
    }

    fn step(&self, id: &str) -> Option<StepView<'_>> {
        match id {
            "order" => Some(StepView::Completed(&self.order)),
            "charge" => Some(StepView::Failed(&self.failure)),
            "review" => Some(StepView::Skipped),
            "slow" => Some(StepView::Unsettled),
            _ => None,
        }
    }
}

/// Checks each line of `table`: `SOURCE => RESULT`, or `SOURCE => ! PART OF THE ERROR`.
#[track_caller]
fn check_with<T: ToString>(table: &str, run: impl Fn(&str) -> Result<T>) {
    let rows = table.lines().map(str::trim).filter(|row| !row.is_empty());
    let wrong = rows.filter_map(|row| {
        let (source, wanted) = row.split_once(" => ").unwrap();
        let found = run(source).map(|value| value.to_string());
        let is_right = match (&found, wanted.strip_prefix("! ")) {
            (Ok(found), None) => found == wanted,
            (Err(error), Some(part)) => error.message.contains(part),
            _ => false,
        };
        (!is_right).then(|| format!("{row}\n    gave {found:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

/// Results are compared as text, so that digits and key order count.
#[track_caller]
fn check(table: &str) {
    let fixture = Fixture::new();
    check_with(table, |source| fixture.evaluate(source));
}
