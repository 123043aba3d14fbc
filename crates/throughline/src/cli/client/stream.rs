//! Reads server-sent events from one connection. The caller keeps the cursor and reconnects.

use std::num::NonZeroUsize;
use std::time::{Duration, SystemTime};

use http::header::{CONTENT_TYPE, DATE};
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
}

impl Stream {
    /// Opens the stream, and resumes it after `cursor` if there is one.
    pub async fn open<R>(
        mut request: Request<'_, R>,
        cursor: Option<impl ToString>,
    ) -> Result<Self> {
        request.http.last_event_id = cursor.map(|cursor| cursor.to_string());
        let response = request.client.open(&request.http).await?;
        let stream = Self { response, decoder: SseDecoder::with_limit(MAX_EVENT_BYTES) };
        match stream.header(CONTENT_TYPE) {
            Some(kind) if kind.starts_with("text/event-stream") => Ok(stream),
            _ => Err(Failure::foreign("the server did not answer with a stream of events")),
        }
    }

    /// When the stream opened, by the host's clock and to the second.
    pub fn opened_at(&self) -> SystemTime {
        let date = self.header(DATE).and_then(|date| httpdate::parse_http_date(date).ok());
        date.unwrap_or_else(SystemTime::now)
    }

    /// The events of the next chunk, or `None` once the stream has ended or broken.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<Received<T>>>> {
        let Ok(Some(mut chunk)) = self.response.chunk().await else { return Ok(None) };
        let mut events = Vec::new();
        while let Some(frame) = self.decoder.next(&mut chunk) {
            let frame = frame.map_err(|_| Failure::foreign("an event is too large to read"))?;
            if let SseEvent::Message(message) = frame {
                let event = throughline_json::from_str(&message.data);
                let event = event.map_err(|_| Failure::foreign("an event is not JSON"))?;
                events.push(Received::decode(event)?);
            }
        }
        Ok(Some(events))
    }

    fn header(&self, name: http::HeaderName) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }
}

/// Pauses after a stream has broken, and returns how long to retry the next connection. That is for
/// ever, since the host was reachable before.
pub async fn wait_to_reconnect(client: &Client) -> Duration {
    client.screen.note("The stream broke off; reconnecting.");
    tokio::time::sleep(RECONNECT_DELAY).await;
    Duration::MAX
}
