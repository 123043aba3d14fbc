//! One connection's server-sent events. Its reader keeps the cursor, and opens the next one.

use std::num::NonZeroUsize;
use std::time::{Duration, SystemTime};

use http::header::{CONTENT_TYPE, DATE};
use reqwest::Response;
use sse_core::{SseDecoder, SseEvent};
use throughline_json::Value;

use super::connection::{Client, Request};
use super::failure::{Failure, Result};

/// Several times the largest event that a host takes.
const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::MIN.saturating_add(32 << 20);

/// Keeps a stream that ends as soon as it opens from being asked for in a tight loop.
const PAUSE: Duration = Duration::from_millis(200);

pub struct Stream {
    response: Response,
    decoder: SseDecoder,
}

impl Stream {
    pub async fn open(client: &Client, request: &Request, patience: Duration) -> Result<Self> {
        let response = client.open(request, patience).await?;
        let stream = Self { response, decoder: SseDecoder::with_limit(MAX_EVENT_BYTES) };
        match stream.header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/event-stream"))
        {
            true => Ok(stream),
            false => Err(Failure::foreign("the server did not answer with a stream of events")),
        }
    }

    /// By the host's clock, to the second.
    pub fn opened_at(&self) -> SystemTime {
        let date = self.header(DATE).and_then(|date| httpdate::parse_http_date(date).ok());
        date.unwrap_or_else(SystemTime::now)
    }

    /// The events that came together. Nothing once the stream has ended or broken.
    pub async fn next(&mut self) -> Result<Option<Vec<Value>>> {
        let Ok(Some(mut chunk)) = self.response.chunk().await else { return Ok(None) };
        let mut events = Vec::new();
        while let Some(frame) = self.decoder.next(&mut chunk) {
            let frame = frame.map_err(|_| Failure::foreign("an event is too large to read"))?;
            if let SseEvent::Message(message) = frame {
                let event = throughline_json::from_str(&message.data);
                events.push(event.map_err(|_| Failure::foreign("an event is not JSON"))?);
            }
        }
        Ok(Some(events))
    }

    fn header(&self, name: http::HeaderName) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }
}

/// The patience for a stream's next connection. A host that was there once is awaited for ever.
pub async fn after_a_break(client: &Client) -> Duration {
    client.screen.note("The stream broke off; reconnecting.");
    tokio::time::sleep(PAUSE).await;
    Duration::MAX
}
