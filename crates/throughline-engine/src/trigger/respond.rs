//! The reply that a webhook trigger gives its sender, in place of the host's receipt.
//!
//! It is served from the console's origin, so it can carry nothing that a browser would keep or run.

use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderValue, StatusCode};
use throughline_expr::{Budget, ExprError, Scope, StepView, Template};
use throughline_json::{self as json, Value, json};
use throughline_protocol::RunId;

use crate::param::{FromJson, Param};

/// A larger reply to a `GET` could be dropped for lack of memory, and the request handled again.
const MAX_BODY_BYTES: usize = 64 << 10;
const PLAIN_TEXT: HeaderValue = HeaderValue::from_static("text/plain; charset=utf-8");
const JSON: HeaderValue = HeaderValue::from_static("application/json");

#[derive(Debug)]
pub struct Respond {
    pub status: Param<Success>,
    pub headers: Param<HeaderMap>,
    /// Without one, text is sent as plain text and any other value as JSON.
    pub content_type: Option<HeaderValue>,
    /// Whether the body is written as JSON even if it is text.
    pub is_json: bool,
    pub body: Option<Template>,
}

/// A status from 200 to 299. Any other would tell the sender that its delivery was not taken.
#[derive(Clone, Copy, Debug)]
pub struct Success(pub StatusCode);

impl FromJson for Success {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let status =
            value.as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let status = status.filter(StatusCode::is_success).map(Self);
        status.ok_or_else(|| ExprError::new("expected a status from 200 to 299"))
    }
}

/// A reply to a webhook's sender.
#[derive(Clone, Debug)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: String,
}

impl Response {
    pub fn text(body: impl Into<String>) -> Self {
        Self::new(StatusCode::OK, HeaderMap::new(), Some(PLAIN_TEXT), body.into())
    }

    pub fn json(body: &Value) -> Self {
        Self::new(StatusCode::OK, HeaderMap::new(), Some(JSON), json::to_text(body))
    }

    fn new(
        status: StatusCode,
        mut headers: HeaderMap,
        content_type: Option<HeaderValue>,
        body: String,
    ) -> Self {
        if let Some(content_type) = content_type {
            headers.insert(CONTENT_TYPE, content_type);
        }
        let policy = "sandbox; default-src 'none'; frame-ancestors 'none'";
        headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(policy));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        Self { status, headers, body }
    }
}

impl Respond {
    /// `run` is `None` for a delivery that is ignored.
    pub fn render(&self, firing: &Value, run: Option<&RunId>) -> Result<Response, ExprError> {
        let scope = &ReplyScope { trigger: firing, run: json!({"id": run.map(RunId::to_string)}) };
        let budget = &mut Budget::for_step();
        let Success(status) = self.status.resolve(scope, budget)?;
        let headers = self.headers.resolve(scope, budget)?;
        let value = self.body.as_ref().map(|body| body.render(scope, budget)).transpose()?;
        let (implied_type, body) = match value.unwrap_or(Value::Null) {
            Value::Null => (None, String::new()),
            Value::String(text) if !self.is_json => (Some(PLAIN_TEXT), text.into()),
            other => (Some(JSON), json::to_text(&other)),
        };
        if body.len() > MAX_BODY_BYTES {
            let limit = MAX_BODY_BYTES >> 10;
            return Err(ExprError::new(format!("the body may have at most {limit} KiB")));
        }
        if matches!(status.as_u16(), 204 | 205) && !body.is_empty() {
            return Err(ExprError::new(format!("a reply of {status} can have no body")));
        }
        Ok(Response::new(status, headers, self.content_type.clone().or(implied_type), body))
    }
}

struct ReplyScope<'a> {
    trigger: &'a Value,
    run: Value,
}

impl Scope for ReplyScope<'_> {
    fn name(&self, name: &str) -> Option<&Value> {
        match name {
            "trigger" => Some(self.trigger),
            "run" => Some(&self.run),
            _ => None,
        }
    }

    fn step(&self, _: &str) -> Option<StepView<'_>> {
        None
    }
}
