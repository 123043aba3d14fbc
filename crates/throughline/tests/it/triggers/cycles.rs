//! Workflows that call themselves or each other under `concurrency`.

use super::*;

/// Waits at a gate if it is a root, and calls `callee` until `n` is used up.
fn calling(callee: &str, concurrency: &str) -> String {
    format!(
        "
inputs: {{n: number, key: {{type: string, default: a}}, next: {{type: string, default: a}}, root: {{type: boolean, default: true}}}}
concurrency: {concurrency}
steps:
  gate: {{type: approval, when: inputs.root}}
  sub:
    type: workflow
    after: gate
    trigger_rule: none_failed
    when: inputs.n > 0
    workflow: {callee}
    inputs: {{n: '{{{{ inputs.n - 1 }}}}', key: '{{{{ inputs.next }}}}', next: '{{{{ inputs.key }}}}', root: false}}"
    )
}

fn release(run: &Run) {
    run.until("node.suspended");
    run.decide("gate", "accept").is(200);
}

#[test]
fn a_run_that_calls_itself_goes_on_under_any_limit_and_so_do_those_behind_it() {
    let host = Host::start();
    let limits = [
        ("1", "a"),
        ("2", "a"),
        ("{key: inputs.key, limit: 1}", "b"),
        ("{key: inputs.key, limit: 9, total: 1}", "b"),
        ("{key: inputs.key, limit: 1, total: 1}", "b"),
    ];
    for (concurrency, next) in limits {
        host.register("again", &calling("again", concurrency));
        let runs = [(); 3].map(|()| host.start_run("again", json!({"n": 3, "next": next})));
        runs.iter().for_each(release);
        runs.iter().for_each(|run| drop(run.outputs()));
    }
    let endless = host.start_run("again", json!({"n": 99}));
    release(&endless);
    assert_eq!(endless.error()["code"], "recursion_limit_exceeded");
}

#[test]
fn a_run_that_calls_itself_through_others_goes_on_under_any_limit() {
    let host = Host::start();
    host.register("c", &calling("a", "1").replace("concurrency: 1\n", ""));
    host.register("b", &calling("c", "1"));
    host.register("a", &calling("b", "1"));
    let runs = [(); 2].map(|()| host.start_run("a", json!({"n": 7})));
    release(&runs[0]);
    host.restart();
    release(&runs[1]);
    runs.iter().for_each(|run| drop(run.outputs()));
}

#[test]
fn of_two_runs_that_call_each_others_workflow_the_younger_fails_and_can_be_retried() {
    let host = Host::start();
    host.register("a", &calling("b", "1"));
    host.register("b", &calling("a", "1"));
    host.register("move", &calling("move", "{key: inputs.key, limit: 1}"));
    let workflows = [("a", json!({"n": 1})), ("b", json!({"n": 1}))];
    let keys = [("a", "b"), ("b", "a")]
        .map(|(key, next)| ("move", json!({"n": 1, "key": key, "next": next})));
    for pair in [workflows, keys] {
        let [older, younger] = pair.map(|(id, inputs)| host.start_run(id, inputs).suspended());
        [&younger, &older].into_iter().for_each(release);
        let error = younger.error();
        assert_contains(text(&error["message"]), "can never get a place under its `concurrency`");
        let child = host.run_named(text(&error["details"]["childRunId"]));
        assert_eq!(child.error()["details"]["reason"], "deadlock");
        older.outputs();
        let retry = host.post(&format!("/api{}", younger.path("/retry")), json!({})).is(201);
        host.run_named(text(&retry["runId"])).outputs();
    }
}

#[test]
fn children_take_turns_in_their_parents_concurrency_slot() {
    let host = Host::start();
    let source = "
inputs: {root: boolean}
concurrency: 1
steps:
  each: {type: workflow, workflow: fan, when: inputs.root, for_each: range(3), concurrency: 3, inputs: {root: false}}
  gate: {type: approval, when: not inputs.root}";
    host.register("fan", source);
    let root = host.start_run("fan", json!({"root": true}));
    runs_of(&host, "fan", 4);
    let stranger = host.start_run("fan", json!({"root": false}));
    let with_status =
        |status: &str| host.get(&format!("/runs?status={status}")).is(200)["runs"].take();
    for left in [3, 2, 1] {
        let child =
            eventually("a child's turn", || with_status("waiting-approval").get(0).cloned());
        assert_eq!((items(&with_status("pending")).len(), &*stranger.status()), (left, "pending"));
        host.run_named(text(&child["runId"])).decide("gate", "accept").is(200);
    }
    root.outputs();
    stranger.suspended();
}

#[test]
fn a_run_that_has_stopped_waiting_for_its_child_is_in_no_deadlock() {
    let host = Host::start();
    let impatient = "
concurrency: 1
steps:
  sub: {type: workflow, workflow: b, timeout: 50ms, propagate_cancellation: false, inputs: {n: 0, root: false}}
  gate: {type: approval, after: sub, trigger_rule: all_complete}";
    host.register(
        "a",
        &impatient.replace(
            "steps:",
            "inputs: {n: number, key: string, next: string, root: boolean}\nsteps:",
        ),
    );
    host.register("b", &calling("a", "1"));
    host.register("again", &calling("again", "1"));
    let b = host.start_run("b", json!({"n": 1})).suspended();
    let a = host.start_run("a", json!({})).suspended();
    release(&b);
    let child = runs_of(&host, "a", 2).remove(1);
    // Each of these needs the host to look at the queues.
    for _ in 0..3 {
        let control = host.start_run("again", json!({"n": 2}));
        release(&control);
        control.outputs();
    }
    assert!(runs_of(&host, "b", 1).iter().all(|run| run.status() != "failed"));
    a.decide("gate", "accept").is(200);
    release(&child);
    b.outputs();
}
