//! Reads a provider's event stream. An answer counts as complete only if the stream says that it
//! has ended.

use std::num::NonZero;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use sse_core::{MessageEvent, SseDecoder, SseEvent};
use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_engine::steps::ai::{Finish, Provider, Usage};
use throughline_json::{self as json, Value};
use throughline_platform::budget::Reservation;
use throughline_platform::egress::{ExchangeError, ResponseReader};
use throughline_protocol::Failure;

use super::{anthropic, errors, openai};

/// What the stream has said so far.
#[derive(Default)]
pub(super) struct PartialCompletion {
    pub content: String,
    pub refusal: String,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    /// Anthropic counts fresh input, cache reads and cache writes apart.
    pub input_parts: [u64; 3],
    pub end: Option<End>,
    /// Whether the stream has said that nothing follows.
    pub is_over: bool,
}

pub(super) enum End {
    Whole,
    Truncated,
    Refused,
    Other(String),
}

impl PartialCompletion {
    pub fn name_model(&mut self, name: &Value) {
        if self.model.is_none() {
            self.model = name.as_str().filter(|name| !name.is_empty()).map(str::to_owned);
        }
    }

    pub async fn read(
        &mut self,
        reply: &mut ResponseReader,
        provider: Provider,
        timeout: Duration,
        reservation: &mut Reservation,
        sink: &mut (impl FnMut(&str) + Send),
    ) -> Result<Finish, Failure> {
        let longest_event = NonZero::<usize>::MIN.saturating_add(super::MAX_STREAM_BYTES / 8);
        let mut decoder = SseDecoder::with_limit(longest_event);
        // The start of the body, for as long as it has shown no sign of being an event stream.
        let mut foreign = Some(Vec::new());
        // What the decoder holds of an event that has not ended.
        let mut unfinished = 0;
        while !self.is_over {
            let mut piece = match reply.next().await {
                Ok(Some(piece)) => piece,
                Ok(None) => break,
                // All that can still be missing is the usage, which is not worth a second answer.
                Err(_) if self.end.is_some() => break,
                Err(ExchangeError::Failed(error)) => {
                    return Err(errors::broken_stream(Some(&error)));
                }
                Err(error) => return Err(errors::of_exchange(error, timeout)),
            };
            if let Some(start) = &mut foreign {
                start.extend(piece.iter().take(errors::QUOTED_BYTES - start.len()));
            }
            let known = self.content.len();
            unfinished += piece.len();
            // The text is held as it came, as it is masked, and as it is streamed.
            reply.make_room(reservation, 3 * (known + self.refusal.len()) + unfinished).await;
            while !self.is_over
                && let Some(event) = decoder.next(&mut piece)
            {
                let event = event.map_err(|_| errors::too_large())?;
                if let SseEvent::Message(event) = event {
                    (foreign, unfinished) = (None, piece.len());
                    self.take(&event, provider)?;
                }
            }
            if self.content.len() + self.refusal.len() > MAX_OUTPUT_BYTES {
                return Err(errors::too_large());
            }
            sink(&self.content[known..]);
        }
        let media_type = reply.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let claims_stream = media_type.is_some_and(|name| name.contains("event-stream"));
        if let Some(start) = foreign.filter(|_| !claims_stream) {
            return Err(errors::no_stream(&start));
        }
        self.finish()
    }

    fn take(&mut self, event: &MessageEvent, from: Provider) -> Result<(), Failure> {
        let data = event.data.trim();
        if data.is_empty() || event.event == "ping" {
            return Ok(());
        }
        if data == "[DONE]" {
            // Some servers give no finish reason, and mark the end with this alone.
            self.end.get_or_insert(End::Whole);
            self.is_over = true;
            return Ok(());
        }
        let parsed = json::parse(data.as_bytes());
        if event.event == "error" || parsed.as_ref().is_ok_and(|value| !value["error"].is_null()) {
            return Err(errors::of_event(data));
        }
        let value = parsed.map_err(|_| errors::invalid_event(data))?;
        match from {
            Provider::OpenAi => openai::take(&value, self),
            Provider::Anthropic => anthropic::take(&value, self),
        }
        Ok(())
    }

    fn finish(&self) -> Result<Finish, Failure> {
        match &self.end {
            _ if !self.refusal.is_empty() => Err(errors::refused(&self.refusal)),
            None => Err(errors::broken_stream(None)),
            Some(End::Whole) => Ok(Finish::Stop),
            Some(End::Truncated) => Ok(Finish::Length),
            Some(End::Refused) => Err(errors::refused("")),
            Some(End::Other(reason)) => Err(errors::unfinished(reason)),
        }
    }
}
