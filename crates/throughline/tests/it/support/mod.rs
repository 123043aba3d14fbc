//! Drives the real binary as its users do: through its command line and over HTTP.
//!
//! Every call blocks until the thing that it waits for happens, and fails the test if that takes
//! longer than [`DEADLINE`]. Every response and every event is checked against the protocol on its
//! way to the test.

mod client;
mod command;
mod database;
mod host;
mod mock;
#[cfg(target_os = "linux")]
pub mod raw;
mod reply;
mod run;
mod sse;
pub mod wire;
mod world;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Barrier, LazyLock};
use std::time::{Duration, Instant};

pub use throughline_json::{Value, json};
use tokio::runtime::Runtime;

pub use self::client::{Client, Pending};
pub use self::command::{Outcome, Process, Workspace, repository};
pub use self::database::Database;
pub use self::host::Host;
pub use self::mock::{Answer, Held, Mock, Request};
pub use self::reply::Reply;
pub use self::run::{Run, count, millis_between, sequences, types};
pub use self::sse::{Frame, Stream};
pub use self::world::world_in_memory;

/// How long a test waits for anything before it fails. It is under the minute after which the host
/// rechecks its work unprompted, so that a lost wake-up fails the test.
pub const DEADLINE: Duration = Duration::from_secs(40);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[track_caller]
pub fn wait<T>(what: &str, future: impl Future<Output = T>) -> T {
    wait_within(DEADLINE, what, future)
}

#[track_caller]
fn wait_within<T>(deadline: Duration, what: &str, future: impl Future<Output = T>) -> T {
    match RUNTIME.block_on(async { tokio::time::timeout(deadline, future).await }) {
        Ok(result) => result,
        Err(_) => panic!("gave up waiting for {what}"),
    }
}

/// Polls until `probe` returns a value. Use it only for a change that the product does not signal.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    while start.elapsed() < DEADLINE {
        match probe() {
            Some(found) => return found,
            None => std::thread::sleep(Duration::from_millis(25)),
        }
    }
    panic!("gave up waiting for {what}")
}

/// Runs `work` on `threads` threads that start together.
pub fn concurrently<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&Barrier::new(threads), &work);
    std::thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        let running: Vec<_> = (0..threads).map(spawn).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// An `Idempotency-Key` that no other request has.
pub fn fresh_key() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("test-key-{:020}", NEXT.fetch_add(1, Ordering::Relaxed))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else { panic!("{value} is not a string") };
    text
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    let Some(items) = value.as_array() else { panic!("{value} is not an array") };
    items
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

/// Converts a value for the schema validator.
pub fn as_serde(value: &Value) -> serde_json::Value {
    value.to_string().parse().unwrap()
}
