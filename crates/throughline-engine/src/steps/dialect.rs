//! What a published wait asks and gives, where that differs from the step which does its work.

use throughline_json::{self as json, Object, Value};
use throughline_protocol::Failure;

use crate::plan::{Action, Dialect};
use crate::run::Unit;
use crate::run::turn::Turn;

impl Turn<'_> {
    /// These types take what they ask from their ports.
    pub(super) fn ask_in_dialect(&mut self, unit: Unit, data: &mut Value) -> Result<(), Failure> {
        let Some(dialect) = self.plan.nodes[unit.node].dialect else { return Ok(()) };
        self.in_step(unit, |scope, budget| {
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

    pub(super) fn reports_refusal(&self, unit: Unit) -> bool {
        self.plan.nodes[unit.node].dialect.is_some_and(Dialect::reports_refusal)
    }

    /// Our outputs as the unit's own type names them.
    pub(super) fn in_dialect(&self, unit: Unit, mut ours: Object) -> Object {
        let Some(dialect) = self.plan.nodes[unit.node].dialect else { return ours };
        let mut take = |name: &str| ours.remove(name).unwrap_or_default();
        let (action, now) = (take("action"), Value::from(self.now.to_string()));
        let approved = action == Action::Accept.as_str() || action == Action::EditAccept.as_str();
        let values = match dialect {
            Dialect::ChatGate => {
                vec![action, approved.into(), take("feedback"), take("value"), take("decided_by")]
            }
            Dialect::ApprovalRequest => {
                let decision = if approved { "approve" } else { "reject" };
                vec![decision.into(), take("feedback"), take("decided_by")]
            }
            Dialect::AskUser => vec![take("value"), take("resolved_by")],
            Dialect::FormRequest => vec!["accept".into(), take("value"), take("resolved_by")],
            Dialect::Wait => vec![true.into(), take("payload")],
        };
        // The types that ask a person end with the time of the answer.
        let names = dialect.outputs().iter().map(|name| (*name).to_owned());
        names.zip(values.into_iter().chain([now])).collect()
    }
}
