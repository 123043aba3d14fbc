//! The JSON of frames, in both directions.

use serde::{Deserialize, Serialize};
use throughline_json::{self as json, Object, Value, excerpt};
use throughline_protocol::api::from_body;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_service::events::session::{
    ChannelUpdate, ChatMessage, Command, CommandError, Message, SystemMessage,
};

use crate::eep::problem::problem_name;

const VERSION: u64 = 1;

/// An encoded frame for the client.
pub(super) struct Frame(pub String);

impl Frame {
    fn new(members: impl Serialize) -> Self {
        #[derive(Serialize)]
        struct Versioned<T> {
            v: u64,
            #[serde(flatten)]
            members: T,
        }
        Self(json::to_text(&Versioned { v: VERSION, members }))
    }

    /// Only the frames of an entity's events have a `seq` at their top level. They are written by
    /// hand, so that an event's stored JSON is copied once.
    pub fn of_update(update: ChannelUpdate) -> Self {
        let numbered = |kind: &str, action: &str, seq: i64, data: std::fmt::Arguments| {
            Self(format!(
                r#"{{"v":{VERSION},"type":"{kind}","action":"{action}","seq":{seq},"data":{data}}}"#
            ))
        };
        match update {
            ChannelUpdate::Event { source_did, seq, event: Some(event) } => {
                let data = format_args!(r#"{{"source_did":"{source_did}","event":{event}}}"#);
                numbered("entity", "update", seq, data)
            }
            ChannelUpdate::Event { source_did, seq, event: None } => numbered(
                "entity",
                "update",
                seq,
                format_args!(r#"{{"source_did":"{source_did}"}}"#),
            ),
            ChannelUpdate::Chat { source_did, message } => {
                let seq = message.seq;
                let data =
                    json::to_text(&ChatReceived { message, source_did, entity_did: source_did });
                numbered("chat", "received", seq, format_args!("{data}"))
            }
            ChannelUpdate::System(message) => message.into(),
        }
    }

    /// `data` repeats enough of the request for the client to tell which one was refused.
    pub fn error(error: FrameError, data: Object) -> Self {
        #[derive(Serialize)]
        struct ErrorFrame {
            r#type: &'static str,
            action: &'static str,
            error: FrameError,
            data: Object,
        }
        Self::new(ErrorFrame { r#type: "system", action: "error", error, data })
    }
}

impl From<Message> for Frame {
    fn from(message: Message) -> Self {
        Self::new(message)
    }
}

impl From<SystemMessage> for Frame {
    fn from(message: SystemMessage) -> Self {
        Message::System(message).into()
    }
}

/// The entity is named twice: numbered frames call it `source_did`, and chat frames `entity_did`.
#[derive(Serialize)]
struct ChatReceived<'a> {
    #[serde(flatten)]
    message: ChatMessage,
    source_did: &'a str,
    entity_did: &'a str,
}

/// A frame from the client. Unknown members are ignored, as EEP's schema asks.
pub(super) struct ClientFrame {
    pub command: Result<Command, FrameError>,
    /// The frame's type, action and entity, for an error to repeat.
    pub echo: Object,
}

impl ClientFrame {
    /// Returns `None` for a frame of another version, whose other members could mean anything.
    pub fn parse(text: &[u8]) -> Result<Option<Self>, ApiError> {
        let not_json = |error| ApiError::invalid(format!("the frame is not valid JSON: {error}"));
        let frame = json::parse(text).map_err(not_json)?;
        json::storable_size(&frame)
            .map_err(|problem| ApiError::invalid(format!("the frame {problem}")))?;
        if from_body::<Version>(&frame)?.v != VERSION {
            return Ok(None);
        }
        let Envelope { r#type: kind, action, data } = from_body(&frame)?;
        let data = data.unwrap_or_default();
        let entity = ["source_did", "entity_did"]
            .into_iter()
            .filter_map(|name| Some((name, data.get(name)?.as_str()?)));
        let echo = [("type", &*kind), ("action", &*action)].into_iter().chain(entity);
        let echo = echo.map(|(name, text)| (name.to_owned(), excerpt(text).into())).collect();
        Ok(Some(Self { command: parse_command(&kind, &action, &data.into()), echo }))
    }
}

#[derive(Deserialize)]
struct Version {
    v: u64,
}

#[derive(Deserialize)]
struct Envelope {
    r#type: String,
    action: String,
    data: Option<Object>,
}

fn parse_command(kind: &str, action: &str, data: &Value) -> Result<Command, FrameError> {
    Ok(match (kind, action) {
        ("system", "ping") => Command::Ping,
        ("system", "pong") => Command::Pong,
        ("system", "auth_refresh") => Command::RefreshKey(from_body(data)?),
        ("system", "subscribe") => Command::Subscribe(from_body(data)?),
        ("system", "unsubscribe") => Command::Unsubscribe(from_body(data)?),
        ("system", "replay") => Command::Replay(from_body(data)?),
        ("chat", "send") => Command::SendChat(from_body(data)?),
        ("chat", "history") => Command::ChatHistory(from_body(data)?),
        ("chat", "read") => Command::MarkChatRead(from_body(data)?),
        ("a2a" | "commerce", _) => {
            let message = format!("this publisher does not implement `{kind}`");
            return Err(FrameError::new("unsupported", message));
        }
        _ => {
            let (action, kind) = (excerpt(action), excerpt(kind));
            let message =
                format!("a client cannot send the action `{action}` of the type `{kind}`");
            return Err(ApiError::invalid(message).into());
        }
    })
}

/// The `error` member of the frame that refuses a request. The socket stays open.
#[derive(Serialize)]
pub(super) struct FrameError {
    code: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_seq: Option<i64>,
}

impl FrameError {
    fn new(code: &'static str, message: String) -> Self {
        Self { code, message, retry_after_seconds: None, next_seq: None }
    }
}

impl From<ApiError> for FrameError {
    fn from(error: ApiError) -> Self {
        match error.code {
            ErrorCode::ValidationError => Self::new("invalid_message", error.message),
            code => Self::new(problem_name(code), error.message),
        }
    }
}

impl From<CommandError> for FrameError {
    fn from(error: CommandError) -> Self {
        let message = error.to_string();
        let named = |code| Self::new(code, message);
        match error {
            CommandError::Api(error) => error.into(),
            CommandError::Quota(exceeded) => Self {
                retry_after_seconds: Some(exceeded.usage.seconds_until_reset()),
                ..named("rate_limited")
            },
            CommandError::KeyExpired => named("auth_required"),
            CommandError::TooManyChannels => named("too_many_channels"),
            CommandError::ReplayInProgress => named("conflict"),
            CommandError::SeqOutOfRange { next_seq } => {
                Self { next_seq: Some(next_seq), ..named("seq_out_of_range") }
            }
            CommandError::ChatGated | CommandError::ChatClosed => named("access_forbidden"),
            CommandError::MessageNotRetained(_) => named("retention_window_exceeded"),
        }
    }
}
