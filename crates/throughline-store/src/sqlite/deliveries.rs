//! What a delivery worker writes: its state, pending deliveries, attempts and gaps. The state is in
//! the table `lanes`.

use rusqlite::{Connection, Result, Row, params};
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};

use super::apply::{Applied, Context};
use super::subscriptions::is_live;
use super::{sql_limit, variant_at};
use crate::{
    AttemptFilter, AttemptOutcome, Conflict, Delivery, DeliveryAttempt, DeliveryState,
    DeliveryWrite, ErrorClass, Gap, GapReason, PendingDeliveries,
};

pub(super) fn write_state(db: &Connection, context: Context, write: DeliveryWrite) -> Applied {
    let DeliveryWrite { id, state, settled, waiting, attempts, gaps } = write;
    let DeliveryState { version, cursor, in_flight, failures, resumes } = state;
    let Some(is_live) = is_live(db, context.tenant.key, id)? else {
        return Ok(Err(Conflict::Stale));
    };
    let in_flight = in_flight.iter().map(EventId::to_string).collect::<Vec<_>>().join(",");
    let rows = db
        .prepare_cached(
            "UPDATE lanes SET version = version + 1, cursor = ?, failures = ?, resumes = ?, unanswered = ?
             WHERE subscription = ? AND version = ?",
        )?
        .execute(params![cursor.0, failures, resumes, in_flight, id.key, version])?;
    if rows == 0 {
        return Ok(Err(Conflict::Stale));
    }
    for key in settled {
        db.prepare_cached("DELETE FROM deliveries WHERE key = ? AND subscription = ?")?
            .execute([key, id.key])?;
    }
    if is_live {
        add_deliveries(db, id.key, &waiting)?;
    }
    for gap in gaps {
        add_gap(db, id.key, &gap, context.time)?;
    }
    match attempts.iter().try_for_each(|attempt| log_attempt(db, id.key, attempt)) {
        // SQLite has rolled back the whole transaction, so the worker must send this write again.
        Err(error) if db.is_autocommit() => return Err(error),
        Err(error) => tracing::error!("the delivery log of {id} is missing attempts: {error}"),
        Ok(()) => {}
    }
    Ok(Ok(()))
}

pub(super) fn enqueue(
    db: &Connection,
    context: Context,
    id: SubscriptionId,
    deliveries: &[Delivery],
) -> Applied {
    match is_live(db, context.tenant.key, id)? {
        Some(true) => add_deliveries(db, id.key, deliveries).map(Ok),
        _ => Ok(Err(Conflict::Stale)),
    }
}

fn add_deliveries(db: &Connection, subscription: i64, deliveries: &[Delivery]) -> Result<()> {
    deliveries.iter().try_for_each(|Delivery { event, redelivery, attempts, due }| {
        let EventId { position, salt } = event;
        db.prepare_cached("INSERT INTO deliveries VALUES (NULL, ?, ?, ?, ?, ?, ?)")?
            .execute(params![subscription, position.0, salt, redelivery, attempts, due.millis()])
            .map(drop)
    })
}

pub(super) fn pending_deliveries(
    db: &Connection,
    subscription: i64,
    limit: usize,
    count_up_to: usize,
) -> Result<PendingDeliveries> {
    let first = db
        .prepare_cached(
            "SELECT key, position, salt, redelivery, attempts, due FROM deliveries
             WHERE subscription = ? ORDER BY due, key LIMIT ?",
        )?
        .query_map([subscription, sql_limit(limit)], |row| {
            let (event, due) = (event_at(row, 1)?, Timestamp::from_millis(row.get(5)?));
            let (redelivery, attempts) = (row.get(3)?, row.get(4)?);
            Ok((row.get(0)?, Delivery { event, redelivery, attempts, due }))
        })?
        .collect::<Result<_>>()?;
    let waiting: u32 = db
        .prepare_cached(
            "SELECT count(*) FROM (SELECT 1 FROM deliveries WHERE subscription = ? LIMIT ?)",
        )?
        .query_row([subscription, sql_limit(count_up_to)], |row| row.get(0))?;
    Ok(PendingDeliveries { first, waiting: waiting as usize })
}

fn log_attempt(db: &Connection, subscription: i64, attempt: &DeliveryAttempt) -> Result<()> {
    let DeliveryAttempt { event, number, redelivery, time, millis, outcome, response, dead_letter } =
        attempt;
    db.prepare_cached("INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .execute(params![
            subscription,
            event.position.0,
            event.salt,
            number,
            redelivery,
            time.millis(),
            millis,
            outcome.as_str(),
            response.ok(),
            response.err().map(ErrorClass::as_str),
            dead_letter.as_ref().map(|(event_type, _)| event_type),
            dead_letter.as_ref().map(|(_, run)| run),
        ])
        .map(drop)
}

macro_rules! select_attempts {
    ($index:literal, $condition:literal) => {
        concat!(
            "SELECT key, position, salt, number, redelivery, time, millis, verdict, status_code,
                    error_class, event_type, run
             FROM attempts INDEXED BY ",
            $index,
            " WHERE subscription = ?1 AND key < ?2 AND ",
            $condition,
            " ORDER BY key DESC LIMIT ?6"
        )
    };
}

pub(super) fn attempts(
    db: &Connection,
    subscription: i64,
    filter: AttemptFilter,
    limit: usize,
) -> Result<Vec<(i64, DeliveryAttempt)>> {
    let AttemptFilter { event, outcome, before } = filter;
    let sql = match (event, outcome) {
        (Some(_), _) => select_attempts!(
            "attempts_by_event",
            "position = ?4 AND salt = ?5 AND (?3 IS NULL OR verdict = ?3)"
        ),
        (None, Some(AttemptOutcome::Failed | AttemptOutcome::Undeliverable)) => {
            select_attempts!("attempts_unsuccessful", "verdict = ?3 AND verdict <> 'delivered'")
        }
        (None, _) => select_attempts!("attempts_by_subscription", "(?3 IS NULL OR verdict = ?3)"),
    };
    let values = params![
        subscription,
        before.unwrap_or(i64::MAX),
        outcome.map(AttemptOutcome::as_str),
        event.map(|event| event.position.0),
        event.map(|event| event.salt),
        sql_limit(limit),
    ];
    db.prepare_cached(sql)?
        .query_map(values, |row| Ok((row.get(0)?, attempt_from(row)?)))?
        .collect()
}

fn attempt_from(row: &Row) -> Result<DeliveryAttempt> {
    Ok(DeliveryAttempt {
        event: event_at(row, 1)?,
        number: row.get(3)?,
        redelivery: row.get(4)?,
        time: Timestamp::from_millis(row.get(5)?),
        millis: row.get(6)?,
        outcome: variant_at(row, 7, AttemptOutcome::parse)?,
        response: match row.get(8)? {
            Some(status) => Ok(status),
            None => Err(variant_at(row, 9, ErrorClass::parse)?),
        },
        dead_letter: row.get::<_, Option<String>>(10)?.zip(row.get(11)?),
    })
}

pub(super) fn add_gap(
    db: &Connection,
    subscription: i64,
    gap: &Gap,
    time: Timestamp,
) -> Result<()> {
    let Gap { reason, cursor, first, last, events } = gap;
    db.prepare_cached(
        "INSERT INTO gaps SELECT key, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 FROM subscriptions WHERE key = ?1
         ON CONFLICT DO UPDATE SET
             first_salt = iif(?4 < first_position, ?5, first_salt), first_position = min(first_position, ?4),
             last_salt = iif(?6 > last_position, ?7, last_salt), last_position = max(last_position, ?6),
             events = events + ?8, time = ?9",
    )?
    .execute(params![
        subscription,
        reason.as_str(),
        cursor.0,
        first.position.0,
        first.salt,
        last.position.0,
        last.salt,
        i64::try_from(*events).unwrap_or(i64::MAX),
        time.millis(),
    ])
    .map(drop)
}

pub(super) fn gaps(db: &Connection, subscription: i64, limit: usize) -> Result<Vec<Gap>> {
    let mut gaps: Vec<_> = db
        .prepare_cached(
            "SELECT reason, cursor, first_position, first_salt, last_position, last_salt, events
             FROM gaps WHERE subscription = ? ORDER BY last_position DESC LIMIT ?",
        )?
        .query_map([subscription, sql_limit(limit)], |row| {
            Ok(Gap {
                reason: variant_at(row, 0, GapReason::parse)?,
                cursor: Position(row.get(1)?),
                first: event_at(row, 2)?,
                last: event_at(row, 4)?,
                events: row.get::<_, i64>(6)?.unsigned_abs(),
            })
        })?
        .collect::<Result<_>>()?;
    let mut select = db.prepare_cached(
        "SELECT position, d.salt FROM subscriptions s JOIN tenants t ON t.key = feed
         JOIN deliveries d ON subscription = s.key WHERE s.key = ? AND position <= floor",
    )?;
    let mut stranded = None;
    for event in select.query_map([subscription], |row| event_at(row, 0))? {
        Gap::widen(&mut stranded, GapReason::Pruned, Position::START, event?);
    }
    gaps.extend(stranded);
    gaps.sort_by_key(|gap| gap.first);
    Ok(gaps)
}

fn event_at(row: &Row, column: usize) -> Result<EventId> {
    Ok(EventId { position: Position(row.get(column)?), salt: row.get(column + 1)? })
}
