//! OpenWOP v2.

mod discovery;
mod interrupts;
mod runs;
mod version;
mod webhooks;

use axum::http::Method;
use throughline_json::excerpt;
use throughline_protocol::ApiError;

pub(crate) use self::runs::start_headers;
pub(crate) use self::version::negotiate_version;
use crate::reply::Refusal;
use crate::request::ApiRequest;
use crate::routing::Routes;

pub(crate) fn declared(test_mode: bool) -> Routes {
    runs::routes()
        .merge(interrupts::routes())
        .merge(webhooks::routes())
        .merge(discovery::routes(test_mode))
}

/// The registry has no code for a wrong method, so that is `not_found` too.
pub(crate) async fn no_route(method: Method, request: ApiRequest) -> Refusal {
    Refusal(ApiError::not_found(format!("there is no route {method} {}", excerpt(request.path()))))
}
