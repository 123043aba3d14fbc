//! `throughline events tail`. The cursor passes an event only once it is printed and forwarded, so
//! a break or a kill can repeat an event and cannot lose one.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::Method;
use throughline_json::Value;
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{EventId, Timestamp};
use url::Url;

use super::connection::{Client, Request};
use super::cursor::Cursor;
use super::events::{COLUMNS, history, name_entity};
use super::failure::{Exit, Failure, Result};
use super::forward::Forwarder;
use super::old_table::Table;
use super::stream::{Stream, after_a_break};
use super::{items, text};
use crate::host::web_url;

/// An event is timed a little before its commit, and a stream's start is known only to the second.
const CLOCK_MARGIN: Duration = Duration::from_secs(5);

/// The least that a host keeps events for.
const SHORTEST_RETENTION: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
pub struct Tail {
    /// Only this entity's or workflow's
    #[arg(long)]
    source: Option<String>,
    /// Only this type, or with .* all below it; repeatable
    #[arg(long = "type", value_name = "PATTERN", value_delimiter = ',', value_parser = Pattern::parse)]
    types: Vec<Pattern>,
    /// Keep the place in this file, and go on from it next time
    #[arg(long, value_name = "FILE")]
    cursor: Option<PathBuf>,
    /// Start after this event, whatever the file holds
    #[arg(long, value_name = "ID", value_parser = event_id)]
    since: Option<EventId>,
    /// With no saved cursor, start at the oldest retained event and not the next one
    #[arg(long, conflicts_with = "since")]
    from_start: bool,
    /// POST each event here as a webhook, signed with THROUGHLINE_WEBHOOK_SECRET or a new secret
    #[arg(long, value_name = "URL", value_parser = web_url)]
    forward: Option<Url>,
    /// Exit after this many events
    #[arg(long, value_name = "N")]
    count: Option<NonZeroU64>,
}

fn event_id(text: &str) -> Result<EventId, &'static str> {
    EventId::parse(text.trim())
        .ok_or("expected an event's id; `throughline events list` shows them")
}

impl Tail {
    pub async fn execute(&self, client: &Client) -> Result {
        let saved = self.cursor.as_deref().map(Cursor::load).transpose()?.flatten();
        let start = self.from_start.then(|| Cursor::From(Timestamp::from_millis(0)));
        let forwarder = self.forward.as_ref().map(|url| Forwarder::new(&client.screen, url));
        let mut reader = Reader {
            flags: self,
            client,
            table: Table::new(&client.screen, COLUMNS),
            forwarder: forwarder.transpose()?,
            cursor: self.since.map(Cursor::After).or(saved).or(start),
            saved: saved.into(),
            reads_history: false,
            taken: 0,
        };
        reader.run().await.map_err(|failure| match (failure.exit, &self.cursor) {
            (Exit::CursorGone, Some(path)) => failure.with_hint(format!(
                "delete {}, and tail again with --from-start for all that is retained",
                path.display()
            )),
            (Exit::CursorGone, None) => {
                failure.with_hint("tail again with --from-start for all that is retained")
            }
            _ => failure,
        })
    }
}

struct Reader<'a> {
    flags: &'a Tail,
    client: &'a Client,
    table: Table<'a>,
    forwarder: Option<Forwarder>,
    /// Nothing until the first stream opens, if the tail starts at the next event.
    cursor: Option<Cursor>,
    saved: Cell<Option<Cursor>>,
    /// Whether the stream began at the oldest event, and so may give some from before the cursor.
    reads_history: bool,
    taken: u64,
}

impl Reader<'_> {
    async fn run(&mut self) -> Result {
        let mut patience = self.client.retry_for;
        loop {
            let (mut stream, first) = self.connect(patience).await?;
            self.reads_history = first.is_some();
            self.save()?;
            self.client.screen.note("Listening for events.");
            let mut batch = Some(Vec::from_iter(first));
            while let Some(events) = batch {
                let is_done = self.take(events).await?;
                self.save()?;
                if is_done {
                    return Ok(());
                }
                self.client.screen.working(&format!("Listening; {} so far", self.taken));
                batch = stream.next().await?;
            }
            patience = after_a_break(self.client).await;
        }
    }

    /// A stream from the cursor, and the event that comes before the stream's own, if any.
    ///
    /// It asks for every type. Were the host to filter, the cursor would rest on the last match
    /// and expire with it, though nothing had been missed.
    async fn connect(&mut self, patience: Duration) -> Result<(Stream, Option<Value>)> {
        let (client, source) = (self.client, self.flags.source.as_deref());
        let live = Request::new(Method::GET, "events", &["eep", "stream"]).query("source", source);
        let open = async |after: Option<EventId>| {
            Stream::open(client, &live.clone().after(after), patience).await
        };
        let since = match self.cursor {
            Some(Cursor::After(id)) => return Ok((open(Some(id)).await?, None)),
            Some(Cursor::From(time)) => time,
            None => {
                let stream = open(None).await?;
                self.cursor = Some(Cursor::From(timestamp(stream.opened_at() - CLOCK_MARGIN)));
                return Ok((stream, None));
            }
        };
        loop {
            // Opened first, so that if history is empty no event can fall between the two.
            let stream = open(None).await?;
            let page =
                client.send_within(history(source).query("limit", Some(1)), patience).await?;
            let oldest = items(&page["events"]).first();
            let is_old = since < timestamp(stream.opened_at() - SHORTEST_RETENTION);
            if is_old && since.millis() > 0 && !oldest.is_some_and(|event| is_before(event, since))
            {
                client.screen.warn(&format!("events since {since} may have expired unseen"));
            }
            let Some(oldest) = oldest else { return Ok((stream, None)) };
            drop(stream);
            match open(Some(id_of(oldest)?)).await {
                // Retention took it meanwhile.
                Err(failure) if failure.exit == Exit::CursorGone => {}
                opened => return Ok((opened?, Some(oldest.clone()))),
            }
        }
    }

    /// Returns whether `--count` has been reached.
    async fn take(&mut self, events: Vec<Value>) -> Result<bool> {
        for mut event in events {
            if self.reads_history
                && matches!(self.cursor, Some(Cursor::From(since)) if is_before(&event, since))
            {
                continue;
            }
            let (id, types) = (id_of(&event)?, &self.flags.types);
            if types.is_empty() || types.iter().any(|pattern| pattern.matches(text(&event["type"])))
            {
                if let Some(forwarder) = &self.forwarder {
                    // The endpoint may take any time, and what it has accepted should stay done.
                    self.save()?;
                    forwarder.deliver(&self.client.screen, id, &event).await;
                }
                name_entity(self.client, &mut event);
                self.table.print(&[event])?;
                self.taken += 1;
            }
            self.cursor = Some(Cursor::After(id));
            if self.flags.count.is_some_and(|count| self.taken == count.get()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn save(&self) -> Result {
        match self.flags.cursor.as_ref().zip(self.cursor) {
            Some((path, cursor)) if self.saved.replace(self.cursor) != self.cursor => {
                cursor.save(path)
            }
            _ => Ok(()),
        }
    }
}

fn id_of(event: &Value) -> Result<EventId> {
    EventId::parse(text(&event["id"])).ok_or_else(|| Failure::foreign("an event has no id"))
}

fn is_before(event: &Value, since: Timestamp) -> bool {
    throughline_json::from_value::<Timestamp>(&event["time"]).is_ok_and(|time| time < since)
}

fn timestamp(time: SystemTime) -> Timestamp {
    Timestamp::from_millis(0) + time.duration_since(UNIX_EPOCH).unwrap_or_default()
}
