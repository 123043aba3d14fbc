//! One request, read piece by piece as its handler gets to each check.

mod body;
mod intake;
mod payload;

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, Request};
use axum::http::header::{AsHeaderName, IF_NONE_MATCH};
use axum::http::{HeaderMap, Uri};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use throughline_protocol::{ApiError, TraceContext};

pub(crate) use self::body::MAX_BODY_BYTES;
pub(crate) use self::payload::{Parser, Payload, Text};
use crate::App;
use crate::guesses::Peer;
use crate::load::Place;
use crate::responses::InProcess;

pub(crate) struct ApiRequest {
    pub app: Arc<App>,
    pub body_limit: usize,
    pub peer: Peer,
    /// Whether the host itself put the key in `Authorization`, so that it is no guess.
    pub is_key_ours: bool,
    uri: Uri,
    pub headers: HeaderMap,
    body: Mutex<Body>,
    /// Its share of its tenant's load, once the tenant is known.
    pub place: Mutex<Option<Place>>,
}

impl FromRequest<Arc<App>> for ApiRequest {
    type Rejection = Infallible;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Infallible> {
        let (parts, body) = request.into_parts();
        Ok(Self {
            app: Arc::clone(app),
            body_limit: MAX_BODY_BYTES,
            peer: Peer::of(&parts.extensions),
            is_key_ours: parts.extensions.get::<InProcess>().is_some(),
            uri: parts.uri,
            headers: parts.headers,
            body: Mutex::new(body),
            place: Mutex::default(),
        })
    }
}

impl ApiRequest {
    pub fn path(&self) -> &str {
        self.uri.path()
    }

    /// A segment of the path as it was sent, counted from 0.
    pub fn raw_segment(&self, index: usize) -> &str {
        self.path().split('/').nth(index + 1).unwrap_or_default()
    }

    pub fn segment(&self, index: usize) -> String {
        percent_decode_str(self.raw_segment(index)).decode_utf8_lossy().into_owned()
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<Cow<'_, str>> {
        self.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
    }

    pub fn query_pairs(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes())
    }

    pub fn trace(&self) -> Option<TraceContext> {
        let parent = self.header("traceparent")?;
        let states = self.headers.get_all("tracestate").iter().filter_map(|v| v.to_str().ok());
        TraceContext::parse(&parent, &Vec::from_iter(states).join(","))
    }

    pub fn query(&self, name: &str) -> Option<Cow<'_, str>> {
        self.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn raw_query(&self) -> &str {
        self.uri.query().unwrap_or_default()
    }

    /// A query parameter that `parse` accepts. `expected` completes "must be".
    pub fn parsed_query<T>(
        &self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, ApiError> {
        let invalid = || ApiError::invalid_field(name, format!("`{name}` must be {expected}"));
        self.query(name).map(|text| parse(&text).ok_or_else(invalid)).transpose()
    }

    /// `?limit=`, clamped to `most`.
    pub fn page_size(&self, default: usize, most: usize) -> Result<usize, ApiError> {
        let positive = |text: &str| whole_number(text).filter(|limit| *limit > 0);
        let limit = self.parsed_query("limit", "a whole number from 1 up", positive)?;
        Ok(limit.map_or(default, |limit| limit.min(most as u64) as usize))
    }

    /// The same as EEP's reference has it, where a limit that makes no sense is the default.
    pub fn lenient_page_size(&self, default: usize, most: usize) -> usize {
        self.page_size(default, most).unwrap_or(default)
    }

    /// Whether `If-None-Match` says that the client has this version.
    pub fn already_has(&self, etag: &str) -> bool {
        let lists =
            self.headers.get_all(IF_NONE_MATCH).iter().filter_map(|list| list.to_str().ok());
        lists
            .flat_map(|list| list.split(','))
            .map(|tag| tag.trim().trim_start_matches("W/"))
            .any(|tag| tag == etag || tag == "*")
    }
}

/// Decimal digits of any length. A number too large to hold is above every real one.
pub(crate) fn whole_number(text: &str) -> Option<u64> {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits.then(|| text.parse().unwrap_or(u64::MAX))
}

/// A duration with its unit, or a bare number of seconds.
pub(crate) fn seconds_or_duration(text: &str) -> Option<Duration> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => throughline_engine::duration::parse(text).ok(),
    }
}
