//! All that the suite knows about the database behind a host.

use std::fs;
use std::process::Command;

use data_encoding::BASE64;
use rusqlite::Connection;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use throughline_testbed::{Postgres, PostgresDatabase};

/// An empty database, which is deleted on drop.
pub enum Database {
    Sqlite(TempDir),
    Postgres(PostgresDatabase),
}

impl Database {
    /// A database of the kind that `THROUGHLINE_TEST_DB` names.
    pub fn new() -> Self {
        match std::env::var("THROUGHLINE_TEST_DB").as_deref() {
            Ok("postgres") => Self::on(&Postgres::shared()),
            Ok("sqlite") | Err(_) => Self::sqlite(),
            Ok(other) => panic!("THROUGHLINE_TEST_DB must be sqlite or postgres, not {other}"),
        }
    }

    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub fn on(server: &Postgres) -> Self {
        Self::Postgres(server.database())
    }

    /// A master key for a host on PostgreSQL. On SQLite, a host makes its own beside the file.
    pub fn master_key(&self) -> String {
        BASE64.encode(&Sha256::digest(self.name()))
    }

    #[track_caller]
    pub fn postgres(&self) -> &PostgresDatabase {
        let Self::Postgres(database) = self else { panic!("this database is not PostgreSQL") };
        database
    }

    /// The value of `--db`.
    pub fn name(&self) -> String {
        match self {
            Self::Sqlite(directory) => directory.path().join("test.db").display().to_string(),
            Self::Postgres(database) => database.url(),
        }
    }

    /// Points a command at this database. A later flag or variable overrides that.
    pub fn configure<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        if let Self::Postgres(_) = self {
            command.env("THROUGHLINE_MASTER_KEY", self.master_key());
        }
        command.env("THROUGHLINE_DB", self.name())
    }

    /// Every stored byte.
    pub fn contents(&self) -> Vec<u8> {
        match self {
            Self::Sqlite(_) => {
                let files = [self.name(), self.name() + "-wal"];
                files.iter().flat_map(|file| fs::read(file).unwrap_or_default()).collect()
            }
            Self::Postgres(database) => database.dump().into_bytes(),
        }
    }

    pub fn holds(&self, text: &str) -> bool {
        memchr::memmem::find(&self.contents(), text.as_bytes()).is_some()
    }

    /// No commit succeeds until the result is dropped.
    pub fn block_writes(&self) -> Box<dyn Send> {
        match self {
            Self::Sqlite(_) => {
                let connection = Connection::open(self.name()).unwrap();
                connection.execute_batch("BEGIN IMMEDIATE").unwrap();
                Box::new(connection)
            }
            Self::Postgres(database) => {
                Box::new(database.hold("LOCK throughline.heads IN EXCLUSIVE MODE"))
            }
        }
    }

    /// Skips the wait for the leases of nodes that were killed.
    pub fn end_leases(&self) {
        if let Self::Postgres(database) = self {
            database.sql("DELETE FROM throughline.nodes");
        }
    }

    /// Runs a statement that both databases accept. Write `$` before each table's name.
    pub fn execute(&self, sql: &str) {
        match self {
            Self::Sqlite(_) => {
                Connection::open(self.name()).unwrap().execute_batch(&sql.replace('$', "")).unwrap()
            }
            Self::Postgres(database) => drop(database.sql(&sql.replace('$', "throughline."))),
        }
    }

    /// Makes it look as if a later release had migrated it.
    pub fn mark_as_newer(&self) {
        match self {
            Self::Sqlite(_) => {
                let connection = Connection::open(self.name()).unwrap();
                connection.pragma_update(None, "user_version", 9999).unwrap();
            }
            Self::Postgres(database) => {
                database.sql("UPDATE throughline.host SET version = 9999");
            }
        }
    }
}
