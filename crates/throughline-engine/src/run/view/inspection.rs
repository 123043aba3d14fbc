//! A run folded from only what readers may see, from which the console shows each step's inputs.
//!
//! The log does not hold a step's inputs, so they are evaluated again. This fold leaves out sealed
//! parts and private outputs, so no expression can reveal them.

use std::sync::Arc;

use throughline_expr::{Budget, Template};
use throughline_json::{Object, Str, Value};
use throughline_protocol::{RunId, Timestamp};

use crate::plan::{NodeIndex, Plan, Port};
use crate::run::log::{PrivateOutputs, UnreadableRecord};
use crate::run::{Run, RunScope, TaskId};
use crate::steps::api::RunView;

/// An expression that reads anything else, such as a secret, a link or a loop's item, is shown as
/// it was written.
const OPEN_NAMES: [&str; 6] = ["inputs", "steps", "run", "channels", "history", "vars"];

/// A run whose state is masked, and which therefore must make no decision.
pub struct Inspection(Run);

impl Inspection {
    pub fn empty(id: RunId, plan: Arc<Plan>) -> Self {
        Self(Run::empty(id, plan))
    }

    /// As [`Run::fold`], without the sealed part.
    pub fn fold(
        &mut self,
        kind: &str,
        node_id: &str,
        payload: Str,
        time: Timestamp,
    ) -> Result<(), UnreadableRecord> {
        if kind == PrivateOutputs::KIND {
            Ok(())
        } else {
            self.0.fold(kind, node_id, payload, None, time)
        }
    }

    pub fn run(&self) -> &Run {
        &self.0
    }

    /// The `config` of the node's `definition`, with its expressions filled in as of its start, and
    /// then its ports. Nothing for a sensitive step.
    pub fn inputs(&self, index: NodeIndex, definition: &Value) -> Option<Object> {
        let mut config = definition["config"].as_object().cloned().unwrap_or_default();
        let plan = &self.0.plan;
        let node = plan.nodes.get(index).filter(|node| !node.is_sensitive())?;
        if self.0.state.nodes[index].task.starts == 0 {
            return Some(config);
        }
        let (scope, budget) =
            (RunScope::of_task(&self.0, TaskId::step(index)), &mut Budget::for_step());
        for (name, setting) in config.iter_mut() {
            let is_literal =
                node.step_type.keys.iter().any(|key| key.is_literal && key.config == Some(name));
            if definition["settings"]["templates"] == true && !is_literal {
                fill_in(setting, &scope, budget);
            }
        }
        let may_hold_a_callback_url = !plan.callbacks.is_empty()
            && node.ports.iter().any(|(_, port)| matches!(port, Port::Expression(_)));
        if !may_hold_a_callback_url {
            config.extend(scope.ports(budget).unwrap_or_default());
        }
        Some(config)
    }
}

fn fill_in(setting: &mut Value, scope: &RunScope, budget: &mut Budget) {
    match setting {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, scope, budget)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| fill_in(member, scope, budget))
        }
        Value::String(text) => {
            let is_open = |template: &Template| {
                template.reads().iter().all(|read| OPEN_NAMES.contains(&read.root.as_str()))
            };
            let template = Template::parse(text).ok().filter(is_open);
            if let Some(value) = template.and_then(|template| template.render(scope, budget).ok()) {
                *setting = value;
            }
        }
        _ => {}
    }
}
