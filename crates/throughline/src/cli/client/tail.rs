//! `throughline events tail`. The cursor moves past an event only after it is printed and forwarded,
//! so a broken connection or a kill can repeat an event but cannot lose one.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use throughline_platform::world::Clock;
use throughline_protocol::api::Page;
use throughline_protocol::api::eep_events::*;
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{EventId, Timestamp};
use url::Url;

use super::cursor::Cursor;
use super::events::COLUMNS;
use super::forward::Forwarder;
use super::stream::{Stream, wait_to_reconnect};
use super::{Client, Exit, Failure, Received, Result, Table};
use crate::host::web_url;

/// Every host keeps events for at least this long.
const MIN_RETENTION: Duration = Duration::from_secs(24 * 60 * 60);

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
    #[arg(long, value_name = "ID", value_parser = cursor)]
    since: Option<Cursor>,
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

fn cursor(text: &str) -> Result<Cursor, &'static str> {
    Cursor::after(text.trim()).ok_or("expected an event's id; `throughline events list` shows them")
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
            cursor: self.since.clone().or(saved.clone()).or(start),
            saved: saved.into(),
            reads_history: false,
            printed: 0,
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
    table: Table<'a, CloudEvent>,
    forwarder: Option<Forwarder>,
    /// `None` until the first stream opens, if the tail starts at the next event.
    cursor: Option<Cursor>,
    /// The cursor that the file holds.
    saved: RefCell<Option<Cursor>>,
    /// Whether the stream began at the oldest event, and so may give some from before the cursor.
    reads_history: bool,
    printed: u64,
}

impl Reader<'_> {
    async fn run(&mut self) -> Result {
        let mut retry_for = self.client.retry_for;
        loop {
            let Some((mut stream, first)) = self.connect(retry_for).await? else {
                retry_for = wait_to_reconnect(self.client).await;
                continue;
            };
            self.save()?;
            self.client.screen.note("Listening for events.");
            let mut batch = Some(first);
            while let Some(events) = batch {
                let is_done = self.handle(events).await?;
                self.save()?;
                if is_done {
                    return Ok(());
                }
                self.client.screen.working(&format!("Listening; {} so far", self.printed));
                batch = stream.next().await?;
            }
            retry_for = wait_to_reconnect(self.client).await;
        }
    }

    /// Opens a stream at the cursor, and returns it with the events that come before its next ones.
    /// For a cursor by time, it opens after the oldest retained event. Returns `None` if the stream
    /// broke off before it said where it starts.
    ///
    /// Types are filtered here and not by the host. Otherwise the cursor would stay at the last
    /// match, and expire with it although no event had been missed.
    async fn connect(
        &mut self,
        retry_for: Duration,
    ) -> Result<Option<(Stream, Vec<Received<CloudEvent>>)>> {
        let (client, source) = (self.client, &self.flags.source);
        let query = StreamQuery { source: source.clone(), ..StreamQuery::default() };
        let live = client.request(EepStreamEvents {}).params(&query).retry_for(retry_for);
        let open = |after: Option<String>| Stream::open(live.clone(), after);
        self.reads_history = false;
        let since = match &self.cursor {
            Some(Cursor::After(id)) => {
                return Ok(Some((open(Some(id.clone())).await?, Vec::new())));
            }
            Some(Cursor::From(time)) => *time,
            None => return self.start_with(open(None).await?).await,
        };
        loop {
            // The stream opens before history is read. If history is empty, it then has every event.
            let stream = open(None).await?;
            let oldest = self.oldest_event(retry_for).await?;
            let is_old = since < Clock::System.now() - MIN_RETENTION;
            if is_old
                && since.millis() > 0
                && oldest.as_ref().is_none_or(|event| event.time >= since)
            {
                client.screen.warn(&format!("events since {since} may have expired unseen"));
            }
            let Some(oldest) = oldest else { return self.start_with(stream).await };
            drop(stream);
            match open(Some(oldest.id.clone())).await {
                // That event has just been pruned.
                Err(failure) if failure.exit == Exit::CursorGone => {}
                opened => {
                    self.reads_history = true;
                    return Ok(Some((opened?, vec![oldest])));
                }
            }
        }
    }

    /// Takes the id with which a new stream opens as the cursor.
    async fn start_with(
        &mut self,
        mut stream: Stream,
    ) -> Result<Option<(Stream, Vec<Received<CloudEvent>>)>> {
        let Some(start) = stream.first_id().await? else { return Ok(None) };
        self.cursor = Some(Cursor::After(start));
        Ok(Some((stream, Vec::new())))
    }

    async fn oldest_event(&self, retry_for: Duration) -> Result<Option<Received<CloudEvent>>> {
        let (source, limit) = (self.flags.source.clone(), Some("1".to_owned()));
        let query = HistoryQuery { source, limit, ..HistoryQuery::default() };
        let request = self.client.request(EepListEvents {}).params(&query).retry_for(retry_for);
        Ok(request.send().await?.list(EventPage::ITEMS)?.into_iter().next())
    }

    /// Prints and forwards the events. Returns whether `--count` has been reached.
    async fn handle(&mut self, events: Vec<Received<CloudEvent>>) -> Result<bool> {
        for event in events {
            if self.reads_history
                && matches!(self.cursor, Some(Cursor::From(since)) if event.time < since)
            {
                continue;
            }
            let (id, types) = (id_of(&event)?, &self.flags.types);
            if types.is_empty() || types.iter().any(|pattern| pattern.matches(&event.r#type)) {
                if let Some(forwarder) = &self.forwarder {
                    // Forwarding can take for ever, so the progress so far is saved first.
                    self.save()?;
                    forwarder.deliver(&self.client.screen, id, &event.json).await;
                }
                self.table.print(&[event])?;
                self.printed += 1;
            }
            self.cursor = Some(Cursor::After(id.to_string()));
            if self.flags.count.is_some_and(|count| self.printed == count.get()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn save(&self) -> Result {
        match self.flags.cursor.as_ref().zip(self.cursor.as_ref()) {
            Some((path, cursor)) if self.saved.replace(self.cursor.clone()) != self.cursor => {
                cursor.save(path)
            }
            _ => Ok(()),
        }
    }
}

fn id_of(event: &CloudEvent) -> Result<EventId> {
    EventId::parse(&event.id).ok_or_else(|| Failure::foreign("an event has no id"))
}
