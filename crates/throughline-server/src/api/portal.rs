//! Links to a customer's portal.

use throughline_protocol::api::portal::*;

use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default().add_keyed(async |request: RouteRequest<CreatePortalLink>, caller| {
        request.service().create_portal_link(&caller, &request.route.name, request.input()).await
    })
}
