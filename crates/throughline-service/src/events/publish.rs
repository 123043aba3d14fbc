//! Publishing an application's events.

use std::sync::Arc;

use http::StatusCode;
pub use throughline_events::cloudevents::BinaryHeaders;
use throughline_events::cloudevents::CloudEvent;
use throughline_events::publish::{MAX_BATCH, Publication};
use throughline_json::{self as json, Value, excerpt};
use throughline_platform::World;
use throughline_protocol::api::from_body;
use throughline_protocol::api::publishing::{
    self as api, NewEvents, PublishEvents, Published, batch_error,
};
use throughline_protocol::pattern::check_source_name;
use throughline_protocol::{ApiError, EventId};
use throughline_store::{EVENT_ID_PLACEHOLDER, NewEvent, Tenant, Write};

use crate::body::Text;
use crate::{Caller, Input, Reply, Service};

/// How a request carries its events.
pub enum ContentMode {
    /// The host's own form, or a CloudEvent for each object that has `specversion`.
    Json,
    /// CloudEvents, one or a batch.
    Structured,
    /// One CloudEvent, whose data is the body.
    Binary(BinaryHeaders),
}

impl Service {
    /// Stores one event, or a batch whole or not at all. `source` is the query's.
    pub async fn publish_events(
        self: &Arc<Self>,
        caller: &Caller,
        source: Option<String>,
        mode: Result<ContentMode, ApiError>,
        input: Input<'_, NewEvents>,
    ) -> Result<Reply<Published>, ApiError> {
        caller.authorize::<PublishEvents>()?;
        let mode = mode?;
        // What a request says outside its body also tells it from another with the same key.
        let target = match (&source, &mode) {
            (_, ContentMode::Binary(headers)) => {
                json::canonical(&json::to_value(&(&source, headers)))
            }
            (source, _) => source.clone().unwrap_or_default(),
        };
        self.idempotent(caller.operation("publishEvents", &target), input, async |body, guard| {
            let (service, tenant) = (Arc::clone(&guard.service), guard.tenant.clone());
            let parse =
                move |text: &Text| Parser::new(&service.world, &tenant, source, mode)?.events(text);
            let (events, published) = body.read(parse).await??;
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

struct Parser<'a> {
    world: &'a World,
    tenant: &'a Tenant,
    /// The entity that the query names.
    entity: Option<String>,
    mode: ContentMode,
}

impl<'a> Parser<'a> {
    fn new(
        world: &'a World,
        tenant: &'a Tenant,
        source: Option<String>,
        mode: ContentMode,
    ) -> Result<Self, ApiError> {
        let parser = Self { world, tenant, entity: None, mode };
        Ok(Self { entity: source.map(|source| parser.locate(&source)).transpose()?, ..parser })
    }

    /// Returns the events and the reply. The reply has a placeholder for each id, since the commit
    /// assigns those.
    fn events(&self, text: &Text) -> Result<(Vec<NewEvent>, Published), ApiError> {
        let placeholder = || EVENT_ID_PLACEHOLDER.to_owned();
        let one = |event| Ok((vec![event], Published::One { id: placeholder() }));
        if let ContentMode::Binary(headers) = &self.mode {
            let data = (!text.bytes.trim_ascii().is_empty()).then_some(|| text.json());
            return one(self.cloud_event(CloudEvent::binary(headers, data)?)?);
        }
        let batch = match text.batch()? {
            Value::Array(items) => Vec::from_iter(items.scan().take(MAX_BATCH + 1)),
            single => return one(self.event(&single)?),
        };
        if !(1..=MAX_BATCH).contains(&batch.len()) {
            let message = format!("a batch has 1 to {MAX_BATCH} events");
            return Err(ApiError::invalid(message).with("maxEvents", MAX_BATCH));
        }
        let ids = vec![placeholder(); batch.len()];
        let numbered = batch.into_iter().enumerate();
        let events = numbered
            .map(|(index, body)| self.event(&body).map_err(|error| batch_error(error, index)));
        Ok((events.collect::<Result<_, _>>()?, Published::Batch { ids }))
    }

    fn event(&self, body: &Value) -> Result<NewEvent, ApiError> {
        // The host's own form has no `specversion`. It is tried first, and so pays for no look-up.
        if matches!(self.mode, ContentMode::Json) {
            match from_body(body) {
                Ok(event) => return self.plain_event(event),
                Err(error) if body.get("specversion").is_none() => return Err(error),
                Err(_) => {}
            }
        }
        self.cloud_event(CloudEvent::structured(body)?)
    }

    fn plain_event(&self, event: api::NewEvent) -> Result<NewEvent, ApiError> {
        let api::NewEvent { source, r#type, data, subject, idempotency_key } = event;
        let source = self.locate(&source)?;
        if self.entity.as_ref().is_some_and(|entity| *entity != source) {
            let message =
                "`?source=` names another entity than `source`, which only a CloudEvent may";
            return Err(ApiError::invalid_field("source", message));
        }
        Publication { source, kind: r#type, data, subject, idempotency_key }
            .check(&self.world.random)
    }

    fn cloud_event(&self, event: CloudEvent) -> Result<NewEvent, ApiError> {
        let own = || self.locate(event.source()).ok().filter(|it| check_source_name(it).is_ok());
        let entity = self.entity.clone().or_else(own).ok_or_else(|| {
            let message = format!(
                "`{}` is no entity of this key's tenant; name one in the URL, as in `?source=shop`",
                excerpt(event.source())
            );
            ApiError::invalid_field("source", message)
        })?;
        event.into_event(entity, &self.world.random)
    }

    fn locate(&self, source: &str) -> Result<String, ApiError> {
        let located = self.world.publisher.locate(&self.tenant.name, source);
        let (_, entity) =
            located.filter(|(owner, _)| **owner == *self.tenant.name).ok_or_else(|| {
                ApiError::invalid_field("source", "`source` must be an entity of this key's tenant")
            })?;
        Ok(entity)
    }
}
