//! The JSON of frames, in both directions.

use std::fmt::Display;

use throughline_json::{self as json, Object, Value, excerpt, json};
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::StoreError;

use crate::eep::Problem;
use crate::fields::Fields;

const VERSION: u64 = 1;

/// A frame for the client. Each `data` displays as a JSON object.
pub(super) struct Frame(String);

impl Frame {
    pub fn system(action: &str, data: impl Display) -> Self {
        Self::of("system", action, format_args!(r#""data":{data}"#))
    }

    pub fn chat(action: &str, data: impl Display) -> Self {
        Self::of("chat", action, format_args!(r#""data":{data}"#))
    }

    /// The frame of one event. No other frame has a `seq` at its top.
    pub fn event(kind: &str, action: &str, seq: i64, data: impl Display) -> Self {
        Self::of(kind, action, format_args!(r#""seq":{seq},"data":{data}"#))
    }

    fn of(kind: &str, action: &str, members: impl Display) -> Self {
        Self(format!(r#"{{"v":{VERSION},"type":"{kind}","action":"{action}",{members}}}"#))
    }
}

impl From<Frame> for String {
    fn from(frame: Frame) -> Self {
        frame.0
    }
}

/// A frame from the client. Members that mean nothing here are ignored, as EEP's schema asks.
pub(super) struct Request {
    pub kind: String,
    pub action: String,
    pub data: Fields,
    /// What an error repeats of the request, so that the client can tell which one it refuses.
    pub echo: Object,
}

impl Request {
    /// Nothing for a frame of another version, whose other members could mean anything.
    pub fn parse(text: &[u8]) -> Result<Option<Self>, ApiError> {
        let not_json = |error| ApiError::invalid(format!("the frame is not valid JSON: {error}"));
        let frame = json::parse(text).map_err(not_json)?;
        json::storable_size(&frame)
            .map_err(|fault| ApiError::invalid(format!("the frame {fault}")))?;
        let mut frame = Fields::open(frame)?;
        if frame.required::<u64>("v")? != VERSION {
            return Ok(None);
        }
        let (kind, action): (String, String) = (frame.required("type")?, frame.required("action")?);
        let data: Object = frame.optional("data")?.unwrap_or_default();
        let entity = ["source_did", "entity_did"]
            .into_iter()
            .filter_map(|name| Some((name, data.get(name)?.as_str()?)));
        let echo = [("type", &*kind), ("action", &*action)].into_iter().chain(entity);
        let echo = echo.map(|(name, text)| (name.to_owned(), excerpt(text).into())).collect();
        Ok(Some(Self { kind, action, data: Fields::open(data.into())?, echo }))
    }
}

/// The `error` of a request that is refused. The socket stays open.
pub(super) struct Refusal(Value);

impl Refusal {
    pub fn new(code: &str, message: impl Display) -> Self {
        Self(json!({"code": code, "message": message.to_string()}))
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new("invalid_message", message)
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0[name] = value.into();
        self
    }

    pub fn into_frame(self, echo: Object) -> Frame {
        let (error, echo) = (self.0, Value::from(echo));
        Frame::of("system", "error", format_args!(r#""error":{error},"data":{echo}"#))
    }
}

/// A cause has the same name here as over HTTP.
impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        const WAIT: &str = "retry_after_seconds";
        let document = problem.document();
        let refusal = Self(json!({"code": document["error"], "message": document["message"]}));
        match document.get(WAIT) {
            Some(seconds) => refusal.with(WAIT, seconds.clone()),
            None => refusal,
        }
    }
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        match error.code {
            ErrorCode::ValidationError => Self::invalid(error),
            _ => Problem::from(error).into(),
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        ApiError::from(error).into()
    }
}
