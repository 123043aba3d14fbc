//! The manual's examples, and the schema for editors.

use std::collections::BTreeSet;

use throughline_engine::definition::{editor_schema, json_of};
use throughline_engine::steps::TYPES;
use throughline_testbed::manual::{repository, workflows, workflows_in};

use super::*;

fn fits_the_schema(source: &str) -> Result<(), String> {
    static SCHEMA: std::sync::LazyLock<jsonschema::Validator> = std::sync::LazyLock::new(|| {
        jsonschema::validator_for(&editor_schema().to_string().parse().unwrap()).unwrap()
    });
    let file = json_of(source.as_bytes()).unwrap().to_string().parse().unwrap();
    SCHEMA.validate(&file).map_err(|fault| format!("{fault} at {}", fault.instance_path()))
}

#[test]
fn every_workflow_in_the_docs_and_examples_loads_cleanly_and_fits_the_schema() {
    let workflows = workflows();
    for (path, source) in &workflows {
        let id = json_of(source.as_bytes()).unwrap()["id"].take();
        let loaded = load(source.as_bytes(), Some(id.as_str().unwrap_or("example")));
        let problems = loaded.map_or_else(|problems| problems, |workflow| workflow.warnings);
        assert_eq!(problems, [], "{path:?}\n{source}");
        if !source.starts_with('{') {
            assert_eq!(fits_the_schema(source), Ok(()), "{path:?}\n{source}");
        }
    }
    assert!(workflows.len() > 20, "{}", workflows.len());
}

#[test]
fn the_step_reference_has_an_example_of_every_type_and_names_every_key() {
    let page = std::fs::read_to_string(repository().join("docs/reference/steps.md")).unwrap();
    let schema = editor_schema();
    let common = page.split("\n## ").next().unwrap();
    for case in schema["definitions"]["step"]["allOf"].as_array().unwrap() {
        let name = case["if"]["properties"]["type"]["const"].as_str().unwrap();
        let heading = format!("`{name}`\n");
        let section = page.split("\n## ").find(|section| section.starts_with(&heading)).unwrap();
        let uses_it = |example: &String| example.contains(&format!("type: {name}"));
        assert!(workflows_in(section).iter().any(uses_it), "{name}");
        for key in case["then"]["properties"].as_object().unwrap().keys() {
            let quoted = format!("`{key}`");
            assert!(common.contains(&quoted) || section.contains(&quoted), "{name}: {key}");
        }
    }
}

/// Each file has one key or value, `qqqq`, whose hint lists what the loader takes there.
#[test]
fn the_schema_offers_what_the_loader_takes() {
    let step = |keys: &str| format!("steps: {{a: {{type: noop}}, b: {{after: a, {keys}}}}}");
    let root = |keys: &str| format!("steps: {{a: {{type: noop}}}}\n{keys}");
    let trigger = |keys: &str| root(&format!("triggers: {{t: {{{keys}}}}}"));
    let keys_of = |name: &str| {
        let case = TYPES.iter().position(|step_type| step_type.name() == name).unwrap();
        format!("/definitions/step/allOf/{case}/then/properties")
    };
    let (any_step, approval) = (keys_of("noop"), keys_of("approval"));
    let triggers = "/definitions/trigger/allOf";
    let cases = [
        (root("qqqq: 1"), "/properties".to_owned()),
        (
            root("inputs: {i: {type: string, qqqq: 1}}"),
            "/definitions/input/anyOf/1/properties".into(),
        ),
        (root("inputs: {i: qqqq}"), "/definitions/input/anyOf/0/enum".into()),
        (
            root("channels: {c: {reducer: merge, qqqq: 1}}"),
            "/definitions/channel/anyOf/1/properties".into(),
        ),
        (root("channels: {c: qqqq}"), "/definitions/channel/anyOf/0/enum".into()),
        (root("concurrency: {limit: 1, qqqq: 1}"), "/properties/concurrency/properties".into()),
        (step("type: noop, trigger_rule: qqqq"), format!("{any_step}/trigger_rule/enum")),
        (step("type: noop, retry: {qqqq: 1}"), format!("{any_step}/retry/properties")),
        (step("type: noop, repeat: {max: 1, qqqq: 1}"), format!("{any_step}/repeat/properties")),
        (step("type: approval, actions: qqqq"), format!("{approval}/actions/anyOf/0/enum")),
        (step("type: approval, refine: {to: a, qqqq: 1}"), format!("{approval}/refine/properties")),
        (trigger("type: manual, qqqq: 1"), format!("{triggers}/0/then/properties")),
        (
            trigger("type: schedule, cron: '0 0 * * *', qqqq: 1"),
            format!("{triggers}/1/then/properties"),
        ),
        (
            trigger("type: schedule, cron: '0 0 * * *', missed: qqqq"),
            format!("{triggers}/1/then/properties/missed/enum"),
        ),
        (trigger("type: webhook, verify: none, qqqq: 1"), format!("{triggers}/2/then/properties")),
        (
            trigger("type: webhook, verify: {scheme: qqqq, secret: KEY}"),
            format!("{triggers}/2/then/properties/verify/anyOf/1/properties/scheme/enum"),
        ),
        (
            trigger("type: event, types: com.shop.paid, qqqq: 1"),
            format!("{triggers}/3/then/properties"),
        ),
    ];
    let schema = editor_schema();
    for (source, pointer) in cases {
        let problems = load(source.as_bytes(), Some("w")).map(|_| ()).unwrap_err();
        let listed = problems.iter().find_map(|problem| problem.hint.strip_prefix("use one of: "));
        let mut taken: BTreeSet<_> = listed.expect(&source).split(", ").collect();
        let offered: BTreeSet<_> = match schema.pointer(&pointer).unwrap() {
            Value::Object(keys) => keys.keys().map(|key| key.as_str()).collect(),
            names => names.as_array().unwrap().iter().filter_map(Value::as_str).collect(),
        };
        if pointer.starts_with(triggers) && pointer.ends_with("then/properties") {
            taken.extend(["type", "enabled", "description"]);
        }
        assert_eq!(offered, taken, "{source}");
        assert!(fits_the_schema(&source).is_err(), "{source}");
    }
}
