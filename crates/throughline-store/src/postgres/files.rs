//! The tables `files` and `file_chunks`. `routines/files.sql` has most of their writes.

use async_trait::async_trait;
use serde_json::{Value, json};
use throughline_protocol::FileId;

use super::PostgresStore;
use super::changes::bytea;
use super::database::args;
use super::statement::{Context, Statement};
use super::texts::Texts;
use crate::{FileChunk, FileStore, Result, TenantKey};

#[async_trait]
impl FileStore for PostgresStore {
    async fn file_header(&self, tenant: TenantKey, id: FileId) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT header FROM throughline.files
                   WHERE tenant = $1 AND key = $2 AND salt = $3 AND header IS NOT NULL";
        self.db.first(sql, args![tenant, id.key, id.salt]).await
    }

    async fn file_chunk(
        &self,
        tenant: TenantKey,
        id: FileId,
        number: u32,
    ) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM throughline.file_chunks
                   WHERE tenant = $1 AND file = $2 AND number = $4 AND EXISTS (
                       SELECT FROM throughline.files
                       WHERE tenant = $1 AND key = $2 AND salt = $3 AND header IS NOT NULL)";
        self.db.first(sql, args![tenant, id.key, id.salt, number]).await
    }
}

pub(super) fn encode_id(id: &FileId) -> Value {
    json!({"key": id.key, "salt": id.salt})
}

pub(super) fn encode_chunk(chunk: &FileChunk, texts: &mut Texts) -> Value {
    let mut file = encode_id(&chunk.id);
    file["header"] = chunk.header.as_ref().map(bytea).into();
    let text = texts.add_bytes(chunk.bytes.clone());
    json!({"kind": "file_chunk", "file": file, "number": chunk.number, "text": text})
}

pub(super) fn discard(context: Context, id: FileId) -> Statement {
    let sql = "UPDATE files SET idle_since = 0, header = NULL
               WHERE tenant = $1 AND key = $2 AND salt = $3 AND idle_since IS NOT NULL";
    Statement::new(sql, args![context.tenant, id.key, id.salt])
}
