//! Rewrites the short form's steps as nodes and edges.

use std::collections::HashSet;

use throughline_json::{Value, excerpt};
use throughline_protocol::InterruptKind;

use super::{ai, flow, looping, millis, time_limit, whole_millis};
use crate::definition::MAX_EDGES;
use crate::definition::kinds::{Kind, StepType};
use crate::packs::trigger_nodes;
use crate::plan::TriggerRule;
use crate::syntax::Form;
use crate::syntax::fields::{Fields, Layout};
use crate::syntax::report::Report;
use crate::syntax::tree::{Shape, Tree};

const COMMON_KEYS: &[&str] = &[
    "type",
    "name",
    "after",
    "trigger_rule",
    "when",
    "retry",
    "timeout",
    "for_each",
    "concurrency",
    "continue_on_error",
    "repeat",
    "collect",
    "sensitive",
    "compensate",
];

/// The keys of each type, beside the common ones.
fn own_keys(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Http => &[
            "url",
            "method",
            "headers",
            "query",
            "json",
            "form",
            "body",
            "accept_status",
            "at_most_once",
        ],
        Kind::Script => &["code", "with"],
        Kind::Ai => ai::KEYS,
        Kind::Approval => &[
            "title",
            "description",
            "value",
            "actions",
            "approvers",
            "quorum",
            "rejection_policy",
            "required_if",
            "self_approval",
        ],
        Kind::Clarification => &["question", "schema", "questions"],
        Kind::Interrupt => &["event", "correlation", "schema"],
        Kind::Sleep => &["for", "until"],
        Kind::Identity => &["values"],
        Kind::Write => &["channel", "value"],
        Kind::Publish => &["event"],
        Kind::Child => &["workflow", "inputs", "on_child_failure", "propagate_cancellation"],
        Kind::Fail => &["message"],
        Kind::Trigger(kind) => trigger_nodes::config_keys(kind),
        Kind::Noop | Kind::Transform(_) => &[],
    }
}

/// The keys that only some types have, and that are no part of a node's `config`.
fn flow_keys(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Approval => &["notify", "refine"],
        Kind::Clarification | Kind::Interrupt => &["notify"],
        _ => &[],
    }
}

/// A key's name in a node's `config`.
fn config_key(key: &'static str) -> &'static str {
    match key {
        "accept_status" => "acceptStatus",
        "at_most_once" => "atMostOnce",
        "value" => "artifactData",
        "approvers" => "approversList",
        "quorum" => "requiredApprovals",
        "rejection_policy" => "rejectionPolicy",
        "required_if" => "requiredIf",
        "self_approval" => "selfApproval",
        "workflow" => "workflowId",
        "on_child_failure" => "onChildFailure",
        "propagate_cancellation" => "propagateCancellation",
        same => same,
    }
}

type Config = Vec<(&'static str, Option<Tree>)>;

pub fn nodes_and_edges(steps: &Tree, report: &Report) -> Option<(Tree, Tree)> {
    let Shape::Map(members) = &steps.shape else {
        let hint = "write each step under its id, as in `pay: {type: http, …}`";
        return steps.mistyped("a map of steps", hint, report);
    };
    let mut edges = Vec::new();
    let nodes = members.iter().enumerate().map(|(index, (id, step))| {
        let id = step.key_as_value(id);
        node(&id, index, step, &mut edges, report)
    });
    let nodes = steps.with_list(nodes);
    Some((nodes, steps.with_list(edges)))
}

pub fn node(id: &Tree, index: usize, step: &Tree, edges: &mut Vec<Tree>, report: &Report) -> Tree {
    /// The distance between nodes on an editor's canvas.
    const SPACING: usize = 120;
    let step_type = step.get("type").and_then(|name| StepType::read(name, Form::Short, report));
    let fields = read_keys(step, step_type, report);
    let field = |key| fields.as_ref().and_then(|fields| fields.get(key)).cloned();
    let name = field("name").unwrap_or_else(|| id.clone());
    let own_field =
        |key| step_type.filter(|known| flow_keys(known.kind).contains(&key)).and(field(key));
    let mut config = step.with_map([]);
    if let Some(fields) = &fields {
        fields.required("type");
        add_edges(id, fields, edges, report);
        if let Some(step_type) = step_type {
            config = step.with_map(self::config(step_type.kind, fields, &name, report));
        }
    }
    edges.extend(own_field("refine").and_then(|settings| flow::loopback(id, &settings, report)));
    let is_template = |value: &Tree| {
        value.as_str().is_some_and(|text| text.contains("{{") || text.contains("{%"))
    };
    let templates = config.any(&is_template).then(|| step.with_scalar(true));
    let (sensitive, sensitive_outputs) = flow::sensitivity(field("sensitive"), report);
    let settings = step.with_map([
        ("templates", templates),
        ("when", field("when")),
        ("forEach", fields.as_ref().and_then(|fields| looping::for_each(fields, report))),
        ("repeat", fields.as_ref().and_then(|fields| looping::repeat(fields, report))),
        ("sensitive", sensitive),
        ("compensate", field("compensate").map(|inline| flow::inline(&inline, report))),
        ("notify", own_field("notify").map(|inline| flow::inline(&inline, report))),
    ]);
    let type_id = step_type.map_or_else(|| step.broken(), |known| step.with_scalar(known.type_id));
    let position = [("x", 0), ("y", index * SPACING)];
    let position = step.with_map(position.map(|(axis, at)| (axis, Some(step.with_scalar(at)))));
    step.with_map([
        ("id", Some(id.clone())),
        ("typeId", Some(type_id)),
        ("name", Some(name)),
        ("position", Some(position)),
        ("config", Some(config)),
        ("inputs", Some(step.with_map([]))),
        ("settings", Some(settings)),
        ("outputSensitivity", sensitive_outputs),
    ])
}

/// Without a type there is no telling which keys are wrong, but for slips in the common ones.
fn read_keys<'t>(
    step: &'t Tree,
    step_type: Option<&StepType>,
    report: &'t Report,
) -> Option<Fields<'t>> {
    let Some(step_type) = step_type else {
        return Layout::partial("a step", COMMON_KEYS).read(step, report);
    };
    let what = format!("a step of type `{}`", step.get("type")?.as_str()?);
    Layout::closed(&what, &keys(step_type.kind)).read(step, report)
}

pub fn keys(kind: Kind) -> Vec<&'static str> {
    [own_keys(kind), flow_keys(kind), COMMON_KEYS].concat()
}

fn add_edges(target: &Tree, step: &Fields, edges: &mut Vec<Tree>, report: &Report) {
    let sources = step.get("after").map(Tree::one_or_many).unwrap_or_default();
    let rule = step.get("trigger_rule");
    if let Some(rule) = rule.filter(|rule| sources.is_empty() && !rule.is_broken()) {
        let message = "`trigger_rule` has nothing to decide on without `after`";
        report.error(&rule.key_location(), message, "list the steps that it judges in `after`");
    }
    // Each edge gets a copy of these two, so neither may be long.
    let target = target.with_scalar(target.as_str().map(excerpt));
    let rule = rule.map(|rule| {
        let name = rule.one_of(TriggerRule::NAMES, report);
        name.map_or_else(|| rule.broken(), |name| rule.with_scalar(name))
    });
    let mut seen = HashSet::new();
    for source in sources {
        if let Some(name) = source.as_str().filter(|name| !seen.insert(*name)) {
            report.error(
                &source.location,
                format!("`{}` is listed twice", excerpt(name)),
                "remove one",
            );
            continue;
        }
        // One past the limit is enough for the checker to refuse.
        if edges.len() > MAX_EDGES {
            return;
        }
        edges.push(source.with_map([
            ("id", Some(source.with_scalar(format!("e{}", edges.len() + 1)))),
            ("sourceNodeId", Some(source.clone())),
            ("targetNodeId", Some(target.clone())),
            ("triggerRule", rule.clone()),
        ]));
    }
}

/// A wait that does not say what it is for goes by the step's `name`.
fn config(kind: Kind, step: &Fields, name: &Tree, report: &Report) -> Config {
    let mut config = match kind {
        Kind::Clarification => vec![("questions", Some(questions(step, name, report)))],
        Kind::Interrupt => external_event(step, name),
        Kind::Sleep => sleep(step, report),
        Kind::Write => {
            let required = |key| Some(step.required(key).cloned().unwrap_or(step.tree.broken()));
            vec![("channelName", required("channel")), ("value", required("value"))]
        }
        Kind::Ai => ai::config(step, report),
        _ => own_keys(kind).iter().map(|key| (config_key(key), step.get(key).cloned())).collect(),
    };
    if kind == Kind::Child && step.required("workflow").is_none() {
        config.push(("workflowId", Some(step.tree.broken())));
    }
    if kind == Kind::Approval && step.get("actions").is_none() {
        let actions = ["accept", "reject"].into_iter().chain(step.get("refine").map(|_| "refine"));
        let actions = actions.map(|action| step.tree.with_scalar(action));
        config.push(("actions", Some(step.tree.with_list(actions))));
    }
    // Any step takes these two, so that they can be shared, but only some have a use for them.
    let idle = |value: &Tree, why: &str| {
        if !value.is_broken() {
            let message = format!("{} has no effect: {why}", value.subject());
            report.warn(&value.key_location(), message, "remove it");
        }
    };
    match (step.get("retry").map(|policy| retry(policy, report)), kind) {
        (policy, Kind::Http | Kind::Ai) => config.push(("retry", policy)),
        (Some(policy), Kind::Script) if !policy.is_broken() => {
            let message = "a script that throws is not tried again, so it takes no `retry`";
            report.error(
                &policy.key_location(),
                message,
                "remove it, or catch the error in the code",
            );
        }
        (Some(policy), _) => idle(&policy, "only `http` and `ai` steps take it"),
        (None, _) => {}
    }
    match (step.get("timeout").map(|limit| time_limit(limit, report)), kind) {
        (
            Some(limit),
            Kind::Identity
            | Kind::Write
            | Kind::Publish
            | Kind::Fail
            | Kind::Noop
            | Kind::Trigger(_),
        ) => {
            idle(&limit, "this step never waits");
        }
        (limit, _) => config.push(("timeoutMs", limit)),
    }
    config
}

fn retry(policy: &Tree, report: &Report) -> Tree {
    const RETRY: Layout = Layout::closed("`retry`", &["attempts", "delay", "factor", "max_delay"]);
    let fields = match policy.shape {
        Shape::Scalar(Value::Number(_)) => {
            return policy.with_map([("maxAttempts", Some(policy.clone()))]);
        }
        Shape::Map(_) => RETRY.read(policy, report),
        _ => {
            let hint = "write `retry: 5`, or `retry: {attempts: 5, delay: 1s}`";
            policy.mistyped("a number of attempts or a map", hint, report)
        }
    };
    let Some(fields) = fields else { return policy.broken() };
    policy.with_map([
        ("maxAttempts", fields.get("attempts").cloned()),
        ("initialDelayMs", fields.get("delay").map(|delay| millis(delay, report))),
        ("maxDelayMs", fields.get("max_delay").map(|delay| millis(delay, report))),
        ("factor", fields.get("factor").cloned()),
    ])
}

/// A single `question` gets the id `q1`.
fn questions(step: &Fields, name: &Tree, report: &Report) -> Tree {
    match step.at_most_one(&["question", "questions"]) {
        Some(("questions", questions)) => {
            if let Some(schema) = step.get("schema").filter(|schema| !schema.is_broken()) {
                let hint = "give each of the `questions` its own `schema`";
                report.error(
                    &schema.key_location(),
                    "`schema` goes with a single `question`",
                    hint,
                );
            }
            questions.clone()
        }
        _ => {
            let question = step.get("question").unwrap_or(name);
            question.with_list([question.with_map([
                ("id", Some(question.with_scalar("q1"))),
                ("question", Some(question.clone())),
                ("schema", step.get("schema").cloned()),
            ])])
        }
    }
}

fn external_event(step: &Fields, name: &Tree) -> Config {
    let event = step.get("event").unwrap_or(name).clone();
    let correlation = step.get("correlation").map_or_else(|| step.tree.with_map([]), Tree::clone);
    let data = step.tree.with_map([("eventType", Some(event)), ("correlation", Some(correlation))]);
    vec![
        ("kind", Some(step.tree.with_scalar(InterruptKind::ExternalEvent.as_str()))),
        ("data", Some(data)),
        ("resumeSchema", step.get("schema").cloned()),
    ]
}

/// A fixed duration takes OpenWOP's own key, `ms`.
fn sleep(step: &Fields, report: &Report) -> Config {
    let Some((key, value)) = step.at_most_one(&["for", "until"]) else {
        let hint = "add `for: 30s`, or `until` with a time";
        report.error(&step.tree.key_location(), "a `sleep` step needs `for` or `until`", hint);
        return vec![("for", Some(step.tree.broken()))];
    };
    match whole_millis(value).filter(|_| key == "for") {
        Some(millis) => vec![("ms", Some(value.with_scalar(millis)))],
        None => vec![(key, Some(value.clone()))],
    }
}
