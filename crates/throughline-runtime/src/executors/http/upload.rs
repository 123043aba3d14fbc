//! Builds a request's body that has files in it. Their bytes stream from the store.

use std::future::ready;

use futures_util::{StreamExt, TryStreamExt, stream};
use throughline_engine::steps::http::Content;
use throughline_platform::egress::Body;
use throughline_platform::files::transfer_bytes;
use throughline_protocol::Failure;

use crate::executors::CallContext;
use crate::executors::files::{open, unreadable};

/// Fails before anything is sent if a file is missing.
pub(super) async fn with_files(
    Content { mut bytes, files }: Content,
    context: &mut CallContext<'_>,
) -> Result<Body, Failure> {
    let mut parts = Vec::new();
    let (mut length, mut largest, mut taken) = (bytes.len() as u64, 0, 0);
    for (offset, id) in files {
        let file = open(&id, context).await?;
        (length, largest) = (length + file.file.size, largest.max(file.file.size));
        parts.push((bytes.split_to(offset - std::mem::replace(&mut taken, offset)), file));
    }
    context.reservation.grow_to(transfer_bytes(Some(largest))).await;
    Ok(Body::streamed(length, move || {
        let parts = stream::iter(parts.clone()).flat_map(|(before, file)| {
            let content = file.read().map_err(unreadable);
            stream::once(ready(Ok(before))).chain(content)
        });
        parts.chain(stream::once(ready(Ok(bytes.clone()))))
    }))
}
