//! What follows a gate, whose votes count at it, and what is kept of them.

use crate::console::Browser;
use crate::support::*;

fn say(run: &Run, voter: &Client, action: &str, feedback: &str) -> Value {
    let vote = match action {
        "refine" => {
            json!({"action": action, "refineFeedback": {"scope": "whole", "text": feedback}})
        }
        _ => json!({"action": action, "feedback": feedback}),
    };
    run.by(voter).resolve("gate", vote).is(200)["status"].take()
}

fn voted(host: &Host) -> Value {
    host.get("/api/approvals").is(200)["approvals"][0]["votedBy"].take()
}

#[test]
fn a_file_that_would_pay_without_an_acceptance_is_refused_with_its_remedy() {
    let host = Host::start();
    let source = |keys: &str| {
        format!(
            "steps:
  gate: {{type: approval, actions: [accept, refine, reject]}}
  pay: {{type: noop, after: gate, {keys}}}"
        )
    };
    let remedy = "when: steps.gate.action != 'refine'";
    let refusal = host.put("/api/workflows/test", &source(""));
    refusal.invalid().saying("`pay` would run even if `gate` is answered with `refine`");
    assert_contains(&refusal.text, remedy);
    let run = host.launch(&source(remedy), json!({}));
    say(&run, &host, "refine", "less");
    assert_eq!(run.steps_with("node.skipped"), ["pay"]);

    let chain = r#"{"chainId": "pay", "dag": {
      "nodes": [{"id": "gate", "typeId": "core.chat.approvalGate"}, {"id": "pay", "typeId": "core.noop"}],
      "edges": [{"from": "gate", "to": "pay"}]}}"#;
    host.put("/api/workflows/pay", chain)
        .invalid()
        .saying("`pay` would run even if `gate` is rejected");
}

#[test]
fn every_vote_reaches_the_redraft_the_outputs_and_the_console() {
    let host = Host::start();
    let [ann, bob] = ["ann", "bob"].map(|name| host.person(name));
    let source = "
steps:
  draft: {type: set, values: {notes: \"{{ history | map(attribute='refineFeedback.text') | join }}\"}}
  gate: {type: approval, after: draft, quorum: 2, value: '{{ steps.draft.notes }}', refine: {to: draft}}";
    let run = host.launch(source, json!({}));
    say(&run, &ann, "refine", "<b>Shorter</b>");
    host.restart();
    say(&run, &bob, "refine", "Kinder");
    say(&run, &bob, "accept", "Good now");
    assert_eq!(say(&run, &ann, "accept", "Agreed"), "completed");

    let outputs = run.outputs();
    assert_eq!(outputs["value"], "<b>Shorter</b>\nKinder");
    assert_eq!([&outputs["votes"][0]["by"], &outputs["votes"][0]["feedback"]], ["bob", "Good now"]);
    assert_eq!(run.until("log.appended")["fields"]["votedBy"], "ann");
    let page = Browser::of(&host).page(&format!("/runs/{}?step=gate", &run.id["default/".len()..]));
    let shown = page.split("step-votes").nth(1).unwrap().split("</ol>").next().unwrap();
    let mut rest = shown;
    for part in [
        "ann",
        "asked for changes",
        "Shorter",
        "bob",
        "Kinder",
        "bob",
        "approved",
        "Good now",
        "ann",
        "Agreed",
    ] {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place: {shown}")).1;
    }
    assert!(!shown.contains("<b>Shorter"));
}

#[test]
fn a_vote_goes_with_its_key_even_if_the_name_has_another() {
    let host = Host::start();
    let [stolen, bob] = ["ann", "bob"].map(|name| host.person(name));
    let key = host.get("/api/keys?name=ann").is(200)["keys"][0]["id"].take();
    let run = host.launch("steps: {gate: {type: approval, quorum: 2}}", json!({}));
    say(&run, &stolen, "accept", "");
    let ann = host.person("ann");
    assert_eq!(voted(&host), json!(["ann"]));
    assert_eq!(host.delete(&format!("/api/keys/{}", text(&key))).status, 204);
    assert_eq!(voted(&host), json!([]));

    assert_eq!(say(&run, &bob, "accept", ""), "waiting-approval");
    assert_eq!(say(&run, &ann, "accept", ""), "completed");
    let votes = run.outputs()["votes"].take();
    assert_eq!(
        Value::from_iter(items(&votes).iter().map(|vote| vote["counted"].clone())),
        json!([false, true, true])
    );
}

const FOUR_EYES: &str =
    "steps: {gate: {type: approval, self_approval: false, value: '{{ run.started_by }}'}}";

#[test]
fn whoever_started_the_root_cannot_approve_its_child_by_key_or_by_link() {
    let host = Host::start();
    host.register("review", FOUR_EYES);
    let parent = host.launch("steps: {sub: {type: workflow, workflow: review}}", json!({}));
    let child = host.run_named(text(&parent.until("node.dispatched")["childRunId"])).suspended();
    child.decide("gate", "accept").refused(403, "forbidden").saying("started this run");
    let (link, accept) = (child.link(""), json!({"resumeValue": {"action": "accept"}}));
    host.anonymous().post(&link, accept.clone()).refused(403, "forbidden");
    host.post(&link, accept.clone()).refused(403, "forbidden");
    host.person("bob").post(&link, accept).is(200);
    assert_eq!(child.outputs()["value"], parent.snapshot()["owner"]["subject"]["subjectId"]);
}

#[test]
fn whoever_retried_the_run_cannot_approve_it() {
    let host = Host::start();
    let made = host.post(
        "/api/keys",
        json!({"name": "bob", "scopes": ["runs:create", "runs:read", "approvals:respond"]}),
    );
    let (bob, cy) = (host.with_api_key(text(&made.is(201)["key"])), host.person("cy"));
    let failed = host.launch(FOUR_EYES, json!({}));
    say(&failed, &cy, "reject", "");
    let retried = bob.post(&format!("/api{}", failed.path("/retry")), json!({})).is(201);
    let retry = host.run_named(text(&retried["runId"]));
    eventually("the gate to ask again", || (retry.status() == "waiting-approval").then_some(()));
    for starter in [&*host, &bob] {
        retry.by(starter).decide("gate", "accept").refused(403, "forbidden");
    }
    assert_eq!(say(&retry, &cy, "accept", ""), "completed");
}

#[test]
fn a_trigger_bars_no_key_of_the_same_name() {
    let host = Host::start();
    let trigger = "triggers: {ann: {type: event, source: shop, types: [order.paid]}}";
    host.register("test", &format!("{trigger}\n{FOUR_EYES}"));
    host.post("/api/events", json!({"source": "shop", "type": "order.paid"}));
    let run = host.run_named(&eventually("the trigger's run", || host.run_ids().pop())).suspended();
    say(&run, &host.person("ann"), "accept", "");
    assert_eq!(run.outputs()["value"], "trigger/ann");
}

#[test]
fn at_the_terminal_someone_else_stands_in() {
    let workspace = Workspace::new().with_file("pay.yaml", FOUR_EYES);
    let mut run = workspace.spawn(&["run", "pay.yaml"]);
    run.type_line("accept");
    assert_contains(run.finish().succeeded(), "terminal-2");
}
