//! `throughline keys`

use std::time::Duration;

use anyhow::{Error, Result, ensure};
use throughline_feed::world::Random;
use throughline_protocol::{Scopes, is_tenant_name};
use throughline_server::keys::{KeyRequest, new_secret};

use super::DatabaseFlag;
use super::terminal::say;
use crate::database::Database;
use crate::host::{DEFAULT_TENANT, add_key};

#[derive(clap::Subcommand)]
pub enum Keys {
    /// Make a key and print it; works while the host runs
    Create(Create),
}

#[derive(clap::Args)]
pub struct Create {
    #[command(flatten)]
    database: DatabaseFlag,
    /// The tenant, which is made if it is new
    #[arg(long, default_value = DEFAULT_TENANT)]
    tenant: String,
    /// Who the key acts as, and what `approvers` lists [default: a unique name]
    #[arg(long)]
    name: Option<String>,
    /// What the key may do, separated by commas [default: everything]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    scopes: Option<Vec<String>>,
    /// Confine the key to this entity's events and its own subscriptions; repeatable
    #[arg(long = "source", value_name = "ENTITY")]
    sources: Vec<String>,
    /// How long the key lasts, such as 90d [default: until it is revoked]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    expires_in: Option<Duration>,
}

impl Keys {
    pub async fn execute(self) -> Result<()> {
        let Self::Create(Create { database, tenant, name, scopes, sources, expires_in }) = self;
        let database = database.parse()?;
        ensure!(
            !matches!(database, Database::Memory),
            "a host on :memory: gets further keys from POST /api/keys"
        );
        ensure!(is_tenant_name(&tenant), "a tenant's name has 1 to 128 letters, digits or `._-`");
        let scopes = scopes
            .map_or(Ok(Scopes::all()), |names| Scopes::parse(names.iter().map(String::as_str)));
        let request = KeyRequest { name, scopes: scopes.map_err(Error::msg)?, sources, expires_in };
        request.check()?;

        let secret = new_secret(&Random::System);
        add_key(&*database.administer().await?, &tenant, request, &secret, false).await?;
        Ok(say(secret)?)
    }
}
