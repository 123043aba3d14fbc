//! Encodes the writes of a subscription's progress, pending deliveries, attempts and gaps.

use std::ops::RangeInclusive;

use serde_json::{Value, json};
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};

use super::changes::{bytea, entries};
use super::database::args;
use super::statement::{Context, Statement};
use super::texts::Texts;
use crate::{Abandoned, Conflict, Delivery, DeliveryAttempt, DeliveryWrite, Gap, Missed, Outcomes};

pub(super) fn encode_write(context: Context, write: &DeliveryWrite, texts: &mut Texts) -> Value {
    let DeliveryWrite { id, state, settled, waiting, outcomes, notices, .. } = write;
    let mut encoded = encode_outcomes(context, *id, outcomes);
    encoded["kind"] = "deliveries".into();
    encoded["settled"] = settled.as_slice().into();
    encoded["waiting"] = encode_deliveries(waiting);
    encoded["entries"] = entries(notices, texts);
    encoded["lane"] = json!({
        "subscription": id.key, "version": state.version, "cursor": state.cursor, "failures": state.failures,
        "resumes": state.resumes, "unanswered": state.in_flight_list(), "delivered_to": state.delivered_to,
        "failing_since": state.failing_since.map(Timestamp::millis), "held_until": state.held_until.map(Timestamp::millis),
    });
    encoded
}

pub(super) fn encode_outcomes(context: Context, id: SubscriptionId, outcomes: &Outcomes) -> Value {
    let attempt = |attempt: &DeliveryAttempt| {
        let DeliveryAttempt { event, time, response, dead_letter, .. } = attempt;
        let mut encoded = json!({
            "tenant": context.tenant.0, "subscription": id.key, "position": event.position, "salt": event.salt,
            "number": attempt.number, "redelivery": attempt.redelivery, "time": time.millis(), "millis": attempt.millis,
            "verdict": attempt.outcome, "status_code": response.ok(), "error_class": response.err(),
        });
        if let Some((event_type, run)) = dead_letter {
            encoded["event_type"] = event_type.as_str().into();
            encoded["run"] = (*run).into();
        }
        if let Some(body) = &attempt.response_body {
            encoded["response_body"] = bytea(body).into();
        }
        encoded
    };
    json!({
        "kind": "outcomes", "key": id.key, "salt": id.salt,
        "attempts": outcomes.attempts.iter().map(attempt).collect::<Value>(),
        "missed": outcomes.missed.iter().map(encode_missed).collect::<Value>(),
        "gaps": outcomes.gaps.iter().map(|gap| encode_gap(id, gap)).collect::<Value>(),
    })
}

pub(super) fn encode_gap(id: SubscriptionId, gap: &Gap) -> Value {
    let Gap { reason, cursor, first, last, events } = gap;
    json!({
        "subscription": id.key, "reason": reason, "cursor": cursor, "events": events,
        "first_position": first.position, "first_salt": first.salt, "last_position": last.position, "last_salt": last.salt,
    })
}

fn encode_missed(Missed { reason, cursor, events }: &Missed) -> Value {
    let encode =
        |id: &EventId| json!({"position": id.position, "salt": id.salt, "id": id.to_string()});
    json!({"reason": reason, "cursor": cursor, "events": events.iter().map(encode).collect::<Value>()})
}

fn encode_deliveries(waiting: &[Delivery]) -> Value {
    let encode = |&Delivery { event, redelivery, attempts, due }| {
        json!({
            "position": event.position, "salt": event.salt, "redelivery": redelivery,
            "attempts": attempts, "due": due.millis(),
        })
    };
    waiting.iter().map(encode).collect()
}

pub(super) fn abandon(context: Context, id: SubscriptionId, abandoned: &Abandoned) -> Statement {
    let sql =
        "SELECT abandon(s, $3, $4, $5::jsonb) FROM subscriptions s WHERE tenant = $1 AND key = $2";
    let (through, missed) = (abandoned.through.0, encode_missed(&abandoned.missed));
    Statement::new(sql, args![context.tenant, id.key, context.time, through, missed])
}

pub(super) fn enqueue(context: Context, id: SubscriptionId, deliveries: &[Delivery]) -> Statement {
    let sql = "SELECT add_deliveries(s, ARRAY(SELECT d FROM jsonb_populate_recordset(NULL::deliveries, $4::jsonb) d)),
                      nudge_lane($1, $5, s)
               FROM subscriptions s WHERE tenant = $1 AND key = $2 AND salt = $3 AND ended_at IS NULL";
    let deliveries = encode_deliveries(deliveries);
    Statement::new(sql, args![context.tenant, id.key, id.salt, deliveries, context.node])
        .or_conflict(Conflict::Stale)
}

pub(super) fn recover(
    Context { tenant, time, node }: Context,
    id: SubscriptionId,
    range: &RangeInclusive<Position>,
) -> Statement {
    let sql = "SELECT recover(s, $4, $5, $6), nudge_lane($1, $7, s) FROM subscriptions s
               WHERE tenant = $1 AND key = $2 AND salt = $3 AND ended_at IS NULL";
    Statement::new(sql, args![tenant, id.key, id.salt, time, range.start().0, range.end().0, node])
        .or_conflict(Conflict::Stale)
}
