//! The step types, under their names in both forms.

use throughline_json::excerpt;

use crate::syntax::report::Report;
use crate::syntax::tree::Tree;
use crate::syntax::{Form, unsupported};
use crate::trigger::TriggerType;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Http,
    Script,
    Ai,
    Publish,
    Child,
    Approval,
    Clarification,
    Interrupt,
    Sleep,
    Identity,
    Write,
    Fail,
    Noop,
    Trigger(TriggerType),
    Transform(TransformType),
}

#[derive(Clone, Copy, PartialEq)]
pub enum TransformType {
    If,
    Filter,
    Switch,
    Router,
    Merge,
    Iterator,
    Numeric,
    Text,
}

pub struct StepType {
    pub kind: Kind,
    pub type_id: &'static str,
    short_name: Option<&'static str>,
}

const fn named(short_name: &'static str, type_id: &'static str, kind: Kind) -> StepType {
    StepType { kind, type_id, short_name: Some(short_name) }
}

const fn trigger(type_id: &'static str, kind: TriggerType) -> StepType {
    StepType { kind: Kind::Trigger(kind), type_id, short_name: None }
}

/// A chat node that must have a schema.
pub const STRUCTURED_OUTPUT: &str = "core.ai.structuredOutput";

const TYPES: &[StepType] = &[
    named("http", "core.openwop.http.fetch", Kind::Http),
    named("script", "private.throughline.script", Kind::Script),
    named("ai", "core.ai.chatCompletion", Kind::Ai),
    named("publish", "private.throughline.publish", Kind::Publish),
    named("workflow", "core.subWorkflow", Kind::Child),
    named("approval", "core.approvalGate", Kind::Approval),
    named("input", "core.clarificationGate", Kind::Clarification),
    named("wait_for_event", "core.interrupt", Kind::Interrupt),
    named("sleep", "core.delay", Kind::Sleep),
    named("set", "core.identity", Kind::Identity),
    named("write", "core.channelWrite", Kind::Write),
    named("fail", "core.fail", Kind::Fail),
    named("noop", "core.noop", Kind::Noop),
    StepType { kind: Kind::Ai, type_id: STRUCTURED_OUTPUT, short_name: None },
    StepType { kind: Kind::Identity, type_id: "core.flow.noop", short_name: None },
    StepType { kind: Kind::Sleep, type_id: "core.conformance.hold", short_name: None },
    trigger("core.trigger.schedule", TriggerType::Schedule),
    trigger("core.trigger.webhook", TriggerType::Webhook),
    trigger("core.trigger.event", TriggerType::Event),
];

const fn published(type_id: &'static str, kind: Kind) -> StepType {
    StepType { kind, type_id, short_name: None }
}

/// Types whose settings and outputs are those of a published pack, and not the short form's.
const PUBLISHED: &[StepType] = &[
    published("core.flow.if", Kind::Transform(TransformType::If)),
    published("core.conditional", Kind::Transform(TransformType::If)),
    published("core.flow.filter", Kind::Transform(TransformType::Filter)),
    published("core.flow.switch", Kind::Transform(TransformType::Switch)),
    published("core.flow.router", Kind::Transform(TransformType::Router)),
    published("core.parallel", Kind::Transform(TransformType::Router)),
    published("core.flow.merge", Kind::Transform(TransformType::Merge)),
    published("core.flow.iterator", Kind::Transform(TransformType::Iterator)),
    published("core.loop", Kind::Transform(TransformType::Iterator)),
    published("core.flow.aggregate-numeric", Kind::Transform(TransformType::Numeric)),
    published("core.flow.aggregate-text", Kind::Transform(TransformType::Text)),
    published("core.flow.stop-and-error", Kind::Fail),
    published("core.flow.wait", Kind::Sleep),
    published("core.chat.approvalGate", Kind::Approval),
    published("core.hitl.approval-request", Kind::Approval),
    published("core.hitl.ask-user", Kind::Clarification),
    published("core.hitl.form-request", Kind::Clarification),
];

/// What the short form calls a type, or else the last part of its id.
pub fn short_type_name(type_id: &str) -> &str {
    let short_name = StepType::with_type_id(type_id).and_then(|known| known.short_name);
    short_name.or(type_id.rsplit('.').next()).unwrap_or(type_id)
}

impl StepType {
    pub fn with_type_id(type_id: &str) -> Option<&'static Self> {
        TYPES.iter().chain(PUBLISHED).find(|known| known.type_id == type_id)
    }

    pub fn short_names() -> impl Iterator<Item = (&'static str, Kind)> + Clone {
        TYPES.iter().filter_map(|known| Some((known.short_name?, known.kind)))
    }

    /// Only the short form takes a short name.
    pub fn read(tree: &Tree, form: Form, report: &Report) -> Option<&'static Self> {
        let name = tree.text(report)?;
        if form == Form::Short && PUBLISHED.iter().any(|known| known.type_id == name) {
            let message = format!("`{name}` is a type of the OpenWOP form only");
            let hint = "use `when`, `set`, `approval`, `input`, `sleep` or `fail` here";
            return report.refuse(&tree.location, message, hint);
        }
        let by_short_name = TYPES.iter().find(|known| known.short_name == Some(name));
        let by_type_id = Self::with_type_id(name);
        if let Some(found) = by_type_id.or(by_short_name.filter(|_| form == Form::Short)) {
            return Some(found);
        }
        if let Some(feature) = unsupported::behind_type(name) {
            report.refuse_unsupported_type(&tree.location, name, feature);
            return None;
        }
        let hint = if let Some(meant) = by_short_name {
            format!("did you mean `{}`?", meant.type_id)
        } else if form == Form::Short && !name.contains('.') {
            report.hint_among(name, Self::short_names().map(|(name, _)| name))
        } else {
            match report.nearest(name, TYPES.iter().chain(PUBLISHED).map(|known| known.type_id)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "docs/reference/openwop-form.md lists the types; `http` can call a service"
                    .to_owned(),
            }
        };
        report.refuse(&tree.location, format!("there is no step type `{}`", excerpt(name)), hint)
    }
}
