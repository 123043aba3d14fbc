//! The operator's routes for subscriptions.

use throughline_protocol::api::subscriptions::*;
use throughline_service::Reply;
use throughline_service::subscriptions::ApiSurface::Api;

use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add(list)
        .add(create)
        .add(get)
        .add(patch)
        .add(cancel)
        .add(pause)
        .add(resume)
        .add(rotate_secret)
        .add(redeliver)
        .add(test)
        .add(delivery_log)
}

async fn list(request: RouteRequest<ListSubscriptions>) -> Handled<ListSubscriptions> {
    let (caller, service) = (request.caller().await?, request.service());
    let (filters, page) = ((request.params(), request.params()), request.params());
    Ok(Reply::ok(&service.list_subscriptions::<Subscription>(&caller, filters, &page).await?))
}

async fn create(request: RouteRequest<CreateSubscription>) -> Handled<CreateSubscription> {
    let caller = request.caller().await?;
    request.service().create_subscription(&caller, request.input()).await
}

async fn get(request: RouteRequest<GetSubscription>) -> Handled<GetSubscription> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    Ok(Reply::ok(&request.service().get_subscription::<Subscription>(&caller, id).await?))
}

async fn patch(request: RouteRequest<PatchSubscription>) -> Handled<PatchSubscription> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().patch_subscription(&caller, id, request.input()).await
}

async fn cancel(request: RouteRequest<CancelSubscription>) -> Handled<CancelSubscription> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().cancel_subscription(Api, &caller, id, request.input()).await
}

async fn pause(request: RouteRequest<PauseSubscription>) -> Handled<PauseSubscription> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().pause_subscription::<Subscription>(&caller, id, request.input()).await
}

async fn resume(request: RouteRequest<ResumeSubscription>) -> Handled<ResumeSubscription> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().resume_subscription::<Subscription>(&caller, id, request.input()).await
}

async fn rotate_secret(
    request: RouteRequest<RotateSubscriptionSecret>,
) -> Handled<RotateSubscriptionSecret> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().rotate_subscription_secret(Api, &caller, id, request.input()).await
}

async fn redeliver(request: RouteRequest<Redeliver>) -> Handled<Redeliver> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    request.service().redeliver(Api, &caller, id, request.input()).await
}

async fn test(request: RouteRequest<TestSubscription>) -> Handled<TestSubscription> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    Ok(request.service().send_test_event(Api, &caller, id, request.input()).await?)
}

async fn delivery_log(request: RouteRequest<GetDeliveryLog>) -> Handled<GetDeliveryLog> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    let (query, page) = (request.params(), request.params());
    Ok(Reply::ok(&request.service().delivery_log(Api, &caller, id, &query, &page).await?))
}
