//! `throughline validate`

use crate::sources::REFUND;
use crate::support::*;

#[test]
fn good_files_pass() {
    let json = r#"{"id": "one", "steps": {"only": {"type": "noop"}}}"#;
    let workspace = Workspace::new().with_file("refund.yaml", REFUND).with_file("one.json", json);
    let outcome = workspace.run(&["validate", "refund.yaml", "one.json"]);
    assert_eq!((outcome.succeeded(), &*outcome.stderr), ("refund.yaml: ok\none.json: ok\n", ""));
}

#[test]
fn every_problem_of_every_file_has_its_line_and_a_hint() {
    let bad =
        "id: bad\nsteps:\n  a: {type: htpp}\n  b: {type: noop, after: c}\n  d: {type: sleep}\n";
    let workspace = Workspace::new().with_file("bad.yaml", bad).with_file("good.yaml", REFUND);
    let outcome = workspace.run(&["validate", "bad.yaml", "missing.yaml", "good.yaml"]);
    for part in ["bad.yaml:3:", "bad.yaml:4:", "bad.yaml:5:", "`http`", "missing.yaml: error"] {
        assert_contains(outcome.failed(), part);
    }
    assert_eq!(outcome.stderr.matches("hint: ").count(), 3);
    assert_eq!(outcome.stdout, "good.yaml: ok\n");
}

#[test]
fn a_template_that_yaml_took_for_a_comment_is_refused() {
    let source = "id: w\nsteps:\n  gate:\n    type: approval\n    title: Order #{{ run.id }}\n";
    let outcome = Workspace::new().with_file("w.yaml", source).run(&["validate", "w.yaml"]);
    assert_contains(outcome.failed(), "w.yaml:5:12: error: YAML takes ` #` for a comment");
}

#[test]
fn schema_prints_the_json_schema_of_a_workflow() {
    let printed = Workspace::new().run(&["schema"]);
    let schema: Value = throughline_json::from_str(printed.succeeded()).unwrap();
    assert_eq!(schema["required"], json!(["steps"]));
}

#[test]
fn two_files_may_not_give_one_id_different_contents() {
    let workspace = Workspace::new()
        .with_file("a.yaml", REFUND)
        .with_file("b.yaml", format!("{REFUND}\nname: B"));
    workspace.run(&["validate", "a.yaml", "./a.yaml"]).succeeded();
    let outcome = workspace.run(&["validate", "a.yaml", "b.yaml"]);
    assert_contains(outcome.failed(), "b.yaml: error: a.yaml has the id `refund` too");
}
