//! Following a run to its end, reconnecting as often as the stream breaks.

use throughline_json::{self as json, Value};
use throughline_protocol::api::runs::{StreamQuery, StreamRunEvents, WireRunEvent};
use throughline_protocol::{EventType, RunStatus};

use super::runs::Run;
use super::stream::{Stream, wait_to_reconnect};
use super::{Client, Exit, Failure, Result, Screen};
use crate::cli::run::{progress, run_result};

/// Prints what `throughline run` prints, and fails unless the run completed.
pub async fn follow(client: &Client, run: &Run) -> Result {
    let query = StreamQuery { stream_mode: Some("debug".to_owned()), ..StreamQuery::default() };
    let request = client.request(StreamRunEvents { run: run.in_url() }).params(&query);
    let (mut cursor, mut retry_for) = (None, client.retry_for);
    let (mut active_steps, mut has_compensated) = (ActiveSteps::default(), false);
    loop {
        let mut stream = Stream::open(request.clone().retry_for(retry_for), cursor).await?;
        active_steps.show(&client.screen);
        while let Some(batch) = stream.next::<WireRunEvent>().await? {
            for event in batch {
                cursor = Some(event.sequence);
                let Some(kind) = EventType::parse(&event.kind) else { continue };
                let step = event.node_id.as_deref().unwrap_or_default();
                print_progress(&client.screen, run, kind, step, &event.payload);
                has_compensated |= kind == EventType::CompensationStarted;
                if let Some(status) = kind.terminal_status() {
                    return print_result(&client.screen, status, &event, has_compensated);
                }
                active_steps.update(kind, step);
            }
            active_steps.show(&client.screen);
        }
        retry_for = wait_to_reconnect(client).await;
    }
}

fn print_progress(screen: &Screen, run: &Run, kind: EventType, step: &str, payload: &Value) {
    let line = match kind {
        EventType::InterruptRequested => Some(format!(
            "  {step} waits for an answer; see `throughline approvals show {run} --step {step}`"
        )),
        EventType::RunPaused => {
            Some(format!("The run is paused until `throughline runs resume {run}`"))
        }
        _ => progress::describe(kind, step, payload),
    };
    if let Some(line) = line {
        screen.note(&line);
    }
}

fn print_result(
    screen: &Screen,
    status: RunStatus,
    terminal: &WireRunEvent,
    has_compensated: bool,
) -> Result {
    let run = &terminal.run_id;
    let result = run_result(run, status, &terminal.payload);
    if screen.json {
        screen.document(&json::to_value(&result))?;
    } else if status == RunStatus::Completed {
        screen.document(&result.outputs.unwrap_or_default())?;
    }
    let (what, hint) = match status {
        RunStatus::Completed => return Ok(()),
        // A run that has undone any step cannot be retried.
        RunStatus::Failed if has_compensated => {
            ("failed", format!("`throughline runs show {run}` shows which steps were undone"))
        }
        RunStatus::Failed => {
            ("failed", format!("`throughline runs retry {run}` goes on from there"))
        }
        _ => ("was cancelled", format!("`throughline runs log {run}` shows by whom")),
    };
    Err(Failure::new(Exit::Failed, format!("the run {what}"), hint))
}

/// The steps that have started and not ended, for the spinner.
#[derive(Default)]
struct ActiveSteps(Vec<String>);

impl ActiveSteps {
    fn update(&mut self, kind: EventType, step: &str) {
        use EventType::{NodeCancelled, NodeCompleted, NodeFailed, NodeStarted};
        if matches!(kind, NodeStarted | NodeCompleted | NodeFailed | NodeCancelled) {
            self.0.retain(|known| known != step);
            self.0.extend((kind == NodeStarted).then(|| step.to_owned()));
        }
    }

    fn show(&self, screen: &Screen) {
        screen.working(&if self.0.is_empty() { "Waiting".to_owned() } else { self.0.join(", ") });
    }
}
