//! Users' JSON comes back as it went in, by every way in and out.

use crate::support::*;

const AWKWARD: &str = r#"{"z":123456789012345678901234567890,"m":9007199254740993,"a":[0.10,-1.000000000000000000001],"nul\u0000":"a\u0000b","text":"é😀\n\ndata: x","":null}"#;

const SOURCE: &str = "
inputs: {url: {type: string}, given: {type: object}}
steps:
  call: {type: http, url: '{{ inputs.url }}', json: '{{ inputs.given }}'}
  gate: {type: approval, after: call, title: Go on?, actions: [edit-accept], value: '{{ steps.call.body }}'}
outputs: {given: '{{ inputs.given }}', answered: '{{ steps.call.body }}', edited: '{{ steps.gate.value }}'}";

#[test]
fn big_numbers_key_order_and_nul_survive_a_run_and_a_restart() {
    let (host, mock) = (Host::start(), Mock::start());
    host.register("test", SOURCE);
    let create = format!(
        r#"{{"workflowId":"test","metadata":{AWKWARD},"inputs":{{"url":"{}","given":{AWKWARD}}}}}"#,
        mock.url
    );
    let run = host.run_named(text(&host.send("POST", "/runs", create).is(201)["runId"]));
    let request = mock.next().answer(Answer::status(200).body("application/json", AWKWARD));
    assert_eq!(request.body, AWKWARD);
    run.until("node.suspended");

    host.restart();
    assert_contains(&host.get(&run.link("")).text, &format!(r#""artifactData":{AWKWARD}"#));
    let edit =
        format!(r#"{{"resumeValue":{{"action":"edit-accept","editedArtifactData":{AWKWARD}}}}}"#);
    host.send("POST", &run.path("/interrupts/gate"), edit).is(200);

    let outputs = format!(r#"{{"given":{AWKWARD},"answered":{AWKWARD},"edited":{AWKWARD}}}"#);
    for reply in [run.get("/events"), run.get("/events/poll"), host.get("/eep/events")] {
        assert_contains(&reply.text, &outputs);
    }
    assert_eq!(run.outputs().to_string(), outputs);
    for reply in [run.get(""), host.get("/runs")] {
        assert_contains(&reply.text, &format!(r#""metadata":{AWKWARD}"#));
        assert_contains(&reply.text, &format!(r#""given":{AWKWARD}"#));
    }
}

#[test]
fn a_workflows_own_values_survive_too() {
    let host = Host::start();
    let source =
        format!(r#"{{"steps":{{"only":{{"type":"set","values":{{"kept":{AWKWARD}}}}}}}}}"#);
    host.register("test", &source);
    host.restart();
    assert_contains(&host.get("/workflows/test").text, AWKWARD);
    assert_contains(&host.post("/api/workflows/test/run", json!({})).text, AWKWARD);
}
