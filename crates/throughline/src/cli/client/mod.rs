//! The commands that are clients of a running host. They know it only over HTTP.

mod approvals;
mod connection;
mod cursor;
mod events;
mod failure;
mod follow;
mod forward;
mod keys;
mod listing;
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
use self::failure::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Register and read a host's workflows
    Workflows(Group<workflows::Action>),
    /// Start, follow and inspect runs
    Runs(Group<runs::Action>),
    /// Answer the steps that wait for a person
    Approvals(Group<approvals::Action>),
    /// Publish, list and tail events
    Events(Group<events::Action>),
    /// Manage webhooks and their deliveries
    Subscriptions(Group<subscriptions::Action>),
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

impl Command {
    pub async fn execute(self) -> ExitCode {
        self.dispatch().await.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
    }

    async fn dispatch(self) -> Result {
        match self {
            Self::Workflows(Group { flags, action }) => action.execute(&Client::new(flags)?).await,
            Self::Runs(Group { flags, action }) => action.execute(&Client::new(flags)?).await,
            Self::Approvals(Group { flags, action }) => action.execute(&Client::new(flags)?).await,
            Self::Events(Group { flags, action }) => action.execute(&Client::new(flags)?).await,
            Self::Subscriptions(Group { flags, action }) => {
                action.execute(&Client::new(flags)?).await
            }
            Self::Vars(Group { flags, action }) => action.execute(&Client::new(flags)?).await,
            Self::Secrets(Group { flags, action }) => action.execute(&Client::new(flags)?).await,
            Self::Keys(Group { flags, action }) => action.execute(flags).await,
        }
    }
}

/// For clap, which would otherwise take the text for a JSON string.
fn json_argument(text: &str) -> Result<Value, String> {
    throughline_json::from_str(text).map_err(|error| format!("expected JSON: {error}"))
}
