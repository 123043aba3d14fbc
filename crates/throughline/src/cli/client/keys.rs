//! `throughline keys`

use std::time::Duration;

use anyhow::ensure;
use throughline_engine::duration;
use throughline_json::json;
use throughline_platform::world::Random;
use throughline_protocol::api::WireDuration;
use throughline_protocol::api::keys::*;
use throughline_protocol::is_tenant_name;
use throughline_service::keys::{KeyRequest, new_secret};

use super::{Client, Column, Exit, Extent, Failure, Flags, Listing, Result, Screen, cell};
use crate::cli::{API_KEY_VARIABLE, DATABASE_VARIABLE, DEFAULT_DATABASE, variable};
use crate::database::Database;
use crate::host::{DEFAULT_TENANT, add_key};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the tenant's keys
    List {
        /// Only those of this name
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Make a key and print it, through the host or straight in its database
    Create(Create),
    /// Revoke a key; its streams end too
    Revoke {
        /// As `keys list` shows it
        id: String,
    },
}

#[derive(clap::Args)]
pub struct Create {
    /// Make it in this SQLite file or postgres:// database, which needs no key and works while the host runs
    #[arg(long)]
    db: Option<String>,
    /// The tenant, which is made if it is new; only in a database [default: default]
    #[arg(long)]
    tenant: Option<String>,
    /// Who the key acts as, and what `approvers` lists [default: a unique name]
    #[arg(long)]
    name: Option<String>,
    /// What the key is for: admin, developer, operator, viewer, approver, publisher or worker
    #[arg(long)]
    role: Option<String>,
    /// In place of a role, exactly what the key may do, separated by commas
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    scopes: Option<Vec<String>>,
    /// Confine the key to this entity's events and its own subscriptions; repeatable
    #[arg(long = "source", value_name = "ENTITY")]
    sources: Vec<String>,
    /// How long the key lasts, such as 90d [default: until it is revoked]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    expires_in: Option<Duration>,
}

const LIST: Listing<Key> = Listing {
    columns: &[
        Column::new("KEY", |key| cell(&key.id)),
        Column::new("NAME", |key| cell(&key.name)),
        Column::new("EXPIRES", |key| cell(&key.expires_at)),
        Column::new("REVOKED", |key| cell(&key.revoked_at)),
        Column::new("SOURCES", |key| cell(&key.sources)),
        Column::new("SCOPES", |key| cell(&key.scopes)),
        Column::new("ROLE", |key| cell(&key.role)),
    ],
    if_empty: "There are no such keys. `throughline keys create --role ROLE` makes one.",
};

impl Action {
    pub(super) async fn execute(self, flags: Flags) -> Result {
        match self {
            Self::List { name, extent } => {
                let client = Client::new(flags, "keys")?;
                LIST.print(client.request(ListKeys {}).params(&KeyQuery { name }), extent).await
            }
            Self::Create(create) => {
                let Some(database) = create.database(&flags) else {
                    return create.through_host(&Client::new(flags, "keys")?).await;
                };
                let screen = Screen::new(flags.json);
                let is_default = create.db.is_none() && database == DEFAULT_DATABASE;
                if is_default && !std::path::Path::new(DEFAULT_DATABASE).exists() {
                    screen.note(&format!("This key is for a new {DEFAULT_DATABASE} here. For a running host, name its database with --db."));
                }
                let made = create.in_database(&database).await;
                let key =
                    made.map_err(|error| Failure::new(Exit::Failed, format!("{error:#}"), ""))?;
                screen.done(&json!({"key": key}), &key)
            }
            Self::Revoke { id } => {
                let client = Client::new(flags, "keys")?;
                client.request(RevokeKey { id: id.clone() }).send().await?;
                client.screen.done(&json!({"id": id}), &format!("Revoked {id}."))
            }
        }
    }
}

impl Create {
    /// The database to make the key in, or nothing if a host is to make it. `--db` decides first,
    /// then the URL, then the environment.
    fn database(&self, flags: &Flags) -> Option<String> {
        if self.db.is_some() || flags.url().is_some() {
            return self.db.clone();
        }
        let is_local = self.tenant.is_some() || variable(API_KEY_VARIABLE).is_none();
        variable(DATABASE_VARIABLE).or(is_local.then(|| DEFAULT_DATABASE.to_owned()))
    }

    fn to_body(&self) -> NewKey {
        let expires_in = self.expires_in.map(|span| humantime::format_duration(span).to_string());
        NewKey {
            name: self.name.clone(),
            role: self.role.clone(),
            scopes: self.scopes.clone(),
            sources: Some(self.sources.clone()).filter(|sources| !sources.is_empty()),
            expires_in: expires_in.map(|text| WireDuration(text.into())),
        }
    }

    async fn through_host(self, client: &Client) -> Result {
        if self.tenant.is_some() {
            return Err(Failure::invalid(
                "a host makes keys only in the tenant of the key that asks",
                "leave out --tenant, or name the host's database with --db",
            ));
        }
        let reply = client.request(CreateKey {}).json(&self.to_body()).send().await?;
        client.screen.done(&reply.json, &reply.key)
    }

    async fn in_database(self, database: &str) -> anyhow::Result<String> {
        let (database, tenant) =
            (Database::parse(database)?, self.tenant.as_deref().unwrap_or(DEFAULT_TENANT));
        ensure!(
            !matches!(database, Database::Memory),
            "a host on :memory: gets further keys from POST /api/keys; set THROUGHLINE_URL and leave out --db"
        );
        ensure!(is_tenant_name(tenant), "a tenant's name has 1 to 128 letters, digits or `._-`");
        let request = KeyRequest::try_from(self.to_body())?;
        request.as_first().check()?;

        let secret = new_secret(&Random::System);
        add_key(&*database.administer().await?, tenant, request, &secret, false).await?;
        Ok(secret)
    }
}
