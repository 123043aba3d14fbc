//! Whole histories, each decided by a seed. `SIMULATION_SEEDS=17..18` replays one and prints its
//! trace, and a wider range searches further.

// The workload and the faults.
mod clients;
mod nemesis;
mod publisher;
mod readers;
mod scenario;
mod subscribers;
mod workflows;

// The invariants.
mod deliveries;
mod invariants;
mod runs;

mod search;

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Instant;

use crate::recorder::Counter;
use search::{search, simulate};

const SEEDS: Range<u64> = 0..400;

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("SIMULATION_SEEDS").ok()?;
    let (first, end) = text.split_once("..").expect("SIMULATION_SEEDS is a range, such as 0..9");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

#[test]
fn every_invariant_holds() {
    let (seeds, began) = (chosen_seeds().unwrap_or(SEEDS), Instant::now());
    let (total, is_replay) = (seeds.clone().count(), seeds.end == seeds.start + 1);
    let counts = search(seeds, move |seed| {
        let report = simulate(seed, is_replay, scenario::run);
        print!("{}", report.trace);
        report.verdict
    });
    let counts = counts.unwrap_or_else(|failure| panic!("{failure}"));
    for counter in Counter::ALL {
        println!("{:>10}  {counter}", counts.of(*counter));
    }
    println!("{total} seeds passed in {:.1?}", began.elapsed());
    let unseen = Vec::from_iter(Counter::ALL.iter().filter(|counter| counts.of(**counter) == 0));
    assert!(unseen.is_empty() || chosen_seeds().is_some(), "no seed reached {unseen:?}");
}

#[test]
fn a_seed_replays_byte_for_byte_and_no_two_seeds_agree() {
    let mut distinct = BTreeSet::new();
    for seed in chosen_seeds().unwrap_or(0..20) {
        let trace = move || simulate(seed, true, scenario::run).trace;
        let (elsewhere, here) = (std::thread::spawn(trace), trace());
        assert!(here == elsewhere.join().unwrap(), "the replay of seed {seed} differs");
        // The first line names the seed's settings, which alone would tell most seeds apart.
        let history = here.split_once('\n').unwrap().1.to_owned();
        assert!(distinct.insert(history), "another seed gave the history of seed {seed}");
    }
}

#[test]
fn a_panic_in_any_task_names_the_lowest_such_seed_and_its_replay() {
    let failure = search(0..20, |seed| {
        let panicking =
            async |_: &_| drop(tokio::spawn(async move { assert!(seed < 7, "boom") }).await);
        simulate(seed, false, panicking).verdict
    });
    let message = failure.err().unwrap().to_string();
    assert!(message.starts_with("seed 7 failed: ") && message.contains("boom"), "{message}");
    assert!(message.contains("SIMULATION_SEEDS=7..8 cargo test"), "{message}");
}
