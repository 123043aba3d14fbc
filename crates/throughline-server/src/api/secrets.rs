//! Secrets and vars.

use throughline_protocol::api::secrets::*;

use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<ListSecrets>, caller| {
            request.service().list_secrets(&caller, &request.params()).await
        })
        .add_keyed(async |request: RouteRequest<PutSecret>, caller| {
            request.service().put_secret(&caller, &request.route.name, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<DeleteSecret>, caller| {
            request.service().delete_secret(&caller, &request.route.name, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<ListVars>, caller| {
            request.service().list_vars(&caller, &request.params()).await
        })
        .add_keyed(async |request: RouteRequest<PutVar>, caller| {
            request.service().put_var(&caller, &request.route.name, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<DeleteVar>, caller| {
            request.service().delete_var(&caller, &request.route.name, request.input()).await
        })
}
