//! Reads the settings of one step, with what it takes to check them: the workflow's graph, its
//! inputs, and the outputs of its other steps. Step types compile their config through this module.
//!
//! A reader that returns nothing has reported why, or has met a value whose problem was reported
//! earlier. Each reads all that it was given before it gives up, so that every problem is found.

mod expressions;
mod graph;
mod named_reads;
mod node;
mod pattern;
mod reads;
mod schema;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

pub use self::expressions::{ExprContext, SEE_THE_SYNTAX, VisibleSteps};
pub use self::graph::{Graph, Link, NodeIndex, Vertex, complete_node};
pub use self::node::{NodeConfig, charset, millis, time_limit};
pub use self::pattern::{Pattern, Patterns};
pub use self::reads::{ROOTS, RUN_ERROR};
pub use self::schema::Schema;
use crate::syntax::{Form, Report, Tree};

/// What is known of a definition before any of its steps is compiled.
pub struct Checker<'a> {
    pub report: &'a Report,
    pub form: Form,
    pub graph: &'a Graph<'a>,
    /// The names of the workflow's inputs, unless some could not be read.
    pub inputs: Option<BTreeSet<&'a str>>,
    /// One for each node of the graph.
    pub nodes: Vec<NodeOutline<'a>>,
    pub channels: Option<&'a Tree>,
    pub patterns: Patterns,
    pub reads: RefCell<Reads>,
}

/// What other steps' expressions are checked against.
pub struct NodeOutline<'a> {
    /// The names of its outputs, where they are known.
    pub outputs: Option<BTreeSet<&'a str>>,
    /// Those of each iteration, if it is a loop.
    pub iteration_outputs: Option<BTreeSet<&'a str>>,
    pub takes_callbacks: bool,
    /// The index of the refine loop that can send it back.
    pub refinement: Option<usize>,
}

/// Paths into a step's outputs, such as `["body", "id"]`.
pub type OutputPaths = BTreeSet<Vec<String>>;

/// What the expressions that have been checked so far read.
#[derive(Default)]
pub struct Reads {
    pub steps: BTreeMap<NodeIndex, OutputPaths>,
    /// Each begins with the input's name.
    pub inputs: OutputPaths,
    /// By a loop's id, what `previous` or a compensation's `result` reads of its iterations.
    pub iterations: BTreeMap<String, OutputPaths>,
    /// The waits that are named in `callback_url`.
    pub callbacks: BTreeSet<NodeIndex>,
    /// Those of them whose URL is handed out before their refine loop, and so must last through every round.
    pub lasting_callbacks: BTreeSet<NodeIndex>,
    pub vars: BTreeSet<String>,
    /// Those of the node that is being compiled.
    pub secrets: BTreeSet<String>,
}

impl Checker<'_> {
    pub fn schema(&self, tree: &Tree) -> Option<Schema> {
        Schema::compile(tree, &self.patterns, self.report)
    }
}
