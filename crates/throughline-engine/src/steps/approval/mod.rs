//! The `approval` step waits until enough people have decided. The run counts their votes.

mod ballot;
mod compile;

use throughline_expr::{Expr, Template};
use throughline_json::{Object, Value, json};
use throughline_protocol::{ErrorCode, Failure, wire_enum};

pub(crate) use self::ballot::Ballot;
pub(super) use self::compile::compile;
pub use self::compile::{Approvers, Quorum};
use super::api::{EffectClass, Key, Outputs, Retries, ShortStep, Shown, StepContext, StepType};
use crate::config::Schema;
use crate::param::{Param, Text};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.approvalGate",
    short_name: Some("approval"),
    description: "Waits for a person's decision",
    keys: &[
        Key::new("title", Key::TEXT),
        Key::new("description", Key::TEXT),
        Key::renamed("value", "artifactData", Key::ANY).about("What is being decided on"),
        Key::new("actions", ACTIONS_SCHEMA),
        Key::config_only("artifactId"),
        Key::config_only("artifactType"),
        Key::renamed("approvers", "approversList", Key::NAMES)
            .about("The names of the API keys that may decide"),
        Key::config_only("approverRefs"),
        Key::renamed("quorum", "requiredApprovals", Key::COUNT),
        Key::renamed("rejection_policy", "rejectionPolicy", "enum: [single-veto, majority]"),
        Key::config_only("onTimeout"),
        Key::renamed("required_if", "requiredIf", "type: [string, boolean]")
            .about("A condition, such as inputs.total > 100"),
        Key::renamed("self_approval", "selfApproval", Key::FLAG)
            .about("Whether whoever started the run may decide"),
        Key::config_only("resumeSchema"),
        Key::NOTIFY,
        Key::short_only("refine", REFINE_SCHEMA)
            .about("Lets the approver send the work back to an earlier step"),
    ],
    outputs: Outputs::Fixed(OUTPUTS),
    effect: EffectClass::Internal,
    retries: Retries::Ignored,
    has_timeout: true,
    settings_shown: Shown::Always,
    expand,
    compile: |node| compile(node, &node.fields),
};

pub(super) const OUTPUTS: &[&str] = &["action", "decided_by", "feedback", "value", "votes"];

const ACTIONS_SCHEMA: &str = "anyOf: [&action {enum: [accept, reject, refine, edit-accept, ask]}, \
    {type: array, items: *action}]";
const REFINE_SCHEMA: &str = "type: object, required: [to], additionalProperties: false, \
    properties: {to: {type: string}, max_rounds: {type: integer, minimum: 1}, \
    on_exhausted: {enum: [withdraw, fail]}}";

#[derive(Debug)]
pub struct Approval {
    pub title: Param<Text>,
    pub description: Option<Param<Text>>,
    /// What is being decided on.
    pub value: Option<Template>,
    pub artifact_id: String,
    pub artifact_type: String,
    pub actions: Vec<Action>,
    /// Key names. Without a list, any key with the scope may decide.
    pub approvers: Option<Param<Approvers>>,
    pub quorum: Param<Quorum>,
    pub rejection_policy: RejectionPolicy,
    /// Whether those who started the run may decide.
    pub allows_self_approval: bool,
    pub required_if: Option<Expr>,
    pub resume_schema: Option<Schema>,
}

wire_enum! {
    pub enum Action {
        Accept = "accept",
        Reject = "reject",
        Refine = "refine",
        EditAccept = "edit-accept",
        Ask = "ask",
    }
}

impl Action {
    pub fn accepts(self) -> bool {
        matches!(self, Self::Accept | Self::EditAccept)
    }
}

wire_enum! {
    #[derive(Default)]
    pub enum RejectionPolicy {
        #[default]
        SingleVeto = "single-veto",
        Majority = "majority",
    }
}

/// How an approval starts.
pub(crate) enum Start {
    /// `required_if` is false, so `value` is accepted without asking anyone.
    NotRequired { value: Value },
    /// An interrupt with this `data` is raised.
    Ask { data: Value },
}

/// The keys that go in `data` when a `core.interrupt` node is an approval. The others stay in its config.
pub(super) fn data_keys() -> Vec<&'static str> {
    TYPE.config_keys().into_iter().take_while(|key| *key != "requiredIf").collect()
}

/// A step that can send work back offers `refine` by default.
fn expand(step: &mut ShortStep) {
    let fields = step.fields;
    if fields.get("actions").is_none() {
        let actions =
            ["accept", "reject"].into_iter().chain(fields.get("refine").map(|_| "refine"));
        let actions = actions.map(|action| fields.tree.with_scalar(action));
        step.config.push(("actions", Some(fields.tree.with_list(actions))));
    }
}

impl Approval {
    /// `barred` names those who may not decide, since they started the run.
    pub(crate) fn start(
        &self,
        barred: &[String],
        context: &mut StepContext,
    ) -> Result<Start, Failure> {
        let value = match &self.value {
            Some(value) => Some(context.render("value", value)?),
            None => context.ports()?.into_values().next(),
        };
        if let Some(required_if) = &self.required_if
            && !context.test("required_if", required_if)?
        {
            return Ok(Start::NotRequired { value: value.unwrap_or_default() });
        }
        let mut data = json!({
            "artifactId": self.artifact_id,
            "artifactType": self.artifact_type,
            "title": context.resolve("title", &self.title)?.0,
            "actions": self.actions,
        });
        if let Some(Text(text)) = context.resolve_optional("description", &self.description)? {
            data["description"] = text.into();
        }
        if let Some(value) = value {
            data["artifactData"] = value;
        }
        let Quorum(quorum) = context.resolve("quorum", &self.quorum)?;
        if quorum > 1 {
            data["requiredApprovals"] = quorum.into();
            data["rejectionPolicy"] = self.rejection_policy.as_str().into();
        }
        if let Some(Approvers(names)) = context.resolve_optional("approvers", &self.approvers)? {
            let eligible = names.iter().filter(|name| !barred.contains(name)).count();
            if eligible < quorum as usize {
                let others = if eligible < names.len() { " who did not start the run" } else { "" };
                let message =
                    format!("a quorum of {quorum} cannot be met by {eligible} approvers{others}");
                return Err(Failure::permanent(ErrorCode::NodeConfigInvalid, "quorum", message));
            }
            data["approversList"] = names.into();
        }
        Ok(Start::Ask { data })
    }
}

pub(crate) fn outputs(
    action: &str,
    by: Option<&str>,
    feedback: Value,
    value: Value,
    votes: Value,
) -> Object {
    OUTPUTS.iter().copied().zip([action.into(), by.into(), feedback, value, votes]).collect()
}
