//! The examples do what their page says. Those that need the shop are tested in `tests/python`.

mod jobs;

use crate::support::*;

fn run_example(name: &str, args: &[&str], typed: &[&str]) -> Value {
    let (workspace, file) = (Workspace::new(), repository().join("examples").join(name));
    let mut process = Process::spawn(workspace.command(&["run"]).arg(file).args(args));
    typed.iter().for_each(|line| process.type_line(line));
    let outcome = process.finish();
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    throughline_json::from_str(outcome.succeeded()).unwrap()
}

#[test]
fn hello() {
    assert_eq!(run_example("hello.yaml", &[], &[]), json!({"greeting": "Hello, world!"}));
    let outputs = run_example("hello.yaml", &["--input", "name=Lisbon"], &[]);
    assert_eq!(outputs, json!({"greeting": "Hello, Lisbon!"}));
}

#[test]
fn branches() {
    let quote = |weight| run_example("branches.yaml", &["--input", weight], &[]);
    assert_eq!(quote("kilos=2"), json!({"carrier": "post", "price": 7}));
    assert_eq!(quote("kilos=40"), json!({"carrier": "freight", "price": 70}));
}

#[test]
fn waits() {
    let outputs = run_example("waits.yaml", &[], &["3", r#"{"booking": "B-1", "amount": 60}"#]);
    assert_eq!(outputs, json!({"seats": 3, "paid": 60}));
}
