//! An empty store of each kind, with whatever must outlive it.

use std::sync::Arc;

use tempfile::TempDir;
use throughline_store::postgres::{Address, PostgresStore};
use throughline_store::sqlite::SqliteStore;
use throughline_store::{Role, Store};
use throughline_testbed::{Postgres, PostgresDatabase};

pub async fn file() -> (Arc<dyn Store>, TempDir) {
    let directory = TempDir::new().unwrap();
    let store = SqliteStore::open(&directory.path().join("test.db"), Role::Serve).unwrap();
    (Arc::new(store), directory)
}

pub async fn memory() -> (Arc<dyn Store>, ()) {
    (Arc::new(SqliteStore::in_memory().unwrap()), ())
}

pub async fn postgres() -> (Arc<dyn Store>, PostgresDatabase) {
    let database = Postgres::shared().database();
    (node(&database).await, database)
}

/// One more node on a PostgreSQL database.
pub async fn node(database: &PostgresDatabase) -> Arc<dyn Store> {
    let address = Address::parse(&database.url()).unwrap();
    Arc::new(PostgresStore::open(&address, Role::Serve).await.unwrap())
}
