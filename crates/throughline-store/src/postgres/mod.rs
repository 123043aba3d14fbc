//! The store on PostgreSQL, which any number of nodes can share.
//!
//! Every operation is one statement that needs nothing from its session. So it works behind a
//! pooler in transaction mode, and a node that freezes holds no lock. Everything is in the schema
//! `throughline`.
//!
//! A commit goes from `writer`, which forms batches, through `changes`, which encodes them, to
//! `routines/commit.sql`. Frequent writes have a routine each, and rare ones are SQL in Rust: see
//! `statement`.

mod address;
mod catalog;
mod changes;
mod database;
mod deliveries;
mod files;
mod import;
mod log;
mod node;
mod retention;
mod runs;
mod schema;
mod search;
mod settings;
mod shared_state;
mod statement;
mod subscriptions;
mod texts;
mod tls;
mod triggers;
mod watches;
mod writer;

use std::sync::{Arc, OnceLock};

use tokio::sync::{Notify, broadcast, mpsc};
use tokio_util::task::AbortOnDropHandle;

pub use address::Address;
pub use import::{ImportError, Imported, import};
pub use node::LEASE;

use crate::{LogListener, OpenError, Role, Signal, Store};
use catalog::CatalogCache;
use database::{Database, args};
use statement::Statement;

pub struct PostgresStore {
    db: Arc<Database>,
    shared: Arc<Shared>,
    queue: mpsc::Sender<writer::Job>,
    catalog: CatalogCache,
    _writer: AbortOnDropHandle<()>,
    /// The heartbeat and the listener. A process that only administers has neither.
    membership: parking_lot::Mutex<Vec<AbortOnDropHandle<()>>>,
}

/// What the store and its tasks all use.
struct Shared {
    database: Arc<Database>,
    listener: OnceLock<Arc<dyn LogListener>>,
    signals: broadcast::Sender<Signal>,
    trigger_became_due: Notify,
    index_became_due: Notify,
}

impl Store for PostgresStore {}

impl PostgresStore {
    /// Connects, making and migrating the schema as needed. To serve is to join as a node.
    pub async fn open(address: &Address, role: Role) -> Result<Self, OpenError> {
        let db = Arc::new(Database::connect(address).await?);
        let shared = Arc::new(Shared {
            database: Arc::clone(&db),
            listener: OnceLock::new(),
            signals: broadcast::Sender::new(1024),
            trigger_became_due: Notify::new(),
            index_became_due: Notify::new(),
        });
        let membership = match role {
            Role::Serve => node::join(&shared, address).await?,
            Role::Administer => Vec::new(),
        };
        let (queue, writer) = writer::start(&shared);
        Ok(Self {
            db,
            shared,
            queue,
            catalog: CatalogCache::default(),
            _writer: writer,
            membership: membership.into(),
        })
    }

    /// Whether the database is for the master key with this id. The first one given is recorded.
    pub async fn claim_master_key(&self, key_id: &str) -> crate::Result<bool> {
        let sql = "UPDATE host SET master_key_id = $1 WHERE coalesce(master_key_id, $1) = $1";
        Ok(self.db.execute(Statement::new(sql, args![key_id])).await? > 0)
    }
}
