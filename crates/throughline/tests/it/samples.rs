//! Definitions that the OpenWOP project publishes run unchanged. They are not in this repository:
//! `THROUGHLINE_SAMPLES` names a directory that holds the files of its conformance fixtures.

use std::path::PathBuf;

use crate::support::*;

#[test]
fn published_definitions_run_unchanged() {
    let Some(directory) = std::env::var_os("THROUGHLINE_SAMPLES").map(PathBuf::from) else {
        return;
    };
    let host = Host::start();
    let start = |name: &str, inputs: Value| {
        let id = format!("conformance-{name}");
        let file = std::fs::read_to_string(directory.join(format!("{id}.json"))).unwrap();
        host.register(&id, &file);
        let served = host.get(&format!("/workflows/{id}")).is(200);
        assert_eq!(served, serde_json::from_str::<Value>(&file).unwrap());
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
