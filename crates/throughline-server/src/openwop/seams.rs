//! The `armIdempotencyHold` seam of test mode. It only makes one create slow, so the `409` that a
//! rival gets comes from the same code as in production.

use std::time::Duration;

use axum::http::StatusCode;

use throughline_json::json;
use throughline_protocol::{ApiError, Scope};
use throughline_store::Write;

use crate::fields::Fields;
use crate::idempotency::check_key;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

const LONGEST_HOLD_MS: u64 = 10_000;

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
        guard.service.holds.arm(&guard.tenant, key, Duration::from_millis(millis))?;
        guard.commit(Write::Nothing, &reply).await?;
        Ok(reply)
    });
    Ok(reply.await?)
}
