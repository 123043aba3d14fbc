//! The manual's workflows, edited at random. Each is refused at lines that it has, or else it runs.

use std::cell::Cell;
use std::fmt::Debug;

use proptest::strategy::Strategy;
use throughline_engine::definition::{self, Severity, Workflow, json_of, plan_of_stored};
use throughline_engine::plan::{Variable, VariableType};
use throughline_engine::run::RunOptions;
use throughline_engine::trigger::TriggerKind;
use throughline_json::{Value, json};
use throughline_protocol::Timestamp;
use throughline_testbed::fuzz::{check, near_bytes, near_json, near_lines};
use throughline_testbed::manual;

use crate::harness::{Harness, START};

const CASES: u32 = 300;

fn sources() -> Vec<String> {
    let without_id = |(_, source): (_, String)| {
        source.split_inclusive('\n').filter(|line| !line.starts_with("id: ")).collect()
    };
    manual::workflows().into_iter().map(without_id).collect()
}

fn load(source: &[u8]) -> Result<Workflow, Vec<definition::Problem>> {
    definition::load_named(source, "mutant", &Default::default(), |_, _| Ok(()))
}

fn definitions() -> Vec<Value> {
    sources().iter().map(|source| load(source.as_bytes()).unwrap().definition).collect()
}

/// The definition as the one chain of a pack.
fn as_pack(definition: &Value) -> Value {
    let each = |key: &str, shape: fn(&Value) -> Value| {
        Vec::from_iter(definition[key].as_array().unwrap().iter().map(shape))
    };
    let nodes = each("nodes", |node| {
        let inputs = json!({"limit": "{{params.limit}}", "note": "up to {{ params.limit }}"});
        json!({"id": node["id"], "typeId": node["typeId"], "config": node["config"], "inputs": inputs})
    });
    let edges =
        each("edges", |edge| json!({"from": edge["sourceNodeId"], "to": edge["targetNodeId"]}));
    let parameters = json!({"properties": {"limit": {"type": "integer", "default": 5}}});
    let dag = json!({"nodes": nodes, "edges": edges});
    json!({"chains": [{"chainId": "shop.check", "parameters": parameters, "dag": dag}]})
}

fn examine_all<T: AsRef<[u8]> + Debug>(mutants: impl Strategy<Value = T>) {
    let (loaded, run) = (Cell::new(0), Cell::new(0));
    check(CASES, mutants, |source| {
        if let Some(workflow) = examine(source.as_ref()) {
            loaded.update(|count| count + 1);
            run.update(|count| count + u32::from(begin(workflow)));
        }
    });
    println!("{} loaded, and {} ran", loaded.get(), run.get());
    assert!(run.get() > 0, "no mutant got as far as the engine");
}

fn examine(source: &[u8]) -> Option<Workflow> {
    let loaded = load(source);
    let problems = loaded.as_ref().map_or_else(|problems| problems, |workflow| &workflow.warnings);
    let text = String::from_utf8_lossy(source).replace("\r\n", "\n");
    let lines = 1..=text.split(['\n', '\r']).count();
    for problem in problems {
        assert!(lines.contains(&problem.line) && problem.column > 0, "{problem:?}");
        assert!(!problem.message.is_empty() && !problem.hint.is_empty(), "{problem:?}");
    }
    let has_error = problems.iter().any(|problem| problem.severity == Severity::Error);
    assert_eq!(has_error, loaded.is_err());

    let workflow = loaded.ok()?;
    assert!(workflow.references.iter().all(|reference| lines.contains(&reference.line)));
    let stored = plan_of_stored(&workflow.definition.to_string()).unwrap();
    assert_eq!(format!("{stored:?}"), format!("{:?}", workflow.plan));
    let as_json = json_of(source).unwrap().to_string();
    assert_eq!(load(as_json.as_bytes()).unwrap().definition, workflow.definition);
    Some(workflow)
}

/// Takes a run through its first decision, a few timers and a crash. Returns whether it began.
fn begin(workflow: Workflow) -> bool {
    let now: Timestamp = START.parse().unwrap();
    for trigger in &workflow.plan.triggers {
        if let TriggerKind::Schedule(schedule) = &trigger.kind {
            assert!(schedule.next_after(now) > now);
        }
    }
    let required = workflow.plan.variables.iter().filter(|variable| variable.required);
    let vars =
        workflow.plan.vars.iter().map(|name| (name.as_str(), "https://shop.test".into())).collect();
    let options =
        RunOptions { inputs: required.map(input).collect(), vars, ..RunOptions::default() };
    let Ok(mut host) = Harness::numbered(1, workflow, options) else { return false };
    for _ in 0..3 {
        if host.wake_at.is_some() {
            host.wake();
        }
    }
    host.recover(Vec::new());
    true
}

fn input(variable: &Variable) -> (String, Value) {
    let value = match variable.kind {
        VariableType::String => json!("https://shop.test"),
        VariableType::Number => json!(120),
        VariableType::Boolean => json!(true),
        VariableType::Object | VariableType::File => json!({"id": 7}),
        VariableType::Array => json!([1, "two"]),
    };
    (variable.name.clone(), value)
}

fn indented(value: Value) -> String {
    format!("{value:#}")
}

#[test]
fn bytes_are_edited() {
    let json = definitions().into_iter().take(8).map(indented);
    examine_all(near_bytes(&Vec::from_iter(sources().into_iter().chain(json))));
}

#[test]
fn lines_are_edited() {
    examine_all(near_lines(&sources()));
}

#[test]
fn the_short_forms_tree_is_edited() {
    let trees = Vec::from_iter(sources().iter().map(|source| json_of(source.as_bytes()).unwrap()));
    examine_all(near_json(&trees).prop_map(indented));
}

#[test]
fn the_openwop_forms_tree_is_edited() {
    examine_all(near_json(&definitions()).prop_map(indented));
}

#[test]
fn a_packs_tree_is_edited() {
    examine_all(near_json(&Vec::from_iter(definitions().iter().map(as_pack))).prop_map(indented));
}
