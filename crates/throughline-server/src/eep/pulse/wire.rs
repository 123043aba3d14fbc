//! The socket: its limits, its deadlines, and how it closes.

use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use futures_util::SinkExt;
use throughline_protocol::ApiError;
use throughline_store::StoreError;
use tokio::time::timeout;

use super::frame::Frame;

/// Room for the longest chat message with every character escaped.
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// Most sockets are idle most of the time, and the library's default is 128 KiB each way.
const READ_BUFFER_BYTES: usize = 2 << 10;
const WRITE_BUFFER_BYTES: usize = 16 << 10;

/// How long a reader has to take one batch, and then to take the close frame behind it. The
/// listener breaks off a connection that has taken nothing for the sum of the two.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a session ends.
pub(super) enum End {
    /// The client has closed, or the connection is broken.
    Left,
    NotWebSocket,
    MessageTooLarge,
    StoreFailed,
    TooSlow,
    KeyRevoked,
    KeyExpired,
    OtherVersion,
    /// Holds the frame that says what is missing.
    Gap(Frame),
}

impl End {
    fn close_frame(&self) -> Option<CloseFrame> {
        let (code, reason) = match self {
            Self::Left => return None,
            Self::NotWebSocket => (1002, "a frame broke the WebSocket protocol"),
            Self::MessageTooLarge => (1009, "a message may have at most 64 KiB"),
            Self::StoreFailed => (1011, "the host cannot read its database; connect again"),
            Self::TooSlow => (4000, "the client reads too slowly"),
            Self::KeyRevoked => (4001, "the API key has been revoked"),
            Self::KeyExpired => (4001, "the API key has expired"),
            Self::OtherVersion => (4002, "this publisher speaks only `v` 1"),
            Self::Gap(_) => (4009, "events are no longer retained"),
        };
        Some(CloseFrame { code, reason: reason.into() })
    }

    fn last_words(self) -> Option<Frame> {
        match self {
            Self::Gap(frame) => Some(frame),
            Self::KeyExpired => Some(Frame::system("auth_expired", "{}")),
            _ => None,
        }
    }
}

impl From<StoreError> for End {
    fn from(error: StoreError) -> Self {
        // The conversion is what writes a store's error to the log.
        drop(ApiError::from(error));
        Self::StoreFailed
    }
}

impl From<axum::Error> for End {
    fn from(error: axum::Error) -> Self {
        use tungstenite::Error::{Capacity, Protocol, Utf8};
        match error.into_inner().downcast_ref() {
            Some(Capacity(_)) => Self::MessageTooLarge,
            Some(Protocol(_) | Utf8(_)) => Self::NotWebSocket,
            _ => Self::Left,
        }
    }
}

pub(super) struct Wire(WebSocket);

impl Wire {
    pub fn bound(upgrade: WebSocketUpgrade) -> WebSocketUpgrade {
        upgrade
            .read_buffer_size(READ_BUFFER_BYTES)
            .write_buffer_size(WRITE_BUFFER_BYTES)
            .max_frame_size(MAX_MESSAGE_BYTES)
            .max_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn new(socket: WebSocket) -> Self {
        Self(socket)
    }

    /// Nothing is lost if this is dropped.
    pub async fn receive(&mut self) -> Result<Message, End> {
        match self.0.recv().await.transpose()? {
            None | Some(Message::Close(_)) => Err(End::Left),
            Some(message) => Ok(message),
        }
    }

    /// Waits for the reader, so a slow one holds one batch. The library's answers to the
    /// WebSocket's own pings go out too, and so cannot pile up.
    pub async fn send(&mut self, frames: impl IntoIterator<Item = Frame>) -> Result<(), End> {
        let sending = async {
            for frame in frames {
                self.0.feed(frame.into()).await?;
            }
            self.0.flush().await
        };
        Ok(timeout(SEND_TIMEOUT, sending).await.map_err(|_| End::TooSlow)??)
    }

    /// Reads on until the client has closed too. To drop a connection with unread bytes would reset
    /// it, and the client could lose the close code.
    pub async fn close(mut self, end: End) {
        let closing = async {
            if let Some(close) = end.close_frame() {
                if let Some(frame) = end.last_words() {
                    self.0.feed(frame.into()).await?;
                }
                self.0.send(Message::Close(Some(close))).await?;
            }
            while self.0.recv().await.transpose()?.is_some() {}
            Ok::<_, axum::Error>(())
        };
        let _ = timeout(CLOSE_TIMEOUT, closing).await;
    }
}
