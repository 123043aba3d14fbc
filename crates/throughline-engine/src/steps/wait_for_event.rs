//! The `wait_for_event` step waits for a callback. It is one kind of OpenWOP's `core.interrupt` node,
//! whose other kinds are an approval, a clarification and a custom interrupt.

use std::collections::{BTreeMap, BTreeSet};

use throughline_expr::Template;
use throughline_json::{Object, Value, values_equal};
use throughline_protocol::{ApiError, InterruptKind};

use super::api::{
    EffectClass, Interrupt, Key, Outputs, Retries, ShortStep, Shown, StepType, check_schema,
    invalid_answer,
};
use super::{Step, approval, input};
use crate::config::{NodeConfig, Vertex};
use crate::syntax::{Fields, Layout, Shape, Tree, unsupported};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.interrupt",
    short_name: Some("wait_for_event"),
    description: "Waits for a callback",
    keys: &[
        Key::short_only("event", Key::STRING),
        Key::short_only("correlation", "type: [object, string]")
            .about("Members that the event must hold"),
        Key::config_only("kind"),
        Key::config_only("data"),
        Key::config_only("selfApproval"),
        Key::renamed("schema", "resumeSchema", Key::SCHEMA),
        Key::NOTIFY,
    ],
    outputs: Outputs::OfNode(output_names),
    effect: EffectClass::Internal,
    retries: Retries::Ignored,
    has_timeout: true,
    settings_shown: Shown::Always,
    expand,
    compile,
};

/// A step that names no event uses its own name as the event's.
fn expand(step: &mut ShortStep) {
    let fields = step.fields;
    let event = fields.get("event").unwrap_or(step.name).clone();
    let correlation =
        fields.get("correlation").map_or_else(|| fields.tree.with_map([]), Tree::clone);
    step.default("kind", InterruptKind::ExternalEvent.as_str());
    let data = [("eventType", Some(event)), ("correlation", Some(correlation))];
    step.fill("data", fields.tree.with_map(data));
}

fn output_names<'a>(node: &'a Vertex<'a>) -> Option<BTreeSet<&'a str>> {
    let names = match InterruptKind::parse(node.config("kind")?.as_str()?)? {
        InterruptKind::Approval => approval::OUTPUTS,
        InterruptKind::Clarification => input::OUTPUTS,
        InterruptKind::ExternalEvent => &["payload", "resolved_by"],
        InterruptKind::Custom => &["value", "resolved_by"],
    };
    Some(names.iter().copied().collect())
}

/// OpenWOP fixes the members of each kind's `data`.
fn compile(node: &NodeConfig) -> Option<Step> {
    let report = node.report;
    let (kind, data) = (node.fields.required("kind"), node.fields.required("data"));
    let kind = kind?;
    if let Some(feature) = kind.as_str().and_then(unsupported::behind_interrupt) {
        report.refuse_unsupported(&kind.location, feature);
        return None;
    }
    let closed = |keys| Layout::closed("`data`", keys).read(data?, report);
    match kind.choice(InterruptKind::NAMES, InterruptKind::parse, report)? {
        InterruptKind::Approval => approval::compile(
            node,
            &Layout::open("`data`", &approval::data_keys()).read(data?, report)?,
        ),
        InterruptKind::Clarification => {
            input::compile(node, &closed(&["questions", "contextType", "form"])?)
        }
        InterruptKind::ExternalEvent => {
            compile_event(node, &closed(&["eventType", "correlation"])?)
        }
        InterruptKind::Custom => compile_custom(node, &closed(&["customKind", "payload"])?),
    }
}

fn compile_event(node: &NodeConfig, data: &Fields) -> Option<Step> {
    let event = data.required("eventType").and_then(|event| node.exprs.label(event));
    let correlation = match data.get("correlation") {
        Some(tree) => correlation(node, tree),
        None => Some(Template::object(Vec::new())),
    };
    let members = vec![("eventType", event), ("correlation", correlation)];
    Interrupt::compile(node, InterruptKind::ExternalEvent, members, BTreeMap::new(), read_event)
}

fn compile_custom(node: &NodeConfig, data: &Fields) -> Option<Step> {
    let name = data.required("customKind").and_then(|name| node.exprs.label(name));
    let mut members = vec![("customKind", name)];
    members.extend(data.get("payload").map(|tree| ("payload", node.exprs.template(tree))));
    Interrupt::compile(node, InterruptKind::Custom, members, BTreeMap::new(), |step, _, value| {
        check_schema(step.resume_schema.as_ref(), "`resumeValue`", value)?;
        Ok(Object::from_iter([("value", value.clone())]))
    })
}

/// A map, or an expression that is to give one.
fn correlation(node: &NodeConfig, tree: &Tree) -> Option<Template> {
    let template = node.exprs.template(tree)?;
    let hint = "name what the event must hold, as in `{order_id: …}`";
    match (&tree.shape, template.as_constant()) {
        (Shape::Map(_), _) | (Shape::Scalar(Value::String(_)), None) => Some(template),
        _ => tree.mistyped("a map", hint, node.report),
    }
}

/// The event comes bare or as `{eventPayload}`, and must hold every member of the correlation.
fn read_event(step: &Interrupt, data: &Value, value: &Value) -> Result<Object, ApiError> {
    let payload = value.get("eventPayload").unwrap_or(value);
    for (key, expected) in data["correlation"].as_object().into_iter().flatten() {
        if !payload.get(key).is_some_and(|found| values_equal(found, expected)) {
            let message = format!("the event is not the awaited one: `{key}` must be {expected}");
            return Err(invalid_answer(message).with("reason", "correlation-mismatch"));
        }
    }
    check_schema(step.resume_schema.as_ref(), "the event", payload)?;
    Ok(Object::from_iter([("payload", payload.clone())]))
}
