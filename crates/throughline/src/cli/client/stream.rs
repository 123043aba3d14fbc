//! Reads server-sent events from one connection. The caller keeps the cursor and reconnects.

use std::num::NonZeroUsize;
use std::time::Duration;

use axum::body::Bytes;
use http::header::CONTENT_TYPE;
use reqwest::Response;
use serde::de::DeserializeOwned;
use sse_core::{SseDecoder, SseEvent};

use super::{Client, Failure, Received, Request, Result};

/// Several times the largest event that a host takes.
const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::MIN.saturating_add(32 << 20);

/// Prevents a tight loop if each stream ends as soon as it opens.
const RECONNECT_DELAY: Duration = Duration::from_millis(200);

pub struct Stream {
    response: Response,
    decoder: SseDecoder,
    unread: Bytes,
}

impl Stream {
    /// Opens the stream, and resumes it after `cursor` if there is one.
    pub async fn open<R>(
        mut request: Request<'_, R>,
        cursor: Option<impl ToString>,
    ) -> Result<Self> {
        request.http.last_event_id = cursor.map(|cursor| cursor.to_string());
        let response = request.client.open(&request.http).await?;
        match response.headers().get(CONTENT_TYPE) {
            Some(kind) if kind.as_bytes().starts_with(b"text/event-stream") => {
                let decoder = SseDecoder::with_limit(MAX_EVENT_BYTES);
                Ok(Self { response, decoder, unread: Bytes::new() })
            }
            _ => Err(Failure::foreign("the server did not answer with a stream of events")),
        }
    }

    /// Reads up to the id with which a stream of EEP's opens. `None` if it ends or breaks first.
    pub async fn first_id(&mut self) -> Result<Option<String>> {
        while self.decoder.last_event_id().is_none() {
            if self.unread.is_empty() && !self.read_chunk().await {
                return Ok(None);
            }
            // A byte at a time, so that the events after the id stay unread.
            let mut byte = self.unread.split_to(self.unread.len().min(1));
            if self.decoder.next(&mut byte).is_some() {
                return Err(Failure::foreign("the stream did not open with an id"));
            }
        }
        Ok(self.decoder.last_event_id().map(ToString::to_string))
    }

    async fn read_chunk(&mut self) -> bool {
        let Ok(Some(chunk)) = self.response.chunk().await else { return false };
        self.unread = chunk;
        true
    }

    /// The events of the next chunk, or `None` once the stream has ended or broken.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<Received<T>>>> {
        if self.unread.is_empty() && !self.read_chunk().await {
            return Ok(None);
        }
        let mut events = Vec::new();
        while let Some(frame) = self.decoder.next(&mut self.unread) {
            let frame = frame.map_err(|_| Failure::foreign("an event is too large to read"))?;
            if let SseEvent::Message(message) = frame {
                let event = throughline_json::from_str(&message.data);
                let event = event.map_err(|_| Failure::foreign("an event is not JSON"))?;
                events.push(Received::decode(event)?);
            }
        }
        Ok(Some(events))
    }
}

/// Pauses after a stream has broken, and returns how long to retry the next connection. That is for
/// ever, since the host was reachable before.
pub async fn wait_to_reconnect(client: &Client) -> Duration {
    client.screen.note("The stream broke off; reconnecting.");
    tokio::time::sleep(RECONNECT_DELAY).await;
    Duration::MAX
}
