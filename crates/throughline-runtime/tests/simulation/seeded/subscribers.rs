//! Clients that subscribe to webhooks, and the behaviour of their endpoints.

use std::time::Duration;

use throughline_events::webhooks::{SaveExtras, Status};
use throughline_protocol::Position;
use throughline_store::{CommitError, Write};

use super::deliveries::SubscriberHistory;
use crate::host::Host;
use crate::network::Reply::{self, Hang, Reset};
use crate::webhooks::support::{PAID, TestSubscription, sleep_ms};

/// A subscriber's name, entity and type. With no entity, it has an OpenWOP webhook.
pub type SubscriberSpec = (&'static str, Option<&'static str>, &'static str);

pub const SUBSCRIBERS: [SubscriberSpec; 3] = [
    ("ann", Some("orders"), PAID),
    ("bob", Some("invoices"), PAID),
    ("cy", None, "node.completed"),
];

const OK: Reply = Reply::Status(200);
const REPLY_MIXES: [&[Reply]; 4] = [
    &[OK],
    &[OK, OK, OK, OK, Reply::Status(503), Reply::Status(429), Reset],
    &[OK, OK, OK, OK, Reply::Status(404), Reply::Status(410), Hang],
    &[Reply::Status(500)],
];

/// Changes how the endpoints behave, three times.
pub async fn vary_replies(host: &Host, pace: u64) {
    for _ in 0..3 {
        let (rng, replies) = (host.rng.clone(), host.rng.pick(&REPLY_MIXES));
        let slowest = rng.pick(&[1, 50, 1_500]);
        host.endpoints.behave(move |_| (rng.pick(replies), rng.below(slowest)));
        host.rng.sleep_up_to(3 * pace).await;
    }
}

/// Has the endpoints down for long enough that many events in a row use up their attempts.
pub async fn outage(host: &Host, pace: u64) {
    host.endpoints.answer(Reply::Status(500), 5);
    sleep_ms(4 * pace + 8_000).await;
}

/// A subscriber, which records in its history what the host acknowledged.
pub struct Subscriber<'a> {
    handle: TestSubscription<'a>,
    key: String,
    history: SubscriberHistory,
}

impl<'a> Subscriber<'a> {
    pub async fn run(host: &'a Host, spec: SubscriberSpec, pace: u64) -> Self {
        host.rng.sleep_up_to(pace / 2).await;
        let mut subscriber = Self::join(host, spec).await;
        for _ in 0..6 {
            host.rng.sleep_up_to(pace).await;
            subscriber.act(pace).await;
        }
        subscriber
    }

    /// Resumes the subscription if it is paused, and returns what is then known of it.
    pub async fn catch_up(&self) -> SubscriberHistory {
        let handle = self.handle;
        let status = handle.status().await;
        if status == Status::Paused {
            let _ = handle.resume().await;
        }
        let (attempts, gaps) = (handle.attempts().await, handle.gaps().await);
        let (has_ended, waiting) = (status.has_ended(), handle.waiting().await);
        let (listed, undelivered) = (handle.listed().await, handle.stored().await.row.undelivered);
        SubscriberHistory {
            attempts,
            gaps,
            listed,
            undelivered,
            has_ended,
            waiting,
            ..self.history.clone()
        }
    }

    async fn join(host: &'a Host, (owner, source, kind): SubscriberSpec) -> Self {
        let rng = &host.rng;
        let key = host.add_key(owner, None).await;
        let mut draft = host.draft(owner, source, kind).await;
        draft.config.ordered = rng.chance(30);
        draft.config.rate_limit = rng.pick(&[None, None, Some(3)]);
        while let Err(CommitError::Store(_)) =
            host.webhooks().save(&draft, SaveExtras::default()).await
        {
            rng.sleep_up_to(50).await;
        }
        let history = SubscriberHistory {
            owner,
            source,
            kind,
            is_ordered: draft.config.ordered,
            started_above: draft.cursor(),
            owed_above: head(host),
            ..SubscriberHistory::default()
        };
        Self { handle: TestSubscription { host, id: draft.row.id }, key, history }
    }

    async fn act(&mut self, pace: u64) {
        let (handle, host) = (self.handle, self.handle.host);
        let (rng, history) = (&host.rng, &mut self.history);
        let posts = || host.endpoints.trace.lock().len();
        match (handle.status().await, rng.below(20)) {
            (Status::Paused, 0..5) => {
                history.has_skipped = true;
                let _ = handle.resume_and_skip().await;
            }
            (Status::Paused, 5..16) => drop(handle.resume().await),
            (Status::Active, 0..4) if handle.pause().await.is_ok() => {
                let (since, from) = (host.now(), posts());
                rng.sleep_up_to(2 * pace).await;
                history.pauses.push((since, from..posts()));
            }
            (Status::Active, 4..6) if !history.is_ordered => {
                history.recoveries += 1;
                let _ = handle.recover().await;
            }
            (Status::Active, 6..9) if !history.is_ordered => {
                let sent = host.endpoints.events(history.owner);
                if !sent.is_empty() {
                    let event = rng.pick(&sent);
                    history.redeliveries.push((event, handle.redeliver(event).await.is_ok()));
                }
            }
            (Status::Active | Status::Paused, 9 | 16) if rng.chance(30) => {
                history.owed_through = Some(head(host));
                if handle.cancel().await.is_ok() {
                    history.pauses.push((host.now(), posts()..usize::MAX));
                }
            }
            (_, 10..13) => self.replace_key(None).await,
            (_, 13..20) if rng.chance(50) => self.go_without_a_key(pace).await,
            _ => {}
        }
    }

    async fn replace_key(&mut self, lifetime: Option<Duration>) {
        let host = self.handle.host;
        let new =
            host.add_key(self.history.owner, lifetime.map(|lifetime| host.now() + lifetime)).await;
        host.write(Write::RevokeKey { id: std::mem::replace(&mut self.key, new) }).await;
    }

    /// The key is revoked or runs out, and another comes later.
    async fn go_without_a_key(&mut self, pace: u64) {
        let host = self.handle.host;
        match host.rng.pick(&[None, Some(300)]) {
            None => drop(host.write(Write::RevokeKey { id: self.key.clone() }).await),
            Some(millis) => {
                self.replace_key(Some(Duration::from_millis(millis))).await;
                sleep_ms(millis).await;
            }
        }
        let (since, from) = (host.now(), host.endpoints.trace.lock().len());
        host.rng.sleep_up_to(pace).await;
        self.history.lockouts.push((since, from..host.endpoints.trace.lock().len()));
        self.key = host.add_key(self.history.owner, None).await;
    }
}

fn head(host: &Host) -> Position {
    host.db.journal().last().map_or(Position::START, |entry| entry.position)
}
