//! A body that has arrived, and the bounds on parsing it.
//!
//! A large body takes milliseconds to parse, during which its thread would serve no other request,
//! and its values can take over a hundred times the room of their text. So each sender has one
//! thread apart for such bodies, and a bound on the values that its requests hold.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::Value;
use throughline_feed::publish::MAX_BATCH;
use throughline_protocol::json::{self, Object};
use throughline_protocol::{ApiError, ErrorCode};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use super::MAX_BODY_BYTES;
use crate::operations::stopping;

/// About half a millisecond of parsing.
const LARGE_BYTES: usize = 64 << 10;

/// The most that is parsed at once, not counting what strings hold. It is an event's largest `data`
/// and the fields around that, and also the room for all the values of a sender's requests.
const MAX_STRUCTURE_BYTES: usize = MAX_BODY_BYTES + (4 << 10);

/// Up to this takes no room, so ordinary requests never wait behind large ones.
const SMALL_STRUCTURE_BYTES: usize = 1 << 10;

/// What the requests of one sender share.
pub(crate) struct Parser {
    turn: Arc<Mutex<()>>,
    room: Arc<Semaphore>,
}

impl Default for Parser {
    fn default() -> Self {
        Self { turn: Arc::default(), room: Semaphore::new(MAX_STRUCTURE_BYTES).into() }
    }
}

pub(crate) struct Payload {
    text: Text,
    parser: Arc<Parser>,
    room: OnceLock<OwnedSemaphorePermit>,
}

impl Payload {
    pub(super) fn new(bytes: Bytes, claims_other_type: bool, parser: Arc<Parser>) -> Self {
        Self { text: Text { bytes, claims_other_type }, parser, room: OnceLock::new() }
    }

    pub fn bytes(&self) -> &Bytes {
        &self.text.bytes
    }

    /// [`Text::json`], for a caller who keeps the value about as long as the payload.
    pub async fn json(&self) -> Result<Value, ApiError> {
        self.make_room().await;
        self.read(Text::json).await?
    }

    /// Waits until there is room for the body's values, and keeps it until the payload is dropped.
    pub async fn make_room(&self) {
        if self.bytes().len() <= SMALL_STRUCTURE_BYTES || self.room.get().is_some() {
            return;
        }
        let size = json::size_outside_strings(self.bytes()).min(MAX_STRUCTURE_BYTES);
        if size > SMALL_STRUCTURE_BYTES
            && let Ok(room) = Arc::clone(&self.parser.room).acquire_many_owned(size as u32).await
        {
            let _ = self.room.set(room);
        }
    }

    /// For work that grows with the body and keeps none of its values.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Text) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        match self.bytes().len() < LARGE_BYTES {
            true => Ok(work(&self.text)),
            false => self.read_apart(work).await,
        }
    }

    /// The same for work that can be long whatever the body's size.
    pub async fn read_apart<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Text) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let (turn, text) = (Arc::clone(&self.parser.turn).lock_owned().await, self.text.clone());
        let reading = tokio::task::spawn_blocking(move || (work(&text), drop(turn)).0);
        reading.await.map_err(|error| match error.is_cancelled() {
            true => stopping(),
            false => ApiError::new(ErrorCode::InternalError, "the body could not be read"),
        })
    }
}

#[derive(Clone)]
pub(crate) struct Text {
    pub bytes: Bytes,
    claims_other_type: bool,
}

impl Text {
    /// The body as JSON, whatever its `Content-Type`. No body is an empty object.
    pub fn json(&self) -> Result<Value, ApiError> {
        match self.bytes.trim_ascii().is_empty() {
            true => Ok(Object::new().into()),
            false => self.parse(&self.bytes),
        }
    }

    /// If the body is an array, its items, each parsed only when it is reached.
    pub fn batch(
        &self,
    ) -> Result<Option<impl ExactSizeIterator<Item = Result<Value, ApiError>>>, ApiError> {
        let items = json::items(&self.bytes, MAX_BATCH + 1).map_err(|error| self.not_json(&error));
        match items? {
            Some(items) if !(1..=MAX_BATCH).contains(&items.len()) => {
                let message = format!("a batch has 1 to {MAX_BATCH} events");
                Err(ApiError::invalid(message).with("maxEvents", MAX_BATCH))
            }
            items => Ok(items.map(|items| items.into_iter().map(|item| self.parse(item)))),
        }
    }

    /// [`json::canonical`] of the body.
    pub fn canonical(&self) -> Result<String, ApiError> {
        let Some(batch) = self.batch()? else { return self.json().map(json::canonical) };
        let items: Vec<_> =
            batch.map(|item| item.map(json::canonical)).collect::<Result<_, _>>()?;
        Ok(format!("[{}]", items.join(",")))
    }

    fn parse(&self, text: &[u8]) -> Result<Value, ApiError> {
        if text.len() > MAX_STRUCTURE_BYTES
            && json::size_outside_strings(text) > MAX_STRUCTURE_BYTES
        {
            let message = format!("an event may have at most {} MiB", MAX_STRUCTURE_BYTES >> 20);
            return Err(ApiError::new(ErrorCode::PayloadTooLarge, message));
        }
        json::parse(text).map_err(|error| self.not_json(&error))
    }

    fn not_json(&self, error: &serde_json::Error) -> ApiError {
        match self.claims_other_type {
            true => {
                ApiError::new(ErrorCode::UnsupportedMediaType, "the body must be application/json")
            }
            false => ApiError::invalid(format!("the body is not valid JSON: {error}")),
        }
    }
}
