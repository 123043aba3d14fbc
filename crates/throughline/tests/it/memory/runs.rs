//! Runs that do not fit in memory together, and calls that find no slot.

use std::collections::BTreeSet;

use throughline_testbed::Postgres;

use super::*;
use crate::sources::{CALL, GATE};

/// Fetches a list, sleeps, and tells `api` how many of its records are wanted.
const HOLDER: &str = "
inputs: {list: string, api: string}
steps:
  fetch: {type: http, url: '{{ inputs.list }}', timeout: 10m}
  wait: {type: sleep, after: fetch, for: 0s}
  tell:
    type: http
    after: wait
    url: '{{ inputs.api }}/tell'
    timeout: 10m
    json: \"{{ steps.fetch.body | selectattr('wanted') | length }}\"";

const RECORDS: usize = 10_000;

/// Serves a megabyte of records, of which every other is wanted.
fn list_api() -> Mock {
    let record = |id| json!({"id": id, "wanted": id % 2 == 0, "text": "x".repeat(64)});
    let (mock, list) = (Mock::start(), Value::from_iter((0..RECORDS).map(record)).to_string());
    mock.script(move |_| Some(Answer::status(200).body("application/json", &list)));
    mock
}

#[track_caller]
fn until_completed(nodes: &[&Host], count: usize) {
    let completed = |node: &&Host| node.metric("runs_ended_total{outcome=\"completed\"}") as usize;
    let mut seen = 0;
    // Each wait is only for some progress, so that the deadline does not bound the total time.
    while seen < count {
        seen = eventually("another run to complete", || {
            Some(nodes.iter().map(completed).sum()).filter(|now| *now > seen)
        });
    }
}

fn keys(mock: &Mock) -> BTreeSet<String> {
    mock.requests().iter().map(|request| request.header("idempotency-key").to_owned()).collect()
}

#[track_caller]
fn until_requests(mock: &Mock, count: usize) {
    for next in (0..count).step_by(16).chain([count]) {
        mock.until("more requests", |requests| requests.len() >= next);
    }
}

#[test]
fn large_runs_that_wake_together_each_make_their_call_once() {
    const RUNS: usize = 100;
    let (host, list, api) = (host_with(32, &[]), list_api(), Mock::start());
    host.register("holder", &HOLDER.replace("for: 0s", "for: 1s"));
    let start = |_| host.start_run("holder", json!({"list": list.url, "api": api.url}));
    (0..RUNS).for_each(|run| drop(start(run)));

    until_requests(&api, RUNS);
    assert_eq!(host.launch(crate::sources::NOOP, json!({})).outputs(), json!({}));
    api.answer_all("POST /tell", json!({}));
    until_completed(&[&host], RUNS + 1);
    assert_eq!((list.requests().len(), api.requests().len(), keys(&api).len()), (RUNS, RUNS, RUNS));
    assert!(api.requests().iter().all(|request| request.json() == RECORDS / 2));
    host.assert_peak_under(120);
}

#[test]
fn runs_behind_a_slow_api_leave_memory_and_hold_up_no_other_origin() {
    const RUNS: usize = 300;
    let (host, slow, healthy) = (host_with(16, &[]), Mock::start(), Mock::start());
    let source = CALL.replace("retry: {attempts: 3, delay: 1ms}", "timeout: 10m, json: {}");
    host.register("slow", &source);
    let inputs = json!({"url": format!("{}/slow", slow.url), "ballast": "x".repeat(400_000)});
    (0..RUNS).for_each(|_| drop(host.start_run("slow", inputs.clone())));
    let deferred = host.metric("calls_deferred_total") as usize;
    assert!(deferred > RUNS / 2 && host.metric("call_queues") == 1.0);
    until_requests(&slow, RUNS - deferred);

    let other = host.start_run("slow", json!({"url": healthy.url}));
    healthy.next().answer(Answer::status(200));
    other.outputs();
    host.assert_peak_under(110);

    // Only the calls that were open are made again, under their keys.
    host.restart();
    slow.answer_all("POST /slow", json!({}));
    until_completed(&[&host], RUNS);
    assert_eq!((keys(&slow).len(), slow.requests().len()), (RUNS, 2 * RUNS - deferred));
    host.assert_peak_under(110);
}

#[test]
fn a_small_call_does_not_wait_behind_large_ones_to_its_origin() {
    let (host, api) = (host_with(16, &[]), Mock::start());
    api.answer_all("GET /small", json!({}));
    let large = "inputs: {url: string, text: string}
steps: {a: {type: http, url: '{{ inputs.url }}', timeout: 10m, body: '{{ inputs.text }}'}}";
    host.register("large", large);
    (0..40).for_each(|_| {
        drop(host.start_run("large", json!({"url": api.url, "text": "x".repeat(100_000)})))
    });
    assert!(host.metric("calls_deferred_total") > 0.0);
    host.launch(CALL, json!({"url": format!("{}/small", api.url)})).outputs();
}

#[test]
fn a_trigger_with_more_events_than_slots_starts_a_run_for_each() {
    const EVENTS: usize = 400;
    let (host, slow) = (host_with(16, &[]), Mock::start());
    host.register("echo", &format!("
inputs: {{data: object}}
triggers: {{each: {{type: event, source: shop, types: [com.example.order.placed], inputs: {{data: '{{{{ trigger.data }}}}'}}}}}}
steps: {{call: {{type: http, url: '{}/slow', timeout: 10m, json: '{{{{ inputs.data.n }}}}'}}}}", slow.url));
    let event = |n| json!({"source": "shop", "type": "com.example.order.placed", "data": {"n": n, "ballast": "x".repeat(250_000)}});
    for batch in 0..EVENTS / 4 {
        host.post("/api/events", Value::from_iter((4 * batch..4 * batch + 4).map(event))).is(201);
    }
    for count in (0..=EVENTS).step_by(20) {
        eventually("more runs", || {
            (host.metric("runs_started_total") >= count as f64).then_some(())
        });
    }
    slow.answer_all("POST /slow", json!({}));
    until_completed(&[&host], EVENTS);
    let mut numbers =
        Vec::from_iter(slow.requests().iter().map(|request| request.json().as_u64().unwrap()));
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..EVENTS as u64));
    host.assert_peak_under(110);
}

#[test]
fn the_nodes_that_remain_take_over_large_runs_at_their_own_pace() {
    const EACH: usize = 30;

    let database = Arc::new(Database::on(&Postgres::shared()));
    let nodes = [(); 3].map(|()| node_with(Arc::clone(&database), 16, &[]));
    let (list, api) = (list_api(), Mock::start());
    nodes[0].register("holder", HOLDER);
    for node in nodes.iter().cycle().take(3 * EACH) {
        node.start_run("holder", json!({"list": list.url, "api": api.url}));
    }
    until_requests(&api, 3 * EACH);
    nodes[0].stop();
    api.answer_all("POST /tell", json!({}));
    until_completed(&[&nodes[1], &nodes[2]], 3 * EACH);
    assert_eq!((keys(&api).len(), api.requests().len()), (3 * EACH, 4 * EACH));
    nodes[1..].iter().for_each(|node| node.assert_peak_under(120));
}

#[test]
fn lists_and_snapshots_load_no_large_run() {
    let (host, list) = (host_with(16, &[]), list_api());
    let source = format!(
        "steps: {{fetch: {{type: http, url: '{}'}}, gate: {{type: approval, after: fetch, title: Large?, quorum: 2}}}}",
        list.url
    );
    let runs = [(); 3].map(|()| host.launch(&source, json!({})).suspended());
    runs[2].by(&host.person("ann")).decide("gate", "accept").is(200);
    host.launch(GATE, json!({})).suspended();
    host.restart();

    let approvals = host.get("/api/approvals").is(200)["approvals"].take();
    let shown = items(&approvals).iter().map(|open| json!([open["title"], open["votedBy"]]));
    assert_eq!(
        Value::from_iter(shown),
        json!([["Go on?", []], ["Large?", ["ann"]], ["Large?", []], ["Large?", []]])
    );
    assert_eq!(host.get("/runs").is(200)["runs"][1], runs[2].snapshot());
    assert_eq!(runs[0].snapshot()["currentNodeId"], "gate");
    assert!(host.metric("log_bytes_loaded_total") < 10_000.0);

    runs[0].cancel().is(200);
    assert_eq!(
        (items(&host.get("/api/approvals").is(200)["approvals"]).len(), &*runs[0].status()),
        (3, "cancelled")
    );
}
