//! `throughline workflows`

use std::path::PathBuf;

use throughline_engine::definition::reference::{Kind, Named};
use throughline_json::{self as json, Value, json};
use throughline_protocol::api::workflows::*;

use super::{Client, Column, Extent, Failure, Listing, Received, Result, Table, cell};
use crate::cli::terminal::printable;
use crate::cli::validate::{Batch, ChainFlags, report};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the workflows
    List(Extent),
    /// Check files and register them; a changed file becomes a new revision
    Put {
        /// Workflows in YAML or JSON; one with no `id` is named after its file
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        chain: ChainFlags,
    },
    /// Show a workflow's revision and inputs
    Show(Revision),
    /// Print the file that a workflow was registered from
    Source(Revision),
    /// List a workflow's triggers, and what each has refused or ignored
    Triggers { workflow: String },
    /// Start no more runs of a workflow; those under way go on
    Delete { workflow: String },
}

#[derive(clap::Args)]
pub struct Revision {
    workflow: String,
    /// An earlier revision
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
}

impl Revision {
    async fn fetch(self, client: &Client) -> Result<Received<WorkflowRevision>> {
        let query = RevisionQuery { revision: self.revision.map(|number| number.to_string()) };
        client.request(GetWorkflowRevision { workflow: self.workflow }).params(&query).send().await
    }
}

const WORKFLOWS: Listing<WorkflowHead> = Listing {
    columns: &[
        Column::new("WORKFLOW", |head| cell(&head.id)),
        Column::new("REVISION", |head| cell(&head.revision)),
        Column::new("UPDATED", |head| cell(&head.updated_at)),
    ],
    if_empty: "There are no workflows. `throughline workflows put FILE` registers one.",
};

const WORKFLOW_FIELDS: &[Column<WorkflowRevision>] = &[
    Column::new("Workflow", |workflow| cell(&workflow.id)),
    Column::new("Name", |workflow| cell(&workflow.definition.name())),
    Column::new("Description", |workflow| cell(&workflow.definition.description())),
    Column::new("Revision", |workflow| cell(&workflow.revision)),
    Column::new("Updated", |workflow| cell(&workflow.updated_at)),
];

/// The rows are parts of the user's own definition, which is passed on as it was written.
const INPUT_COLUMNS: &[Column<Value>] = &[
    Column::new("INPUT", |input| cell(&input["name"])),
    Column::new("TYPE", |input| cell(&input["type"])),
    Column::new("REQUIRED", |input| cell(&input["required"])),
    Column::new("DEFAULT", |input| cell(&input["defaultValue"])),
    Column::new("DESCRIPTION", |input| cell(&input["description"])),
];

const TRIGGER_COLUMNS: &[Column<Trigger>] = &[
    Column::new("TRIGGER", |trigger| cell(&trigger.name)),
    Column::new("TYPE", |trigger| cell(&trigger.kind)),
    Column::new("ENABLED", |trigger| cell(&trigger.enabled)),
    Column::new("NEXT", |trigger| cell(&trigger.next_at)),
    Column::new("WAITING", |trigger| cell(&trigger.waiting)),
    Column::new("BACKLOG", |trigger| cell(&trigger.backlog)),
    Column::new("URL", |trigger| cell(&trigger.url)),
];

/// Each row has its trigger's name.
const COUNT_COLUMNS: &[Column<(String, Count)>] = &[
    Column::new("TRIGGER", |(trigger, _)| cell(trigger)),
    Column::new("REASON", |(_, count)| cell(&count.reason)),
    Column::new("COUNT", |(_, count)| cell(&count.count)),
    Column::new("LAST", |(_, count)| cell(&count.last_at)),
    Column::prose("MESSAGE", |(_, count)| cell(&count.message)),
];

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        let screen = &client.screen;
        match self {
            Self::List(extent) => WORKFLOWS.print(client.request(ListWorkflows {}), extent).await,
            Self::Put { files, chain } => put(client, &files, &chain).await,
            Self::Show(revision) => {
                let workflow = revision.fetch(client).await?;
                screen.fields(&workflow, WORKFLOW_FIELDS)?;
                let inputs = workflow.definition.variables();
                if screen.json || inputs.is_empty() {
                    return Ok(());
                }
                screen.print("")?;
                Table::new(screen, INPUT_COLUMNS).print_text(inputs)
            }
            Self::Source(revision) => {
                let workflow = revision.fetch(client).await?;
                if screen.json {
                    return screen.document(&workflow.json);
                }
                // Tabs are kept: they are harmless on a terminal, and JSON may be indented with them.
                let escaped =
                    |line: &str| Vec::from_iter(line.split('\t').map(printable)).join("\t");
                workflow.source.lines().try_for_each(|line| screen.print(escaped(line)))
            }
            Self::Triggers { workflow } => triggers(client, workflow).await,
            Self::Delete { workflow } => {
                client.request(DeleteWorkflow { workflow: workflow.clone() }).send().await?;
                screen.done(&json!({"id": workflow}), &format!("Deleted {workflow}."))
            }
        }
    }
}

async fn triggers(client: &Client, workflow: String) -> Result {
    let (screen, list) = (&client.screen, client.request(ListTriggers { workflow }).send().await?);
    if screen.json {
        let mut triggers = list.json["triggers"].as_array().into_iter().flatten();
        return triggers.try_for_each(|trigger| screen.document(trigger));
    }
    let triggers = list.value.triggers;
    if triggers.is_empty() {
        screen.note("The workflow has no triggers.");
        return Ok(());
    }
    Table::new(screen, TRIGGER_COLUMNS).print_text(&triggers)?;
    let counts =
        Vec::from_iter(triggers.into_iter().flat_map(|Trigger { name, counts, .. }| {
            counts.into_iter().map(move |count| (name.clone(), count))
        }));
    if counts.is_empty() {
        return Ok(());
    }
    screen.print("")?;
    Table::new(screen, COUNT_COLUMNS).print_text(&counts)
}

/// Registers nothing unless every file is valid.
async fn put(client: &Client, files: &[PathBuf], chain: &ChainFlags) -> Result {
    let mut batch = Batch::default();
    let checked: Vec<_> = files.iter().map(|path| batch.load(path, chain)).collect();
    let checked: Vec<_> = checked.into_iter().collect::<Option<_>>().ok_or_else(|| {
        Failure::invalid("nothing was registered", "mend the errors above, and try again")
    })?;
    let ids: Vec<_> = checked.iter().map(|(workflow, _)| workflow.plan.id.clone()).collect();
    for (path, (id, (_, source))) in files.iter().zip(ids.iter().zip(checked)) {
        let mut request = client
            .request(PutWorkflow { workflow: id.clone() })
            .params(&ChainQuery { chain: chain.chain.clone() })
            .body("application/yaml", source);
        for (name, value) in &chain.parameters {
            request = request.query(&format!("params.{name}"), Some(value));
        }
        let Received { value: mut registration, mut json } = request.send().await?;
        // A file may name a workflow that this same command registers after it.
        let count = registration.warnings.len();
        registration.warnings.retain(|warning| !is_met_by_any(warning, &ids));
        if registration.warnings.len() < count {
            json = json::to_value(&registration);
        }
        // The other warnings were printed when the file was checked.
        for warning in registration.warnings.iter().filter(|warning| warning.missing.is_some()) {
            let heading = format_args!("{}:{}: warning", warning.line, warning.column);
            report(path, heading, &warning.message, &warning.hint);
        }
        client.screen.done(&json, &format!("{id} is at revision {}.", registration.revision))?;
    }
    Ok(())
}

/// Whether registering one of these workflows supplies what the warning says is missing.
fn is_met_by_any(warning: &Warning, ids: &[String]) -> bool {
    let missing = warning.missing.as_ref().and_then(|missing| {
        Some(Named { kind: Kind::parse(&missing.kind)?, name: missing.name.clone() })
    });
    missing.is_some_and(|missing| ids.iter().any(|id| missing.is_met_by(id)))
}
