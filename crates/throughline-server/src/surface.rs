//! Tells from a path which part of the API a request is for, where no route has been matched yet.

use axum::response::{IntoResponse, Response};
use throughline_platform::telemetry::metrics::Surface;
use throughline_protocol::api::ErrorFormat;
use throughline_protocol::api::capabilities::OPENWOP_VERSION;
use throughline_protocol::{ApiError, eep};

use crate::reply::IntoRefusal;

pub(crate) fn surface_of(path: &str) -> Surface {
    match path.split('/').nth(1).unwrap_or_default() {
        "api" => Surface::Api,
        "eep" | "u" | "resolve" | "did.json" | "health" => Surface::Eep,
        ".well-known" if path.ends_with(".json") => Surface::Eep,
        "hooks" => Surface::Hooks,
        "console" => Surface::Console,
        "healthz" | "readyz" | "metrics" => Surface::Probes,
        _ => Surface::OpenWop,
    }
}

/// A refusal from outside the router, with the error format and version header of its surface.
pub(crate) fn refuse(surface: Surface, error: ApiError) -> Response {
    let (version, format) = match surface {
        Surface::Eep => (("eep-version", eep::VERSION), ErrorFormat::Eep),
        _ => (("openwop-version", OPENWOP_VERSION), ErrorFormat::OpenWop),
    };
    ([version], error.into_refusal(format)).into_response()
}
