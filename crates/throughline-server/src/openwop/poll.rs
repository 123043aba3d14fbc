//! Long polling.

use std::fmt::Write as _;
use std::time::Duration;

use axum::http::StatusCode;
use throughline_feed::budget::SMALL_RESPONSE_BYTES;
use throughline_feed::{AsRunEvent, Feed};
use throughline_protocol::{ApiError, RunId, Scope};
use throughline_store::{Entry, LogStart, RunPage, RunRow, Tenant};
use tokio::time::{Instant, timeout_at};

use crate::auth::no_such_run;
use crate::call::{Call, whole_number};
use crate::reply::{Answer, Reply};

/// A little under the protocol's 30 s, which is also the official client's socket timeout.
const DEFAULT_WAIT: Duration = Duration::from_secs(28);

pub(super) async fn poll(call: Call) -> Answer {
    let (caller, RunRow { id, tenant, .. }) = call.authorize_run(Scope::RunsRead).await?;
    let from =
        call.parsed_query("afterSequence", "a whole number, or -1", first_wanted)?.unwrap_or(0);
    let seconds = |text: &str| whole_number(text).filter(|seconds| (1..=60).contains(seconds));
    let wait = call.parsed_query("timeout", "from 1 to 60 seconds", seconds)?;
    let deadline = Instant::now() + wait.map_or(DEFAULT_WAIT, Duration::from_secs);

    let mut changes = call.app.feed.watch_run(&tenant, id.key);
    loop {
        let is_over = Instant::now() >= deadline || call.app.world.tasks.is_draining();
        let page = Page::read(&call.app.feed, &tenant, &id, from).await?;
        let progress = &page.row.progress;
        if is_over || progress.next_sequence > from || progress.status.is_terminal() {
            return Ok(page.into_reply());
        }
        if let Some(Ok(changed)) = call.idle_until(timeout_at(deadline, changes.next())).await {
            changed?;
        }
        caller.check_again(&call.app).await?;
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

struct Page {
    /// From the last read, and a log only grows, so it goes with all the events.
    row: RunRow,
    /// The reply, as far as its last event.
    body: String,
    /// The sequence that follows that event's.
    end: Option<u32>,
}

impl Page {
    /// Only a large page can stop short of the log's end.
    async fn read(feed: &Feed, tenant: &Tenant, id: &RunId, from: u32) -> Result<Self, ApiError> {
        let (mut start, mut end) = (LogStart::Sequence(from), None);
        let mut body = format!(r#"{{"runId":"{id}","events":["#);
        loop {
            let RunPage { row, entries, more } =
                feed.run_log(tenant, id, start).await?.ok_or_else(no_such_run)?;
            for event in
                entries.iter().flat_map(Entry::events).filter(|event| event.sequence() >= from)
            {
                let comma = end.replace(event.sequence() + 1).map_or("", |_| ",");
                let _ = write!(body, "{comma}{}", AsRunEvent(id, event));
            }
            match entries.last() {
                Some(last) if more && body.len() <= SMALL_RESPONSE_BYTES => {
                    start = LogStart::After(last.position)
                }
                _ => return Ok(Self { row, body, end }),
            }
        }
    }

    /// `lastSequence` is safe as the next cursor, and only the last page is terminal.
    fn into_reply(self) -> Reply {
        let Self { row: RunRow { progress, .. }, mut body, end } = self;
        let (end, status) = (end.unwrap_or(progress.next_sequence), progress.status);
        let (last, is_terminal) =
            (i64::from(end) - 1, status.is_terminal() && end >= progress.next_sequence);
        let _ = write!(
            body,
            r#"],"lastSequence":{last},"status":"{status}","isTerminal":{is_terminal}}}"#
        );
        Reply::raw(StatusCode::OK, body)
    }
}
