//! The master key's file, and the check of a key against what a database holds.

use std::path::{Path, PathBuf};

use throughline_engine::plan::Cipher;
use throughline_events::webhooks::Subscription;
use throughline_platform::Vault;
use throughline_runtime::MasterKey;
use throughline_store::{LogStart, RunFilter, Store, StoreError, SubscriptionFilter, TenantKey};

pub const MASTER_KEY_VARIABLE: &str = "THROUGHLINE_MASTER_KEY";

pub fn key_file(database: &Path) -> PathBuf {
    database.with_added_extension("key")
}

/// Whether the key decrypts any stored secret, or there is none to decrypt. One success is proof, so
/// a damaged secret does not keep a host from starting. It tries every live subscription's secret,
/// a page of each tenant's named secrets, and the latest runs' encrypted records.
pub async fn opens_stored_secrets(vault: &Vault, store: &dyn Store) -> Result<bool, StoreError> {
    const PAGE: usize = 100;
    let (mut after, mut has_secrets) = (0, false);
    loop {
        let rows = store.subscriptions(SubscriptionFilter::Live, after, PAGE).await?;
        let Some(last) = rows.last() else { break };
        after = last.id.key;
        for row in rows {
            match Subscription::from_row(row)?.config.secrets {
                Some(sealed) if sealed.open(vault).is_ok() => return Ok(true),
                sealed => has_secrets |= sealed.is_some(),
            }
        }
    }
    let (mut after, mut runs_left) = (TenantKey(0), 3 * PAGE);
    loop {
        let tenants = store.tenants(after, PAGE).await?;
        let Some(last) = tenants.last() else { return Ok(!has_secrets) };
        after = last.key;
        for tenant in tenants {
            for secret in store.secrets(tenant.key, "", PAGE).await? {
                match store.secret(tenant.key, &secret.name).await? {
                    Some(stored) if vault.open(&stored.sealed).is_ok() => return Ok(true),
                    sealed => has_secrets |= sealed.is_some(),
                }
            }
            for run in store.runs(&tenant, RunFilter::default(), runs_left.min(PAGE)).await? {
                runs_left -= 1;
                let page = store.run_log(&tenant, &run.id, LogStart::Sequence(0)).await?;
                let entries = page.iter().flat_map(|page| &page.entries);
                let mut records = entries.flat_map(|entry| entry.records.with_sealed_parts());
                match records.find_map(|(_, sealed)| sealed) {
                    Some(sealed) if MasterKey(vault.clone()).open(sealed).is_some() => {
                        return Ok(true);
                    }
                    sealed => has_secrets |= sealed.is_some(),
                }
            }
        }
    }
}
