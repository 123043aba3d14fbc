//! EEP's routes for subscriptions.

use axum::http::header::CONTENT_TYPE;
use throughline_protocol::ApiError;
use throughline_protocol::api::eep_subscriptions::*;
use throughline_protocol::api::subscriptions::SubscriptionQuery;
use throughline_protocol::api::{Raw, Route};
use throughline_service::subscriptions::ApiSurface::Eep;
use throughline_service::{Caller, Reply};

use crate::reply::ResponseOf;
use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<EepSubscribe>, caller| {
            request.service().subscribe(&caller, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<EepListSubscriptions>, caller| {
            let (filters, page) =
                ((SubscriptionQuery::default(), request.params()), request.params());
            request.service().list_subscriptions::<EepSubscription>(&caller, filters, &page).await
        })
        .add_keyed(get::<EepGetSubscription>)
        .add_keyed(get::<EepGetSubscriptionByAlias>)
        .add_keyed(cancel::<EepCancelSubscription>)
        .add_keyed(cancel::<EepCancelSubscriptionByAlias>)
        .add_keyed(async |request: RouteRequest<EepPauseSubscription>, caller| {
            let id = &request.route.id;
            request
                .service()
                .pause_subscription::<EepSubscription>(&caller, id, request.input())
                .await
        })
        .add_keyed(async |request: RouteRequest<EepResumeSubscription>, caller| {
            let id = &request.route.id;
            request
                .service()
                .resume_subscription::<EepSubscription>(&caller, id, request.input())
                .await
        })
        .add_keyed(async |request: RouteRequest<EepRotateSubscriptionSecret>, caller| {
            let id = &request.route.id;
            request.service().rotate_subscription_secret(Eep, &caller, id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<EepRedeliver>, caller| {
            request.service().redeliver(Eep, &caller, &request.route.id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<EepRecover>, caller| {
            request.service().recover(Eep, &caller, &request.route.id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<EepTestSubscription>, caller| {
            request
                .service()
                .send_test_event(Eep, &caller, &request.route.id, request.input())
                .await
        })
        .add_keyed(async |request: RouteRequest<EepGetDeliveryLog>, caller| {
            let (query, page) = (request.params(), request.params());
            request.service().delivery_log(Eep, &caller, &request.route.id, &query, &page).await
        })
        .add(delivery_log_schema)
}

async fn get<R: Route>(
    request: RouteRequest<R>,
    caller: Caller,
) -> Result<EepSubscription, ApiError> {
    request.service().get_subscription(&caller, &request.route.path_values().concat()).await
}

async fn cancel<R: Route<Body = ()>>(
    request: RouteRequest<R>,
    caller: Caller,
) -> Result<Reply<()>, ApiError> {
    let id = request.route.path_values().concat();
    request.service().cancel_subscription(Eep, &caller, &id, request.input()).await
}

async fn delivery_log_schema(
    _: RouteRequest<EepGetDeliveryLogSchema>,
) -> Result<ResponseOf<Raw>, ApiError> {
    let schema = include_str!("delivery-log.schema.json");
    Ok(ResponseOf::new(([(CONTENT_TYPE, "application/schema+json")], schema)))
}
