//! An empty store of each kind, with whatever must outlive it.

use std::sync::Arc;

use tempfile::TempDir;
use throughline_store::Store;
use throughline_store::sqlite::{Role, SqliteStore};

pub async fn file() -> (Arc<dyn Store>, TempDir) {
    let directory = TempDir::new().unwrap();
    let store = SqliteStore::open(&directory.path().join("test.db"), Role::Serve).unwrap();
    (Arc::new(store), directory)
}

pub async fn memory() -> (Arc<dyn Store>, ()) {
    (Arc::new(SqliteStore::in_memory().unwrap()), ())
}
