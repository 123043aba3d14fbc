//! Test mode's `armIdempotencyHold` seam. A hold only makes one request to start a run slow, so the
//! `409` that a concurrent duplicate gets comes from the same code as in production.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::{Tenant, TenantKey};
use tokio::time::Instant;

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

    pub fn arm(&self, tenant: &Tenant, key: String, span: Duration) -> Result<(), ApiError> {
        let mut holds = self.0.lock();
        holds.retain(|_, hold| hold.is_fresh());
        if holds.len() >= MAX_HOLDS {
            return Err(ApiError::new(ErrorCode::RateLimited, "too many holds are armed"));
        }
        holds.insert((tenant.key, key), Hold { span, armed_at: Instant::now() });
        Ok(())
    }
}
