//! Ends a pass whose host has died, or is about to take the machine's memory.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::process::memory_of;

const MOST_GIB: u64 = 3;
const INTERVAL: Duration = Duration::from_millis(50);

/// Watches the nodes' processes. Its clones watch the same ones.
#[derive(Clone, Default)]
pub struct Watchdog(Rc<RefCell<Vec<u32>>>);

impl Watchdog {
    /// Replaces the processes that it watched before.
    pub fn watch(&self, processes: Vec<u32>) {
        self.0.replace(processes);
    }

    /// Runs the work, and fails early if a watched process dies or takes too much memory.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let watch = async {
            loop {
                tokio::time::sleep(INTERVAL).await;
                for &process in self.0.borrow().iter() {
                    let kib = memory_of(process).context("the host died")?.peak_kib;
                    ensure!(
                        kib <= MOST_GIB << 20,
                        "the host passed {MOST_GIB} GiB, and was killed"
                    );
                }
            }
        };
        tokio::select! {
            result = work => result,
            alarm = watch => alarm,
        }
    }
}
