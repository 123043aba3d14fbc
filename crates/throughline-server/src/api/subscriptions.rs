//! The operator's routes for subscriptions.

use throughline_protocol::api::subscriptions::*;
use throughline_service::subscriptions::ApiSurface::Api;

use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<ListSubscriptions>, caller| {
            let (filters, page) = ((request.params(), request.params()), request.params());
            request.service().list_subscriptions::<Subscription>(&caller, filters, &page).await
        })
        .add_keyed(async |request: RouteRequest<CreateSubscription>, caller| {
            request.service().create_subscription(&caller, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<GetSubscription>, caller| {
            request.service().get_subscription::<Subscription>(&caller, &request.route.id).await
        })
        .add_keyed(async |request: RouteRequest<PatchSubscription>, caller| {
            request.service().patch_subscription(&caller, &request.route.id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<CancelSubscription>, caller| {
            let id = &request.route.id;
            request.service().cancel_subscription(Api, &caller, id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<PauseSubscription>, caller| {
            let id = &request.route.id;
            request.service().pause_subscription::<Subscription>(&caller, id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<ResumeSubscription>, caller| {
            let id = &request.route.id;
            request
                .service()
                .resume_subscription::<Subscription>(&caller, id, request.input())
                .await
        })
        .add_keyed(async |request: RouteRequest<RotateSubscriptionSecret>, caller| {
            let id = &request.route.id;
            request.service().rotate_subscription_secret(Api, &caller, id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<Redeliver>, caller| {
            request.service().redeliver(Api, &caller, &request.route.id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<Recover>, caller| {
            request.service().recover(Api, &caller, &request.route.id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<TestSubscription>, caller| {
            request
                .service()
                .send_test_event(Api, &caller, &request.route.id, request.input())
                .await
        })
        .add_keyed(async |request: RouteRequest<GetDeliveryLog>, caller| {
            let (query, page) = (request.params(), request.params());
            request.service().delivery_log(Api, &caller, &request.route.id, &query, &page).await
        })
}
