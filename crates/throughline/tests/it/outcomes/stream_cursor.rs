//! Outcome A: `Last-Event-ID` is an exclusive cursor that any whole number satisfies.

use crate::sources::{GATE, NOOP};
use crate::support::*;

const DEBUG: &str = "?streamMode=debug";
const MODES: [&str; 6] = [
    "",
    DEBUG,
    "?streamMode=values",
    "?streamMode=messages",
    "?streamMode=updates,debug",
    "?bufferMs=100",
];
const MALFORMED: [&str; 10] = ["-1", "+1", "1.0", "1e3", "0x1", "abc", "1 2", "1,2", "٣", "null"];

fn after(run: &Run, cursor: impl ToString) -> Run {
    run.with("last-event-id", &cursor.to_string())
}

fn ids(stream: Stream) -> Vec<u64> {
    stream.map(|frame| frame.sequence()).collect()
}

/// Just past the edges of the integer types that a host might parse into, and far beyond.
fn huge_cursors() -> [String; 5] {
    let edges = [u128::from(u32::MAX), 1 << 32, 1 << 63, 1 << 64].map(|edge| edge.to_string());
    let [a, b, c, d] = edges;
    [a, b, c, d, "9".repeat(100)]
}

#[test]
fn a_cursor_gives_exactly_the_events_above_it() {
    let host = Host::start();
    let run = host.launch(GATE, json!({}));
    run.decide("gate", "accept").is(200);
    let length = run.ended().len() as u64;
    for cursor in 0..length {
        assert_eq!(ids(after(&run, cursor).stream(DEBUG)), Vec::from_iter(cursor + 1..length));
    }
    let padded = format!("{}1", "0".repeat(99));
    assert_eq!(ids(after(&run, padded).stream(DEBUG)), Vec::from_iter(2..length));
}

#[test]
fn at_or_past_the_end_an_ended_run_answers_200_and_closes_without_a_frame() {
    let host = Host::start();
    let run = host.launch(NOOP, json!({}));
    let last = run.ended().len() - 1;
    for cursor in [last.to_string(), (last + 1).to_string()].into_iter().chain(huge_cursors()) {
        for mode in MODES {
            assert_eq!(after(&run, &cursor).stream(mode).rest(), [], "{cursor} {mode}");
        }
    }
}

#[test]
fn at_or_past_the_end_a_live_run_holds_the_stream_open_for_events_above_the_cursor() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let last = run.log().len() as u64 - 1;
    let at_the_end = after(&run, last).stream(DEBUG);
    let past_the_end = after(&run, last + 2).stream(DEBUG);

    run.decide("gate", "accept").is(200);
    let length = run.ended().len() as u64;
    assert!(length > last + 3);
    assert_eq!(ids(at_the_end), Vec::from_iter(last + 1..length));
    assert_eq!(ids(past_the_end), Vec::from_iter(last + 3..length));
}

#[test]
fn a_cursor_that_the_log_never_reaches_closes_without_a_frame_when_the_run_ends() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let open = |cursor: &String| MODES.map(|mode| after(&run, cursor).stream(mode));
    let streams: Vec<_> = huge_cursors().iter().flat_map(open).collect();
    run.cancel().is(200);
    for stream in streams {
        assert_eq!(stream.rest(), []);
    }
}

#[test]
fn anything_but_a_whole_number_is_a_validation_error() {
    let host = Host::start();
    let live = host.launch(GATE, json!({}));
    let ended = host.launch(NOOP, json!({}));
    ended.ended();
    for cursor in MALFORMED {
        for run in [&live, &ended] {
            after(run, cursor).get("/events").invalid().saying("Last-Event-ID");
        }
    }
}

#[test]
fn the_cursor_never_changes_the_answer_for_a_run_that_the_caller_cannot_read() {
    let host = Host::start();
    let run = host.launch(NOOP, json!({}));
    let stranger = host.tenant("other");
    let unreadable = [
        (run.with_unknown_id(), 404, "not_found"),
        (run.by(&stranger), 403, "id_tenant_mismatch"),
        (run.with_unknown_id().by(&stranger), 403, "id_tenant_mismatch"),
        (run.by(&host.key(&["--scopes", "runs:create"])), 403, "forbidden"),
        (run.by(&host.anonymous()), 401, "unauthenticated"),
    ];
    for (run, status, code) in unreadable {
        let without = run.get("/events");
        without.refused(status, code);
        for cursor in ["0", "2", &"9".repeat(100)].into_iter().chain(MALFORMED) {
            let with = after(&run, cursor).get("/events");
            assert_eq!((with.status, &with.text), (status, &without.text), "{cursor}");
        }
    }
}
