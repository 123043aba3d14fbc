//! What a published wait asks and gives, where that differs from the step which does its work.

use throughline_json::{self as json, Object, Value};
use throughline_protocol::Failure;

use crate::plan::{Action, Dialect};
use crate::run::TaskId;
use crate::run::decision::DecisionBuilder;

impl DecisionBuilder<'_> {
    /// These types take what they ask from their ports.
    pub(crate) fn ask_in_dialect(&mut self, task: TaskId, data: &mut Value) -> Result<(), Failure> {
        let Some(dialect) = self.plan.nodes[task.node].dialect else { return Ok(()) };
        self.in_step(task, |scope, budget| {
            if dialect == Dialect::ChatGate {
                data["artifactData"] = scope.arriving("artifact", budget)?;
                return Ok(());
            }
            let mut ports = scope.ports(budget)?;
            let prompt = ports.remove("prompt").map(|prompt| match prompt {
                Value::String(text) => text.into(),
                other => json::to_text(&other),
            });
            let Some(prompt) = prompt.filter(|prompt| !prompt.is_empty()) else { return Ok(()) };
            match dialect {
                Dialect::ApprovalRequest => {
                    data["title"] = prompt.into();
                    data["artifactData"] = ports.remove("metadata").unwrap_or_default();
                }
                Dialect::AskUser | Dialect::FormRequest => {
                    data["questions"][0]["question"] = prompt.into();
                }
                Dialect::ChatGate | Dialect::Wait => {}
            }
            Ok(())
        })
    }

    /// Whether a rejection or a timeout is an output of the gate, and not its failure.
    pub(crate) fn completes_when_refused(&self, task: TaskId) -> bool {
        let gate = &self.plan.nodes[task.node];
        gate.dialect.is_some_and(Dialect::reports_refusal) && !gate.ties.must_be_accepted
    }

    /// Our outputs as the unit's own type names them.
    pub(crate) fn in_dialect(&self, task: TaskId, mut ours: Object) -> Object {
        let Some(dialect) = self.plan.nodes[task.node].dialect else { return ours };
        let mut take = |name: &str| ours.remove(name).unwrap_or_default();
        let (action, now) = (take("action"), Value::from(self.now.to_string()));
        let approved = action.as_str().and_then(Action::parse).is_some_and(Action::accepts);
        let values = match dialect {
            Dialect::ChatGate => {
                let (feedback, by) = (take("feedback"), take("decided_by"));
                vec![action, approved.into(), feedback, take("value"), by, now, take("votes")]
            }
            Dialect::ApprovalRequest => {
                let decision = if approved { "approve" } else { "reject" };
                vec![decision.into(), take("feedback"), take("decided_by"), now, take("votes")]
            }
            Dialect::AskUser => vec![take("value"), take("resolved_by"), now],
            Dialect::FormRequest => vec!["accept".into(), take("value"), take("resolved_by"), now],
            Dialect::Wait => vec![true.into(), take("payload")],
        };
        let names = dialect.outputs().iter().map(|name| (*name).to_owned());
        names.zip(values).collect()
    }
}
