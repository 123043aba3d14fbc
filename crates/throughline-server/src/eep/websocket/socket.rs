//! Reading and writing a WebSocket, with its size limits, timeouts and close codes.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use throughline_service::events::session::{SessionEnd, SystemMessage};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::WebSocketStream;
use tungstenite::protocol::frame::coding::{Data, OpCode};
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig, frame};
use tungstenite::{Error, Message};

use super::frame::Frame;

/// Room for the longest chat message with every character escaped.
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// Most sockets are idle most of the time, and the library's default is 128 KiB each way.
const READ_BUFFER_BYTES: usize = 2 << 10;
const WRITE_BUFFER_BYTES: usize = 16 << 10;

/// Large messages are sent in fragments, since the library's buffer grows to fit the largest frame and
/// never shrinks.
const FRAGMENT_BYTES: usize = 32 << 10;

/// A client must read each batch within this time, or each `BYTES_PER_TIMEOUT` of a larger batch.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const BYTES_PER_TIMEOUT: usize = 1 << 20;

/// How long a client then has to read the close frame. The listener drops a connection that has read
/// nothing for the sum of the two timeouts.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) enum CloseReason {
    /// The client has closed, or the connection is broken.
    Disconnected,
    ProtocolError,
    MessageTooLarge,
    TooSlow,
    UnsupportedVersion,
    Session(SessionEnd),
}

impl CloseReason {
    fn close_frame(&self) -> Option<CloseFrame> {
        let (code, reason) = match self {
            Self::Disconnected => return None,
            Self::ProtocolError => (1002, "a frame broke the WebSocket protocol"),
            Self::MessageTooLarge => (1009, "a message may have at most 64 KiB"),
            Self::Session(SessionEnd::StoreFailed) => {
                (1011, "the host cannot read its database; connect again")
            }
            Self::TooSlow => (4000, "the client reads too slowly"),
            Self::Session(SessionEnd::KeyRevoked) => (4001, "the API key has been revoked"),
            Self::Session(SessionEnd::KeyExpired) => (4001, "the API key has expired"),
            Self::UnsupportedVersion => (4002, "this publisher speaks only `v` 1"),
            Self::Session(SessionEnd::Gap(_)) => (4009, "events are no longer retained"),
        };
        Some(CloseFrame { code: u16::into(code), reason: reason.into() })
    }

    /// The frame that is sent just before the close frame.
    fn final_frame(self) -> Option<Frame> {
        match self {
            Self::Session(SessionEnd::Gap(gap)) => Some(SystemMessage::GapDetected(gap).into()),
            Self::Session(SessionEnd::KeyExpired) => Some(SystemMessage::AuthExpired {}.into()),
            _ => None,
        }
    }
}

impl From<SessionEnd> for CloseReason {
    fn from(end: SessionEnd) -> Self {
        Self::Session(end)
    }
}

impl From<Error> for CloseReason {
    fn from(error: Error) -> Self {
        match error {
            Error::Capacity(_) => Self::MessageTooLarge,
            Error::Protocol(_) | Error::Utf8(_) => Self::ProtocolError,
            _ => Self::Disconnected,
        }
    }
}

pub(super) struct Socket(WebSocketStream<TokioIo<Upgraded>>);

impl Socket {
    pub async fn new(socket: Upgraded) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .write_buffer_size(WRITE_BUFFER_BYTES)
            .max_frame_size(Some(MAX_MESSAGE_BYTES))
            .max_message_size(Some(MAX_MESSAGE_BYTES));
        Self(
            WebSocketStream::from_raw_socket(TokioIo::new(socket), Role::Server, Some(config))
                .await,
        )
    }

    /// Cancel safe.
    pub async fn receive(&mut self) -> Result<Message, CloseReason> {
        match self.0.next().await.transpose()? {
            None | Some(Message::Close(_)) => Err(CloseReason::Disconnected),
            Some(message) => Ok(message),
        }
    }

    /// Waits until the client has read the frames, so a slow client holds only one batch in memory. It
    /// also flushes the library's replies to WebSocket pings, so those cannot pile up.
    pub async fn send(
        &mut self,
        frames: impl IntoIterator<Item = Frame>,
    ) -> Result<(), CloseReason> {
        let (mut deadline, mut bytes) = (Instant::now() + SEND_TIMEOUT, 0);
        for fragment in frames.into_iter().flat_map(fragments) {
            bytes += fragment.len();
            timeout_at(deadline, self.0.feed(fragment))
                .await
                .map_err(|_| CloseReason::TooSlow)??;
            if bytes >= BYTES_PER_TIMEOUT {
                (deadline, bytes) = (Instant::now() + SEND_TIMEOUT, 0);
            }
        }
        Ok(timeout_at(deadline, self.0.flush()).await.map_err(|_| CloseReason::TooSlow)??)
    }

    /// Keeps reading until the client has closed too. Dropping a connection with unread bytes would
    /// reset it, and the client could lose the close code.
    pub async fn close(mut self, reason: CloseReason) {
        let closing = async {
            if let Some(close) = reason.close_frame() {
                if let Some(frame) = reason.final_frame() {
                    self.0.feed(Message::text(frame.0)).await?;
                }
                self.0.send(Message::Close(Some(close))).await?;
            }
            while self.0.next().await.transpose()?.is_some() {}
            Ok::<_, Error>(())
        };
        let _ = timeout(CLOSE_TIMEOUT, closing).await;
    }
}

/// A fragment may end inside a character, which the WebSocket protocol allows.
fn fragments(frame: Frame) -> impl Iterator<Item = Message> + Send {
    let text = Bytes::from(frame.0);
    (0..text.len()).step_by(FRAGMENT_BYTES).map(move |start| {
        let end = text.len().min(start + FRAGMENT_BYTES);
        let kind = OpCode::Data(if start == 0 { Data::Text } else { Data::Continue });
        Message::Frame(frame::Frame::message(text.slice(start..end), kind, end == text.len()))
    })
}
