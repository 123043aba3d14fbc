//! Checks that what an expression reads will be there when it runs, and warns where a setting that
//! readers see reads a value which they get only masked.

use std::collections::BTreeSet;
use std::ops::Bound;

use throughline_expr::{CALLBACK_URL, NOW, Read, SECRETS, VARS};
use throughline_json::excerpt;

use super::{Checker, ExprContext, NodeIndex, VisibleSteps};
use crate::syntax::{Form, Shape, Tree, hint_for};

pub const ROOTS: [&str; 6] = ["inputs", "steps", "run", "channels", VARS, CALLBACK_URL];
/// Among a context's names, stands for `run.error` and `run.failed_step`.
pub const RUN_ERROR: &str = "run.error";
const RUN_MEMBERS: [&str; 6] = ["id", "workflow", "tenant", "started_at", "started_by", "tags"];
/// The names that only some expressions see, each with a hint that says which.
const LOCAL_NAMES: &[(&str, &str)] = &[
    ("item", "only the keys of a step with `for_each` see it, and not its `when`"),
    ("index", "only the keys of a step with `for_each` or `repeat` see it, and not its `when`"),
    ("result", "only a loop's `collect` and `compensate` see it, and not the `when` of that"),
    ("link", "only a step's `notify` sees it, and not its `when`"),
    (
        "history",
        "only the steps that an approval's `refine` sends back see it, and not their `when`",
    ),
    ("previous", "only the keys of a step with `repeat` see it, and not its `when`"),
    ("now", "write `now()`"),
    (NOW, "only a step's keys, its `when` and the workflow's `outputs` see it"),
];

impl ExprContext<'_> {
    pub fn check_reads(&self, tree: &Tree, reads: &[Read]) {
        if reads.iter().any(|read| self.is_split_at_a_hyphen(tree, read)) {
            return;
        }
        let report = self.checker.report;
        for read @ Read { root, member, output, .. } in reads {
            match (root.as_str(), member.as_deref()) {
                ("steps", Some(id)) => {
                    if let Some(step) = self.checker.graph.find_named(id, tree, report)
                        && self.check_visible(tree, step)
                    {
                        self.check_exposure(tree, step, output.as_deref());
                        let path = output.iter().chain(&read.path).cloned().collect();
                        self.checker.reads.borrow_mut().steps.entry(step).or_default().insert(path);

                        if let Some(name) = output {
                            self.checker.check_step_member(tree, step, name);
                        }
                    }
                }
                ("steps", None) => {
                    let message = "`steps` is read without naming a step";
                    report.error(&tree.location, message, "name it, as in `steps.order.body`");
                }
                ("inputs", Some(name)) => {
                    self.check_input(tree, name);
                    self.checker.reads.borrow_mut().inputs.insert(read.path.clone());
                }
                ("run", Some(name @ ("error" | "failed_step"))) => {
                    if !self.names.contains(&RUN_ERROR) {
                        let hint =
                            "read it in `on_failure` or `compensate`, or read a step's `error`";
                        report.error(&tree.location, format!("`run` has no `{name}` yet"), hint);
                    }
                }
                ("run", Some(name)) if !RUN_MEMBERS.contains(&name) => {
                    let hint = report.hint_among(name, RUN_MEMBERS.into_iter());
                    report.error(&tree.location, format!("`run` has no `{}`", excerpt(name)), hint);
                }
                ("channels", Some(name)) => _ = self.find_channel(tree, name),
                (CALLBACK_URL, id) => self.check_callback(tree, id),
                ("inputs" | "run" | "channels", _) => {}
                (SECRETS, _) => self.check_secret(tree, read),
                (VARS, _) => self.check_var(tree, read),
                ("link", _) if self.names.contains(&"link") => {
                    self.check_masked_url(tree, "the link")
                }
                (root @ ("previous" | "result"), member) if self.names.contains(&root) => {
                    self.note_iteration_read(read);
                    member.inspect(|name| self.check_iteration_output(tree, root, name));
                }
                (root, _) if self.names.contains(&root) => {}
                (root, _) => self.unknown_root(tree, root),
            }
        }
    }

    fn check_iteration_output(&self, tree: &Tree, root: &str, name: &str) {
        let Checker { graph, nodes, .. } = self.checker;
        let step = match self.visible {
            VisibleSteps::Through(owner) if root == "result" => Some(owner),
            _ => self.node_id.as_deref().and_then(|id| graph.index_by_id.get(id).copied()),
        };
        if let Some(step) = step {
            self.checker.check_among(tree, step, name, &nodes[step].iteration_outputs);
        }
    }

    fn note_iteration_read(&self, read: &Read) {
        let looping = match (read.root.as_str(), self.visible) {
            ("previous", _) => self.node_id.as_deref(),
            ("result", VisibleSteps::Through(owner)) => Some(self.checker.graph.nodes[owner].id),
            _ => None,
        };
        if let Some(id) = looping {
            let iterations = &mut self.checker.reads.borrow_mut().iterations;
            iterations.entry(id.to_owned()).or_default().insert(read.path.clone());
        }
    }

    /// Returns whether `step` is sure to have run before this expression, and reports an error if
    /// not, since the read would be a race.
    pub fn check_visible(&self, tree: &Tree, step: NodeIndex) -> bool {
        let graph = self.checker.graph;
        let reader = match self.visible {
            VisibleSteps::Everything => return true,
            VisibleSteps::Through(node) if node == step => return true,
            VisibleSteps::Before(node) | VisibleSteps::Through(node) => node,
        };
        if graph.may_precede(step, reader) {
            return true;
        }
        let (read, by) = (excerpt(graph.nodes[step].id), excerpt(graph.nodes[reader].id));
        let hint = match self.checker.form {
            _ if step == reader => "a step cannot read its own outputs".to_owned(),
            _ if graph.may_precede(reader, step) => {
                format!("`{read}` runs later; read an earlier step")
            }
            Form::Short => format!("add `{read}` to the `after` of `{by}`"),
            Form::OpenWop => format!("add an edge from `{read}` to `{by}`"),
        };
        let message = format!("step `{read}` is read here, but does not come before `{by}`");
        self.checker.report.error(&tree.location, message, hint);
        false
    }

    /// The declaration of the channel that `tree` names.
    pub fn find_channel(&self, tree: &Tree, name: &str) -> Option<&Tree> {
        let Checker { channels, report, .. } = self.checker;
        if channels.is_some_and(|channels| !matches!(channels.shape, Shape::Map(_))) {
            return None;
        }
        channels.and_then(|channels| channels.get(name)).or_else(|| {
            let meant = report.nearest(name, channels.iter().flat_map(|channels| channels.keys()));
            let hint = hint_for(meant, "declare it under `channels`");
            report.refuse(&tree.location, format!("there is no channel `{}`", excerpt(name)), hint)
        })
    }

    /// OpenWOP lets a run have undeclared inputs, so only the short form must declare what it
    /// reads.
    fn check_input(&self, tree: &Tree, name: &str) {
        let report = self.checker.report;
        let Some(inputs) = self.checker.inputs.as_ref() else { return };
        if self.checker.form == Form::Short && !inputs.contains(name) {
            let meant = report.nearest(name, inputs.iter().copied());
            let hint = hint_for(meant, "declare it under `inputs`");
            report.error(&tree.location, format!("there is no input `{}`", excerpt(name)), hint);
        }
    }

    fn unknown_root(&self, tree: &Tree, root: &str) {
        let report = self.checker.report;
        let name = excerpt(root);
        let hint = if self.checker.inputs.as_ref().is_some_and(|inputs| inputs.contains(root)) {
            format!("did you mean `inputs.{name}`?")
        } else if self.checker.graph.index_by_id.contains_key(root) {
            format!("did you mean `steps.{name}`?")
        } else if let Some((_, hint)) = LOCAL_NAMES.iter().find(|(local, _)| *local == root) {
            (*hint).to_owned()
        } else if let Some(meant) =
            report.nearest(root, ROOTS.into_iter().chain(self.names.iter().copied()))
        {
            format!("did you mean `{meant}`?")
        } else {
            let local = String::from_iter(self.names.iter().map(|name| format!("`{name}`, ")));
            format!(
                "an expression sees {local}`inputs`, `steps`, `vars` and `run`; put text in quotes"
            )
        };
        report.error(&tree.location, format!("an expression cannot see `{name}`"), hint);
    }

    /// `inputs.order-id` parses as a subtraction. Reports that as one mistake, and returns true, so
    /// that its two halves are not checked.
    fn is_split_at_a_hyphen(&self, tree: &Tree, Read { root, member, .. }: &Read) -> bool {
        let Some(member) = member else { return false };
        let start = format!("{member}-");
        let from = (Bound::Included(start.as_str()), Bound::Unbounded);
        let (steps, is_short) = (&self.checker.graph.index_by_id, self.checker.form == Form::Short);
        let next = match (root.as_str(), &self.checker.inputs) {
            ("steps", _) if !steps.contains_key(member.as_str()) => {
                steps.range::<str, _>(from).next().map(|(id, _)| *id)
            }
            ("inputs", Some(inputs)) if is_short && !inputs.contains(member.as_str()) => {
                inputs.range::<str, _>(from).next().copied()
            }
            _ => None,
        };
        let Some(whole) = next.filter(|name| name.starts_with(&start)) else { return false };
        if root == "steps" && is_short {
            // The step's id itself has been refused.
            return true;
        }
        let message =
            format!("an expression reads the hyphen after `{root}.{}` as minus", excerpt(member));
        let hint = format!("write `{root}['{}']`", excerpt(whole));
        self.checker.report.error(&tree.location, message, hint);
        true
    }

    /// Warns if `tree`, which reads `output` of `step` or else all of its outputs, shows a
    /// sensitive value.
    fn check_exposure(&self, tree: &Tree, step: NodeIndex, output: Option<&str>) {
        let vertex = &self.checker.graph.nodes[step];
        let flags = vertex.tree.get("outputSensitivity");
        let is_named = flags.is_some_and(|flags| match output {
            Some(output) => flags.has(output, true),
            None => flags.children().any(|flag| flag.is(true)),
        });
        let is_whole = vertex.setting("sensitive").is_some_and(|all| all.is(true));
        if (is_named || is_whole)
            && !matches!(output, Some("outcome" | "error"))
            && self.is_shown_masked(tree)
        {
            let id = excerpt(vertex.id);
            let message = format!(
                "readers get what this copies of the sensitive step `{id}` masked, and what it computes in clear"
            );
            let hint = "add `| reveal` if they may see the value";
            self.checker.report.warn(&tree.location, message, hint);
        }
    }

    /// Warns if `tree` shows a URL that lets its holder answer the run.
    pub fn check_masked_url(&self, tree: &Tree, what: &str) {
        if self.is_shown_masked(tree) {
            let message = format!("readers and subscribers get {what} masked");
            let hint = "add `| reveal` if any of them may answer";
            self.checker.report.warn(&tree.location, message, hint);
        }
    }

    fn is_shown_masked(&self, tree: &Tree) -> bool {
        let reveals = |text: &str| {
            text.split('|').skip(1).any(|filter| filter.trim_start().starts_with("reveal"))
        };
        self.is_shown && !tree.as_str().is_some_and(reveals)
    }
}

impl Checker<'_> {
    /// Warns if `step` will not have the output `name`, which `tree` reads. Such a read would fail only
    /// once the step has had its effect, and under `default` or in a condition it would never show.
    pub fn check_output(&self, tree: &Tree, step: NodeIndex, name: &str) {
        self.check_among(tree, step, name, &self.nodes[step].outputs);
    }

    fn check_among(
        &self,
        tree: &Tree,
        step: NodeIndex,
        name: &str,
        names: &Option<BTreeSet<&str>>,
    ) {
        if let Some(names) = names.as_ref().filter(|names| !names.contains(name)) {
            let id = excerpt(self.graph.nodes[step].id);
            let message = format!("step `{id}` has no output `{}`", excerpt(name));
            let hint = self.report.hint_among(name, names.iter().copied());
            self.report.warn(&tree.location, message, hint);
        }
    }

    /// In an expression, every step has an `outcome` and may have an `error`.
    fn check_step_member(&self, tree: &Tree, step: NodeIndex, name: &str) {
        if !matches!(name, "outcome" | "error") {
            return self.check_output(tree, step, name);
        }
        let outputs = self.nodes[step].outputs.as_ref();
        if name == "outcome" && outputs.is_some_and(|names| names.contains(name)) {
            let message = "`outcome` reads how the step ended, not its value of that name";
            self.report.warn(&tree.location, message, "rename the value");
        }
    }
}
