//! Follows redirects. Each new request passes the egress guard like the first.

use http::header::{
    ACCEPT, ACCEPT_ENCODING, ACCEPT_LANGUAGE, CONTENT_ENCODING, CONTENT_TYPE, LOCATION, RANGE,
    USER_AGENT,
};
use http::{HeaderMap, HeaderName, Method, StatusCode};
use throughline_engine::media::header_text;
use throughline_engine::run::Secret;
use throughline_platform::egress::{Body, Request};
use throughline_protocol::{ErrorCode, Failure};

/// The headers that go on to another origin. Any other could be a credential.
const PUBLIC_HEADERS: [HeaderName; 8] = [
    ACCEPT,
    ACCEPT_ENCODING,
    ACCEPT_LANGUAGE,
    CONTENT_ENCODING,
    CONTENT_TYPE,
    RANGE,
    USER_AGENT,
    HeaderName::from_static("idempotency-key"),
];

pub(super) struct Redirects {
    allowed: u32,
    followed: u32,
    body_has_secret: bool,
    pub has_left_origin: bool,
    /// Whether a redirect has said that a request with an effect was carried out.
    pub was_taken: bool,
}

impl Redirects {
    pub fn new(allowed: u32, body_has_secret: bool) -> Self {
        Self { allowed, followed: 0, body_has_secret, has_left_origin: false, was_taken: false }
    }

    /// Returns whether the reply is a redirect to follow. If so, `request` is now the next one.
    pub fn follow(
        &mut self,
        request: &mut Request,
        status: StatusCode,
        headers: &HeaderMap,
        secrets: &[Secret],
    ) -> Result<bool, Failure> {
        let is_followed = self.allowed > 0 && matches!(status.as_u16(), 301..=303 | 307 | 308);
        let Some(location) = headers.get(LOCATION).filter(|_| is_followed) else {
            return Ok(false);
        };
        let refusal = |fault: &str| {
            let message = format!("the server answered {status}, {fault}");
            Failure::permanent(ErrorCode::UpstreamUnavailable, "redirect", message)
                .with("status", status.as_u16())
        };
        self.was_taken |= matches!(status.as_u16(), 302 | 303) && !request.method.is_safe();
        if self.followed == self.allowed {
            let fault = format!("after {} redirects; they may form a loop", self.followed);
            return Err(refusal(&fault));
        }
        let url = request.url.join(&header_text(location));
        let url =
            url.map_err(|error| refusal(&format!("and its `Location` is no URL: {error}")))?;

        // Browsers drop the body after a 301 too, which would lose it without a word.
        let shows_result = status == StatusCode::SEE_OTHER
            || (status == StatusCode::FOUND && request.method == Method::POST);
        if shows_result && request.method != Method::HEAD {
            (request.method, request.body, self.body_has_secret) =
                (Method::GET, Body::default(), false);
            request.headers.remove(CONTENT_TYPE);
            request.headers.remove(CONTENT_ENCODING);
        }
        if url.origin() != request.url.origin() {
            if self.body_has_secret {
                return Err(refusal("but a body that holds a secret cannot go to another origin"));
            }
            let body = request.body.as_bytes().map_or(&[][..], |bytes| bytes);
            Secret::check_redirect(secrets, &url, body)?;
            let public = request.headers.iter().filter(|(name, _)| PUBLIC_HEADERS.contains(name));
            request.headers = public.map(|(name, value)| (name.clone(), value.clone())).collect();
            self.has_left_origin = true;
        }
        (request.url, self.followed) = (url, self.followed + 1);
        Ok(true)
    }
}
