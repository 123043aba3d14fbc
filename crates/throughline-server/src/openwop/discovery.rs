//! OpenWOP's routes that describe the host, and the seam for its conformance suite.

use throughline_protocol::ApiError;
use throughline_protocol::api::capabilities::*;

use crate::request::MAX_BODY_BYTES;
use crate::routing::{RouteRequest, Routes};

pub(super) fn routes(test_mode: bool) -> Routes {
    let routes = Routes::default()
        .add(async |request: RouteRequest<GetCapabilities>| {
            let (document, etag) = request.service().get_capabilities(MAX_BODY_BYTES);
            Ok::<_, ApiError>(request.with_etag(&etag, "public, max-age=60", || document))
        })
        .add_keyed(async |request: RouteRequest<GetEffectSeams>, caller| {
            request.service().get_effect_seams(&caller).await
        });
    if !test_mode {
        return routes;
    }
    routes.add_keyed(async |request: RouteRequest<ArmIdempotencyHold>, caller| {
        request.service().arm_hold(&caller, request.input()).await
    })
}
