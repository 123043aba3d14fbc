//! Rules that hold only for a revision that was registered with them. Each is a mark in the
//! definition, so that an older revision still does what its callers were written for.

use throughline_json::{Object, Value};

use super::check::OWN_PROPERTIES;
use crate::plan::{Plan, Step};

/// The marks' keys among our own properties.
pub const KEEP_APART: &str = "keepOutputsApart";
pub const FAIL_UNHANDLED: &str = "failIfUnhandled";

/// Adds each mark that can make a difference to this workflow.
pub fn add(definition: &mut Value, plan: &mut Plan) {
    let steps = || plan.order.iter().map(|&node| &plan.nodes[node]);
    let giving = steps().filter(|node| {
        node.targets.is_empty() && !matches!(node.step, Step::Noop | Step::Fail(_) | Step::Write(_))
    });
    let may_clash = plan.outputs.is_none() && giving.count() > 1;
    let may_decline = steps().any(|node| node.may_decline_failure());
    plan.keeps_outputs_apart |= may_clash && mark(definition, KEEP_APART).is_some();
    plan.fails_if_unhandled |= may_decline && mark(definition, FAIL_UNHANDLED).is_some();
}

fn mark(definition: &mut Value, name: &str) -> Option<()> {
    let path = ["metadata", "customProperties", OWN_PROPERTIES];
    let own = path.into_iter().try_fold(definition, |parent, key| {
        let member = parent.as_object_mut()?.entry(key.into()).or_insert(Value::Null);
        if member.is_null() {
            *member = Object::new().into();
        }
        Some(member)
    });
    own?.as_object_mut()?.insert(name, true.into());
    Some(())
}
