//! The headers that tell a client where it stands with a quota.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderMap, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use throughline_protocol::ApiError;
use throughline_protocol::api::ErrorFormat;
use throughline_service::keys;
use throughline_service::quotas::{QuotaExceeded, QuotaUsage};
use throughline_service::throttle::SHORT_SECRET_BYTES;

use super::Problem;
use crate::App;
use crate::auth::bearer;
use crate::reply::IntoRefusal;

/// EEP asks for these headers on every response. One that no quota refused reports history's quota.
pub(super) async fn report_usage(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Response {
    let key = bearer(request.headers()).map(|key| (keys::hash(key), key.len()));
    let is_history = request.method() == Method::GET && request.uri().path() == "/eep/events";
    let mut response = next.run(request).await;
    // A route that checks no key throttles no guesses, so its headers must not show that a short key
    // is in use.
    let key = key.filter(|(_, length)| is_history || *length >= SHORT_SECRET_BYTES);
    if !response.headers().contains_key("ratelimit") {
        // Neither an unknown key nor a database that is away is worth a second lookup.
        let status = response.status();
        let caller = match key.filter(|_| status != 401 && !status.is_server_error()) {
            Some((hash, _)) => app.service.authenticate(hash).await.ok(),
            None => None,
        };
        write_usage(response.headers_mut(), &app.service.history_usage(caller.as_ref()));
    }
    response
}

/// Both protocols send the same headers when a quota refuses a request.
impl IntoRefusal for QuotaExceeded {
    fn into_refusal(self, format: ErrorFormat) -> Response {
        let usage = *self.usage;
        let mut response = match format {
            ErrorFormat::Eep => Problem::from(self).into_response(),
            ErrorFormat::OpenWop => ApiError::from(self).into_refusal(format),
        };
        response.headers_mut().insert(RETRY_AFTER, usage.seconds_until_reset().into());
        write_usage(response.headers_mut(), &usage);
        response
    }
}

/// EEP's documents use three conventions for these headers, and its tools check different ones.
fn write_usage(headers: &mut HeaderMap, usage: &QuotaUsage) {
    let QuotaUsage { name, limit, remaining, resets_at, .. } = usage;
    let (quota, window, reset) =
        (limit.requests, limit.window.as_secs(), usage.seconds_until_reset());
    for (header, value) in [
        ("ratelimit", format!("\"{name}\"; r={remaining}; t={reset}")),
        ("ratelimit-policy", format!("\"{name}\"; q={quota}; w={window}")),
        ("ratelimit-limit", quota.to_string()),
        ("ratelimit-remaining", remaining.to_string()),
        ("ratelimit-reset", reset.to_string()),
        ("x-ratelimit-limit", quota.to_string()),
        ("x-ratelimit-remaining", remaining.to_string()),
        ("x-ratelimit-reset", resets_at.millis().unsigned_abs().div_ceil(1000).to_string()),
    ] {
        if let Ok(value) = HeaderValue::try_from(value) {
            headers.insert(header, value);
        }
    }
}
