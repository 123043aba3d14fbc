//! `throughline files`

use std::io::Write;
use std::path::PathBuf;

use axum::body::Bytes;
use futures_util::{Stream, TryStreamExt};
use throughline_protocol::File;
use throughline_protocol::api::files::*;

use super::{Client, Exit, Failure, Received, Result};
use crate::cli::local_file::{LocalFile, save};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Store a file, and print the value that stands for it in a run's inputs
    Upload {
        path: PathBuf,
        /// Its name [default: the one that it has]
        #[arg(long)]
        name: Option<String>,
        /// Its media type [default: by its extension]
        #[arg(long = "type", value_name = "TYPE")]
        media_type: Option<String>,
    },
    /// Save a file
    Download {
        /// The member `file` of its value
        id: String,
        /// Where to save it, or - for standard output
        path: PathBuf,
    },
}

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        match self {
            Self::Upload { path, name, media_type } => {
                let mut file = LocalFile::at(&path).map_err(|error| {
                    Failure::invalid(format!("{error:#}"), "give the path of a file")
                })?;
                file.name = name.unwrap_or(file.name);
                file.media_type = media_type.unwrap_or(file.media_type);
                let stored = upload(client, file).await?;
                client.screen.done(&stored.json, &stored.json.to_string())
            }
            Self::Download { id, path } => {
                let response = client.open(&client.request(DownloadFile { id }).http).await?;
                let body = response.bytes_stream();
                let saved = match path.to_str() {
                    Some("-") => print(body).await,
                    _ => save(&path, body).await,
                };
                let hint = "check the path and the connection, and try again";
                saved.map_err(|error| Failure::new(Exit::Failed, format!("{error:#}"), hint))
            }
        }
    }
}

pub async fn upload(client: &Client, file: LocalFile) -> Result<Received<File>> {
    let query = FileQuery { name: Some(file.name.clone()) };
    let mut request = client.request(UploadFile {}).about("files").params(&query);
    request.http.file = Some(file);
    request.send().await
}

async fn print(body: impl Stream<Item = reqwest::Result<Bytes>>) -> anyhow::Result<()> {
    let (mut out, mut body) = (std::io::stdout(), std::pin::pin!(body));
    while let Some(piece) = body.try_next().await? {
        out.write_all(&piece)?;
    }
    Ok(out.flush()?)
}
