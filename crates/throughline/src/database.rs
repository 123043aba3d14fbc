//! What `--db` names, and the master key that goes with it.

use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use data_encoding::BASE64;
use tempfile::NamedTempFile;
use throughline_platform::Vault;
use throughline_platform::world::Random;
use throughline_store::postgres::{Address, PostgresStore};
use throughline_store::sqlite::SqliteStore;
use throughline_store::{Role, Store};

use crate::master_key::{self, MASTER_KEY_VARIABLE, key_file};

/// A text that contains one of these was meant as a URL or a connection string, and is not a path.
const URL_MARKERS: [&str; 6] =
    ["://", "password=", "postgres:", "postgresql:", "postgres//", "postgresql//"];

pub enum Database {
    Memory,
    File(PathBuf),
    Postgres(Box<Address>),
}

impl Database {
    pub fn parse(text: &str) -> Result<Self> {
        match text {
            ":memory:" => Ok(Self::Memory),
            "" => bail!("the database's path is empty"),
            url if Address::is_url(url.trim()) => {
                Ok(Self::Postgres(Address::parse(url.trim()).map_err(Error::msg)?.into()))
            }
            // Such a text may hold a password, so it is not repeated.
            other if URL_MARKERS.iter().any(|marker| other.contains(marker)) => {
                bail!("the database must be a SQLite file's path, a postgres:// URL or :memory:")
            }
            path => Ok(Self::File(path.into())),
        }
    }

    /// Opens the database for a command, even while a host serves it.
    pub async fn administer(&self) -> Result<Arc<dyn Store>> {
        self.open(Role::Administer).await
    }

    /// Opens the database for a host, with the given master key or else the one in its key file.
    pub async fn serve(&self, master_key: Option<&str>) -> Result<(Arc<dyn Store>, Vault)> {
        let (store, vault): (Arc<dyn Store>, _) = if let Self::Postgres(address) = self {
            let vault = self.vault(master_key)?;
            let opened = PostgresStore::open(address, Role::Serve).await;
            let store = opened.with_context(|| self.cannot_open())?;
            ensure!(
                store.claim_master_key(&vault.key_id()).await?,
                "{self} was set up with another master key; give every node the same {MASTER_KEY_VARIABLE}"
            );
            (Arc::new(store), vault)
        } else {
            let store = self.open(Role::Serve).await?;
            if master_key.is_none() {
                self.ensure_key_file(&*store).await?;
            }
            (store, self.vault(master_key)?)
        };
        self.check_master_key(&*store, &vault).await?;
        Ok((store, vault))
    }

    /// Makes the key file if there is none. The new key is checked first, so that a start which is
    /// refused leaves no wrong key behind.
    async fn ensure_key_file(&self, store: &dyn Store) -> Result<()> {
        let Self::File(database) = self else { return Ok(()) };
        let path = key_file(database);
        if !path.try_exists().with_context(|| cannot_use_key(&path))? {
            let key = Random::System.bytes();
            self.check_master_key(store, &Vault::new(key)).await?;
            let fill = |file: &mut NamedTempFile| Ok(writeln!(file, "{}", BASE64.encode(&key))?);
            create_private_file(&path, ".tmp", fill).with_context(|| cannot_use_key(&path))?;
        }
        Ok(())
    }

    pub async fn check_master_key(&self, store: &dyn Store, vault: &Vault) -> Result<()> {
        ensure!(
            master_key::opens_stored_secrets(vault, store).await?,
            "the secrets in {self} were sealed under another master key; restore its .key file, or set {MASTER_KEY_VARIABLE}"
        );
        Ok(())
    }

    async fn open(&self, role: Role) -> Result<Arc<dyn Store>> {
        fn shared(store: impl Store + 'static) -> Arc<dyn Store> {
            Arc::new(store)
        }
        let opened = match self {
            Self::Memory => SqliteStore::in_memory().map(shared),
            Self::File(path) => SqliteStore::open(path, role).map(shared),
            Self::Postgres(address) => PostgresStore::open(address, role).await.map(shared),
        };
        opened.with_context(|| self.cannot_open())
    }

    fn cannot_open(&self) -> String {
        format!("cannot open the database {self}")
    }

    /// The key that was given, or else the one in the file beside the database.
    pub fn vault(&self, master_key: Option<&str>) -> Result<Vault> {
        const ADVICE: &str = "the base64 of 32 bytes; `openssl rand -base64 32` makes one";
        let (text, origin) = match (master_key, self) {
            (Some(text), _) => (text.to_owned(), format!("the master key ({MASTER_KEY_VARIABLE})")),
            (_, Self::Memory) => return Ok(Vault::new(Random::System.bytes())),
            (_, Self::Postgres(_)) => {
                bail!("PostgreSQL needs {MASTER_KEY_VARIABLE}, the same on every node: {ADVICE}")
            }
            (_, Self::File(database)) => {
                let path = key_file(database);
                let text = fs::read_to_string(&path).with_context(|| cannot_use_key(&path))?;
                (text, path.display().to_string())
            }
        };
        Vault::parse(&text).with_context(|| format!("{origin} must be {ADVICE}"))
    }
}

impl std::fmt::Display for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Memory => f.write_str(":memory:"),
            Self::File(path) => path.display().fmt(f),
            Self::Postgres(address) => address.fmt(f),
        }
    }
}

fn cannot_use_key(path: &Path) -> String {
    format!("cannot use the master key {}", path.display())
}

/// Makes a file that appears whole and synced or not at all, and that only its owner can read.
/// Until then, its name starts with `prefix`.
pub fn create_private_file(
    path: &Path,
    prefix: &str,
    fill: impl FnOnce(&mut NamedTempFile) -> Result<()>,
) -> Result<()> {
    let path = std::path::absolute(path)?;
    let directory = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().prefix(prefix).tempfile_in(directory)?;
    fill(&mut file)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(&path)?;
    if cfg!(unix) {
        File::open(directory)?.sync_all()?;
    }
    Ok(())
}
