//! OpenWOP's routes for starting, reading, following and controlling runs.

use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use throughline_protocol::ApiError;
use throughline_protocol::api::forks::*;
use throughline_protocol::api::runs::*;
use throughline_service::Reply;
use throughline_service::runs::{PollBody, StartHeaders};

use crate::reply::{IntoHttp, ResponseOf};
use crate::request::ApiRequest;
use crate::routing::{Handled, RouteRequest, Routes};
use crate::sse;

pub(super) fn routes() -> Routes {
    Routes::default()
        .add(create)
        .add(list)
        .add(get)
        .add(stream_events)
        .add(poll_events)
        .add(cancel)
        .add(bulk_cancel)
        .add(pause)
        .add(resume)
        .add(compensation)
        .add(fork)
        .add(diff)
        .add(effects)
        .add(ancestry)
}

pub(crate) fn start_headers(request: &ApiRequest) -> StartHeaders<'_> {
    StartHeaders {
        dedup: request.header("openwop-dedup"),
        force_engine_version: request.header("openwop-force-engine-version"),
    }
}

async fn create(request: RouteRequest<CreateRun>) -> Handled<CreateRun> {
    let caller = request.caller().await?;
    request.service().create_run(&caller, start_headers(&request), request.input()).await
}

async fn list(request: RouteRequest<ListRuns>) -> Handled<ListRuns> {
    let caller = request.caller().await?;
    request.service().list_runs(&caller, &request.params(), &request.params()).await
}

async fn get(request: RouteRequest<GetRun>) -> Result<ResponseOf<RunSnapshot>, ApiError> {
    let caller = request.caller().await?;
    let (snapshot, etag) = request.service().get_run(&caller, &request.route.run).await?;
    Ok(request.with_etag(&etag, "private, no-cache", || snapshot))
}

async fn stream_events(request: RouteRequest<StreamRunEvents>) -> Result<Response, ApiError> {
    let (caller, run, query) = (request.caller().await?, &request.route.run, request.params());
    let cursor = request.header("last-event-id");
    let events =
        request.service().stream_run_events(caller, run, &query, cursor.as_deref()).await?;
    Ok(sse::response(events))
}

async fn poll_events(
    request: RouteRequest<PollRunEvents>,
) -> Result<ResponseOf<RunEvents>, ApiError> {
    let (caller, run) = (request.caller().await?, &request.route.run);
    let mut poll = request.service().poll_run_events(&caller, run, &request.params()).await?;
    loop {
        match poll.read().await? {
            Some(PollBody::Whole(reply)) => return Ok(ResponseOf::new(reply.into_http())),
            Some(PollBody::Streamed(body)) => {
                let media_type = [(CONTENT_TYPE, "application/json")];
                return Ok(ResponseOf::new((media_type, sse::response(body))));
            }
            None => request.idle_until(poll.changed()).await.transpose()?,
        };
    }
}

async fn cancel(request: RouteRequest<CancelRun>) -> Handled<CancelRun> {
    let caller = request.caller().await?;
    request.service().cancel_run(&caller, &request.route.run, request.input()).await
}

async fn bulk_cancel(request: RouteRequest<BulkCancelRuns>) -> Handled<BulkCancelRuns> {
    let caller = request.caller().await?;
    request.service().bulk_cancel_runs(&caller, request.input()).await
}

async fn pause(request: RouteRequest<PauseRun>) -> Handled<PauseRun> {
    let caller = request.caller().await?;
    request.service().pause_run(&caller, &request.route.run, request.input()).await
}

async fn resume(request: RouteRequest<ResumeRun>) -> Handled<ResumeRun> {
    let caller = request.caller().await?;
    request.service().resume_run(&caller, &request.route.run, request.input()).await
}

async fn compensation(request: RouteRequest<GetRunCompensation>) -> Handled<GetRunCompensation> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().get_compensation(&caller, &request.route.run).await?))
}

async fn fork(request: RouteRequest<ForkRun>) -> Handled<ForkRun> {
    let caller = request.caller().await?;
    request.service().fork_run(&caller, &request.route.run, request.input()).await
}

async fn diff(request: RouteRequest<DiffRuns>) -> Handled<DiffRuns> {
    let (caller, run) = (request.caller().await?, &request.route.run);
    Ok(Reply::ok(&request.service().diff_runs(&caller, run, &request.params()).await?))
}

async fn effects(request: RouteRequest<GetRunEffects>) -> Handled<GetRunEffects> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().get_effects(&caller, &request.route.run).await?))
}

async fn ancestry(request: RouteRequest<GetRunAncestry>) -> Handled<GetRunAncestry> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().get_ancestry(&caller, &request.route.run).await?))
}
