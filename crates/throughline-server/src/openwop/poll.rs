//! Long polling.

use std::fmt::{Display, from_fn};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use throughline_events::{AsRunEvent, Tail};
use throughline_protocol::Scope;
use throughline_store::{Entry, LogStart, Progress, RunPage, RunRow};
use tokio::time::{Instant, timeout_at};

use crate::App;
use crate::auth::{Caller, no_such_run};
use crate::reply::{HttpResult, Reply};
use crate::request::{ApiRequest, whole_number};
use crate::sse::{self, Ended, Outlet};

/// A little under the protocol's 30 s, which is also the official client's socket timeout.
const DEFAULT_WAIT: Duration = Duration::from_secs(28);

pub(super) async fn poll(request: ApiRequest) -> HttpResult<Response> {
    let (caller, RunRow { id, tenant, .. }) = request.authorize_run(Scope::RunsRead).await?;
    let from =
        request.parsed_query("afterSequence", "a whole number, or -1", first_wanted)?.unwrap_or(0);
    let seconds = |text: &str| whole_number(text).filter(|seconds| (1..=60).contains(seconds));
    let wait = request.parsed_query("timeout", "from 1 to 60 seconds", seconds)?;
    let deadline = Instant::now() + wait.map_or(DEFAULT_WAIT, Duration::from_secs);

    let mut changes = request.app.feed.watch_run(&tenant, id.key);
    loop {
        let is_over = Instant::now() >= deadline || request.app.world.tasks.is_draining();
        let page = request.app.feed.run_log(&tenant, &id, LogStart::Sequence(from)).await?;
        let RunPage { row, entries, more } = page.ok_or_else(no_such_run)?;
        if is_over || row.progress.next_sequence > from || row.progress.status.is_terminal() {
            let pieces = Pieces { row, from };
            return Ok(if more {
                pieces.streamed(&request.app, caller)
            } else {
                pieces.whole(&entries)
            });
        }
        drop(entries);
        if let Some(Ok(changed)) = request.idle_until(timeout_at(deadline, changes.next())).await {
            changed?;
        }
        caller.check_again(&request.app).await?;
    }
}

/// The first sequence above a cursor. Clients feed back the -1 that stands for an empty log.
fn first_wanted(cursor: &str) -> Option<u32> {
    match cursor {
        "-1" => Some(0),
        _ => whole_number(cursor)
            .map(|after| u32::try_from(after).unwrap_or(u32::MAX).saturating_add(1)),
    }
}

/// The reply's text, a piece at a time.
struct Pieces {
    /// The reply ends where the log did when this was read.
    row: RunRow,
    from: u32,
}

impl Pieces {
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

    fn whole(&self, entries: &[Entry]) -> Response {
        let events =
            from_fn(|out| entries.iter().try_for_each(|entry| self.events(entry).fmt(out)));
        <Reply>::raw(StatusCode::OK, format!("{}{events}{}", self.head(), self.end()))
            .into_response()
    }

    /// For a log of more than a page, which is read as fast as the client takes it.
    fn streamed(self, app: &Arc<App>, caller: Caller) -> Response {
        let tail = app.feed.tail_run(&self.row.tenant, &self.row.id, self.from);
        let tail = tail.metered(&app.world.budget.responses, caller.share());
        let response = sse::respond(app, caller, |outlet| self.write(tail, outlet));
        ([(CONTENT_TYPE, "application/json")], response).into_response()
    }

    async fn write(self, mut tail: Tail, mut outlet: Outlet) -> Result<(), Ended> {
        let mut next = self.from;
        outlet.write(self.head());
        while next < self.row.progress.next_sequence {
            let entries = tail.ready().await?;
            // Retention can take the log meanwhile.
            match (entries.is_empty(), tail.is_waiting()) {
                (true, true) => tail.readable().await,
                (true, false) => return Err(Ended::Failed),
                _ => {}
            }
            for entry in &entries {
                let first = entry.run.filter(|run| run.sequence <= next).ok_or(Ended::Failed)?;
                next = next.max(first.sequence + entry.records.events());
                outlet.write(self.events(entry));
                outlet.flush_if_full().await?;
            }
        }
        outlet.write(self.end());
        outlet.flush().await
    }
}
