//! Expands one chain of a `workflow-chain` pack as an OpenWOP definition.
//!
//! Like the short form's rewriting, this keeps every value's location, and leaves to the checker
//! all that a chain and a definition have in common.

mod parameters;

use std::collections::BTreeSet;

use throughline_json::excerpt;

use self::parameters::Parameters;
use crate::config::complete_node;
use crate::syntax::{Layout, Location, Report, Shape, Tree, id_like, unsupported};

/// Which chain of a pack to take, and with what parameters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChainChoice {
    /// Not needed if the pack has only one.
    pub id: Option<String>,
    /// As people type them: JSON, unless the parameter is a string.
    pub parameters: Vec<(String, String)>,
}

const CHAIN: Layout = Layout::open(
    "a chain",
    &[
        "chainId",
        "version",
        "label",
        "description",
        "parameters",
        "dag",
        "outputs",
        "capabilities",
        "producedVariables",
    ],
)
.unsupported(&[("subChains", unsupported::SUB_CHAINS)]);

const EDGE: Layout =
    Layout::closed("an edge", &["from", "to", "condition", "triggerRule", "label", "loopback"]);

/// `file` is a pack, or one chain on its own. Without an `id`, the chain's own is adapted.
pub fn expand(
    file: &Tree,
    id: Option<&str>,
    choice: &ChainChoice,
    report: &Report,
) -> Option<Tree> {
    let chain = CHAIN.read(choose(file, choice, report)?, report)?;
    let parameters = Parameters::read(chain.tree, &choice.parameters, report)?;
    let dag = Layout::closed("`dag`", &["nodes", "edges"]).read(chain.required("dag")?, report)?;
    let (nodes, edges) = (dag.required("nodes")?, dag.filled("edges"));
    let ids: BTreeSet<_> = nodes.children().filter_map(|node| node.get("id")?.as_str()).collect();
    let nodes = nodes.with_list(nodes.list(report)?.iter().map(|tree| node(tree, &parameters)));
    let edges = edges.map_or(Some(&[][..]), |edges| edges.list(report))?.iter().zip(1..);
    let edges = edges.map(|(tree, number)| edge(&parameters.fill(tree), number, &ids, report));
    let edges = dag.tree.with_list(edges);

    let chain_id = chain.required("chainId")?;
    let id = id.map_or_else(|| chain_id.label(report).map(id_like), |id| Some(id.into()))?;
    let origin = file.with_map([
        ("pack", file.get("name").cloned()),
        ("chainId", Some(chain_id.clone())),
        ("parameters", Some(parameters.as_tree(file))),
    ]);
    let custom = file.with_map([("expandedFrom", Some(origin))]);
    Some(chain.tree.with_map([
        ("id", Some(file.with_scalar(id))),
        ("name", Some(chain.filled("label").unwrap_or(chain_id).clone())),
        ("version", chain.get("version").cloned().or_else(|| Some(file.with_scalar("1.0.0")))),
        ("description", chain.filled("description").cloned()),
        ("nodes", Some(nodes)),
        ("edges", Some(edges)),
        ("triggers", Some(file.with_list([]))),
        ("variables", Some(file.with_list([]))),
        ("metadata", Some(file.with_map([("customProperties", Some(custom))]))),
        ("settings", Some(file.with_map([("timeout", Some(file.with_scalar(0)))]))),
    ]))
}

/// Refuses a choice of chain or parameters that was given for a file which is no pack.
pub fn refuse_choice(choice: &ChainChoice, report: &Report) {
    if *choice != ChainChoice::default() {
        let message = "a chain or its parameters are given, but this file is not a chain pack";
        report.error(&Location::start(), message, "leave them out; a run takes `inputs`");
    }
}

fn choose<'a>(file: &'a Tree, choice: &ChainChoice, report: &Report) -> Option<&'a Tree> {
    let listed = file.get("chains");
    let chains = listed.map_or(Some(std::slice::from_ref(file)), |chains| chains.list(report))?;
    let location = listed.map_or_else(Location::start, Tree::key_location);
    let id = |chain: &'a Tree| chain.get("chainId")?.as_str();
    let hint = |wanted| report.hint_among(wanted, chains.iter().filter_map(id));
    match (choice.id.as_deref(), chains) {
        (_, []) => report.refuse(&location, "this pack has no chain", "add one"),
        (None, [only]) => Some(only),
        (None, _) => {
            let message = "this pack has several chains; choose one with `--chain` or `?chain=`";
            report.refuse(&location, message, hint(""))
        }
        (Some(wanted), _) => chains.iter().find(|chain| id(chain) == Some(wanted)).or_else(|| {
            let message = format!("there is no chain `{}`", excerpt(wanted));
            report.refuse(&location, message, hint(wanted))
        }),
    }
}

fn node(tree: &Tree, parameters: &Parameters) -> Tree {
    let Shape::Map(members) = &tree.shape else { return tree.clone() };
    let rewrite = |(key, value): &(String, Tree)| {
        let value = match (key.as_str(), parameters.fill(value)) {
            ("typeId", pinned) => match pinned.as_str().and_then(|name| name.split_once('@')) {
                Some((name, _)) => pinned.with_scalar(name),
                None => pinned,
            },
            ("inputs", inputs) => ports(&inputs, parameters),
            (_, filled) => filled,
        };
        (key.clone(), value)
    };
    let name = tree.get("id").cloned().unwrap_or_else(|| tree.broken());
    complete_node(&tree.with(Shape::Map(members.iter().map(rewrite).collect())), &[("name", name)])
}

/// A chain writes a constant bare, and may read a parameter as a variable.
fn ports(inputs: &Tree, parameters: &Parameters) -> Tree {
    const TAGS: [(&str, &str); 4] = [
        ("static", "value"),
        ("variable", "variableName"),
        ("connection", "nodeId"),
        ("expression", "expression"),
    ];
    let Shape::Map(members) = &inputs.shape else { return inputs.clone() };
    inputs.with_map(members.iter().map(|(name, port)| {
        let is_tagged =
            TAGS.iter().any(|(tag, key)| port.has("type", *tag) && port.get(key).is_some());
        let constant = match is_tagged {
            true => port.get("variableName").and_then(|name| parameters.value_of(name)),
            false => Some(port.clone()),
        };
        let wrapped = constant.map(|value| {
            port.with_map([("type", Some(port.with_scalar("static"))), ("value", Some(value))])
        });
        (name.as_str(), wrapped.or_else(|| Some(port.clone())))
    }))
}

fn edge(tree: &Tree, number: usize, ids: &BTreeSet<&str>, report: &Report) -> Tree {
    let Some(fields) = EDGE.read(tree, report) else { return tree.broken() };
    let [(source, output), (target, input)] = ["from", "to"].map(|key| {
        let end = fields.required(key).cloned().unwrap_or_else(|| tree.broken());
        // An id can hold dots too.
        let text = end.as_str().filter(|text| !ids.contains(text)).unwrap_or_default();
        let by_id = text.rsplit_once('.').filter(|(id, _)| ids.contains(id));
        match by_id.or_else(|| text.split_once('.')) {
            Some((id, port)) => (end.with_scalar(id), Some(end.with_scalar(port))),
            None => (end.clone(), None),
        }
    });
    let ends = [
        ("id", Some(tree.with_scalar(format!("e{number}")))),
        ("sourceNodeId", Some(source)),
        ("targetNodeId", Some(target)),
        ("sourceOutput", output),
        ("targetInput", input),
    ];
    let same = ["condition", "triggerRule", "label", "loopback"];
    tree.with_map(ends.into_iter().chain(same.map(|key| (key, fields.get(key).cloned()))))
}
