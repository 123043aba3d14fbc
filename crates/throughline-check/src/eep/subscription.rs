//! The check's own subscription, and its test events.

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Publisher;
use crate::exchange::Exchange;
use crate::finding::{Finding, Outcome, ProbeResult};
use crate::receiver::{Delivery, Inbox};
use crate::session::{Caller, Request, Session};

const TEST_EVENT: &str = "com.eep.subscription.test";

/// The shortest lease that EEP allows, so that an interrupted check leaves nothing for long.
const LEASE_SECONDS: u64 = 300;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub struct Subscription {
    id: String,
    pub path: String,
    /// The entity, as the publisher spells it.
    pub source: String,
    /// Ids in the order of emission: one to start after, and two pages of two.
    pub events: [String; 5],
    /// The webhook, or why the subscription is not one.
    webhook: ProbeResult<Webhook>,
}

pub struct Webhook {
    /// It refuses its first delivery, so that the log has a failure to show.
    pub inbox: Inbox,
    pub secret: String,
}

impl Subscription {
    pub async fn with_events(publisher: &Publisher<'_>) -> ProbeResult<Self> {
        let Publisher { session, entity, .. } = *publisher;
        let (reply, webhook) = match as_webhook(publisher).await {
            Ok((reply, webhook)) => (reply, Ok(webhook)),
            // History can be judged with no receiver.
            Err(finding) => (as_stream(session, entity).await?, Err(finding)),
        };
        let (id, path) = (reply.string("subscription_id")?.to_owned(), path_of(&reply)?);
        let source = reply.json["source_did"].as_str().unwrap_or(entity).to_owned();
        let mut events: [String; 5] = Default::default();
        for event in &mut events {
            let sent = session.send(Request::post(format!("{path}/test"), json!({}))).await?;
            *event = sent.expect_status(202, "a test event")?.string("event_id")?.to_owned();
        }
        Ok(Self { id, path, source, events, webhook })
    }

    pub fn made(&self, id: &Value) -> bool {
        self.events.iter().any(|made| id == made)
    }

    pub fn is_for_a_test(&self, delivery: &Delivery) -> bool {
        delivery.json["type"] == TEST_EVENT && delivery.json["data"]["subscription_id"] == self.id
    }

    /// Waits for the first attempt at each event.
    pub async fn first_attempts(
        &self,
        session: &Session,
    ) -> ProbeResult<(&Webhook, Vec<Arc<Delivery>>)> {
        let webhook = self.webhook.as_ref().map_err(Finding::clone)?;
        let find = |all: &[Arc<Delivery>]| {
            let first = |id: &String| all.iter().find(|sent| sent.json["id"] == *id).cloned();
            self.events.iter().map(first).collect::<Option<Vec<_>>>()
        };
        Ok((webhook, webhook.inbox.until(session, "the test events to arrive", find).await?))
    }
}

/// Makes a subscription, which is deleted after the probes.
pub async fn subscribe(
    session: &Session,
    caller: Caller,
    entity: &str,
    url: Option<&str>,
) -> ProbeResult<Exchange> {
    let mut terms = json!({
        "source_did": entity,
        "event_types": [TEST_EVENT],
        "delivery_method": if url.is_some() { "webhook" } else { "sse" },
        "lease_seconds": LEASE_SECONDS,
    });
    if let Some(url) = url {
        terms["delivery_url"] = url.into();
    }
    let reply = session.send(Request::post("/eep/subscribe", terms).by(caller)).await?;
    if reply.is_success() {
        session.defer_cleanup(Request::delete(path_of(&reply)?).by(caller));
    }
    Ok(reply)
}

fn path_of(subscribed: &Exchange) -> ProbeResult<String> {
    let id = utf8_percent_encode(subscribed.string("subscription_id")?, RESERVED);
    Ok(format!("/eep/subscriptions/{id}"))
}

async fn as_webhook(publisher: &Publisher<'_>) -> ProbeResult<(Exchange, Webhook)> {
    let Publisher { session, entity, receiver, .. } = *publisher;
    let inbox = receiver.inbox(1)?;
    let reply = subscribe(session, Caller::Main, entity, Some(&inbox.url)).await?;
    let unreached = |reply: &Exchange| {
        let detail = "the publisher will not or cannot send to the receiver (--receiver-url)";
        reply.finding(Outcome::Blocked, detail)
    };
    if matches!(reply.status, 400 | 422) {
        return Err(unreached(&reply));
    }
    if !reply.is_success() {
        return Err(reply.unexpected("a subscribe", "201"));
    }
    let is_settled = |reply: &Exchange| reply.json["status"] != "pending_verification";
    let mut settled = reply.clone();
    if !is_settled(&reply) {
        // The challenge itself may take 10 s.
        let (read, limit) = (Request::get(path_of(&reply)?), std::time::Duration::from_secs(15));
        settled = session.until("the challenge to end", limit, read, is_settled).await?;
    }
    if settled.json["status"] != "active" {
        return Err(unreached(&settled));
    }
    let secret = reply.string("delivery_secret")?.to_owned();
    Ok((reply, Webhook { inbox, secret }))
}

async fn as_stream(session: &Session, entity: &str) -> ProbeResult<Exchange> {
    let reply = subscribe(session, Caller::Main, entity, None).await?;
    match reply.status {
        200..300 => Ok(reply),
        400 | 402..=404 | 422 if reply.as_blocked().is_none() => {
            let detail = format!("cannot subscribe to `{entity}`; name an entity with --entity");
            Err(reply.finding(Outcome::Blocked, detail))
        }
        _ => Err(reply.unexpected("a subscribe", "201")),
    }
}
