//! A run's events over SSE.
//!
//! `Last-Event-ID` is an exclusive cursor, and any whole number is valid. The stream sends what lies
//! above it. So with a cursor at or past the end, a live run's stream waits and an ended run's closes.

use std::fmt::{Display, Write as _};
use std::sync::Arc;
use std::time::Duration;

use throughline_engine::run::Run;
use throughline_events::{AsRunEvent, Feed, Tail, terminal_event};
use throughline_json as json;
use throughline_platform::budget::{Pool, SMALL_RESPONSE_BYTES, Share};
use throughline_protocol::api::runs::{StreamQuery, StreamRunEvents};
use throughline_protocol::{ApiError, EventType};
use throughline_runtime::fold_record;
use throughline_store::{Entry, Event, RunRow};
use tokio::time::{Instant, timeout_at};

use super::folded_state::FoldedState;
use super::modes::{CHUNK, Modes, SNAPSHOT};
use crate::params::{parse_param, whole_number};
use crate::sse::{BodyStream, SseWriter, StreamEnd};
use crate::{Caller, Service};

/// A batch goes out early past this size, so that gathering one needs no permit.
const BATCH_BYTES: usize = SMALL_RESPONSE_BYTES;

/// How long an idle `values` stream keeps a large state.
const LINGER: Duration = Duration::from_secs(1);

impl Service {
    pub async fn stream_run_events(
        self: &Arc<Self>,
        caller: Caller,
        run: &str,
        query: &StreamQuery,
        last_event_id: Option<&str>,
    ) -> Result<BodyStream, ApiError> {
        let row = self.authorize_run::<StreamRunEvents>(&caller, run).await?;
        let modes = Modes::parse(query.stream_mode.as_deref().unwrap_or("updates"))?;
        let millis = |text: &str| whole_number(text).filter(|millis| *millis <= 5000);
        let buffer = parse_param("bufferMs", query.buffer_ms.as_deref(), "from 0 to 5000", millis)?;
        let batch = buffer.filter(|millis| *millis > 0).map(Duration::from_millis).map(Batch::new);
        // No stream is ever ended early, so a resumable one is like any other.
        parse_param("resumable", query.resumable.as_deref(), "true or false", |text| {
            text.parse::<bool>().ok()
        })?;
        let invalid = || {
            let message = "Last-Event-ID must be an event's sequence, a whole number";
            ApiError::invalid_field("Last-Event-ID", message)
        };
        let after = last_event_id.map(|text| whole_number(text).ok_or_else(invalid)).transpose()?;

        let (feed, pool, share) =
            (self.feed.clone(), self.world.budget.responses.clone(), caller.share());
        let mut state = None;
        if modes.is_values() {
            let plan = self.runtime.workflows.plan(&row.tenant, row.revision_id()).await?;
            let empty = Run::empty(row.id.clone(), plan);
            state = Some(FoldedState::new(empty, row.log_bytes as usize, &pool, share));
        }
        let owes_snapshot = state.is_some() && after.is_some();
        Ok(self.stream(caller, |out| {
            EventStream { out, feed, pool, share, row, modes, after, state, owes_snapshot, batch }
                .follow()
        }))
    }
}

struct EventStream {
    out: SseWriter,
    feed: Feed,
    pool: Pool,
    share: Share,
    /// The run's row as it was when the stream opened.
    row: RunRow,
    modes: Modes,
    /// The sequence of the last event that was sent, or that the mode left out.
    after: Option<u64>,
    /// The log so far, folded. Only a `values` stream has one.
    state: Option<FoldedState>,
    /// A resumed `values` stream begins with a snapshot, whatever the next event is.
    owes_snapshot: bool,
    batch: Option<Batch>,
}

impl EventStream {
    async fn follow(mut self) -> Result<(), StreamEnd> {
        while !self.read_to_end().await? {
            let Some(state) = &mut self.state else { break };
            state.reset();
            self.send_batch();
            if let Some(state) = &self.state {
                self.out.wait_for(state.waiter.granted()).await?;
            }
        }
        self.send_batch();
        self.out.flush().await
    }

    /// Returns true at the run's end, and false if the state was dropped and must be folded again. If
    /// retention removes the log meanwhile, the stream is broken off, and a reconnect gets a `404`.
    async fn read_to_end(&mut self) -> Result<bool, StreamEnd> {
        let RunRow { tenant, id, progress, .. } = &self.row;
        // The last event is always read, since it may be the run's end.
        let last = progress.next_sequence.saturating_sub(1);
        let first = self.after.map_or(0, |after| after.min(last.into()) as u32);
        let mut tail = match self.state {
            Some(_) => self.feed.tail_run(tenant, id, 0),
            None => self.feed.tail_run(tenant, id, first).metered(&self.pool, self.share),
        };
        let mut expected = None;
        loop {
            let entries = tail.ready().await?;
            if self.state.as_mut().is_some_and(|state| !state.reserve(&entries)) {
                return Ok(false);
            }
            if entries.is_empty() && !self.wait(&tail).await? {
                return Ok(false);
            }
            for entry in &entries {
                let sequence = entry.run.ok_or(StreamEnd::Failed)?.sequence;
                if expected.is_some_and(|expected| expected != sequence) {
                    return Err(StreamEnd::Failed);
                }
                expected = Some(sequence + entry.records.events());
                self.send_entry(entry).await?;
                if terminal_event(entry).is_some() {
                    return Ok(true);
                }
            }
            if self.batch_due().is_some_and(|due| due <= Instant::now()) {
                self.send_batch();
            }
        }
    }

    /// Waits until there may be new events, or a batch is due. Returns false if the wait was so long
    /// that the stream dropped its state.
    async fn wait(&mut self, tail: &Tail) -> Result<bool, StreamEnd> {
        if let Some(state) = &mut self.state {
            state.waiter.release_unclaimed();
        }
        self.send_baseline();
        let is_large = self.state.as_ref().is_some_and(FoldedState::is_large);
        let linger = if is_large && self.pool.is_short() { Duration::ZERO } else { LINGER };
        let reset_at = is_large.then(|| Instant::now() + linger);
        let Some(deadline) = reset_at.into_iter().chain(self.batch_due()).min() else {
            return self.out.wait_for(tail.readable()).await.map(|()| true);
        };
        let is_readable = self.out.wait_for(timeout_at(deadline, tail.readable())).await?.is_ok();
        if is_readable || reset_at != Some(deadline) {
            return Ok(true);
        }
        self.state.iter_mut().for_each(FoldedState::reset);
        self.send_batch();
        self.out.wait_for(tail.readable()).await.map(|()| false)
    }

    fn batch_due(&self) -> Option<Instant> {
        self.batch.as_ref().and_then(|batch| batch.due)
    }

    async fn send_entry(&mut self, entry: &Entry) -> Result<(), StreamEnd> {
        let mut events = entry.events();
        for record @ (plain, _) in entry.records.with_sealed_parts() {
            if let Some(state) = &mut self.state {
                fold_record(&mut state.run, entry, record)?;
            }
            if !plain.private
                && let Some(event) = events.next()
                && self.after.is_none_or(|after| u64::from(event.sequence()) > after)
            {
                self.send_event(event);
                self.out.flush_if_full().await?;
            }
        }
        Ok(())
    }

    fn send_event(&mut self, event: Event) {
        let (id, sequence) = (self.row.id.clone(), event.sequence());
        self.after = Some(sequence.into());
        let owed = std::mem::take(&mut self.owes_snapshot).then_some(SNAPSHOT);
        match (self.modes.frame_name(event.record.kind).or(owed), &self.state) {
            (None, _) => {}
            (Some(name), Some(state)) => {
                self.send(sequence, name, json::to_text(&state.run.snapshot()))
            }
            (Some(CHUNK), None) if self.batch.is_none() => {
                self.send(sequence, CHUNK, event.record.payload)
            }
            (Some(name), None) => self.send(sequence, name, AsRunEvent(&id, event)),
        }
        let is_full = self.batch.as_ref().is_some_and(|batch| batch.items.len() >= BATCH_BYTES);
        if is_full || event.record.kind == EventType::NodeSuspended.as_str() {
            self.send_batch();
        }
    }

    /// A `values` stream resumed at the very end of a live run's log starts from the state there.
    /// The frame has no id, since it moves no cursor.
    fn send_baseline(&mut self) {
        if let Some(state) = &self.state
            && self
                .after
                .is_some_and(|after| after.checked_add(1) == Some(state.run.next_sequence().into()))
            && std::mem::take(&mut self.owes_snapshot)
        {
            self.out.frame(None::<u32>, SNAPSHOT, json::to_text(&state.run.snapshot()));
        }
    }

    fn send(&mut self, sequence: u32, name: &str, data: impl Display) {
        match &mut self.batch {
            Some(batch) => batch.add(sequence, data),
            None => self.out.frame(Some(sequence), name, data),
        }
    }

    fn send_batch(&mut self) {
        if let Some(batch) = &mut self.batch
            && batch.due.take().is_some()
        {
            let items = std::mem::take(&mut batch.items);
            self.out.frame(Some(batch.last_sequence), "batch", format_args!("[{items}]"));
        }
    }
}

/// The events that `bufferMs` has gathered for one frame.
struct Batch {
    span: Duration,
    /// When the frame must be sent. It is `None` while the batch is empty.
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
