//! `throughline backup`

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use throughline_store::sqlite::back_up;

use super::terminal::say;
use super::{DatabaseFlag, given_master_key};
use crate::database::{Database, create_private_file};
use crate::master_key::{MASTER_KEY_VARIABLE, key_file};

#[derive(clap::Args)]
#[command(
    after_help = "The host can go on serving. The backup does not hold the master key, without which its secrets cannot be read."
)]
pub struct Backup {
    /// The file to write; it must not exist yet
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseFlag,
}

impl Backup {
    pub fn execute(self) -> Result<()> {
        let database = match self.database.parse()? {
            Database::File(path) => path,
            Database::Memory => bail!("a database in memory cannot be backed up"),
            Database::Postgres(_) => bail!(
                "back up PostgreSQL with `pg_dump --schema=throughline --no-owner URL`, and keep {MASTER_KEY_VARIABLE} with the dump"
            ),
        };
        let (source, file) = (database.display(), self.file.display());
        ensure!(database.is_file(), "there is no database at {source} (--db)");
        ensure!(!self.file.exists(), "{file} exists already; name a new file");
        create_private_file(&self.file, ".unfinished-backup-", |copy| {
            Ok(back_up(&database, copy.path())?)
        })
        .with_context(|| format!("cannot copy {source} to {file}"))?;
        let key = key_file(&database);
        let key = match given_master_key().is_none() && key.exists() {
            true => format!("a copy of {}", key.display()),
            false => format!("the host's {MASTER_KEY_VARIABLE}"),
        };
        Ok(say(format!(
            "Copied {source} to {file}.\n\
             Its secrets cannot be read without the master key, so keep {key} too.\n\
             To restore, copy it into an empty directory, and serve that file with the same key."
        ))?)
    }
}
