//! EEP's routes for subscriptions.

use axum::http::header::CONTENT_TYPE;
use throughline_protocol::ApiError;
use throughline_protocol::api::eep_subscriptions::*;
use throughline_protocol::api::subscriptions::{OwnerFilter, TestEvent};
use throughline_protocol::api::{Raw, Route};
use throughline_service::Reply;
use throughline_service::events::EepError;
use throughline_service::subscriptions::ApiSurface::Eep;

use crate::reply::ResponseOf;
use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add(subscribe)
        .add(list)
        .add(get::<EepGetSubscription>)
        .add(get::<EepGetSubscriptionByAlias>)
        .add(cancel::<EepCancelSubscription>)
        .add(cancel::<EepCancelSubscriptionByAlias>)
        .add(pause)
        .add(resume)
        .add(rotate_secret)
        .add(redeliver)
        .add(test)
        .add(delivery_log)
        .add(delivery_log_schema)
}

async fn subscribe(
    request: RouteRequest<EepSubscribe>,
) -> Result<Reply<EepSubscription>, EepError> {
    let caller = request.caller().await?;
    request.service().subscribe(&caller, request.input()).await
}

async fn list(request: RouteRequest<EepListSubscriptions>) -> Handled<EepListSubscriptions> {
    let (caller, service) = (request.caller().await?, request.service());
    let (filters, page) = ((OwnerFilter::default(), request.params()), request.params());
    Ok(Reply::ok(&service.list_subscriptions::<EepSubscription>(&caller, filters, &page).await?))
}

async fn get<R: Route<Reply = EepSubscription>>(request: RouteRequest<R>) -> Handled<R> {
    let (caller, id) = (request.caller().await?, request.route.path_values().concat());
    Ok(Reply::ok(&request.service().get_subscription::<EepSubscription>(&caller, &id).await?))
}

async fn cancel<R: Route<Body = (), Reply = ()>>(request: RouteRequest<R>) -> Handled<R> {
    let (caller, id) = (request.caller().await?, request.route.path_values().concat());
    request.service().cancel_subscription(Eep, &caller, &id, request.input()).await
}

async fn pause(request: RouteRequest<EepPauseSubscription>) -> Handled<EepPauseSubscription> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().pause_subscription::<EepSubscription>(&caller, id, request.input()).await
}

async fn resume(request: RouteRequest<EepResumeSubscription>) -> Handled<EepResumeSubscription> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().resume_subscription::<EepSubscription>(&caller, id, request.input()).await
}

async fn rotate_secret(
    request: RouteRequest<EepRotateSubscriptionSecret>,
) -> Handled<EepRotateSubscriptionSecret> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().rotate_subscription_secret(Eep, &caller, id, request.input()).await
}

async fn redeliver(request: RouteRequest<EepRedeliver>) -> Handled<EepRedeliver> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().redeliver(Eep, &caller, id, request.input()).await
}

async fn test(request: RouteRequest<EepTestSubscription>) -> Result<Reply<TestEvent>, EepError> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().send_test_event(Eep, &caller, id, request.input()).await
}

async fn delivery_log(request: RouteRequest<EepGetDeliveryLog>) -> Handled<EepGetDeliveryLog> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    let (query, page) = (request.params(), request.params());
    Ok(Reply::ok(&request.service().delivery_log(Eep, &caller, id, &query, &page).await?))
}

async fn delivery_log_schema(
    _: RouteRequest<EepGetDeliveryLogSchema>,
) -> Result<ResponseOf<Raw>, ApiError> {
    let schema = include_str!("delivery-log.schema.json");
    Ok(ResponseOf::new(([(CONTENT_TYPE, "application/schema+json")], schema)))
}
