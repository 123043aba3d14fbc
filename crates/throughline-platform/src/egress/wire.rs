//! Turns a request into the forms in which it is sent.

use std::io;

use bytes::Bytes;
use data_encoding::BASE64;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http::header::{
    ACCEPT, AUTHORIZATION, CACHE_CONTROL, CONNECTION, CONTENT_LENGTH, HOST, PROXY_AUTHORIZATION,
    TRANSFER_ENCODING, USER_AGENT,
};
use http::{HeaderMap, HeaderValue, Method, Uri};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::{Body, Request};

pub(super) const PRODUCT: &str = concat!("Throughline/", env!("CARGO_PKG_VERSION"));

pub(super) type WireBody =
    Either<Full<Bytes>, StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>>;

/// A request with all of its headers, ready for any kind of connection.
pub(super) struct WireRequest {
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
}

impl WireRequest {
    pub fn new(request: Request) -> http::Result<Self> {
        let Request { method, mut url, mut headers, body, .. } = request;

        // Tenants share connections, so only the body itself may say where a request ends.
        headers.remove(TRANSFER_ENCODING);
        headers.remove(CONTENT_LENGTH);
        if body.length() > 0 || matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            // Some servers answer 411 unless even an empty body has its length stated.
            headers.insert(CONTENT_LENGTH, HeaderValue::from(body.length()));
        }
        headers.entry(ACCEPT).or_insert(const { HeaderValue::from_static("*/*") });
        headers.entry(USER_AGENT).or_insert(const { HeaderValue::from_static(PRODUCT) });
        if let Some(credentials) = take_credentials(&mut url) {
            headers.entry(AUTHORIZATION).or_insert(credentials);
        }
        headers.entry(HOST).or_insert(url[Position::BeforeHost..Position::AfterPort].try_into()?);
        Ok(Self { method, uri: String::from(url).try_into()?, headers, body })
    }

    pub fn for_http1(&self) -> http::Request<WireBody> {
        self.to(self.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default())
    }

    pub fn for_proxy(&self, credentials: Option<HeaderValue>) -> http::Request<WireBody> {
        let mut request = self.to(self.uri.clone());
        let headers = request.headers_mut();
        // These two speak to the proxy, which is the operator's affair.
        headers.remove(CONNECTION);
        headers.remove(PROXY_AUTHORIZATION);
        headers.extend(credentials.map(|credentials| (PROXY_AUTHORIZATION, credentials)));
        // A step that polls must not be given the proxy's old copy.
        headers.entry(CACHE_CONTROL).or_insert(const { HeaderValue::from_static("no-cache") });
        request
    }

    /// `Host` becomes `:authority`. The library drops the headers that concern only a connection.
    pub fn for_http2(&self) -> http::Result<http::Request<WireBody>> {
        let mut request = self.to(Uri::default());
        let mut parts = self.uri.clone().into_parts();
        if let Some(host) = request.headers_mut().remove(HOST) {
            parts.authority = Some(host.as_bytes().trim_ascii().try_into()?);
        }
        *request.uri_mut() = Uri::from_parts(parts)?;
        // Space around a value means nothing in HTTP/1.1, and is an error in HTTP/2.
        for value in request.headers_mut().values_mut() {
            if value.as_bytes().trim_ascii().len() < value.len() {
                *value = value.as_bytes().trim_ascii().try_into()?;
            }
        }
        Ok(request)
    }

    fn to(&self, uri: Uri) -> http::Request<WireBody> {
        let mut request = http::Request::new(match &self.body {
            Body::Whole(bytes) => Either::Left(Full::new(bytes.clone())),
            Body::Streamed(body) => {
                let frames = body.pieces().map_ok(Frame::data);
                let frames = frames.map_err(|_| io::Error::other("the request's body failed"));
                Either::Right(StreamBody::new(frames.boxed()))
            }
        });
        *request.method_mut() = self.method.clone();
        *request.uri_mut() = uri;
        *request.headers_mut() = self.headers.clone();
        request
    }
}

/// A URL's user and password travel as basic authentication.
pub(super) fn take_credentials(url: &mut Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and(url.set_password(None)).ok()?;
    let encoded = BASE64.encode(&percent_decode_str(&pair).collect::<Vec<_>>());
    let mut value = HeaderValue::try_from(format!("Basic {encoded}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}
