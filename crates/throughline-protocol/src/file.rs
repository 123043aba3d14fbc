//! The value that stands for a file in inputs, outputs and replies.

use serde::{Deserialize, Serialize};
use throughline_json::{Value, json};
use utoipa::ToSchema;

pub const MAX_FILE_BYTES: usize = 1 << 30;

/// A stored file. Its bytes are outside every log, and runs pass only this value on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct File {
    /// The id, which works only in the file's tenant.
    pub file: String,
    pub name: String,
    /// The media type.
    #[serde(rename = "type")]
    pub media_type: String,
    /// In bytes.
    pub size: u64,
    /// In hex.
    pub sha256: String,
}

impl From<File> for Value {
    fn from(File { file, name, media_type, size, sha256 }: File) -> Self {
        json!({"file": file, "name": name, "type": media_type, "size": size, "sha256": sha256})
    }
}
