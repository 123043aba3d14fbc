//! Workflows and their triggers.

use throughline_protocol::api::workflows::*;
use throughline_service::Reply;
use throughline_service::triggers::HookHead;
use throughline_service::workflows::ChainChoice;

use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add(list)
        .add(put)
        .add(get_revision)
        .add(delete)
        .add(get_definition)
        .add(list_triggers)
        .add(deliver_hook)
}

async fn list(request: RouteRequest<ListWorkflows>) -> Handled<ListWorkflows> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().list_workflows(&caller, &request.params()).await?))
}

async fn put(request: RouteRequest<PutWorkflow>) -> Handled<PutWorkflow> {
    let (caller, ChainQuery { chain }) = (request.caller().await?, request.params());
    let parameters = request.query_pairs().filter_map(|(key, value)| {
        Some((key.strip_prefix("params.")?.to_owned(), value.into_owned()))
    });
    let chain = ChainChoice { id: chain, parameters: parameters.collect() };
    let (id, is_form) = (&request.route.workflow, request.is_form());
    request.service().put_workflow(&caller, id, chain, is_form, request.input()).await
}

async fn get_revision(request: RouteRequest<GetWorkflowRevision>) -> Handled<GetWorkflowRevision> {
    let (caller, id) = (request.caller().await?, &request.route.workflow);
    Ok(Reply::ok(&request.service().get_workflow_revision(&caller, id, &request.params()).await?))
}

async fn delete(request: RouteRequest<DeleteWorkflow>) -> Handled<DeleteWorkflow> {
    let caller = request.caller().await?;
    request.service().delete_workflow(&caller, &request.route.workflow, request.input()).await
}

async fn get_definition(request: RouteRequest<GetWorkflow>) -> Handled<GetWorkflow> {
    request.service().get_workflow(&request.caller().await?, &request.route.workflow).await
}

async fn list_triggers(request: RouteRequest<ListTriggers>) -> Handled<ListTriggers> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().list_triggers(&caller, &request.route.workflow).await?))
}

async fn deliver_hook(request: RouteRequest<Hook>) -> Handled<Hook> {
    let (method, headers) = (&request.method, &request.headers);
    let head = HookHead { peer: request.peer, method, headers, query: request.raw_query() };
    request.service().deliver_hook(&request.route, head, request.input()).await
}
