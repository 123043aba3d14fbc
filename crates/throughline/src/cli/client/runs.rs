//! `throughline runs`

use std::borrow::Cow;
use std::fmt;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use throughline_engine::plan::VariableType;
use throughline_json::{Object, Value};
use throughline_protocol::api::Route;
use throughline_protocol::api::forks::*;
use throughline_protocol::api::runs::*;
use throughline_protocol::api::workflows::GetWorkflowRevision;
use throughline_protocol::{BoundId, DrainPolicy, RunId, RunStatus};

use super::follow::follow;
use super::{
    Client, Column, Exit, Extent, Failure, Listing, Received, Request, Result, Table, cell,
};
use crate::cli::run::parse_inputs;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List runs, newest first
    List {
        /// Only this workflow's
        #[arg(long)]
        workflow: Option<String>,
        /// Only those with this status
        #[arg(long, value_parser = PossibleValuesParser::new(RunStatus::NAMES))]
        status: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Start a run and print its id
    Start {
        workflow: String,
        /// An input; JSON if the workflow declares any type but string, or as NAME:=JSON; repeatable
        #[arg(long = "input", value_name = "NAME=VALUE")]
        inputs: Vec<String>,
        /// A tag; repeatable
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
        #[command(flatten)]
        follow_flag: FollowFlag,
    },
    /// Show a run's progress until it ends, and print its outputs
    Follow { run: Run },
    /// Show a run's status, error and steps
    Show { run: Run },
    /// Print a run's events so far
    Log { run: Run },
    /// Cancel a run
    Cancel {
        run: Run,
        /// Why, for the run's log
        #[arg(long)]
        reason: Option<String>,
    },
    /// Pause a run once its calls in flight have finished
    Pause {
        run: Run,
        /// Abort those calls; they are sent again on resume
        #[arg(long)]
        now: bool,
    },
    /// Go on with a paused run
    Resume { run: Run },
    /// Go on with a failed run from the step that failed, in a new run
    Retry {
        run: Run,
        #[command(flatten)]
        follow_flag: FollowFlag,
    },
    /// Make a new run from another's log
    Fork {
        run: Run,
        /// A replay has no effects; a branch makes its calls again
        #[arg(long, default_value = "replay", value_parser = fork_mode())]
        mode: ForkMode,
        /// The first event that is not copied, as `runs log` numbers them
        #[arg(long, value_name = "SEQ", required_if_eq("mode", "branch"))]
        from: Option<u64>,
        #[command(flatten)]
        follow_flag: FollowFlag,
    },
    /// Show where two runs part; exits 1 if they do
    Diff { run: Run, against: Run },
}

#[derive(clap::Args)]
pub struct FollowFlag {
    /// Show the run's progress until it ends, and print its outputs in place of its id
    #[arg(long, short)]
    follow: bool,
}

/// A run's id, as the host prints it or as a URL has it.
#[derive(Clone)]
pub struct Run(String);

impl std::str::FromStr for Run {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = BoundId::parse(text.trim()).or_else(|_| BoundId::parse_segment(text.trim()));
        id.map(|id| Self(id.to_string()))
            .map_err(|_| "a run's id reads default/run_…; `throughline runs list` shows them")
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Run {
    /// The id as a route's path takes it.
    pub fn in_url(&self) -> String {
        self.0.replace('/', "~2F")
    }
}

fn fork_mode() -> impl TypedValueParser<Value = ForkMode> {
    let names = PossibleValuesParser::new(ForkMode::NAMES);
    names.try_map(|name| ForkMode::parse(&name).ok_or("there is no such mode"))
}

const RUNS: Listing<RunSnapshot> = Listing {
    columns: &[
        Column::new("RUN", |run| cell(&run.run_id)),
        Column::new("WORKFLOW", |run| cell(&run.workflow_id)),
        Column::status("STATUS", |run| cell(&run.status)),
        Column::new("STARTED", |run| cell(&run.started_at)),
        Column::prose("ERROR", |run| cell(&run.error.as_ref().map(|error| &error.message))),
    ],
    if_empty: "There are no such runs. `throughline runs start WORKFLOW` starts one.",
};

const RUN_FIELDS: &[Column<RunSnapshot>] = &[
    Column::new("Run", |run| cell(&run.run_id)),
    Column::new("Workflow", |run| cell(&run.workflow_id)),
    Column::status("Status", |run| cell(&run.status)),
    Column::new("Error", |run| cell(&run.error.as_ref().map(|error| &error.message))),
    Column::new("Details", |run| cell(&run.error.as_ref().map(|error| &error.details))),
    Column::new("Waits at", |run| cell(&run.current_node_id)),
    Column::new("Parent", |run| cell(&run.parent_run_id)),
    Column::new("Started by", |run| {
        cell(&run.owner.as_ref().map(|owner| &owner.subject.subject_id))
    }),
    Column::new("Started", |run| cell(&run.started_at)),
    Column::new("Ended", |run| cell(&run.completed_at)),
    Column::new("Tags", |run| cell(&run.tags)),
    Column::new("Inputs", |run| cell(&run.inputs)),
];

const STEP_COLUMNS: &[Column<(Cow<str>, NodeSummary)>] = &[
    Column::new("STEP", |(id, _)| cell(id)),
    Column::status("STATUS", |(_, step)| cell(&step.status)),
    Column::new("ATTEMPTS", |(_, step)| cell(&step.attempts)),
];

const EVENT_COLUMNS: &[Column<WireRunEvent>] = &[
    Column::new("SEQ", |event| cell(&event.sequence)),
    Column::new("TIME", |event| cell(&event.timestamp)),
    Column::new("TYPE", |event| cell(&event.kind)),
    Column::new("STEP", |event| cell(&event.node_id)),
    Column::prose("PAYLOAD", |event| cell(&event.payload)),
];

const EVENT_DIFF_COLUMNS: &[Column<EventDiff>] = &[
    Column::new("SEQ", |diff| cell(&diff.seq)),
    Column::new("CHANGE", |diff| cell(&diff.op)),
    Column::new("FIRST", |diff| cell(&diff.a_event.as_ref().map(|event| &event.kind))),
    Column::new("STEP", |diff| cell(&diff.a_event.as_ref().map(|event| &event.node_id))),
    Column::new("SECOND", |diff| cell(&diff.b_event.as_ref().map(|event| &event.kind))),
    Column::new("STEP", |diff| cell(&diff.b_event.as_ref().map(|event| &event.node_id))),
];

const STATE_DIFF_COLUMNS: &[Column<(ComparedMember, ValueDiff)>] = &[
    Column::new("STATE", |(member, _)| cell(member)),
    Column::new("FIRST", |(_, diff)| cell(&diff.a)),
    Column::new("SECOND", |(_, diff)| cell(&diff.b)),
];

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        match self {
            Self::List { workflow, status, extent } => {
                let query = RunQuery { workflow_id: workflow, status };
                RUNS.print(client.request(ListRuns {}).params(&query), extent).await
            }
            Self::Start { workflow, inputs, tags, follow_flag } => {
                let run = NewRun {
                    workflow_id: Some(workflow.clone()),
                    inputs: Some(typed_inputs(client, &workflow, &inputs).await?),
                    tags: Some(tags).filter(|tags| !tags.is_empty()),
                    ..NewRun::default()
                };
                let created =
                    client.request(CreateRun {}).about("workflows").json(&run).send().await;
                let created = created.map_err(|failure| match failure.exit {
                    Exit::Invalid => failure.with_hint(inputs_hint(&workflow)),
                    _ => failure,
                })?;
                report_new_run(client, &created.json, &created.run_id, follow_flag).await
            }
            Self::Follow { run } => follow(client, &run).await,
            Self::Show { run } => show(client, &run).await,
            Self::Log { run } => {
                let query = PollQuery { after_sequence: None, timeout: Some("1".to_owned()) };
                let request = client.request(PollRunEvents { run: run.in_url() }).params(&query);
                let events = request.send().await?.list("events")?;
                Table::new(&client.screen, EVENT_COLUMNS).print(&events)
            }
            Self::Cancel { run, reason } => {
                let body = CancelRequest { reason };
                change_status(client.request(CancelRun { run: run.in_url() }).json(&body)).await
            }
            Self::Pause { run, now } => {
                let drain_policy = now.then_some(DrainPolicy::Immediate);
                let body = PauseRequest { reason: None, drain_policy };
                change_status(client.request(PauseRun { run: run.in_url() }).json(&body)).await
            }
            Self::Resume { run } => {
                change_status(client.request(ResumeRun { run: run.in_url() })).await
            }
            Self::Retry { run, follow_flag } => {
                let fork = client.request(RetryRun { run: run.in_url() }).send().await?;
                report_new_run(client, &fork.json, &fork.run_id, follow_flag).await
            }
            Self::Fork { run, mode, from, follow_flag } => {
                let body = ForkRequest { mode, from_seq: from, run_options_overlay: None };
                let fork = client.request(ForkRun { run: run.in_url() }).json(&body).send().await?;
                report_new_run(client, &fork.json, &fork.run_id, follow_flag).await
            }
            Self::Diff { run, against } => diff(client, &run, &against).await,
        }
    }
}

/// Gives each input the type that the workflow declares. For a key that may not read the workflow,
/// an input is text unless it is given with `:=`.
async fn typed_inputs(client: &Client, workflow: &str, inputs: &[String]) -> Result<Object> {
    if inputs.is_empty() {
        return Ok(Object::new());
    }
    let request = client.request(GetWorkflowRevision { workflow: workflow.to_owned() });
    let revision = match request.about("workflows").send().await {
        Err(failure) if failure.exit == Exit::Denied => None,
        other => Some(other?),
    };
    let declared =
        |name: &str| VariableType::of_definition(revision.as_ref()?.definition.variable(name)?);
    let (mut values, files) = parse_inputs(declared, inputs)
        .map_err(|error| Failure::invalid(format!("{error:#}"), inputs_hint(workflow)))?;
    for (name, file) in files {
        values.insert(name, super::files::upload(client, file).await?.json);
    }
    Ok(values)
}

fn inputs_hint(workflow: &str) -> String {
    format!("`throughline workflows show {workflow}` lists what --input NAME=VALUE can give")
}

/// Prints a new run's id, or with `--follow` its progress and outputs.
async fn report_new_run(client: &Client, reply: &Value, id: &RunId, flag: FollowFlag) -> Result {
    if !flag.follow {
        return client.screen.done(reply, &id.to_string());
    }
    client.screen.note(&format!("Started {id}. It goes on if you stop following."));
    follow(client, &Run(id.to_string())).await.map_err(|mut failure| {
        if failure.exit != Exit::Failed {
            failure.message =
                format!("{id} has started, but cannot be followed: {}", failure.message);
        }
        failure
    })
}

async fn change_status(request: Request<'_, impl Route<Reply = StatusChange>>) -> Result {
    let (screen, reply) = (&request.client.screen, request.send().await?);
    screen.done(&reply.json, &format!("{} is {}.", reply.run_id, reply.status))
}

async fn show(client: &Client, run: &Run) -> Result {
    let snapshot = client.request(GetRun { run: run.in_url() }).send().await?;
    client.screen.fields(&snapshot, RUN_FIELDS)?;
    if client.screen.json {
        return Ok(());
    }
    client.screen.print("")?;
    Table::new(&client.screen, STEP_COLUMNS).print_text(&snapshot.node_states)
}

async fn diff(client: &Client, run: &Run, against: &Run) -> Result {
    let query = DiffQuery { against: Some(against.to_string()) };
    let request = client.request(DiffRuns { run: run.in_url() }).params(&query);
    let (screen, Received { value: diff, json }) = (&client.screen, request.send().await?);
    if diff.truncated {
        screen.warn("a run is still live, so only its events so far were compared");
    }
    if diff.diverged_at_seq.is_none() && diff.state_diff.is_empty() {
        return screen.done(&json, "The runs do not differ.");
    }
    if screen.json {
        screen.document(&json)?;
    } else {
        Table::new(screen, EVENT_DIFF_COLUMNS).print_text(&diff.event_diffs)?;
        screen.print("")?;
        Table::new(screen, STATE_DIFF_COLUMNS).print_text(&Vec::from_iter(diff.state_diff))?;
    }
    let from =
        diff.diverged_at_seq.map_or("in their state".to_owned(), |seq| format!("from event {seq}"));
    let hint = "--json gives both sides of each event in full";
    Err(Failure::new(Exit::Failed, format!("the runs differ {from}"), hint))
}
