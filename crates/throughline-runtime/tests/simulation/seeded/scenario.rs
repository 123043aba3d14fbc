//! One history: a workload under faults, then no faults until all work is done, then the checks.
//!
//! Each seed leaves out some of the faults and some of the users, since a mix of everything would
//! crowd out the histories that need one thing to happen many times.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use throughline_events::retention::Retention;
use throughline_platform::world::Random;
use tokio::time::timeout;

use super::deliveries::Deliveries;
use super::invariants::InvariantChecker;
use super::readers::Readers;
use super::runs::Runs;
use super::subscribers::{SUBSCRIBERS, Subscriber, outage, vary_replies};
use super::{clients, nemesis, publisher, workflows};
use crate::host::{Host, Setup};
use crate::network::Reply::{self, Hang, Reset, Status};
use crate::rng::Rng;
use crate::webhooks::support::sleep_ms;

const OK: Reply = Status(200);
const REPLY_MIXES: [&[Reply]; 3] = [
    &[OK],
    &[OK, OK, OK, OK, OK, Status(503), Reset],
    &[OK, OK, OK, OK, Status(503), Status(404), Reset, Hang],
];

/// How many seconds the nodes get to finish their work once nothing fails any more.
const SECONDS_TO_FINISH: usize = 90;

pub fn setup(seed: u64, is_traced: bool) -> Setup {
    let (rng, day) = (Rng(Random::seeded(!seed)), Duration::from_hours(24));
    let has_triggers = rng.chance(25);
    // A trigger keeps so close to the feed's end that only a very short retention overtakes it.
    let events = Duration::from_millis(if has_triggers { 800 } else { 6_000 });
    let retention = Retention { events, attempts: day, runs: day };
    Setup {
        peers: rng.pick(&[0, 0, 1, 1, 2]),
        has_runtime: true,
        has_fixtures: false,
        has_triggers,
        schedule: Some(vec![1, 3]),
        retention: rng.chance(30).then_some(retention),
        // In the smallest, each pool gives one permit at a time. In the next, a few.
        memory: rng.pick(&[None, None, None, Some(1024), Some(640 << 10)]),
        is_traced,
    }
}

pub async fn run(host: &Host) {
    let Host { rng, db, recorder, .. } = host;
    let _ = db.observer.set(Arc::new(InvariantChecker::new(recorder)));
    let mix = rng.pick(workflows::MIXES);
    let jobs = Vec::from_iter((0..2 + rng.below(3)).map(|_| rng.pick(mix)));
    let has_outage = rng.chance(7);
    let specs = Vec::from_iter(SUBSCRIBERS.into_iter().filter(|_| has_outage || rng.chance(45)));
    let is_busy = has_outage || host.setup.lock().has_triggers;
    let batches = if is_busy { 16 } else { rng.pick(&[2, 6, 12]) };
    workflows::register(host, &jobs).await;

    // The longest pause between two actions of a client or two faults, in milliseconds.
    let pace = rng.pick(&[1_000, 2_500, 5_000]);
    let (fault_rate, notification_loss) = (rng.pick(&[0, 3, 10, 25]), rng.pick(&[0, 0, 50, 100]));
    recorder.log(|| {
        format!("{fault_rate}% of operations fail, {notification_loss}% of wake-ups are lost")
    });
    db.fault_rate.store(fault_rate, Relaxed);
    db.notification_loss.store(notification_loss, Relaxed);
    *host.network.replies.lock() = rng.pick(&REPLY_MIXES);

    let readers = Readers::default();
    let faulty_phase = async {
        let client = |(job, number)| clients::client(host, job, number, pace);
        let subscriber = |spec| Subscriber::run(host, spec, pace);
        tokio::join!(
            biased;
            join_all(jobs.into_iter().zip(0..).map(client)),
            join_all(specs.into_iter().map(subscriber)),
            publisher::publish(host, batches, pace),
            async { if has_outage { outage(host, pace).await } else { vary_replies(host, pace).await } },
            nemesis::run(host, pace),
        )
    };
    let main_task = async {
        let limit = Duration::from_secs(600);
        let (acknowledged, subscribers, ..) =
            timeout(limit, faulty_phase).await.expect("a run is stuck");

        // Notifications are still lost, since nothing may depend on them.
        recorder.log(|| "the faults are over");
        db.fault_rate.store(0, Relaxed);
        host.endpoints.answer(OK, 0);
        let wait_until_idle = async || {
            for _ in 0..SECONDS_TO_FINISH {
                if Runs::observe(host).await.are_idle()
                    && readers.have_caught_up(host).await
                    && Deliveries::observe(host, &subscribers).await.are_idle()
                {
                    break;
                }
                sleep_ms(1_000).await;
            }
        };
        wait_until_idle().await;
        // Longer than any wait between tries, so that a write which is still owed is made.
        sleep_ms(2_500).await;
        wait_until_idle().await;

        Runs::observe(host).await.check(host, &acknowledged).await;
        let deliveries = Deliveries::observe(host, &subscribers).await;
        deliveries.check();
        deliveries.update_counters(recorder);
        assert!(readers.have_caught_up(host).await, "a reader never gets the end of the feed");
    };
    tokio::select! {
        biased;
        () = main_task => {}
        never = readers.read(host, pace) => match never {},
    }
}
