//! `throughline keys`

use std::time::Duration;

use anyhow::{Error, ensure};
use http::Method;
use throughline_engine::duration;
use throughline_json::json;
use throughline_platform::world::Random;
use throughline_protocol::{Role, Scopes, is_tenant_name};
use throughline_service::keys::{KeyRequest, new_secret};

use super::connection::{Client, Request};
use super::failure::{Exit, Failure, Result};
use super::listing::{Extent, Listing};
use super::screen::Screen;
use super::{Flags, given, text};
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

const LIST: Listing = Listing {
    member: "keys",
    cursor: "cursor",
    columns: &[
        ("KEY", "/id"),
        ("NAME", "/name"),
        ("EXPIRES", "/expires_at"),
        ("REVOKED", "/revoked_at"),
        ("SOURCES", "/sources"),
        ("SCOPES", "/scopes"),
        ("ROLE", "/role"),
    ],
    if_empty: "There are no such keys. `throughline keys create --role ROLE` makes one.",
};

fn all_keys(method: Method) -> Request {
    Request::new(method, "keys", &["api", "keys"])
}

impl Action {
    pub(super) async fn execute(self, flags: Flags) -> Result {
        match self {
            Self::List { name, extent } => {
                LIST.print(&Client::new(flags)?, all_keys(Method::GET).query("name", name), extent)
                    .await
            }
            Self::Create(create) => match create.database(&flags) {
                None => create.through(&Client::new(flags)?).await,
                Some(database) => {
                    let is_guess = create.db.is_none() && database == DEFAULT_DATABASE;
                    if is_guess && !std::path::Path::new(DEFAULT_DATABASE).exists() {
                        Screen::new(flags.json).note(
                            &format!("This key is for a new {DEFAULT_DATABASE} here. For a running host, name its database with --db."),
                        );
                    }
                    let made = create.in_database(&database).await;
                    let key =
                        made.map_err(|error| Failure::new(Exit::Failed, format!("{error:#}"), ""))?;
                    Screen::new(flags.json).done(&json!({"key": key}), &key)
                }
            },
            Self::Revoke { id } => {
                let client = Client::new(flags)?;
                client.send(Request::new(Method::DELETE, "keys", &["api", "keys", &id])).await?;
                client.screen.done(&json!({"id": id}), &format!("Revoked {id}."))
            }
        }
    }
}

impl Create {
    /// Nothing if the key is for a host to make. The first setting to name a place decides.
    fn database(&self, flags: &Flags) -> Option<String> {
        let has_url = flags.url.as_ref().is_some_and(|url| !url.trim().is_empty());
        if self.db.is_some() || has_url {
            return self.db.clone();
        }
        let is_local = self.tenant.is_some() || variable(API_KEY_VARIABLE).is_none();
        variable(DATABASE_VARIABLE).or(is_local.then(|| DEFAULT_DATABASE.to_owned()))
    }

    async fn through(self, client: &Client) -> Result {
        let Self { tenant, name, role, scopes, sources, expires_in, .. } = self;
        if tenant.is_some() {
            return Err(Failure::invalid(
                "a host makes keys only in the tenant of the key that asks",
                "leave out --tenant, or name the host's database with --db",
            ));
        }
        let expires_in = expires_in.map(|span| humantime::format_duration(span).to_string());
        let body = json!({
            "name": name, "role": role, "scopes": scopes, "sources": sources, "expires_in": expires_in,
        });
        let reply = client.send(all_keys(Method::POST).json(&given(body))).await?;
        client.screen.done(&reply, text(&reply["key"]))
    }

    async fn in_database(self, database: &str) -> anyhow::Result<String> {
        let Self { tenant, name, role, scopes, sources, expires_in, .. } = self;
        let (database, tenant) =
            (Database::parse(database)?, tenant.as_deref().unwrap_or(DEFAULT_TENANT));
        ensure!(
            !matches!(database, Database::Memory),
            "a host on :memory: gets further keys from POST /api/keys; set THROUGHLINE_URL and leave out --db"
        );
        ensure!(is_tenant_name(tenant), "a tenant's name has 1 to 128 letters, digits or `._-`");
        let role = role.map(|name| name.parse::<Role>()).transpose().map_err(Error::msg)?;
        let scopes = scopes.map(|names| Scopes::parse(names.iter().map(String::as_str)));
        let scopes = scopes.transpose().map_err(Error::msg)?;
        let request = KeyRequest { name, role, scopes, sources, expires_in };
        request.as_first().check()?;

        let secret = new_secret(&Random::System);
        add_key(&*database.administer().await?, tenant, request, &secret, false).await?;
        Ok(secret)
    }
}
