//! Definitions that the OpenWOP project publishes run unchanged. They are not in this repository:
//! `THROUGHLINE_SAMPLES` names a directory that holds its fixtures and `release-comms.pack.json`.

use throughline_testbed::sample;

use crate::support::*;

#[test]
#[ignore = "needs OpenWOP's own files in $THROUGHLINE_SAMPLES"]
fn published_definitions_run_unchanged() {
    let host = Host::start();
    let start = |name: &str, inputs: Value| {
        let id = format!("conformance-{name}");
        let file = sample(&format!("{id}.json"));
        host.register(&id, &file);
        let served = host.get(&format!("/workflows/{id}")).is(200);
        assert_eq!(served, throughline_json::from_str::<Value>(&file).unwrap());
        host.start_run(&id, inputs)
    };

    let payload = json!({"payload": {"answer": 42}});
    assert_eq!(start("identity", payload.clone()).outputs(), payload);
    assert_eq!(start("delay", json!({"delayMs": 20})).outputs(), json!({"sleptMs": 20}));
    assert_eq!(start("multi-node", json!({})).steps_with("node.completed"), ["a", "b", "c"]);

    start("subworkflow-child", json!({})).outputs();
    let parent = start("subworkflow-parent", json!({}));
    parent.outputs();
    assert_eq!(parent.snapshot()["variables"]["childOutcome"], "child-completed");

    let approval = start("approval", json!({})).suspended();
    approval.decide("gate", "accept").is(200);
    assert_eq!(approval.outputs()["action"], "accept");

    let waiting = start("interrupt-external-event", json!({})).suspended();
    let event = json!({"orderId": "fixture-order-1", "status": "completed"});
    host.anonymous().post(&waiting.link(""), json!({"resumeValue": event})).is(200);
    assert_eq!(waiting.outputs()["payload"], event);
}

#[test]
#[ignore = "needs OpenWOP's own files in $THROUGHLINE_SAMPLES"]
fn a_published_chain_runs_from_its_event_to_its_approval() {
    let pack = sample("release-comms.pack.json");
    let (host, model) = (Host::start(), Mock::start());
    let import = |chain: &str| {
        let parameters = "params.triggerEventName=com.acme.release.cut&params.provider=openai";
        host.put(&format!("/api/workflows/notes?{parameters}&chain=release.{chain}"), &pack)
    };
    import("internal-announce&params.slackChannel=ops")
        .invalid()
        .saying("core.openwop.integration.slack-message");
    assert_eq!(import("notes-from-changelog&params.product=Anvil").is(201).get("warnings"), None);

    let secret = json!({"value": model.url}).to_string();
    host.put("/api/secrets/OPENAI_BASE_URL", &secret);
    let data = json!({"changelog": "fix: no more sparks"});
    let event = json!({"source": "ci", "type": "com.acme.release.cut", "data": data});
    host.post("/api/events", event).is(201);
    let choice = json!({"index": 0, "delta": {"content": "Safer."}, "finish_reason": "stop"});
    let stream = format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice]}));
    let asked = model.next().answer(Answer::status(200).body("text/event-stream", &stream));
    assert_contains(&asked.body, "release notes for Anvil");
    assert_contains(&asked.body, "no more sparks");

    let run = host.run_named(&host.run_ids()[0]).suspended();
    run.decide("gate", "accept").is(200);
    let outputs = run.outputs();
    assert_eq!(
        (&outputs["approved"], text(&outputs["artifact"]["content"])),
        (&json!(true), "Safer.")
    );
}
