//! Appends events that belong to no run.

use std::collections::BTreeMap;

use rusqlite::Connection;
use throughline_protocol::EventId;

use super::apply::{Applied, Batch, Context};
use super::entities::{self, Role};
use super::log::{self, NewEntry};
use super::{idempotency, unknown_variant};
use crate::{Conflict, Digest, EventKey, IdempotencyRecord, NewEvent, Origin, TenantKey};

/// Checks every event before it adds any, so a batch is all or nothing.
pub(super) fn write(
    batch: &mut Batch,
    context: Context,
    events: Vec<NewEvent>,
) -> Applied<Vec<EventId>> {
    let (db, tenant) = (batch.connection, context.tenant.key);
    let (mut roles, mut keys) = (BTreeMap::new(), BTreeMap::new());
    for (index, event) in events.iter().enumerate() {
        let Origin::Application { key } = event.origin else { continue };
        if *log::get_or_read(roles.entry(&event.source), || {
            entities::role(db, tenant, &event.source)
        })? == Role::Workflow
        {
            return Ok(Err(Conflict::SourceIsWorkflow(event.source.clone())));
        }
        if let Some(key) = key
            && log::get_or_read(keys.entry(key.slot), || first_use(db, tenant, key))?.content
                != key.content
        {
            return Ok(Err(Conflict::EventKeyReused(index)));
        }
    }
    for (name, _) in roles.into_iter().filter(|(_, role)| *role == Role::Unclaimed) {
        entities::claim_for_publishing(db, entities::ensure(db, tenant, name)?.key)?;
    }

    let mut ids = Vec::with_capacity(events.len());
    for event in events {
        let Origin::Application { key: Some(EventKey { slot, content }) } = event.origin else {
            ids.push(append(batch, context, event)?);
            continue;
        };
        let id = match keys.get(&slot).and_then(|used| used.id) {
            Some(id) => id,
            None => {
                let id = append(batch, context, event)?;
                let reply = id.to_string().into();
                idempotency::insert(
                    db,
                    context,
                    &IdempotencyRecord { slot, request: content, reply },
                )?;
                keys.insert(slot, KeyUse { content, id: Some(id) });
                id
            }
        };
        ids.push(id);
    }
    Ok(Ok(ids))
}

pub(super) fn append(
    batch: &mut Batch,
    context: Context,
    event: NewEvent,
) -> rusqlite::Result<EventId> {
    let NewEvent { source, salt, records, origin } = event;
    let source = entities::ensure(batch.connection, context.tenant.key, &source)?;
    let chat = matches!(origin, Origin::Chat);
    let audience = origin.into_audience();
    log::append(batch, context, NewEntry { salt, source, run: None, audience, chat, records })
}

/// The event that an idempotency key stands for.
struct KeyUse {
    content: Digest,
    /// `None` until the event is in the log.
    id: Option<EventId>,
}

fn first_use(db: &Connection, tenant: TenantKey, key: EventKey) -> rusqlite::Result<KeyUse> {
    let Some(idempotency_record) = idempotency::find(db, tenant, key.slot)? else {
        return Ok(KeyUse { content: key.content, id: None });
    };
    let text = String::from_utf8_lossy(&idempotency_record.reply);
    let id = EventId::parse(&text).ok_or_else(|| unknown_variant(1, text.to_string()))?;
    Ok(KeyUse { content: idempotency_record.request, id: Some(id) })
}
