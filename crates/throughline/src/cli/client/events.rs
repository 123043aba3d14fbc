//! `throughline events`

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use throughline_events::publish::MAX_BATCH;
use throughline_json::{Value, json};
use throughline_protocol::Timestamp;
use throughline_protocol::api::eep_events::{CloudEvent, EepListEvents, HistoryQuery};
use throughline_protocol::api::publishing::*;
use throughline_protocol::api::search::{SearchEvents, SearchQuery};

use super::tail::Tail;
use super::{
    Client, Column, Exit, Extent, Failure, Listing, Received, Result, cell, json_argument,
};

/// A batch ends once it is this large. With one more line of the greatest length, it still fits the
/// host's limit on a request.
const BATCH_BYTES: usize = 4 << 20;
const MAX_LINE_BYTES: u64 = 3 << 20;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Publish an event, or a file of them, and print each id
    Publish {
        /// The entity that it comes from, which is made if it is new
        #[arg(required_unless_present = "file")]
        source: Option<String>,
        /// Such as com.example.invoice.paid
        #[arg(value_name = "TYPE", required_unless_present = "file")]
        kind: Option<String>,
        /// An object
        #[arg(long, value_name = "JSON", value_parser = json_argument)]
        data: Option<Value>,
        /// What it is about
        #[arg(long)]
        subject: Option<String>,
        /// One {source, type, data} to a line; - is standard input
        #[arg(long, conflicts_with_all = ["source", "kind", "data", "subject"])]
        file: Option<PathBuf>,
    },
    /// List past events, oldest first
    List {
        /// Only this entity's or workflow's
        #[arg(long)]
        source: Option<String>,
        /// Start after this event
        #[arg(long, value_name = "ID")]
        since: Option<String>,
        /// End with this event
        #[arg(long, value_name = "ID")]
        until: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Find past events, newest first
    Search {
        /// Only this entity's or workflow's
        #[arg(long)]
        source: Option<String>,
        /// An event's id, a delivery's webhook-id, or the publisher's own key
        #[arg(long)]
        id: Option<String>,
        /// A type, or a pattern such as 'com.example.invoice.*'
        #[arg(long = "type", value_name = "PATTERN")]
        kind: Option<String>,
        /// The whole subject, which for a run's events is the run's id
        #[arg(long)]
        subject: Option<String>,
        /// The earliest time, such as 2030-01-31T09:00:00Z
        #[arg(long, value_name = "TIME")]
        since: Option<Timestamp>,
        /// The latest time
        #[arg(long, value_name = "TIME")]
        until: Option<Timestamp>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Print events as they come, and forward them if asked
    Tail(Box<Tail>),
}

pub const COLUMNS: &[Column<CloudEvent>] = &[
    Column::new("EVENT", |event| cell(&event.id)),
    Column::new("TIME", |event| cell(&event.time)),
    Column::new("SOURCE", entity_name),
    Column::new("TYPE", |event| cell(&event.r#type)),
    Column::prose("DATA", |event| cell(&event.data)),
];

const LIST: Listing<CloudEvent> = Listing {
    columns: COLUMNS,
    if_empty: "There are no such events. `throughline events publish SOURCE TYPE` makes one.",
};

const FOUND: Listing<CloudEvent> = Listing {
    columns: &[
        Column::new("EVENT", |event| cell(&event.id)),
        Column::new("TIME", |event| cell(&event.time)),
        Column::new("SOURCE", entity_name),
        Column::new("TYPE", |event| cell(&event.r#type)),
        Column::prose("SUBJECT", |event| cell(&event.subject)),
    ],
    if_empty: "No event matches.",
};

/// The last part of the source's DID. The whole DID would take most of a line.
fn entity_name(event: &CloudEvent) -> String {
    let name = event.source.rsplit(':').next().unwrap_or_default();
    cell(&percent_decode_str(name).decode_utf8_lossy())
}

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        match self {
            Self::Publish { file: Some(path), .. } => publish_file(client, &path).await,
            Self::Publish { source, kind, data, subject, file: None } => {
                let mut event = json!({"source": source, "type": kind});
                if let Some(subject) = subject {
                    event["subject"] = subject.into();
                }
                if let Some(data) = data {
                    event["data"] = data;
                }
                let reply = publish(client, &event).await?;
                client.screen.done(&reply.json, &reply.ids().concat())
            }
            Self::List { source, since, until, extent } => {
                let query = HistoryQuery { source, since, until, ..HistoryQuery::default() };
                LIST.print(client.request(EepListEvents {}).params(&query), extent).await
            }
            Self::Search { source, id, kind, subject, since, until, extent } => {
                let [since, until] = [since, until].map(|time| time.map(|time| time.to_string()));
                let query = SearchQuery { source, id, r#type: kind, subject, since, until };
                FOUND.print(client.request(SearchEvents {}).params(&query), extent).await
            }
            Self::Tail(tail) => tail.execute(client).await,
        }
    }
}

async fn publish(client: &Client, events: &Value) -> Result<Received<Published>> {
    client.request(PublishEvents {}).exact_json(events).send().await
}

/// Each batch is stored whole or not at all, so a failure can say exactly how far the file got.
async fn publish_file(client: &Client, path: &Path) -> Result {
    let mut file = EventFile::open(path)?;
    let mut published = 0;
    loop {
        let lines_done = file.lines_read;
        let sent = match file.next_batch() {
            Ok(batch) if batch.is_empty() => break,
            Ok(batch) => {
                let sent = publish(client, &batch.into()).await;
                sent.map_err(|failure| file.with_line_number(failure))
            }
            Err(failure) => Err(failure),
        };
        let reply = sent.map_err(|failure| match failure.exit {
            _ if published == 0 => failure,
            Exit::Invalid => failure.with_hint(format!(
                "the first {lines_done} lines were published; mend the rest, and publish only those"
            )),
            Exit::Unavailable => client.in_doubt(failure),
            _ => Failure {
                message: format!("after the first {lines_done} lines: {}", failure.message),
                ..failure
            },
        })?;
        for id in reply.ids() {
            client.screen.done(&json!({"id": id}), id)?;
            published += 1;
        }
        client.screen.working(&format!("{published} events published"));
    }
    client.screen.note(&format!("Events published: {published}."));
    Ok(())
}

struct EventFile {
    reader: Box<dyn BufRead>,
    name: String,
    lines_read: usize,
    /// The line number of each event in the last batch.
    batch_lines: Vec<usize>,
}

impl EventFile {
    fn open(path: &Path) -> Result<Self> {
        let (reader, name): (Box<dyn BufRead>, _) = match path.to_str() {
            Some("-") => (Box::new(io::stdin().lock()), "standard input".to_owned()),
            _ => {
                let name = path.display().to_string();
                let file = File::open(path).map_err(|error| {
                    Failure::invalid(format!("cannot read {name}: {error}"), "check the path")
                })?;
                (Box::new(BufReader::new(file)), name)
            }
        };
        Ok(Self { reader, name, lines_read: 0, batch_lines: Vec::new() })
    }

    /// Returns an empty batch at the end of the file.
    fn next_batch(&mut self) -> Result<Vec<Value>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        self.batch_lines.clear();
        while batch.len() < MAX_BATCH && bytes < BATCH_BYTES {
            let mut line = String::new();
            let read = self.reader.by_ref().take(MAX_LINE_BYTES).read_line(&mut line);
            match read.map_err(|error| self.bad_line(&error.to_string()))? {
                0 => break,
                length if length as u64 == MAX_LINE_BYTES => {
                    return Err(self.bad_line("it is too long"));
                }
                length => bytes += length,
            }
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty() {
                let event = json_argument(line).map_err(|why| self.bad_line(&explain(line, &why)));
                batch.push(event?);
                self.batch_lines.push(self.lines_read + 1);
            } else if batch.is_empty() {
                bytes = 0;
            }
            self.lines_read += 1;
        }
        Ok(batch)
    }

    /// The host names a refused event by its index in the batch. This names its line in the file.
    fn with_line_number(&self, failure: Failure) -> Failure {
        let located =
            failure.batch_index.and_then(|index| Some((index, self.batch_lines.get(index)?)));
        let Some((index, line)) = located else { return failure };
        let message =
            format!("{}, line {line}: {}", self.name, event_message(&failure.message, index));
        Failure::invalid(message, "nothing was published; mend it, and try again")
    }

    fn bad_line(&self, what: &str) -> Failure {
        Failure::invalid(
            format!("{}, line {}: {what}", self.name, self.lines_read + 1),
            r#"write each event on one line, in UTF-8, as {"source": …, "type": …, "data": {…}}"#,
        )
    }
}

/// Names the likely cause of a line that is not JSON. The parser sees one line at a time, so the line
/// number in its own message is dropped.
fn explain(line: &str, problem: &str) -> String {
    if line.starts_with('[') {
        "it opens a JSON array; `jq -c '.[]'` turns one into lines".to_owned()
    } else if line.contains("}\r{") {
        "the file's lines end in a lone CR; save it with LF or CRLF".to_owned()
    } else {
        problem.replace(" at line 1 column ", " at column ")
    }
}
