//! Checks an OpenWOP definition and builds its plan. Each step's own config is left to its type.

mod cancellation;
mod channels;
mod compensation;
mod concurrency;
mod edge;
mod gates;
mod inline;
mod looping;
mod node;
mod refine;
mod root;
mod sensitive;
mod triggers;

use std::cell::RefCell;
use std::collections::BTreeSet;

use throughline_expr::NOW;

use super::revision_flags::{FAIL_UNHANDLED, KEEP_APART, own_property};
use super::step_types;
use crate::config::{Checker, ExprContext, Graph, NodeOutline, Patterns, Vertex, VisibleSteps};
use crate::packs::{trigger_nodes, waits};
use crate::plan::{Plan, Role};
use crate::steps::api::Outputs;
use crate::syntax::{Form, Report, Tree, every, optional};

pub fn plan(
    definition: &Tree,
    form: Form,
    registered_id: Option<&str>,
    report: &Report,
) -> Option<Plan> {
    // The parts outside the graph.
    let root = root::LAYOUT.read(definition, report)?;
    let id = root.required("id").and_then(|id| root::id(id, registered_id, report));
    root::check_labels(&root, report);
    let timeout = root.required("settings").and_then(|settings| root::timeout(settings, report));
    let outputs = root.required("metadata").and_then(|metadata| root::outputs(metadata, report));
    let declared = root.required("variables").and_then(|variables| variables.list(report));
    let variables = declared.and_then(|declared| root::variables(declared, report));
    let listed = root.required("triggers");

    // The graph, and all else that expressions are checked against.
    let graph = Graph::read(root.required("nodes"), root.required("edges"), form, report)?;
    let inputs = declared.and_then(|declared| {
        let names = declared.iter().map(|variable| variable.get("name")?.as_str());
        names.chain(graph.nodes.iter().flat_map(trigger_nodes::inputs).map(Some)).collect()
    });
    let channels = channels::declared_or_implied(definition, form);
    let mut refinements = refine::refinements(&graph, report);
    let outline = |(index, vertex)| NodeOutline {
        outputs: output_names(vertex),
        iteration_outputs: vertex.is_loop().then(|| own_output_names(vertex)).flatten(),
        takes_callbacks: waits::waits_for_an_event(vertex),
        refinement: refinements
            .iter()
            .position(|refinement| refinement.region.binary_search(&index).is_ok()),
    };
    let checker = &Checker {
        report,
        form,
        graph: &graph,
        inputs,
        nodes: graph.nodes.iter().enumerate().map(outline).collect(),
        channels: channels.as_ref(),
        patterns: Patterns::default(),
        reads: RefCell::default(),
    };

    // Everything that holds expressions.
    let nodes = every((0..graph.nodes.len()).map(|index| node::in_graph(checker, index)));
    let outputs = optional(outputs, |outputs| {
        ExprContext {
            is_shown: true,
            ..checker.exprs(VisibleSteps::Everything, true).seeing(&[NOW])
        }
        .named_templates(outputs)
    });
    let configurable_schema = optional(root.get("configurableSchema"), |tree| checker.schema(tree));
    let policy = definition.get("settings").and_then(|settings| settings.get("compensation"));
    let unwinds_on = optional(policy, |policy| compensation::triggers(policy, report));
    let inline = inline::inline_steps(checker, policy, own_property(definition, "onFailure"));
    let channels = channels::channels(checker);
    let triggers =
        listed.and_then(|listed| triggers::triggers(checker, listed, variables.as_deref()));
    let live = triggers.as_deref().unwrap_or_default();
    triggers::refuse_unintended_triggers(checker, definition, live);
    let disabled = listed
        .zip(triggers.as_deref())
        .map(|(all, live)| triggers::disabled_triggers(checker, all, live));
    let concurrency = optional(own_property(definition, "concurrency"), |limits| {
        concurrency::concurrency(checker, limits)
    });
    let cancel_on = optional(own_property(definition, "cancelOn"), |rules| {
        cancellation::cancel_on(checker, rules)
    });

    // What follows from all the nodes and their expressions together.
    let mut nodes = inline::attach(checker, nodes?, inline?);
    let mut reads = checker.reads.take();
    for node in &mut nodes {
        if let Some(collect) = &mut node.collect {
            collect.read_later.extend(reads.iterations.remove(&node.id).unwrap_or_default());
        }
    }
    refine::check_gates(checker, &mut refinements, &nodes);
    refine::renew_callbacks(&mut refinements, &reads);
    gates::guard_steps_after_gates(checker, &refinements, &mut nodes);
    gates::warn_of_ignored_edits(checker, &nodes, &reads);
    let has_outputs = matches!(outputs, Some(Some(_)));
    let has_flag = |flag| own_property(definition, flag).is_some_and(|flag| flag.is(true));
    Some(Plan {
        id: id?.to_owned(),
        index_by_id: nodes.iter().zip(0..).map(|(node, index)| (node.id.clone(), index)).collect(),
        order: graph.order.clone(),
        on_failure: nodes.iter().position(|node| node.role == Role::OnFailure),
        waits_for_forms: triggers::waits_for_forms(&reads),
        urgent_waits: cancellation::urgent_waits(&graph.order, &nodes),
        sensitive_reads: sensitive::sensitive_reads(&nodes, &refinements, reads.steps, has_outputs),
        races: cancellation::races(checker, &nodes),
        cancel_on: cancel_on?.unwrap_or_default(),
        nodes,
        unwinds_on: unwinds_on?.unwrap_or_default(),
        refinements,
        callbacks: reads.callbacks.into_iter().collect(),
        channels: channels?,
        vars: reads.vars.into_iter().collect(),
        triggers: triggers?,
        disabled_triggers: disabled?,
        concurrency: concurrency?,
        variables: variables?,
        outputs: outputs?,
        keeps_outputs_apart: has_flag(KEEP_APART),
        fails_if_unhandled: has_flag(FAIL_UNHANDLED),
        timeout,
        configurable_schema: configurable_schema?,
        pattern_bytes: checker.patterns.bytes(),
        links: None,
        cipher: None,
    })
}

/// Returns nothing if the names cannot be told, as a script's cannot.
fn output_names<'a>(node: &'a Vertex<'a>) -> Option<BTreeSet<&'a str>> {
    let names: &[&str] = match node.loop_names() {
        ["item", ..] => &["results", "errors"],
        [_, ..] => &["results"],
        [] => return own_output_names(node),
    };
    Some(names.iter().copied().collect())
}

fn own_output_names<'a>(node: &'a Vertex<'a>) -> Option<BTreeSet<&'a str>> {
    match step_types::of_node(node.tree)?.outputs {
        Outputs::Fixed(names) => Some(names.iter().copied().collect()),
        Outputs::OfNode(names) => names(node),
    }
}
