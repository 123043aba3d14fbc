//! The command line.

mod backup;
mod check;
mod client;

mod limit_flags;
mod local_file;
mod logging;
mod migrate_db;
mod otel;
mod run;
mod serve;
mod signals;
mod terminal;
mod validate;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use ipnet::IpNet;
use throughline_engine::definition::editor_schema;
use throughline_platform::egress::Proxy;
use throughline_runtime::executors::script;

use crate::database::Database;
use crate::host::{Network, address_range};
use crate::master_key::MASTER_KEY_VARIABLE;
use terminal::{printable, say, say_on_stderr};

const API_KEY_VARIABLE: &str = "THROUGHLINE_API_KEY";
const DATABASE_VARIABLE: &str = "THROUGHLINE_DB";
pub(crate) const DEFAULT_DATABASE: &str = "throughline.db";

/// A durable workflow host and event publisher.
#[derive(Parser)]
#[command(name = "throughline", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start the host
    Serve(Box<serve::Serve>),
    /// Run a workflow file here, with no server
    Run(run::Run),
    /// Check workflow files, and report every problem
    Validate(validate::Validate),
    /// Print the JSON Schema of a workflow file, for editors
    Schema,
    #[command(flatten)]
    Client(Box<client::Command>),
    /// Print a shell's completions
    #[command(
        after_help = "For bash, add this to ~/.bashrc: source <(throughline completions bash)"
    )]
    Completions { shell: Shell },
    /// Copy a SQLite database to a file, while its host runs
    Backup(backup::Backup),
    /// Probe any OpenWOP v2 host or EEP publisher, and report each requirement
    Check(Box<check::Check>),
    /// Copy a SQLite database into PostgreSQL
    MigrateDb(migrate_db::MigrateDb),
}

#[derive(Args)]
struct DatabaseFlag {
    /// A SQLite file, a postgres:// URL, or :memory:
    #[arg(long, env = DATABASE_VARIABLE, default_value = DEFAULT_DATABASE, hide_env_values = true)]
    db: String,
}

impl DatabaseFlag {
    /// Not done by clap, whose errors would repeat a URL with its password.
    fn parse(&self) -> Result<Database> {
        Database::parse(&self.db)
    }
}

/// A variable's value. One that is blank counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn given_master_key() -> Option<String> {
    std::env::var(MASTER_KEY_VARIABLE).ok().filter(|key| !key.is_empty())
}

#[derive(Args)]
struct EgressFlags {
    /// A private range that calls may reach, over plain http too; repeatable
    #[arg(long, env = "THROUGHLINE_ALLOW_EGRESS", value_name = "CIDR", value_delimiter = ',', value_parser = address_range)]
    allow_egress: Vec<IpNet>,
    /// An HTTP proxy for calls and webhooks; its URL may hold a user and a password
    // It stays text here, since the parser would quote a bad value, password and all.
    #[arg(long, env = "THROUGHLINE_PROXY", value_name = "URL", hide_env_values = true)]
    proxy: Option<String>,
    /// A domain, address or range that is called without the proxy; repeatable
    #[arg(long, env = "THROUGHLINE_NO_PROXY", value_name = "HOST", value_delimiter = ',')]
    no_proxy: Vec<String>,
    /// A domain whose names the proxy is trusted to resolve, or * for any; repeatable
    #[arg(long, env = "THROUGHLINE_PROXY_RESOLVES", value_name = "DOMAIN", value_delimiter = ',')]
    proxy_resolves: Vec<String>,
}

impl EgressFlags {
    fn read(&self) -> Result<Network> {
        let url = self.proxy.as_deref().filter(|url| !url.trim().is_empty());
        let proxy = url.map(|url| Proxy::new(url, &self.no_proxy, &self.proxy_resolves));
        Ok(Network {
            allowed: self.allow_egress.clone(),
            allowed_to_customers: Vec::new(),
            proxy: proxy.transpose()?,
        })
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq([script::WORKER_COMMAND]) {
        return script::serve_as_worker();
    }
    let command = Cli::parse().command;
    let log = match &command {
        Command::Serve(serve) => serve.log,
        _ => logging::LogFlags::default(),
    };
    log.start();
    execute(command).unwrap_or_else(|error| {
        match log.is_json() {
            true => tracing::error!("{error:#}"),
            false => say_on_stderr(format_args!("error: {}", printable(&format!("{error:#}")))),
        }
        ExitCode::FAILURE
    })
}

fn execute(command: Command) -> Result<ExitCode> {
    tokio::runtime::Runtime::new()?.block_on(async {
        match command {
            Command::Run(run) => return run.execute().await,
            Command::Validate(validate) => return Ok(validate.execute()),
            Command::Check(check) => return check.execute().await,
            Command::Client(command) => return Ok(command.execute().await),
            Command::Serve(serve) => serve.execute().await?,
            Command::Backup(backup) => backup.execute()?,
            Command::MigrateDb(migrate) => migrate.execute().await?,
            Command::Schema => say(format_args!("{:#}", editor_schema()))?,
            Command::Completions { shell } => {
                // Through a buffer, since the generator panics if a write fails.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "throughline", &mut script);
                std::io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    })
}
