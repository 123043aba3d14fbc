//! Finds damage before anything is written, so that a refused file and its write-ahead log stay as
//! they were.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::schema::{self, MIGRATIONS};
use crate::OpenError;

/// A larger file is only sampled, so that the time to start does not grow with the data.
const CHECKED_WHOLE_BYTES: i64 = 16 << 20;

/// Refuses an empty file that has a write-ahead log. SQLite would take it for a new database, and
/// delete the log.
pub(super) fn refuse_if_emptied(path: &Path) -> Result<(), OpenError> {
    let Ok(path) = path.canonicalize() else { return Ok(()) };
    let mut log = PathBuf::from(&path);
    log.as_mut_os_string().push("-wal");
    if log.metadata().is_ok_and(|log| log.len() > 0) && path.metadata()?.len() == 0 {
        return Err(OpenError::Damaged("it is empty, but has a write-ahead log".to_owned()));
    }
    Ok(())
}

/// The file's version, unless the file is seen to be damaged.
pub(super) fn checked_version(connection: &Connection) -> Result<usize, OpenError> {
    let version = schema::version(connection, MIGRATIONS.len());
    let checked = version.and_then(|version| check(connection).map(|()| version));
    if let Err(OpenError::Damaged(_)) = checked {
        // Otherwise closing the connection would copy the write-ahead log into the file.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    }
    checked
}

fn check(connection: &Connection) -> Result<(), OpenError> {
    let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    if connection.query_row(size, [], |row| row.get::<_, i64>(0))? > CHECKED_WHOLE_BYTES {
        return Ok(read_first_rows(connection)?);
    }
    let finding: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    match finding.lines().last() {
        Some("ok") | None => Ok(()),
        Some(cause) => Err(OpenError::Damaged(cause.to_owned())),
    }
}

fn read_first_rows(connection: &Connection) -> rusqlite::Result<()> {
    let mut queries = connection.prepare(
        r#"SELECT format('SELECT * FROM "%w" LIMIT 1', name) FROM sqlite_schema
           WHERE type = 'table'"#,
    )?;
    for query in queries.query_map([], |row| row.get::<_, String>(0))? {
        connection.prepare(&query?)?.exists([])?;
    }
    Ok(())
}
