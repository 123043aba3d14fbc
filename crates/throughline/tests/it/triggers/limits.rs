//! `concurrency`.

use super::*;

fn start(client: &Client, customer: &str) -> Run {
    client.start_run("serve", json!({"customer": customer}))
}

#[test]
fn runs_with_one_key_take_turns_across_a_restart_however_each_ends() {
    let host = Host::start();
    host.register("serve", ONE_FOR_EACH_CUSTOMER);
    let [first, dropped, second, third, fourth] = [(); 5].map(|()| start(&host, "ann"));
    start(&host, "bob").suspended();
    let first = first.suspended();
    dropped.cancel().is(200);
    assert_eq!(types(&dropped.ended()), ["run.started", "run.cancelled"]);
    second.post(":pause", json!({})).refused(409, "run_state_conflict");
    assert_eq!(items(&host.get("/runs?status=pending").is(200)["runs"]).len(), 3);

    host.restart();
    first.decide("gate", "accept").is(200);
    let second = second.suspended();
    assert_eq!([third.status(), fourth.status()], ["pending"; 2]);
    second.decide("gate", "reject").is(200);
    let third = third.suspended();
    assert_eq!(fourth.status(), "pending");
    third.cancel().is(200);
    fourth.suspended();

    let no_key = host.post("/runs", json!({"workflowId": "serve"}));
    no_key.invalid().saying("`concurrency` key");
}

#[test]
fn a_retry_and_a_child_wait_for_their_turns_and_a_replay_does_not() {
    let host = Host::start();
    host.register("serve", ONE_FOR_EACH_CUSTOMER);
    let failed = start(&host, "ann").suspended();
    failed.decide("gate", "reject").is(200);
    let holder = start(&host, "ann").suspended();
    let made = |reply: Reply| host.run_named(text(&reply.json()["runId"]));
    let retry = made(host.post(&failed.path("/retry").replace("/runs", "/api/runs"), json!({})));
    let replay = made(failed.post(":fork", json!({"mode": "replay", "fromSeq": 0})));
    assert_eq!(types(&replay.ended()), types(&failed.ended()));
    let parent = host.launch(
        "steps: {a: {type: workflow, workflow: serve, inputs: {customer: ann}}}",
        json!({}),
    );
    let child = runs_of(&host, "serve", 5).pop().unwrap();
    assert_eq!([retry.status(), child.status()], ["pending"; 2]);

    holder.cancel().is(200);
    eventually("the retry's turn", || (retry.status() == "waiting-approval").then_some(()));
    assert_eq!(child.status(), "pending");
    retry.decide("gate", "accept").is(200);
    child.suspended().decide("gate", "accept").is(200);
    parent.outputs();
}
