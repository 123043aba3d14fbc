//! `workflows`, `runs` and `approvals`

use super::{Shell, json_lines};
use crate::events::helpers::column;
use crate::sources::{ASLEEP, GATE, NOOP};
use crate::support::*;

const ORDER: &str = "
inputs: {seats: {type: number, required: true}, code: {type: string}}
steps:
  price: {type: set, values: {total: '{{ inputs.seats * 20 }}'}}
  review: {type: approval, after: price, title: Book?, value: '{{ steps.price.total }}'}
outputs: {total: '{{ steps.price.total }}', code: '{{ inputs.code }}', by: '{{ steps.review.decided_by }}'}
";

#[test]
fn a_workflow_is_registered_under_its_files_name_and_read_back() {
    let host = Host::start();
    let shell = Shell::of(&host)
        .with_file("order.yaml", ORDER)
        .with_file("order.yml", "steps: {a: {type: noop}}")
        .with_file("bad.yaml", "steps: {a: {type: nope}}");
    shell.run("workflows put order.yaml order.yml").exited(2, &["has the id `order` too"]);
    shell
        .run("workflows put order.yaml bad.yaml")
        .exited(2, &["bad.yaml:1:", "nothing was registered"]);
    assert_eq!(shell.ok("workflows list"), "");

    assert_eq!(shell.ok("workflows put order.yaml"), "order is at revision 1.");
    assert_eq!(shell.run("workflows source order").succeeded(), ORDER);
    assert_contains(&shell.ok("workflows show order"), "seats\tnumber\ttrue");
    assert_eq!(column(&shell.rows("workflows list"), "id"), ["order"]);
    shell.ok("workflows delete order");
    shell.run("runs start order").exited(4, &["throughline workflows list"]);
}

#[test]
fn a_followed_run_outlasts_a_broken_connection_and_repeats_nothing() {
    let host = Host::start();
    host.register("order", ORDER);
    let (shell, relay) = Shell::relayed(&host);
    let mut follower = shell.spawn("runs start order --input seats=3 --input code=007 --follow");
    follower.stderr.until("review waits for an answer");
    relay.cut();
    follower.stderr.until("reconnecting");

    let approver = shell.with_key(&shell.ok("keys create --name ada --scopes approvals:respond"));
    let run = text(&approver.json("approvals list")["runId"]).to_owned();
    assert_contains(&approver.ok(&format!("approvals show {run}")), "Value        60");
    approver.ok(&format!("approvals accept {run}"));
    let outcome = follower.finish();
    let outputs: Value = throughline_json::from_str(outcome.succeeded()).unwrap();
    assert_eq!(outputs, json!({"total": 60, "code": "007", "by": "ada"}));
    for news in ["price completed", "review waits", "review completed"] {
        assert_eq!(outcome.stderr.matches(news).count(), 1, "{outcome:#?}");
    }
    approver.run(&format!("approvals reject {run}")).exited(4, &["not waiting"]);
    approver.run(&format!("approvals reject {run} --step review")).exited(5, &["runs show"]);
}

#[test]
fn inputs_are_checked_and_can_be_typed_by_a_key_that_cannot_read_the_workflow() {
    let host = Host::start();
    host.register("order", ORDER);
    let shell = Shell::of(&host);
    for inputs in ["", " --input seats=many", " --input seats"] {
        shell
            .run(&format!("runs start order{inputs}"))
            .exited(2, &["seats", "workflows show order"]);
    }
    let starter = shell.with_key(&shell.ok("keys create --scopes runs:create"));
    let run = starter.ok("runs start order --input seats:=2 --tag rush");
    let snapshot = shell.json(&format!("runs show {run}"));
    assert_eq!((&snapshot["inputs"]["seats"], &snapshot["tags"]), (&json!(2), &json!(["rush"])));
    starter
        .run("runs start order --input seats:=2 --follow")
        .exited(3, &["has started", "runs:read"]);
}

#[test]
fn a_run_that_undid_its_steps_gets_no_hint_to_retry_it() {
    let host = Host::start();
    let source = "
steps:
  reserve: {type: noop, compensate: {type: noop}}
  stop: {type: fail, after: reserve}";
    host.register("undone", source);
    let outcome = Shell::of(&host).run("runs start undone --follow");
    assert!(!outcome.exited(1, &["which steps were undone"]).stderr.contains("runs retry"));
}

#[test]
fn a_run_that_fails_gives_exit_code_1_and_shows_why() {
    let host = Host::start();
    host.register("doomed", "steps: {stop: {type: fail, message: out of stock}}");
    let shell = Shell::of(&host);
    let outcome = shell.run("runs start doomed --follow --json");
    let result = &json_lines(&outcome.exited(1, &["runs retry"]).stdout)[0];
    assert_eq!(result["status"], "failed");
    let run = text(&result["runId"]);
    assert_contains(&shell.ok(&format!("runs show {run}")), "out of stock");
    assert_contains(&shell.ok("runs list --status failed"), "out of stock");
    assert_eq!(shell.rows(&format!("runs log {run}")), host.run_named(run).log());
}

#[test]
fn a_run_is_paused_resumed_and_cancelled() {
    let host = Host::start();
    let (shell, run) = (Shell::of(&host), host.launch(ASLEEP, json!({})));
    let id = &host.run_ids()[0];
    for (verb, status) in [("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")] {
        shell.ok(&format!("runs {verb} {}", id.replace('/', "~2F")));
        assert_eq!(run.status(), status);
    }
    shell.run(&format!("runs follow {id}")).exited(1, &["cancelled"]);
    shell.run(&format!("runs pause {id}")).exited(5, &["runs show"]);
}

#[test]
fn each_kind_of_answer_reaches_its_step() {
    let host = Host::start();
    let source = "
steps:
  seats: {type: input, question: How many?}
  price: {type: approval, title: Right?, value: 5, actions: [accept, reject, edit-accept]}
outputs: {price: '{{ steps.price.value }}'}";
    let (shell, run) = (Shell::of(&host), host.launch(source, json!({})).suspended());
    let id = &host.run_ids()[0];
    shell.run(&format!("approvals accept {id}")).exited(2, &["seats", "price", "--step"]);
    shell.ok(&format!("approvals accept {id} --step price --edit 7"));
    assert_contains(&shell.ok(&format!("approvals show {id}")), "How many?");
    shell.ok(&format!(
        r#"approvals answer {id} --value {{"answers":[{{"id":"q1","answer":"two"}}]}}"#
    ));
    assert_eq!(run.outputs(), json!({"price": 7}));

    let refused = host.launch(GATE, json!({})).suspended();
    shell.ok(&format!("approvals reject {} --feedback dear", text(&refused.snapshot()["runId"])));
    assert_contains(&json!(refused.ended()).to_string(), "dear");
}

#[test]
fn a_list_goes_on_through_pages_and_says_when_it_stops_short() {
    let host = Host::start();
    host.register("test", NOOP);
    concurrently(4, |_| {
        (0..26).for_each(|_| drop(host.post("/runs", json!({"workflowId": "test"})).is(201)))
    });
    let shell = Shell::of(&host);
    let short = shell.run("runs list --limit 102");
    assert_eq!(short.succeeded().lines().count(), 102);
    assert_contains(&short.stderr, "--all");
    let ids = column(&shell.rows("runs list --all"), "runId");
    assert!(ids.len() == 104 && ids.is_sorted_by(|newer, older| newer > older), "{ids:?}");
}

#[test]
fn put_warns_of_a_wait_whose_source_is_a_workflow() {
    let host = Host::start();
    host.register("flow", "steps: {a: {type: noop}}");
    for (source, is_warned_of) in [("flow", true), ("waiter", true), ("shop", false)] {
        let text = format!("steps: {{a: {{type: wait_for_event, source: {source}, event: a.b}}}}");
        let put = Shell::of(&host).with_file("waiter.yaml", &text).run("workflows put waiter.yaml");
        put.succeeded();
        assert_eq!(put.stderr.contains("is a workflow"), is_warned_of, "{put:?}");
    }
}

#[test]
fn put_warns_of_a_missing_workflow_unless_the_same_command_brings_it() {
    let host = Host::start();
    let calling = |other| format!("steps:\n  call: {{type: workflow, workflow: {other}}}\n");
    let shell = Shell::of(&host)
        .with_file("ping.yaml", &calling("pong"))
        .with_file("pong.yaml", &calling("ping"))
        .with_file("slip.yaml", &(calling("pnog") + "name: 'Slip' #{{ 1 }}"));
    let together = shell.run("workflows put ping.yaml pong.yaml --json");
    assert_eq!(json_lines(together.succeeded())[0], json!({"id": "ping", "revision": 1}));
    assert_eq!(together.stderr, "");

    let slip = shell.run("workflows put slip.yaml");
    assert_eq!(slip.succeeded(), "slip is at revision 1.\n");
    let warning =
        "slip.yaml:2:36: warning: there is no workflow `pnog`\n  hint: did you mean `pong`?";
    assert_contains(&slip.stderr, warning);
    assert_eq!(slip.stderr.matches("for a comment").count(), 1, "{slip:#?}");
}
