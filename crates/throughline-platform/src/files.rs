//! Streams a tenant's files to and from the store, a few chunks at a time.
//!
//! Each file is encrypted under a key of its own, which is in its header and sealed by the vault. So
//! deleting the header erases the file, however long its chunks take to go.

use std::pin::pin;

use bytes::Bytes;
use data_encoding::HEXLOWER;
use futures_util::stream::{self, BoxStream, FuturesUnordered};
use futures_util::{Stream, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use throughline_json as json;
use throughline_protocol::{File, FileId, MAX_FILE_BYTES};
use throughline_store::{CommitError, FILE_CHUNK_BYTES, FileChunk, StoreError, Tenant, Write};
use tokio::task::JoinHandle;

use crate::{Vault, World};

/// How many chunks of one file are on their way to or from the store at once.
const CHUNKS_IN_FLIGHT: usize = 4;

/// The most memory that reading or writing one file takes.
pub const TRANSFER_BYTES: usize = (CHUNKS_IN_FLIGHT + 2) * FILE_CHUNK_BYTES;

/// The memory that it takes to move a file of this size, if that is known.
pub fn transfer_bytes(size: Option<u64>) -> usize {
    size.map_or(TRANSFER_BYTES, |size| size.saturating_mul(3).min(TRANSFER_BYTES as u64) as usize)
}

const MAX_NAME_BYTES: usize = 1024;
const DEFAULT_NAME: &str = "file";
const DEFAULT_TYPE: &str = "application/octet-stream";

/// A stored format.
#[derive(Serialize, Deserialize)]
struct Header {
    key: [u8; 32],
    chunks: u32,
    file: File,
}

#[derive(Debug, thiserror::Error)]
pub enum PutError<E> {
    /// The stream of the file's bytes failed.
    #[error(transparent)]
    Source(E),
    #[error("a file may have at most {} GiB", MAX_FILE_BYTES >> 30)]
    TooLarge,
    #[error("a file's name and its type may each have at most {MAX_NAME_BYTES} bytes")]
    NameTooLong,
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone)]
pub struct Files {
    world: World,
    tenant: Tenant,
}

impl Files {
    pub fn new(world: &World, tenant: &Tenant) -> Self {
        Self { world: world.clone(), tenant: tenant.clone() }
    }

    /// Stores a file, durably. An empty name or type gets a default. If this fails or is dropped,
    /// what it has stored is discarded.
    pub async fn put<E>(
        &self,
        name: &str,
        media_type: &str,
        body: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<File, PutError<E>> {
        if name.len().max(media_type.len()) > MAX_NAME_BYTES {
            return Err(PutError::NameTooLong);
        }
        let (mut upload, mut body) = (Upload::new(self), pin!(body));
        let (mut hash, mut size, mut chunk) = (Sha256::new(), 0, Vec::new());
        while let Some(mut piece) = body.try_next().await.map_err(PutError::Source)? {
            size += piece.len();
            if size > MAX_FILE_BYTES {
                return Err(PutError::TooLarge);
            }
            while !piece.is_empty() {
                if chunk.len() == FILE_CHUNK_BYTES {
                    upload.wait_until_under(CHUNKS_IN_FLIGHT).await?;
                    upload.send(&chunk, None);
                    chunk.clear();
                }
                let part = piece.split_to(piece.len().min(FILE_CHUNK_BYTES - chunk.len()));
                hash.update(&part);
                chunk.extend_from_slice(&part);
            }
        }
        let or =
            |text: &str, default: &str| if text.is_empty() { default } else { text }.to_owned();
        let file = File {
            file: upload.id.to_string(),
            name: or(name, DEFAULT_NAME),
            media_type: or(media_type, DEFAULT_TYPE),
            size: size as u64,
            sha256: HEXLOWER.encode(&hash.finalize()),
        };
        Ok(upload.finish(&chunk, file).await?)
    }

    /// Returns `None` if the tenant has no such file.
    pub async fn open(&self, id: &str) -> Result<Option<StoredFile>, StoreError> {
        let Some(id) = FileId::parse(id) else { return Ok(None) };
        let Some(sealed) = self.world.store.file_header(self.tenant.key, id).await? else {
            return Ok(None);
        };
        let Header { key, chunks, file } = json::from_slice(&self.world.vault.open(&sealed)?)
            .map_err(|error| StoreError::Damaged(format!("the file {id}: {error}")))?;
        Ok(Some(StoredFile { file, id, chunks, cipher: Vault::new(key), files: self.clone() }))
    }

    /// Has a file deleted soon, unless a run names it. If that fails, the file expires unused.
    pub fn discard(&self, file: &File) {
        if let Some(id) = FileId::parse(&file.file) {
            self.discard_after(id, FuturesUnordered::new());
        }
    }

    fn discard_after(&self, id: FileId, commits: Commits) {
        let Self { world, tenant } = self.clone();
        self.world.tasks.spawn(async move {
            commits.count().await;
            let _ = world.commit(&tenant, Write::DiscardFile(id), None).await;
        });
    }
}

type Commits = FuturesUnordered<JoinHandle<Option<Result<(), CommitError>>>>;

/// A file that is being stored.
struct Upload<'a> {
    files: &'a Files,
    id: FileId,
    key: [u8; 32],
    chunks: u32,
    commits: Commits,
    is_finished: bool,
}

impl<'a> Upload<'a> {
    fn new(files: &'a Files) -> Self {
        let random = &files.world.random;
        let (id, key) = (FileId::from_random(random.number(), random.number()), random.bytes());
        Self { files, id, key, chunks: 0, commits: Commits::new(), is_finished: false }
    }

    fn send(&mut self, chunk: &[u8], header: Option<Vec<u8>>) {
        let Files { world, tenant } = self.files.clone();
        let bytes = Vault::new(self.key).seal(chunk, &world.random).into();
        let write = Write::FileChunk(FileChunk { id: self.id, number: self.chunks, bytes, header });
        let commit = async move { world.commit(&tenant, write, None).await.map(drop) };
        self.commits.push(self.files.world.tasks.spawn(commit));
        self.chunks += 1;
    }

    async fn wait_until_under(&mut self, in_flight: usize) -> Result<(), StoreError> {
        while self.commits.len() >= in_flight {
            match self.commits.next().await.and_then(Result::ok).flatten() {
                Some(Ok(())) => {}
                Some(Err(CommitError::Store(error))) => return Err(error),
                _ => return Err(StoreError::Unavailable("the file was not stored".to_owned())),
            }
        }
        Ok(())
    }

    async fn finish(mut self, last: &[u8], file: File) -> Result<File, StoreError> {
        self.wait_until_under(1).await?;
        let header = Header { key: self.key, chunks: self.chunks + 1, file };
        let World { vault, random, .. } = &self.files.world;
        self.send(last, Some(vault.seal(json::to_text(&header).as_bytes(), random)));
        self.wait_until_under(1).await?;
        self.is_finished = true;
        Ok(header.file)
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        if !self.is_finished && self.chunks > 0 {
            self.files.discard_after(self.id, std::mem::take(&mut self.commits));
        }
    }
}

/// A file that was whole when it was opened.
#[derive(Clone)]
pub struct StoredFile {
    pub file: File,
    id: FileId,
    chunks: u32,
    cipher: Vault,
    files: Files,
}

impl StoredFile {
    /// The file's bytes. The stream fails if the file is deleted meanwhile.
    pub fn read(&self) -> BoxStream<'static, Result<Bytes, StoreError>> {
        let file = self.clone();
        let chunks = stream::iter(0..self.chunks).map(move |number| file.clone().chunk(number));
        chunks.buffered(CHUNKS_IN_FLIGHT).boxed()
    }

    async fn chunk(self, number: u32) -> Result<Bytes, StoreError> {
        let Self { id, cipher, files: Files { world, tenant }, .. } = self;
        let deleted = || StoreError::Unavailable(format!("the file {id} has been deleted"));
        let sealed = world.store.file_chunk(tenant.key, id, number).await?.ok_or_else(deleted)?;
        Ok(cipher.open(&sealed)?.into())
    }
}
