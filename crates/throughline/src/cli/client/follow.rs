//! Following a run to its end, through any number of broken connections.

use http::Method;
use throughline_json::Value;
use throughline_protocol::{EventType, RunStatus};

use super::connection::Client;
use super::failure::{Exit, Failure, Result};
use super::runs::Run;
use super::screen::Screen;
use super::stream::{Stream, after_a_break};
use super::text;
use crate::cli::run::{progress, result};

/// Prints what `throughline run` prints, and fails unless the run completed.
pub async fn follow(client: &Client, run: &Run) -> Result {
    let events = run.request(Method::GET, "/events").query("streamMode", Some("debug"));
    let (mut cursor, mut retry_for) = (None, client.retry_for);
    let mut active_steps = ActiveSteps::default();
    loop {
        let mut stream = Stream::open(client, &events.clone().after(cursor), retry_for).await?;
        active_steps.show(&client.screen);
        while let Some(batch) = stream.next().await? {
            for event in &batch {
                cursor = event["sequence"].as_u64().or(cursor);
                print_progress(&client.screen, run, event);
                if let Some(status) = ending(event) {
                    return print_result(&client.screen, run, status, &event["payload"]);
                }
                active_steps.take(event);
            }
            active_steps.show(&client.screen);
        }
        retry_for = after_a_break(client).await;
    }
}

fn kind(event: &Value) -> Option<EventType> {
    EventType::parse(text(&event["type"]))
}

fn print_progress(screen: &Screen, run: &Run, event: &Value) {
    let step = text(&event["nodeId"]);
    let line = match kind(event) {
        Some(EventType::InterruptRequested) => Some(format!(
            "  {step} waits for an answer; see `throughline approvals show {run} --step {step}`"
        )),
        Some(EventType::RunPaused) => {
            Some(format!("The run is paused until `throughline runs resume {run}`"))
        }
        _ => progress::describe(text(&event["type"]), step, &event["payload"]),
    };
    if let Some(line) = line {
        screen.note(&line);
    }
}

fn ending(event: &Value) -> Option<RunStatus> {
    match kind(event)? {
        EventType::RunCompleted => Some(RunStatus::Completed),
        EventType::RunFailed => Some(RunStatus::Failed),
        EventType::RunCancelled => Some(RunStatus::Cancelled),
        _ => None,
    }
}

fn print_result(screen: &Screen, run: &Run, status: RunStatus, ending: &Value) -> Result {
    if screen.json {
        screen.document(&result(&run.to_string(), status, ending))?;
    } else if status == RunStatus::Completed {
        screen.document(&ending["outputs"])?;
    }
    let (what, next) = match status {
        RunStatus::Completed => return Ok(()),
        RunStatus::Failed => {
            ("failed", format!("`throughline runs retry {run}` goes on from there"))
        }
        _ => ("was cancelled", format!("`throughline runs log {run}` shows by whom")),
    };
    Err(Failure::new(Exit::Failed, format!("the run {what}"), next))
}

/// The steps that have started and not settled, for the spinner.
#[derive(Default)]
struct ActiveSteps(Vec<String>);

impl ActiveSteps {
    fn take(&mut self, event: &Value) {
        use EventType::{NodeCancelled, NodeCompleted, NodeFailed, NodeStarted};
        let step = text(&event["nodeId"]);
        if let Some(kind @ (NodeStarted | NodeCompleted | NodeFailed | NodeCancelled)) = kind(event)
        {
            self.0.retain(|known| known != step);
            self.0.extend((kind == NodeStarted).then(|| step.to_owned()));
        }
    }

    fn show(&self, screen: &Screen) {
        screen.working(&if self.0.is_empty() { "Waiting".to_owned() } else { self.0.join(", ") });
    }
}
