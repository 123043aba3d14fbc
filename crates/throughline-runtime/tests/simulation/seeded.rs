//! Whole histories, each decided by a seed. `SIMULATION_SEEDS=17..18` replays one, and a wider
//! range searches further.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use throughline_protocol::{EventType, Position, RunId, RunStatus};
use throughline_store::{Entry, LogStore, RunFilter, RunRow, RunStore, Stream};
use tokio::time::{sleep, timeout};

use crate::clients::{self, Promises};
use crate::host::{Host, kinds};
use crate::network::Answer::{self, Reset, Silence, Status};
use crate::network::{CALL_TIMEOUT, Exchange};

const CLIENTS: u8 = 4;

const ANSWERS: &[Answer] =
    &[Status(200), Status(200), Status(200), Status(200), Status(503), Status(404), Reset, Silence];

/// Everything that can be observed of one simulation.
#[derive(Debug)]
struct History {
    promises: Vec<Promises>,
    rows: Vec<RunRow>,
    log: Vec<Entry>,
    /// The log as a reader of the feed got it.
    followed: Vec<Entry>,
    calls: Vec<Exchange>,
}

fn simulate(seed: u64) -> History {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap().block_on(async {
        let host = Host::new(seed).await;
        clients::register_workflows(&host).await;
        host.disk.fault_rate.store(host.dice.pick(&[0, 3, 10, 25]), Relaxed);
        *host.network.answers.lock() = ANSWERS;

        let followed = Arc::default();
        clients::follow(&host, &followed);
        let crashes = async {
            for _ in 0..host.dice.below(5) {
                host.dice.dawdle(1_200).await;
                host.crash().await;
                host.dice.dawdle(host.dice.pick(&[0, 100, 2_500])).await;
                host.restart(false);
                clients::follow(&host, &followed);
            }
        };
        let clients = join_all((0..CLIENTS).map(|number| clients::client(&host, number)));
        let everyone = async { tokio::join!(biased; clients, crashes).0 };
        let promises = timeout(Duration::from_secs(600), everyone).await.expect("a run is stuck");

        host.disk.fault_rate.store(0, Relaxed);
        sleep(Duration::from_secs(5)).await;
        let (store, tenant) = (&host.disk.store, &host.tenant);
        let log = store.read(tenant, &[Stream::Tenant], Position::START, usize::MAX).await.unwrap();
        let rows = store.runs(tenant, RunFilter::default(), usize::MAX).await.unwrap();
        let (followed, calls) = (followed.lock().clone(), host.network.trace.lock().clone());
        History { promises, rows, log: log.entries, followed, calls }
    })
}

pub fn for_each_seed(seeds: Range<u64>, mut test: impl FnMut(u64)) {
    for seed in seeds {
        let passed = catch_unwind(AssertUnwindSafe(|| test(seed))).is_ok();
        assert!(passed, "seed {seed} failed; replay it with SIMULATION_SEEDS={seed}..{}", seed + 1);
    }
}

pub fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("SIMULATION_SEEDS").ok()?;
    let (first, end) = text.split_once("..").expect("SIMULATION_SEEDS is a range, such as 0..9");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

impl History {
    fn log_of(&self, run: &RunId) -> Vec<Entry> {
        let is_its = |entry: &&Entry| entry.run.is_some_and(|mark| mark.key == run.key);
        self.log.iter().filter(is_its).cloned().collect()
    }

    fn calls_by_step(&self) -> impl Iterator<Item = Vec<&Exchange>> {
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        for call in &self.calls {
            steps.entry((call.run.key, &call.step)).or_default().push(call);
        }
        steps.into_values()
    }

    fn each_request_made_one_run_that_ended_exactly_once(&self) {
        assert_eq!(self.rows.len(), self.promises.len());
        for RunRow { id, progress, .. } in &self.rows {
            assert!(self.promises.iter().any(|promised| promised.run == *id));
            let log = self.log_of(id);
            let ends =
                kinds(&log).into_iter().map(|kind| EventType::parse(kind)?.terminal_status());
            let mut ends = ends.skip_while(Option::is_none);
            assert_eq!((ends.next(), ends.next()), (Some(Some(progress.status)), None), "{log:#?}");
            assert_eq!((progress.wake_at, progress.calling), (None, false));
            let sequences = log.iter().flat_map(Entry::events).map(|event| event.sequence());
            assert!(sequences.eq(0..progress.next_sequence));
        }
    }

    fn acknowledged_requests_took_effect(&self) {
        for Promises { run, is_cancelled, approved_by } in &self.promises {
            let log = self.log_of(run);
            assert!(!is_cancelled || kinds(&log).last() == Some(&"run.cancelled"));
            let lines = log.iter().flat_map(|entry| entry.lines.iter());
            let resolutions = lines.filter(|line| line.kind == "interrupt.resolved").map(|line| {
                serde_json::from_str::<Value>(line.payload).unwrap()["resolvedBy"]["subjectId"]
                    .take()
            });
            let resolvers: Vec<_> = resolutions.collect();
            assert!(resolvers.len() <= 1);
            assert!(approved_by.is_empty() || resolvers == *approved_by, "{approved_by:?}");
        }
    }

    fn each_call_follows_a_commit_of_its_own_and_overlaps_no_other(&self) {
        for calls in self.calls_by_step() {
            for (earlier_calls, call) in calls.iter().enumerate() {
                assert!(call.committed_attempts > earlier_calls, "uncommitted: {call:?}");
                assert!(!call.overlaps, "started twice: {calls:#?}");
                assert!(call.ended.is_some(), "outlives its run: {call:?}");
            }
        }
    }

    /// So no fault of the store loses a reply, or cuts a call short in order to make it again.
    fn only_a_failure_a_pause_or_a_crash_repeats_a_call(&self) {
        for calls in self.calls_by_step() {
            let log = self.log_of(&calls[0].run);
            let mut lines = log.iter().flat_map(|entry| entry.lines.iter());
            let was_cut = lines.any(|line| line.payload.contains(r#""drainPolicy":"immediate""#));
            for [call, next] in calls.array_windows() {
                let has_failed = match call.answer {
                    Some(answer) => matches!(answer, Status(503) | Reset),
                    None => call.ended >= Some(call.began + CALL_TIMEOUT),
                };
                assert!(has_failed || was_cut || call.life < next.life, "{calls:#?}");
            }
        }
    }

    fn each_step_has_one_key_of_its_own(&self) {
        let mut keys = BTreeSet::new();
        for calls in self.calls_by_step() {
            assert!(calls.iter().all(|call| call.key == calls[0].key), "{calls:#?}");
            assert!(keys.insert(&calls[0].key), "a shared key: {calls:#?}");
        }
    }

    fn a_call_step_completes_only_after_a_success(&self) {
        for row in &self.rows {
            let log = self.log_of(&row.id);
            for event in log.iter().flat_map(Entry::events).map(|event| event.line) {
                if event.kind == "node.completed" && event.payload.contains(r#""status":200"#) {
                    let is_its =
                        |call: &&Exchange| call.run == row.id && call.step == event.subject;
                    assert_eq!(self.calls.iter().rfind(is_its).unwrap().answer, Some(Status(200)));
                }
            }
        }
    }
}

#[test]
fn every_promise_holds_through_failed_commits_delays_and_crashes() {
    let (mut kinds_seen, mut ends_seen) = (BTreeSet::new(), Vec::new());
    for_each_seed(chosen_seeds().unwrap_or(0..300), |seed| {
        let history = simulate(seed);
        history.each_request_made_one_run_that_ended_exactly_once();
        history.acknowledged_requests_took_effect();
        history.each_call_follows_a_commit_of_its_own_and_overlaps_no_other();
        history.only_a_failure_a_pause_or_a_crash_repeats_a_call();
        history.each_step_has_one_key_of_its_own();
        history.a_call_step_completes_only_after_a_success();
        assert!(history.followed == history.log, "the feed's reader missed or repeated an entry");
        kinds_seen.extend(kinds(&history.log).into_iter().map(str::to_owned));
        ends_seen.extend(history.rows.iter().map(|row| row.progress.status));
    });
    if chosen_seeds().is_none() {
        let hard = ["lost", "draining", "workflow.restored", "node.retried", "cap.breached"];
        assert!(hard.iter().all(|kind| kinds_seen.contains(*kind)), "too tame: {kinds_seen:?}");
        let ends = [RunStatus::Completed, RunStatus::Failed, RunStatus::Cancelled];
        assert!(ends.iter().all(|end| ends_seen.contains(end)));
    }
}

#[test]
fn a_seed_replays_byte_for_byte_and_no_two_seeds_agree() {
    let mut distinct = BTreeSet::new();
    for_each_seed(chosen_seeds().unwrap_or(0..25), |seed| {
        let [first, second] = [seed; 2].map(|seed| format!("{:?}", simulate(seed)));
        assert!(first == second, "the replay differs");
        assert!(distinct.insert(first), "another seed gave the same history");
    });
}

#[test]
#[should_panic = "seed 7 failed; replay it with SIMULATION_SEEDS=7..8"]
fn a_failure_names_its_seed() {
    for_each_seed(0..10, |seed| assert_ne!(seed, 7));
}
