//! Workflows and their triggers.

use throughline_protocol::api::workflows::*;
use throughline_service::triggers::{HookHead, MAX_POSTED_BYTES};
use throughline_service::workflows::ChainChoice;

use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<ListWorkflows>, caller| {
            request.service().list_workflows(&caller, &request.params()).await
        })
        .add_keyed(async |request: RouteRequest<PutWorkflow>, caller| {
            let (id, chain, is_form) =
                (&request.route.workflow, chain_choice(&request), request.is_form());
            request.service().put_workflow(&caller, id, chain, is_form, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<GetWorkflowRevision>, caller| {
            let id = &request.route.workflow;
            request.service().get_workflow_revision(&caller, id, &request.params()).await
        })
        .add_keyed(async |request: RouteRequest<DeleteWorkflow>, caller| {
            let id = &request.route.workflow;
            request.service().delete_workflow(&caller, id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<GetWorkflow>, caller| {
            request.service().get_workflow(&caller, &request.route.workflow).await
        })
        .add_keyed(async |request: RouteRequest<ListTriggers>, caller| {
            request.service().list_triggers(&caller, &request.route.workflow).await
        })
        .add(async |mut request: RouteRequest<Hook>| {
            request.http.body_limit = MAX_POSTED_BYTES;
            let (method, headers) = (&request.method, &request.headers);
            let head = HookHead { peer: request.peer, method, headers, query: request.raw_query() };
            request.service().deliver_hook(&request.route, head, request.input()).await
        })
}

fn chain_choice(request: &RouteRequest<PutWorkflow>) -> ChainChoice {
    let parameters = request.query_pairs().filter_map(|(key, value)| {
        Some((key.strip_prefix("params.")?.to_owned(), value.into_owned()))
    });
    ChainChoice { id: request.params::<ChainQuery>().chain, parameters: parameters.collect() }
}
