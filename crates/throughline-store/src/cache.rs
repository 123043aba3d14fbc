//! Caches the catalog's rows that nearly every request looks up: keys, workflows and entities'
//! settings.
//!
//! A store clears the cache when it learns of any change to the catalog. The absence of a key or a
//! workflow is never cached, since another process may add one.

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::{ApiKey, EntityKey, EntitySettings, KeyHash, Result, TenantKey, WorkflowHead};

/// The most rows of one table.
const CAPACITY: usize = 20_000;

#[derive(Default)]
pub(crate) struct Cache {
    pub keys: Table<KeyHash, Arc<ApiKey>>,
    pub keys_named: Table<(TenantKey, String), NamedKeys>,
    pub entity_settings: Table<(TenantKey, EntityKey), Arc<EntitySettings>>,
    pub workflows: Table<(TenantKey, String), WorkflowHead>,
}

/// The keys that share a name. Another process can add one, so the list soon expires.
#[derive(Clone)]
pub(crate) struct NamedKeys {
    pub keys: Arc<[ApiKey]>,
    pub read_at: Instant,
}

impl NamedKeys {
    pub fn is_fresh(&self) -> bool {
        self.read_at.elapsed() < Duration::from_millis(250)
    }
}

impl Cache {
    pub fn clear(&self) {
        self.keys.clear();
        self.keys_named.clear();
        self.entity_settings.clear();
        self.workflows.clear();
    }
}

/// Rows are cached under the generation in which their read began. So a read that overlaps a change,
/// and may have seen the old row, caches nothing that a later lookup can find.
pub(crate) struct Table<K, V> {
    rows: quick_cache::sync::Cache<(u64, K), V>,
    generation: AtomicU64,
}

impl<K: Eq + Hash, V: Clone> Default for Table<K, V> {
    fn default() -> Self {
        Self { rows: quick_cache::sync::Cache::new(CAPACITY), generation: AtomicU64::new(0) }
    }
}

impl<K: Eq + Hash, V: Clone> Table<K, V> {
    pub async fn get_or(
        &self,
        key: K,
        read: impl Future<Output = Result<Option<V>>>,
    ) -> Result<Option<V>> {
        self.get_if_or(key, |_| true, read).await
    }

    pub async fn get_if_or(
        &self,
        key: K,
        is_usable: impl Fn(&V) -> bool,
        read: impl Future<Output = Result<Option<V>>>,
    ) -> Result<Option<V>> {
        let key = (self.generation.load(Ordering::SeqCst), key);
        if let Some(row) = self.rows.get(&key).filter(is_usable) {
            return Ok(Some(row));
        }
        let found = read.await?;
        if let Some(row) = &found {
            self.rows.insert(key, row.clone());
        }
        Ok(found)
    }

    fn clear(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
        self.rows.clear();
    }
}
