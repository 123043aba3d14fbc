//! A page of one run's log: what it inherited, and then its own entries.

use throughline_protocol::Position;

use super::Database;
use super::log::{entry_from, select_entries};
use crate::rows::decode;
use crate::{InheritedPart, LogStart, PAGE_BYTES, Result, RunPage, RunRow};

/// Stepping a statement reads the row's text, so this stops as soon as the page is full.
pub(super) fn page(db: &Database, row: RunRow, from: LogStart) -> Result<RunPage> {
    let (run, (after, events)) = (row.id.key, from.bounds());
    let (mut entries, mut bytes) = (Vec::new(), 0);

    let mut select = db.prepare_cached(
        "SELECT position, next_sequence, lines FROM inherited_parts
         WHERE run = ? AND position > ? AND next_sequence > ? ORDER BY position",
    )?;
    let mut parts = select.query([run, after.0, events])?;
    while bytes < PAGE_BYTES
        && let Some(part) = parts.next()?
    {
        let part: InheritedPart = decode(part)?;
        bytes += part.text.len();
        entries.extend(part.entries(&row, from));
    }

    let after = if events < 0 { after.0 } else { position_before(db, run, events)? };
    let mut select =
        db.prepare_cached(select_entries!("WHERE run = ? AND position > ? ORDER BY position"))?;
    let mut own = select.query([run, after])?;
    while bytes < PAGE_BYTES
        && let Some(entry) = own.next()?
    {
        let entry = entry_from(entry)?;
        bytes += entry.records.bytes();
        entries.push(entry);
    }

    let sql = "SELECT 1 FROM log WHERE run = ?1 AND position > ?2
               UNION ALL SELECT 1 FROM inherited_parts WHERE run = ?1 AND position > ?2";
    let more = match entries.last() {
        Some(last) if bytes >= PAGE_BYTES => db.exists(sql, [run, last.position.0])?,
        _ => false,
    };
    Ok(RunPage { row, entries, more })
}

/// Finds the position after which the run's entries hold its event number `events` or a later one.
fn position_before(db: &Database, run: i64, events: i64) -> Result<i64> {
    const LAST: &str = "SELECT position, sequence + events FROM log WHERE run = ? AND position <= ?
                        ORDER BY position DESC LIMIT 1";
    const NEXT: &str = "SELECT position, sequence + events FROM log WHERE run = ? AND position > ?
                        ORDER BY position LIMIT 1";
    let (mut low, mut high, mut probe) = (0, Position::END.0, Position::END.0);
    for tries in 0.. {
        match db.first::<(i64, i64)>(LAST, [run, probe])? {
            Some((position, end)) if end > events => high = position - 1,
            _ => match db.first::<(i64, i64)>(NEXT, [run, probe])? {
                Some((position, end)) if end <= events => low = position,
                _ => break,
            },
        }
        // Most readers are near the end, so the first probes step back from there. The rest are a
        // binary search.
        probe = if tries < 4 { high } else { low.midpoint(high) };
    }
    Ok(probe)
}
