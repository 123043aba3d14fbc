//! `throughline run`

use crate::sources::{ASLEEP, CALL, GATE, REFUND};
use crate::support::*;

/// Starts `throughline run` on a file that holds `source`.
fn start(source: &str, args: &[&str]) -> (Process, Workspace) {
    let workspace = Workspace::new().with_file("w.yaml", source);
    (workspace.spawn(&[&["run", "w.yaml"], args].concat()), workspace)
}

fn run(source: &str, args: &[&str], typed: &[&str]) -> Outcome {
    let (mut process, _workspace) = start(source, args);
    typed.iter().for_each(|line| process.type_line(line));
    process.finish()
}

fn parsed(output: &str) -> Value {
    throughline_json::from_str(output).unwrap()
}

const ECHO: &str = "
inputs: {word: {type: string, required: true}, count: {type: number}, list: {type: array}}
steps: {echo: {type: set, values: {inputs: '{{ inputs }}'}}}";

#[test]
fn inputs_take_their_declared_types_and_only_outputs_go_to_standard_output() {
    let args = [
        "--input",
        "word=007=x",
        "--input",
        "count=12345678901234567890123",
        "--input",
        "list=[1]",
    ];
    let (process, workspace) = start(ECHO, &args);
    let outcome = process.finish();
    let expected =
        r#"{"inputs": {"word": "007=x", "count": 12345678901234567890123, "list": [1]}}"#;
    assert_eq!(parsed(outcome.succeeded()), parsed(expected));
    assert_contains(&outcome.stderr, "echo completed");
    assert_eq!(std::fs::read_dir(workspace.path()).unwrap().count(), 1);
}

#[test]
fn a_bad_input_is_one_line() {
    run(ECHO, &[], &[]).failed_in_one_line(&["`word` is required"]);
    for (input, cause) in [("wrod=x", "`word`"), ("word", "NAME=VALUE"), ("count=many", "number")] {
        run(ECHO, &["--input", input], &[]).failed_in_one_line(&[cause]);
    }
}

#[test]
fn a_bad_file_is_reported_as_validate_does() {
    assert_contains(run("steps:\n  a: {type: htpp}", &[], &[]).failed(), "w.yaml:2:");
}

#[test]
fn a_failed_run_exits_1_and_says_why() {
    let source = "steps: {check: {type: fail, message: Out of stock}}";
    let outcome = run(source, &[], &[]);
    assert_contains(outcome.failed(), "Out of stock");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn json_prints_one_object_and_no_progress() {
    let completed = run(ECHO, &["--json", "--input", "word=a"], &[]);
    let result = parsed(completed.succeeded());
    wire::check(&result, "runId*:bound status*:status outputs*:object");
    assert_eq!((text(&result["status"]), completed.stdout.lines().count()), ("completed", 1));
    assert_eq!(completed.stderr, "");

    let failed = run("steps: {check: {type: fail, message: Out of stock}}", &["--json"], &[]);
    assert_eq!(failed.failed(), "");
    let result = parsed(&failed.stdout);
    assert_eq!([&result["status"], &result["error"]["message"]], ["failed", "Out of stock"]);
}

#[test]
fn the_refund_asks_on_the_terminal_until_it_gets_an_action() {
    let shop = Mock::start();
    shop.answer_all("GET /orders/7", json!({"total": 250}));
    let shop_input = format!("shop={}", shop.url);
    let args = ["--input", &shop_input, "--input", "order_id=7", "--allow-egress", "127.0.0.1"];
    let (mut process, _workspace) = start(&REFUND.replace("id: refund\n", ""), &args);
    process.stderr.until("Refund 250 for order 7?");
    process.type_line("perhaps");
    process.stderr.until("Refund 250 for order 7?");
    assert_eq!(shop.requests().len(), 1);
    process.type_line("yes");
    shop.answer_all("POST /refunds", json!({"id": "re_1"}));
    assert_eq!(parsed(process.finish().succeeded()), json!({"refund_id": "re_1"}));
}

#[test]
fn piped_answers_go_to_the_questions_in_turn() {
    let source = "
steps:
  name: {type: input, question: Which name?}
  gate: {type: approval, after: name, title: Go on?, approvers: [lead, deputy], quorum: 2}
outputs: {name: '{{ steps.name.value }}', by: '{{ steps.gate.decided_by }}'}";
    let outcome = run(source, &[], &["blue team\r", "accept", "Y"]);
    assert_eq!(parsed(outcome.succeeded()), json!({"name": "blue team", "by": "deputy"}));
}

#[test]
fn a_refused_answer_names_its_question_as_it_was_asked() {
    let source = "
steps:
  name: {type: input, question: Which name?, schema: {type: string, minLength: 1}}
  size:
    type: input
    after: name
    questions:
      - {id: w, question: How wide?, schema: {type: integer}}
      - {id: h, question: How high?, schema: {type: integer}}";
    let outcome = run(source, &[], &["", "blue", "1", "1.5", "1", "2"]);
    outcome.succeeded();
    for question in ["Which name?", "How high?"] {
        assert_contains(&outcome.stderr, &format!("the answer to \"{question}\" does not fit"));
    }
}

#[test]
fn a_rejection_or_no_answer_exits_1() {
    assert_contains(run(GATE, &[], &["no too much"]).failed(), "too much");
    assert_contains(run(GATE, &[], &[]).failed(), "standard input has ended");
}

#[test]
fn ctrl_c_cancels_the_run() {
    let (mut process, _workspace) = start(ASLEEP, &[]);
    process.stderr.until("nap started");
    process.signal("INT");
    assert_contains(process.finish().failed(), "cancelled");
}

#[test]
fn egress_is_guarded_here_too() {
    let mock = Mock::start();
    assert_contains(
        run(CALL, &["--input", &format!("url={}", mock.url)], &[]).failed(),
        "--allow-egress",
    );
    assert_eq!(mock.requests().len(), 0);
}

#[test]
fn a_file_with_no_id_goes_by_its_name() {
    let source = "steps: {me: {type: set, values: {id: '{{ run.workflow }}'}}}";
    for (name, first_line, id) in [
        ("refund.yaml", "", "refund"),
        ("01 Pay Day.v2.yaml", "", "pay-day-v2"),
        ("7.yaml", "", "workflow"),
        ("draft.yaml", "id: own", "own"),
    ] {
        let workspace = Workspace::new().with_file(name, format!("{first_line}\n{source}"));
        workspace.run(&["validate", name]).succeeded();
        assert_eq!(parsed(workspace.run(&["run", name]).succeeded()), json!({"id": id}));
    }
}
