//! OpenWOP's routes for starting, reading, following and controlling runs.

use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use throughline_protocol::ApiError;
use throughline_protocol::api::forks::*;
use throughline_protocol::api::runs::*;
use throughline_service::Caller;
use throughline_service::runs::{PollBody, StartHeaders};

use crate::reply::{IntoHttp, ResponseOf};
use crate::request::ApiRequest;
use crate::routing::{RouteRequest, Routes};
use crate::sse;

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<CreateRun>, caller| {
            request.service().create_run(&caller, start_headers(&request), request.input()).await
        })
        .add_keyed(async |request: RouteRequest<ListRuns>, caller| {
            request.service().list_runs(&caller, &request.params(), &request.params()).await
        })
        .add_keyed(get)
        .add_keyed(stream_events)
        .add_keyed(poll_events)
        .add_keyed(async |request: RouteRequest<CancelRun>, caller| {
            request.service().cancel_run(&caller, &request.route.run, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<BulkCancelRuns>, caller| {
            request.service().bulk_cancel_runs(&caller, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<PauseRun>, caller| {
            request.service().pause_run(&caller, &request.route.run, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<ResumeRun>, caller| {
            request.service().resume_run(&caller, &request.route.run, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<GetRunCompensation>, caller| {
            request.service().get_compensation(&caller, &request.route.run).await
        })
        .add_keyed(async |request: RouteRequest<ForkRun>, caller| {
            request.service().fork_run(&caller, &request.route.run, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<DiffRuns>, caller| {
            request.service().diff_runs(&caller, &request.route.run, &request.params()).await
        })
        .add_keyed(async |request: RouteRequest<GetRunEffects>, caller| {
            request.service().get_effects(&caller, &request.route.run).await
        })
        .add_keyed(async |request: RouteRequest<GetRunAncestry>, caller| {
            request.service().get_ancestry(&caller, &request.route.run).await
        })
}

pub(crate) fn start_headers(request: &ApiRequest) -> StartHeaders<'_> {
    StartHeaders {
        dedup: request.header("openwop-dedup"),
        force_engine_version: request.header("openwop-force-engine-version"),
    }
}

async fn get(
    request: RouteRequest<GetRun>,
    caller: Caller,
) -> Result<ResponseOf<RunSnapshot>, ApiError> {
    let (snapshot, etag) = request.service().get_run(&caller, &request.route.run).await?;
    Ok(request.with_etag(&etag, "private, no-cache", || snapshot))
}

async fn stream_events(
    request: RouteRequest<StreamRunEvents>,
    caller: Caller,
) -> Result<Response, ApiError> {
    let (run, query) = (&request.route.run, request.params());
    let cursor = request.header("last-event-id");
    let events =
        request.service().stream_run_events(caller, run, &query, cursor.as_deref()).await?;
    Ok(sse::response(events))
}

async fn poll_events(
    request: RouteRequest<PollRunEvents>,
    caller: Caller,
) -> Result<ResponseOf<RunEvents>, ApiError> {
    let run = &request.route.run;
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
