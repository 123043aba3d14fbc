//! Keys, workflows and entities' settings, which nearly every request looks up.
//!
//! A store keeps what it has found until it learns of a change. What was not found is never kept,
//! since another process may add keys.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use crate::{ApiKey, EntityKey, EntitySettings, KeyHash, Result, TenantKey, WorkflowHead};

/// Past this a table starts over, which costs each of its users one read.
const CAPACITY: usize = 20_000;

#[derive(Default)]
pub(crate) struct Cache {
    pub keys: Table<KeyHash, Arc<ApiKey>>,
    pub keys_named: Table<(TenantKey, String), NamedKeys>,
    pub entity_settings: Table<(TenantKey, EntityKey), Arc<EntitySettings>>,
    pub workflows: Table<(TenantKey, String), WorkflowHead>,
}

/// Another process can add to such a list, so it is trusted only briefly.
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

/// The rows, and how often they have been cleared.
pub(crate) struct Table<K, V>(RwLock<(BTreeMap<K, V>, u64)>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(RwLock::new((BTreeMap::new(), 0)))
    }
}

impl<K: Ord, V: Clone> Table<K, V> {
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
        let clears_before = {
            let (rows, clears) = &*self.0.read();
            if let Some(row) = rows.get(&key).filter(|row| is_usable(row)) {
                return Ok(Some(row.clone()));
            }
            *clears
        };
        let found = read.await?;
        let (rows, clears) = &mut *self.0.write();
        // A read that overlapped a change may have seen the old row.
        if let Some(row) = found.as_ref().filter(|_| *clears == clears_before) {
            if rows.len() >= CAPACITY {
                rows.clear();
            }
            rows.insert(key, row.clone());
        }
        Ok(found)
    }

    fn clear(&self) {
        let (rows, clears) = &mut *self.0.write();
        rows.clear();
        *clears += 1;
    }
}
