//! `vars.NAME`: settings that are no secret.

use super::client_command;
use crate::support::*;

fn set(client: &Client, name: &str, value: Value) -> Reply {
    client.put(&format!("/api/vars/{name}"), &json!({"value": value}).to_string())
}

#[test]
fn a_run_keeps_the_vars_of_its_start_and_a_child_and_a_retry_read_them_anew() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "SHOP", json!(mock.url)).is(204);
    set(&host, "LIMIT", json!(1)).is(204);
    host.register("child", "steps: {say: {type: set, values: {limit: '{{ vars.LIMIT }}'}}}");
    let source = "steps:
  gate: {type: approval}
  child: {type: workflow, workflow: child, after: gate}
  call: {type: http, after: child, url: '{{ vars.SHOP }}', json: ['{{ vars.LIMIT }}', '{{ steps.child.outputs.limit }}']}";
    let run = host.launch(source, json!({})).suspended();
    set(&host, "LIMIT", json!(2)).is(204);
    host.restart();
    run.decide("gate", "accept").is(200);
    assert_eq!(mock.next().answer(Answer::status(400)).json(), json!([1, 2]));
    run.ended();
    set(&host, "LIMIT", json!(3)).is(204);
    host.post(&format!("/api{}/retry", run.path("")), json!({})).is(201);
    assert_eq!(mock.next().request.json(), json!([3, 2]));
}

#[test]
fn a_var_that_the_tenant_lacks_is_warned_of_and_fails_its_step_unless_it_has_a_default() {
    let host = Host::start();
    set(&host.tenant("other"), "SHOP", json!("theirs")).is(204);
    let source = "steps: {a: {type: set, values: {shop: '{{ vars.SHOP }}'}}}";
    assert_contains(&host.put("/api/workflows/w", source).text, "there is no var `SHOP`");
    assert_contains(
        text(&host.start_run("w", json!({})).error()["message"]),
        "`vars.SHOP` is undefined",
    );
    let optional = source.replace("SHOP", "SHOP | default(7)");
    assert_eq!(host.launch(&optional, json!({})).outputs()["shop"], 7);
    host.put("/api/workflows/w", &source.replace(".SHOP", "[run.id]"))
        .invalid()
        .saying("without naming a var");
}

#[test]
fn vars_are_set_listed_and_deleted_from_the_command_line() {
    let host = Host::start();
    client_command(&host, &["vars", "set", "SHOP", "https://shop.test"]).succeeded();
    assert_contains(client_command(&host, &["vars", "list"]).succeeded(), "https://shop.test");
    client_command(&host, &["vars", "delete", "SHOP"]).succeeded();
    host.delete("/api/vars/SHOP").refused(404, "not_found").saying("there is no var `SHOP`");
    set(&host, "a-b", json!(1)).invalid().saying("cannot be a var's name");
    set(&host, "BIG", json!("x".repeat(16 << 10))).invalid().saying("16 KiB");
}

#[test]
fn a_run_with_no_server_takes_its_vars_from_the_environment() {
    let workspace = Workspace::new()
        .with_file("w.yaml", "steps: {a: {type: set, values: {to: '{{ vars.shop }}'}}}");
    let mut command = workspace.command(&["run", "w.yaml"]);
    assert_contains(
        Process::spawn(command.env("THROUGHLINE_VAR_SHOP", "north")).finish().succeeded(),
        "north",
    );
}
