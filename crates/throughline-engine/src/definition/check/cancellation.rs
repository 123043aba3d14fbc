//! A workflow's `cancel_on`, and its steps' `cancel_others`.

use throughline_expr::Template;

use crate::config::{Checker, ExprContext, VisibleSteps};
use crate::plan::{CancelRule, Node, NodeIndex, TriggerRule};
use crate::steps::wait_for_event;
use crate::syntax::{Layout, Tree, every};

const RULE: Layout = Layout::closed("an entry of `cancel_on`", &["source", "event", "correlation"]);

/// Each is a row in the store for as long as a run lasts.
const MAX_RULES: usize = 16;

pub fn cancel_on(checker: &Checker, tree: &Tree) -> Option<Vec<CancelRule>> {
    let rules = tree.one_or_many();
    if rules.len() > MAX_RULES {
        let message = format!("`cancel_on` has at most {MAX_RULES} entries");
        return checker.report.refuse(
            &tree.location,
            message,
            "publish one type for several causes",
        );
    }
    let exprs = checker.exprs(VisibleSteps::Everything, true);
    every(rules.iter().map(|tree| rule(&exprs, tree)))
}

fn rule(exprs: &ExprContext, tree: &Tree) -> Option<CancelRule> {
    let fields = RULE.read(tree, exprs.checker.report)?;
    let (source, event) = (fields.required("source"), fields.required("event"));
    let correlation = fields.get("correlation");
    let is_matchable = wait_for_event::check_matchable(exprs, event, correlation);
    let source = source.and_then(|source| wait_for_event::source(exprs, source));
    let event = event.and_then(|event| exprs.label(event));
    let correlation = match correlation {
        Some(members) => exprs.template(members),
        None => Some(Template::object(Vec::new())),
    };
    let members = [("source", source?), ("event", event?), ("correlation", correlation?)];
    let settings = Template::object(members.map(|(key, value)| (key.to_owned(), value)).into());
    let steps = settings.reads().into_iter().filter(|read| read.root == "steps");
    let index_by_id = &exprs.checker.graph.index_by_id;
    let steps_read =
        steps.filter_map(|read| index_by_id.get(read.member?.as_str()).copied()).collect();
    is_matchable.then_some(CancelRule { settings, steps_read })
}

/// The steps with `cancel_others`.
pub fn races(checker: &Checker, nodes: &[Node]) -> Vec<NodeIndex> {
    let cancels_others = |&index: &NodeIndex| {
        let Some(flag) = checker.graph.nodes[index].setting("cancelOthers") else { return false };
        let is_set = flag.flag(checker.report) == Some(true);
        if is_set && nodes[index].rule != TriggerRule::AnySuccess {
            let message = "`cancel_others` goes with `trigger_rule: any_success`";
            checker.report.error(
                &flag.key_location(),
                message,
                "add that rule, or remove this key",
            );
        }
        is_set
    };
    checker.graph.order.iter().copied().filter(cancels_others).collect()
}

/// The waits for published events that may have a rival, or that send a notification.
pub fn urgent_waits(order: &[NodeIndex], nodes: &[Node]) -> Vec<NodeIndex> {
    let has_rivals = nodes.iter().any(|node| node.rule == TriggerRule::AnySuccess);
    let is_urgent =
        |node: &Node| node.event_source.is_some() && (has_rivals || node.notification.is_some());
    order.iter().copied().filter(|index| is_urgent(&nodes[*index])).collect()
}
