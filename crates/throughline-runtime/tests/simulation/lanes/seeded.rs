//! Whole histories of a publisher and its subscribers, each decided by a seed.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use throughline_feed::webhooks::{Along, Status};
use throughline_protocol::{Position, RunId, RunStatus};
use throughline_store::*;

use super::history::{History, Story};
use super::station::{DAY, Hook, PAID, Station, VIEWED, pass};
use crate::network::Answer::{self, Reset, Silence};
use crate::seeded::{chosen_seeds, for_each_seed};

/// Each subscriber's name, entity and type. The last has an OpenWOP webhook.
const INTERESTS: [(&str, Option<&str>, &str); 3] = [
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

/// A run's whole life in one entry, so that cursors come to lie inside entries.
async fn run(station: &Station, key: i64) -> Write {
    let kinds = ["node.completed", "node.started", "node.completed", "run.completed"];
    let lines = kinds.map(|kind| Line { private: false, kind, subject: "", payload: "{}" });
    let status = RunStatus::Completed;
    Write::Run(RunWrite {
        id: RunId { tenant: station.tenant.name.clone(), key, salt: station.dice.0.salt() },
        workflow: station.disk.store.ensure_entity(&station.tenant, "flow").await.unwrap(),
        expected: Expected::New { revision: 1, scope: None },
        progress: Progress { status, next_sequence: 4, wake_at: None, calling: false },
        lines: lines.into_iter().collect(),
        elsewhere: Default::default(),
        firing: None,
        queueing: None,
        tags: Vec::new(),
    })
}

async fn publisher(station: &Station) {
    let dice = &station.dice;
    for key in 0..24 {
        dice.dawdle(dice.pick(&[0, 300, 6_000])).await;
        let write = match dice.pick(&[Some("orders"), Some("orders"), Some("invoices"), None]) {
            Some(source) => {
                let kinds = (0..=dice.below(3)).map(|_| dice.pick(&[PAID, PAID, VIEWED]));
                station.publication(source, &kinds.collect::<Vec<_>>())
            }
            None => run(station, key).await,
        };
        // The journal shows what was committed, and all of that is owed, acknowledged or not.
        let _ = station.world().commit(&station.tenant, write, None).await;
    }
}

async fn weather(station: &Station) {
    for _ in 0..3 {
        let (dice, mood) = (station.dice.clone(), station.dice.pick(&MOODS));
        let slowest = dice.pick(&[1, 50, 1_500]);
        station.endpoints.behave(move |_| (dice.pick(mood), dice.below(slowest)));
        station.dice.dawdle(20_000).await;
    }
}

/// One subscriber, who notes in the story what it was promised.
struct Subscriber<'a> {
    hook: Hook<'a>,
    key: String,
    story: Story,
}

impl<'a> Subscriber<'a> {
    async fn join(
        station: &'a Station,
        interest: (&'static str, Option<&'static str>, &'static str),
    ) -> Self {
        let ((owner, source, kind), dice) = (interest, &station.dice);
        dice.dawdle(2_000).await;
        let key = station.add_key(owner, None).await;
        let mut draft = station.draft(owner, source, kind).await;
        draft.terms.ordered = dice.chance(30);
        draft.terms.rate_limit = dice.pick(&[None, None, Some(3)]);
        while let Err(CommitError::Store(_)) =
            station.webhooks().save(&draft, Along::default()).await
        {
            dice.dawdle(50).await;
        }
        let story = Story {
            owner,
            source,
            kind,
            is_ordered: draft.terms.ordered,
            started_above: draft.cursor(),
            owed_above: head(station),
            ..Story::default()
        };
        Self { hook: Hook { station, id: draft.row.id }, key, story }
    }

    async fn act(&mut self) {
        let (hook, station) = (self.hook, self.hook.station);
        let (dice, story) = (&station.dice, &mut self.story);
        let posts = || station.endpoints.trace.lock().len();
        dice.dawdle(8_000).await;
        match (hook.status().await, dice.below(20)) {
            (Status::Paused, 0..5) => {
                story.has_skipped = true;
                let _ = hook.resume_and_skip().await;
            }
            (Status::Paused, 5..16) => drop(hook.resume().await),
            (Status::Active, 0..4) if hook.pause().await.is_ok() => {
                let from = posts();
                dice.dawdle(15_000).await;
                story.silences.push(from..posts());
            }
            (Status::Active, 4..9) if !story.is_ordered => {
                let sent = station.endpoints.events(story.owner);
                if !sent.is_empty() {
                    let event = dice.pick(&sent);
                    story.redeliveries.push((event, hook.redeliver(event).await.is_ok()));
                }
            }
            (Status::Active, 9) if dice.chance(30) && hook.cancel().await.is_ok() => {
                story.silences.push(posts()..usize::MAX);
            }
            (_, 10..13) => self.replace_key(None).await,
            (_, 13..20) if dice.chance(50) => self.go_without_a_key().await,
            _ => {}
        }
    }

    async fn replace_key(&mut self, life: Option<Duration>) {
        let station = self.hook.station;
        let new = station.add_key(self.story.owner, life.map(|life| station.now() + life)).await;
        station.write(Write::RevokeKey { id: std::mem::replace(&mut self.key, new) }).await;
    }

    /// The key is revoked or runs out, and another comes later.
    async fn go_without_a_key(&mut self) {
        let station = self.hook.station;
        match station.dice.pick(&[None, Some(300)]) {
            None => drop(station.write(Write::RevokeKey { id: self.key.clone() }).await),
            Some(millis) => {
                self.replace_key(Some(Duration::from_millis(millis))).await;
                pass(millis).await;
            }
        }
        let (since, from) = (station.now(), station.endpoints.trace.lock().len());
        station.dice.dawdle(5_000).await;
        self.story.lockouts.push((since, from..station.endpoints.trace.lock().len()));
        self.key = station.add_key(self.story.owner, None).await;
    }
}

fn head(station: &Station) -> Position {
    station.disk.journal().last().map_or(Position::START, |entry| entry.position)
}

fn simulate(seed: u64) -> History {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap().block_on(async {
        let station = &Station::new(seed, &[1, 3]).await;
        let (dice, is_pruned) = (&station.dice, station.dice.chance(40));
        station.retain_events_for(if is_pruned { Duration::from_secs(12) } else { DAY });
        station.disk.fault_rate.store(dice.pick(&[0, 3, 10, 25]), Relaxed);

        let crashes = dice.pick(&[0, 0, 1, 4]);
        let outages = async {
            for _ in 0..crashes {
                dice.dawdle(12_000).await;
                station.crash().await;
                dice.dawdle(dice.pick(&[0, 100, 5_000])).await;
                station.restart();
            }
        };
        let subscribers = join_all(INTERESTS.map(async |interest| {
            let mut subscriber = Subscriber::join(station, interest).await;
            for _ in 0..6 {
                subscriber.act().await;
            }
            subscriber
        }));
        let (subscribers, ..) =
            tokio::join!(biased; subscribers, publisher(station), weather(station), outages);

        // What is in flight ends, and may still pause a subscription. Then all of them catch up.
        station.disk.fault_rate.store(0, Relaxed);
        station.endpoints.answer(OK, 0);
        pass(13_000).await;
        for Subscriber { hook, .. } in &subscribers {
            if hook.status().await == Status::Paused {
                hook.resume().await.unwrap();
            }
        }
        pass(20_000).await;

        let mut stories = Vec::new();
        for Subscriber { hook, story, .. } in subscribers {
            let (attempts, gaps) = (hook.attempts().await, hook.gaps().await);
            let (has_ended, waiting) = (hook.status().await.has_ended(), hook.waiting().await);
            stories.push(Story { attempts, gaps, has_ended, waiting, ..story });
        }
        let (log, posts) = (station.disk.journal().clone(), station.endpoints.trace.lock().clone());
        History { has_crashed: crashes > 0, is_pruned, log, posts, stories }
    })
}

#[test]
fn no_event_is_lost_in_silence_through_faults_pauses_retention_and_crashes() {
    let mut seen = BTreeSet::new();
    for_each_seed(chosen_seeds().unwrap_or(0..200), |seed| {
        let history = simulate(seed);
        history.check();
        seen.extend(history.highlights());
    });
    if chosen_seeds().is_none() {
        let hard = [
            "undeliverable",
            "timeout",
            "redelivery",
            "skipped",
            "pruned",
            "delivery_failures",
            "no_live_key",
            "cancelled",
            "repeated",
        ];
        assert!(hard.iter().all(|word| seen.contains(*word)), "too tame: {seen:?}");
    }
}

#[test]
fn a_seed_replays_byte_for_byte_and_no_two_seeds_agree() {
    let mut distinct = BTreeSet::new();
    for_each_seed(chosen_seeds().unwrap_or(0..12), |seed| {
        let [first, second] = [seed; 2].map(|seed| format!("{:?}", simulate(seed)));
        assert!(first == second, "the replay differs");
        assert!(distinct.insert(first), "another seed gave the same history");
    });
}
