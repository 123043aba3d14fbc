//! Reads an `approval` step's config.

use throughline_expr::{ExprError, one_or_many};
use throughline_json::{Value, excerpt};

use super::{Action, Approval, RejectionPolicy};
use crate::config::NodeConfig;
use crate::param::{FromJson, Param, Text, expected};
use crate::steps::Step;
use crate::syntax::reference::Kind;
use crate::syntax::{Fields, Form, Report, Shape, Tree, every, optional};

/// `data` is the node's config, or the `data` of a `core.interrupt` node of this kind.
pub fn compile(node: &NodeConfig, data: &Fields) -> Option<Step> {
    let (exprs, report) = (&node.exprs, node.report);
    let title = optional(data.get("title"), |title| exprs.text(title));
    let description = optional(data.get("description"), |text| exprs.text(text));
    let value = optional(data.get("artifactData"), |value| exprs.template(value));
    let actions = optional(data.get("actions"), |listed| actions(listed, report));
    let [artifact_id, artifact_type] =
        ["artifactId", "artifactType"].map(|key| data.get(key).and_then(|text| text.label(report)));
    let rejection_policy = data
        .get("rejectionPolicy")
        .and_then(|policy| policy.choice(RejectionPolicy::NAMES, RejectionPolicy::parse, report));
    if let Some(action) = data.get("onTimeout").filter(|action| !action.is("reject")) {
        let hint = "route the failure with an `any_failed` edge to go on after a timeout";
        report.warn(&action.location, "`onTimeout` has no effect: a timeout always rejects", hint);
    }
    let required_if = optional(node.fields.get("requiredIf"), |test| exprs.expression(test));
    let self_approval = node.fields.get("selfApproval");
    if let Some(flag) = self_approval.filter(|_| !report.is_stored_revision()) {
        flag.flag(report);
    }
    let resume_schema = node.schema("resumeSchema");
    let (approvers, quorum) = voters(node, data)?;
    let label = |key| node.vertex.tree.get(key).and_then(Tree::as_str);
    let name = label("name").unwrap_or(node.vertex.id);
    Some(Step::Approval(Box::new(Approval {
        title: title?.unwrap_or_else(|| Param::Fixed(Text(name.to_owned()))),
        description: description?,
        value: value?,
        artifact_id: artifact_id.unwrap_or(node.vertex.id).to_owned(),
        artifact_type: artifact_type.or(label("artifactType")).unwrap_or("json").to_owned(),
        actions: actions?.unwrap_or_else(|| vec![Action::Accept, Action::Reject]),
        approvers,
        quorum,
        rejection_policy: rejection_policy.unwrap_or_default(),
        allows_self_approval: self_approval.is_none_or(|flag| !flag.is(false)),
        required_if: required_if?,
        resume_schema: resume_schema?,
    })))
}

fn voters(node: &NodeConfig, data: &Fields) -> Option<(Option<Param<Approvers>>, Param<Quorum>)> {
    let exprs = &node.exprs;
    // To OpenWOP an empty list admits anyone. In the short form it is more likely a mistake.
    let admits_anyone = |list: &Tree| {
        exprs.checker.form == Form::OpenWop
            && matches!(&list.shape, Shape::List(names) if names.is_empty())
    };
    let named = data.at_most_one(&["approversList", "approverRefs"]).map(|(key, list)| match key {
        "approverRefs" => without_blanks(list),
        _ => list.clone(),
    });
    let listed = named.as_ref().filter(|list| !admits_anyone(list));
    let approvers = optional(listed, |list| exprs.param(list));
    for approver in listed.into_iter().flat_map(Tree::one_or_many) {
        let is_literal = |name: &&str| !(exprs.templates && name.contains("{{"));
        if let Some(name) = approver.as_str().filter(is_literal) {
            node.report.refer(&approver.location, Kind::Key, name);
        }
    }
    let Some(tree) = data.get("requiredApprovals") else {
        return Some((approvers?, Param::Fixed(Quorum(1))));
    };
    let (quorum, approvers) = (exprs.param(tree)?, approvers?);
    // A list's length is known even where its names are computed.
    let count = match (&approvers, listed.map(|list| &list.shape)) {
        (Some(Param::Fixed(Approvers(names))), _) => Some(names.len()),
        (_, Some(Shape::List(names))) => Some(names.len()),
        _ => None,
    };
    if let (Param::Fixed(Quorum(needed)), Some(count)) = (&quorum, count)
        && *needed as usize > count
    {
        let message = format!("a quorum of {needed} is more than the {count} listed to approve");
        let hint = format!("lower {}, or list more approvers", tree.subject());
        return node.report.refuse(&tree.location, message, hint);
    }
    Some((approvers, quorum))
}

/// Chains name an approver by a parameter, and leave it blank to admit anyone.
fn without_blanks(names: &Tree) -> Tree {
    let is_named = |name: &&Tree| name.as_str().is_none_or(|name| !name.trim().is_empty());
    names.with_list(names.one_or_many().iter().filter(is_named).cloned())
}

fn actions(tree: &Tree, report: &Report) -> Option<Vec<Action>> {
    let mut seen = Vec::new();
    let actions = every(tree.one_or_many().iter().map(|item| {
        let action = item.choice(Action::NAMES, Action::parse, report)?;
        if seen.contains(&action) {
            let message = format!("`{action}` is listed twice");
            return report.refuse(&item.location, message, "remove one");
        }
        seen.push(action);
        Some(action)
    }))?;
    if actions.iter().all(|action| *action == Action::Ask) {
        let message = "none of these actions can close the gate";
        return report.refuse(&tree.location, message, "add `accept` or `reject`");
    }
    Some(actions)
}

/// At least one key name, none twice.
#[derive(Clone, Debug, PartialEq)]
pub struct Approvers(pub Vec<String>);

/// How many approvers must agree: at least one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quorum(pub u32);

impl FromJson for Approvers {
    const IS_FIELD: bool = true;

    fn from_json(value: Value) -> Result<Self, ExprError> {
        let items = one_or_many(&value);
        let mut names = std::collections::BTreeSet::new();
        for item in items {
            let name = item.as_str().filter(|name| !name.is_empty());
            let name = name.ok_or_else(|| expected("the name of a key", item))?;
            if !names.insert(name) {
                return Err(ExprError::new(format!("`{}` is listed twice", excerpt(name))));
            }
        }
        if names.is_empty() {
            return Err(ExprError::new("expected at least one key's name, found an empty list"));
        }
        Ok(Self(items.iter().filter_map(Value::as_str).map(str::to_owned).collect()))
    }
}

impl FromJson for Quorum {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let count = value.as_u64().and_then(|count| u32::try_from(count).ok());
        let quorum = count.filter(|count| *count >= 1).map(Self);
        quorum.ok_or_else(|| expected("a whole number from 1 up", &value))
    }
}
