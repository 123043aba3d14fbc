//! The routes for runs that OpenWOP does not define.

use throughline_protocol::api::forks::RetryRun;
use throughline_protocol::api::runs::{DeleteRun, ListResults, RunWorkflow};
use throughline_service::Reply;

use crate::openwop::start_headers;
use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default().add(run_workflow).add(retry).add(erase).add(list_results)
}

async fn run_workflow(request: RouteRequest<RunWorkflow>) -> Handled<RunWorkflow> {
    let (caller, service, query) = (request.caller().await?, request.service(), request.params());
    let (workflow, headers) = (&request.route.workflow, start_headers(&request));
    let mut run = service.run_workflow(&caller, workflow, &query, headers, request.input()).await?;
    match request.idle_until(run.wait()).await.flatten() {
        Some(result) => result,
        None => run.give_up(service).await,
    }
}

async fn retry(request: RouteRequest<RetryRun>) -> Handled<RetryRun> {
    let caller = request.caller().await?;
    request.service().retry_run(&caller, &request.route.run, request.input()).await
}

async fn erase(request: RouteRequest<DeleteRun>) -> Handled<DeleteRun> {
    let caller = request.caller().await?;
    request.service().erase_run(&caller, &request.route.run, request.input()).await
}

async fn list_results(request: RouteRequest<ListResults>) -> Handled<ListResults> {
    let (caller, page) = (request.caller().await?, request.params());
    Ok(Reply::ok(&request.service().list_loop_results(&caller, &request.route, &page).await?))
}
