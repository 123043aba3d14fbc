//! Appends events that belong to no run.

use std::collections::BTreeMap;

use throughline_protocol::EventId;

use super::apply::{Applied, Batch, Context};
use super::entities::{self, Role};
use super::idempotency;
use super::log::{self, NewEntry};
use crate::rows::damaged;
use crate::{Conflict, Digest, EventKey, IdempotencyRecord, NewEvent, Origin, Result};

/// Checks every event before it adds any, so a batch is all or nothing.
pub(super) fn write(
    batch: &mut Batch,
    context: Context,
    events: Vec<NewEvent>,
) -> Applied<Vec<EventId>> {
    let (db, tenant) = (context.db, context.tenant.key);
    let (mut roles, mut keys) = (BTreeMap::new(), BTreeMap::new());
    for (index, event) in events.iter().enumerate() {
        let Origin::Application { key } = event.origin else { continue };
        let read_role = || entities::role(db, tenant, &event.source);
        if *log::get_or_read(roles.entry(&event.source), read_role)? == Role::Workflow {
            return Err(Conflict::SourceIsWorkflow(event.source.clone()).into());
        }
        if let Some(key) = key
            && log::get_or_read(keys.entry(key.slot), || first_use(context, key))?.content
                != key.content
        {
            return Err(Conflict::EventKeyReused(index).into());
        }
    }
    for (name, _) in roles.into_iter().filter(|(_, role)| *role == Role::Unclaimed) {
        entities::claim_for_publishing(db, tenant, name)?;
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
                idempotency::insert(context, IdempotencyRecord { slot, request: content, reply })?;
                keys.insert(slot, KeyUse { content, id: Some(id) });
                id
            }
        };
        ids.push(id);
    }
    Ok(ids)
}

pub(super) fn append(batch: &mut Batch, context: Context, event: NewEvent) -> Result<EventId> {
    let NewEvent { source, salt, records, origin } = event;
    let source = entities::ensure(context.db, context.tenant.key, &source)?;
    let chat = matches!(origin, Origin::Chat);
    let audience = origin.into_audience();
    log::append(batch, context, NewEntry { salt, source, run: None, audience, chat, records })
}

pub(super) fn append_all(batch: &mut Batch, context: Context, events: Vec<NewEvent>) -> Result<()> {
    events.into_iter().try_for_each(|event| append(batch, context, event).map(drop))
}

/// The event that an idempotency key stands for.
struct KeyUse {
    content: Digest,
    /// `None` until the event is in the log.
    id: Option<EventId>,
}

fn first_use(Context { db, tenant, .. }: Context, key: EventKey) -> Result<KeyUse> {
    let Some(record) = idempotency::find(db, tenant.key, key.slot)? else {
        return Ok(KeyUse { content: key.content, id: None });
    };
    let id = EventId::parse(&String::from_utf8_lossy(&record.reply));
    Ok(KeyUse { content: record.request, id: Some(id.ok_or_else(|| damaged("an event's id"))?) })
}
