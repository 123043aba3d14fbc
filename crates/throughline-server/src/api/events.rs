//! Publishing an application's events.

use std::sync::Arc;

use axum::http::StatusCode;
use throughline_events::publish::{MAX_BATCH, Publication};
use throughline_json::{Value, json};
use throughline_platform::World;
use throughline_protocol::{ApiError, Scope};
use throughline_store::{EVENT_ID_PLACEHOLDER, NewEvent, Tenant, Write};

use crate::fields::Fields;
use crate::reply::{HttpResult, Reply};
use crate::request::{ApiRequest, Text};

/// Room for a full batch of events of several kilobytes each.
const MAX_BODY_BYTES: usize = 8 << 20;

pub(super) async fn publish(mut request: ApiRequest) -> HttpResult {
    request.body_limit = MAX_BODY_BYTES;
    let caller = request.authorize(Scope::EventsPublish).await?;
    let reply = request.once(caller.operation("publishEvents", ""), async |payload, guard| {
        let (app, tenant) = (Arc::clone(&guard.service), guard.tenant.clone());
        let (events, reply) =
            payload.read(move |text| new_events(&app.world, &tenant, text)).await??;
        guard
            .publish(
                Write::Publish { feed: guard.tenant.clone(), events },
                Reply::json(StatusCode::CREATED, &reply),
            )
            .await
    });
    Ok(reply.await?)
}

/// The events, and the reply with marks for their ids.
fn new_events(
    world: &World,
    tenant: &Tenant,
    text: &Text,
) -> Result<(Vec<NewEvent>, Value), ApiError> {
    let event = |body| new_event(world, tenant, body);
    let batch = match text.batch()? {
        Value::Array(items) => Vec::from_iter(items.scan().take(MAX_BATCH + 1)),
        single => return Ok((vec![event(single)?], json!({"id": EVENT_ID_PLACEHOLDER}))),
    };
    if !(1..=MAX_BATCH).contains(&batch.len()) {
        let message = format!("a batch has 1 to {MAX_BATCH} events");
        return Err(ApiError::invalid(message).with("maxEvents", MAX_BATCH));
    }
    let reply = json!({"ids": vec![EVENT_ID_PLACEHOLDER; batch.len()]});
    let checked = batch
        .into_iter()
        .enumerate()
        .map(|(index, body)| event(body).map_err(|error| in_batch(error, index)));
    Ok((checked.collect::<Result<_, _>>()?, reply))
}

fn new_event(world: &World, tenant: &Tenant, body: Value) -> Result<NewEvent, ApiError> {
    let mut fields =
        Fields::closed(body, &["source", "type", "data", "subject", "idempotency_key"])?;
    let located = world.publisher.locate(&tenant.name, &fields.required::<String>("source")?);
    let (_, source) = located.filter(|(owner, _)| **owner == *tenant.name).ok_or_else(|| {
        ApiError::invalid_field("source", "`source` must be an entity of this key's tenant")
    })?;
    let publication = Publication {
        source,
        kind: fields.required("type")?,
        data: fields.optional("data")?,
        subject: fields.optional("subject")?,
        idempotency_key: fields.optional("idempotency_key")?,
    };
    publication.check(&world.random)
}

fn in_batch(error: ApiError, index: usize) -> ApiError {
    ApiError { message: format!("event {index}: {error}; nothing was published"), ..error }
        .with("index", index)
}
