//! Checks what every node has: its labels, its ports, its retry policy and its settings.

use std::ops::Bound;

use throughline_expr::NOW;

use super::{edge, looping, sensitive};
use crate::config::{Checker, ExprContext, NodeConfig, Vertex, VisibleSteps, millis, time_limit};
use crate::definition::step_types;
use crate::packs::waits::{self, Dialect};
use crate::plan::{Node, NodeIndex, Port, Retry, Role, Sensitivity};
use crate::steps::api::Shown;
use crate::steps::{Step, wait_for_event};
use crate::syntax::{Fields, Form, Layout, Report, Tree, every, optional, unsupported};

/// The most attempts that `retry` may allow. Each adds to the run's log.
const MAX_ATTEMPTS: u32 = 1_000;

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
    &[
        "templates",
        "when",
        "forEach",
        "repeat",
        "sensitive",
        "compensate",
        "notify",
        "cancelOthers",
    ],
);
pub fn in_graph(checker: &Checker, index: NodeIndex) -> Option<Node> {
    let refinement = checker.nodes[index].refinement;
    let names: &[_] = if refinement.is_some() { &["history"] } else { &[] };
    let exprs = checker.exprs(VisibleSteps::Before(index), false);
    Some(Node { refinement, ..node(&checker.graph.nodes[index], exprs, names)? })
}

/// Checks a node and builds it. All its expressions but its `when` also see `names`.
pub fn node(vertex: &Vertex, exprs: ExprContext, names: &[&'static str]) -> Option<Node> {
    let (checker, report) = (exprs.checker, exprs.checker.report);
    let incoming = every(vertex.incoming.iter().map(|link| edge::edge(checker, link)));
    let rule = edge::trigger_rule(checker, &vertex.incoming);
    let fields = NODE.read(vertex.tree, report)?;
    check_labels(checker, &fields);
    let disabled = fields.flag("disabled");
    let settings = fields.get("settings").and_then(|settings| SETTINGS.read(settings, report));
    let templates = settings.as_ref().is_some_and(|settings| settings.flag("templates"));
    let exprs = ExprContext { templates, node_id: Some(vertex.id.into()), ..exprs.seeing(&[NOW]) };
    let when = settings.as_ref().and_then(|settings| settings.get("when"));
    let when = optional(when, |when| exprs.expression(when));
    let exprs = exprs.seeing(names);
    let looping =
        settings.as_ref().map_or(Some(None), |settings| looping::looping(&exprs, settings));
    if matches!(looping, Some(Some(_))) {
        reserve_child_ids(checker, vertex);
    }
    let exprs = exprs.seeing(vertex.loop_names());
    let ports = fields.required("inputs").and_then(|tree| ports(&exprs, tree));

    let sensitive = sensitive::sensitivity(vertex, report);
    let config = fields.required("config");
    let step_type = step_types::read(fields.required("typeId")?, Form::OpenWop, report)?;
    let dialect = Dialect::of(vertex.tree);
    let (own_type, config) = match dialect {
        Some(dialect) => waits::translate(dialect, vertex.tree, config?, report)?,
        None => (step_type, config?.clone()),
    };
    let keys = own_type.config_keys();
    let config = Layout::open("this step", &keys)
        .unsupported(unsupported::APPROVER_SETS)
        .read(&config, report)?;
    let setting = |key| config.get(key).filter(|_| keys.contains(&key));
    let timeout = time_limit(setting("timeoutMs"), report);
    let retry = match (setting("retry"), setting("retryOnInvalidJson")) {
        (Some(policy), _) => retry_policy(policy, report),
        // OpenWOP counts the attempts after the first.
        (None, Some(count)) => count
            .count(0..=100, report)
            .map(|more| Retry { attempts: Some(more + 1), ..Retry::default() }),
        (None, None) => Some(Retry::default()),
    };
    let shows_outputs = sensitive == Sensitivity::None;
    let collecting = ExprContext { is_shown: shows_outputs, ..exprs.clone() };
    let collect =
        optional(looping::collect_of(vertex), |tree| looping::collect(&collecting, tree, own_type));
    let is_shown = match own_type.settings_shown {
        Shown::Never => false,
        Shown::AsOutputs => shows_outputs,
        Shown::Always => true,
    };
    let exprs = ExprContext { is_shown, ..exprs };
    let source = setting(wait_for_event::SOURCE_KEY);
    let event_source = optional(source, |tree| wait_for_event::source(&exprs, tree));
    let step = (own_type.compile)(&NodeConfig { fields: config, exprs, vertex, report });
    let secrets = std::mem::take(&mut checker.reads.borrow_mut().secrets);
    let sensitive = match (sensitive, &step) {
        // `votes` repeats a gate's other outputs, so it is sensitive if any of them is.
        (Sensitivity::Outputs(names), Some(Step::Approval(_))) => {
            Sensitivity::Outputs([names, vec!["votes".to_owned()]].concat())
        }
        (sensitive, _) => sensitive,
    };
    Some(Node {
        id: vertex.id.to_owned(),
        step_type,
        step: step?,
        dialect,
        event_source: event_source?,
        secrets: secrets.into_iter().collect(),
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
        role: Role::Step,
        compensation: None,
        notification: None,
        is_irreversible: fields.flag("irreversibleEffect"),
        must_be_accepted: false,
        refinement: None,
    })
}

/// A node's children and inline steps get ids of the form `ID:SUFFIX`. Refuses an id that is too
/// long for that, or for which another node has such an id.
pub fn reserve_child_ids(checker: &Checker, vertex: &Vertex) {
    const LONGEST: usize = 100;
    let Some(id) = vertex.tree.get("id") else { return };
    let prefix = format!("{}:", vertex.id);
    let from = (Bound::Included(prefix.as_str()), Bound::Unbounded);
    let next = checker.graph.index_by_id.range::<str, _>(from).next();
    if let Some((other, _)) = next.filter(|(other, _)| other.starts_with(&prefix)) {
        let message = format!("the id `{other}` could be taken for a part of this step");
        checker.report.error(&id.location, message, "rename one of the two");
    } else if vertex.id.len() > LONGEST {
        let message = format!("the id of this step can have at most {LONGEST} characters");
        checker.report.error(&id.location, message, "shorten it");
    }
}

fn retry_policy(tree: &Tree, report: &Report) -> Option<Retry> {
    const RETRY: Layout =
        Layout::open("`retry`", &["maxAttempts", "initialDelayMs", "maxDelayMs", "factor"]);
    let fields = RETRY.read(tree, report)?;
    let attempts =
        fields.get("maxAttempts").and_then(|count| count.count(1..=MAX_ATTEMPTS, report));
    let factor = fields.get("factor").and_then(|factor| factor.number(1.0..=100.0, report));
    let [delay, max_delay] = ["initialDelayMs", "maxDelayMs"]
        .map(|key| fields.get(key).and_then(|tree| Some((millis(tree, report)?, tree))));
    if let (Some((first, first_tree)), Some((longest, tree))) = (delay, max_delay)
        && longest < first
    {
        let message = format!("{} is shorter than {}", tree.subject(), first_tree.subject());
        report.error(&tree.location, message, "the longest wait must be at least the first one");
    }
    let default = Retry::default();
    let max_delay = max_delay.map_or(default.max_delay, |(span, _)| span);
    Some(Retry {
        attempts,
        delay: delay.map_or(default.delay.min(max_delay), |(span, _)| span),
        factor: factor.unwrap_or(default.factor),
        max_delay,
    })
}

/// Checks what describes a node and has no bearing on a run.
fn check_labels(checker: &Checker, node: &Fields) {
    const POSITION: Layout = Layout::closed("a position", &["x", "y"]);
    node.required("id");
    node.required("name");
    node.expect_text(&["name", "artifactType", "cardType", "notes", "groupId"]);
    if let Some(role) = node.get("outputRole") {
        role.one_of(&["primary", "secondary"], checker.report);
    }
    if let Some(position) =
        node.required("position").and_then(|at| POSITION.read(at, checker.report))
    {
        let axes = ["x", "y"].into_iter().filter_map(|axis| position.required(axis));
        for axis in axes.filter(|axis| axis.as_number().is_none()) {
            axis.mistyped::<()>("a number", "write it with no quotes", checker.report);
        }
    }
}

fn ports(exprs: &ExprContext, ports: &Tree) -> Option<Vec<(String, Port)>> {
    let ports = ports.members(exprs.checker.report)?.iter();
    every(ports.map(|(name, tree)| Some((name.clone(), port(exprs, tree)?))))
}

fn port(exprs: &ExprContext, tree: &Tree) -> Option<Port> {
    let report = exprs.checker.report;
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
            let node = exprs.checker.graph.find(id, report)?;
            if exprs.check_visible(id, node) {
                exprs.checker.check_output(port.get("outputKey")?, node, output?);
            }
            Some(Port::Connection { node, output: output?.to_owned(), optional })
        }
        _ => {
            let port = read(&["type", "expression"])?;
            exprs.expression(port.required("expression")?).map(Port::Expression)
        }
    }
}
