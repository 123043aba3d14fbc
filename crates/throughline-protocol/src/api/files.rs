//! Files, which runs take as inputs and give as outputs.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{IdempotencyKey, PathParam, Raw};
use crate::{File, routes};

routes! {
    group "Files", errors: OpenWop;

    /// Store a file of up to 1 GiB.
    ///
    /// The body is the file's bytes, and `Content-Type` is its type. The file is kept as long as a
    /// run names it, or for 25 hours if none does.
    UploadFile: POST "/api/files" {
        auth: Key(RunsCreate | EventsPublish),
        params: [FileQuery, IdempotencyKey],
        reply: File { 201: "The value to give a run" },
        openapi: {"requestBody": {"required": false, "content": {"application/octet-stream": {
            "schema": {"type": "string", "format": "binary"},
        }}}},
    }

    /// A file's bytes, under its own type.
    DownloadFile: GET "/api/files/{fileId}" (id: FileIdInUrl) {
        auth: Key(ArtifactsRead),
        reply: Raw { 200 as "*/*": "The file, as an attachment" },
    }
}

/// The member `file` of a file's value.
#[derive(ToSchema)]
#[schema(pattern = "^file_[0-9a-z]{25}$")]
pub struct FileIdInUrl(pub String);

impl PathParam for FileIdInUrl {}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
pub struct FileQuery {
    /// The file's name, of up to 1 KiB.
    pub name: Option<String>,
}
