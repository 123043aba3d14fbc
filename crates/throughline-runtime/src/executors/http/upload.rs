//! Builds a request's body that has files in it. Their bytes stream from the store.

use std::future::ready;

use futures_util::{StreamExt, TryStreamExt, stream};
use throughline_engine::steps::http::Content;
use throughline_json::excerpt;
use throughline_platform::egress::Body;
use throughline_platform::files::{Files, transfer_bytes};
use throughline_protocol::{ErrorCode, Failure};

use crate::executors::{CallContext, store_failure};

const UNREADABLE: &str = "a file could not be read";

/// Fails before anything is sent if a file is missing.
pub(super) async fn with_files(
    Content { mut bytes, files }: Content,
    context: &mut CallContext<'_>,
) -> Result<Body, Failure> {
    let (store, mut parts) = (Files::new(context.world, context.tenant), Vec::new());
    let (mut length, mut largest, mut taken) = (bytes.len() as u64, 0, 0);
    for (offset, id) in files {
        let found = store.open(&id).await.map_err(|error| store_failure(UNREADABLE, &error))?;
        let file = found.ok_or_else(|| {
            let message =
                format!("this tenant has no file `{}`; it may have expired", excerpt(&id));
            Failure::permanent(ErrorCode::NodeConfigInvalid, "file-missing", message)
        })?;
        (length, largest) = (length + file.file.size, largest.max(file.file.size));
        parts.push((bytes.split_to(offset - std::mem::replace(&mut taken, offset)), file));
    }
    context.reservation.grow_to(transfer_bytes(Some(largest))).await;
    Ok(Body::streamed(length, move || {
        let parts = stream::iter(parts.clone()).flat_map(|(before, file)| {
            let content = file.read().map_err(|error| store_failure(UNREADABLE, &error));
            stream::once(ready(Ok(before))).chain(content)
        });
        parts.chain(stream::once(ready(Ok(bytes.clone()))))
    }))
}
