//! Chat. A message is an event of its entity, so it is durable, numbered, gated and pruned like
//! any other.

use serde::{Deserialize, Serialize};
use throughline_events::publish::host_event;
use throughline_events::seq::Source;
use throughline_json::{Value, excerpt, json};
use throughline_protocol::eep::CHAT_MESSAGE;
use throughline_protocol::{ApiError, EventId, Position, Role};
use throughline_store::{
    Entry, Event, Origin, OwnedEvent, Record, Records, StoreError, Stream, Write,
};

use super::frame::{Frame, Refusal};
use super::holder::Holder;
use crate::fields::Fields;

const MAX_CHARS: usize = 4096;
const DEFAULT_PAGE: u64 = 50;
const LONGEST_PAGE: u64 = 100;

/// A page ends early past this many bytes, since many clients refuse a frame above 1 MiB.
const PAGE_BYTES: usize = 256 << 10;

/// The `data` of a message's event.
#[derive(Deserialize, Serialize)]
struct Said {
    sender_did: String,
    sender_name: String,
    message: String,
}

pub(super) fn is_message(event: &Event) -> bool {
    event.entry.run.is_none() && event.record.kind == CHAT_MESSAGE
}

pub(super) fn received(did: &str, event: &Event) -> Result<Frame, StoreError> {
    let mut data = describe(event)?;
    // Every numbered frame names its channel `source_did`, and chat's frames say `entity_did`.
    (data["source_did"], data["entity_did"]) = (did.into(), did.into());
    Ok(Frame::event("chat", "received", event.source_seq(), data))
}

fn describe(event: &Event) -> Result<Value, StoreError> {
    let id = event.id();
    let said: Said = throughline_json::from_str(event.record.payload)
        .map_err(|error| StoreError::Damaged(format!("the chat message {id}: {error}")))?;
    Ok(json!({
        "message_id": id.to_string(),
        "seq": event.source_seq(),
        "time": event.entry.time,
        "sender_did": said.sender_did,
        "sender_name": said.sender_name,
        "message": said.message,
    }))
}

pub(super) async fn send(holder: &mut Holder, mut data: Fields) -> Result<Frame, Refusal> {
    let message: String = data.required("message")?;
    if !(1..=MAX_CHARS).contains(&message.chars().count()) {
        return Err(Refusal::invalid(format!("`message` has 1 to {MAX_CHARS} characters")));
    }
    if holder.caller.key.role == Some(Role::Viewer) {
        return Err(Refusal::new("insufficient_scope", "a viewer reads chat, and cannot send"));
    }
    let source = enter(holder, &mut data).await?;
    let Holder { app, caller, .. } = &*holder;
    app.meters.chat.take(app, caller)?;
    let said = Said { sender_did: holder.did(), sender_name: caller.key.name.clone(), message };
    let event = host_event(
        &source.entity.name,
        CHAT_MESSAGE,
        &json!(said),
        Origin::Chat,
        &app.world.random,
    );
    let write = Write::Publish { feed: source.feed.clone(), events: vec![event] };
    let committed = app.world.commit(caller.tenant(), write, None).await.map_err(ApiError::from)?;
    let id = committed.events.first().map(EventId::to_string);
    Ok(Frame::chat("sent", json!({"entity_did": holder.did_of(&source), "message_id": id})))
}

/// Newest first.
pub(super) async fn history(holder: &mut Holder, mut data: Fields) -> Result<Frame, Refusal> {
    let limit = match data.optional("limit")?.unwrap_or(DEFAULT_PAGE) {
        0 => return Err(Refusal::invalid("`limit` must be a whole number from 1 up")),
        limit => limit.min(LONGEST_PAGE) as usize,
    };
    let before: Option<String> = data.optional("before")?;
    let source = enter(holder, &mut data).await?;
    let Holder { app, caller, .. } = &*holder;
    app.meters.history.take(app, caller)?;
    let before = match before {
        Some(id) => find(holder, &source, &id).await?.position(),
        None => Position::END,
    };

    let (store, Source { feed, entity }) = (&app.world.store, &source);
    let entries = store.chat(feed, entity.key, before, limit + 1).await?;
    let (mut messages, mut bytes) = (Vec::new(), 0);
    for event in entries.iter().flat_map(Entry::events).take(limit) {
        if bytes >= PAGE_BYTES {
            break;
        }
        bytes += event.record.payload.len();
        messages.push(describe(&event)?);
    }
    // Read last, so that it also owns up to what was pruned while the page was made.
    let pruned = store.read(feed, &[Stream::Source(entity.key)], Position::END, 0).await?.pruned;
    let page = json!({
        "entity_did": holder.did_of(&source),
        "has_more": messages.len() < entries.len(),
        "pruned": pruned.is_some(),
        "messages": messages,
    });
    Ok(Frame::chat("history", page))
}

/// Confirms that the message is retained, and gives the `seq` after which a client that has read
/// it goes on. No receipt is kept, and the sender is not told.
pub(super) async fn read(holder: &mut Holder, mut data: Fields) -> Result<Frame, Refusal> {
    let id: String = data.required("message_id")?;
    let source = enter(holder, &mut data).await?;
    let seq = find(holder, &source, &id).await?.get().source_seq();
    let ack = json!({"entity_did": holder.did_of(&source), "message_id": id, "seq": seq});
    Ok(Frame::chat("read_ack", ack))
}

/// The request's entity, if the holder would see a message on it. All of an entity's messages are
/// alike to a viewer, so a blank one stands for them.
async fn enter(holder: &mut Holder, data: &mut Fields) -> Result<Source, Refusal> {
    let source = holder.source(&data.required::<String>("entity_did")?).await?;
    let line = Record { private: false, kind: CHAT_MESSAGE, subject: "", payload: "" };
    let entry = Entry {
        position: Position::END,
        salt: 0,
        time: holder.app.world.clock.now(),
        source: source.entity.clone(),
        source_seq: 0,
        run: None,
        audience: None,
        records: Records::from_iter([line]),
    };
    holder.viewer.refresh();
    if holder.viewer.sees(&source.feed, &Event { entry: &entry, offset: 0, record: line }).await? {
        return Ok(source);
    }
    let message = match source.feed == *holder.caller.tenant() {
        true => format!("this entity's gates keep `{CHAT_MESSAGE}` from this key"),
        false => "this entity's chat is closed to other tenants, or gated".to_owned(),
    };
    Err(Refusal::new("access_forbidden", message))
}

/// A pruned id and an unknown one cannot be told apart.
async fn find(holder: &Holder, source: &Source, id: &str) -> Result<OwnedEvent, Refusal> {
    if let Some(id) = EventId::parse(id)
        && let Some(held) = holder.app.feed.event(&source.feed, id).await?
        && is_message(&held.get())
        && held.get().entry.source == source.entity
    {
        return Ok(held);
    }
    let message = format!("`{}` is not among this entity's retained messages", excerpt(id));
    Err(Refusal::new("retention_window_exceeded", message))
}
