//! OpenWOP's routes that describe the host, and the seam for its conformance suite.

use throughline_protocol::ApiError;
use throughline_protocol::api::capabilities::*;
use throughline_service::Reply;

use crate::reply::ResponseOf;
use crate::request::MAX_BODY_BYTES;
use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes(test_mode: bool) -> Routes {
    let routes = Routes::default().add(capabilities).add(effect_seams);
    if test_mode { routes.add(arm_hold) } else { routes }
}

async fn capabilities(
    request: RouteRequest<GetCapabilities>,
) -> Result<ResponseOf<Capabilities>, ApiError> {
    let (document, etag) = request.service().get_capabilities(MAX_BODY_BYTES);
    Ok(request.with_etag(&etag, "public, max-age=60", || document))
}

async fn effect_seams(request: RouteRequest<GetEffectSeams>) -> Handled<GetEffectSeams> {
    Ok(Reply::ok(&request.service().get_effect_seams(&request.caller().await?).await?))
}

async fn arm_hold(request: RouteRequest<ArmIdempotencyHold>) -> Handled<ArmIdempotencyHold> {
    request.service().arm_hold(&request.caller().await?, request.input()).await
}
