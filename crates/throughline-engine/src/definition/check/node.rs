//! A node: its common keys, its ports, and the step types that need little checking.

use std::ops::Bound;

use super::steps::{ai, approval, http, interrupt, joint, script};
use super::{Checker, looping, millis, time_limit};
use crate::config::expressions::{ExprContext, VisibleSteps};
use crate::config::graph::Vertex;
use crate::definition::kinds::{Kind, StepType};
use crate::flow::{NodeLinks, Sensitivity};
use crate::packs::{flow, trigger_nodes, waits};
use crate::param::{Param, Text};
use crate::plan::{Node, NodeIndex, Port, Retry, Sleep, Step};
use crate::syntax::fields::{Fields, Layout, every, optional};
use crate::syntax::tree::Tree;
use crate::syntax::{Form, unsupported};

const NODE: Layout = Layout::closed(
    "a node",
    &[
        "id",
        "typeId",
        "name",
        "position",
        "config",
        "inputs",
        "settings",
        "disabled",
        "outputRole",
        "irreversibleEffect",
        "artifactType",
        "cardType",
        "notes",
        "groupId",
        "compensation",
        "outputSensitivity",
    ],
)
.unsupported(&[("credentialsRef", unsupported::CREDENTIALS), ("agent", unsupported::AGENTS)]);

const SETTINGS: Layout = Layout::open(
    "`settings`",
    &["templates", "when", "forEach", "repeat", "sensitive", "compensate", "notify"],
);
const SLEEP_KEYS: &[&str] = &["ms", "delayMs", "for", "until"];

/// A node whose `config` is being read.
pub struct NodeContext<'a> {
    pub exprs: ExprContext<'a>,
    pub vertex: &'a Vertex<'a>,
    pub config: Fields<'a>,
}

impl NodeContext<'_> {
    /// Whether the node or an edge to it wires this input port.
    pub fn has_port(&self, name: &str) -> bool {
        let mut targets =
            self.vertex.incoming.iter().filter_map(|link| link.fields.get("targetInput"));
        self.vertex.tree.get("inputs").and_then(|ports| ports.get(name)).is_some()
            || targets.any(|port| port.as_str() == Some(name))
    }
}

fn config_keys(kind: Kind) -> Vec<&'static str> {
    match kind {
        Kind::Http => [http::KEYS, &["timeoutMs"]].concat(),
        Kind::Script => [script::KEYS, &["timeoutMs"]].concat(),
        Kind::Ai => [ai::KEYS, &["timeoutMs"]].concat(),
        Kind::Approval => {
            [approval::KEYS, &["requiredIf", "selfApproval", "resumeSchema", "timeoutMs"]].concat()
        }
        Kind::Clarification => {
            [interrupt::CLARIFICATION_KEYS, &["resumeSchema", "timeoutMs"]].concat()
        }
        Kind::Interrupt => vec!["kind", "data", "selfApproval", "resumeSchema", "timeoutMs"],
        Kind::Sleep => [SLEEP_KEYS, &["timeoutMs"]].concat(),
        Kind::Identity => vec!["values"],
        Kind::Write => super::channels::WRITE_KEYS.to_vec(),
        Kind::Publish => vec!["event"],
        Kind::Child => joint::CHILD_KEYS.to_vec(),
        Kind::Fail => vec!["message"],
        Kind::Noop => Vec::new(),
        Kind::Trigger(kind) => trigger_nodes::config_keys(kind).to_vec(),
        Kind::Transform(kind) => flow::keys(kind).to_vec(),
    }
}

impl Checker<'_> {
    pub fn node(&self, index: NodeIndex) -> Option<Node> {
        let refinement = self.refinement_around(index);
        let names: &[_] = if refinement.is_some() { &["history"] } else { &[] };
        let exprs = self.exprs(VisibleSteps::Before(index), false);
        let mut node = self.node_at(&self.graph.nodes[index], exprs, names)?;
        node.ties.refinement = refinement;
        Some(node)
    }

    /// All of the node but its `when` also sees `names`.
    pub fn node_at(
        &self,
        vertex: &Vertex,
        exprs: ExprContext,
        names: &[&'static str],
    ) -> Option<Node> {
        let report = self.report;
        let incoming = every(vertex.incoming.iter().map(|link| self.edge(link)));
        let rule = self.trigger_rule(&vertex.incoming);
        let fields = NODE.read(vertex.tree, report)?;
        self.check_labels(&fields);
        let disabled = fields.flag("disabled");
        let settings = fields.get("settings").and_then(|settings| SETTINGS.read(settings, report));
        let templates = settings.as_ref().is_some_and(|settings| settings.flag("templates"));
        let exprs = ExprContext { templates, node_id: Some(vertex.id.into()), ..exprs };
        let when = settings.as_ref().and_then(|settings| settings.get("when"));
        let when = optional(when, |when| exprs.expression(when));
        let exprs = exprs.seeing(names);
        let looping = settings.as_ref().map_or(Some(None), |settings| exprs.looping(settings));
        if matches!(looping, Some(Some(_))) {
            self.reserve_child_ids(vertex);
        }
        let exprs = exprs.seeing(looping::names(vertex.tree));
        let ports = fields.required("inputs").and_then(|ports| exprs.ports(ports));

        let sensitive = self.sensitivity(vertex);
        let config = fields.required("config");
        let step_type = StepType::read(fields.required("typeId")?, Form::OpenWop, report)?;
        let dialect = waits::of(vertex.tree);
        let (kind, translated) = match dialect {
            Some(dialect) => waits::translate(dialect, vertex.tree, config?, report)?,
            None => (step_type.kind, config?.clone()),
        };
        let keys = config_keys(kind);
        let config = Layout::open("this step", &keys).unsupported(unsupported::APPROVER_SETS);
        let config = config.read(&translated, report)?;
        let setting = |key| config.get(key).filter(|_| keys.contains(&key));
        let timeout = time_limit(setting("timeoutMs"), report);
        let retry = match (setting("retry"), setting("retryOnInvalidJson")) {
            (Some(retry), _) => http::retry(retry, report),
            (None, Some(count)) => ai::retries(count, report),
            (None, None) => Some(Retry::default()),
        };
        let is_shown = match kind {
            Kind::Identity | Kind::Transform(_) => sensitive == Sensitivity::None,
            Kind::Approval | Kind::Clarification | Kind::Interrupt => true,
            kind => matches!(kind, Kind::Write | Kind::Fail | Kind::Publish),
        };
        let collecting = ExprContext { is_shown: sensitive == Sensitivity::None, ..exprs.clone() };
        let collect =
            optional(looping::collect_of(vertex.tree), |tree| collecting.collect(tree, kind));
        let step =
            NodeContext { exprs: ExprContext { is_shown, ..exprs }, vertex, config }.step(kind);
        let sensitive = match (sensitive, &step) {
            // The votes repeat a gate's other outputs.
            (Sensitivity::Outputs(names), Some(Step::Approval(_))) => {
                Sensitivity::Outputs([names, vec!["votes".to_owned()]].concat())
            }
            (sensitive, _) => sensitive,
        };
        Some(Node {
            id: vertex.id.to_owned(),
            type_id: step_type.type_id.to_owned(),
            step: step?,
            dialect,
            ports: ports?,
            incoming: incoming?,
            targets: vertex.targets.clone(),
            rule,
            disabled,
            when: when?,
            retry: retry?,
            timeout,
            looping: looping?,
            collect: collect?,
            sensitive,
            ties: NodeLinks {
                is_irreversible: fields.flag("irreversibleEffect"),
                ..NodeLinks::default()
            },
        })
    }

    /// A node's passes and inline steps are named by its id, a colon and more.
    pub fn reserve_child_ids(&self, vertex: &Vertex) {
        const LONGEST: usize = 100;
        let Some(id) = vertex.tree.get("id") else { return };
        let prefix = format!("{}:", vertex.id);
        let from = (Bound::Included(prefix.as_str()), Bound::Unbounded);
        let next = self.graph.index_by_id.range::<str, _>(from).next();
        if let Some((other, _)) = next.filter(|(other, _)| other.starts_with(&prefix)) {
            let message = format!("the id `{other}` could be taken for a part of this step");
            self.report.error(&id.location, message, "rename one of the two");
        } else if vertex.id.len() > LONGEST {
            let message = format!("the id of this step can have at most {LONGEST} characters");
            self.report.error(&id.location, message, "shorten it");
        }
    }

    /// Checks what describes a node and has no bearing on a run.
    fn check_labels(&self, node: &Fields) {
        const POSITION: Layout = Layout::closed("a position", &["x", "y"]);
        node.required("id");
        node.required("name");
        node.expect_text(&["name", "artifactType", "cardType", "notes", "groupId"]);
        if let Some(role) = node.get("outputRole") {
            role.one_of(&["primary", "secondary"], self.report);
        }
        if let Some(position) =
            node.required("position").and_then(|at| POSITION.read(at, self.report))
        {
            let axes = ["x", "y"].into_iter().filter_map(|axis| position.required(axis));
            for axis in axes.filter(|axis| axis.as_number().is_none()) {
                axis.mistyped::<()>("a number", "write it with no quotes", self.report);
            }
        }
    }
}

impl ExprContext<'_> {
    fn ports(&self, ports: &Tree) -> Option<Vec<(String, Port)>> {
        let ports = ports.members(self.checker.report)?.iter();
        every(ports.map(|(name, port)| Some((name.clone(), self.port(port)?))))
    }

    fn port(&self, tree: &Tree) -> Option<Port> {
        let report = self.checker.report;
        let Some(kind) = tree.get("type") else {
            let hint = r#"wrap a constant as {"type": "static", "value": …}"#;
            return tree.mistyped("a port with a `type`", hint, report);
        };
        let read = |keys| Layout::closed("this port", keys).read(tree, report);
        match kind.one_of(&["static", "variable", "connection", "expression"], report)? {
            "static" => Some(Port::Static(read(&["type", "value"])?.required("value")?.to_value())),
            "variable" => {
                let port = read(&["type", "variableName", "optional"])?;
                let optional = port.flag("optional");
                let name = port.required("variableName")?.label(report)?.to_owned();
                Some(Port::Variable { name, optional })
            }
            "connection" => {
                let port = read(&["type", "nodeId", "outputKey", "optional"])?;
                let optional = port.flag("optional");
                let output = port.required("outputKey").and_then(|key| key.label(report));
                let id = port.required("nodeId")?;
                let node = self.checker.graph.find(id, report)?;
                if self.check_visible(id, node) {
                    self.checker.check_output(port.get("outputKey")?, node, output?);
                }
                Some(Port::Connection { node, output: output?.to_owned(), optional })
            }
            _ => {
                let port = read(&["type", "expression"])?;
                self.expression(port.required("expression")?).map(Port::Expression)
            }
        }
    }
}

impl NodeContext<'_> {
    fn step(&self, kind: Kind) -> Option<Step> {
        let Self { exprs, config, .. } = self;
        match kind {
            Kind::Http => self.http(),
            Kind::Script => self.script(),
            Kind::Ai => self.ai(),
            Kind::Approval => self.approval(config),
            Kind::Clarification => self.clarification(config),
            Kind::Interrupt => self.interrupt(),
            Kind::Sleep => self.sleep().map(Step::Sleep),
            Kind::Identity => {
                let values = optional(config.get("values"), |values| exprs.named_templates(values));
                Some(Step::Identity(values?.unwrap_or_default()))
            }
            Kind::Fail => {
                let message = optional(config.get("message"), |message| exprs.text(message))?;
                Some(Step::Fail(message.unwrap_or(Param::Fixed(Text(String::new())))))
            }
            Kind::Write => self.write(),
            Kind::Publish => self.publish(),
            Kind::Child => self.child(),
            Kind::Noop => Some(Step::Noop),
            Kind::Trigger(kind) => trigger_nodes::step(kind),
            Kind::Transform(kind) => self.transform(kind),
        }
    }

    fn sleep(&self) -> Option<Sleep> {
        let report = self.exprs.checker.report;
        let configured = self.config.at_most_one(SLEEP_KEYS);
        if self.has_port("delayMs") {
            if let Some((key, unused)) = configured {
                let message = format!("`{key}` has no effect, since the `delayMs` port is wired");
                report.warn(&unused.key_location(), message, "keep one of them");
            }
            return Some(Sleep::ForPort);
        }
        match configured {
            Some(("for", span)) => self.exprs.param(span).map(Sleep::For),
            Some(("until", instant)) => self.exprs.param(instant).map(Sleep::Until),
            Some((_, span)) => millis(span, report).map(Param::Fixed).map(Sleep::For),
            None => {
                let hint = "set `ms` in its config, or wire its `delayMs` port";
                report.refuse(&self.config.tree.key_location(), "this delay has no length", hint)
            }
        }
    }
}
