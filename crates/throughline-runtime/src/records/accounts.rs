//! Shared spending limits. A tree of runs has one account in the store, which each commit charges.

use throughline_engine::run::Run;
use throughline_protocol::Spending;
use throughline_store::{Charge, StoreError, Tenant};

use crate::Runtime;

impl Runtime {
    /// The total spent from the run's account. `None` if the run has no account, or has ended.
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

/// The charge for a commit: the spending that the run knows of, minus what the account held when it
/// was `read`. That is what the run has just spent and, for a new account, what it inherited.
pub(crate) fn charge(run: &Run, read: Spending) -> Option<Charge> {
    run.account().map(|account| Charge {
        account: account.key,
        added: run.spending().zip(read, u64::saturating_sub),
        limit: run.assumed_limits(),
    })
}
