//! What a session receives from its client, and what it sends back.

use serde::{Deserialize, Serialize};
use throughline_events::AsCloudEvent;
use throughline_protocol::eep::CHAT_MESSAGE;
use throughline_protocol::{ApiError, EventId, Timestamp};
use throughline_store::StoreError;

use super::channels::MAX_CHANNELS;
use crate::quotas::QuotaExceeded;

/// A client's request. Wherever one has a DID, an entity's name or URL will also do.
pub enum Command {
    Ping,
    Pong,
    RefreshKey(RefreshKey),
    Subscribe(Subscribe),
    Unsubscribe(Unsubscribe),
    Replay(Replay),
    SendChat(SendChat),
    ChatHistory(ChatHistory),
    MarkChatRead(MarkChatRead),
}

/// Replaces the session's API key with another of the same name.
#[derive(Deserialize)]
pub struct RefreshKey {
    pub token: String,
}

/// With `from_seq`, the earlier events are replayed before any live one.
#[derive(Deserialize)]
pub struct Subscribe {
    pub source_did: String,
    pub from_seq: Option<u64>,
}

#[derive(Deserialize)]
pub struct Unsubscribe {
    pub source_did: String,
}

#[derive(Deserialize)]
pub struct Replay {
    pub source_did: String,
    pub from_seq: u64,
}

#[derive(Deserialize)]
pub struct SendChat {
    pub message: String,
    pub entity_did: String,
}

/// Asks for the messages before the one with the id `before`, newest first.
#[derive(Deserialize)]
pub struct ChatHistory {
    pub limit: Option<u64>,
    pub before: Option<String>,
    pub entity_did: String,
}

#[derive(Deserialize)]
pub struct MarkChatRead {
    pub message_id: String,
    pub entity_did: String,
}

/// A message that is not one of an entity's numbered events.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    System(SystemMessage),
    Chat(ChatReply),
}

#[derive(Serialize)]
#[serde(tag = "action", content = "data", rename_all = "snake_case")]
pub enum SystemMessage {
    Connected {
        connection_id: String,
        did: String,
    },
    Ping {},
    Pong {},
    Subscribed {
        source_did: String,
        next_seq: i64,
    },
    Unsubscribed {
        source_did: String,
        /// Present if the host ended the subscription.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'static str>,
    },
    ReplayComplete {
        source_did: String,
        last_seq: Option<i64>,
    },
    GapDetected(SequenceGap),
    AuthExpiring {
        expires_in: u64,
        expires_at: Timestamp,
    },
    AuthRefreshed {
        expires_at: Option<Timestamp>,
    },
    AuthExpired {},
}

/// The events from `expected_seq` to before `received_seq` are no longer retained.
#[derive(Serialize)]
pub struct SequenceGap {
    pub source_did: String,
    pub expected_seq: i64,
    pub received_seq: i64,
}

#[derive(Serialize)]
#[serde(tag = "action", content = "data", rename_all = "snake_case")]
pub enum ChatReply {
    Sent { entity_did: String, message_id: Option<EventId> },
    History { entity_did: String, has_more: bool, pruned: bool, messages: Vec<ChatMessage> },
    ReadAck { entity_did: String, message_id: String, seq: i64 },
}

#[derive(Serialize)]
pub struct ChatMessage {
    pub message_id: EventId,
    pub seq: i64,
    pub time: Timestamp,
    #[serde(flatten)]
    pub content: super::chat::ChatContent,
}

/// What a channel sends unasked.
pub enum ChannelUpdate<'a> {
    /// An event that the client may not see is sent without its content, so that `seq` has no holes.
    Event {
        source_did: &'a str,
        seq: i64,
        event: Option<AsCloudEvent<'a>>,
    },
    Chat {
        source_did: &'a str,
        message: ChatMessage,
    },
    System(SystemMessage),
}

/// Why a command was refused. The session goes on.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Quota(#[from] QuotaExceeded),
    #[error("the API key has expired; send `auth_refresh`")]
    KeyExpired,
    #[error("a socket can follow at most {MAX_CHANNELS} entities")]
    TooManyChannels,
    #[error("this entity is being replayed; wait for `replay_complete`, or unsubscribe")]
    ReplayInProgress,
    #[error("`from_seq` lies beyond the entity's next event, which will be {next_seq}")]
    SeqOutOfRange { next_seq: i64 },
    #[error("this entity's gates keep `{CHAT_MESSAGE}` from this key")]
    ChatGated,
    #[error("this entity's chat is closed to other tenants, or gated")]
    ChatClosed,
    #[error("`{0}` is not among this entity's retained messages")]
    MessageNotRetained(String),
}

impl From<StoreError> for CommandError {
    fn from(error: StoreError) -> Self {
        Self::Api(error.into())
    }
}

/// Why a session cannot go on.
pub enum SessionEnd {
    StoreFailed,
    KeyRevoked,
    KeyExpired,
    Gap(SequenceGap),
}

impl From<StoreError> for SessionEnd {
    fn from(error: StoreError) -> Self {
        // Converting a store's error to an `ApiError` logs it.
        drop(ApiError::from(error));
        Self::StoreFailed
    }
}
