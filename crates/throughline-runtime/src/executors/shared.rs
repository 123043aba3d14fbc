//! A value that all of a tenant's calls share, on every node. It is stored encrypted, and changed by
//! compare-and-swap.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use throughline_json as json;
use throughline_platform::World;
use throughline_protocol::Timestamp;
use throughline_store::{CommitError, Digest, SharedState, StoreError, Tenant, Write};

pub(super) trait SharedValue:
    Clone + Default + PartialEq + Serialize + DeserializeOwned
{
    /// When the value may be forgotten, if it is written `now`.
    fn keep_until(&self, now: Timestamp) -> Timestamp;
}

pub(super) struct Shared<T> {
    pub world: World,
    tenant: Tenant,
    key: Digest,
    of: PhantomData<T>,
}

impl<T: SharedValue> Shared<T> {
    pub fn new(world: &World, tenant: &Tenant, key: Digest) -> Self {
        Self { world: world.clone(), tenant: tenant.clone(), key, of: PhantomData }
    }

    /// Applies `change` to the value at the current time, and again if another node changed the value
    /// first. A value that stays the same is not written.
    pub async fn update<R>(
        &self,
        mut change: impl FnMut(&mut T, Timestamp) -> R,
    ) -> Result<R, StoreError> {
        let Self { world, tenant, key, .. } = self;
        loop {
            let (version, before) = match world.store.shared_state(tenant.key, *key).await? {
                Some(stored) => {
                    let value = json::from_slice(&world.vault.open(&stored.value)?);
                    (stored.version, value.map_err(|error| StoreError::Damaged(error.to_string()))?)
                }
                None => (0, T::default()),
            };
            let (mut value, now) = (T::clone(&before), world.clock.now());
            let result = change(&mut value, now);
            if value == before {
                return Ok(result);
            }
            let state = SharedState {
                version: version + 1,
                keep_until: value.keep_until(now),
                value: world.vault.seal(json::to_text(&value).as_bytes(), &world.random),
            };
            match world.commit(tenant, Write::PutSharedState { key: *key, state }, None).await {
                Ok(_) => return Ok(result),
                Err(CommitError::Conflict(_)) => {}
                Err(CommitError::Store(error)) => return Err(error),
            }
        }
    }
}
