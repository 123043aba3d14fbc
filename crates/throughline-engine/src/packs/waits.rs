//! Rewrites the config of a published wait as that of the step which does its work.

use throughline_json::Value;
use throughline_protocol::InterruptKind;

use crate::definition::kinds::Kind;
use crate::plan::Dialect;
use crate::syntax::fields::{Fields, Layout};
use crate::syntax::report::Report;
use crate::syntax::tree::{Shape, Tree};

pub fn of(node: &Tree) -> Option<Dialect> {
    Dialect::parse(node.get("typeId")?.as_str()?)
}

pub fn waits_for_an_event(node: &Tree) -> bool {
    let says =
        |key, value| node.get("config").and_then(|c| c.get(key)).is_some_and(|v| v.is(value));
    match of(node) {
        Some(dialect) => dialect == Dialect::Wait && says("mode", "webhook"),
        None => says("kind", InterruptKind::ExternalEvent.as_str()),
    }
}

pub fn translate(
    dialect: Dialect,
    node: &Tree,
    config: &Tree,
    report: &Report,
) -> Option<(Kind, Tree)> {
    let read = |keys| Layout::open("this step", keys).read(config, report);
    let name = node.get("name").cloned().unwrap_or_else(|| node.broken());
    let deadline =
        |fields: &Fields| fields.filled("deadlineSeconds").map(|limit| as_millis(limit, report));
    let asking = |fields: &Fields, schema: Option<Tree>| {
        let id = Some(config.with_scalar("q1"));
        let question = [("id", id), ("question", Some(name.clone())), ("schema", schema)];
        let questions = config.with_list([config.with_map(question)]);
        let members = [("questions", Some(questions)), ("timeoutMs", deadline(fields))];
        (Kind::Clarification, config.with_map(members))
    };
    Some(match dialect {
        Dialect::ChatGate => (Kind::Approval, chat_gate(config, report)?),
        Dialect::ApprovalRequest => {
            let fields = read(&["approvers", "quorum", "deadlineSeconds", "selfApproval"])?;
            let members = [
                ("approversList", fields.filled("approvers").cloned()),
                ("requiredApprovals", fields.filled("quorum").cloned()),
                ("timeoutMs", deadline(&fields)),
                ("selfApproval", fields.get("selfApproval").cloned()),
            ];
            (Kind::Approval, config.with_map(members))
        }
        Dialect::AskUser => asking(&read(&["deadlineSeconds"])?, None),
        Dialect::FormRequest => {
            let fields = read(&["formSchema", "deadlineSeconds"])?;
            asking(&fields, Some(fields.required("formSchema")?.clone()))
        }
        Dialect::Wait => wait(&read(&["mode", "seconds", "timestamp"])?, name, report)?,
    })
}

/// Its config is that of our own gate, but for two verbs.
fn chat_gate(config: &Tree, report: &Report) -> Option<Tree> {
    let action = |verb: &Tree| match verb.as_str() {
        Some("approve") => verb.with_scalar("accept"),
        Some("request-changes") => verb.with_scalar("refine"),
        _ => verb.clone(),
    };
    Some(config.with_map(config.members(report)?.iter().map(|(key, value)| {
        let value = match key.as_str() {
            "actions" => Some(value.with_list(value.one_or_many().iter().map(action))),
            "maxRequestChangesIterations" if value.is(0) => None,
            _ => Some(value.clone()),
        };
        (key.as_str(), value)
    })))
}

fn wait(fields: &Fields, name: Tree, report: &Report) -> Option<(Kind, Tree)> {
    let config = fields.tree;
    Some(match fields.required("mode")?.one_of(&["duration", "until", "webhook"], report)? {
        "duration" => {
            let millis = as_millis(fields.required("seconds")?, report);
            (Kind::Sleep, config.with_map([("ms", Some(millis))]))
        }
        "until" => {
            (Kind::Sleep, config.with_map([("until", Some(fields.required("timestamp")?.clone()))]))
        }
        _ => {
            let kind = config.with_scalar(InterruptKind::ExternalEvent.as_str());
            let data = config.with_map([("eventType", Some(name))]);
            (Kind::Interrupt, config.with_map([("kind", Some(kind)), ("data", Some(data))]))
        }
    })
}

fn as_millis(seconds: &Tree, report: &Report) -> Tree {
    let hint = "write a number from 0 up, with no unit and no quotes";
    let count = seconds.as_number().filter(|count| *count >= 0.0);
    let count = count.or_else(|| seconds.mistyped("a number of seconds", hint, report));
    let millis = count.map(|count| Value::from((count * 1000.0).round() as u64));
    seconds.with(millis.map_or(Shape::Broken, Shape::Scalar))
}
