//! The `wait_for_event` step waits for a callback or a published event. It is one kind of OpenWOP's
//! `core.interrupt` node, whose other kinds are an approval, a clarification and a custom interrupt.

use std::collections::{BTreeMap, BTreeSet};

use throughline_expr::Template;
use throughline_json::{Object, Value, excerpt, values_equal};
use throughline_protocol::pattern::{check_published_type, check_source_name};
use throughline_protocol::{ApiError, InterruptKind};

use super::api::{
    EffectClass, Interrupt, Key, Outputs, Retries, ShortStep, Shown, StepType, check_schema,
    invalid_answer,
};
use super::{Step, approval, input};
use crate::config::{ExprContext, NodeConfig, Vertex};
use crate::syntax::reference::Kind;
use crate::syntax::{Fields, Layout, Shape, Tree, unsupported};

pub(crate) const SOURCE_KEY: &str = "eventSource";

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.interrupt",
    short_name: Some("wait_for_event"),
    description: "Waits for a callback or a published event",
    keys: &[
        Key::short_only("event", Key::STRING),
        Key::short_only("correlation", "type: [object, string]")
            .about("Members that the event must hold"),
        Key::config_only("kind"),
        Key::config_only("data"),
        Key::config_only("selfApproval"),
        Key::renamed("schema", "resumeSchema", Key::SCHEMA),
        Key::NOTIFY,
        Key::renamed("source", SOURCE_KEY, Key::STRING)
            .about("The entity whose published events can end the wait"),
    ],
    outputs: Outputs::OfNode(output_names),
    effect: EffectClass::Internal,
    retries: Retries::Ignored,
    has_timeout: true,
    settings_shown: Shown::Always,
    expand,
    compile,
};

/// A step that names no event uses its own name as the event's. With a `source`, a name without a
/// dot is far more likely a forgotten `event` than a type, and the step would wait for ever.
fn expand(step: &mut ShortStep) {
    let fields = step.fields;
    let needs_event = fields.get("source").is_some()
        && !step.name.as_str().is_some_and(|name| name.contains('.'));
    let event = if needs_event { fields.required("event") } else { fields.get("event") };
    let event = event.unwrap_or(step.name).clone();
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
    let kind = kind.choice(InterruptKind::NAMES, InterruptKind::parse, report)?;
    if let Some(source) = node.fields.get(SOURCE_KEY)
        && kind != InterruptKind::ExternalEvent
    {
        let message = "only a wait for an external event has a source";
        report.error(&source.key_location(), message, "remove it");
    }
    match kind {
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
    if node.fields.get(SOURCE_KEY).is_some()
        && !check_matchable(&node.exprs, data.get("eventType"), data.get("correlation"))
    {
        return None;
    }
    let event = data.required("eventType").and_then(|event| node.exprs.label(event));
    let correlation = match data.get("correlation") {
        Some(tree) => correlation(node, tree),
        None => Some(Template::object(Vec::new())),
    };
    let members = vec![("eventType", event), ("correlation", correlation)];
    Interrupt::compile(node, InterruptKind::ExternalEvent, members, BTreeMap::new(), read_event)
}

/// Reads the `source` of a wait or of an entry of `cancel_on`.
pub(crate) fn source(exprs: &ExprContext, tree: &Tree) -> Option<Template> {
    let source = exprs.label(tree)?;
    if let Some(name) = source.as_constant().and_then(Value::as_str) {
        if let Err(fault) = check_source_name(name) {
            let hint = "name the `source` under which the event is published";
            return exprs.checker.report.refuse(&tree.location, fault, hint);
        }
        exprs.checker.report.refer(&tree.location, Kind::Publisher, name);
    }
    Some(source)
}

/// Checks that a published event can have this type and correlation. The host keeps an index for
/// each set of keys, so no data may choose those.
pub(crate) fn check_matchable(
    exprs: &ExprContext,
    event: Option<&Tree>,
    correlation: Option<&Tree>,
) -> bool {
    let (report, mut is_matchable) = (exprs.checker.report, true);
    let is_literal = |text: &&str| !exprs.templates || !text.contains('{');
    if let Some(event) = event
        && let Some(Err(fault)) = event.as_str().filter(is_literal).map(check_published_type)
    {
        report.error(&event.location, fault, "set `event` to the `type` that is published");
        is_matchable = false;
    }
    if let Some(tree) = correlation.filter(|tree| !matches!(tree.shape, Shape::Map(_))) {
        let hint = "with `source`, write the keys out, as in `{order_id: …}`";
        tree.mistyped::<()>("a map", hint, report);
        is_matchable = false;
    }
    for (key, value) in correlation.map(Tree::entries).unwrap_or_default() {
        if let [(member, _), ..] = value.entries() {
            let (key, member) = (excerpt(key), excerpt(member));
            let message = format!("an event whose `{key}` has any other member will not match");
            let hint = format!("name each member by its path, as in `{key}.{member}`");
            report.warn(&value.key_location(), message, hint);
        }
    }
    is_matchable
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

/// What a key of a correlation names in an event: the member of that name, or else a dotted path.
pub(crate) fn correlated<'a>(event: &'a Value, key: &str) -> Option<&'a Value> {
    event.get(key).or_else(|| key.split('.').try_fold(event, |value, name| value.get(name)))
}

/// The event comes bare or as `{eventPayload}`, and must hold every member of the correlation.
fn read_event(step: &Interrupt, data: &Value, value: &Value) -> Result<Object, ApiError> {
    let payload = value.get("eventPayload").unwrap_or(value);
    for (key, expected) in data["correlation"].as_object().into_iter().flatten() {
        if !correlated(payload, key).is_some_and(|found| values_equal(found, expected)) {
            let message = format!("the event is not the awaited one: `{key}` must be {expected}");
            return Err(invalid_answer(message).with("reason", "correlation-mismatch"));
        }
    }
    check_schema(step.resume_schema.as_ref(), "the event", payload)?;
    Ok(Object::from_iter([("payload", payload.clone())]))
}
