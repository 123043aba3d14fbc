//! Completes a run whose steps have all settled, and works out its outputs.

use throughline_expr::{Budget, Template};
use throughline_json::{self as json, Object};
use throughline_protocol::Failure;

use crate::plan::NodeIndex;
use crate::run::lifecycle::ending;
use crate::run::log::RunCompleted;
use crate::run::{DecisionBuilder, Phase, Run, RunScope};
use crate::steps::api::expression_failure;

pub(super) fn complete_run(builder: &mut DecisionBuilder) {
    let outputs = builder.evaluate(run_outputs).and_then(|outputs| {
        builder.check_loggable("the run's output", json::storable_object_size(&outputs))?;
        Ok(outputs)
    });
    let (duration_ms, skipped_terminals) = (builder.elapsed_ms(), skipped_terminals(builder.run));
    let completed = match outputs {
        Ok(outputs) => RunCompleted { outputs, duration_ms, skipped_terminals },
        Err(failure) => return ending::fail_run(builder, failure, None),
    };
    if builder.plan.outputs.is_some()
        || builder.run.state.nodes.iter().all(|node| node.shown.is_none())
    {
        return builder.log(completed);
    }
    let outputs =
        default_outputs(builder.run, |node, _| builder.run.state.nodes[node].shown.clone());
    let shown = RunCompleted { outputs, ..completed.clone() };
    builder.log_shown_as(completed.into(), shown.into());
}

fn sinks(run: &Run) -> impl Iterator<Item = (NodeIndex, &Phase)> {
    steps(run).filter(|(node, _)| run.plan.nodes[*node].targets.is_empty())
}

/// The nodes of the graph, in the order of the definition.
fn steps(run: &Run) -> impl Iterator<Item = (NodeIndex, &Phase)> {
    run.state.nodes.iter().map(|node| &node.task.phase).enumerate().take(run.plan.order.len())
}

fn run_outputs(run: &Run, budget: &mut Budget) -> Result<Object, Failure> {
    let Some(declared) = &run.plan.outputs else {
        return Ok(default_outputs(run, |node, outputs| run.placeholder_for(node, outputs)));
    };
    let scope = RunScope::now(run);
    let render = |(name, template): &(String, Template)| {
        let failure = |error| expression_failure(&format!("outputs.{name}"))(error);
        Ok((name.clone(), template.render_output(&scope, budget).map_err(failure)?))
    };
    declared.iter().map(render).collect()
}

/// The outputs of the completed sinks: merged, or under their ids if that would lose one.
fn default_outputs(run: &Run, instead: impl Fn(NodeIndex, &Object) -> Option<Object>) -> Object {
    let completed = Vec::from_iter(sinks(run).filter_map(|(node, phase)| {
        let outputs = phase.outputs()?;
        Some((node, instead(node, outputs).unwrap_or_else(|| outputs.clone())))
    }));
    let merged: Object = completed.iter().flat_map(|(_, outputs)| outputs.clone()).collect();
    let given: usize = completed.iter().map(|(_, outputs)| outputs.len()).sum();
    if merged.len() == given || !run.plan.keeps_outputs_apart {
        return merged;
    }
    let giving = completed.into_iter().filter(|(_, outputs)| !outputs.is_empty());
    giving.map(|(node, outputs)| (run.plan.nodes[node].id.clone(), outputs.into())).collect()
}

/// The ids of all the sinks, if every one was skipped and no step failed.
fn skipped_terminals(run: &Run) -> Option<Vec<String>> {
    let any_failed = steps(run).any(|(_, phase)| matches!(phase, Phase::Failed(_)));
    let all_skipped = sinks(run).all(|(_, phase)| matches!(phase, Phase::Skipped));
    (all_skipped && !any_failed)
        .then(|| sinks(run).map(|(node, _)| run.plan.nodes[node].id.clone()).collect())
}
