//! Long polling.

use std::time::Duration;

use axum::http::StatusCode;
use throughline_feed::AsRunEvent;
use throughline_protocol::Scope;
use throughline_store::{Entry, RunRow};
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
        let (row, log) =
            call.app.world.store.run_with_log(&tenant, &id, from).await?.ok_or_else(no_such_run)?;
        let has_news = row.progress.next_sequence > from || row.progress.status.is_terminal();
        if has_news || Instant::now() >= deadline || call.app.world.tasks.is_draining() {
            return Ok(reply(&row, &log, from));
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

/// The events and `lastSequence` come from one read, so the second is safe as the next cursor.
fn reply(row: &RunRow, log: &[Entry], from: u32) -> Reply {
    let wanted = log.iter().flat_map(Entry::events).filter(|event| event.sequence() >= from);
    let events: Vec<_> = wanted.map(|event| AsRunEvent(&row.id, event).to_string()).collect();
    let status = row.progress.status;
    let body = format!(
        r#"{{"runId":"{}","events":[{}],"lastSequence":{},"status":"{status}","isTerminal":{}}}"#,
        row.id,
        events.join(","),
        i64::from(row.progress.next_sequence) - 1,
        status.is_terminal(),
    );
    Reply::raw(StatusCode::OK, body)
}
