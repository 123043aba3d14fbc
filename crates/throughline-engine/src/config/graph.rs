//! The shape of a workflow: its nodes' ids, what its edges join, their order, and who comes
//! before whom.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use throughline_json::excerpt;
use throughline_protocol::{is_identifier, is_name};

use crate::limits::{MAX_EDGES, MAX_NODES};
use crate::syntax::{Fields, Form, Layout, Report, Shape, Tree};

/// A node's position in its definition's `nodes`. Inline steps come after those.
pub type NodeIndex = usize;

const EDGE: Layout = Layout::closed(
    "an edge",
    &[
        "id",
        "sourceNodeId",
        "targetNodeId",
        "sourceOutput",
        "targetInput",
        "triggerRule",
        "condition",
        "label",
        "loopback",
    ],
);

#[derive(Default)]
pub struct Graph<'a> {
    pub nodes: Vec<Vertex<'a>>,
    pub index_by_id: BTreeMap<&'a str, NodeIndex>,
    /// The topological order. It leaves out the nodes in a cycle, and those after one.
    pub order: Vec<NodeIndex>,
    /// The edges that lead back, each with its target. They are no part of the order.
    pub loopbacks: Vec<(NodeIndex, Link<'a>)>,
    /// Some node's id could not be read, so a name that matches none may still be right.
    has_unreadable_id: bool,
}

pub struct Vertex<'a> {
    pub tree: &'a Tree,
    pub id: &'a str,
    pub incoming: Vec<Link<'a>>,
    pub targets: Vec<NodeIndex>,
    /// `None` if an error in the graph leaves them unknown.
    ancestors: Option<NodeSet>,
}

impl<'a> Vertex<'a> {
    /// A node that no edge reaches or leaves.
    pub fn detached(tree: &'a Tree, id: &'a str) -> Self {
        let ancestors = Some(NodeSet::default());
        Self { tree, id, incoming: Vec::new(), targets: Vec::new(), ancestors }
    }

    pub fn config(&self, key: &str) -> Option<&'a Tree> {
        self.tree.get("config")?.get(key)
    }

    pub fn setting(&self, key: &str) -> Option<&'a Tree> {
        self.tree.get("settings")?.get(key)
    }

    /// The names that the node's expressions see because it is a loop.
    pub fn loop_names(&self) -> &'static [&'static str] {
        match (self.setting("forEach").is_some(), self.setting("repeat").is_some()) {
            (true, true) => &["item", "previous", "index"],
            (true, false) => &["item", "index"],
            (false, true) => &["previous", "index"],
            (false, false) => &[],
        }
    }

    pub fn is_loop(&self) -> bool {
        !self.loop_names().is_empty()
    }
}

/// Adds the keys that a node must have and its author may leave out: those of `implied`, a position,
/// and an empty config and inputs.
pub fn complete_node(node: &Tree, implied: &[(&str, Tree)]) -> Tree {
    let origin = node.with_map(["x", "y"].map(|axis| (axis, Some(node.with_scalar(0)))));
    let empty =
        [("position", origin), ("config", node.with_map([])), ("inputs", node.with_map([]))];
    let missing = implied.iter().chain(&empty).filter(|(key, _)| node.get(key).is_none());
    let missing = missing.map(|(key, value)| ((*key).to_owned(), value.clone()));
    node.with(Shape::Map(node.entries().iter().cloned().chain(missing).collect()))
}

/// An edge, as its target sees it.
pub struct Link<'a> {
    pub source: NodeIndex,
    pub fields: Fields<'a>,
}

impl Link<'_> {
    /// The input port that the edge carries a value to, if it carries one.
    pub fn target_port(&self) -> Option<&str> {
        match self.fields.get("targetInput") {
            Some(port) => port.as_str(),
            None => self.fields.get("sourceOutput").map(|_| "input"),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct NodeSet([u64; MAX_NODES.div_ceil(64)]);

impl NodeSet {
    fn contains(&self, node: NodeIndex) -> bool {
        self.0[node / 64] & 1 << (node % 64) != 0
    }

    fn with(mut self, node: NodeIndex) -> Self {
        self.0[node / 64] |= 1 << (node % 64);
        self
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl<'a> Graph<'a> {
    /// Returns `None` only for a graph past the limits. Any other is read as far as it can be.
    pub fn read(
        nodes: Option<&'a Tree>,
        edges: Option<&'a Tree>,
        form: Form,
        report: &'a Report,
    ) -> Option<Self> {
        let node_list = nodes.and_then(|nodes| nodes.list(report));
        let edge_list = edges.and_then(|edges| edges.list(report));
        for (list, most, what) in [(node_list, MAX_NODES, "steps"), (edge_list, MAX_EDGES, "edges")]
        {
            if let Some(excess) = list.and_then(|list| list.get(most)) {
                let message = format!("a workflow has at most {most} {what}");
                let hint = "split it into several workflows";
                return report.refuse(&excess.key_location(), message, hint);
            }
        }
        if let (Some(nodes), Some([])) = (nodes, node_list) {
            report.error(&nodes.location, "a workflow needs at least one step", "add a step");
        }
        let mut graph = Self { has_unreadable_id: node_list.is_none(), ..Self::default() };
        for node in node_list.into_iter().flatten() {
            graph.add_node(node, form, report);
        }
        let mut edges_are_known = edge_list.is_some();
        for edge in edge_list.into_iter().flatten() {
            edges_are_known &= graph.add_edge(edge, report).is_some();
        }
        if !edges_are_known {
            graph.nodes.iter_mut().for_each(|node| node.ancestors = None);
        }
        graph.sort();
        graph.report_cycles(report);
        Some(graph)
    }

    fn add_node(&mut self, tree: &'a Tree, form: Form, report: &Report) {
        let id = tree.get("id").and_then(|id| Some((id.text(report)?, &id.location)));
        match id {
            None => self.has_unreadable_id = true,
            Some((id, location)) if self.index_by_id.contains_key(id) => {
                let message = format!("two nodes have the id `{}`", excerpt(id));
                report.error(location, message, "rename one");
            }
            Some((id, location)) => {
                if let Some((message, hint)) = id_error(id, form) {
                    report.error(location, message, hint);
                }
                self.index_by_id.insert(id, self.nodes.len());
            }
        }
        self.nodes.push(Vertex::detached(tree, id.map_or("", |(id, _)| id)));
    }

    /// Returns `None` if the edge's target cannot be told.
    fn add_edge(&mut self, tree: &'a Tree, report: &'a Report) -> Option<()> {
        let fields = EDGE.read(tree, report)?;
        fields.required("id");
        fields.expect_text(&["id", "label"]);
        let [source, target] = ["sourceNodeId", "targetNodeId"]
            .map(|end| fields.required(end).and_then(|id| self.find(id, report)));
        let target = target?;
        match source {
            Some(source) if tree.get("loopback").is_some() => {
                self.loopbacks.push((target, Link { source, fields }));
            }
            Some(source) => {
                self.nodes[source].targets.push(target);
                self.nodes[target].incoming.push(Link { source, fields });
            }
            None => self.nodes[target].ancestors = None,
        }
        Some(())
    }

    /// The node that `id` names.
    pub fn find(&self, id: &Tree, report: &Report) -> Option<NodeIndex> {
        self.find_named(id.text(report)?, id, report)
    }

    pub fn find_named(&self, id: &str, at: &Tree, report: &Report) -> Option<NodeIndex> {
        let found = self.index_by_id.get(id).copied();
        if found.is_none() && !self.has_unreadable_id {
            let hint = report.hint_among(id, self.index_by_id.keys().copied());
            report.error(&at.location, format!("there is no step `{}`", excerpt(id)), hint);
        }
        found
    }

    /// False only if `earlier` is known not to be among the ancestors of `node`.
    pub fn may_precede(&self, earlier: NodeIndex, node: NodeIndex) -> bool {
        self.nodes[node].ancestors.is_none_or(|ancestors| ancestors.contains(earlier))
    }

    /// Whether every node's ancestors are known.
    pub fn is_valid(&self) -> bool {
        self.nodes.iter().all(|node| node.ancestors.is_some())
    }

    /// Orders the nodes, and hands each one's ancestors on to its targets.
    fn sort(&mut self) {
        let mut waiting: Vec<_> = self.nodes.iter().map(|node| node.incoming.len()).collect();
        let mut ready: BinaryHeap<_> =
            (0..waiting.len()).filter(|node| waiting[*node] == 0).map(Reverse).collect();
        while let Some(Reverse(node)) = ready.pop() {
            self.order.push(node);
            let inherited = self.nodes[node].ancestors.map(|ancestors| ancestors.with(node));
            let mut targets = std::mem::take(&mut self.nodes[node].targets);
            for &target in &targets {
                let ancestors = &mut self.nodes[target].ancestors;
                *ancestors = ancestors.zip(inherited).map(|(own, inherited)| own.union(inherited));
                waiting[target] -= 1;
                if waiting[target] == 0 {
                    ready.push(Reverse(target));
                }
            }
            targets.sort_unstable();
            targets.dedup();
            self.nodes[node].targets = targets;
        }
        for (node, _) in self.nodes.iter_mut().zip(waiting).filter(|(_, waiting)| *waiting > 0) {
            node.ancestors = None;
        }
    }

    /// Reports cycles, by a depth-first search against the edges. Cycles that share a node are
    /// reported as one.
    fn report_cycles(&self, report: &Report) {
        let mut visited = vec![false; self.nodes.len()];
        self.order.iter().for_each(|node| visited[*node] = true);
        let mut depth_on_trail = vec![None; self.nodes.len()];
        let mut reported = NodeSet::default();
        for start in 0..self.nodes.len() {
            if std::mem::replace(&mut visited[start], true) {
                continue;
            }
            // Each node on the way, with how many of its edges have been followed.
            let mut trail = vec![(start, 0)];
            depth_on_trail[start] = Some(0);
            while let Some((node, followed)) = trail.last_mut() {
                let Some(link) = self.nodes[*node].incoming.get(*followed) else {
                    depth_on_trail[*node] = None;
                    trail.pop();
                    continue;
                };
                *followed += 1;
                if let Some(depth) = depth_on_trail[link.source] {
                    let members = || trail[depth..].iter().rev().map(|(node, _)| *node);
                    if !members().any(|node| reported.contains(node)) {
                        reported = members().fold(reported, NodeSet::with);
                        self.report_cycle(link, members(), report);
                    }
                } else if !std::mem::replace(&mut visited[link.source], true) {
                    depth_on_trail[link.source] = Some(trail.len());
                    trail.push((link.source, 0));
                }
            }
        }
    }

    fn report_cycle(&self, link: &Link, members: impl Iterator<Item = NodeIndex>, report: &Report) {
        const MOST_NAMED: usize = 12;
        let way = std::iter::once(link.source).chain(members);
        let mut names: Vec<_> = way.map(|node| excerpt(self.nodes[node].id)).collect();
        if names.len() > MOST_NAMED {
            names.splice(MOST_NAMED - 2..names.len() - 1, ["…".to_owned()]);
        }
        let message = format!("these steps wait for each other in a loop: {}", names.join(" → "));
        report.error(&link.fields.tree.location, message, "remove one of these dependencies");
    }
}

/// The message and the hint for an invalid id. In the short form an id must also be a valid name in
/// an expression.
fn id_error(id: &str, form: Form) -> Option<(String, String)> {
    let underscored = id.replace('-', "_");
    let hint = match form {
        Form::OpenWop if is_name(id) => return None,
        Form::OpenWop => "use up to 128 letters, digits and `._~:-`",
        Form::Short if is_identifier(id) => return None,
        Form::Short if is_identifier(&underscored) => {
            let message =
                format!("the step id `{id}` has a hyphen, which an expression reads as minus");
            return Some((message, format!("rename it to `{underscored}`")));
        }
        Form::Short => "use up to 128 letters, digits and `_`, and do not start with a digit",
    };
    Some((format!("`{}` cannot be a step's id", excerpt(id)), hint.to_owned()))
}
