//! Load that would exhaust a node waits instead, inside a small `--memory`.
#![cfg(target_os = "linux")]

mod budget;
mod families;
mod loops;
mod runs;

use std::sync::Arc;

use crate::events::kit::*;

/// A host with a budget of `mib` that may call a [`Mock`].
fn host_with(mib: usize, flags: &[&str]) -> Host {
    node_with(Database::new().into(), mib, flags)
}

fn node_with(database: Arc<Database>, mib: usize, flags: &[&str]) -> Host {
    let memory = format!("{mib}MiB");
    let flags = [&["--allow-egress", "127.0.0.1/32", "--memory", &memory], flags].concat();
    // The allocator keeps memory for each thread.
    Host::with_variables(database, &flags, &[("TOKIO_WORKER_THREADS", "2")])
}

/// `gauge` is `capacity_bytes`, `used_bytes` or `waiters`.
#[track_caller]
fn pool(host: &Client, name: &str, gauge: &str) -> usize {
    host.metric(&format!("memory_{gauge}{{pool=\"{name}\"}}")) as usize
}
