//! The people who subscribe to webhooks, and their endpoints.

use std::time::Duration;

use throughline_events::webhooks::{SaveExtras, Status};
use throughline_protocol::Position;
use throughline_store::{CommitError, Write};

use super::deliveries::Story;
use crate::host::Host;
use crate::lanes::hooks::{Hook, PAID, pass};
use crate::network::Answer::{self, Reset, Silence};

/// A subscriber's name, entity and type. With no entity, it has an OpenWOP webhook.
pub type Interest = (&'static str, Option<&'static str>, &'static str);

pub const INTERESTS: [Interest; 3] = [
    ("ann", Some("orders"), PAID),
    ("bob", Some("invoices"), PAID),
    ("cy", None, "node.completed"),
];

const OK: Answer = Answer::Status(200);
const MOODS: [&[Answer]; 4] = [
    &[OK],
    &[OK, OK, OK, Answer::Status(503), Reset],
    &[OK, OK, OK, OK, Answer::Status(404), Silence],
    &[Answer::Status(500)],
];

/// Changes how the endpoints behave, three times.
pub async fn weather(host: &Host, pace: u64) {
    for _ in 0..3 {
        let (dice, mood) = (host.dice.clone(), host.dice.pick(&MOODS));
        let slowest = dice.pick(&[1, 50, 1_500]);
        host.endpoints.behave(move |_| (dice.pick(mood), dice.below(slowest)));
        host.dice.dawdle(3 * pace).await;
    }
}

/// Has the endpoints down for long enough that many events in a row use up their attempts.
pub async fn outage(host: &Host, pace: u64) {
    host.endpoints.answer(Answer::Status(500), 5);
    pass(4 * pace + 8_000).await;
}

/// One subscriber, who notes in the story what it was promised.
pub struct Subscriber<'a> {
    hook: Hook<'a>,
    key: String,
    story: Story,
}

impl<'a> Subscriber<'a> {
    pub async fn live(host: &'a Host, interest: Interest, pace: u64) -> Self {
        host.dice.dawdle(pace / 2).await;
        let mut subscriber = Self::join(host, interest).await;
        for _ in 0..6 {
            host.dice.dawdle(pace).await;
            subscriber.act(pace).await;
        }
        subscriber
    }

    /// Resumes the subscription if it is paused, and returns what is then known of it.
    pub async fn catch_up(&self) -> Story {
        let hook = self.hook;
        let status = hook.status().await;
        if status == Status::Paused {
            let _ = hook.resume().await;
        }
        let (attempts, gaps) = (hook.attempts().await, hook.gaps().await);
        let (has_ended, waiting) = (status.has_ended(), hook.waiting().await);
        Story { attempts, gaps, has_ended, waiting, ..self.story.clone() }
    }

    async fn join(host: &'a Host, (owner, source, kind): Interest) -> Self {
        let dice = &host.dice;
        let key = host.add_key(owner, None).await;
        let mut draft = host.draft(owner, source, kind).await;
        draft.terms.ordered = dice.chance(30);
        draft.terms.rate_limit = dice.pick(&[None, None, Some(3)]);
        while let Err(CommitError::Store(_)) =
            host.webhooks().save(&draft, SaveExtras::default()).await
        {
            dice.dawdle(50).await;
        }
        let story = Story {
            owner,
            source,
            kind,
            is_ordered: draft.terms.ordered,
            started_above: draft.cursor(),
            owed_above: head(host),
            ..Story::default()
        };
        Self { hook: Hook { host, id: draft.row.id }, key, story }
    }

    async fn act(&mut self, pace: u64) {
        let (hook, host) = (self.hook, self.hook.host);
        let (dice, story) = (&host.dice, &mut self.story);
        let posts = || host.endpoints.trace.lock().len();
        match (hook.status().await, dice.below(20)) {
            (Status::Paused, 0..5) => {
                story.has_skipped = true;
                let _ = hook.resume_and_skip().await;
            }
            (Status::Paused, 5..16) => drop(hook.resume().await),
            (Status::Active, 0..4) if hook.pause().await.is_ok() => {
                let (since, from) = (host.now(), posts());
                dice.dawdle(2 * pace).await;
                story.silences.push((since, from..posts()));
            }
            (Status::Active, 4..9) if !story.is_ordered => {
                let sent = host.endpoints.events(story.owner);
                if !sent.is_empty() {
                    let event = dice.pick(&sent);
                    story.redeliveries.push((event, hook.redeliver(event).await.is_ok()));
                }
            }
            (Status::Active, 9) if dice.chance(30) && hook.cancel().await.is_ok() => {
                story.silences.push((host.now(), posts()..usize::MAX));
            }
            (_, 10..13) => self.replace_key(None).await,
            (_, 13..20) if dice.chance(50) => self.go_without_a_key(pace).await,
            _ => {}
        }
    }

    async fn replace_key(&mut self, life: Option<Duration>) {
        let host = self.hook.host;
        let new = host.add_key(self.story.owner, life.map(|life| host.now() + life)).await;
        host.write(Write::RevokeKey { id: std::mem::replace(&mut self.key, new) }).await;
    }

    /// The key is revoked or runs out, and another comes later.
    async fn go_without_a_key(&mut self, pace: u64) {
        let host = self.hook.host;
        match host.dice.pick(&[None, Some(300)]) {
            None => drop(host.write(Write::RevokeKey { id: self.key.clone() }).await),
            Some(millis) => {
                self.replace_key(Some(Duration::from_millis(millis))).await;
                pass(millis).await;
            }
        }
        let (since, from) = (host.now(), host.endpoints.trace.lock().len());
        host.dice.dawdle(pace).await;
        self.story.lockouts.push((since, from..host.endpoints.trace.lock().len()));
        self.key = host.add_key(self.story.owner, None).await;
    }
}

fn head(host: &Host) -> Position {
    host.disk.journal().last().map_or(Position::START, |entry| entry.position)
}
