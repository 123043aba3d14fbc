//! Finds which votes on an approval still count. A vote is void once its key is revoked. The engine
//! knows nothing of keys, so each new vote carries the list of revoked voters.

use std::sync::Arc;

use throughline_engine::run::{Run, Voter};
use throughline_store::{RunRow, StoreError, Tenant};

use crate::Runtime;

impl Runtime {
    /// Those who have voted at the step with a key that has been revoked since.
    pub async fn revoked_voters(
        self: &Arc<Self>,
        row: &RunRow,
        node_id: &str,
    ) -> Result<Vec<Voter>, StoreError> {
        let voters_at = |run: &Run| {
            let open = run.open_interrupts().filter(|(step, _)| *step == node_id);
            Vec::from_iter(open.flat_map(|(_, open)| open.voters()))
        };
        let voters = self.read(row, voters_at).await?.unwrap_or_default();
        self.revoked_among(&row.tenant, &voters).await
    }

    /// The names of those among `voters` whose votes still count.
    pub async fn counted_voters(
        &self,
        tenant: &Tenant,
        mut voters: Vec<Voter>,
    ) -> Result<Vec<String>, StoreError> {
        let revoked = self.revoked_among(tenant, &voters).await?;
        voters.retain(|voter| !revoked.contains(voter));
        Ok(voters.into_iter().map(|voter| voter.name).collect())
    }

    /// A key that has only expired still counts. A vote that names no key counts while its name has any
    /// unrevoked key.
    async fn revoked_among(
        &self,
        tenant: &Tenant,
        voters: &[Voter],
    ) -> Result<Vec<Voter>, StoreError> {
        let mut revoked = Vec::new();
        for voter in voters {
            let unrevoked = self.world.store.keys_named(tenant, &voter.name).await?;
            if !unrevoked.iter().any(|key| voter.key.as_ref().is_none_or(|id| *id == key.id)) {
                revoked.push(voter.clone());
            }
        }
        Ok(revoked)
    }
}
