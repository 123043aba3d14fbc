//! Turns a request into the form in which it is sent.

use std::io;

use bytes::Bytes;
use data_encoding::BASE64;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, TRANSFER_ENCODING, USER_AGENT};
use http::{HeaderValue, Method};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;
use percent_encoding::percent_decode_str;
use url::Url;

use super::{Body, Request};

const PRODUCT: &str = concat!("Throughline/", env!("CARGO_PKG_VERSION"));

pub(super) type WireBody =
    Either<Full<Bytes>, StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>>;

pub(super) fn to_hyper_request(request: Request) -> http::Result<http::Request<WireBody>> {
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
        headers.entry(AUTHORIZATION).or_insert(credentials.try_into()?);
    }

    let wire = http::Request::builder().method(method).uri(String::from(url));
    let mut wire = wire.body(to_wire_body(body))?;
    *wire.headers_mut() = headers;
    Ok(wire)
}

/// A URL's user and password travel as basic authentication.
fn take_credentials(url: &mut Url) -> Option<String> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(format!("Basic {}", BASE64.encode(&percent_decode_str(&pair).collect::<Vec<_>>())))
}

fn to_wire_body(body: Body) -> WireBody {
    match body {
        Body::Whole(bytes) => Either::Left(Full::new(bytes)),
        Body::Streamed(body) => {
            let frames = body.pieces().map_ok(Frame::data);
            let frames = frames.map_err(|_| io::Error::other("the request's body failed"));
            Either::Right(StreamBody::new(frames.boxed()))
        }
    }
}
