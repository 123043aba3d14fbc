//! All that the suite knows about the database behind a host.

use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;
use tempfile::TempDir;

/// An empty database, which is deleted on drop.
pub struct Database(TempDir);

impl Database {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The flags that lead a command to this database.
    pub fn flags(&self) -> [String; 2] {
        ["--db".to_owned(), self.path().display().to_string()]
    }

    /// Every stored byte.
    pub fn contents(&self) -> Vec<u8> {
        let files = [self.path(), self.path().with_extension("db-wal")];
        files.iter().flat_map(|file| fs::read(file).unwrap_or_default()).collect()
    }

    pub fn holds(&self, text: &str) -> bool {
        self.contents().windows(text.len()).any(|window| window == text.as_bytes())
    }

    /// No commit succeeds until the result is dropped.
    pub fn block_writes(&self) -> impl Sized + use<> {
        let connection = Connection::open(self.path()).unwrap();
        connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        connection
    }

    /// Makes it look as if a later release had migrated it.
    pub fn mark_as_newer(&self) {
        Connection::open(self.path()).unwrap().pragma_update(None, "user_version", 9999).unwrap();
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("test.db")
    }
}
