//! The routes for runs that OpenWOP does not define.

use throughline_protocol::ApiError;
use throughline_protocol::api::forks::RetryRun;
use throughline_protocol::api::runs::{DeleteRun, ListResults, RunResult, RunWorkflow};
use throughline_service::{Caller, Reply};

use crate::openwop::start_headers;
use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(run_workflow)
        .add_keyed(async |request: RouteRequest<RetryRun>, caller| {
            request.service().retry_run(&caller, &request.route.run, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<DeleteRun>, caller| {
            request.service().erase_run(&caller, &request.route.run, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<ListResults>, caller| {
            request.service().list_loop_results(&caller, &request.route, &request.params()).await
        })
}

async fn run_workflow(
    request: RouteRequest<RunWorkflow>,
    caller: Caller,
) -> Result<Reply<RunResult>, ApiError> {
    let (service, query) = (request.service(), request.params());
    let (workflow, headers) = (&request.route.workflow, start_headers(&request));
    let mut run = service.run_workflow(&caller, workflow, &query, headers, request.input()).await?;
    match request.idle_until(run.wait()).await.flatten() {
        Some(result) => result,
        None => run.give_up(service).await,
    }
}
