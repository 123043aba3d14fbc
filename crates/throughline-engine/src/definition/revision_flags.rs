//! Rules that hold only for a revision that was registered with them. Each is a flag in the stored
//! definition, so that an older revision still does what its callers were written for.

use throughline_json::{Object, Value};

use crate::plan::Plan;
use crate::steps::api::Outputs;
use crate::syntax::Tree;

/// Our member of `metadata.customProperties`, for what a definition has no other key for.
pub const OWN_PROPERTIES: &str = "throughline";

/// The flags' keys among our own properties.
pub const KEEP_APART: &str = "keepOutputsApart";
pub const FAIL_UNHANDLED: &str = "failIfUnhandled";

pub fn own_property<'a>(definition: &'a Tree, key: &str) -> Option<&'a Tree> {
    definition.get("metadata")?.get("customProperties")?.get(OWN_PROPERTIES)?.get(key)
}

/// Adds each flag that can make a difference to this workflow.
pub fn add(definition: &mut Value, plan: &mut Plan) {
    let steps = || plan.order.iter().map(|&node| &plan.nodes[node]);
    let giving = steps().filter(|node| {
        node.targets.is_empty() && !matches!(node.step_type.outputs, Outputs::Fixed([]))
    });
    let may_clash = plan.outputs.is_none() && giving.count() > 1;
    let may_decline = steps().any(|node| node.may_decline_failure());
    plan.keeps_outputs_apart |= may_clash && set_flag(definition, KEEP_APART).is_some();
    plan.fails_if_unhandled |= may_decline && set_flag(definition, FAIL_UNHANDLED).is_some();
}

fn set_flag(definition: &mut Value, name: &str) -> Option<()> {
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
