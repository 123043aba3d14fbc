//! One history: a storm, then calm until all work is done, and then the audit.
//!
//! Each seed leaves out some of the faults and some of the users, since a mix of everything would
//! drown the histories that need one thing to happen many times.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use throughline_events::retention::Retention;
use throughline_platform::world::Random;
use tokio::time::timeout;

use super::deliveries::Deliveries;
use super::readers::Readers;
use super::runs::Runs;
use super::subscribers::{INTERESTS, Subscriber, outage, weather};
use super::witness::Auditor;
use super::{blows, clients, publisher, workflows};
use crate::dice::Dice;
use crate::host::{Host, Setup};
use crate::lanes::hooks::pass;
use crate::network::Answer::{self, Reset, Silence, Status};

const OK: Answer = Status(200);
const ANSWERS: [&[Answer]; 3] = [
    &[OK],
    &[OK, OK, OK, OK, OK, Status(503), Reset],
    &[OK, OK, OK, OK, Status(503), Status(404), Reset, Silence],
];

/// How many seconds the nodes get to finish their work once nothing fails any more.
const SECONDS_TO_REST: usize = 90;

pub fn setup(seed: u64, is_traced: bool) -> Setup {
    let (dice, day) = (Dice(Random::seeded(!seed)), Duration::from_hours(24));
    let has_triggers = dice.chance(25);
    // A trigger keeps so close to the feed's end that only a very short retention overtakes it.
    let events = Duration::from_millis(if has_triggers { 800 } else { 6_000 });
    let retention = Retention { events, attempts: day, runs: day };
    Setup {
        peers: dice.pick(&[0, 0, 1, 1, 2]),
        has_runtime: true,
        has_fixtures: false,
        has_triggers,
        schedule: Some(vec![1, 3]),
        retention: dice.chance(30).then_some(retention),
        // In the smallest, each pool gives one permit at a time. In the next, a few.
        memory: dice.pick(&[None, None, None, Some(1024), Some(640 << 10)]),
        is_traced,
    }
}

pub async fn live(host: &Host) {
    let Host { dice, disk, chronicle, .. } = host;
    let _ = disk.witness.set(Arc::new(Auditor::new(chronicle)));
    let menu = dice.pick(workflows::MENUS);
    let jobs = Vec::from_iter((0..2 + dice.below(3)).map(|_| dice.pick(menu)));
    let has_outage = dice.chance(7);
    let interests = Vec::from_iter(INTERESTS.into_iter().filter(|_| has_outage || dice.chance(45)));
    let is_busy = has_outage || host.setup.lock().has_triggers;
    let batches = if is_busy { 16 } else { dice.pick(&[2, 6, 12]) };
    workflows::register(host, &jobs).await;

    // The milliseconds that people and faults let pass between their acts.
    let pace = dice.pick(&[1_000, 2_500, 5_000]);
    let (fault_rate, hint_loss) = (dice.pick(&[0, 3, 10, 25]), dice.pick(&[0, 0, 50, 100]));
    chronicle.note(|| format!("{fault_rate}% of operations fail, {hint_loss}% of hints are lost"));
    disk.fault_rate.store(fault_rate, Relaxed);
    disk.hint_loss.store(hint_loss, Relaxed);
    *host.network.answers.lock() = dice.pick(&ANSWERS);

    let readers = Readers::default();
    let storm = async {
        let client = |(job, number)| clients::client(host, job, number, pace);
        let subscriber = |interest| Subscriber::live(host, interest, pace);
        tokio::join!(
            biased;
            join_all(jobs.into_iter().zip(0..).map(client)),
            join_all(interests.into_iter().map(subscriber)),
            publisher::publish(host, batches, pace),
            async { if has_outage { outage(host, pace).await } else { weather(host, pace).await } },
            blows::rain(host, pace),
        )
    };
    let story = async {
        let limit = Duration::from_secs(600);
        let (promises, subscribers, ..) = timeout(limit, storm).await.expect("a run is stuck");

        // Hints are still lost, since nothing may depend on them.
        chronicle.note(|| "the storm is over");
        disk.fault_rate.store(0, Relaxed);
        host.endpoints.answer(OK, 0);
        let come_to_rest = async || {
            for _ in 0..SECONDS_TO_REST {
                if Runs::observe(host).await.are_at_rest()
                    && readers.have_caught_up(host).await
                    && Deliveries::observe(host, &subscribers).await.are_at_rest()
                {
                    break;
                }
                pass(1_000).await;
            }
        };
        come_to_rest().await;
        // Longer than any wait between tries, so that a write which is still owed is made.
        pass(2_500).await;
        come_to_rest().await;

        Runs::observe(host).await.check(host, &promises).await;
        let deliveries = Deliveries::observe(host, &subscribers).await;
        deliveries.check();
        deliveries.count_sights(chronicle);
        assert!(readers.have_caught_up(host).await, "a reader never gets the end of the feed");
    };
    tokio::select! {
        biased;
        () = story => {}
        never = readers.read(host, pace) => match never {},
    }
}
