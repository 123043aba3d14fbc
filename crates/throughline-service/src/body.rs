//! A request's body. A use case reads it only after its other checks, and parses it at most once.
//!
//! A large body takes milliseconds to parse, during which its thread would serve no other request.
//! So such a body is parsed on a blocking thread, and each sender has one of those at a time.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use throughline_json::{self as json, Object, Value};
use throughline_protocol::api::from_body;
use throughline_protocol::{ApiError, ErrorCode, TraceContext};
use tokio::sync::Mutex;

use crate::stopping;

/// About half a millisecond of work.
const LARGE_BYTES: usize = 256 << 10;

/// What a use case that changes something is given: a body of type `T` that is yet to be read, and
/// the headers that go with it.
pub struct Input<'a, T> {
    /// As it was sent, unchecked.
    pub idempotency_key: Option<String>,
    pub trace: Option<TraceContext>,
    body: Pin<Box<dyn Future<Output = Result<Body<T>, ApiError>> + Send + 'a>>,
}

impl<'a, T: 'a> Input<'a, T> {
    /// `body` is not polled until the use case has made its other checks.
    pub fn new(body: impl Future<Output = Result<Body<T>, ApiError>> + Send + 'a) -> Self {
        Self { idempotency_key: None, trace: None, body: Box::pin(body) }
    }

    /// For a caller in this process, such as the console.
    pub fn of(value: &T, idempotency_key: Option<&str>) -> Self
    where
        T: Serialize,
    {
        // `()` stands for no body, as it does in a route.
        let text = Some(json::to_text(value)).filter(|text| text != "null").unwrap_or_default();
        let body = Body::new(text.into(), false, Arc::default());
        let idempotency_key = idempotency_key.map(String::from);
        Self { idempotency_key, ..Self::new(std::future::ready(Ok(body))) }
    }

    /// For a use case that takes no idempotency key. Others call `Service::idempotent`.
    pub async fn read(self) -> Result<Body<T>, ApiError> {
        self.body.await
    }
}

/// Held while one of a sender's bodies is parsed on a blocking thread.
pub type ParseLock = Mutex<()>;

/// A body that has arrived, and should hold a `T`.
pub struct Body<T> {
    text: Arc<Text>,
    parse_lock: Arc<ParseLock>,
    of: PhantomData<fn() -> T>,
}

impl<T> Body<T> {
    /// `claims_other_type` says that its `Content-Type` is something other than JSON.
    pub fn new(bytes: Bytes, claims_other_type: bool, parse_lock: Arc<ParseLock>) -> Self {
        let text = Arc::new(Text { bytes, claims_other_type, parsed: OnceLock::new() });
        Self { text, parse_lock, of: PhantomData }
    }

    pub fn bytes(&self) -> &Bytes {
        &self.text.bytes
    }

    pub async fn parse(&self) -> Result<T, ApiError>
    where
        T: DeserializeOwned,
    {
        from_body(&self.json().await?)
    }

    pub async fn json(&self) -> Result<Value, ApiError> {
        match self.text.parsed.get() {
            Some(parsed) => parsed.clone(),
            None => self.read(Text::json).await?,
        }
    }

    /// Runs work that grows with the body, on a blocking thread if the body is large.
    pub async fn read<U: Send + 'static>(
        &self,
        work: impl FnOnce(&Text) -> U + Send + 'static,
    ) -> Result<U, ApiError> {
        match self.bytes().len() < LARGE_BYTES {
            true => Ok(work(&self.text)),
            false => self.read_blocking(work).await,
        }
    }

    /// Runs work that can be long whatever the body's size, on a blocking thread.
    pub async fn read_blocking<U: Send + 'static>(
        &self,
        work: impl FnOnce(&Text) -> U + Send + 'static,
    ) -> Result<U, ApiError> {
        let (lock, text) =
            (Arc::clone(&self.parse_lock).lock_owned().await, Arc::clone(&self.text));
        let reading = tokio::task::spawn_blocking(move || (work(&text), drop(lock)).0);
        reading.await.map_err(|error| match error.is_cancelled() {
            true => stopping(),
            false => ApiError::new(ErrorCode::InternalError, "the body could not be read"),
        })
    }
}

/// A body's bytes, and their JSON once something has parsed them.
pub struct Text {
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
