//! Runs seeds, and turns a panic anywhere in one into a report.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Once};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::scenario;
use crate::host::Host;
use crate::recorder::Counts;

/// A task in a busy loop stops the virtual clock, so only a real timeout can detect it.
const HANG_TIMEOUT: Duration = Duration::from_secs(300);

type Verdict = Result<Counts, String>;

pub struct Report {
    pub verdict: Verdict,
    pub trace: String,
}

pub struct Failure {
    seed: u64,
    cause: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { seed, cause } = self;
        let command = "cargo test --workspace --test simulation every_invariant_holds";
        writeln!(f, "seed {seed} failed: {cause}")?;
        write!(f, "Replay it with: SIMULATION_SEEDS={seed}..{} {command}", seed + 1)
    }
}

thread_local! {
    /// Set while the thread simulates. Tokio would keep a task's panic to itself.
    static PANICS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

fn collect_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANICS.with_borrow_mut(|panics| match panics {
                Some(panics) => panics.push(format!(
                    "{}\n  at {}",
                    info.payload_as_str().unwrap_or_default(),
                    info.location().unwrap()
                )),
                None => usual(info),
            });
        }));
    });
    PANICS.set(Some(Vec::new()));
}

/// Runs `script` against the seed's host, on this thread.
pub fn simulate(seed: u64, is_traced: bool, script: impl AsyncFnOnce(&Host)) -> Report {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let executor = builder.enable_time().start_paused(true).build().unwrap();
    let host = executor.block_on(Host::start(seed, scenario::setup(seed, is_traced)));
    collect_panics();
    let _ = panic::catch_unwind(AssertUnwindSafe(|| executor.block_on(script(&host))));
    let first_panic = PANICS.take().into_iter().flatten().next();
    let verdict = first_panic.map_or_else(|| Ok(host.recorder.counts()), Err);
    Report { verdict, trace: host.recorder.trace() }
}

/// Tries the seeds in order, on every core, and stops at the lowest that fails.
pub fn search(
    seeds: Range<u64>,
    test: impl Fn(u64) -> Verdict + Clone + Send + 'static,
) -> Result<Counts, Failure> {
    let work = Arc::new(Mutex::new((seeds, BTreeSet::new())));
    let (sender, verdicts) = mpsc::channel();
    for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
        let (work, sender, test) = (Arc::clone(&work), sender.clone(), test.clone());
        let take = move || {
            let (untried, running) = &mut *work.lock();
            untried.next().inspect(|seed| _ = running.insert(*seed))
        };
        thread::spawn(move || {
            std::iter::from_fn(take).try_for_each(|seed| sender.send((seed, test(seed))).ok())
        });
    }
    drop(sender);

    let (mut counts, mut failures) = (Counts::default(), Vec::new());
    let silence = loop {
        let (seed, verdict) = match verdicts.recv_timeout(HANG_TIMEOUT) {
            Ok(heard) => heard,
            Err(RecvTimeoutError::Timeout) => break "it never ends",
            Err(RecvTimeoutError::Disconnected) => break "its thread panicked",
        };
        let (untried, running) = &mut *work.lock();
        running.remove(&seed);
        match verdict {
            Ok(seed_counts) => counts += seed_counts,
            Err(cause) => {
                *untried = 0..0;
                failures.push(Failure { seed, cause });
            }
        }
    };
    failures.extend(work.lock().1.iter().map(|&seed| Failure { seed, cause: silence.to_owned() }));
    failures.into_iter().min_by_key(|failure| failure.seed).map_or(Ok(counts), Err)
}
