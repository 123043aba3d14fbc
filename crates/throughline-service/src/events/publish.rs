//! Publishing an application's events.

use std::sync::Arc;

use http::StatusCode;
use throughline_events::publish::{MAX_BATCH, Publication};
use throughline_json::Value;
use throughline_platform::World;
use throughline_protocol::api::from_body;
use throughline_protocol::api::publishing::{
    self as api, NewEvents, PublishEvents, Published, batch_error,
};
use throughline_protocol::{ApiError, EventId};
use throughline_store::{EVENT_ID_PLACEHOLDER, NewEvent, Tenant, Write};

use crate::body::Text;
use crate::{Caller, Input, Reply, Service};

impl Service {
    /// Stores one event, or a batch whole or not at all.
    pub async fn publish_events(
        self: &Arc<Self>,
        caller: &Caller,
        input: Input<'_, NewEvents>,
    ) -> Result<Reply<Published>, ApiError> {
        caller.authorize::<PublishEvents>()?;
        self.idempotent(caller.operation("publishEvents", ""), input, async |body, guard| {
            let (service, tenant) = (Arc::clone(&guard.service), guard.tenant.clone());
            let (events, published) =
                body.read(move |text| parse_events(&service.world, &tenant, text)).await??;
            let write = Write::Publish { feed: guard.tenant.clone(), events };
            guard.publish(write, Reply::json(StatusCode::CREATED, &published)).await
        })
        .await
    }

    /// The same for a caller in this process, who has no body to parse. Returns the events' ids.
    pub async fn publish_in_process(
        &self,
        caller: &Caller,
        events: Vec<Publication>,
    ) -> Result<Vec<EventId>, ApiError> {
        caller.authorize::<PublishEvents>()?;

        if events.len() > MAX_BATCH {
            return Err(ApiError::invalid(format!("a batch has at most {MAX_BATCH} events")));
        }
        let events = events.into_iter().map(|event| event.check(&self.world.random));
        let (tenant, events) = (caller.tenant(), events.collect::<Result<_, _>>()?);
        let write = Write::Publish { feed: tenant.clone(), events };
        Ok(self.world.commit(tenant, write, None).await?.events)
    }
}

/// Returns the events and the reply. The reply has a placeholder for each id, since the commit
/// assigns those.
fn parse_events(
    world: &World,
    tenant: &Tenant,
    text: &Text,
) -> Result<(Vec<NewEvent>, Published), ApiError> {
    let (parse, placeholder) =
        (|body| parse_event(world, tenant, body), || EVENT_ID_PLACEHOLDER.to_owned());
    let batch = match text.batch()? {
        Value::Array(items) => Vec::from_iter(items.scan().take(MAX_BATCH + 1)),
        single => return Ok((vec![parse(single)?], Published::One { id: placeholder() })),
    };
    if !(1..=MAX_BATCH).contains(&batch.len()) {
        let message = format!("a batch has 1 to {MAX_BATCH} events");
        return Err(ApiError::invalid(message).with("maxEvents", MAX_BATCH));
    }
    let ids = vec![placeholder(); batch.len()];
    let numbered = batch.into_iter().enumerate();
    let events =
        numbered.map(|(index, body)| parse(body).map_err(|error| batch_error(error, index)));
    Ok((events.collect::<Result<_, _>>()?, Published::Batch { ids }))
}

fn parse_event(world: &World, tenant: &Tenant, body: Value) -> Result<NewEvent, ApiError> {
    let api::NewEvent { source, r#type, data, subject, idempotency_key } = from_body(&body)?;
    let located = world.publisher.locate(&tenant.name, &source);
    let (_, source) = located.filter(|(owner, _)| **owner == *tenant.name).ok_or_else(|| {
        ApiError::invalid_field("source", "`source` must be an entity of this key's tenant")
    })?;
    Publication { source, kind: r#type, data, subject, idempotency_key }.check(&world.random)
}
