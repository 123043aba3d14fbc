//! Opens a file, to serve it or to copy it: its lock, its settings and its connections.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::connections::Connections;
use super::schema::{self, MIGRATIONS};
use super::writer::Writer;
use super::{Database, Shared, SqliteStore, damage};
use crate::{OpenError, Role};

/// Enough for a slow scan not to hold up lookups; more would only compete for the processor.
const READERS: usize = 4;

/// How long to wait for another process, such as one that is adding a key.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Database(error.to_string()),
        }
    }
}

impl SqliteStore {
    /// Opens a database in memory. It does its work on the caller's thread, so a test on one thread
    /// is deterministic.
    pub fn in_memory() -> Result<Self, OpenError> {
        let mut connection = configured(Connection::open_in_memory()?)?;
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        schema::migrate(&mut connection, MIGRATIONS)?;
        Ok(Self::inline(connection))
    }

    /// Opens a read-only snapshot of a database that no host is serving, after migrating it.
    pub fn snapshot(path: &Path) -> Result<Self, OpenError> {
        open_for_copy(path).map(|(connection, _lock)| Self::inline(connection))
    }

    fn inline(connection: Connection) -> Self {
        let shared = Arc::new(Shared::default());
        let writer = Writer::new(connection, Arc::clone(&shared));
        Self { connections: Connections::Inline(Box::new(writer.into())), shared }
    }

    /// Opens the file, making and migrating it as needed.
    pub fn open(path: &Path, role: Role) -> Result<Self, OpenError> {
        damage::refuse_if_emptied(path)?;
        create_private(path)?;
        let path = path.canonicalize()?;
        if path.is_dir() {
            return Err(io::Error::from(ErrorKind::IsADirectory).into());
        }
        let mut connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let version = damage::checked_version(&connection)?;
        // An upgrade must not change the schema under a server that is still running.
        let upgrades = (1..MIGRATIONS.len()).contains(&version);
        let lock = (role == Role::Serve || upgrades).then(|| lock(&path)).transpose()?;

        // `synchronous = FULL` syncs the write-ahead log at each commit. That log keeps its size after
        // a checkpoint, because syncing a file that grows costs more. `secure_delete` keeps a row that
        // moves between pages from leaving a copy that an erasure would miss. Keys ascend, so a small
        // cache holds the pages that are being written.
        connection.execute_batch(
            "PRAGMA auto_vacuum = INCREMENTAL;
             PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON;
             PRAGMA secure_delete = FAST;
             PRAGMA journal_size_limit = 20000000;
             PRAGMA cache_size = -1500;",
        )?;
        schema::migrate(&mut connection, MIGRATIONS)?;
        let epoch = connection.query_row(
            "UPDATE host SET epoch = epoch + ? RETURNING epoch",
            [role == Role::Serve],
            |row| row.get(0),
        )?;

        let readers =
            (0..READERS).map(|_| connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY).map(Database));
        let readers = readers.collect::<Result<_, _>>()?;
        let shared = Arc::new(Shared { epoch, ..Shared::default() });
        let writer = Writer::new(connection, Arc::clone(&shared));
        Ok(Self { connections: Connections::threaded(writer, readers, lock)?, shared })
    }
}

/// Writes one moment of the database into the empty file `copy`, and checks the result. It only
/// reads the database, and so holds up no commit. The caller syncs the copy.
pub fn back_up(database: &Path, copy: &Path) -> Result<(), OpenError> {
    let source = connect(&database.canonicalize()?, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    if schema::version(&source, MIGRATIONS.len())? == 0 {
        return Err(OpenError::Database("it is empty".to_owned()));
    }
    let copy = copy.canonicalize()?;
    let name = copy.to_str().ok_or_else(|| OpenError::Database("a path must be UTF-8".into()))?;
    source.execute("VACUUM INTO ?", [name])?;
    let written = connect(&copy, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    match written.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
        finding if finding == "ok" => Ok(()),
        cause => Err(OpenError::Database(format!("the copy is damaged: {cause}"))),
    }
}

/// Opens and migrates an existing file. Returns a connection, and the lock that keeps hosts from
/// serving the file.
pub(crate) fn open_for_copy(path: &Path) -> Result<(Connection, Lock), OpenError> {
    damage::refuse_if_emptied(path)?;
    let path = path.canonicalize()?;
    let mut connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    if damage::checked_version(&connection)? == 0 {
        return Err(OpenError::Database("it is empty".to_owned()));
    }
    let lock = lock(&path)?;
    schema::migrate(&mut connection, MIGRATIONS)?;
    // One snapshot, since keys can be added meanwhile.
    connection.execute_batch("BEGIN")?;
    Ok((connection, lock))
}

/// The size of the statement cache. The store has fewer, so each is prepared once.
const STATEMENTS: usize = 160;

pub(super) fn connect(path: &Path, access: OpenFlags) -> Result<Connection, OpenError> {
    let connection = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    configured(connection)
}

fn configured(connection: Connection) -> Result<Connection, OpenError> {
    super::compression::register(&connection)?;
    connection.set_prepared_statement_cache_capacity(STATEMENTS);
    // Otherwise SQLite would plan many statements again for each new set of values.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

/// Makes an empty file that only its owner can read, unless there is one.
fn create_private(path: &Path) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// The lock on serving a database. The system releases it when the process ends, however it ends.
pub(crate) struct Lock(File);

/// Closing the file is not enough: a child process that is being started holds a copy of it.
impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn lock(database: &Path) -> Result<Lock, OpenError> {
    let mut path = PathBuf::from(database);
    path.as_mut_os_string().push(".lock");
    let file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Lock(file)),
        Err(TryLockError::WouldBlock) => Err(OpenError::InUse),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;

    #[test]
    fn the_lock_is_released_though_its_descriptor_has_a_copy() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("test.db");
        let _copy = lock(&path).unwrap().0.try_clone().unwrap();
        assert!(lock(&path).is_ok());
    }

    #[test]
    fn a_statement_is_planned_once_whatever_its_values() {
        let mut db = configured(Connection::open_in_memory().unwrap()).unwrap();
        schema::migrate(&mut db, MIGRATIONS).unwrap();
        let mut select = db.prepare("SELECT position FROM log WHERE run = ? LIMIT ?").unwrap();
        for value in 1..4 {
            assert!(!select.exists([value, value]).unwrap());
        }
        assert_eq!(select.get_status(StatementStatus::RePrepare), 0);
    }
}
