//! A subscription's gaps, and the events that they list.

use std::ops::RangeInclusive;

use throughline_protocol::{EventId, Position};

use super::apply::Context;
use super::{Database, sql_limit};
use crate::{Gap, GapReason, Missed, Outstanding, Predecessor, Result};

/// The gaps of the subscription `?1` that list the event at the position `?2`.
macro_rules! listing_gaps {
    () => {
        " FROM gaps g CROSS JOIN undelivered u ON (u.list, u.position) = (g.list, ?2)
          WHERE g.subscription = ?1 AND ?2 BETWEEN first_position AND last_position "
    };
}

/// Adds a gap that is only a count.
pub(super) fn add(Context { db, time, .. }: Context, key: i64, gap: &Gap) -> Result<()> {
    let sql = "INSERT INTO gaps SELECT key, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, NULL FROM subscriptions WHERE key = ?1
         ON CONFLICT DO UPDATE SET
             first_salt = iif(?4 < first_position, ?5, first_salt), first_position = min(first_position, ?4),
             last_salt = iif(?6 > last_position, ?7, last_salt), last_position = max(last_position, ?6),
             events = events + ?8, time = ?9";
    let [first, last] = [gap.first, gap.last].map(|id| (id.position.0, id.salt));
    let (reason, events) = (gap.reason.as_str(), i64::try_from(gap.events).unwrap_or(i64::MAX));
    let values =
        (key, reason, gap.cursor.0, first.0, first.1, last.0, last.1, events, time.millis());
    db.execute(sql, values).map(drop)
}

pub(super) fn list(context: Context, subscription: i64, missed: &Missed) -> Result<()> {
    let (db, gap) = (context.db, (subscription, missed.reason.as_str(), missed.cursor.0));
    let sql = "DELETE FROM gaps WHERE (subscription, reason, cursor) = (?, ?, ?) AND list IS NULL";
    db.execute(sql, gap)?;
    let sql = "INSERT INTO gaps VALUES (?, ?, ?, 0, 0, 0, 0, 0, ?4,
                   (SELECT ifnull(max(list), 0) + 1 FROM gaps WHERE list IS NOT NULL))
               ON CONFLICT DO UPDATE SET time = ?4 RETURNING list";
    let list: i64 = db.one(sql, (gap.0, gap.1, gap.2, context.time.millis()))?;
    let sql = concat!(
        "INSERT OR IGNORE INTO undelivered SELECT ?3, ?2, ?4 WHERE NOT EXISTS (SELECT 1",
        listing_gaps!(),
        ")"
    );
    let mut added = 0;
    for EventId { position, salt } in &missed.events {
        added += db.execute(sql, [subscription, position.0, list, *salt])?;
    }
    resize(db, list, added as i64)?;
    unlist_pruned(context, subscription, list, floor(db, subscription)?)
}

/// The position up to which a subscription's feed is pruned.
pub(super) fn floor(db: &Database, subscription: i64) -> Result<Position> {
    let sql = "SELECT floor FROM subscriptions s JOIN tenants t ON t.key = feed WHERE s.key = ?";
    db.one(sql, [subscription])
}

/// Takes an event that has arrived out of its gap.
pub(super) fn unlist(db: &Database, subscription: i64, event: Position) -> Result<()> {
    let sql = concat!("SELECT g.list", listing_gaps!());
    for list in db.all::<i64>(sql, [subscription, event.0])? {
        db.execute("DELETE FROM undelivered WHERE (list, position) = (?, ?)", [list, event.0])?;
        resize(db, list, -1)?;
    }
    Ok(())
}

/// Moves the listed events that leave the tenant's feed to their subscriptions' pruned gaps.
pub(super) fn prune(context: Context, through: Position) -> Result<()> {
    let sql = "SELECT subscription, list FROM gaps CROSS JOIN subscriptions ON key = subscription
               WHERE list IS NOT NULL AND first_position <= ? AND feed = ?";
    let lists: Vec<(i64, i64)> = context.db.all(sql, [through.0, context.tenant.key.0])?;
    lists.into_iter().try_for_each(|(key, list)| unlist_pruned(context, key, list, through))
}

fn unlist_pruned(context: Context, subscription: i64, list: i64, through: Position) -> Result<()> {
    let sql = "DELETE FROM undelivered WHERE list = ? AND position <= ? RETURNING position, salt";
    let Some(pruned) = pruned_gap(context.db.all(sql, [list, through.0])?) else { return Ok(()) };
    resize(context.db, list, -pruned.events.cast_signed())?;
    add(context, subscription, &pruned)
}

fn pruned_gap(events: Vec<EventId>) -> Option<Gap> {
    let mut gap = None;
    for event in events {
        Gap::widen(&mut gap, GapReason::Pruned, Position::START, event);
    }
    gap
}

/// Brings a gap's count and bounds in line with its list, and deletes it if that is empty.
fn resize(db: &Database, list: i64, added: i64) -> Result<()> {
    if db.execute("DELETE FROM gaps WHERE list = ? AND events + ? = 0", [list, added])? > 0 {
        return Ok(());
    }
    let sql = "UPDATE gaps SET events = events + ?2,
        (first_position, first_salt) = (SELECT position, salt FROM undelivered WHERE list = ?1 ORDER BY position LIMIT 1),
        (last_position, last_salt) = (SELECT position, salt FROM undelivered WHERE list = ?1 ORDER BY position DESC LIMIT 1)
        WHERE list = ?1";
    db.execute(sql, [list, added]).map(drop)
}

/// A moved gap gets a cursor that no other has, so that it merges with none.
pub(super) fn take_over(db: &Database, successor: i64, predecessor: Predecessor) -> Result<()> {
    let sql = "UPDATE gaps SET subscription = ?1, cursor = -list
               WHERE subscription = ?2 AND list IS NOT NULL AND EXISTS (
                   SELECT 1 FROM subscriptions old JOIN subscriptions new USING (tenant, feed)
                   WHERE new.key = ?1 AND old.key = ?2 AND old.ended_at IS NOT NULL)
               RETURNING list";
    for list in db.all::<i64>(sql, [successor, predecessor.key])? {
        let sql = "DELETE FROM undelivered WHERE list = ? AND position > ?";
        resize(db, list, -(db.execute(sql, [list, predecessor.through.0])? as i64))?;
    }
    Ok(())
}

pub(super) fn delete_all(db: &Database, subscription: i64) -> Result<()> {
    let sql =
        "DELETE FROM undelivered WHERE list IN (SELECT list FROM gaps WHERE subscription = ?)";
    db.execute(sql, [subscription])?;
    db.execute("DELETE FROM gaps WHERE subscription = ?", [subscription]).map(drop)
}

pub(super) fn newest(db: &Database, subscription: i64, limit: usize) -> Result<Vec<Gap>> {
    let sql = "SELECT reason, cursor, first_position, first_salt, last_position, last_salt, events
               FROM gaps WHERE subscription = ? AND reason <> 'undeliverable'
               ORDER BY last_position DESC LIMIT ?";
    let mut gaps: Vec<Gap> = db.all(sql, [subscription, sql_limit(limit)])?;
    let sql = "SELECT position, salt FROM deliveries
               WHERE subscription = ? AND position <= ? AND NOT redelivery";
    gaps.extend(pruned_gap(db.all(sql, [subscription, floor(db, subscription)?.0])?));
    gaps.sort_by_key(|gap| gap.first);
    Ok(gaps)
}

pub(super) fn listed_events(
    db: &Database,
    subscription: i64,
    range: RangeInclusive<Position>,
    limit: usize,
) -> Result<Vec<EventId>> {
    let (low, high, mut events) = (range.start().0, range.end().0, Vec::<EventId>::new());
    let sql = "SELECT list FROM gaps WHERE subscription = ? AND list IS NOT NULL
               AND last_position >= ? AND first_position <= ?";
    for list in db.all::<i64>(sql, [subscription, low, high])? {
        let sql =
            "SELECT position, salt FROM undelivered WHERE list = ? AND position BETWEEN ? AND ?
                   ORDER BY position LIMIT ?";
        events.extend(db.all::<EventId>(sql, [list, low, high, sql_limit(limit)])?);
        events.sort();
        events.truncate(limit);
    }
    Ok(events)
}

pub(super) fn outstanding(
    db: &Database,
    subscription: i64,
    events: &[Position],
) -> Result<Vec<(Position, Outstanding)>> {
    let sql = concat!(
        "SELECT (SELECT min(due) FROM deliveries INDEXED BY deliveries_by_event
                 WHERE subscription = ?1 AND position = ?2), (SELECT reason",
        listing_gaps!(),
        ")"
    );
    let read = |event: &Position| Ok((*event, db.one(sql, [subscription, event.0])?));
    let mut found = events.iter().map(read).collect::<Result<Vec<_>>>()?;
    found.retain(|(_, outstanding)| *outstanding != Outstanding::default());
    Ok(found)
}
