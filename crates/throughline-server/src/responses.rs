//! Counts a large response body against the memory budget until it has been written.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;
use throughline_platform::budget::{Permit, SMALL_RESPONSE_BYTES, Share};
use tokio::time::timeout;

use crate::App;
use crate::auth::key_in;
use crate::load::{BUDGET_TIMEOUT, with_permit};
use crate::surface::{refuse, surface_of};

/// A body's size is known only once it is made. If the budget is then full, a `GET` drops the body,
/// waits, and is handled again. Any other request has had its effect, so its body is counted
/// even past the budget.
///
/// `inner` is another middleware, which shares this one's layer since each layer costs every request.
pub async fn meter<F: Future<Output = Response>>(
    app: Arc<App>,
    request: Request,
    next: Next,
    inner: fn(Request, Next) -> F,
) -> Response {
    // The longer paths are boxed, or every request would carry and copy their large futures.
    if request.method() == Method::GET {
        return Box::pin(meter_get(app, request, next, inner)).await;
    }
    let key = request.headers().get(AUTHORIZATION).cloned();
    let response = inner(request, next).await;
    let Some(bytes) = large_size(&response) else { return response };
    Box::pin(async move {
        let permit =
            app.service.world.budget.responses.charge(share_of(&app, key, None).await, bytes);
        attach_permit(permit, response).await
    })
    .await
}

async fn meter_get<F: Future<Output = Response>>(
    app: Arc<App>,
    request: Request,
    next: Next,
    inner: fn(Request, Next) -> F,
) -> Response {
    let (pool, (head, body)) = (&app.service.world.budget.responses, request.into_parts());
    let response = inner(Request::from_parts(head.clone(), body), next.clone()).await;
    let Some(bytes) = large_size(&response) else { return response };
    let key = head.headers.get(AUTHORIZATION).cloned();
    let share = share_of(&app, key, head.headers.get(COOKIE)).await;
    if let Some(permit) = pool.try_take(share, bytes) {
        return attach_permit(permit, response).await;
    }
    drop(response);
    let Ok(mut permit) = timeout(BUDGET_TIMEOUT, pool.take(share, bytes)).await else {
        let error = app.shed("there is no room for so large a response; try again");
        return refuse(surface_of(head.uri.path()), error);
    };
    let response = inner(Request::from_parts(head, Body::empty()), next).await;
    let Some(bytes) = large_size(&response) else { return response };
    permit.resize(bytes);
    attach_permit(permit, response).await
}

/// A stream has no size, and takes its own permits.
fn large_size(response: &Response) -> Option<usize> {
    let bytes = usize::try_from(response.body().size_hint().exact()?).ok()?;
    (bytes > SMALL_RESPONSE_BYTES).then_some(bytes)
}

/// Whose share of the budget a response takes. A user of the console sends no key, only a cookie.
async fn share_of(app: &App, key: Option<HeaderValue>, cookie: Option<&HeaderValue>) -> Share {
    if let Some(hash) = key.as_ref().and_then(key_in)
        && let Ok(caller) = app.service.authenticate(hash).await
    {
        return caller.share();
    }
    Share::keyless(cookie)
}

async fn attach_permit(permit: Permit, response: Response) -> Response {
    let (head, body) = response.into_parts();
    // A body with a size is in memory, and cannot fail.
    let bytes = body.collect().await.map(|whole| whole.to_bytes()).unwrap_or_default();
    Response::from_parts(head, with_permit(bytes, permit).into())
}
