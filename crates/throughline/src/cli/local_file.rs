//! Files on the user's disk, on their way to or from a host.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use futures_util::{Stream, TryFutureExt, TryStreamExt};
use tempfile::Builder;
use throughline_protocol::MAX_FILE_BYTES;
use tokio::fs::File;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

#[derive(Clone)]
pub struct LocalFile {
    path: PathBuf,
    pub name: String,
    /// By default, what the name's extension stands for.
    pub media_type: String,
    pub size: u64,
}

impl LocalFile {
    pub fn at(path: &Path) -> Result<Self> {
        let shown = path.display();
        let metadata = std::fs::File::open(path).and_then(|file| file.metadata());
        let metadata = metadata.with_context(|| format!("cannot read {shown}"))?;
        ensure!(metadata.is_file(), "{shown} is not a plain file");
        let limit = MAX_FILE_BYTES as u64;
        ensure!(metadata.len() <= limit, "{shown} has more than {} GiB", limit >> 30);
        Ok(Self {
            path: path.to_owned(),
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            media_type: mime_guess::from_path(path).first_or_octet_stream().to_string(),
            size: metadata.len(),
        })
    }

    pub fn read(&self) -> impl Stream<Item = io::Result<Bytes>> + use<> {
        let pieces = |file| ReaderStream::with_capacity(file, 256 << 10);
        File::open(self.path.clone()).map_ok(pieces).try_flatten_stream()
    }
}

/// Writes a file that appears only once it is whole.
pub async fn save<E: std::error::Error + Send + Sync + 'static>(
    path: &Path,
    body: impl Stream<Item = Result<Bytes, E>>,
) -> Result<()> {
    let write = async {
        let directory = path.parent().unwrap_or(path);
        let draft = Builder::new().make_in(directory, |path| std::fs::File::create_new(path))?;
        let (file, draft) = draft.into_parts();
        let (mut file, mut body) = (File::from_std(file), std::pin::pin!(body));
        while let Some(piece) = body.try_next().await? {
            file.write_all(&piece).await?;
        }
        file.flush().await?;
        anyhow::Ok(draft.persist(path)?)
    };
    write.await.with_context(|| format!("cannot save {}", path.display()))
}
