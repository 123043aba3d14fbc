//! Versioned migrations. The file's `user_version` counts those that it has had.

use rusqlite::{Connection, TransactionBehavior};

use super::erasure::with_secure_delete;
use crate::OpenError;

/// A released migration is never edited: a change to the schema is a new file at the end.
pub(super) const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_initial.sql"),
    concat!(
        include_str!("migrations/002_large_runs.sql"),
        include_str!("migrations/002_calls.sql"),
        include_str!("migrations/002_search.sql"),
        include_str!("migrations/002_customers.sql"),
        include_str!("migrations/002_trigger_counts.sql"),
        include_str!("migrations/002_watches.sql"),
        include_str!("migrations/002_undelivered.sql"),
    ),
];

/// "THRU", which marks the file as ours.
const APPLICATION_ID: i32 = 0x5448_5255;

/// The file's version. It only reads, so a file that is refused stays untouched.
pub(super) fn version(connection: &Connection, known: usize) -> Result<usize, OpenError> {
    let (application, found, tables): (i32, i32, u32) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    let is_blank = (application, found, tables) == (0, 0, 0);
    match usize::try_from(found).ok().filter(|_| is_blank || application == APPLICATION_ID) {
        None => Err(OpenError::Foreign),
        Some(found) if found > known => Err(OpenError::Newer { found, known }),
        Some(found) => Ok(found),
    }
}

/// Applies the missing migrations, all in one transaction.
pub(super) fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<(), OpenError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = version(&transaction, migrations.len())?;
    if (1..migrations.len()).contains(&found) {
        tracing::info!("upgrading the database from format {found} to {}", migrations.len());
    }
    for (number, migration) in (1..).zip(migrations).skip(found) {
        // A migration that copies a table must leave no data that a later erasure would miss.
        with_secure_delete(&transaction, || transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", number)?;
    }
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (1);";
    const SECOND: &str = "ALTER TABLE t ADD b DEFAULT 2;";

    #[test]
    fn only_missing_migrations_run_and_the_data_stays() {
        let mut connection = Connection::open_in_memory().unwrap();
        for migrations in [&[FIRST][..], &[FIRST, SECOND], &[FIRST, SECOND]] {
            migrate(&mut connection, migrations).unwrap();
        }
        let row: (u32, u32, u32) =
            connection.query_row("SELECT count(*), a, b FROM t", [], |row| row.try_into()).unwrap();
        assert_eq!(row, (1, 1, 2));
    }

    #[test]
    fn a_failed_upgrade_leaves_the_old_version_whole() {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, &[FIRST]).unwrap();
        assert!(migrate(&mut connection, &[FIRST, SECOND, "not SQL"]).is_err());
        assert_eq!(version(&connection, 3).unwrap(), 1);
        assert!(connection.prepare("SELECT b FROM t").is_err());
    }
}
