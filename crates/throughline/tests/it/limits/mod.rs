//! Input past a limit is refused clearly, by a host under a cap on memory that goes on serving. These
//! tests read their limits from the manual's table. Other limits are tested beside their features, and
//! those that need a paused clock in the server's and the runtime's crates.
#![cfg(target_os = "linux")]

mod connections;
mod files;
mod requests;
mod runs;

use std::ops::Deref;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::events::helpers::*;
use crate::sources::NOOP;

const CAP_BYTES: u64 = 512 << 20;

/// A host that dies if it asks for more than [`CAP_BYTES`]. It must still serve when it is dropped.
struct Capped(Host);

impl Capped {
    fn start() -> Self {
        Self::with_flags(&[])
    }

    fn with_flags(flags: &[&str]) -> Self {
        let flags = [&["--allow-egress", "127.0.0.1/32"], flags].concat();
        // The cap counts what is reserved, and the allocator would reserve a gibibyte at its start.
        let variables = [("MIMALLOC_ARENA_RESERVE", "32MiB"), ("TOKIO_WORKER_THREADS", "2")];
        let host = Host::with_variables(Database::new(), &flags, &variables);
        let cap = Rlimit { current: Some(CAP_BYTES), maximum: Some(CAP_BYTES) };
        prlimit(Pid::from_raw(host.id() as i32), Resource::Data, cap).unwrap();
        Self(host)
    }
}

impl Deref for Capped {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
    }
}

impl Drop for Capped {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        assert_eq!(self.launch(NOOP, json!({})).outputs(), json!({}));
        // Not every kernel enforces the cap.
        self.assert_peak_under((CAP_BYTES >> 20) as usize);
    }
}

/// The numbers in a row of the manual's table of limits, with sizes in bytes.
#[track_caller]
fn documented<const N: usize>(what: &str) -> [usize; N] {
    let mut rows = include_str!("../../../../../docs/reference/limits.md").lines();
    let row = rows.find_map(|row| row.strip_prefix("| ")?.strip_prefix(what)?.strip_prefix(" | "));
    let Some((limit, _)) = row.and_then(|row| row.split_once(" | ")) else {
        panic!("the manual has no row `{what}`")
    };
    let mut numbers = Vec::new();
    for word in limit.replace([',', ';'], "").split(' ') {
        match (word, numbers.last_mut()) {
            ("KiB", Some(last)) => *last <<= 10,
            ("MiB", Some(last)) => *last <<= 20,
            _ => numbers.extend(word.parse::<usize>()),
        }
    }
    numbers.try_into().unwrap()
}

/// Asserts that a request of size `limit` succeeds, and that the next larger one gets `status` and
/// an error that names `cause`.
#[track_caller]
fn assert_limit(limit: usize, status: u16, cause: &str, request: impl Fn(usize) -> Reply) {
    let (at, past) = (request(limit), request(limit + 1));
    assert!(at.status < 300, "{limit} is refused: {:.500}", at.text);
    assert_eq!(past.status, status, "past {limit}: {:.500}", past.text);
    assert_contains(&past.text, cause);
}

fn letters(count: usize) -> String {
    "a".repeat(count)
}

/// `prefix0`, `prefix1` and so on.
fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number}")).collect()
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

/// An array of zeros, the most values that a text of this size can hold.
fn zeros(bytes: usize) -> String {
    format!("[{}0]", "0,".repeat((bytes - 3) / 2))
}
