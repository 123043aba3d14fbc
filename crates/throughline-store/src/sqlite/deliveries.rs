//! A subscription's delivery state, which is in the table `lanes`, its pending deliveries and its
//! attempts.

use std::ops::RangeInclusive;

use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};

use super::apply::{Applied, Batch, Context};
use super::subscriptions::is_live;
use super::{Database, gaps, publish, sql_limit};
use crate::{
    Abandoned, AttemptFilter, AttemptOutcome, Conflict, Delivery, DeliveryAttempt, DeliveryWrite,
    ErrorClass, GapReason, Missed, Outcomes, PendingDeliveries, Result, StoreError, WaitingEvents,
};

pub(super) fn write_state(batch: &mut Batch, context: Context, write: DeliveryWrite) -> Applied {
    let DeliveryWrite { id, feed, state, settled, waiting, outcomes, notices } = write;
    let db = context.db;
    let is_live = is_live(db, context.tenant.key, id)?.ok_or(Conflict::Stale)?;
    let sql = "UPDATE lanes SET version = version + 1, cursor = ?, failures = ?, resumes = ?, unanswered = ?,
                                delivered_to = ?, failing_since = ?, held_until = ?
               WHERE subscription = ? AND version = ? RETURNING abandoned_to";
    let values = (
        state.cursor.0,
        state.failures,
        state.resumes,
        state.in_flight_list(),
        state.delivered_to.0,
        state.failing_since.map(Timestamp::millis),
        state.held_until.map(Timestamp::millis),
        id.key,
        state.version,
    );
    let abandoned_to: Position = db.first(sql, values)?.ok_or(Conflict::Stale)?;
    let (abandoned_to, reason) = match is_live {
        true => (abandoned_to, GapReason::Skipped),
        false => (Position::END, GapReason::Ended),
    };
    for key in settled {
        db.execute("DELETE FROM deliveries WHERE key = ? AND subscription = ?", [key, id.key])?;
    }
    for delivery in waiting {
        if !delivery.redelivery && delivery.event.position <= abandoned_to {
            gaps::list(context, id.key, &Missed::one(reason, delivery.event))?;
        } else if is_live {
            add_delivery(db, id.key, &delivery)?;
        }
    }
    record(context, id, &outcomes, abandoned_to)?;
    Ok(publish::append_all(batch, Context { tenant: &feed, ..context }, notices)?)
}

pub(super) fn write_outcomes(context: Context, id: SubscriptionId, outcomes: &Outcomes) -> Applied {
    is_live(context.db, context.tenant.key, id)?.ok_or(Conflict::Stale)?;
    Ok(record(context, id, outcomes, Position::END)?)
}

/// Only a redelivery, or an attempt at an event up to `abandoned_to`, can be for a listed event.
fn record(
    context: Context,
    id: SubscriptionId,
    Outcomes { attempts, missed, gaps }: &Outcomes,
    abandoned_to: Position,
) -> Result<()> {
    let db = context.db;
    missed.iter().try_for_each(|missed| gaps::list(context, id.key, missed))?;
    gaps.iter().try_for_each(|gap| gaps::add(context, id.key, gap))?;
    for attempt in attempts.iter().filter(|attempt| attempt.outcome == AttemptOutcome::Delivered) {
        let position = attempt.event.position;
        if attempt.redelivery || position <= abandoned_to {
            gaps::unlist(db, id.key, position)?;
            let sql =
                "DELETE FROM deliveries WHERE subscription = ? AND position = ? AND NOT redelivery";
            db.execute(sql, [id.key, position.0])?;
        }
    }
    match attempts.iter().try_for_each(|attempt| log_attempt(db, id.key, attempt)) {
        // SQLite has rolled back the whole transaction, so the worker must send this write again.
        Err(error) if db.is_autocommit() => return Err(StoreError::from(error)),
        Err(error) => tracing::error!("the delivery log of {id} is missing attempts: {error}"),
        Ok(()) => {}
    }
    Ok(())
}

pub(super) fn abandon(context: Context, subscription: i64, abandoned: Abandoned) -> Result<()> {
    let (db, Abandoned { mut missed, through }) = (context.db, abandoned);
    let sql = "UPDATE lanes SET abandoned_to = max(abandoned_to, ?) WHERE subscription = ?
               RETURNING cursor, unanswered";
    let (cursor, in_flight): (Position, Vec<EventId>) = db.one(sql, [through.0, subscription])?;
    let accounted_to = cursor.max(gaps::floor(db, subscription)?);
    missed.events.retain(|event| event.position > accounted_to || in_flight.contains(event));
    let sql = "SELECT position, salt FROM deliveries WHERE subscription = ? AND NOT redelivery";
    missed.events.extend(db.all::<EventId>(sql, [subscription])?);
    db.execute("DELETE FROM deliveries WHERE subscription = ?", [subscription])?;
    gaps::list(context, subscription, &missed)
}

pub(super) fn enqueue(context: Context, id: SubscriptionId, deliveries: &[Delivery]) -> Applied {
    require_live(context, id)?;
    Ok(deliveries.iter().try_for_each(|delivery| add_delivery(context.db, id.key, delivery))?)
}

pub(super) fn recover(
    context @ Context { db, time, .. }: Context,
    id: SubscriptionId,
    range: RangeInclusive<Position>,
) -> Applied {
    require_live(context, id)?;
    let sql = "UPDATE deliveries INDEXED BY deliveries_by_event SET due = ?1
               WHERE subscription = ?2 AND position BETWEEN ?3 AND ?4 AND due > ?1";
    db.execute(sql, [time.millis(), id.key, range.start().0, range.end().0])?;
    for event in gaps::listed_events(db, id.key, range, usize::MAX)? {
        add_delivery(db, id.key, &Delivery { event, redelivery: true, attempts: 0, due: time })?;
    }
    Ok(())
}

fn require_live(context: Context, id: SubscriptionId) -> Applied {
    match is_live(context.db, context.tenant.key, id)? {
        Some(true) => Ok(()),
        _ => Err(Conflict::Stale.into()),
    }
}

fn add_delivery(db: &Database, subscription: i64, delivery: &Delivery) -> Result<()> {
    let Delivery { event: EventId { position, salt }, redelivery, attempts, due } = *delivery;
    let bring_forward = "UPDATE deliveries INDEXED BY deliveries_by_event SET due = min(due, ?)
                         WHERE subscription = ? AND position = ? AND redelivery";
    if redelivery && db.execute(bring_forward, [due.millis(), subscription, position.0])? > 0 {
        return Ok(());
    }
    let sql = "INSERT INTO deliveries VALUES (NULL, ?, ?, ?, ?, ?, ?)";
    db.execute(sql, (subscription, position.0, salt, redelivery, attempts, due.millis())).map(drop)
}

pub(super) fn pending_deliveries(
    db: &Database,
    subscription: i64,
    limit: usize,
    count_up_to: usize,
) -> Result<PendingDeliveries> {
    let first = "SELECT key, position, salt, redelivery, attempts, due FROM deliveries
                 WHERE subscription = ? ORDER BY due, key LIMIT ?";
    let count = "SELECT count(*) FROM (SELECT 1 FROM deliveries WHERE subscription = ? LIMIT ?)";
    Ok(PendingDeliveries {
        first: db.all(first, [subscription, sql_limit(limit)])?,
        waiting: db.one(count, [subscription, sql_limit(count_up_to)])?,
    })
}

pub(super) fn waiting_events(
    db: &Database,
    subscription: i64,
    through: Position,
    count_up_to: usize,
) -> Result<WaitingEvents> {
    let sql = "SELECT count(*), min(position),
            (SELECT count(*) FROM (
                SELECT DISTINCT d.position FROM gaps g
                CROSS JOIN deliveries d INDEXED BY deliveries_by_event
                    ON d.subscription = ?1 AND d.position BETWEEN first_position AND last_position
                CROSS JOIN undelivered u ON (u.list, u.position) = (g.list, d.position)
                WHERE g.subscription = ?1 AND g.list IS NOT NULL LIMIT ?4)),
            (SELECT min(due) FROM deliveries WHERE subscription = ?1)
        FROM (SELECT DISTINCT position FROM deliveries INDEXED BY deliveries_by_event
              WHERE subscription = ?1 AND position > ?2 AND position <= ?3 ORDER BY position LIMIT ?4)";
    db.one(sql, [subscription, gaps::floor(db, subscription)?.0, through.0, sql_limit(count_up_to)])
}

fn log_attempt(
    db: &Database,
    subscription: i64,
    attempt: &DeliveryAttempt,
) -> rusqlite::Result<()> {
    let (event_type, run) = attempt.dead_letter.as_ref().map(|(kind, run)| (kind, run)).unzip();
    let sql = "INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let values = (
        subscription,
        attempt.event.position.0,
        attempt.event.salt,
        attempt.number,
        attempt.redelivery,
        attempt.time.millis(),
        attempt.millis,
        attempt.outcome.as_str(),
        attempt.response.ok(),
        attempt.response.err().map(ErrorClass::as_str),
        event_type,
        run,
        attempt.response_body.as_ref().map(String::as_bytes),
    );
    db.prepare_cached(sql)?.execute(values).map(drop)
}

macro_rules! select_attempts {
    ($index:literal, $condition:literal) => {
        concat!(
            "SELECT key, position, salt, number, redelivery, time, millis, verdict, status_code,
                    error_class, event_type, run, response_body
             FROM attempts INDEXED BY ",
            $index,
            " WHERE subscription = ?1 AND key < ?2 AND ",
            $condition,
            " ORDER BY key DESC LIMIT ?6"
        )
    };
}

pub(super) fn attempts(
    db: &Database,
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
    let (before, outcome) = (before.unwrap_or(i64::MAX), outcome.map(AttemptOutcome::as_str));
    let (position, salt) = event.map(|event| (event.position.0, event.salt)).unzip();
    db.all(sql, (subscription, before, outcome, position, salt, sql_limit(limit)))
}
