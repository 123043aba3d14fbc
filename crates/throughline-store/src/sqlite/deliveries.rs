//! What a delivery worker writes: its state, pending deliveries, attempts and gaps. The state is in
//! the table `lanes`.

use throughline_protocol::{EventId, Position, SubscriptionId};

use super::apply::{Applied, Context};
use super::subscriptions::is_live;
use super::{Database, sql_limit};
use crate::rows::decode;
use crate::{
    AttemptFilter, AttemptOutcome, Conflict, Delivery, DeliveryAttempt, DeliveryState,
    DeliveryWrite, ErrorClass, Gap, GapReason, PendingDeliveries, Result, StoreError,
};

pub(super) fn write_state(
    context @ Context { db, tenant, .. }: Context,
    write: DeliveryWrite,
) -> Applied {
    let DeliveryWrite { id, state, settled, waiting, attempts, gaps } = write;
    let DeliveryState { version, cursor, failures, resumes, .. } = state;
    let is_live = is_live(db, tenant.key, id)?.ok_or(Conflict::Stale)?;
    db.execute_or_stale(
        "UPDATE lanes SET version = version + 1, cursor = ?, failures = ?, resumes = ?, unanswered = ?
         WHERE subscription = ? AND version = ?",
        (cursor.0, failures, resumes, state.in_flight_list(), id.key, version),
    )?;
    for key in settled {
        db.execute("DELETE FROM deliveries WHERE key = ? AND subscription = ?", [key, id.key])?;
    }
    if is_live {
        add_deliveries(db, id.key, &waiting)?;
    }
    for gap in gaps {
        add_gap(context, id.key, &gap)?;
    }
    match attempts.iter().try_for_each(|attempt| log_attempt(db, id.key, attempt)) {
        // SQLite has rolled back the whole transaction, so the worker must send this write again.
        Err(error) if db.is_autocommit() => return Err(StoreError::from(error).into()),
        Err(error) => tracing::error!("the delivery log of {id} is missing attempts: {error}"),
        Ok(()) => {}
    }
    Ok(())
}

pub(super) fn enqueue(context: Context, id: SubscriptionId, deliveries: &[Delivery]) -> Applied {
    match is_live(context.db, context.tenant.key, id)? {
        Some(true) => Ok(add_deliveries(context.db, id.key, deliveries)?),
        _ => Err(Conflict::Stale.into()),
    }
}

fn add_deliveries(db: &Database, subscription: i64, deliveries: &[Delivery]) -> Result<()> {
    let sql = "INSERT INTO deliveries VALUES (NULL, ?, ?, ?, ?, ?, ?)";
    for Delivery { event: EventId { position, salt }, redelivery, attempts, due } in deliveries {
        db.execute(sql, (subscription, position.0, salt, redelivery, attempts, due.millis()))?;
    }
    Ok(())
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

fn log_attempt(
    db: &Database,
    subscription: i64,
    attempt: &DeliveryAttempt,
) -> rusqlite::Result<()> {
    let (event_type, run) = attempt.dead_letter.as_ref().map(|(kind, run)| (kind, run)).unzip();
    let sql = "INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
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
    );
    db.prepare_cached(sql)?.execute(values).map(drop)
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

pub(super) fn add_gap(Context { db, time, .. }: Context, key: i64, gap: &Gap) -> Result<()> {
    let sql = "INSERT INTO gaps SELECT key, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 FROM subscriptions WHERE key = ?1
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

pub(super) fn gaps(db: &Database, subscription: i64, limit: usize) -> Result<Vec<Gap>> {
    let sql = "SELECT reason, cursor, first_position, first_salt, last_position, last_salt, events
               FROM gaps WHERE subscription = ? ORDER BY last_position DESC LIMIT ?";
    let mut gaps: Vec<Gap> = db.all(sql, [subscription, sql_limit(limit)])?;
    let mut select = db.prepare_cached(
        "SELECT position, d.salt FROM subscriptions s JOIN tenants t ON t.key = feed
         JOIN deliveries d ON subscription = s.key WHERE s.key = ? AND position <= floor",
    )?;
    let mut stranded = None;
    for event in select.query_and_then([subscription], |row| decode(row))? {
        Gap::widen(&mut stranded, GapReason::Pruned, Position::START, event?);
    }
    gaps.extend(stranded);
    gaps.sort_by_key(|gap| gap.first);
    Ok(gaps)
}
