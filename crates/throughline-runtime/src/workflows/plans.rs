//! The plans of stored revisions, kept within a bound on their memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use throughline_engine::definition::{self, Problem};
use throughline_engine::plan::Plan;
use throughline_platform::World;
use throughline_store::{RevisionId, StoreError, TenantKey};

use crate::blocking::run_blocking;
use crate::records::cipher::MasterKey;
use crate::tokens::SignedLinks;

/// Plans are kept until they take about this much, and are then loaded again as needed.
const KEPT_BYTES: usize = 256 << 20;

/// What a value or a key of a definition can come to once it is compiled.
const BYTES_PER_VALUE: usize = 100;

#[derive(Default)]
pub(crate) struct Plans {
    kept: RwLock<Kept>,
    /// A tenant loads one at a time, so that a crowd of runs loads their plan once.
    turns: Mutex<BTreeMap<TenantKey, Arc<tokio::sync::Mutex<()>>>>,
}

#[derive(Default)]
struct Kept {
    by_revision: BTreeMap<(TenantKey, RevisionId), Arc<Plan>>,
    bytes: usize,
}

impl Kept {
    fn insert(&mut self, key: (TenantKey, RevisionId), plan: Arc<Plan>, bytes: usize) {
        if self.bytes + bytes > KEPT_BYTES {
            *self = Self::default();
        }
        self.bytes += bytes;
        self.by_revision.insert(key, plan);
    }
}

impl Plans {
    pub fn get(&self, tenant: TenantKey, id: RevisionId) -> Option<Arc<Plan>> {
        self.kept.read().by_revision.get(&(tenant, id)).cloned()
    }

    pub async fn load(
        &self,
        tenant: TenantKey,
        id: RevisionId,
        stored: String,
        world: &World,
    ) -> Result<Arc<Plan>, StoreError> {
        let line = Arc::clone(self.turns.lock().entry(tenant).or_default());
        let turn = line.lock_owned().await;
        if let Some(plan) = self.get(tenant, id) {
            return Ok(plan);
        }
        let (loaded, _turn) = run_blocking(move || (weighed_plan(&stored), turn)).await?;
        let (plan, bytes) = loaded.map_err(|problems| {
            let (number, cause) = (id.number, problems.first().map_or("", |first| &first.message));
            StoreError::Damaged(format!("revision {number} of a workflow no longer loads: {cause}"))
        })?;
        let plan = Arc::new(
            plan.with_links(Arc::new(SignedLinks::new(world)))
                .with_cipher(Arc::new(MasterKey(world.vault.clone()))),
        );
        self.kept.write().insert((tenant, id), Arc::clone(&plan), bytes);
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
