//! Opens a database and its master key, and puts a host's parts around them.

use std::fs::{self, File};
use std::io::{ErrorKind, Write as _};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use data_encoding::BASE64;
use ipnet::IpNet;
use throughline_feed::egress::{GuardedClient, Policy};
use throughline_feed::webhooks::Webhooks;
use throughline_feed::world::{Clock, Random, Tasks};
use throughline_feed::{Vault, World};
use throughline_protocol::ApiError;
use throughline_protocol::eep::Publisher;
use throughline_server::keys::KeyRequest;
use throughline_store::sqlite::{Role, SqliteStore};
use throughline_store::{Change, Store};
use url::Url;

pub const DEFAULT_TENANT: &str = "default";

pub const MASTER_KEY_VARIABLE: &str = "THROUGHLINE_MASTER_KEY";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Database {
    Memory,
    File(PathBuf),
}

impl Database {
    pub fn parse(text: &str) -> Result<Self> {
        match text {
            ":memory:" => Ok(Self::Memory),
            "" => bail!("the database's path is empty"),
            // The URL may hold a password, so it is not repeated.
            url if url.contains("://") => {
                bail!("this version stores in SQLite only; give a file's path or :memory:")
            }
            path => Ok(Self::File(path.into())),
        }
    }

    pub fn open(&self, role: Role) -> Result<Arc<dyn Store>> {
        let opened = match self {
            Self::Memory => SqliteStore::in_memory(),
            Self::File(path) => SqliteStore::open(path, role),
        };
        Ok(Arc::new(opened.with_context(|| format!("cannot open the database {self}"))?))
    }

    /// The key that was given, or else one from a file beside the database, made if need be.
    fn vault(&self, master_key: Option<&str>) -> Result<Vault> {
        let (text, origin) = match (master_key, self) {
            (Some(text), _) => (text.to_owned(), format!("the master key ({MASTER_KEY_VARIABLE})")),
            (_, Self::Memory) => return Ok(Vault::new(Random::System.bytes())),
            (_, Self::File(database)) => {
                let path = database.with_added_extension("key");
                let origin = path.display().to_string();
                (
                    read_or_make_key(&path)
                        .with_context(|| format!("cannot use the master key {origin}"))?,
                    origin,
                )
            }
        };
        Vault::parse(&text).with_context(|| {
            format!("{origin} must be the base64 of 32 bytes; `openssl rand -base64 32` makes one")
        })
    }
}

impl std::fmt::Display for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Memory => f.write_str(":memory:"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// The key appears whole and synced or not at all, and only its owner can read it.
fn read_or_make_key(path: &Path) -> std::io::Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        found => return found,
    }
    let text = BASE64.encode(&Random::System.bytes::<32>());
    let path = std::path::absolute(path)?;
    let directory = path.parent().unwrap_or(&path);
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    writeln!(file, "{text}")?;
    file.as_file().sync_all()?;
    file.persist_noclobber(&path)?;
    if cfg!(unix) {
        File::open(directory)?.sync_all()?;
    }
    Ok(text)
}

/// The real clock, network and randomness around a database that is opened for serving.
pub async fn open_world(
    database: &Database,
    master_key: Option<&str>,
    allow_egress: Vec<IpNet>,
    public_url: &Url,
) -> Result<World> {
    let store = database.open(Role::Serve)?;
    let world = World {
        store,
        vault: database.vault(master_key)?,
        egress: Arc::new(GuardedClient::new(Policy::new(allow_egress))?),
        publisher: Publisher::new(public_url),
        clock: Clock::System,
        random: Random::System,
        tasks: Tasks::default(),
    };
    ensure!(
        Webhooks::can_open_secrets(&world).await?,
        "the secrets in {database} were sealed under another master key; restore its .key file, or set {MASTER_KEY_VARIABLE}"
    );
    Ok(world)
}

pub async fn add_key(
    store: &dyn Store,
    tenant: &str,
    request: KeyRequest,
    secret: &str,
    from_environment: bool,
) -> Result<(), ApiError> {
    let (tenant, time) = (store.ensure_tenant(tenant).await?, Clock::System.now());
    let write = request.grant(&tenant, secret, time)?.into_write(from_environment);
    store.commit(Change { tenant, time, write, receipt: None }).await?;
    Ok(())
}

pub fn web_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL such as https://example.com")
}

pub fn address_range(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "expected an address or a range, such as 127.0.0.1 or 10.0.0.0/8")
}
