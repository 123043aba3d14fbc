//! Checks an OpenWOP definition and builds its plan.
//!
//! A reader that gives nothing has reported why, or met a value whose problem was reported
//! earlier. Each part reads all that it holds before it gives up, so that every problem is found.

pub mod channels;
pub mod compensation;
pub mod concurrency;
pub mod edge;
pub mod gates;
pub mod inline;
pub mod looping;
pub mod node;
pub mod outputs;
pub mod refine;
pub mod root;
pub mod sensitive;
pub mod steps;
pub mod triggers;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use throughline_expr::Template;

use super::revision_flags::{FAIL_UNHANDLED, KEEP_APART};
use crate::config::expressions::{ExprContext, VisibleSteps};
use crate::config::graph::Graph;
use crate::config::pattern::Patterns;
use crate::config::schema;
use crate::flow::{Flow, Refinement, Role};
use crate::packs::trigger_nodes;
use crate::plan::{NodeIndex, Plan, Schema};
use crate::syntax::Form;
use crate::syntax::fields::{every, optional};
use crate::syntax::report::Report;
use crate::syntax::tree::Tree;

/// Our member of `metadata.customProperties`, for what a definition has no other place for.
pub const OWN_PROPERTIES: &str = "throughline";

/// What the parts of one definition are checked against.
pub struct Checker<'a> {
    pub report: &'a Report,
    pub form: Form,
    pub graph: &'a Graph<'a>,
    /// The names of the variables, unless some could not be read.
    pub inputs: Option<BTreeSet<&'a str>>,
    /// The names of each node's outputs, where they are known.
    pub outputs: Vec<Option<BTreeSet<&'a str>>>,
    pub patterns: Patterns,
    pub channels: Option<&'a Tree>,
    pub refinements: Vec<Refinement>,
    /// The waits that have been named in `callback_url` so far.
    pub callbacks: RefCell<BTreeSet<NodeIndex>>,
    /// Those of them whose URL must last through every round.
    pub lasting_callbacks: RefCell<BTreeSet<NodeIndex>>,
    /// The steps whose `value`, or all of whose outputs, some expression reads.
    pub read_values: RefCell<BTreeSet<NodeIndex>>,
    /// By step, the paths by which its outputs are read.
    pub step_reads: RefCell<BTreeMap<NodeIndex, BTreeSet<Vec<String>>>>,
    /// The vars that have been read so far.
    pub vars: RefCell<BTreeSet<String>>,
    /// By a loop's id, the paths by which its passes' outputs are read later.
    pub iteration_reads: RefCell<BTreeMap<String, BTreeSet<Vec<String>>>>,
}

pub fn plan(
    definition: &Tree,
    form: Form,
    registered_id: Option<&str>,
    report: &Report,
) -> Option<Plan> {
    let root = root::LAYOUT.read(definition, report)?;
    let id = root.required("id").and_then(|id| root::id(id, registered_id, report));
    root::check_labels(&root, report);
    let timeout = root.required("settings").and_then(|settings| root::timeout(settings, report));
    let outputs = root.required("metadata").and_then(|metadata| root::outputs(metadata, report));
    let declared = root.required("variables").and_then(|variables| variables.list(report));
    let variables = declared.and_then(|declared| root::variables(declared, report));
    let listed = root.required("triggers");

    let graph = Graph::read(root.required("nodes"), root.required("edges"), form, report)?;
    let inputs = declared.and_then(|declared| {
        let names = declared.iter().map(|variable| variable.get("name")?.as_str());
        names.chain(graph.nodes.iter().flat_map(trigger_nodes::inputs).map(Some)).collect()
    });
    let channels = channels::declared_or_implied(definition, form);
    let mut checker = Checker {
        report,
        form,
        graph: &graph,
        inputs,
        outputs: graph.nodes.iter().map(outputs::names).collect(),
        patterns: Patterns::default(),
        channels: channels.as_ref(),
        refinements: refine::refinements(&graph, report),
        callbacks: RefCell::default(),
        lasting_callbacks: RefCell::default(),
        read_values: RefCell::default(),
        vars: RefCell::default(),
        step_reads: RefCell::default(),
        iteration_reads: RefCell::default(),
    };
    let nodes = every((0..graph.nodes.len()).map(|index| checker.node(index)));
    let outputs = optional(outputs, |outputs| checker.outputs(outputs));
    let configurable_schema = optional(root.get("configurableSchema"), |tree| checker.schema(tree));
    let policy = definition.get("settings").and_then(|settings| settings.get("compensation"));
    let unwinds_on = optional(policy, |policy| compensation::triggers(policy, report));
    let inline = checker.inline_steps(policy, root::own_property(definition, "onFailure"));
    let channels = checker.channels();
    let triggers = listed.and_then(|listed| checker.triggers(listed, variables.as_deref()));
    checker.refuse_unintended_triggers(definition, triggers.as_deref().unwrap_or_default());
    let disabled =
        listed.zip(triggers.as_deref()).map(|(all, live)| checker.disabled_triggers(all, live));
    let limits = root::own_property(definition, "concurrency");
    let concurrency = optional(limits, |limits| checker.concurrency(limits));
    let mut nodes = checker.attach(nodes?, inline?);
    for node in &mut nodes {
        if let Some(collect) = &mut node.collect {
            collect
                .read_later
                .extend(checker.iteration_reads.get_mut().remove(&node.id).unwrap_or_default());
        }
    }
    checker.check_gates(&nodes);
    checker.guard_steps_after_gates(&mut nodes);
    checker.warn_of_ignored_edits(&nodes);
    checker.renew_callbacks();
    let sensitive_reads = checker.sensitive_reads(&nodes, matches!(outputs, Some(Some(_))));
    let flow = Flow {
        sensitive_reads,
        on_failure: nodes.iter().position(|node| node.ties.role == Role::OnFailure),
        unwinds_on: unwinds_on?.unwrap_or_default(),
        refinements: checker.refinements,
        callbacks: checker.callbacks.take().into_iter().collect(),
        channels: channels?,
        links: None,
        cipher: None,
        vars: checker.vars.take().into_iter().collect(),
    };
    let is_marked = |mark| root::own_property(definition, mark).is_some_and(|flag| flag.is(true));
    Some(Plan {
        id: id?.to_owned(),
        index_by_id: nodes.iter().zip(0..).map(|(node, index)| (node.id.clone(), index)).collect(),
        nodes,
        order: graph.order.clone(),
        flow,
        triggers: triggers?,
        disabled_triggers: disabled?,
        concurrency: concurrency?,
        variables: variables?,
        outputs: outputs?,
        keeps_outputs_apart: is_marked(KEEP_APART),
        fails_if_unhandled: is_marked(FAIL_UNHANDLED),
        timeout,
        configurable_schema: configurable_schema?,
        pattern_bytes: checker.patterns.bytes(),
    })
}

impl Checker<'_> {
    fn outputs(&self, outputs: &Tree) -> Option<Vec<(String, Template)>> {
        ExprContext { is_shown: true, ..self.exprs(VisibleSteps::Everything, true) }
            .named_templates(outputs)
    }

    pub fn schema(&self, tree: &Tree) -> Option<Schema> {
        schema::compile(tree, &self.patterns, self.report)
    }
}

/// A span that OpenWOP writes as a number of milliseconds.
fn millis(tree: &Tree, report: &Report) -> Option<Duration> {
    let hint = "write a number from 0 up, with no unit and no quotes";
    let millis = tree.as_number().filter(|millis| *millis >= 0.0);
    let millis = millis.or_else(|| tree.mistyped("a number of milliseconds", hint, report))?;
    Some(Duration::from_millis(millis.ceil() as u64))
}

/// A time limit, where 0 means none.
fn time_limit(tree: Option<&Tree>, report: &Report) -> Option<Duration> {
    millis(tree?, report).filter(|limit| !limit.is_zero())
}
