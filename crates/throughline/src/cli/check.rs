//! `throughline check`

use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use throughline_check::{KEY_VARIABLE, OTHER_KEY_VARIABLE, Options};
use throughline_engine::duration;
use url::Url;

use super::signals::ShutdownSignals;
use super::terminal::say;
use crate::host::web_url;

#[derive(clap::Args)]
#[command(after_help = "The keys come from THROUGHLINE_API_KEY and, for another tenant, from \
                  OPENWOP_TEST_TENANT_B_API_KEY. The exit code is 1 if any row fails.")]
pub struct Check {
    /// An OpenWOP v2 host or an EEP publisher
    // Not parsed by clap, whose errors would repeat a URL with its password.
    url: String,
    /// How to print the report
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// The EEP entity to subscribe to and send test events from [default: the publisher's DID]
    #[arg(long, value_name = "DID")]
    entity: Option<String>,
    /// The time for all probes together
    #[arg(long, value_name = "DURATION", default_value = "25s", value_parser = duration::parse)]
    timeout: Duration,
    /// Run only the rows whose id holds this text; repeatable
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    /// Where the receiver of webhooks listens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Where the target reaches that receiver [default: from --listen]
    #[arg(long, value_name = "URL", value_parser = web_url)]
    receiver_url: Option<Url>,
}

#[derive(Clone, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Junit,
}

impl Check {
    pub async fn execute(self) -> Result<ExitCode> {
        let key = |name| std::env::var_os(name).map(|key| key.to_string_lossy().into_owned());
        let options = Options {
            target: web_url(&self.url).map_err(|fault| anyhow!(fault))?,
            key: key(KEY_VARIABLE),
            other_key: key(OTHER_KEY_VARIABLE),
            entity: self.entity,
            listen: self.listen,
            receiver_url: self.receiver_url,
            budget: self.timeout,
            only: self.only,
        };
        let report = throughline_check::check(options, ShutdownSignals::install()?.next()).await?;
        let _ = say(match self.format {
            Format::Table => report.to_table(),
            Format::Json => report.to_json(),
            Format::Junit => report.to_junit(),
        });
        Ok(if report.has_failure() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
