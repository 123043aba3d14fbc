//! `throughline events`

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use http::Method;
use throughline_events::publish::MAX_BATCH;
use throughline_json::{Value, json};

use super::connection::{Client, Request};
use super::failure::{Exit, Failure, Result};
use super::listing::Extent;
use super::old_listing::Listing;
use super::old_table::Column;
use super::tail::Tail;
use super::{given, items, json_argument, text};

/// A batch closes past this size, so that with one more line it still fits a request.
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
    /// Print events as they come, and forward them if asked
    Tail(Box<Tail>),
}

pub const COLUMNS: &[Column] = &[
    ("EVENT", "/id"),
    ("TIME", "/time"),
    ("SOURCE", "/entity"),
    ("TYPE", "/type"),
    ("DATA", "/data"),
];

const LIST: Listing = Listing {
    member: "events",
    cursor: "since",
    columns: COLUMNS,
    if_empty: "There are no such events. `throughline events publish SOURCE TYPE` makes one.",
};

pub fn history(source: Option<&str>) -> Request {
    Request::new(Method::GET, "events", &["eep", "events"]).query("source", source)
}

/// Adds the entity's name for a table, where its DID would take most of the line.
pub fn name_entity(client: &Client, event: &mut Value) {
    if !client.screen.json && event.is_object() {
        let name = text(&event["source"]).rsplit(':').next().unwrap_or_default();
        event["entity"] = percent_encoding::percent_decode_str(name).decode_utf8_lossy().into();
    }
}

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        match self {
            Self::Publish { file: Some(path), .. } => publish_file(client, &path).await,
            Self::Publish { source, kind, data, subject, file: None } => {
                let mut event = given(json!({"source": source, "type": kind, "subject": subject}));
                if let Some(data) = data {
                    event["data"] = data;
                }
                let reply = client.send(publication(&event)).await?;
                client.screen.done(&reply, text(&reply["id"]))
            }
            Self::List { source, since, until, extent } => {
                let request =
                    history(source.as_deref()).query("since", since).query("until", until);
                let prepare = |page: &mut Value| {
                    let events = page["events"].as_array_mut().into_iter().flatten();
                    events.for_each(|event| name_entity(client, event));
                };
                LIST.print_with(client, request, extent, prepare).await
            }
            Self::Tail(tail) => tail.execute(client).await,
        }
    }
}

fn publication(body: &Value) -> Request {
    Request::new(Method::POST, "events", &["api", "events"]).json(body)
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
                client.send(publication(&batch.into())).await.map_err(|it| file.locate(it))
            }
            Err(failure) => Err(failure),
        };
        let reply = sent.map_err(|failure| match failure.exit {
            Exit::Invalid if published > 0 => failure.with_hint(format!(
                "the first {lines_done} lines were published; mend the rest, and publish only those"
            )),
            Exit::Unavailable if published > 0 => client.in_doubt(failure),
            _ if published > 0 => Failure {
                message: format!("after the first {lines_done} lines: {}", failure.message),
                ..failure
            },
            _ => failure,
        })?;
        for id in items(&reply["ids"]) {
            client.screen.done(&json!({"id": id}), text(id))?;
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
    /// The line of each event in the last batch.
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

    /// Empty at the end of the file.
    fn next_batch(&mut self) -> Result<Vec<Value>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        self.batch_lines.clear();
        while batch.len() < MAX_BATCH && bytes < BATCH_BYTES {
            let mut line = String::new();
            let read = self.reader.by_ref().take(MAX_LINE_BYTES).read_line(&mut line);
            match read.map_err(|error| self.fault(&error.to_string()))? {
                0 => break,
                length if length as u64 == MAX_LINE_BYTES => {
                    return Err(self.fault("it is too long"));
                }
                length => bytes += length,
            }
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty() {
                batch
                    .push(json_argument(line).map_err(|fault| self.fault(&explain(line, &fault)))?);
                self.batch_lines.push(self.lines_read + 1);
            } else if batch.is_empty() {
                bytes = 0;
            }
            self.lines_read += 1;
        }
        Ok(batch)
    }

    /// The host names a refused event by its place in the batch, and knows of no earlier batch.
    fn locate(&self, failure: Failure) -> Failure {
        let located = || {
            let (index, fault) = failure.message.strip_prefix("event ")?.split_once(": ")?;
            let line = self.batch_lines.get(index.parse::<usize>().ok()?)?;
            let fault = fault.trim_end_matches("; nothing was published");
            Some(format!("{}, line {line}: {fault}", self.name))
        };
        match located() {
            Some(message) => {
                Failure::invalid(message, "nothing was published; mend it, and try again")
            }
            None => failure,
        }
    }

    fn fault(&self, what: &str) -> Failure {
        Failure::invalid(
            format!("{}, line {}: {what}", self.name, self.lines_read + 1),
            r#"write each event on one line, in UTF-8, as {"source": …, "type": …, "data": {…}}"#,
        )
    }
}

/// The parser sees one line at a time, so its own count of lines would mislead.
fn explain(line: &str, fault: &str) -> String {
    if line.starts_with('[') {
        "it opens a JSON array; `jq -c '.[]'` turns one into lines".to_owned()
    } else if line.contains("}\r{") {
        "the file's lines end in a lone CR; save it with LF or CRLF".to_owned()
    } else {
        fault.replace(" at line 1 column ", " at column ")
    }
}
