//! OpenWOP's own way to declare compensation: a workflow's policy, and a node's inverse action.

use crate::config::{Checker, Vertex};
use crate::definition::step_types;
use crate::plan::{ORDERING_MODEL, UnwindTrigger};
use crate::steps::api::EffectClass;
use crate::syntax::{Layout, Report, Shape, Tree, every, unsupported};

/// The keys of a policy for which this host supports only one value.
const FIXED: [(&str, &str); 5] = [
    ("profileVersion", "1"),
    ("orderingModel", ORDERING_MODEL),
    ("exhaustedDisposition", "record-outcome"),
    ("approvalScope", "declared"),
    ("onParentCancel", "continue"),
];

const INVERSE: Layout = Layout::closed(
    "`compensation`",
    &["nodeTypeId", "inputMapping", "retry", "waiveRequiresApproval"],
)
.unsupported(&[("requiresApproval", unsupported::APPROVED_COMPENSATION)]);

const RETRY: Layout = Layout::closed("`retry`", &["maxAttempts", "backoffMs"]);

pub fn triggers(policy: &Tree, report: &Report) -> Option<Vec<UnwindTrigger>> {
    let keys = [&["triggers", "retry", "timeoutMs"][..], &FIXED.map(|(key, _)| key)].concat();
    let fields = Layout::closed("a compensation policy", &keys).read(policy, report)?;
    for (key, only) in FIXED {
        fields.get(key).and_then(|value| value.one_of(&[only], report));
    }
    let listed = fields.required("triggers")?.list(report)?.iter();
    every(listed.map(|name| name.choice(UnwindTrigger::NAMES, UnwindTrigger::parse, report)))
}

/// The inline step that undoes a node, however it is declared.
pub fn inverse_of(checker: &Checker, node: &Vertex, policy: Option<&Tree>) -> Option<Tree> {
    let (inline, declared) = (node.setting("compensate"), node.tree.get("compensation"));
    let location = declared.or(inline).filter(|step| !step.is_broken())?.key_location();
    if policy.is_none() && !checker.report.is_stored_revision() {
        let message = "this would never run, since the workflow has no `settings.compensation`";
        let hint = r#"add {"triggers": ["node-failure", "run-cancel", "cap-breach"]} there"#;
        checker.report.error(&location, message, hint);
    }
    match (inline, declared) {
        (Some(_), Some(_)) => {
            let message = "`compensation` cannot go with `settings.compensate`";
            checker.report.refuse(&location, message, "keep one of them")
        }
        (_, Some(declared)) => inverse_action(checker, declared, policy),
        _ => inline.cloned(),
    }
}

/// Rewrites a node's `compensation` as an inline step, whose config is its `inputMapping`.
fn inverse_action(checker: &Checker, tree: &Tree, policy: Option<&Tree>) -> Option<Tree> {
    let fields = INVERSE.read(tree, checker.report)?;
    let type_id = fields.required("nodeTypeId")?;
    let mut config = match fields.get("inputMapping") {
        Some(mapping) => {
            mapping.map_scalars(&mut with_expressions).members(checker.report)?.to_vec()
        }
        None => Vec::new(),
    };
    let step_type = type_id.as_str().and_then(step_types::with_id);
    if step_type.is_some_and(|known| matches!(known.effect, EffectClass::Command(_))) {
        let by_policy = |key| policy.and_then(|policy| policy.get(key));
        let retry = fields.get("retry").or(by_policy("retry"));
        let retry = retry.and_then(|retry| RETRY.read(retry, checker.report)).map(|retry| {
            retry.tree.with_map([
                ("maxAttempts", retry.get("maxAttempts").cloned()),
                ("initialDelayMs", retry.get("backoffMs").cloned()),
            ])
        });
        for (key, value) in [("retry", retry), ("timeoutMs", by_policy("timeoutMs").cloned())] {
            let value = value.filter(|_| config.iter().all(|(own, _)| own != key));
            config.extend(value.map(|value| (key.to_owned(), value)));
        }
    }
    Some(tree.with_map([
        ("typeId", Some(type_id.clone())),
        ("config", Some(tree.with(Shape::Map(config)))),
        ("settings", Some(tree.with_map([("templates", Some(tree.with_scalar(true)))]))),
    ]))
}

/// Rewrites `${nodes.ID.output.PATH}` and `${inputs.NAME}` as expressions.
fn with_expressions(tree: &Tree) -> Tree {
    let Some(mut rest) = tree.as_str() else { return tree.clone() };
    let mut text = String::new();
    while let Some((before, opened)) = rest.split_once("${")
        && let Some((path, after)) = opened.split_once('}')
    {
        let output = path.strip_prefix("nodes.").and_then(|id| id.split_once(".output"));
        text += &match output {
            Some((id, within)) => format!("{before}{{{{ steps['{id}']{within} }}}}"),
            None if path.starts_with('{') => format!("{before}${{{path}}}"),
            None => format!("{before}{{{{ {path} }}}}"),
        };
        rest = after;
    }
    tree.with_scalar(text + rest)
}
