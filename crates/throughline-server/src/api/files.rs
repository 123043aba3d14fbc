//! Files.

use axum::body::Body;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    ETAG, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use throughline_platform::files::transfer_bytes;
use throughline_protocol::api::files::*;
use throughline_protocol::{ApiError, File};
use throughline_service::Caller;
use tokio::time::timeout;

use crate::App;
use crate::load::BUDGET_TIMEOUT;
use crate::routing::{RouteRequest, Routes};

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<UploadFile>, caller| {
            let media_type = request.header(CONTENT_TYPE).unwrap_or_default();
            let (key, query) = (request.header("idempotency-key"), request.params());
            let body = request.file_body();
            request.service().upload_file(&caller, &query, &media_type, key.as_deref(), body).await
        })
        .add_keyed(async |request: RouteRequest<DownloadFile>, caller| {
            download(&request.app, &caller, &request.route.id).await
        })
}

/// A file can be anything, so a browser may only save it, and never run it on this origin.
pub async fn download(app: &App, caller: &Caller, id: &str) -> Result<Response, ApiError> {
    let stored = app.service.open_file(caller, id).await?;
    let File { name, media_type, size, sha256, .. } = &stored.file;
    let pool = &app.service.world.budget.responses;
    let permit = timeout(BUDGET_TIMEOUT, pool.take(caller.share(), transfer_bytes(Some(*size))))
        .await
        .map_err(|_| app.shed("there is no room to send a file; try again"))?;
    let name = utf8_percent_encode(name, ESCAPED_IN_NAMES);
    let media_type = media_type.replace(char::is_control, " ");
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_LENGTH, size.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}")),
        (ETAG, format!("\"{sha256}\"")),
        (CACHE_CONTROL, "no-store".to_owned()),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; sandbox".to_owned()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ];
    let body = stored.read().inspect_err(move |error| {
        let _held_by_the_stream = &permit;
        tracing::warn!("a download was cut off: {error}");
    });
    Ok((headers, Body::from_stream(body)).into_response())
}
