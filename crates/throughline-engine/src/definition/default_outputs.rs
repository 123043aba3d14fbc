//! Marks a new revision whose last steps' outputs may not overwrite each other. The mark is in the
//! definition, so that the callers of an older revision still get what they were written for.

use throughline_json::{Object, Value};

use super::check::OWN_PROPERTIES;
use crate::plan::{Plan, Step};

/// The mark's key among our own properties.
pub const KEEP_APART: &str = "keepOutputsApart";

pub fn mark(definition: &mut Value, plan: &mut Plan) {
    let sinks =
        plan.order.iter().map(|&node| &plan.nodes[node]).filter(|node| node.targets.is_empty());
    let giving =
        sinks.filter(|node| !matches!(node.step, Step::Noop | Step::Fail(_) | Step::Write(_)));
    if plan.outputs.is_some() || giving.count() < 2 {
        return;
    }
    let path = ["metadata", "customProperties", OWN_PROPERTIES];
    let own = path.into_iter().try_fold(definition, |parent, key| {
        let member = parent.as_object_mut()?.entry(key.into()).or_insert(Value::Null);
        if member.is_null() {
            *member = Object::new().into();
        }
        Some(member)
    });
    if let Some(own) = own.and_then(Value::as_object_mut) {
        own.insert(KEEP_APART, true.into());
        plan.keeps_outputs_apart = true;
    }
}
