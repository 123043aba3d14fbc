//! The published node types that wait. Each is one of our own waits, with other names for its
//! settings and its outputs.

use throughline_json::{Object, Value};
use throughline_protocol::{Failure, InterruptKind, Timestamp, wire_enum};

use crate::config::Vertex;
use crate::param::text_of;
use crate::steps::api::{Outputs, StepContext, StepType};
use crate::steps::approval::{self, Action};
use crate::steps::{input, sleep, wait_for_event};
use crate::syntax::{Fields, Layout, Report, Tree};

pub static TYPES: &[StepType] = &[
    Dialect::Wait.of_type(sleep::TYPE),
    Dialect::ChatGate.of_type(approval::TYPE),
    Dialect::ApprovalRequest.of_type(approval::TYPE),
    Dialect::AskUser.of_type(input::TYPE),
    Dialect::FormRequest.of_type(input::TYPE),
];

wire_enum! {
    pub enum Dialect {
        ChatGate = "core.chat.approvalGate",
        ApprovalRequest = "core.hitl.approval-request",
        AskUser = "core.hitl.ask-user",
        FormRequest = "core.hitl.form-request",
        Wait = "core.flow.wait",
    }
}

impl Dialect {
    pub(crate) fn of(node: &Tree) -> Option<Self> {
        Self::parse(node.get("typeId")?.as_str()?)
    }

    const fn of_type(self, ours: StepType) -> StepType {
        StepType { outputs: Outputs::Fixed(self.outputs()), ..ours.alias(self.as_str()) }
    }

    /// Whether a rejection or a timeout is an output, and not a failure.
    pub fn reports_refusal(self) -> bool {
        matches!(self, Self::ChatGate | Self::ApprovalRequest)
    }

    const fn outputs(self) -> &'static [&'static str] {
        match self {
            Self::ChatGate => {
                &["decision", "approved", "feedback", "artifact", "decidedBy", "decidedAt", "votes"]
            }
            Self::ApprovalRequest => &["decision", "comment", "decidedBy", "decidedAt", "votes"],
            Self::AskUser => &["answer", "answeredBy", "answeredAt"],
            Self::FormRequest => &["action", "payload", "respondedBy", "respondedAt"],
            Self::Wait => &["resumed", "payload"],
        }
    }

    /// These types take what they ask from their ports. `data` is what our own type would ask.
    pub(crate) fn rewrite_question(
        self,
        data: &mut Value,
        context: &mut StepContext,
    ) -> Result<(), Failure> {
        if self == Self::ChatGate {
            data["artifactData"] = context.run.main_input("artifact", context.budget)?;
            return Ok(());
        }
        let mut ports = context.ports()?;
        let prompt = ports.remove("prompt").map(text_of);
        let Some(prompt) = prompt.filter(|prompt| !prompt.is_empty()) else { return Ok(()) };
        match self {
            Self::ApprovalRequest => {
                data["title"] = prompt.into();
                data["artifactData"] = ports.remove("metadata").unwrap_or_default();
            }
            Self::AskUser | Self::FormRequest => data["questions"][0]["question"] = prompt.into(),
            Self::ChatGate | Self::Wait => {}
        }
        Ok(())
    }

    /// Our own type's outputs, under this one's names.
    pub(crate) fn rewrite_outputs(self, mut ours: Object, now: Timestamp) -> Object {
        let mut take = |name: &str| ours.remove(name).unwrap_or_default();
        let (action, now) = (take("action"), Value::from(now.to_string()));
        let approved = action.as_str().and_then(Action::parse).is_some_and(Action::accepts);
        let values = match self {
            Self::ChatGate => {
                let (feedback, by) = (take("feedback"), take("decided_by"));
                vec![action, approved.into(), feedback, take("value"), by, now, take("votes")]
            }
            Self::ApprovalRequest => {
                let decision = if approved { "approve" } else { "reject" };
                vec![decision.into(), take("feedback"), take("decided_by"), now, take("votes")]
            }
            Self::AskUser => vec![take("value"), take("resolved_by"), now],
            Self::FormRequest => vec!["accept".into(), take("value"), take("resolved_by"), now],
            Self::Wait => vec![true.into(), take("payload")],
        };
        self.outputs().iter().copied().zip(values).collect()
    }
}

/// Whether the node is a `wait_for_event` step, under any name.
pub fn waits_for_an_event(node: &Vertex) -> bool {
    let says = |key, value| node.config(key).is_some_and(|given| given.is(value));
    match Dialect::of(node.tree) {
        Some(dialect) => dialect == Dialect::Wait && says("mode", "webhook"),
        None => says("kind", InterruptKind::ExternalEvent.as_str()),
    }
}

/// Returns the type that does the node's work, and the node's config in that type's keys.
pub fn translate(
    dialect: Dialect,
    node: &Tree,
    config: &Tree,
    report: &Report,
) -> Option<(&'static StepType, Tree)> {
    let read = |keys| Layout::open("this step", keys).read(config, report);
    let name = node.get("name").cloned().unwrap_or_else(|| node.broken());
    let deadline =
        |fields: &Fields| fields.filled("deadlineSeconds").map(|limit| as_millis(limit, report));
    let asking = |fields: &Fields, schema: Option<&Tree>| {
        let questions = input::single_question(&name, schema);
        let members = [("questions", Some(questions)), ("timeoutMs", deadline(fields))];
        (&input::TYPE, config.with_map(members))
    };
    Some(match dialect {
        Dialect::ChatGate => (&approval::TYPE, chat_gate(config, report)?),
        Dialect::ApprovalRequest => {
            let fields = read(&["approvers", "quorum", "deadlineSeconds", "selfApproval"])?;
            let members = [
                ("approversList", fields.filled("approvers").cloned()),
                ("requiredApprovals", fields.filled("quorum").cloned()),
                ("timeoutMs", deadline(&fields)),
                ("selfApproval", fields.get("selfApproval").cloned()),
            ];
            (&approval::TYPE, config.with_map(members))
        }
        Dialect::AskUser => asking(&read(&["deadlineSeconds"])?, None),
        Dialect::FormRequest => {
            let fields = read(&["formSchema", "deadlineSeconds"])?;
            asking(&fields, Some(fields.required("formSchema")?))
        }
        Dialect::Wait => wait(&read(&["mode", "seconds", "timestamp"])?, name, report)?,
    })
}

/// A chat gate's config is that of our own approval, but for the names of two actions.
fn chat_gate(config: &Tree, report: &Report) -> Option<Tree> {
    let action = |verb: &Tree| match verb.as_str() {
        Some("approve") => verb.with_scalar("accept"),
        Some("request-changes") => verb.with_scalar("refine"),
        _ => verb.clone(),
    };
    Some(config.with_map(config.members(report)?.iter().map(|(key, value)| {
        let value = match key.as_str() {
            "actions" => Some(value.with_list(value.one_or_many().iter().map(action))),
            "maxRequestChangesIterations" if value.is(0) => None,
            _ => Some(value.clone()),
        };
        (key.as_str(), value)
    })))
}

fn wait(fields: &Fields, name: Tree, report: &Report) -> Option<(&'static StepType, Tree)> {
    let config = fields.tree;
    Some(match fields.required("mode")?.one_of(&["duration", "until", "webhook"], report)? {
        "duration" => {
            let millis = as_millis(fields.required("seconds")?, report);
            (&sleep::TYPE, config.with_map([("ms", Some(millis))]))
        }
        "until" => {
            let time = fields.required("timestamp")?.clone();
            (&sleep::TYPE, config.with_map([("until", Some(time))]))
        }
        _ => {
            let kind = config.with_scalar(InterruptKind::ExternalEvent.as_str());
            let data = config.with_map([("eventType", Some(name))]);
            (&wait_for_event::TYPE, config.with_map([("kind", Some(kind)), ("data", Some(data))]))
        }
    })
}

fn as_millis(seconds: &Tree, report: &Report) -> Tree {
    match seconds.non_negative("a number of seconds", report) {
        Some(count) => seconds.with_scalar((count * 1000.0).round() as u64),
        None => seconds.broken(),
    }
}
