//! Vars: a tenant's non-secret settings. A run reads those that its workflow names once, and keeps
//! them in its log.

use throughline_engine::plan::Plan;
use throughline_json::{self as json, Object, Value};
use throughline_platform::World;
use throughline_protocol::ApiError;
use throughline_store::{IdempotencyRecord, StoreError, Tenant, Var, Write};

use crate::settings::{check_name, not_deleted};

/// Every run that names a var logs its value.
const MAX_VALUE_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct Vars(World);

impl Vars {
    pub fn new(world: &World) -> Self {
        Self(world.clone())
    }

    /// Makes the var, or replaces its value.
    pub async fn put(
        &self,
        tenant: &Tenant,
        name: &str,
        value: &Value,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<(), ApiError> {
        check_name("var", name)?;
        let refusal = |fault| ApiError::invalid_field("value", format!("`value` {fault}"));
        if json::storable_size(value).map_err(refusal)? > MAX_VALUE_BYTES {
            return Err(refusal(format!("is larger than {} KiB", MAX_VALUE_BYTES >> 10)));
        }
        let write = Write::PutVar { name: name.to_owned(), value: json::to_text(value) };
        Ok(self.0.commit(tenant, write, idempotency_record).await.map(drop)?)
    }

    pub async fn delete(
        &self,
        tenant: &Tenant,
        name: &str,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<(), ApiError> {
        let deleted =
            self.0.commit(tenant, Write::DeleteVar { name: name.to_owned() }, idempotency_record);
        deleted.await.map(drop).map_err(|error| not_deleted("var", name, error))
    }

    pub fn value_of(var: &Var) -> Result<Value, StoreError> {
        json::parse_stored(var.value.clone())
            .map_err(|error| StoreError::Damaged(format!("the var `{}`: {error}", var.name)))
    }
}

/// The current values of the vars that the workflow names.
pub(crate) async fn named_by(
    world: &World,
    tenant: &Tenant,
    plan: &Plan,
) -> Result<Object, StoreError> {
    if plan.vars.is_empty() {
        return Ok(Object::new());
    }
    let vars = world.store.vars_named(tenant.key, &plan.vars).await?;
    vars.iter().map(|var| Ok((var.name.as_str(), Vars::value_of(var)?))).collect()
}
