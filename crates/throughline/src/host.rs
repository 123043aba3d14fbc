//! Opens a database and its master key, and puts a host's parts around them.

use std::fs::{self, File};
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use data_encoding::BASE64;
use ipnet::IpNet;
use throughline_feed::egress::{GuardedClient, Policy};
use throughline_feed::world::{Clock, Random, Tasks};
use throughline_feed::{Vault, World};
use throughline_protocol::eep::Publisher;
use throughline_store::Store;
use throughline_store::sqlite::{Role, SqliteStore};
use url::Url;

pub const DEFAULT_TENANT: &str = "default";

const MASTER_KEY_VARIABLE: &str = "THROUGHLINE_MASTER_KEY";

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

    /// From the environment, or else from a file beside the database, which is made if need be.
    fn vault(&self) -> Result<Vault> {
        let (text, origin) = match (std::env::var(MASTER_KEY_VARIABLE), self) {
            (Ok(text), _) if !text.is_empty() => (text, MASTER_KEY_VARIABLE.to_owned()),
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
pub fn open_world(
    database: &Database,
    allow_egress: Vec<IpNet>,
    public_url: &Url,
) -> Result<World> {
    let store = database.open(Role::Serve)?;
    Ok(World {
        store,
        vault: database.vault()?,
        egress: Arc::new(GuardedClient::new(Policy::new(allow_egress))?),
        publisher: Publisher::new(public_url),
        clock: Clock::System,
        random: Random::System,
        tasks: Tasks::default(),
    })
}
