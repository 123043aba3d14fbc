//! `throughline run`: the production runtime on a database in memory.

mod environment;
pub(super) mod progress;
mod prompt;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use throughline_engine::plan::VariableType;
use throughline_engine::run::{self as engine, Input, RunOptions};
use throughline_events::{Feed, Tail, terminal_event};
use throughline_json::{Object, Value, json};
use throughline_protocol::{ErrorCode, EventType, RunId, RunStatus, Subject};
use throughline_runtime::executors::script::Scripts;
use throughline_runtime::{NewRun, Runtime};
use throughline_store::Tenant;

use self::prompt::{Prompt, stdin_lines};
use super::terminal::{printable, say_json, say_on_stderr};
use super::{EgressFlag, validate};
use crate::database::Database;
use crate::host::{DEFAULT_TENANT, open_world};
use crate::resources::{OpenFiles, budget};

/// The name under which the person at the terminal acts.
const OPERATOR: &str = "terminal";

#[derive(clap::Args)]
pub struct Run {
    /// A workflow in YAML or JSON
    file: PathBuf,
    /// An input; JSON if the workflow declares any type but string, or as NAME:=JSON; repeatable
    #[arg(long = "input", value_name = "NAME=VALUE")]
    inputs: Vec<String>,
    /// Print {runId, status, outputs, error} on one line, and no progress
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    chain: validate::ChainFlags,
    #[command(flatten)]
    egress: EgressFlag,
}

impl Run {
    pub async fn execute(self) -> Result<ExitCode> {
        let Some(workflow) = validate::load(&self.file, &self.chain) else {
            return Ok(ExitCode::FAILURE);
        };
        let declared = |name: &str| {
            let variable = workflow.plan.variables.iter().find(|variable| variable.name == name);
            variable.map(|variable| variable.kind)
        };
        let inputs =
            self.inputs.iter().map(|text| input(declared, text)).collect::<Result<Object>>()?;
        let world = open_world(
            &Database::Memory,
            None,
            self.egress.allow_egress,
            &"http://localhost".parse()?,
            budget(None, OpenFiles::raised()),
        )
        .await?;
        let feed = Feed::start(&world);
        let runtime = Runtime::start(&world, false, Scripts::in_own_workers()?);
        let tenant = world.store.ensure_tenant(DEFAULT_TENANT).await?;
        environment::store_settings(&world, &tenant, &workflow.plan).await?;
        runtime.workflows.register(&tenant, &workflow, String::new(), |_| None).await?;

        let id = runtime.new_run_id(&tenant);
        let tail = feed.watch_run(&tenant, id.key);
        let run = NewRun {
            id: id.clone(),
            workflow: runtime.workflows.current(&tenant, &workflow.plan.id).await?,
            owner: Subject::api_key(DEFAULT_TENANT, OPERATOR).into(),
            options: RunOptions { inputs, ..RunOptions::default() },
            scope: None,
            trace: None,
        };
        runtime.create(&tenant, run, Box::new(|_| None)).await?;
        let (status, ending) =
            Session { runtime, tenant, id: id.clone(), quiet: self.json }.drive(tail).await?;

        if self.json {
            say_json(&result(&id.to_string(), status, &ending).to_string())?;
        } else if status == RunStatus::Completed {
            say_json(&format!("{:#}", ending["outputs"]))?;
        }
        Ok(if status == RunStatus::Completed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// What `--json` prints of a run whose terminal event has the payload `ending`.
pub fn result(id: &str, status: RunStatus, ending: &Value) -> Value {
    let mut result = json!({"runId": id, "status": status});
    for key in ["outputs", "error"].into_iter().filter(|key| !ending[key].is_null()) {
        result[key] = ending[key].clone();
    }
    result
}

/// Reads one `--input`. `declared` gives the type that the workflow has for a name.
pub fn input(
    declared: impl Fn(&str) -> Option<VariableType>,
    text: &str,
) -> Result<(String, Value)> {
    let (name, value) =
        text.split_once('=').with_context(|| format!("--input {text} must read NAME=VALUE"))?;
    if let Some(name) = name.strip_suffix(':') {
        let value = throughline_json::from_str(value)
            .with_context(|| format!("input `{name}` must be JSON, since it is given with `:=`"))?;
        return Ok((name.to_owned(), value));
    }
    let value = match declared(name) {
        None | Some(VariableType::String) => value.into(),
        Some(kind) => throughline_json::from_str(value)
            .with_context(|| format!("input `{name}` must be of type {kind}, written as JSON"))?,
    };
    Ok((name.to_owned(), value))
}

struct Session {
    runtime: Arc<Runtime>,
    tenant: Tenant,
    id: RunId,
    quiet: bool,
}

impl Session {
    /// Shows the run's events and asks its questions. Returns the payload of its terminal event.
    async fn drive(&self, mut tail: Tail) -> Result<(RunStatus, Value)> {
        let (mut stdin, mut prompt) = (None, None::<Prompt>);
        // Polled first and kept between turns, so that it listens before any progress shows.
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
                        entry.events().filter(|_| !self.quiet).for_each(|event| progress::show(event.record));
                        if let Some((status, payload)) = terminal_event(&entry) {
                            return Ok((status, throughline_json::from_str(payload)?));
                        }
                        interrupts_changed |= entry.events().any(|event| concerns_an_interrupt(event.record.kind));
                    }
                    if interrupts_changed {
                        prompt = self.next_prompt(prompt).await?;
                    }
                }
                line = answer => prompt = self.answer(prompt, line).await?,
            }
        }
    }

    /// Keeps `current` while its interrupt is open, and otherwise asks the next question, if any.
    async fn next_prompt(&self, current: Option<Prompt>) -> Result<Option<Prompt>> {
        let next = |run: &engine::Run| {
            let current =
                current.filter(|prompt| run.open_interrupts().any(|(_, open)| prompt.is_for(open)));
            let first =
                || run.open_interrupts().next().map(|(node_id, open)| Prompt::ask(node_id, open));
            current.or_else(first)
        };
        self.runtime.read_by_id(&self.tenant, &self.id, next).await?.context("the run is gone")
    }

    async fn answer(&self, prompt: Option<Prompt>, line: Option<String>) -> Result<Option<Prompt>> {
        let Some((mut prompt, line)) = prompt.zip(line) else {
            self.cancel("the run needs an answer, and standard input has ended").await?;
            return self.next_prompt(None).await;
        };
        let fault = match prompt.take_line(&line) {
            Ok(None) => return Ok(Some(prompt)),
            Ok(Some(resolution)) => {
                let refusal = self.submit(Input::Resolve(resolution)).await?;
                refusal.map(|refusal| prompt.reword(&refusal))
            }
            Err(fault) => Some(fault),
        };
        print_refusal(fault);
        self.next_prompt(None).await
    }

    /// A run that is already winding down cannot be hurried, so it is left as it is.
    async fn cancel(&self, reason: &str) -> Result<()> {
        let winding =
            self.runtime.read_by_id(&self.tenant, &self.id, engine::Run::is_winding_down).await?;
        ensure!(!winding.context("the run is gone")?, "{reason}, before the run had wound down");
        let cancel = Input::Cancel { reason: Some(reason.to_owned()), by: OPERATOR.to_owned() };
        self.submit(cancel).await.map(print_refusal)
    }

    /// Returns the message of a refusal, after which the run goes on.
    async fn submit(&self, input: Input) -> Result<Option<String>> {
        match self.runtime.submit(&self.tenant, &self.id, input, Box::new(|_| None)).await {
            Err(error) if error.code.status() >= 500 => Err(error.into()),
            Err(error) if error.code != ErrorCode::RunTerminal => Ok(Some(error.message)),
            _ => Ok(None),
        }
    }
}

fn print_refusal(fault: Option<String>) {
    if let Some(fault) = fault {
        say_on_stderr(format_args!("  {}", printable(&fault)));
    }
}

fn concerns_an_interrupt(kind: &str) -> bool {
    matches!(
        EventType::parse(kind),
        Some(EventType::InterruptRequested | EventType::InterruptResolved)
    )
}
