//! Test mode's `armIdempotencyHold` seam. A hold only makes one request to start a run slow, so the
//! `409` that a concurrent duplicate gets comes from the same code as in production.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use throughline_protocol::api::capabilities::{self as api, ArmIdempotencyHold};
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::{Tenant, TenantKey, Write};
use tokio::time::Instant;

use crate::idempotency::check_key;
use crate::{Caller, Input, Reply, Service};

const LONGEST_HOLD_MS: u64 = 10_000;

const UNUSED_HOLD_LASTS: Duration = Duration::from_secs(60);
const MAX_HOLDS: usize = 10_000;

#[derive(Default)]
pub struct Holds(Mutex<BTreeMap<(TenantKey, String), Hold>>);

struct Hold {
    span: Duration,
    armed_at: Instant,
}

impl Hold {
    fn is_fresh(&self) -> bool {
        self.armed_at.elapsed() < UNUSED_HOLD_LASTS
    }
}

impl Holds {
    /// Waits out the hold on this idempotency key, if there is one, and uses it up.
    pub async fn serve(&self, tenant: &Tenant, key: Option<String>) {
        let hold = key.and_then(|key| self.0.lock().remove(&(tenant.key, key)));
        if let Some(hold) = hold.filter(Hold::is_fresh) {
            tokio::time::sleep(hold.span).await;
        }
    }

    fn arm(&self, tenant: &Tenant, key: String, span: Duration) -> Result<(), ApiError> {
        let mut holds = self.0.lock();
        holds.retain(|_, hold| hold.is_fresh());
        if holds.len() >= MAX_HOLDS {
            return Err(ApiError::new(ErrorCode::RateLimited, "too many holds are armed"));
        }
        holds.insert((tenant.key, key), Hold { span, armed_at: Instant::now() });
        Ok(())
    }
}

impl Service {
    pub async fn arm_hold(
        self: &Arc<Self>,
        caller: &Caller,
        input: Input<'_, api::Hold>,
    ) -> Result<Reply<api::Hold>, ApiError> {
        caller.authorize::<ArmIdempotencyHold>()?;
        self.idempotent(caller.operation("armIdempotencyHold", ""), input, async |body, guard| {
            let hold = body.parse().await?;
            check_key(&hold.key).map_err(|error| ApiError::invalid_field("key", error.message))?;
            if !(1..=LONGEST_HOLD_MS).contains(&hold.hold_ms) {
                let message = format!("`holdMs` must be from 1 to {LONGEST_HOLD_MS}");
                return Err(ApiError::invalid_field("holdMs", message));
            }
            let reply = Reply::json(StatusCode::CREATED, &hold);
            guard.service.holds.arm(
                &guard.tenant,
                hold.key,
                Duration::from_millis(hold.hold_ms),
            )?;
            guard.commit(Write::Nothing, &reply).await?;
            Ok(reply)
        })
        .await
    }
}
