//! The commands that are clients of a running host. They know it only over HTTP.

mod approvals;
mod connection;
mod cursor;
mod events;
mod failure;
mod files;
mod follow;
mod forward;
mod headers;
mod keys;
mod listing;
mod portal;
mod recover;
mod request;
mod runs;
mod screen;
mod secrets;
mod stream;
mod subscriptions;
mod table;
mod tail;
mod workflows;

use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand};
use throughline_engine::duration;
use throughline_json::Value;

use self::connection::Client;
use self::failure::{Exit, Failure, Result};
use self::listing::{Extent, Listing};
use self::request::{Received, Request};
use self::screen::Screen;
use self::table::{Column, Table, cell};

#[derive(Subcommand)]
pub enum Command {
    /// Register and read a host's workflows
    Workflows(Group<workflows::Action>),
    /// Start, follow and inspect runs
    Runs(Group<runs::Action>),
    /// Answer the steps that wait for a person
    Approvals(Group<approvals::Action>),
    /// Upload and download files
    Files(Group<files::Action>),
    /// Publish, list and tail events
    Events(Group<events::Action>),
    /// Manage webhooks and their deliveries
    Subscriptions(Group<subscriptions::Action>),
    /// Print a link that opens a customer's portal
    Portal(portal::Portal),
    /// Set the secrets that workflows read
    Secrets(Group<secrets::SecretAction>),
    /// Set the settings that workflows read, such as addresses
    Vars(Group<secrets::VarAction>),
    /// Manage API keys
    Keys(Group<keys::Action>),
}

#[derive(Args)]
#[command(after_help = "The key comes from THROUGHLINE_API_KEY.")]
pub struct Group<A: Subcommand> {
    #[command(flatten)]
    flags: Flags,
    #[command(subcommand)]
    action: A,
}

#[derive(Args)]
#[command(next_help_heading = "Client options")]
struct Flags {
    /// Where the host is [default: http://127.0.0.1:7420]
    #[arg(long, global = true, env = "THROUGHLINE_URL", hide_env_values = true)]
    url: Option<String>,
    /// Print JSON, one object to a line
    #[arg(long, global = true)]
    json: bool,
    /// How long to go on trying while the host is away or busy
    #[arg(long, global = true, env = "THROUGHLINE_RETRY_FOR", value_name = "DURATION", default_value = "10s", value_parser = duration::parse)]
    retry_for: Duration,
    /// Name this change, so that the same command again repeats only its reply [default: a new name]
    #[arg(long, global = true, value_name = "NAME", value_parser = connection::idempotency_prefix)]
    idempotency_key: Option<String>,
}

impl Flags {
    fn url(&self) -> Option<&str> {
        self.url.as_deref().filter(|url| !url.trim().is_empty())
    }
}

impl Command {
    pub async fn execute(self) -> ExitCode {
        self.dispatch().await.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
    }

    async fn dispatch(self) -> Result {
        match self {
            Self::Workflows(it) => it.action.execute(&Client::new(it.flags, "workflows")?).await,
            Self::Runs(it) => it.action.execute(&Client::new(it.flags, "runs")?).await,
            Self::Approvals(it) => it.action.execute(&Client::new(it.flags, "approvals")?).await,
            Self::Files(it) => it.action.execute(&Client::new(it.flags, "files")?).await,
            Self::Events(it) => it.action.execute(&Client::new(it.flags, "events")?).await,
            Self::Subscriptions(it) => {
                it.action.execute(&Client::new(it.flags, "subscriptions")?).await
            }
            Self::Portal(it) => it.execute().await,
            Self::Secrets(it) => it.action.execute(&Client::new(it.flags, "secrets")?).await,
            Self::Vars(it) => it.action.execute(&Client::new(it.flags, "vars")?).await,
            Self::Keys(it) => it.action.execute(it.flags).await,
        }
    }
}

/// For clap, which would otherwise take the text for a JSON string.
fn json_argument(text: &str) -> Result<Value, String> {
    throughline_json::from_str(text).map_err(|error| format!("expected JSON: {error}"))
}
