//! Loading workflow files: what they become, and what is said about faulty ones.
#![cfg(test)]

mod chains;
mod flow;
mod layers;
mod limits;
mod manual;
mod openwop;
mod problems;
mod published_events;
mod reading;
mod safeguards;
mod schemas;
mod short_form;
mod step_keys;
mod stored;
mod triggers;

use throughline_engine::definition::{Problem, Severity, Workflow, load, plan_of_stored};
use throughline_json::{Value, json};

/// Loads a file, and checks that its stored definition gives the same plan.
fn loaded(source: &str) -> Workflow {
    let workflow = load(source.as_bytes(), None).unwrap_or_else(|problems| panic!("{problems:#?}"));
    let again = plan_of_stored(&workflow.definition.to_string()).unwrap();
    assert_eq!(format!("{again:?}"), format!("{:?}", workflow.plan));
    workflow
}

fn refused(source: impl AsRef<[u8]>) -> Vec<Problem> {
    let problems = load(source.as_ref(), None).map(|workflow| workflow.definition).unwrap_err();
    assert!(problems.iter().any(|problem| problem.severity == Severity::Error));
    assert!(problems.iter().all(|problem| !problem.hint.is_empty()), "{problems:#?}");
    problems
}

/// The one problem of a file that has one mistake.
fn only_problem(source: impl AsRef<[u8]>) -> Problem {
    let mut problems = refused(&source);
    assert_eq!(problems.len(), 1, "{}\n{problems:#?}", String::from_utf8_lossy(source.as_ref()));
    problems.remove(0)
}

/// A problem on one line, as the tables of cases spell it.
fn summary(Problem { line, column, path, message, hint, .. }: &Problem) -> String {
    format!("{line}:{column} [{path}] {message} | {hint}")
}

/// Checks that `found` holds the parts of `expected`, which `…` separates, in order.
#[track_caller]
fn assert_reads(found: &str, expected: &str) {
    let rest = expected.split('…').try_fold(found, |rest, part| Some(rest.split_once(part)?.1));
    assert!(rest.is_some(), "\nexpected: {expected}\n   found: {found}");
}

fn node(id: &str, type_id: &str, config: Value) -> Value {
    json!({
        "id": id, "typeId": type_id, "name": id, "position": {"x": 0, "y": 0},
        "config": config, "inputs": {},
    })
}

fn definition(nodes: Value, edges: Value) -> Value {
    json!({
        "id": "w", "name": "W", "version": "1", "nodes": nodes, "edges": edges,
        "triggers": [], "variables": [], "metadata": {}, "settings": {},
    })
}
