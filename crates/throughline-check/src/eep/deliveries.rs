//! Redelivery, and the delivery log.

use std::sync::Arc;

use data_encoding::BASE64;
use serde_json::{Value, json};

use super::Publisher;
use super::history::query;
use crate::exchange::Exchange;
use crate::finding::{Finding, Outcome, Verdict};
use crate::receiver::Delivery;
use crate::session::{Request, WAIT_TIMEOUT};
use crate::unique;

pub async fn redelivery(publisher: &Publisher<'_>) -> Verdict {
    let (session, subscription) = (publisher.session, publisher.subscription().await?);
    let (webhook, attempts) = subscription.first_attempts(session).await?;
    // An event that was taken has no retry to be mistaken for its redelivery.
    let original = attempts.iter().find(|attempt| attempt.status.is_success());
    let original = original.ok_or_else(|| Finding::blocked("no test event was delivered"))?;
    let (id, unknown) = (&original.json["id"], format!("evt_{}", unique()));

    let (path, earlier) = (format!("{}/redeliver", subscription.path), webhook.inbox.deliveries());
    let reply = session.send(Request::post(path, json!({"event_ids": [id, unknown]}))).await?;
    if matches!(reply.status, 404 | 405 | 501) {
        return Err(reply.finding(Outcome::Observed, "a publisher should offer redelivery"));
    }
    let reply = reply.expect_status(202, "a redelivery")?;
    if !reply.list("redelivered")?.contains(id) {
        let since = [("since", id.as_str().unwrap_or_default()), ("limit", "1")];
        let is_retained = session.send(query(&since)).await?.status == 200;
        reply.require(!is_retained, "an event that is still in history must be redelivered")?;
        return Err(reply.finding(Outcome::Blocked, "the publisher retains no test events"));
    }
    let is_accounted =
        reply.json["redelivered"] == json!([id]) && reply.json["unavailable"] == json!([unknown]);
    reply.require(is_accounted, "each id must be listed as `redelivered` or as `unavailable`")?;

    let find = |all: &[Arc<Delivery>]| {
        let mut later = all.iter().skip(earlier.len()).filter(|d| subscription.is_for_a_test(d));
        later.find(|sent| sent.json["id"] == *id || !subscription.made(&sent.json["id"])).cloned()
    };
    let again = webhook.inbox.until(session, "the redelivery", find).await?;
    again.require(again.json["id"] == *id, &format!("a redelivery must keep the id {id}"))?;
    let is_same = |name: &&str| again.json[*name] == original.json[*name];
    let rule = "a redelivery must keep the event's `source`, `time` and `data`";
    again.require(["source", "time", "data"].iter().all(is_same), rule)?;

    let signed = format!("{}.{}.", again.header("webhook-id"), again.header("webhook-timestamp"));
    let token = format!("v1,{}", BASE64.encode(again.mac(&webhook.secret, &signed).as_ref()));
    let verifies = again.header("webhook-signature").split(' ').any(|given| given == token);
    again
        .require(verifies, "a redelivery's signature must verify with the subscription's secret")?;
    Ok("a redelivered event keeps its id and is signed")
}

pub async fn log(publisher: &Publisher<'_>) -> Verdict {
    let (session, subscription) = (publisher.session, publisher.subscription().await?);
    let (_, attempts) = subscription.first_attempts(session).await?;
    let entry = |log: &Exchange, attempt: &Delivery| -> Option<Value> {
        let mut entries = log.json["attempts"].as_array()?.iter();
        entries.find(|e| e["event_id"] == attempt.json["id"] && e["attempt"] == 1).cloned()
    };
    let is_complete = |log: &Exchange| attempts.iter().all(|sent| entry(log, sent).is_some());
    let read = Request::get(format!("{}/delivery-log", subscription.path));
    let log = session.until("each attempt to be logged", WAIT_TIMEOUT, read, is_complete).await?;

    for attempt in &attempts {
        let (entry, status) = (entry(&log, attempt).unwrap_or_default(), attempt.status);
        let is_true = entry["status_code"] == status.as_u16()
            && match entry["final_status"].as_str() {
                Some("delivered") => status.is_success(),
                Some("failed" | "undeliverable") => !status.is_success(),
                _ => false,
            };
        let id = &attempt.json["id"];
        log.require(is_true, &format!("the log must show that {id} first got {status}"))?;
        let time = entry["timestamp"].as_str().unwrap_or_default().parse::<jiff::Timestamp>();
        let is_timed = time.is_ok() && entry["response_time_ms"].is_number();
        log.require(is_timed, "an attempt must have its `timestamp` and `response_time_ms`")?;
    }
    Ok("the log has each first attempt with its true status, a 500 too")
}
