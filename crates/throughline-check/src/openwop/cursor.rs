//! `Last-Event-ID` is an exclusive cursor, which is read only after authorization.

use sse_core::{SseDecoder, SseEvent};

use super::Host;
use super::run::{NOOP, Run, create_request};
use crate::exchange::Exchange;
use crate::finding::{Finding, Outcome, ProbeResult, Verdict};
use crate::session::{Caller, OTHER_KEY_VARIABLE, Request};

const FAR_AHEAD: u64 = 1000;

#[derive(PartialEq)]
struct Frame {
    sequence: u64,
    event: String,
    data: String,
}

/// A request for a run's stream in the default mode, which is the only one that a host must serve.
fn stream(run: &Run) -> Request {
    Request::get(run.path("/events")).with("Accept", "text/event-stream")
}

fn stream_after(run: &Run, cursor: impl ToString) -> Request {
    stream(run).with("Last-Event-ID", cursor)
}

/// The frames of a stream whose run has ended.
fn frames(reply: Exchange) -> ProbeResult<(Exchange, Vec<Frame>)> {
    let reply = reply.expect_status(200, "a stream with no cursor or a well-formed one")?;
    let is_stream = reply.header("content-type").is_some_and(|t| t.contains("text/event-stream"));
    reply.require(is_stream, "a stream must be `text/event-stream`")?;
    reply
        .require(!reply.was_left_open, "the host must close the stream of a run that has ended")?;
    let (mut decoder, mut unread) = (SseDecoder::new(), reply.text.as_bytes());
    let mut frames = Vec::new();
    while let Some(event) = decoder.next(&mut unread) {
        let event = event.map_err(|_| reply.finding(Outcome::Blocked, "a frame is too large"))?;
        if let SseEvent::Message(message) = event {
            let sequence = message.last_event_id.and_then(|id| id.parse().ok());
            let sequence =
                sequence.ok_or_else(|| reply.fail("a frame's id must be its sequence"))?;
            frames.push(Frame { sequence, event: message.event.into_owned(), data: message.data });
        }
    }
    Ok((reply, frames))
}

fn require_no_frame(reply: Exchange) -> ProbeResult<()> {
    let (reply, sent) = frames(reply)?;
    reply.require(sent.is_empty(), "a cursor at or past the end of the log must get no frame")
}

pub async fn past_the_log(host: &Host<'_>) -> Verdict {
    let run = host.finished().await?;
    let last = run.last_sequence().await?;
    for cursor in [last, last.saturating_add(FAR_AHEAD)] {
        require_no_frame(host.session.send(stream_after(run, cursor)).await?)?;
    }
    Ok("a cursor at or past the end gets 200, no frame and a close")
}

pub async fn on_a_live_run(host: &Host<'_>) -> Verdict {
    let (session, run) = (host.session, host.running().await?);
    let last = run.last_sequence().await?;
    let at_the_end = session.open(stream_after(&run, last)).await?;
    let past_the_end = session.open(stream_after(&run, last.saturating_add(FAR_AHEAD))).await?;
    run.cancel().await?;

    let (reply, sent) = frames(session.read(at_the_end).await?)?;
    let are_new = sent.iter().all(|frame| frame.sequence > last);
    reply.require(are_new, "a stream must send only the events above its cursor")?;
    let saw_the_end = sent.last().is_some_and(|frame| frame.event == "run.cancelled");
    reply.require(saw_the_end, "a live run's stream must stay open until its last event")?;
    require_no_frame(session.read(past_the_end).await?)?;
    Ok("on a live run, the stream waits for the events above its cursor")
}

pub async fn malformed(host: &Host<'_>) -> Verdict {
    let (run, mut accepted) = (host.finished().await?, None);
    for cursor in ["abc", "-1", "1.5"] {
        let reply = host.session.send(stream_after(run, cursor)).await?;
        if reply.status == 200 {
            let detail = format!("the cursor `{cursor}` should be refused, and was accepted");
            accepted.get_or_insert(reply.finding(Outcome::Observed, detail));
        } else {
            reply.expect_error(400, "validation_error", "a malformed cursor that is refused")?;
        }
    }
    accepted.map_or(Ok("a malformed cursor gets 400 validation_error"), Err)
}

/// A malformed cursor is among those tried, since it shows best which check comes first.
async fn require_cursor_unread(host: &Host<'_>, run: &Run<'_>, caller: Caller) -> ProbeResult<()> {
    let without = host.session.send(stream(run).by(caller)).await?;
    without.require(!without.is_success(), "a run that the caller may not read must be refused")?;
    for cursor in ["0", "999999", "abc"] {
        let with = host.session.send(stream_after(run, cursor).by(caller)).await?;
        if with.answer() != without.answer() {
            let limited = [&with, &without].into_iter().find(|reply| reply.status == 429);
            let detail = format!(
                "the cursor must not change the answer for an unreadable run, but {} became {}",
                without.answer(),
                with.answer()
            );
            let changed = || without.fail(detail).showing(with.evidence());
            return Err(limited.and_then(Exchange::as_blocked).unwrap_or_else(changed));
        }
    }
    Ok(())
}

pub async fn on_an_unknown_run(host: &Host<'_>) -> Verdict {
    let run = host.finished().await?;
    require_cursor_unread(host, &run.with_unknown_id(), Caller::Main).await?;
    require_cursor_unread(host, &run.with_unknown_tenant(), Caller::Main).await?;
    Ok("no cursor changes the answer for an unknown or foreign id")
}

/// Only a run that exists has a log that a cursor could be used to measure.
pub async fn on_another_tenants_run(host: &Host<'_>) -> Verdict {
    let ours = host.finished().await?;
    let theirs = Run::create(host.session, create_request(NOOP).by(Caller::OtherTenant)).await?;
    if theirs.tenant() == ours.tenant() {
        return Err(Finding::blocked(format!("{OTHER_KEY_VARIABLE} is of the same tenant")));
    }
    require_cursor_unread(host, ours, Caller::OtherTenant).await?;
    Ok("no cursor changes the answer for another tenant's run")
}

pub async fn resumes(host: &Host<'_>) -> Verdict {
    let run = host.finished().await?;
    let (whole, all) = frames(host.session.send(stream(run)).await?)?;
    let is_whole = all.len() > 1 && all.last().is_some_and(|last| last.event == "run.completed");
    whole
        .require(is_whole, "a stream with no cursor must send the run from its start to its end")?;
    // A run of one step has only a few frames.
    for (index, frame) in all.iter().enumerate().take(5) {
        let (resumed, rest) = frames(host.session.send(stream_after(run, frame.sequence)).await?)?;
        if rest != all[index + 1..] {
            let rule = "a resumed stream must send exactly the frames after its cursor";
            return Err(whole.fail(rule).showing(resumed.evidence()));
        }
    }
    Ok("a resumed stream loses and repeats nothing, and closes")
}

pub async fn floor(host: &Host<'_>) -> Verdict {
    past_the_log(host).await?;
    on_an_unknown_run(host).await?;
    Ok("the cursor is exclusive, and is read after authorization")
}
