//! The `armIdempotencyHold` seam of test mode. It only makes one create slow, so the `409` that a
//! rival gets comes from the same code as in production.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use throughline_json::json;
use throughline_protocol::{ApiError, ErrorCode, Scope};
use throughline_store::{Tenant, TenantKey, Write};
use tokio::time::Instant;

use crate::fields::Fields;
use crate::idempotency::check_key;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

const LONGEST_HOLD_MS: u64 = 10_000;
const UNUSED_HOLD_LASTS: Duration = Duration::from_secs(60);
const MAX_HOLDS: usize = 10_000;

#[derive(Default)]
pub(crate) struct Holds(Mutex<BTreeMap<(TenantKey, String), Hold>>);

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

pub(super) async fn arm_hold(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::RunsCreate).await?;
    let reply = request.once(caller.operation("armIdempotencyHold", ""), async |payload, guard| {
        let mut fields = Fields::closed(payload.json().await?, &["key", "holdMs"])?;
        let (key, millis): (String, u64) = (fields.required("key")?, fields.required("holdMs")?);
        check_key(&key).map_err(|error| ApiError::invalid_field("key", error.message))?;
        if !(1..=LONGEST_HOLD_MS).contains(&millis) {
            return Err(ApiError::invalid_field(
                "holdMs",
                format!("`holdMs` must be from 1 to {LONGEST_HOLD_MS}"),
            ));
        }
        let reply = Reply::json(StatusCode::CREATED, &json!({"key": key, "holdMs": millis}));
        guard.app.holds.arm(&guard.tenant, key, Duration::from_millis(millis))?;
        guard.commit(Write::Nothing, &reply).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}
