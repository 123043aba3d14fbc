//! A run's events over SSE.
//!
//! `Last-Event-ID` is an exclusive cursor that any whole number satisfies. The stream follows the
//! log from its start and sends what lies above the cursor, so one at or past the end needs no
//! case of its own: a live run waits, and an ended run closes without a frame.

use std::fmt::{Display, Write as _};
use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use throughline_engine::run::Run;
use throughline_feed::{AsRunEvent, Tail};
use throughline_json as json;
use throughline_protocol::{ApiError, EventType, Position, RunId, Scope};
use throughline_runtime::{fold_line, terminal_event};
use throughline_store::{Entry, Event, RunRow, Store, Stream};
use tokio::time::Instant;

use super::stream_mode::{CHUNK, Modes, SNAPSHOT};
use crate::call::{Call, whole_number};
use crate::reply::Answer;
use crate::sse::{self, Ended, Outlet};

/// A batch goes out early past this size.
const BATCH_BYTES: usize = 1 << 20;

pub(super) async fn stream(call: Call) -> Answer<Response> {
    let (caller, row) = call.authorize_run(Scope::RunsRead).await?;
    let modes = Modes::parse(call.query("streamMode").as_deref().unwrap_or("updates"))?;
    let millis = |text: &str| whole_number(text).filter(|millis| *millis <= 5000);
    let buffer =
        call.parsed_query("bufferMs", "from 0 to 5000", millis)?.filter(|millis| *millis > 0);
    // No stream is ever ended early, so a resumable one is like any other.
    call.parsed_query("resumable", "true or false", |text| text.parse::<bool>().ok())?;
    let after = cursor(&call)?;

    let state = match modes.is_values() {
        true => {
            let plan = call.app.runtime.workflows.plan(&row.tenant, row.revision_id()).await?;
            Some(Run::empty(row.id.clone(), plan))
        }
        false => None,
    };
    let mut tail = call.app.feed.tail(&row.tenant, vec![Stream::Run(row.id.key)], Position::START);
    let (store, known) = (Arc::clone(&call.app.world.store), row.progress.next_sequence);
    Ok(sse::respond(&call.app, caller, |outlet| async move {
        let batch = buffer.map(|millis| Batch::new(Duration::from_millis(millis)));
        let owes_snapshot = state.is_some() && after.is_some();
        let first = first_entries(&mut tail, &*store, &row).await?;
        Writer { outlet, id: row.id, modes, after, state, owes_snapshot, batch }
            .follow(first, tail, known)
            .await
    }))
}

/// The start of the log. What a fork inherited is in no feed, and comes before the tail's entries.
async fn first_entries(
    tail: &mut Tail,
    store: &dyn Store,
    row: &RunRow,
) -> Result<Vec<Arc<Entry>>, Ended> {
    let own = tail.ready().await?;
    if own.first().and_then(|entry| entry.run).is_some_and(|run| run.sequence == 0) {
        return Ok(own);
    }
    let (_, log) = store.run_with_log(&row.tenant, &row.id, 0).await?.ok_or(Ended::Failed)?;
    let until = own.first().map_or(Position::END, |entry| entry.position);
    Ok(log
        .into_iter()
        .take_while(|entry| entry.position < until)
        .map(Arc::new)
        .chain(own)
        .collect())
}

fn cursor(call: &Call) -> Result<Option<u64>, ApiError> {
    let invalid = || {
        ApiError::invalid_field(
            "Last-Event-ID",
            "Last-Event-ID must be an event's sequence, a whole number",
        )
    };
    call.header("last-event-id").map(|text| whole_number(&text).ok_or_else(invalid)).transpose()
}

struct Writer {
    outlet: Outlet,
    id: RunId,
    modes: Modes,
    after: Option<u64>,
    /// The log so far, folded; only for `values`.
    state: Option<Run>,
    /// A resumed `values` stream begins with a snapshot, whatever the next event is.
    owes_snapshot: bool,
    batch: Option<Batch>,
}

impl Writer {
    /// `known` is how many events the run had when the stream opened. If retention takes the log
    /// while it is being read, the stream is broken off, and the client's return gets a `404`.
    async fn follow(
        mut self,
        mut entries: Vec<Arc<Entry>>,
        mut tail: Tail,
        known: u32,
    ) -> Result<(), Ended> {
        let mut expected = 0;
        loop {
            if entries.is_empty() {
                if expected < known {
                    return Err(Ended::Failed);
                }
                self.send_baseline();
                entries = match self.batch.as_ref().and_then(|batch| batch.due) {
                    Some(due) => self
                        .outlet
                        .wait_for(tokio::time::timeout_at(due, tail.next()))
                        .await?
                        .unwrap_or(Ok(Vec::new()))?,
                    None => self.outlet.wait_for(tail.next()).await??,
                };
            }
            for entry in &entries {
                if entry.run.is_none_or(|run| run.sequence != expected) {
                    return Err(Ended::Failed);
                }
                expected += entry.lines.events();
                self.take(entry).await?;
                if terminal_event(entry).is_some() {
                    self.send_batch();
                    return self.outlet.flush().await;
                }
            }
            if self
                .batch
                .as_ref()
                .and_then(|batch| batch.due)
                .is_some_and(|due| due <= Instant::now())
            {
                self.send_batch();
            }
            entries = tail.ready().await?;
        }
    }

    async fn take(&mut self, entry: &Entry) -> Result<(), Ended> {
        let mut events = entry.events();
        for line in entry.lines.iter() {
            if let Some(state) = &mut self.state {
                fold_line(state, entry, line)?;
            }
            if !line.private
                && let Some(event) = events.next()
                && self.after.is_none_or(|after| u64::from(event.sequence()) > after)
            {
                self.send_event(event);
                self.outlet.flush_if_full().await?;
            }
        }
        Ok(())
    }

    fn send_event(&mut self, event: Event) {
        let (id, sequence) = (self.id.clone(), event.sequence());
        let owed = std::mem::take(&mut self.owes_snapshot).then_some(SNAPSHOT);
        match (self.modes.frame_name(event.line.kind).or(owed), &self.state) {
            (None, _) => {}
            (Some(name), Some(state)) => {
                self.send(sequence, name, json::to_text(&state.snapshot()))
            }
            (Some(CHUNK), None) if self.batch.is_none() => {
                self.send(sequence, CHUNK, event.line.payload)
            }
            (Some(name), None) => self.send(sequence, name, AsRunEvent(&id, event)),
        }
        let is_full = self.batch.as_ref().is_some_and(|batch| batch.items.len() >= BATCH_BYTES);
        if is_full || event.line.kind == EventType::NodeSuspended.as_str() {
            self.send_batch();
        }
    }

    /// A `values` stream resumed at the very end of a live run's log starts from the state there.
    /// The frame has no id, since it moves no cursor.
    fn send_baseline(&mut self) {
        if let Some(state) = &self.state
            && self
                .after
                .is_some_and(|after| after.checked_add(1) == Some(state.next_sequence().into()))
            && std::mem::take(&mut self.owes_snapshot)
        {
            self.outlet.frame(None::<u32>, SNAPSHOT, json::to_text(&state.snapshot()));
        }
    }

    fn send(&mut self, sequence: u32, name: &str, data: impl Display) {
        match &mut self.batch {
            Some(batch) => batch.add(sequence, data),
            None => self.outlet.frame(Some(sequence), name, data),
        }
    }

    fn send_batch(&mut self) {
        if let Some(batch) = &mut self.batch
            && batch.due.take().is_some()
        {
            let items = std::mem::take(&mut batch.items);
            self.outlet.frame(Some(batch.last_sequence), "batch", format_args!("[{items}]"));
        }
    }
}

/// What `bufferMs` has gathered.
struct Batch {
    span: Duration,
    /// Nothing while the batch is empty.
    due: Option<Instant>,
    items: String,
    last_sequence: u32,
}

impl Batch {
    fn new(span: Duration) -> Self {
        Self { span, due: None, items: String::new(), last_sequence: 0 }
    }

    fn add(&mut self, sequence: u32, item: impl Display) {
        let comma = if self.items.is_empty() { "" } else { "," };
        let _ = write!(self.items, "{comma}{item}");
        self.due.get_or_insert_with(|| Instant::now() + self.span);
        self.last_sequence = sequence;
    }
}
