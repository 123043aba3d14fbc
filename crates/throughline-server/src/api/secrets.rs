//! Secrets and vars.

use throughline_protocol::api::secrets::*;
use throughline_service::Reply;

use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add(list_secrets)
        .add(put_secret)
        .add(delete_secret)
        .add(list_vars)
        .add(put_var)
        .add(delete_var)
}

async fn list_secrets(request: RouteRequest<ListSecrets>) -> Handled<ListSecrets> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().list_secrets(&caller, &request.params()).await?))
}

async fn put_secret(request: RouteRequest<PutSecret>) -> Handled<PutSecret> {
    let caller = request.caller().await?;
    request.service().put_secret(&caller, &request.route.name, request.input()).await
}

async fn delete_secret(request: RouteRequest<DeleteSecret>) -> Handled<DeleteSecret> {
    let caller = request.caller().await?;
    request.service().delete_secret(&caller, &request.route.name, request.input()).await
}

async fn list_vars(request: RouteRequest<ListVars>) -> Handled<ListVars> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().list_vars(&caller, &request.params()).await?))
}

async fn put_var(request: RouteRequest<PutVar>) -> Handled<PutVar> {
    let caller = request.caller().await?;
    request.service().put_var(&caller, &request.route.name, request.input()).await
}

async fn delete_var(request: RouteRequest<DeleteVar>) -> Handled<DeleteVar> {
    let caller = request.caller().await?;
    request.service().delete_var(&caller, &request.route.name, request.input()).await
}
