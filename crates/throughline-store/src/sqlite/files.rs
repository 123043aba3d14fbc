//! The tables `files`, `file_chunks` and `run_files`.

use async_trait::async_trait;
use throughline_protocol::{FileId, Timestamp};

use super::apply::{Applied, Context};
use super::{Database, SqliteStore, sql_limit};
use crate::{Conflict, FileChunk, FileStore, Pruned, Result, TenantKey, chunks_to_prune};

#[async_trait]
impl FileStore for SqliteStore {
    async fn file_header(&self, tenant: TenantKey, id: FileId) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT header FROM files
                   WHERE key = ? AND salt = ? AND tenant = ? AND header IS NOT NULL";
        self.connections.first(sql, [id.key, id.salt, tenant.0]).await
    }

    async fn file_chunk(
        &self,
        tenant: TenantKey,
        id: FileId,
        number: u32,
    ) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM files JOIN file_chunks ON file = key
                   WHERE key = ? AND salt = ? AND tenant = ? AND header IS NOT NULL AND number = ?";
        self.connections.first(sql, (id.key, id.salt, tenant.0, number)).await
    }
}

pub(super) fn write_chunk(Context { db, tenant, time }: Context, chunk: &FileChunk) -> Applied {
    let FileChunk { id, number, bytes, header } = chunk;
    let sql = "SELECT count(*) FROM file_chunks WHERE file = ? AND number < ?";
    if header.is_some() && db.one::<u32>(sql, (id.key, number))? != *number {
        return Err(Conflict::Stale.into());
    }
    let sql = "INSERT INTO files VALUES (?1, ?2, ?3, max(?4, 1), ?5)
               ON CONFLICT DO UPDATE SET idle_since = max(?4, 1), header = ?5
               WHERE salt = ?2 AND tenant = ?3 AND idle_since > 0 AND header IS NULL";
    db.execute_or_stale(sql, (id.key, id.salt, tenant.key.0, time.millis(), header))?;
    let sql = "INSERT INTO file_chunks VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
    Ok(db.execute(sql, (id.key, number, &bytes[..])).map(drop)?)
}

pub(super) fn discard(Context { db, tenant, .. }: Context, id: FileId) -> Applied {
    let sql = "UPDATE files SET idle_since = 0, header = NULL
               WHERE key = ? AND salt = ? AND tenant = ? AND idle_since IS NOT NULL";
    Ok(db.execute(sql, [id.key, id.salt, tenant.key.0]).map(drop)?)
}

pub(super) fn attach(Context { db, tenant, .. }: Context, run: i64, files: &[FileId]) -> Applied {
    for id in files {
        let sql = "UPDATE files SET idle_since = NULL
                   WHERE key = ? AND salt = ? AND tenant = ? AND header IS NOT NULL";
        if db.execute(sql, [id.key, id.salt, tenant.key.0])? > 0 {
            db.execute(
                "INSERT INTO run_files VALUES (?, ?) ON CONFLICT DO NOTHING",
                [run, id.key],
            )?;
        }
    }
    Ok(())
}

/// Lets go of a deleted run's files. Those that no other run names lose their headers, without which
/// their chunks cannot be decrypted.
pub(super) fn detach(db: &Database, run: i64) -> Result<()> {
    for file in db.all::<i64>("DELETE FROM run_files WHERE run = ? RETURNING file", [run])? {
        let sql = "UPDATE files SET idle_since = 0, header = NULL
                   WHERE key = ?1 AND NOT EXISTS (SELECT 1 FROM run_files WHERE file = ?1)";
        db.execute(sql, [file])?;
    }
    Ok(())
}

pub(super) fn prune(db: &Database, cutoff: Timestamp, limit: usize) -> Result<Pruned> {
    let (mut count, mut chunks_left) = (0, chunks_to_prune(limit));
    let sql = "SELECT key FROM files WHERE idle_since < max(?, 1) ORDER BY idle_since, key LIMIT ?";
    for file in db.all::<i64>(sql, [cutoff.millis(), sql_limit(chunks_left)])? {
        let sql = "DELETE FROM file_chunks
                   WHERE rowid IN (SELECT rowid FROM file_chunks WHERE file = ? LIMIT ?)";
        chunks_left -= db.execute(sql, [file, sql_limit(chunks_left)])?.max(1);
        if chunks_left == 0 && db.exists("SELECT 1 FROM file_chunks WHERE file = ?", [file])? {
            db.execute("UPDATE files SET idle_since = 0, header = NULL WHERE key = ?", [file])?;
        } else {
            count += db.execute("DELETE FROM files WHERE key = ?", [file])?;
        }
        if chunks_left == 0 {
            break;
        }
    }
    Ok(Pruned { count, more: chunks_left == 0 })
}
