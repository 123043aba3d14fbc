//! An HTTP request as a handler sees it. Its body stays unread until a use case asks for it.

mod body;
mod reader;

use std::borrow::Cow;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{ConnectInfo, FromRequest, Request};
use axum::http::header::{AsHeaderName, IF_NONE_MATCH};
use axum::http::{HeaderMap, Method, Uri};
use hyper::upgrade::OnUpgrade;
use parking_lot::Mutex;
use throughline_protocol::TraceContext;
use throughline_service::Input;
use throughline_service::throttle::Peer;

pub(crate) use self::body::MAX_BODY_BYTES;
use crate::App;
use crate::load::LoadPermit;

pub struct ApiRequest {
    pub app: Arc<App>,
    pub body_limit: usize,
    pub peer: Peer,

    pub method: Method,
    uri: Uri,
    pub headers: HeaderMap,
    /// Present if the connection can switch to another protocol.
    pub upgrade: Option<OnUpgrade>,
    body: Mutex<Body>,
    /// Its share of its tenant's load, once the tenant is known.
    pub(crate) load_permit: Mutex<Option<LoadPermit>>,
}

impl FromRequest<Arc<App>> for ApiRequest {
    type Rejection = Infallible;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Infallible> {
        Ok(Self::new(request, Arc::clone(app)))
    }
}

impl ApiRequest {
    pub fn new(request: Request, app: Arc<App>) -> Self {
        let (mut parts, body) = request.into_parts();
        Self {
            app,
            body_limit: MAX_BODY_BYTES,
            peer: Peer(
                parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|address| address.ip()),
            ),

            method: parts.method,
            uri: parts.uri,
            headers: parts.headers,
            upgrade: parts.extensions.remove(),
            body: Mutex::new(body),
            load_permit: Mutex::default(),
        }
    }

    /// The body, still unread, and the headers that go with it.
    pub fn input<T: 'static>(&self) -> Input<'_, T> {
        let mut input = Input::new(self.body());
        input.idempotency_key = self.header("idempotency-key").map(Cow::into_owned);
        input.trace = self.trace();
        input
    }

    pub fn path(&self) -> &str {
        self.uri.path()
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<Cow<'_, str>> {
        self.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
    }

    pub fn query_pairs(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes())
    }

    /// Whether the body is labelled as a form, which is how `curl -d` labels any body.
    pub fn is_form(&self) -> bool {
        self.header("content-type").is_some_and(|text| text.contains("form-urlencoded"))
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
