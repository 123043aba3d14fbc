//! Long polling for a run's events.

use std::fmt::{Display, from_fn};
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use throughline_events::{AsRunEvent, Tail};
use throughline_protocol::api::runs::{PollQuery, PollRunEvents, RunEvents};
use throughline_protocol::{ApiError, RunId};
use throughline_store::{Entry, LogStart, Progress, RunPage, RunRow};
use tokio::time::{Instant, timeout_at};

use crate::params::{parse_param, whole_number};
use crate::runs::no_such_run;
use crate::sse::{BodyStream, SseWriter, StreamEnd};
use crate::{Caller, Reply, Service};

/// A little under the protocol's 30 s, which is also the official client's socket timeout.
const DEFAULT_WAIT: Duration = Duration::from_secs(28);

/// A long poll in progress. Its holder calls [`EventPoll::read`] and [`EventPoll::changed`] in turn
/// until the first gives a body.
pub struct EventPoll<'a> {
    service: &'a Arc<Service>,
    caller: &'a Caller,
    id: RunId,
    /// The sequence of the first event that is wanted.
    from: u32,
    deadline: Instant,
    changes: Tail,
    has_waited: bool,
}

/// The JSON text of a [`RunEvents`].
pub enum PollBody {
    Whole(Reply<RunEvents>),
    /// For more than one page of the log, which is read only as fast as the client takes it.
    Streamed(BodyStream),
}

impl Service {
    pub async fn poll_run_events<'a>(
        self: &'a Arc<Self>,
        caller: &'a Caller,
        run: &str,
        query: &PollQuery,
    ) -> Result<EventPoll<'a>, ApiError> {
        let id = self.authorize_run::<PollRunEvents>(caller, run).await?.id;
        let after = query.after_sequence.as_deref();
        let from = parse_param("afterSequence", after, "a whole number, or -1", sequence_after)?;
        let seconds = |text: &str| whole_number(text).filter(|seconds| (1..=60).contains(seconds));
        let wait =
            parse_param("timeout", query.timeout.as_deref(), "from 1 to 60 seconds", seconds)?;
        Ok(EventPoll {
            service: self,
            caller,
            from: from.unwrap_or(0),
            deadline: Instant::now() + wait.map_or(DEFAULT_WAIT, Duration::from_secs),
            changes: self.feed.watch_run(caller.tenant(), id.key),
            id,
            has_waited: false,
        })
    }
}

/// The first sequence above a cursor. Clients send back the -1 that stands for an empty log.
fn sequence_after(cursor: &str) -> Option<u32> {
    match cursor {
        "-1" => Some(0),
        _ => whole_number(cursor)
            .map(|after| u32::try_from(after).unwrap_or(u32::MAX).saturating_add(1)),
    }
}

impl EventPoll<'_> {
    /// Gives the body if there are events, the run has ended, the time is up or the host is stopping.
    pub async fn read(&mut self) -> Result<Option<PollBody>, ApiError> {
        let Self { service, caller, from, .. } = *self;
        if std::mem::replace(&mut self.has_waited, true) {
            caller.check_again(service).await?;
        }
        let is_over = Instant::now() >= self.deadline || service.world.tasks.is_draining();
        let page =
            service.feed.run_log(caller.tenant(), &self.id, LogStart::Sequence(from)).await?;
        let RunPage { row, entries, more } = page.ok_or_else(no_such_run)?;
        if !is_over && row.progress.next_sequence <= from && !row.progress.status.is_terminal() {
            return Ok(None);
        }
        let body = BodyText { row, from };
        if !more {
            return Ok(Some(PollBody::Whole(body.whole(&entries))));
        }
        let tail = service.feed.tail_run(caller.tenant(), &self.id, from);
        let tail = tail.metered(&service.world.budget.responses, caller.share());
        Ok(Some(PollBody::Streamed(service.stream(caller.clone(), |out| body.write(tail, out)))))
    }

    /// Waits until the run changes or the time is up. It is safe to drop this future.
    pub async fn changed(&mut self) -> Result<(), ApiError> {
        match timeout_at(self.deadline, self.changes.next()).await {
            Ok(Err(error)) => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Writes a [`RunEvents`] in parts, copying the stored payloads without parsing them.
struct BodyText {
    /// The body ends where the log did when this row was read.
    row: RunRow,
    from: u32,
}

impl BodyText {
    fn head(&self) -> impl Display {
        from_fn(|out| write!(out, r#"{{"runId":"{}","events":["#, self.row.id))
    }

    fn events(&self, entry: &Entry) -> impl Display {
        let wanted = self.from..self.row.progress.next_sequence;
        from_fn(move |out| {
            entry.events().filter(|event| wanted.contains(&event.sequence())).try_for_each(
                |event| {
                    let comma = if event.sequence() > wanted.start { "," } else { "" };
                    write!(out, "{comma}{}", AsRunEvent(&self.row.id, event))
                },
            )
        })
    }

    fn end(&self) -> String {
        let Progress { next_sequence, status, .. } = self.row.progress;
        let (last, is_terminal) = (i64::from(next_sequence) - 1, status.is_terminal());
        format!(r#"],"lastSequence":{last},"status":"{status}","isTerminal":{is_terminal}}}"#)
    }

    fn whole(&self, entries: &[Entry]) -> Reply<RunEvents> {
        let events =
            from_fn(|out| entries.iter().try_for_each(|entry| self.events(entry).fmt(out)));
        Reply::raw(StatusCode::OK, format!("{}{events}{}", self.head(), self.end()))
    }

    async fn write(self, mut tail: Tail, mut out: SseWriter) -> Result<(), StreamEnd> {
        let mut next = self.from;
        out.write(self.head());
        while next < self.row.progress.next_sequence {
            let entries = tail.ready().await?;
            match (entries.is_empty(), tail.is_waiting()) {
                (true, true) => tail.readable().await,
                // Retention has removed the log since the row was read.
                (true, false) => return Err(StreamEnd::Failed),
                _ => {}
            }
            for entry in &entries {
                let first =
                    entry.run.filter(|run| run.sequence <= next).ok_or(StreamEnd::Failed)?;
                next = next.max(first.sequence + entry.records.events());
                out.write(self.events(entry));
                out.flush_if_full().await?;
            }
        }
        out.write(self.end());
        out.flush().await
    }
}
