//! Bad input gets an error that names the cause, and leaves nothing behind.

use crate::sources::{NOOP, REFUND};
use crate::support::*;

const PATH: &str = "/api/workflows/test";

/// A file, and what the message must say about it.
const BAD_WORKFLOWS: &[(&str, &[&str])] = &[
    ("", &["empty"]),
    ("{\"steps\": {\n\"a\": {\"type\": \"noop\"}", &["line 2"]),
    ("steps:\n  a: {type: noop}\n b: [", &["line 3"]),
    ("- a\n- b", &["line 1"]),
    ("steps:\n  a: {type: htpp}", &["line 2", "htpp", "`http`"]),
    ("steps:\n  a:\n    type: noop\n    afer: b", &["line 4", "afer", "`after`"]),
    ("stepz:\n  a: {type: noop}", &["stepz", "`steps`"]),
    ("steps:\n  first: {type: noop}\n  b: {type: noop, after: frist}", &["line 3", "`first`"]),
    ("steps:\n  a: {type: noop, after: b}\n  b: {type: noop, after: a}", &["loop", "a → b → a"]),
    ("steps:\n  a: {type: noop}\n  a: {type: fail}", &["line 3", "`a`"]),
    ("steps:\n  a: {type: http}", &["`url`"]),
    ("steps:\n  a: {type: sleep, for: soon}", &["soon"]),
    ("steps:\n  a: {type: set, values: {x: '{{ 1 + }}'}}", &["line 2"]),
    ("steps:\n  a: {type: noop}\n  b: {type: noop, when: steps.a.outcome}", &["line 3", "after"]),
    ("steps:\n  my-step: {type: noop}", &["my-step", "my_step"]),
    ("id: another\nsteps:\n  a: {type: noop}", &["another"]),
];

#[test]
fn a_bad_workflow_is_refused_with_its_cause_and_stores_nothing() {
    let host = Host::start();
    for (source, parts) in BAD_WORKFLOWS {
        let reply = host.put(PATH, source);
        for part in *parts {
            reply.invalid().saying(part);
        }
    }
    host.send("PUT", PATH, b"steps: \xff\xfe").invalid().saying("UTF-8");
    host.put("/api/workflows/Not%20An%20Id", NOOP).invalid();
    assert_eq!(host.get("/api/workflows").is(200), json!({"workflows": []}));
}

#[test]
fn a_file_whose_line_breaks_curl_has_dropped_gets_that_advice() {
    let (host, workspace) = (Host::start(), Workspace::new().with_file("refund.yaml", REFUND));
    let put = |flag| {
        let mut curl = workspace.program("curl");
        curl.args(["-sX", "PUT", "--oauth2-bearer", Host::ADMIN_KEY, flag, "@refund.yaml"]);
        Process::spawn(curl.arg(host.url() + "/api/workflows/refund")).finish()
    };
    assert_contains(put("-d").succeeded(), "--data-binary");
    assert_contains(put("--data-binary").succeeded(), r#""revision":1"#);
}

#[test]
fn a_bad_revision_reports_every_problem_and_leaves_the_good_one() {
    let host = Host::start();
    host.register("test", NOOP);
    let source = "steps:\n  a: {type: htpp}\n  b: {type: noop, after: c}\n  d: {type: sleep}";
    let problems = host.put(PATH, source).invalid().details()["problems"].take();
    let lines: Vec<_> = items(&problems).iter().map(|problem| problem["line"].clone()).collect();
    assert_eq!(lines, [2, 3, 4]);
    let kept = host.get(PATH).is(200);
    assert_eq!((&kept["revision"], text(&kept["source"])), (&json!(1), NOOP));
}

#[test]
fn a_bad_create_is_refused_with_its_cause_and_starts_nothing() {
    let host = Host::start();
    host.register("refund", REFUND);
    let deep = format!(r#"{{"workflowId": "refund", "inputs": {}}}"#, "[".repeat(100_000));
    let bodies = [
        (r#"{"workflowId": "refund""#, "not valid JSON"),
        (r#"{"workflowId": "refund"} extra"#, "not valid JSON"),
        (&deep, "not valid JSON"),
        ("[]", "object"),
        ("", "`workflowId` is required"),
        (r#"{"workflowId": 7}"#, "`workflowId` must be a string"),
        (r#"{"workflow_id": "refund"}"#, "`workflowId`"),
        (r#"{"workflowId": "refund", "inputs": []}"#, "`inputs` must be an object"),
        (r#"{"workflowId": "refund", "inputs": {"shop": "s"}}"#, "`order_id` is required"),
        (r#"{"workflowId": "refund", "inputs": {"shop": "s", "order_id": 7}}"#, "type string"),
        (r#"{"workflowId": "refund", "inputs": {"shop": "s", "orderId": "7"}}"#, "mean `order_id`"),
    ];
    for (body, cause) in bodies {
        host.send("POST", "/runs", body).invalid().saying(cause);
    }
    host.send("POST", "/runs", b"{\"workflowId\": \"\xff\"}").invalid();
    host.post("/runs", json!({"workflowId": "refunds"}))
        .refused(404, "not_found")
        .saying("`refund`");
    let xml = host.with("content-type", "application/xml");
    xml.send("POST", "/runs", "<run/>").refused(415, "unsupported_media_type");
    assert_eq!(host.run_ids().len(), 0);
    assert_eq!(host.get("/eep/events").is(200), json!({"events": []}));
}

#[test]
fn a_body_may_be_as_large_as_advertised_and_no_larger() {
    let host = Host::start();
    host.register("test", NOOP);
    let limits = host.get("/.well-known/openwop").is(200)["limits"].take();
    let most = limits["maxRequestBodyBytes"].as_u64().unwrap() as usize;
    let padded = |body: &str, size: usize| body.to_owned() + &" ".repeat(size - body.len());
    let create = r#"{"workflowId": "test"}"#;
    for size in [most + 1, most * 16] {
        host.send("POST", "/runs", padded(create, size)).refused(413, "payload_too_large");
        host.put("/api/workflows/large", &padded(NOOP, size)).refused(413, "payload_too_large");
    }
    host.get("/api/workflows/large").refused(404, "not_found");
    assert_eq!(host.run_ids().len(), 0);
    host.send("POST", "/runs", padded(create, most)).is(201);
}

#[test]
fn a_file_saved_on_windows_is_the_same_workflow() {
    let host = Host::start();
    let windows = host.tenant("windows");
    host.register("refund", REFUND);
    windows.register("refund", &format!("\u{feff}{}", REFUND.replace('\n', "\r\n")));
    assert_eq!(windows.get("/workflows/refund").is(200), host.get("/workflows/refund").is(200));
    windows.register("test", NOOP);
    windows.send("POST", "/runs", "\u{feff}{\"workflowId\": \"test\"}\r\n").is(201);
}
