//! `throughline run`: the production service on a database in memory, answered from the terminal.

mod environment;
mod files;
pub(super) mod progress;
mod prompt;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use throughline_engine::plan::VariableType;
use throughline_engine::run as engine;
use throughline_events::terminal_event;
use throughline_json::{self as json, Object, Value};
use throughline_platform::files::Files;
use throughline_protocol::api::runs::{CancelRequest, NewRun, RunEnding, RunResult};
use throughline_protocol::{ApiError, ErrorCode, EventType, RunId, RunStatus};
use throughline_runtime::executors::script::Scripts;
use throughline_service::runs::StartHeaders;
use throughline_service::{Caller, Input, Service, Settings};

use self::prompt::{Prompt, stdin_lines};
use super::local_file::LocalFile;
use super::terminal::{printable, say_json, say_on_stderr};
use super::{EgressFlags, validate};
use crate::database::Database;
use crate::host::{DEFAULT_TENANT, system_world};
use crate::resources::{OpenFiles, budget};

/// The name under which the person at the terminal acts.
const OPERATOR: &str = "terminal";

#[derive(clap::Args)]
pub struct Run {
    /// A workflow in YAML or JSON
    file: PathBuf,
    /// An input; a path if the workflow declares a file, JSON for any other type but string, or as NAME:=JSON; repeatable
    #[arg(long = "input", value_name = "NAME=VALUE")]
    inputs: Vec<String>,
    /// Where to save the files in the run's outputs
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Print {runId, status, outputs, error} on one line, and no progress
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    chain: validate::ChainFlags,
    #[command(flatten)]
    egress: EgressFlags,
}

impl Run {
    pub async fn execute(self) -> Result<ExitCode> {
        let Some((workflow, _)) = validate::load(&self.file, &self.chain) else {
            return Ok(ExitCode::FAILURE);
        };
        let declared = |name: &str| {
            let variable = workflow.plan.variables.iter().find(|variable| variable.name == name);
            variable.map(|variable| variable.kind)
        };
        let (mut inputs, given_files) = parse_inputs(declared, &self.inputs)?;
        let (opened, url) = (Database::Memory.serve(None).await?, "http://localhost".parse()?);
        let budget = budget(None, OpenFiles::raised());
        let world = system_world(opened, self.egress.read()?, &url, budget);
        let settings = Settings { scripts: Scripts::in_own_workers()?, ..Settings::default() };
        let service = Service::start_without_triggers(world, settings);
        let caller =
            Caller::local(service.world.store.ensure_tenant(DEFAULT_TENANT).await?, OPERATOR);
        environment::store_settings(&service, &caller, &workflow.plan).await?;
        // The file was loaded above, where its problems could be shown beside their lines.
        let workflows = &service.runtime.workflows;
        workflows.register(caller.tenant(), &workflow, String::new(), |_| None).await?;

        let store = Files::new(&service.world, caller.tenant());
        for (name, file) in given_files {
            inputs.insert(name, store.put(&file.name, &file.media_type, file.read()).await?.into());
        }
        let workflow_id = Some(workflow.plan.id.clone());
        let run = NewRun { workflow_id, inputs: Some(inputs), ..NewRun::default() };
        let created =
            service.create_run(&caller, StartHeaders::default(), Input::of(&run, None)).await?;
        let session = Session { id: created.decode()?.run_id, service, caller, quiet: self.json };
        let result = session.drive().await?;

        let status = result.status;
        let outputs = result.outputs.clone().unwrap_or_default();
        files::keep(&store, &outputs, self.output_dir.as_deref()).await?;
        if self.json {
            say_json(&json::to_text(&result))?;
        } else if status == RunStatus::Completed {
            say_json(&format!("{outputs:#}"))?;
        }
        Ok(if status == RunStatus::Completed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// What `--json` prints of a run whose terminal event has this payload.
pub fn run_result(id: &RunId, status: RunStatus, payload: &Value) -> RunResult {
    let RunEnding { outputs, error, .. } = json::from_value(payload).unwrap_or_default();
    RunResult { run_id: id.clone(), status, outputs, error }
}

/// Parses each `--input`. `declared` gives the type that the workflow has for a name. Also returns
/// the files that are given by their paths, which must yet be stored.
pub fn parse_inputs(
    declared: impl Fn(&str) -> Option<VariableType>,
    inputs: &[String],
) -> Result<(Object, Vec<(String, LocalFile)>)> {
    let (mut values, mut files) = (Object::new(), Vec::new());
    for text in inputs {
        let (name, value) =
            text.split_once('=').with_context(|| format!("--input {text} must read NAME=VALUE"))?;
        let (name, rule) = match (name.strip_suffix(':'), declared(name)) {
            (Some(name), _) => (name, "JSON, since it is given with `:=`".to_owned()),
            (_, None | Some(VariableType::String)) => {
                values.insert(name, value.into());
                continue;
            }
            (_, Some(VariableType::File)) if !value.starts_with('{') => {
                let path = value.strip_prefix('@').unwrap_or(value);
                files.push((name.to_owned(), LocalFile::at(path.as_ref())?));
                continue;
            }
            (_, Some(kind)) => (name, format!("of type {kind}, written as JSON")),
        };
        let value = json::from_str(value).with_context(|| format!("input `{name}` must be {rule}"));
        values.insert(name, value?);
    }
    Ok((values, files))
}

/// A run in progress, with the person at the terminal.
struct Session {
    service: Arc<Service>,
    caller: Caller,
    id: RunId,
    quiet: bool,
}

impl Session {
    /// Shows the run's progress and asks its questions until it ends.
    async fn drive(&self) -> Result<RunResult> {
        let mut tail = self.service.feed.tail_run(self.caller.tenant(), &self.id, 0);
        let (mut stdin, mut prompt) = (None, None::<Prompt>);
        // It is polled first and outlives the loop, so Ctrl-C is caught before any progress shows.
        let mut interrupted = Box::pin(tokio::signal::ctrl_c());
        loop {
            let answer = async {
                match &prompt {
                    Some(_) => stdin.get_or_insert_with(stdin_lines).recv().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                _ = &mut interrupted => {
                    interrupted.set(tokio::signal::ctrl_c());
                    self.cancel("interrupted at the terminal").await?;
                }
                entries = tail.next() => {
                    let mut interrupts_changed = false;
                    for entry in entries? {
                        for event in entry.events() {
                            let Some(kind) = EventType::parse(event.record.kind) else { continue };
                            self.show_progress(kind, event.record.subject, event.record.payload);
                            interrupts_changed |= matches!(kind, EventType::InterruptRequested | EventType::InterruptResolved);
                        }
                        if let Some((status, payload)) = terminal_event(&entry) {
                            return Ok(run_result(&self.id, status, &json::from_str(payload)?));
                        }
                    }
                    if interrupts_changed {
                        prompt = self.next_prompt(prompt).await?;
                    }
                }
                line = answer => prompt = self.answer(prompt, line).await?,
            }
        }
    }

    fn show_progress(&self, kind: EventType, step: &str, payload: &str) {
        if !self.quiet
            && let Some(line) =
                progress::describe(kind, step, &json::from_str(payload).unwrap_or_default())
        {
            say_on_stderr(printable(&line));
        }
    }

    async fn read<T>(&self, read: impl FnOnce(&engine::Run) -> T) -> Result<T> {
        let value = self.service.runtime.read_by_id(self.caller.tenant(), &self.id, read).await?;
        value.context("the run is gone")
    }

    /// Keeps `current` while its interrupt is open, and otherwise asks the next question, if any.
    async fn next_prompt(&self, current: Option<Prompt>) -> Result<Option<Prompt>> {
        self.read(|run| {
            let is_open = |prompt: &Prompt| {
                run.open_interrupts().any(|(_, open)| open.id == prompt.interrupt_id())
            };
            let first = || run.open_interrupts().next().map(|(step, open)| Prompt::ask(step, open));
            current.filter(is_open).or_else(first)
        })
        .await
    }

    async fn answer(&self, prompt: Option<Prompt>, line: Option<String>) -> Result<Option<Prompt>> {
        let Some((mut prompt, line)) = prompt.zip(line) else {
            self.cancel("the run needs an answer, and standard input has ended").await?;
            return self.next_prompt(None).await;
        };
        let refusal = match prompt.take_line(&line) {
            Ok(None) => return Ok(Some(prompt)),
            Ok(Some(answer)) => {
                let voter = Caller::local(self.caller.tenant().clone(), &prompt.voter());
                // The answer names its interrupt, so it cannot go to a later one of the same step.
                let interrupt = self.service.get_interrupt(&voter, prompt.interrupt_id()).await?;
                let (link, input) = (interrupt.into_link(), Input::of(&answer, None));
                let reply = self.service.resolve_interrupt_by_link(link, Some(voter), input);
                refusal_of(reply.await)?.map(|refusal| prompt.reword(&refusal))
            }
            Err(invalid) => Some(invalid),
        };
        print_refusal(refusal);
        self.next_prompt(None).await
    }

    /// A run that is already winding down cannot be hurried, so the command then gives up on it.
    async fn cancel(&self, reason: &str) -> Result<()> {
        let is_winding_down = self.read(engine::Run::is_winding_down).await?;
        ensure!(!is_winding_down, "{reason}, before the run had wound down");
        let request = Input::of(&CancelRequest { reason: Some(reason.to_owned()) }, None);
        let reply = self.service.cancel_run(&self.caller, &self.id.url_form(), request).await;
        refusal_of(reply).map(print_refusal)
    }
}

/// The message of a refusal, after which the run goes on. A run that has just ended needs none.
fn refusal_of<T>(reply: Result<T, ApiError>) -> Result<Option<String>> {
    match reply {
        Err(error) if error.code.status() >= 500 => Err(error.into()),
        Err(error) if error.code != ErrorCode::RunTerminal => Ok(Some(error.message)),
        _ => Ok(None),
    }
}

fn print_refusal(message: Option<String>) {
    if let Some(message) = message {
        say_on_stderr(format_args!("  {}", printable(&message)));
    }
}
