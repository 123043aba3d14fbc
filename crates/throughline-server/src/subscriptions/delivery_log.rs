//! Every attempt at a delivery. An event with no attempt and in no gap has not been sent yet.

use throughline_json::{Value, json};
use throughline_protocol::{ApiError, EventId, Scope, SubscriptionId};
use throughline_store::{AttemptFilter, AttemptOutcome, DeliveryAttempt};

use super::ApiSurface;
use super::view::{self, MAX_GAPS};
use crate::reply::Reply;
use crate::request::ApiRequest;

/// The newest attempts, listed oldest first. The cursor leads to the ones before them.
pub(super) async fn page(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    let (caller, subscription) = surface.open(&request, Scope::ReadSubscriptions).await?;
    // History takes this name. Were it ignored, a client would read the first page for ever.
    if request.query("since").is_some() {
        return Err(ApiError::invalid("the delivery log takes its `next_cursor` as `cursor`"));
    }
    let (store, tenant, id) = (&request.app.world.store, caller.tenant(), subscription.row.id);
    let (cursors, limit) = (request.cursors(tenant), request.lenient_page_size(100, 1000));
    let filter = AttemptFilter {
        event: request.parsed_query("event_id", "an event's id", EventId::parse)?,
        outcome: request.parsed_query(
            "status",
            &format!("one of {}", AttemptOutcome::NAMES.join(", ")),
            AttemptOutcome::parse,
        )?,
        before: cursors.position(&request.page())?,
    };
    let mut attempts = store.attempts(tenant, id, filter, limit + 1).await?;
    let next = cursors.end_page(&mut attempts, limit, |(key, _)| *key);
    attempts.sort_by_key(|(key, attempt)| (attempt.time, *key));
    let mut page = json!({
        "subscription_id": id,
        "attempts": attempts.iter().map(|(_, attempt)| entry(id, attempt)).collect::<Value>(),
        "gaps": view::gaps(&store.gaps(tenant, id, MAX_GAPS).await?),
    });
    if let Some(next) = next {
        page["next_cursor"] = next.into();
    }
    Ok(Reply::ok(&page))
}

fn entry(id: SubscriptionId, attempt: &DeliveryAttempt) -> Value {
    let mut entry = json!({
        "subscription_id": id,
        "event_id": attempt.event,
        "attempt": attempt.number,
        "timestamp": attempt.time,
        "response_time_ms": attempt.millis,
        "final_status": attempt.outcome,
    });
    match attempt.response {
        Ok(status) => entry["status_code"] = status.into(),
        Err(class) => entry["error_class"] = class.as_str().into(),
    }
    if attempt.redelivery {
        entry["redelivery"] = true.into();
    }
    entry
}
