//! A cache of compiled plans by revision, bounded by their estimated memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use data_encoding::BASE64_NOPAD;
use foldhash::fast::FixedState;
use parking_lot::Mutex;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{OptionsBuilder, Weighter};
use throughline_engine::definition::{self, Problem};
use throughline_engine::plan::{Cipher, Plan};
use throughline_platform::Vault;
use throughline_store::{RevisionId, StoreError, Tenant, TenantKey};

use crate::Workflows;
use crate::blocking::run_blocking;
use crate::tokens::SignedLinks;

const CAPACITY_BYTES: u64 = 256 << 20;

/// An upper estimate of the memory that one value or key of a definition takes once compiled.
const BYTES_PER_VALUE: usize = 100;

type Key = (TenantKey, RevisionId);

/// A plan with its estimated size in bytes.
type Weighed = (Arc<Plan>, usize);

pub(super) struct PlanCache {
    plans: Cache<Key, Weighed, ByBytes, FixedState>,
    /// Each tenant compiles one plan at a time, so that many runs of one revision compile it once.
    compiling: Mutex<BTreeMap<TenantKey, Arc<tokio::sync::Mutex<()>>>>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Weighed> for ByBytes {
    /// Capped, because the cache would not admit a plan that nearly fills it.
    fn weight(&self, _: &Key, (_, bytes): &Weighed) -> u64 {
        (*bytes as u64).min(CAPACITY_BYTES / 2)
    }
}

impl PlanCache {
    /// One shard and a fixed hasher make evictions the same on every machine, as the simulation needs.
    pub fn new() -> Self {
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(256).weight_capacity(CAPACITY_BYTES);
        let options = options.build().unwrap_or_else(|_| unreachable!("the options are constant"));
        let lifecycle = DefaultLifecycle::default();
        let plans = Cache::with_options(options, ByBytes, FixedState::default(), lifecycle);
        Self { plans, compiling: Mutex::default() }
    }

    fn get(&self, key: Key) -> Option<Arc<Plan>> {
        self.plans.get(&key).map(|(plan, _)| plan)
    }
}

impl Workflows {
    /// The revision's plan, which is compiled unless it is in the cache.
    pub async fn plan(&self, tenant: &Tenant, id: RevisionId) -> Result<Arc<Plan>, StoreError> {
        let (Self { plans: cache, world, .. }, key) = (self, (tenant.key, id));
        if let Some(plan) = cache.get(key) {
            return Ok(plan);
        }
        let stored = self.revision(tenant, id).await?.definition;
        let lock = Arc::clone(cache.compiling.lock().entry(tenant.key).or_default());
        let guard = lock.lock_owned().await;
        if let Some(plan) = cache.get(key) {
            return Ok(plan);
        }
        let (loaded, _guard) = run_blocking(move || (weighed_plan(&stored), guard)).await?;
        let (mut plan, bytes) = loaded.map_err(|problems| {
            let (number, cause) = (id.number, problems.first().map_or("", |first| &first.message));
            StoreError::Damaged(format!("revision {number} of a workflow no longer loads: {cause}"))
        })?;
        plan.links = Some(Arc::new(SignedLinks::new(world)));
        plan.cipher = Some(Arc::new(MasterKey(world.vault.clone())));
        let plan = Arc::new(plan);
        cache.plans.insert(key, (Arc::clone(&plan), bytes));
        Ok(plan)
    }
}

/// The plan, and about how much memory it takes.
fn weighed_plan(stored: &str) -> Result<(Plan, usize), Vec<Problem>> {
    let plan = definition::plan_of_stored(stored)?;
    let marks = stored.bytes().filter(|byte| matches!(byte, b',' | b':' | b'[' | b'{'));
    let values = marks.count() * BYTES_PER_VALUE;
    let bytes = stored.len() + values + plan.pattern_bytes;
    Ok((plan, bytes))
}

/// Encrypts the true values that are masked in a run's log.
#[derive(Debug)]
pub struct MasterKey(pub Vault);

impl Cipher for MasterKey {
    fn seal(&self, text: &str) -> String {
        BASE64_NOPAD.encode(&self.0.seal_repeatably(text.as_bytes()))
    }

    fn open(&self, sealed: &str) -> Option<String> {
        String::from_utf8(self.0.open(&BASE64_NOPAD.decode(sealed.as_bytes()).ok()?).ok()?).ok()
    }
}
