//! Between the limits that a tree of runs shares and the store's account of it.

use throughline_engine::run::Run;
use throughline_protocol::Spending;
use throughline_store::{Charge, StoreError, Tenant};

use crate::Runtime;

impl Runtime {
    /// What the run's account holds. Nothing if it has none, or can spend no more.
    pub(crate) async fn read_account(
        &self,
        tenant: &Tenant,
        run: &Run,
    ) -> Result<Option<Spending>, StoreError> {
        match run.account().filter(|_| !run.status().is_terminal()) {
            Some(account) => self.world.store.spent(tenant, account.key).await.map(Some),
            None => Ok(None),
        }
    }
}

/// Adds all that the run knows of and its account did not hold when it was `read`. That is what it
/// has just spent and, in a new account, what it has inherited.
pub(crate) fn charge(run: &Run, read: Spending) -> Option<Charge> {
    run.account().map(|account| Charge {
        account: account.key,
        added: run.spending().zip(read, u64::saturating_sub),
        most: run.assumed_limits(),
    })
}
