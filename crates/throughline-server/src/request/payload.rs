//! A body that has arrived. It is parsed once, however many ask.
//!
//! A large body takes milliseconds to parse, during which its thread would serve no other request.
//! So each sender has one thread apart for such bodies.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use throughline_json::{self as json, Object, Value};
use throughline_protocol::{ApiError, ErrorCode};
use tokio::sync::Mutex;

use crate::operations::stopping;

/// About half a millisecond of work.
const LARGE_BYTES: usize = 256 << 10;

/// The turn that the requests of one sender share.
pub(crate) type Parser = Mutex<()>;

pub(crate) struct Payload {
    text: Arc<Text>,
    parser: Arc<Parser>,
}

impl Payload {
    pub(super) fn new(bytes: Bytes, claims_other_type: bool, parser: Arc<Parser>) -> Self {
        Self { text: Arc::new(Text { bytes, claims_other_type, parsed: OnceLock::new() }), parser }
    }

    pub fn bytes(&self) -> &Bytes {
        &self.text.bytes
    }

    pub async fn json(&self) -> Result<Value, ApiError> {
        match self.text.parsed.get() {
            Some(parsed) => parsed.clone(),
            None => self.read(Text::json).await?,
        }
    }

    /// For work that grows with the body.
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
        let (turn, text) = (Arc::clone(&self.parser).lock_owned().await, Arc::clone(&self.text));
        let reading = tokio::task::spawn_blocking(move || (work(&text), drop(turn)).0);
        reading.await.map_err(|error| match error.is_cancelled() {
            true => stopping(),
            false => ApiError::new(ErrorCode::InternalError, "the body could not be read"),
        })
    }
}

pub(crate) struct Text {
    pub bytes: Bytes,
    claims_other_type: bool,
    parsed: OnceLock<Result<Value, ApiError>>,
}

impl Text {
    /// The body as JSON, whatever its `Content-Type`. No body is an empty object.
    pub fn json(&self) -> Result<Value, ApiError> {
        self.parsed_by(json::parse)
    }

    /// The same for a list whose items have a limit on their size.
    pub fn batch(&self) -> Result<Value, ApiError> {
        self.parsed_by(json::parse_batch)
    }

    fn parsed_by(
        &self,
        parse: fn(Vec<u8>) -> Result<Value, json::Error>,
    ) -> Result<Value, ApiError> {
        let parse = || match self.bytes.trim_ascii().is_empty() {
            true => Ok(Object::new().into()),
            false => parse(self.bytes.to_vec()).map_err(|error| self.not_json(&error)),
        };
        self.parsed.get_or_init(parse).clone()
    }

    fn not_json(&self, error: &json::Error) -> ApiError {
        match error {
            json::Error::TooManyValues => {
                ApiError::new(ErrorCode::PayloadTooLarge, format!("the body is too large: {error}"))
            }
            _ if self.claims_other_type => {
                ApiError::new(ErrorCode::UnsupportedMediaType, "the body must be application/json")
            }
            _ => ApiError::invalid(format!("the body is not valid JSON: {error}")),
        }
    }
}
