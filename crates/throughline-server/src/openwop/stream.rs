//! A run's events over SSE.
//!
//! `Last-Event-ID` is an exclusive cursor that any whole number satisfies. The stream follows the
//! log and sends what lies above the cursor, so one at or past the end needs no
//! case of its own: a live run waits, and an ended run closes without a frame.

use std::fmt::{Display, Write as _};
use std::time::Duration;

use axum::response::Response;
use throughline_engine::run::Run;
use throughline_events::{AsRunEvent, Feed, Tail, terminal_event};
use throughline_json as json;
use throughline_platform::budget::{Pool, SMALL_RESPONSE_BYTES, Share};
use throughline_protocol::{ApiError, EventType, Scope};
use throughline_runtime::fold_record;
use throughline_store::{Entry, Event, RunRow};
use tokio::time::{Instant, timeout_at};

use super::stream_mode::{CHUNK, Modes, SNAPSHOT};
use super::stream_state::State;
use crate::reply::HttpResult;
use crate::request::{ApiRequest, whole_number};
use crate::sse::{self, Ended, Outlet};

/// A batch goes out early past this size, so that gathering one needs no permit.
const BATCH_BYTES: usize = SMALL_RESPONSE_BYTES;

/// How long an idle `values` stream keeps a large state.
const LINGER: Duration = Duration::from_secs(1);

pub(super) async fn stream(request: ApiRequest) -> HttpResult<Response> {
    let (caller, row) = request.authorize_run(Scope::RunsRead).await?;
    let modes = Modes::parse(request.query("streamMode").as_deref().unwrap_or("updates"))?;
    let millis = |text: &str| whole_number(text).filter(|millis| *millis <= 5000);
    let buffer =
        request.parsed_query("bufferMs", "from 0 to 5000", millis)?.filter(|millis| *millis > 0);
    // No stream is ever ended early, so a resumable one is like any other.
    request.parsed_query("resumable", "true or false", |text| text.parse::<bool>().ok())?;
    let after = cursor(&request)?;

    let (pool, share) = (request.app.world.budget.responses.clone(), caller.share());
    let state = match modes.is_values() {
        true => {
            let plan = request.app.runtime.workflows.plan(&row.tenant, row.revision_id()).await?;
            let id = row.id.clone();
            let empty = move || Run::empty(id.clone(), plan.clone());
            Some(State::new(empty, row.log_bytes as usize, &pool, share))
        }
        false => None,
    };
    let feed = request.app.feed.clone();
    Ok(sse::respond(&request.app, caller, |outlet| {
        let batch = buffer.map(|millis| Batch::new(Duration::from_millis(millis)));
        let owes_snapshot = state.is_some() && after.is_some();
        Writer { outlet, feed, pool, share, row, modes, after, state, owes_snapshot, batch }
            .follow()
    }))
}

fn cursor(request: &ApiRequest) -> Result<Option<u64>, ApiError> {
    let invalid = || {
        ApiError::invalid_field(
            "Last-Event-ID",
            "Last-Event-ID must be an event's sequence, a whole number",
        )
    };
    request.header("last-event-id").map(|text| whole_number(&text).ok_or_else(invalid)).transpose()
}

struct Writer {
    outlet: Outlet,
    feed: Feed,
    pool: Pool,
    share: Share,
    /// As it was when the stream opened.
    row: RunRow,
    modes: Modes,
    /// The last event that the client has had, or that its mode left out.
    after: Option<u64>,
    /// The log so far, folded; only for `values`.
    state: Option<State>,
    /// A resumed `values` stream begins with a snapshot, whatever the next event is.
    owes_snapshot: bool,
    batch: Option<Batch>,
}

impl Writer {
    async fn follow(mut self) -> Result<(), Ended> {
        while !self.read_through().await? {
            let Some(state) = &mut self.state else { break };
            state.forget();
            self.send_batch();
            if let Some(state) = &self.state {
                self.outlet.wait_for(state.waiter.granted()).await?;
            }
        }
        self.send_batch();
        self.outlet.flush().await
    }

    /// True at the run's end, and false if the state must be folded again. If retention takes the
    /// log while it is being read, the stream is broken off, and the client's return gets a `404`.
    async fn read_through(&mut self) -> Result<bool, Ended> {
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
            if self.state.as_mut().is_some_and(|state| !state.make_room(&entries)) {
                return Ok(false);
            }
            if entries.is_empty() && !self.wait(&tail).await? {
                return Ok(false);
            }
            for entry in &entries {
                let sequence = entry.run.ok_or(Ended::Failed)?.sequence;
                if expected.is_some_and(|expected| expected != sequence) {
                    return Err(Ended::Failed);
                }
                expected = Some(sequence + entry.records.events());
                self.take(entry).await?;
                if terminal_event(entry).is_some() {
                    return Ok(true);
                }
            }
            if self.batch_due().is_some_and(|due| due <= Instant::now()) {
                self.send_batch();
            }
        }
    }

    /// Waits until there may be news, or a batch is due. False if that cost the stream its state.
    async fn wait(&mut self, tail: &Tail) -> Result<bool, Ended> {
        if let Some(state) = &mut self.state {
            state.waiter.release_unclaimed();
        }
        self.send_baseline();
        let is_large = self.state.as_ref().is_some_and(State::is_large);
        let linger = if is_large && self.pool.is_short() { Duration::ZERO } else { LINGER };
        let forget_at = is_large.then(|| Instant::now() + linger);
        let Some(deadline) = forget_at.into_iter().chain(self.batch_due()).min() else {
            return self.outlet.wait_for(tail.readable()).await.map(|()| true);
        };
        let has_news = self.outlet.wait_for(timeout_at(deadline, tail.readable())).await?.is_ok();
        if has_news || forget_at != Some(deadline) {
            return Ok(true);
        }
        self.state.iter_mut().for_each(State::forget);
        self.send_batch();
        self.outlet.wait_for(tail.readable()).await.map(|()| false)
    }

    fn batch_due(&self) -> Option<Instant> {
        self.batch.as_ref().and_then(|batch| batch.due)
    }

    async fn take(&mut self, entry: &Entry) -> Result<(), Ended> {
        let mut events = entry.events();
        for record @ (line, _) in entry.records.with_sealed_parts() {
            if let Some(state) = &mut self.state {
                fold_record(&mut state.run, entry, record)?;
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
            self.outlet.frame(None::<u32>, SNAPSHOT, json::to_text(&state.run.snapshot()));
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
