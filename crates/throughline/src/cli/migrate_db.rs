//! `throughline migrate-db`

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use throughline_store::postgres::{ImportError, Imported, import};
use throughline_store::sqlite::SqliteStore;

use super::given_master_key;
use super::terminal::{say, say_on_stderr};
use crate::database::Database;
use crate::master_key::{MASTER_KEY_VARIABLE, key_file};

#[derive(clap::Args)]
#[command(
    after_help = "Stop the host first. The file is left as it is, and a copy that was interrupted can be run again."
)]
pub struct MigrateDb {
    /// The SQLite database
    #[arg(long, value_name = "FILE")]
    from: String,
    /// An empty PostgreSQL database
    #[arg(long, value_name = "URL")]
    to: String,
}

impl MigrateDb {
    pub async fn execute(self) -> Result<()> {
        let Database::Postgres(target) = Database::parse(&self.to)? else {
            bail!("--to must be a postgres:// URL");
        };
        let Ok(Database::File(from)) = Database::parse(&self.from) else {
            bail!("--from must be a SQLite file's path");
        };
        ensure!(from.is_file(), "there is no database at {}", from.display());
        let (given, key_file) = (given_master_key(), key_file(&from));
        ensure!(
            given.is_some() || key_file.exists(),
            "there is no {}; set {MASTER_KEY_VARIABLE} to the key that the host ran with",
            key_file.display()
        );
        let source = Database::File(from.clone());
        let vault = source.vault(given.as_deref())?;
        // The new database records the id of this master key, and refuses nodes that have another.
        ensure!(
            !key_file.exists() || source.vault(None)?.key_id() == vault.key_id(),
            "{MASTER_KEY_VARIABLE} is not the key in {}; unset it, or move that file if the host did not run with it",
            key_file.display()
        );
        let snapshot = SqliteStore::snapshot(&from).map_err(ImportError::Source)?;
        source.check_master_key(&snapshot, &vault).await?;
        drop(snapshot);

        let style =
            ProgressStyle::with_template("{msg:16} {wide_bar} {human_pos}/{human_len} rows")?;
        let bar = ProgressBar::no_length().with_style(style);
        let progress = |table: &str, copied, total| {
            if bar.is_hidden() && bar.message() != table {
                say_on_stderr(format_args!("copying {table}: {copied} of {total} rows in all"));
            }
            bar.set_message(table.to_owned());
            bar.set_length(total);
            bar.set_position(copied);
        };
        let imported = import(&from, &target, &vault.key_id(), progress).await;
        bar.finish_and_clear();

        let done = match imported? {
            Imported::Rows(rows) => format!("Copied {rows} rows to {target}."),
            Imported::Already => format!("{target} already holds this copy."),
        };
        let key = match given {
            Some(_) => "as it is now".to_owned(),
            None => format!("set to the content of {}", key_file.display()),
        };
        Ok(say(format!(
            "{done}\nStart each node with that URL as --db, and {MASTER_KEY_VARIABLE} {key}."
        ))?)
    }
}
