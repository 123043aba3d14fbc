//! A model's text on the run's stream.

use super::providers::openai;
use super::{ask, payloads};
use crate::secrets::set;
use crate::support::*;

fn next_chunk(stream: &mut Stream) -> Value {
    let frame = stream.next().unwrap();
    assert_eq!(frame.event, "ai.message.chunk");
    frame.data
}

#[test]
fn text_reaches_a_reader_while_the_model_still_writes_and_never_shows_the_key() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "key", "sk-hunter2");
    let run = ask(&host, &mock, "api_key: '{{ secrets.key }}'");
    let (mut stream, model) = (run.stream("?streamMode=messages"), mock.next().stream());
    model.send(openai::piece("Dear é, sk-hun"));
    assert_eq!(
        next_chunk(&mut stream),
        json!({"nodeId": "ask", "runId": run.id, "chunk": "Dear é, ", "isLast": false})
    );
    model.send(openai::piece("ter2!"));
    let second = stream.next().unwrap();
    assert_eq!(second.data["chunk"], "[REDACTED]!");
    model.send(openai::end("stop"));

    let last = next_chunk(&mut stream);
    let usage = json!({"promptTokens": 7, "completionTokens": 3, "totalTokens": 10});
    assert_eq!((&last["chunk"], &last["isLast"]), (&json!(""), &json!(true)));
    assert_eq!(
        last["meta"],
        json!({"finishReason": "stop", "provider": "openai", "model": "small-1", "usage": usage})
    );
    assert_eq!(stream.rest(), []);
    assert_eq!(run.outputs()["content"], "Dear é, [REDACTED]!");
    assert!(!host.database.holds("sk-hun"));

    let resumed = run.with("last-event-id", &second.id.unwrap()).stream("?streamMode=messages");
    assert_eq!(Vec::from_iter(resumed.map(|frame| frame.data)), [last]);
    assert_eq!(
        Vec::from_iter(run.stream("").map(|frame| frame.event)),
        ["run.started", "node.completed", "run.completed"]
    );
}

#[test]
fn the_text_of_an_attempt_that_was_cut_or_lost_is_closed_with_no_finish_reason() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = ask(&host, &mock, "");
    let (mut stream, cut) = (run.stream("?streamMode=messages"), mock.next().stream());
    cut.send(openai::piece("Cut"));
    next_chunk(&mut stream);
    drop(cut);
    next_chunk(&mut stream);
    let lost = mock.next().stream();
    lost.send(openai::piece("Lost"));
    next_chunk(&mut stream);
    host.restart();
    mock.next().answer(openai::answer("Whole"));

    let summary = |chunk: &Value| match chunk["isLast"] == true {
        true => format!("end {}", chunk["meta"]["finishReason"]),
        false => text(&chunk["chunk"]).to_owned(),
    };
    assert_eq!(
        Vec::from_iter(payloads(&run, "output.chunk").iter().map(summary)),
        ["Cut", "end null", "Lost", "end null", "Whole", "end \"stop\""]
    );
    assert_eq!(run.outputs()["content"], "Whole");
}

#[test]
fn cancelling_the_run_hangs_up_on_the_model() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = ask(&host, &mock, "");
    let model = mock.next().stream();
    model.send(openai::piece("On and on"));
    run.until("output.chunk");
    run.cancel().is(200);
    model.until_abandoned();
    assert_eq!(types(&run.ended()).last(), Some(&"run.cancelled"));
}

#[test]
fn a_loop_over_items_streams_only_if_it_is_told_to() {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(openai::answer("Hello")));
    let streamers = |keys| ask(&host, &mock, keys).steps_with("output.chunk");
    assert_eq!(streamers("stream: false"), [""; 0]);
    assert_eq!(streamers("for_each: [a, b]"), [""; 0]);
    assert_eq!(streamers("for_each: [a, b], stream: true"), ["ask:0", "ask:0", "ask:1", "ask:1"]);
}
