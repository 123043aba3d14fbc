//! The step types, under their names in both forms.

use throughline_protocol::json::excerpt;

use super::report::Report;
use super::tree::Tree;
use super::{Form, lacking};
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

impl StepType {
    pub fn with_type_id(type_id: &str) -> Option<&'static Self> {
        TYPES.iter().find(|known| known.type_id == type_id)
    }

    /// Only the short form takes a short name.
    pub fn read(tree: &Tree, form: Form, report: &Report) -> Option<&'static Self> {
        let name = tree.text(report)?;
        let by_short_name = TYPES.iter().find(|known| known.short_name == Some(name));
        let by_type_id = Self::with_type_id(name);
        if let Some(found) = by_type_id.or(by_short_name.filter(|_| form == Form::Short)) {
            return Some(found);
        }
        if let Some(feature) = lacking::behind_type(name) {
            report.lacks(&tree.place, feature);
            return None;
        }
        let hint = if let Some(meant) = by_short_name {
            format!("did you mean `{}`?", meant.type_id)
        } else if form == Form::Short && !name.contains('.') {
            report.hint_among(name, TYPES.iter().filter_map(|known| known.short_name))
        } else {
            report.hint_among(name, TYPES.iter().map(|known| known.type_id))
        };
        report.refuse(&tree.place, format!("there is no step type `{}`", excerpt(name)), hint)
    }
}
