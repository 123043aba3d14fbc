//! Copying a file while a host serves it.

use std::path::Path;

use rusqlite::OpenFlags;

use super::open::connect;
use super::schema::{self, MIGRATIONS};
use crate::OpenError;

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
