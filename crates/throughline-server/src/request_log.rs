//! Logs each request at the debug level.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use tokio::time::Instant;

pub(crate) async fn log_request(request: Request, next: Next) -> Response {
    let route = redacted(request.uri().path());
    let (method, began) = (request.method().clone(), Instant::now());
    let response = next.run(request).await;
    tracing::debug!(
        %method,
        route,
        status = response.status().as_u16(),
        millis = began.elapsed().as_millis() as u64,
        "a request was answered"
    );
    response
}

/// A path can hold a token, so of its segments only short, plain words are kept.
fn redacted(path: &str) -> String {
    let is_word = |segment: &str| {
        segment.len() <= 16 && segment.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'-' | b'.'))
    };
    let segments =
        path.split('/').take(8).map(|segment| if is_word(segment) { segment } else { "*" });
    Vec::from_iter(segments).join("/")
}
