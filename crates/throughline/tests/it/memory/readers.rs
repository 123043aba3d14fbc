//! Clients that ask for much, and then stall.

use super::*;
use crate::pulse::Socket;

/// Each of its steps, and its start, is an entry of the size of `text`.
const LARGE_RUN: &str = "
inputs: {text: {type: string}}
steps:
  one: {type: set, values: {text: '{{ inputs.text }}'}}
  nap: {type: sleep, for: 1ms, after: one}
  two: {type: set, values: {text: '{{ inputs.text }}'}, after: nap}
  gate: {type: approval, title: Go on?, after: two}";

fn large_run(host: &Host) -> Run {
    host.launch(LARGE_RUN, json!({"text": "é".repeat(450_000)})).suspended()
}

#[test]
fn stalled_readers_of_large_events_hold_up_no_small_reply_and_no_other_key() {
    let host = host_with(128, &[]);
    let (run, first) = (large_run(&host), publish(&host));
    let ids = Vec::from_iter((0..8).map(|_| publish_bytes(&host, 900_000)));
    let mut caught_up = host.stream("/eep/stream?source=quiet");
    let paths = [
        format!("/eep/stream?source=shop&last_event_id={first}"),
        "/eep/events?source=shop".to_owned(),
        run.path("/events?streamMode=values"),
    ];
    let stall =
        |path: &String| raw::connect_and_send(&host, &raw::head("GET", path, "accept: */*"));
    let stalled = Vec::from_iter(paths.iter().cycle().take(90).map(stall));
    until_waiters(&host, "responses", 30);

    let id = publish_with(&host, json!({"source": "quiet"}));
    assert_eq!(caught_up.next().unwrap().id, Some(id));
    assert_eq!(history(&host, "source=quiet").len(), 1);
    let query = format!("source=shop&limit=1&since={first}");
    assert_eq!(history(&host.person("other"), &query)[0]["id"], ids[0]);
    host.assert_peak_under(192);

    drop(stalled);
    until_unused(&host, "responses");
}

#[test]
fn each_kind_of_reader_gets_all_of_a_log_that_is_larger_than_the_pool() {
    let host = host_with(16, &[]);
    let run = large_run(&host);
    let mut socket = Socket::open(&host);
    socket.send("system/replay", json!({"source_did": "test", "from_seq": 0}));
    let so_far = run.log();
    let streamed = concurrently(3, |_| {
        run.stream("?streamMode=debug").until(text(&so_far[so_far.len() - 1]["type"])).len()
    });
    assert_eq!(streamed, [so_far.len(); 3]);
    for event in &so_far {
        assert_eq!(socket.expect("entity/update")["data"]["event"]["data"], *event);
    }
    let mut values =
        run.with("last-event-id", &(so_far.len() - 1).to_string()).stream("?streamMode=values");
    assert_eq!(values.next().unwrap().data, run.snapshot());
    // The idle stream gives up its state, and must fold it again to go on.
    until_unused(&host, "responses");
    run.decide("gate", "accept").is(200);
    let frames = values.rest();
    assert!(
        frames[0].sequence() >= so_far.len() as u64
            && frames.is_sorted_by(|one, next| one.sequence() < next.sequence())
    );
    assert_eq!(frames[frames.len() - 1].data, run.snapshot());

    let page = run.get("/events/poll").is(200);
    let events = items(&page["events"]);
    assert_eq!((&page["status"], &page["isTerminal"]), (&json!("completed"), &json!(true)));
    assert_eq!(page["lastSequence"], events[events.len() - 1]["sequence"]);
    assert_eq!((&events[..so_far.len()], types(events).last()), (&*so_far, Some(&"run.completed")));
    assert_eq!(items(&run.get("/events/poll?afterSequence=2").is(200)["events"]), &events[3..]);
}
