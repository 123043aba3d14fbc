//! Chat on an entity. A message is one of the entity's events, so it is stored, numbered, gated and
//! pruned like any other.

use serde::{Deserialize, Serialize};
use throughline_events::publish::host_event;
use throughline_events::seq::Source;
use throughline_json::{self as json, excerpt};
use throughline_protocol::eep::CHAT_MESSAGE;
use throughline_protocol::{ApiError, ErrorCode, EventId, Position, Role};
use throughline_store::{
    Entry, Event, Origin, OwnedEvent, Record, Records, StoreError, Stream, Write,
};

use super::{ChatHistory, ChatMessage, ChatReply, CommandError, MarkChatRead, SendChat, Session};

const MAX_MESSAGE_CHARS: usize = 4096;
const DEFAULT_PAGE_SIZE: u64 = 50;
const MAX_PAGE_SIZE: u64 = 100;

/// A page of history ends early past this many bytes, since many clients refuse a frame above 1 MiB.
const MAX_PAGE_BYTES: usize = 256 << 10;

/// The `data` of a message's event.
#[derive(Deserialize, Serialize)]
pub struct ChatContent {
    sender_did: String,
    sender_name: String,
    message: String,
}

pub(super) fn is_message(event: &Event) -> bool {
    event.entry.run.is_none() && event.record.kind == CHAT_MESSAGE
}

pub(super) fn message_of(event: &Event) -> Result<ChatMessage, StoreError> {
    let message_id = event.id();
    let content = json::from_str(event.record.payload)
        .map_err(|error| StoreError::Damaged(format!("the chat message {message_id}: {error}")))?;
    Ok(ChatMessage { message_id, seq: event.source_seq(), time: event.entry.time, content })
}

impl Session {
    pub(super) async fn send_chat(
        &mut self,
        SendChat { message, entity_did }: SendChat,
    ) -> Result<ChatReply, CommandError> {
        if !(1..=MAX_MESSAGE_CHARS).contains(&message.chars().count()) {
            let problem = format!("`message` has 1 to {MAX_MESSAGE_CHARS} characters");
            return Err(ApiError::invalid(problem).into());
        }
        if self.caller.key.role == Some(Role::Viewer) {
            let problem = "a viewer reads chat, and cannot send";
            return Err(ApiError::new(ErrorCode::Forbidden, problem).into());
        }
        let source = self.authorize_chat(&entity_did).await?;
        self.service.count_chat_message(&self.caller)?;
        let (world, sender_name) = (&self.service.world, self.caller.key.name.clone());
        let data =
            json::to_value(&ChatContent { sender_did: self.key_did(), sender_name, message });
        let event =
            host_event(&source.entity.name, CHAT_MESSAGE, &data, Origin::Chat, &world.random);
        let write = Write::Publish { feed: source.feed.clone(), events: vec![event] };
        let committed = world.commit(self.caller.tenant(), write, None).await;
        let message_id = committed.map_err(ApiError::from)?.events.first().copied();
        Ok(ChatReply::Sent { entity_did: self.source_did(&source), message_id })
    }

    pub(super) async fn chat_history(
        &mut self,
        ChatHistory { limit, before, entity_did }: ChatHistory,
    ) -> Result<ChatReply, CommandError> {
        let limit = match limit.unwrap_or(DEFAULT_PAGE_SIZE) {
            0 => return Err(ApiError::invalid("`limit` must be a whole number from 1 up").into()),
            limit => limit.min(MAX_PAGE_SIZE) as usize,
        };
        let source = self.authorize_chat(&entity_did).await?;
        self.service.charge(&self.service.quotas.history, &self.caller)?;
        let before = match before {
            Some(id) => self.find_message(&source, &id).await?.position(),
            None => Position::END,
        };

        let (store, Source { feed, entity }) = (&self.service.world.store, &source);
        let entries = store.chat(feed, entity.key, before, limit + 1).await?;
        let (mut messages, mut bytes) = (Vec::new(), 0);
        for event in entries.iter().flat_map(Entry::events).take(limit) {
            if bytes >= MAX_PAGE_BYTES {
                break;
            }
            bytes += event.record.payload.len();
            messages.push(message_of(&event)?);
        }
        // This is read after the page, so it also covers what was pruned while the page was read.
        let pruned =
            store.read(feed, &[Stream::Source(entity.key)], Position::END, 0).await?.pruned;
        Ok(ChatReply::History {
            entity_did: self.source_did(&source),
            has_more: messages.len() < entries.len(),
            pruned: pruned.is_some(),
            messages,
        })
    }

    /// Confirms that the message is retained, and returns its `seq`, from which a client can resume.
    /// Nothing is stored, and the sender is not told.
    pub(super) async fn mark_chat_read(
        &mut self,
        MarkChatRead { message_id, entity_did }: MarkChatRead,
    ) -> Result<ChatReply, CommandError> {
        let source = self.authorize_chat(&entity_did).await?;
        let seq = self.find_message(&source, &message_id).await?.get().source_seq();
        Ok(ChatReply::ReadAck { entity_did: self.source_did(&source), message_id, seq })
    }

    /// Resolves an entity whose chat the key may read. Visibility does not depend on a message's
    /// content, so this asks whether the key would see an empty message.
    async fn authorize_chat(&mut self, source: &str) -> Result<Source, CommandError> {
        let source = self.resolve(source).await?;
        let record = Record { private: false, kind: CHAT_MESSAGE, subject: "", payload: "" };
        let entry = Entry {
            position: Position::END,
            salt: 0,
            time: self.service.world.clock.now(),
            source: source.entity.clone(),
            source_seq: 0,
            run: None,
            audience: None,
            records: Records::from_iter([record]),
        };
        self.viewer.refresh();
        match self.viewer.sees(&source.feed, &Event { entry: &entry, offset: 0, record }).await? {
            true => Ok(source),
            false if source.feed == *self.caller.tenant() => Err(CommandError::ChatGated),
            false => Err(CommandError::ChatClosed),
        }
    }

    /// A pruned message and an unknown id give the same error, since the store cannot tell them apart.
    async fn find_message(&self, source: &Source, id: &str) -> Result<OwnedEvent, CommandError> {
        if let Some(id) = EventId::parse(id)
            && let Some(held) = self.service.feed.event(&source.feed, id).await?
            && is_message(&held.get())
            && held.get().entry.source == source.entity
        {
            return Ok(held);
        }
        Err(CommandError::MessageNotRetained(excerpt(id)))
    }
}
