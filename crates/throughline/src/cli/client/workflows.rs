//! `throughline workflows`

use std::path::PathBuf;

use http::Method;
use throughline_engine::definition::reference::Named;
use throughline_json::{Value, json};

use super::connection::{Client, Request};
use super::failure::{Failure, Result};
use super::listing::Extent;
use super::old_listing::Listing;
use super::old_table::Table;
use super::{items, text};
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
    fn request(&self) -> Request {
        request(Method::GET, &self.workflow).query("revision", self.revision)
    }
}

const LIST: Listing = Listing {
    member: "workflows",
    cursor: "cursor",
    columns: &[("WORKFLOW", "/id"), ("REVISION", "/revision"), ("UPDATED", "/updatedAt")],
    if_empty: "There are no workflows. `throughline workflows put FILE` registers one.",
};

pub fn request(method: Method, id: &str) -> Request {
    Request::new(method, "workflows", &["api", "workflows", id])
}

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        let screen = &client.screen;
        match self {
            Self::List(extent) => {
                let all = Request::new(Method::GET, "workflows", &["api", "workflows"]);
                LIST.print(client, all, extent).await
            }
            Self::Put { files, chain } => put(client, &files, &chain).await,
            Self::Show(which) => show(client, which.request()).await,
            Self::Source(which) => {
                let workflow = client.send(which.request()).await?;
                if screen.json {
                    return screen.document(&workflow);
                }
                // Tabs only move the cursor along the line, and JSON may be indented with them.
                let spelled =
                    |line: &str| Vec::from_iter(line.split('\t').map(printable)).join("\t");
                let source = text(&workflow["source"]);
                source.lines().try_for_each(|line| screen.print(spelled(line)))
            }
            Self::Delete { workflow } => {
                client.send(request(Method::DELETE, &workflow)).await?;
                screen.done(&json!({"id": workflow}), &format!("Deleted {workflow}."))
            }
        }
    }
}

/// Registers nothing unless every file is sound.
async fn put(client: &Client, files: &[PathBuf], chain: &ChainFlags) -> Result {
    let mut batch = Batch::default();
    let checked: Vec<_> = files.iter().map(|path| batch.load(path, chain)).collect();
    let checked: Vec<_> = checked.into_iter().collect::<Option<_>>().ok_or_else(|| {
        Failure::invalid("nothing was registered", "mend the errors above, and try again")
    })?;
    let ids: Vec<_> = checked.iter().map(|(workflow, _)| workflow.plan.id.clone()).collect();
    for (path, (workflow, source)) in files.iter().zip(checked) {
        let id = &workflow.plan.id;
        let mut put = request(Method::PUT, id).query("chain", chain.chain.as_ref());
        for (name, value) in &chain.parameters {
            put = put.query(&format!("params.{name}"), Some(value));
        }
        let mut reply = client.send(put.body("application/yaml", source)).await?;
        drop_warnings_met_by(&ids, &mut reply);
        // The others were printed when the file was checked.
        for warning in items(&reply["warnings"]).iter().filter(|it| it.get("missing").is_some()) {
            let [line, column] = ["line", "column"].map(|key| warning[key].as_u64().unwrap_or(1));
            let heading = format_args!("{line}:{column}: warning");
            report(path, heading, text(&warning["message"]), text(&warning["hint"]));
        }
        client.screen.done(&reply, &format!("{id} is at revision {}.", reply["revision"]))?;
    }
    Ok(())
}

/// A file may name one that the same command registers after it.
fn drop_warnings_met_by(ids: &[String], reply: &mut Value) {
    let Some(reply) = reply.as_object_mut() else { return };
    let Some(Value::Array(warnings)) = reply.get_mut("warnings") else { return };
    warnings.retain(|warning| {
        let missing = throughline_json::from_value::<Named>(&warning["missing"]);
        !missing.is_ok_and(|missing| ids.iter().any(|id| missing.is_met_by(id)))
    });
    if warnings.is_empty() {
        reply.remove("warnings");
    }
}

async fn show(client: &Client, request: Request) -> Result {
    let (screen, workflow) = (&client.screen, client.send(request).await?);
    let fields = [
        ("Workflow", "/id"),
        ("Name", "/definition/name"),
        ("Description", "/definition/description"),
        ("Revision", "/revision"),
        ("Updated", "/updatedAt"),
    ];
    screen.record(&workflow, &fields)?;
    let inputs = items(&workflow["definition"]["variables"]);
    if screen.json || inputs.is_empty() {
        return Ok(());
    }
    let columns = [
        ("INPUT", "/name"),
        ("TYPE", "/type"),
        ("REQUIRED", "/required"),
        ("DEFAULT", "/defaultValue"),
        ("DESCRIPTION", "/description"),
    ];
    screen.print("")?;
    Table::new(screen, &columns).print(inputs)
}
