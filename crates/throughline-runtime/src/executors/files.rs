//! Opens the files that steps name, and reads one whole for a `read_file` step.

use futures_util::TryStreamExt;
use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_engine::media::MediaType;
use throughline_engine::steps::read_file::FileContent;
use throughline_json::excerpt;
use throughline_platform::files::{Files, StoredFile, transfer_bytes};
use throughline_protocol::{ErrorCode, Failure};
use throughline_store::StoreError;

use super::{CallContext, store_failure};

pub(super) async fn open(id: &str, context: &CallContext<'_>) -> Result<StoredFile, Failure> {
    let found = Files::new(context.world, context.tenant).open(id).await.map_err(unreadable)?;
    found.ok_or_else(|| {
        let message = format!("this tenant has no file `{}`; it may have expired", excerpt(id));
        Failure::permanent(ErrorCode::NodeConfigInvalid, "file-missing", message)
    })
}

pub(super) fn unreadable(error: StoreError) -> Failure {
    store_failure("a file could not be read", &error)
}

pub(super) async fn read(id: &str, context: CallContext<'_>) -> Result<FileContent, Failure> {
    let stored = open(id, &context).await?;
    let size = stored.file.size;
    if size > MAX_OUTPUT_BYTES as u64 {
        let message = format!("the file is larger than {} MiB", MAX_OUTPUT_BYTES >> 20);
        return Err(Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message));
    }
    context.reservation.grow_to(size as usize + transfer_bytes(Some(size))).await;
    let (mut bytes, mut pieces) = (Vec::with_capacity(size as usize), stored.read());
    while let Some(piece) = pieces.try_next().await.map_err(unreadable)? {
        bytes.extend_from_slice(&piece);
    }
    Ok(FileContent { media_type: MediaType::parse(&stored.file.media_type), bytes: bytes.into() })
}
