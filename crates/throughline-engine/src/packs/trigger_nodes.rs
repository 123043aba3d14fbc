//! OpenWOP's trigger nodes. Each stands for a trigger that gives the run the node's outputs as
//! inputs, and for a step that passes those on. A run started by hand can therefore give them too.

use throughline_expr::Template;

use crate::config::{NodeConfig, Vertex};
use crate::steps::Step;
use crate::steps::api::{Key, Outputs, Shown, StepType};
use crate::steps::set::{self, Set};
use crate::syntax::Tree;
use crate::trigger::TriggerType;

pub static TYPES: &[StepType] = &[
    trigger_type("core.trigger.schedule", &[key("cron"), key("timezone"), key("missedFirePolicy")]),
    trigger_type(
        "core.trigger.webhook",
        &[key("methods"), key("secret"), key("verify"), key("dedupe"), key("charset")],
    ),
    trigger_type("core.trigger.event", &[key("eventName"), key("source")]),
];

const fn trigger_type(type_id: &'static str, keys: &'static [Key]) -> StepType {
    let outputs = Outputs::OfNode(|node| Some(inputs(node).collect()));
    StepType { keys, outputs, settings_shown: Shown::Never, compile, ..set::TYPE.alias(type_id) }
}

const fn key(name: &'static str) -> Key {
    Key::new(name, Key::ANY)
}

/// Each output, with the member of `trigger` that it holds.
fn outputs(kind: TriggerType) -> &'static [(&'static str, &'static str)] {
    match kind {
        TriggerType::Schedule => &[
            ("firedAt", "fired_at"),
            ("scheduledFor", "scheduled_for"),
            ("cron", "cron"),
            ("timezone", "timezone"),
            ("isCatchUp", "late"),
        ],
        TriggerType::Webhook => &[
            ("method", "method"),
            ("headers", "headers"),
            ("query", "query"),
            ("body", "body"),
            ("receivedAt", "fired_at"),
        ],
        TriggerType::Event => &[
            ("eventName", "type"),
            ("source", "source"),
            ("payload", "data"),
            ("eventId", "id"),
            ("firedAt", "fired_at"),
        ],
    }
}

fn compile(node: &NodeConfig) -> Option<Step> {
    let values = outputs(kind_of(node.vertex.tree)?).iter().map(|(name, _)| {
        let value = Template::parse(&format!("{{{{ inputs.{name} | default(none) }}}}")).ok()?;
        Some(((*name).to_owned(), value))
    });
    Some(Step::Compute(Box::new(Set { values: values.collect::<Option<_>>()? })))
}

fn kind_of(node: &Tree) -> Option<TriggerType> {
    TriggerType::parse(node.get("typeId")?.as_str()?.strip_prefix("core.trigger.")?)
}

/// The inputs that a node declares by being a trigger node.
pub fn inputs<'a>(vertex: &Vertex<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    kind_of(vertex.tree).map(outputs).unwrap_or_default().iter().map(|(name, _)| *name)
}

/// The node as an entry of the definition's `triggers`, if it is a trigger node.
pub fn as_trigger(vertex: &Vertex) -> Option<Tree> {
    let (node, kind) = (vertex.tree, kind_of(vertex.tree)?);
    let config = node.get("config")?;
    let given = |key| config.get(key).cloned();
    let mut settings = match kind {
        TriggerType::Schedule => vec![
            ("cron", given("cron")),
            ("timezone", given("timezone")),
            ("missed", config.get("missedFirePolicy").map(missed)),
        ],
        TriggerType::Webhook => vec![
            ("methods", given("methods")),
            ("verify", given("verify").or_else(|| Some(verify(config)))),
            ("dedupe", given("dedupe")),
            ("charset", given("charset")),
        ],
        TriggerType::Event => {
            vec![("types", config.get("eventName").map(event_type)), ("source", given("source"))]
        }
    };
    let inputs = outputs(kind).iter().map(|(name, member)| {
        (*name, Some(config.with_scalar(format!("{{{{ trigger.{member} }}}}"))))
    });
    settings.push(("inputs", Some(config.with_map(inputs))));
    let is_off = node.has("disabled", true);
    Some(node.with_map([
        ("id", node.get("id").cloned()),
        ("type", Some(node.with_scalar(kind.as_str()))),
        ("enabled", Some(node.with_scalar(!is_off))),
        ("config", Some(config.with_map(settings))),
    ]))
}

/// The pack's `fire-all` stays as it is, and is refused: the protocol rules out a backlog.
fn missed(policy: &Tree) -> Tree {
    match policy.as_str() {
        Some("fire-once") => policy.with_scalar("once"),
        _ => policy.clone(),
    }
}

/// The pack names no scheme, so its `secret` is taken for plain HMAC.
fn verify(config: &Tree) -> Tree {
    let Some(secret) = config.get("secret") else { return config.with_scalar("none") };
    secret.with_map([
        ("scheme", Some(secret.with_scalar("hmac"))),
        ("header", Some(secret.with_scalar("x-signature"))),
        ("secret", Some(secret.clone())),
    ])
}

/// An event's type has `_` where OpenWOP's names have `-`.
fn event_type(name: &Tree) -> Tree {
    name.as_str().map_or_else(|| name.clone(), |text| name.with_scalar(text.replace('-', "_")))
}
