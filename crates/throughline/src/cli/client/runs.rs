//! `throughline runs`

use std::fmt;

use clap::builder::PossibleValuesParser;
use http::Method;
use throughline_engine::plan::VariableType;
use throughline_json::{Object, Value, json};
use throughline_protocol::{BoundId, RunStatus};

use super::connection::{Client, Request};
use super::failure::{Exit, Failure, Result};
use super::follow::follow;
use super::listing::Extent;
use super::old_listing::Listing;
use super::old_table::Table;
use super::{given, items, text, workflows};
use crate::cli::run::input;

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
        #[arg(long, default_value = "replay", value_parser = ["replay", "branch"])]
        mode: String,
        /// The first event that is not copied, as `runs log` numbers them
        #[arg(long, value_name = "SEQ", required_if_eq("mode", "branch"))]
        from: Option<u32>,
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
pub struct Run(BoundId);

impl std::str::FromStr for Run {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = BoundId::parse(text.trim()).or_else(|_| BoundId::parse_segment(text.trim()));
        id.map(Self)
            .map_err(|_| "a run's id reads default/run_…; `throughline runs list` shows them")
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.0.tenant, self.0.local)
    }
}

impl Run {
    pub fn segment(&self) -> String {
        format!("{}~2F{}", self.0.tenant, self.0.local)
    }

    /// `rest` is what follows the id in the route, such as `:pause` or `/events/poll`.
    pub fn request(&self, method: Method, rest: &str) -> Request {
        let path = format!("runs/{}{rest}", self.segment());
        Request::new(method, "runs", &Vec::from_iter(path.split('/')))
    }
}

const LIST: Listing = Listing {
    member: "runs",
    cursor: "cursor",
    columns: &[
        ("RUN", "/runId"),
        ("WORKFLOW", "/workflowId"),
        ("STATUS", "/status"),
        ("STARTED", "/startedAt"),
        ("ERROR", "/error/message"),
    ],
    if_empty: "There are no such runs. `throughline runs start WORKFLOW` starts one.",
};

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        match self {
            Self::List { workflow, status, extent } => {
                let all = Request::new(Method::GET, "runs", &["runs"]);
                let wanted = all.query("workflowId", workflow).query("status", status);
                LIST.print(client, wanted, extent).await
            }
            Self::Start { workflow, inputs, tags, follow_flag } => {
                let inputs = typed_inputs(client, &workflow, &inputs).await?;
                let body = given(json!({"workflowId": workflow, "inputs": inputs, "tags": tags}));
                let request = Request::new(Method::POST, "workflows", &["runs"]).json(&body);
                create(client, request, follow_flag).await.map_err(|failure| match failure.exit {
                    Exit::Invalid => failure.with_hint(inputs_hint(&workflow)),
                    _ => failure,
                })
            }
            Self::Follow { run } => follow(client, &run).await,
            Self::Show { run } => show(client, &run).await,
            Self::Log { run } => {
                let poll = run.request(Method::GET, "/events/poll").query("timeout", Some(1));
                let columns = [
                    ("SEQ", "/sequence"),
                    ("TIME", "/timestamp"),
                    ("TYPE", "/type"),
                    ("STEP", "/nodeId"),
                    ("PAYLOAD", "/payload"),
                ];
                Table::new(&client.screen, &columns)
                    .print(items(&client.send(poll).await?["events"]))
            }
            Self::Cancel { run, reason } => {
                control(client, &run, "/cancel", json!({"reason": reason})).await
            }
            Self::Pause { run, now } => {
                let body = json!({"drainPolicy": now.then_some("immediate")});
                control(client, &run, ":pause", body).await
            }
            Self::Resume { run } => control(client, &run, ":resume", json!({})).await,
            Self::Retry { run, follow_flag } => {
                let path = ["api", "runs", &run.segment(), "retry"];
                create(client, Request::new(Method::POST, "runs", &path), follow_flag).await
            }
            Self::Fork { run, mode, from, follow_flag } => {
                let body = given(json!({"mode": mode, "fromSeq": from}));
                create(client, run.request(Method::POST, ":fork").json(&body), follow_flag).await
            }
            Self::Diff { run, against } => diff(client, &run, &against).await,
        }
    }
}

/// For a key that may not read the workflow, an input is text unless it is given with `:=`.
async fn typed_inputs(client: &Client, workflow: &str, inputs: &[String]) -> Result<Object> {
    if inputs.is_empty() {
        return Ok(Object::new());
    }
    let registered = match client.send(workflows::request(Method::GET, workflow)).await {
        Err(failure) if failure.exit == Exit::Denied => Value::Null,
        other => other?,
    };
    let declared = |name: &str| {
        let variables = items(&registered["definition"]["variables"]);
        let variable = variables.iter().find(|variable| variable["name"] == name)?;
        VariableType::parse(text(&variable["type"]))
    };
    let typed = inputs.iter().map(|text| input(declared, text)).collect::<Result<_, _>>();
    typed.map_err(|error| Failure::invalid(format!("{error:#}"), inputs_hint(workflow)))
}

fn inputs_hint(workflow: &str) -> String {
    format!("`throughline workflows show {workflow}` lists what --input NAME=VALUE can give")
}

async fn create(client: &Client, request: Request, follow_flag: FollowFlag) -> Result {
    let reply = client.send(request).await?;
    let id = text(&reply["runId"]);
    let run: Run = id.parse().map_err(|_| Failure::foreign("the reply names no run"))?;
    if !follow_flag.follow {
        return client.screen.done(&reply, id);
    }
    client.screen.note(&format!("Started {run}. It goes on if you stop following."));
    follow(client, &run).await.map_err(|mut failure| {
        if failure.exit != Exit::Failed {
            failure.message =
                format!("{run} has started, but cannot be followed: {}", failure.message);
        }
        failure
    })
}

async fn control(client: &Client, run: &Run, route: &str, body: Value) -> Result {
    let reply = client.send(run.request(Method::POST, route).json(&given(body))).await?;
    client.screen.done(&reply, &format!("{run} is {}.", text(&reply["status"])))
}

async fn show(client: &Client, run: &Run) -> Result {
    let (screen, snapshot) = (&client.screen, client.send(run.request(Method::GET, "")).await?);
    let fields = [
        ("Run", "/runId"),
        ("Workflow", "/workflowId"),
        ("Status", "/status"),
        ("Error", "/error/message"),
        ("Details", "/error/details"),
        ("Waits at", "/currentNodeId"),
        ("Parent", "/parentRunId"),
        ("Started by", "/owner/subject/subjectId"),
        ("Started", "/startedAt"),
        ("Ended", "/completedAt"),
        ("Tags", "/tags"),
        ("Inputs", "/inputs"),
    ];
    screen.record(&snapshot, &fields)?;
    if screen.json {
        return Ok(());
    }
    let columns = [("STEP", "/0"), ("STATUS", "/1/status"), ("ATTEMPTS", "/1/attempts")];
    screen.print("")?;
    Table::new(screen, &columns).print(&pairs(&snapshot["nodeStates"]))
}

/// An object's members, each as `[name, value]`.
fn pairs(object: &Value) -> Vec<Value> {
    object.as_object().into_iter().flatten().map(|pair| json!(pair)).collect()
}

async fn diff(client: &Client, run: &Run, against: &Run) -> Result {
    let request = run.request(Method::GET, ":diff").query("against", Some(against));
    let (screen, diff) = (&client.screen, client.send(request).await?);
    if diff["truncated"] == true {
        screen.warn("a run is still live, so only its events so far were compared");
    }
    let (parted_at, states) = (diff["divergedAtSeq"].as_u64(), pairs(&diff["stateDiff"]));
    if parted_at.is_none() && states.is_empty() {
        return screen.done(&diff, "The runs do not differ.");
    }
    if screen.json {
        screen.document(&diff)?;
    } else {
        let columns = [
            ("SEQ", "/seq"),
            ("CHANGE", "/op"),
            ("FIRST", "/aEvent/type"),
            ("STEP", "/aEvent/nodeId"),
            ("SECOND", "/bEvent/type"),
            ("STEP", "/bEvent/nodeId"),
        ];
        Table::new(screen, &columns).print(items(&diff["eventDiffs"]))?;
        screen.print("")?;
        Table::new(screen, &[("STATE", "/0"), ("FIRST", "/1/a"), ("SECOND", "/1/b")])
            .print(&states)?;
    }
    let place = parted_at.map_or("in their state".to_owned(), |seq| format!("from event {seq}"));
    let hint = "--json gives both sides of each event in full";
    Err(Failure::new(Exit::Failed, format!("the runs differ {place}"), hint))
}
