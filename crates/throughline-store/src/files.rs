//! Files, which are stored in chunks outside the log. A store is given them already encrypted.
//!
//! A file can be read once its last chunk has committed, and until the last run that names it is
//! deleted. One that no run names is pruned as [`Expiring::Files`](crate::Expiring::Files).

use async_trait::async_trait;
use bytes::Bytes;
use throughline_protocol::FileId;

use crate::{PRUNED_BYTES_EACH, Result, TenantKey};

/// How much of a file one row holds. It is small enough not to hold up the commits beside it.
pub const FILE_CHUNK_BYTES: usize = 256 << 10;

#[async_trait]
pub trait FileStore: Send + Sync {
    /// The [header](FileChunk::header) of a file that is whole.
    async fn file_header(&self, tenant: TenantKey, id: FileId) -> Result<Option<Vec<u8>>>;

    async fn file_chunk(
        &self,
        tenant: TenantKey,
        id: FileId,
        number: u32,
    ) -> Result<Option<Vec<u8>>>;
}

/// One chunk of a new file. The write is stale if the file is already whole or has been discarded.
#[derive(Clone, Debug)]
pub struct FileChunk {
    pub id: FileId,
    /// From 0.
    pub number: u32,
    pub bytes: Bytes,
    /// Describes the file. Only the last chunk has it, and is stale unless all others are stored.
    pub header: Option<Vec<u8>>,
}

/// How many chunks a batch with this limit of rows may prune.
pub(crate) fn chunks_to_prune(limit: usize) -> usize {
    (limit.saturating_mul(PRUNED_BYTES_EACH) / FILE_CHUNK_BYTES).max(1)
}
