use std::fs::{self, File};

use rusqlite::Connection;
use throughline_store::sqlite::SqliteStore;

use super::*;
use crate::sqlite_file::Database;

fn of_format_1() -> Database {
    let database = Database::new();
    database.execute(&format!(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN; {}
         PRAGMA application_id = 0x54485255; PRAGMA user_version = 1;
         INSERT INTO tenants (key, name) VALUES (1, 'acme');
         INSERT INTO entities (key, tenant, name) VALUES (1, 1, 'pay');
         INSERT INTO runs VALUES (1, 1001, 1, 1, 1, NULL, 1, 'running', 4, NULL, 1, 0, NULL, NULL);
         INSERT INTO inheritances VALUES (1, CAST(x'{}' AS TEXT));
         INSERT INTO log VALUES (5000, 1001, 0, 1, 1, 0, 1, 3, 1, 0, NULL, NULL, NULL, '{OWN_ENTRY}');
         COMMIT",
        include_str!("../../../src/sqlite/migrations/001_initial.sql"),
        hex(&inheritance()),
    ));
    database
}

fn format_of(database: &Database) -> u32 {
    let connection = Connection::open(database.path()).unwrap();
    connection.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn a_file_opens_whole_and_keeps_no_copy_that_an_erasure_would_miss() {
    let database = of_format_1();
    let acme = database.open(Role::Serve).await;
    let run = finish_the_run(&acme).await;
    let erasure = Erasure::of(run.id.clone(), 2, &run.log_from(0).await);
    acme.write_at(at(0), Write::Erase(Box::new(erasure))).await;
    acme.store.scrub().await.unwrap();
    assert!(!database.holds("a-private-word"));
}

#[tokio::test]
async fn events_that_never_arrived_become_undelivered() {
    let database = of_format_1();
    database.execute(&format!(
        "INSERT INTO subscriptions VALUES (7, 1, 1, 'ann', 1, 1, NULL, 1, NULL, '{{}}');
         INSERT INTO lanes VALUES (7, 0, 60, 0, 0, '');
         INSERT INTO deliveries VALUES (1, 7, 50, 1, 0, 1, 0);
         INSERT INTO attempts SELECT NULL, 7, column1, 1, column2, column3, 0, 0, column4, 500, NULL, NULL, NULL
         FROM (VALUES {ATTEMPTS})"
    ));
    check_the_undelivered(&database.open(Role::Serve).await).await;
}

#[test]
fn a_file_is_not_upgraded_under_the_host_that_serves_it() {
    let database = of_format_1();
    let lock = File::create(database.path().with_extension("db.lock")).unwrap();
    lock.lock().unwrap();
    let before = database.files();
    for role in [Role::Serve, Role::Administer] {
        assert!(matches!(SqliteStore::open(&database.path(), role), Err(OpenError::InUse)));
    }
    assert!(matches!(SqliteStore::snapshot(&database.path()), Err(OpenError::InUse)));
    assert!(database.files() == before);
}

/// A kill leaves some beginning of what the upgrade writes to the write-ahead log.
#[tokio::test]
async fn an_upgrade_that_is_cut_short_at_any_page_is_made_again() {
    let database = of_format_1();
    let log_of = |database: &Database| database.path().with_extension("db-wal");
    let file = fs::read(database.path()).unwrap();
    let _open = SqliteStore::open(&database.path(), Role::Serve).unwrap();
    let log = fs::read(log_of(&database)).unwrap();

    let mut formats = Vec::new();
    for length in (0..log.len()).step_by(4096).chain([log.len()]) {
        let killed = Database::new();
        fs::write(killed.path(), &file).unwrap();
        fs::write(log_of(&killed), &log[..length]).unwrap();
        formats.push(format_of(&killed));
        finish_the_run(&killed.open(Role::Serve).await).await;
    }
    formats.dedup();
    assert!(matches!(formats[..], [1, upgraded] if upgraded > 1), "{formats:?}");
}
