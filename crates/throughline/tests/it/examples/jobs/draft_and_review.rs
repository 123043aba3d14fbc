//! A model writes a draft, and a person sends it back or lets it go.

use super::*;
use crate::steps::ai::providers::openai;

fn asked() -> (Host, Mock, Run) {
    let (host, mock) = hosting("draft_and_review", &["mail", "openai_base"]);
    mock.script(|request| (request.line == "POST /mail/messages").then(|| Answer::status(202)));
    let inputs = json!({"customer": "ann@example.com", "question": "Where is my kettle?"});
    let run = host.start_run("draft_and_review", inputs);
    (host, mock, run)
}

fn mails(mock: &Mock) -> Vec<Value> {
    let sent = mock.requests().into_iter().filter(|request| request.line == "POST /mail/messages");
    sent.map(|request| request.json()).collect()
}

#[test]
fn a_draft_streams_while_it_is_written_and_is_sent_once_accepted() {
    let (_host, mock, run) = asked();
    let (mut reader, model) = (run.stream("?streamMode=messages"), mock.next().stream());
    for piece in ["It ships ", "today."] {
        model.send(openai::piece(piece));
        assert_eq!(reader.next().unwrap().data["chunk"], piece);
    }
    model.send(openai::end("stop"));
    let run = run.suspended();
    assert_eq!(mails(&mock).len(), 0);
    run.decide("review", "accept").is(200);
    assert_eq!(run.outputs(), json!({"sent": "It ships today."}));
    assert_eq!(mails(&mock), [json!({"to": "ann@example.com", "text": "It ships today."})]);
}

#[test]
fn a_draft_goes_back_five_times_and_no_more_and_the_edit_is_what_is_sent() {
    let (_host, mock, run) = asked();
    let (mut events, mut prompt) = (run.stream(""), Value::Null);
    for round in 1..=6 {
        let question = mock.next().answer(openai::answer(&format!("draft {round}")));
        prompt = question.json()["messages"][1]["content"].take();
        events.until("node.suspended");
        let feedback = json!({"scope": "whole", "text": format!("note {round}")});
        let reply = run.resolve("review", json!({"action": "refine", "refineFeedback": feedback}));
        reply.is(if round <= 5 { 200 } else { 400 });
    }
    assert_contains(text(&prompt), "Your last draft: draft 5\n");
    assert_contains(text(&prompt), "note 1; note 2; note 3; note 4; note 5\n");
    run.resolve("review", json!({"action": "edit-accept", "editedArtifactData": "Sorry!"})).is(200);
    assert_eq!(run.outputs(), json!({"sent": "Sorry!"}));
    assert_eq!(mails(&mock), [json!({"to": "ann@example.com", "text": "Sorry!"})]);
}
