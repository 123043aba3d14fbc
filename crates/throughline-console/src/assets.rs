//! The stylesheet, script and icon, which are built into the binary.

use std::sync::LazyLock;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

const FILES: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", include_str!("../assets/console.css")),
    ("console.js", "text/javascript; charset=utf-8", include_str!("../assets/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// A hash of the files. Pages put it in each file's URL, so that browsers can cache the file for
/// good.
pub(crate) static VERSION: LazyLock<String> =
    LazyLock::new(|| HEXLOWER.encode(&Sha256::digest(FILES.map(|(.., text)| text).concat())[..6]));

/// During a rolling upgrade a node can be asked for another version, which must then not be cached.
pub(crate) async fn serve(uri: Uri) -> Response {
    let name = uri.path().rsplit('/').next();
    let Some((_, media_type, text)) = FILES.into_iter().find(|(own, ..)| Some(*own) == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let is_current = uri.query() == Some(VERSION.as_str());
    let lifetime = if is_current { "max-age=31536000, immutable" } else { "no-cache" };
    ([(CONTENT_TYPE, media_type), (CACHE_CONTROL, lifetime)], text).into_response()
}
