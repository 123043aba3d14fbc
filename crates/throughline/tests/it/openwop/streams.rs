//! A run's events over SSE and by long poll. Cursors are in `outcomes::stream_cursor`.

use crate::sources::GATE;
use crate::support::*;

/// Streams a run in this mode twice, as it goes and after its end, and checks that both give the
/// same frames. Returns them with the run's log.
fn watch(query: &str) -> (Vec<Frame>, Vec<Value>) {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let live = run.stream(query);
    run.decide("gate", "accept").is(200);
    let frames = live.rest();
    assert_eq!(frames, run.stream(query).rest());
    (frames, run.log())
}

fn frame(event: &Value, name: &str) -> Frame {
    Frame { id: Some(event["sequence"].to_string()), event: name.to_owned(), data: event.clone() }
}

fn updates(log: &[Value]) -> Vec<Value> {
    log.iter().filter(|event| wire::is_update(text(&event["type"]))).cloned().collect()
}

fn named_by_type(events: &[Value]) -> Vec<Frame> {
    events.iter().map(|event| frame(event, text(&event["type"]))).collect()
}

#[test]
fn updates_is_the_default_and_leaves_out_the_detail() {
    for query in ["", "?streamMode=updates&resumable=true&bufferMs=0"] {
        let (frames, log) = watch(query);
        assert_eq!(frames, named_by_type(&updates(&log)));
        assert_eq!(frames.len(), log.len() - count(&log, "node.started"));
    }
}

#[test]
fn debug_carries_the_whole_log() {
    let (frames, log) = watch("?streamMode=debug");
    assert_eq!(frames, named_by_type(&log));
}

#[test]
fn values_carries_the_snapshot_after_each_update() {
    let (frames, log) = watch("?streamMode=values");
    assert_eq!(frames.iter().map(Frame::sequence).collect::<Vec<_>>(), sequences(&updates(&log)));
    for frame in &frames {
        assert_eq!(frame.event, "state.snapshot");
        wire::check_snapshot(&frame.data);
    }
    let mut statuses: Vec<_> = frames.iter().map(|frame| text(&frame.data["status"])).collect();
    statuses.dedup();
    assert_eq!(statuses, ["running", "waiting-approval", "running", "completed"]);
}

#[test]
fn a_resumed_values_stream_begins_with_a_snapshot() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let resume = |cursor: usize| {
        run.with("last-event-id", &cursor.to_string()).stream("?streamMode=values").next().unwrap()
    };
    assert_eq!(resume(0).event, "state.snapshot");
    assert_eq!(resume(run.log().len() - 1).data, run.snapshot());
}

#[test]
fn messages_carries_only_chunks_and_still_closes_at_the_end() {
    assert_eq!(watch("?streamMode=messages").0, []);
}

#[test]
fn a_mix_is_the_union_named_by_the_admitting_mode() {
    let (frames, log) = watch("?streamMode=messages%2Cupdates,debug");
    let mode =
        |event: &Value| if wire::is_update(text(&event["type"])) { "updates" } else { "debug" };
    assert_eq!(frames, log.iter().map(|event| frame(event, mode(event))).collect::<Vec<_>>());
}

#[test]
fn buffer_ms_gathers_batches_and_flushes_at_a_suspension_and_at_the_end() {
    let (frames, log) = watch("?streamMode=debug&bufferMs=5000");
    let suspension = types(&log).iter().position(|kind| *kind == "node.suspended").unwrap();
    let batch =
        |events: &[Value]| Frame { data: json!(events), ..frame(events.last().unwrap(), "batch") };
    assert_eq!(frames, [batch(&log[..=suspension]), batch(&log[suspension + 1..])]);
}

#[test]
fn a_batch_goes_out_when_its_time_is_up() {
    let host = Host::start();
    let run = host.launch(crate::sources::ASLEEP, json!({}));
    let batch = run.stream("?streamMode=debug&bufferMs=20").next().unwrap();
    assert_eq!(types(items(&batch.data)), ["run.started", "node.started"]);
}

#[test]
fn a_bad_query_is_refused_before_any_frame() {
    let host = Host::start();
    let run = host.launch(GATE, json!({}));
    for mode in ["", "all", "Updates", "values,updates", "updates,", "values,values"] {
        let reply = run.get(&format!("/events?streamMode={mode}"));
        let supported = reply.refused(400, "unsupported_stream_mode").details()["supported"].take();
        assert_eq!(supported, json!(["updates", "values", "messages", "debug"]));
    }
    for query in ["bufferMs=5001", "bufferMs=-1", "resumable=maybe"] {
        run.get(&format!("/events?{query}")).invalid();
    }
    for query in ["timeout=0", "timeout=61", "afterSequence=-2", "afterSequence=one"] {
        run.get(&format!("/events/poll?{query}")).invalid();
    }
}

#[test]
fn readers_that_join_at_any_moment_all_get_the_whole_log() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(Answer::status(200)));
    let mut source = "steps:\n  s0: {type: noop}\n".to_owned();
    for step in 1..40 {
        source +=
            &format!("  s{step}: {{type: http, url: '{}', after: s{}}}\n", mock.url, step - 1);
    }
    let run = host.launch(&source, json!({}));
    let logs = concurrently(16, |reader| {
        run.get(&format!("/events/poll?afterSequence={}", reader * 5)).is(200);
        run.ended()
    });
    assert_eq!(logs, vec![run.log(); 16]);
    assert_eq!(count(&logs[0], "node.completed"), 40);
}

#[test]
fn a_poll_waits_for_the_next_event_or_its_timeout() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let last = run.log().len() - 1;
    let poll = |seconds| {
        host.begin(
            "GET",
            &run.path(&format!("/events/poll?afterSequence={last}&timeout={seconds}")),
            "",
        )
    };
    let (timed_out, waiting) = Pending::race(poll(1), poll(60));
    let nothing_new = json!({
        "runId": run.id, "events": [], "lastSequence": last, "status": "waiting-approval", "isTerminal": false,
    });
    assert_eq!(timed_out.is(200), nothing_new);

    run.decide("gate", "accept").is(200);
    let news = waiting.reply().is(200);
    assert_eq!(items(&news["events"]), &run.ended()[last + 1..]);
    assert_eq!(news["isTerminal"], true);
}
