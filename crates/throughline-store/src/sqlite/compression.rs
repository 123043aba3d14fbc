//! Compresses large entries as LZ4 blocks, which takes the writer less time than writing them
//! whole. PostgreSQL does the same by itself.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{FromSqlError, ValueRef};

/// A shorter text fits in a page or two anyway.
const MIN_BYTES: usize = 4 << 10;
/// No LZ4 block expands to more than this many times its size.
const MAX_RATIO: usize = 255;

/// Returns `None` if compression would save little.
pub(super) fn compress(text: &str) -> Option<Vec<u8>> {
    let block = (text.len() >= MIN_BYTES).then(|| lz4_flex::block::compress(text.as_bytes()));
    block.filter(|block| block.len() < text.len() / 8 * 7)
}

/// Decodes an entry's text from the columns `compressed` and `text_bytes`.
pub(super) fn decompress(block: &[u8], bytes: i64) -> rusqlite::Result<String> {
    let bytes = usize::try_from(bytes).unwrap_or(0).min(block.len() * MAX_RATIO);
    let text = lz4_flex::block::decompress(block, bytes).map_err(FromSqlError::other)?;
    Ok(String::from_utf8(text).map_err(FromSqlError::other)?)
}

/// Registers the SQL function `text_of(lines, text_bytes, compressed)`.
pub(super) fn register(db: &Connection) -> rusqlite::Result<()> {
    db.create_scalar_function("text_of", 3, FunctionFlags::SQLITE_DETERMINISTIC, |call| match call
        .get_raw(2)
    {
        ValueRef::Blob(block) => decompress(block, call.get(1)?),
        _ => call.get(0),
    })
}
