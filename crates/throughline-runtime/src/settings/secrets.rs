//! Secrets by name. A value is sealed under the master key, and opened only for a call or for the
//! check of a signature.

use throughline_engine::run::{HostPattern, Secret};
use throughline_platform::World;
use throughline_protocol::ApiError;
use throughline_store::{Digest, IdempotencyRecord, StoreError, Tenant, TenantKey, Write, digest};

use crate::settings::{check_name, not_deleted};

/// Room for a private key with its chain of certificates.
const MAX_VALUE_BYTES: usize = 64 << 10;

const MAX_HOSTS: usize = 32;

#[derive(Clone)]
pub struct Secrets(World);

impl Secrets {
    pub fn new(world: &World) -> Self {
        Self(world.clone())
    }

    /// Reads and decrypts the current values of those of these secrets that the tenant has.
    pub(crate) async fn read<'a>(
        &self,
        tenant: TenantKey,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Secret>, StoreError> {
        let mut secrets = Vec::new();
        for name in names {
            let Some(stored) = self.0.store.secret(tenant, name).await? else { continue };
            let opened = self.0.vault.open(&stored.sealed)?;
            let value = opened.strip_prefix(&label(tenant, name)).map(String::from_utf8_lossy);
            let damaged = |fault: &str| StoreError::Damaged(format!("the secret `{name}` {fault}"));
            let value = value.ok_or_else(|| damaged("holds another's value"))?.into_owned();
            let hosts = stored.hosts.iter().map(|host| host.parse()).collect::<Result<_, _>>();
            let hosts = hosts.map_err(|_| damaged("has a host that is none"))?;
            secrets.push(Secret { name: name.clone(), value, hosts });
        }
        Ok(secrets)
    }

    /// Makes the secret, or replaces its value. Without `hosts`, it keeps those that it has.
    pub async fn put(
        &self,
        tenant: &Tenant,
        name: &str,
        value: &str,
        hosts: Option<&[String]>,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<(), ApiError> {
        check_name("secret", name)?;
        let hosts = hosts.map(checked_hosts).transpose()?;
        if value.trim().is_empty() || value.len() > MAX_VALUE_BYTES {
            let message =
                format!("`value` must not be blank or over {} KiB", MAX_VALUE_BYTES >> 10);
            return Err(ApiError::invalid_field("value", message));
        }
        let labelled = [&label(tenant.key, name), value.as_bytes()].concat();
        let sealed = self.0.vault.seal(&labelled, &self.0.random);
        let write = Write::PutSecret { name: name.to_owned(), sealed, hosts };
        Ok(self.0.commit(tenant, write, idempotency_record).await.map(drop)?)
    }

    pub async fn delete(
        &self,
        tenant: &Tenant,
        name: &str,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<(), ApiError> {
        let write = Write::DeleteSecret { name: name.to_owned() };
        let deleted = self.0.commit(tenant, write, idempotency_record).await;
        deleted.map(drop).map_err(|error| not_deleted("secret", name, error))
    }
}

/// Validates and normalizes host patterns.
fn checked_hosts(hosts: &[String]) -> Result<Vec<String>, ApiError> {
    let refusal = |message| ApiError::invalid_field("hosts", message);
    if hosts.len() > MAX_HOSTS {
        return Err(refusal(format!("a secret has at most {MAX_HOSTS} `hosts`")));
    }
    let normalized = |host: &String| host.parse::<HostPattern>().map(String::from).map_err(refusal);
    hosts.iter().map(normalized).collect()
}

/// Sealed with the value, so that a row copied to another tenant or name does not open there.
fn label(tenant: TenantKey, name: &str) -> Digest {
    digest(&[&tenant.0.to_be_bytes(), name.as_bytes()])
}
