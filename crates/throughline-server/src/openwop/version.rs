//! Agreeing on the protocol's version.

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::Response;
use throughline_json::json;
use throughline_protocol::api::capabilities::OPENWOP_VERSION;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_service::params::whole_number;

use crate::reply::refusal;

const HEADER: &str = "openwop-version";

/// Refuses a version that this host does not speak, and stamps every response with the one it does.
pub(crate) async fn negotiate_version(request: Request, next: Next) -> Response {
    let mut response = match request.headers().get(HEADER).map_or(Ok(()), check) {
        Ok(()) => next.run(request).await,
        Err(error) => refusal(&error),
    };
    response.headers_mut().insert(HEADER, HeaderValue::from_static(OPENWOP_VERSION));
    response
}

fn check(asked: &HeaderValue) -> Result<(), ApiError> {
    let asked = asked.to_str().unwrap_or_default();
    let (major, minor) = asked.split_once('.').unwrap_or((asked, "0"));
    match whole_number(minor).and(whole_number(major)) {
        Some(2) => Ok(()),
        Some(_) => {
            let error =
                ApiError::new(ErrorCode::ProtocolVersionUnsupported, "this host speaks OpenWOP 2");
            Err(error.with("protocolVersions", json!([OPENWOP_VERSION])))
        }
        None => {
            Err(ApiError::invalid_field("OpenWOP-Version", "OpenWOP-Version reads `2` or `2.0`"))
        }
    }
}
