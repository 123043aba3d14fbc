//! Secrets by name. A value is sealed under the master key, and opened only for a call or for the
//! check of a signature.

use throughline_feed::World;
use throughline_json::excerpt;
use throughline_protocol::ApiError;
use throughline_store::{
    CommitError, Conflict, Digest, Receipt, StoreError, Tenant, TenantKey, Write, digest,
};

/// Room for a private key with its chain of certificates.
const MAX_VALUE_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Secrets(World);

impl Secrets {
    pub fn new(world: &World) -> Self {
        Self(world.clone())
    }

    /// The value as it is now, whichever node set it. Nothing if the tenant has no such secret.
    pub async fn reveal(
        &self,
        tenant: TenantKey,
        name: &str,
    ) -> Result<Option<String>, StoreError> {
        let Some(sealed) = self.0.store.secret(tenant, name).await? else { return Ok(None) };
        let opened = self.0.vault.open(&sealed)?;
        let value = opened.strip_prefix(&label(tenant, name)).map(String::from_utf8_lossy);
        let misplaced =
            || StoreError::Damaged(format!("the secret `{name}` holds another's value"));
        Ok(Some(value.ok_or_else(misplaced)?.into_owned()))
    }

    /// Makes the secret, or replaces its value.
    pub async fn put(
        &self,
        tenant: &Tenant,
        name: &str,
        value: &str,
        receipt: Option<Receipt>,
    ) -> Result<(), ApiError> {
        if !throughline_protocol::is_identifier(name) {
            let rule = "use up to 128 letters, digits and `_`, not starting with a digit";
            let message = format!("`{}` cannot be a secret's name; {rule}", excerpt(name));
            return Err(ApiError::invalid_field("name", message));
        }
        if value.trim().is_empty() || value.len() > MAX_VALUE_BYTES {
            let message =
                format!("`value` must not be blank or over {} KiB", MAX_VALUE_BYTES >> 10);
            return Err(ApiError::invalid_field("value", message));
        }
        let labelled = [&label(tenant.key, name), value.as_bytes()].concat();
        let sealed = self.0.vault.seal(&labelled, &self.0.random);
        self.0.commit(tenant, Write::PutSecret { name: name.to_owned(), sealed }, receipt).await?;
        Ok(())
    }

    pub async fn delete(
        &self,
        tenant: &Tenant,
        name: &str,
        receipt: Option<Receipt>,
    ) -> Result<(), ApiError> {
        match self.0.commit(tenant, Write::DeleteSecret { name: name.to_owned() }, receipt).await {
            Err(CommitError::Conflict(Conflict::Stale)) => {
                Err(ApiError::not_found(format!("there is no secret `{}`", excerpt(name))))
            }
            committed => Ok(committed.map(drop)?),
        }
    }
}

/// Sealed with the value, so that a row copied to another tenant or name does not open there.
fn label(tenant: TenantKey, name: &str) -> Digest {
    digest(&[&tenant.0.to_be_bytes(), name.as_bytes()])
}
