//! Arms the entries of a workflow's `cancel_on`, each once the steps that it reads have settled.

use throughline_protocol::Failure;

use super::Watcher;
use crate::plan::CancelRule;
use crate::run::{DecisionBuilder, Run, RunScope};
use crate::steps::api::expression_failure;

/// Arms the rules that can be, and again those whose steps have been through another round. A rule
/// that cannot be computed is an error, unless one of its steps did not complete.
pub(crate) fn arm_rules(builder: &mut DecisionBuilder) -> Result<(), Failure> {
    if builder.plan.cancel_on.is_empty() {
        return Ok(());
    }
    for (index, rule) in builder.plan.clone().cancel_on.iter().enumerate() {
        if !needs_arming(builder.run, index, rule) {
            continue;
        }
        let settings = builder.evaluate(|run, budget| {
            rule.settings
                .render(&RunScope::now(run), budget)
                .map_err(expression_failure("cancel_on"))
        });
        let watching = settings.and_then(|settings| {
            let settings = ["source", "event", "correlation"].map(|key| &settings[key]);
            super::watching(builder, settings, Some(index))
        });
        let has_outputs = |step: &usize| builder.run.phase(*step).outputs().is_some();
        match watching {
            Ok(watching) => builder.log(watching),
            Err(failure) if rule.steps_read.iter().all(has_outputs) => return Err(failure),
            Err(_) => {}
        }
    }
    Ok(())
}

fn needs_arming(run: &Run, index: usize, rule: &CancelRule) -> bool {
    let Some(watches) = &run.state.watches else { return false };
    let armed_at = watches.armed.get(&Watcher::Rule(index)).and_then(|armed| armed.at);
    let mut steps = rule.steps_read.iter().map(|step| &run.state.nodes[*step]);
    steps.clone().all(|step| step.task.phase.is_settled())
        && armed_at.is_none_or(|at| steps.any(|step| step.settled_sequence >= at))
}
