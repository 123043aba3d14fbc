//! Load that would exhaust a node waits instead, inside a small `--memory`.
#![cfg(target_os = "linux")]

mod budget;
mod deliveries;
mod loops;
mod readers;
mod requests;
mod run_trees;
mod runs;

use std::sync::Arc;

use crate::events::helpers::*;

/// A host with a budget of `mib` that may call a [`Mock`].
fn host_with(mib: usize, flags: &[&str]) -> Host {
    node_with(Database::new().into(), mib, flags)
}

fn node_with(database: Arc<Database>, mib: usize, flags: &[&str]) -> Host {
    let memory = format!("{mib}MiB");
    let flags = [&["--allow-egress", "127.0.0.1/32", "--memory", &memory], flags].concat();
    // The allocator keeps memory for each thread, and returns freed pages on a timer. Without these,
    // the peak would depend on the machine's cores and speed.
    let variables = [("TOKIO_WORKER_THREADS", "2"), ("MIMALLOC_PURGE_DELAY", "0")];
    Host::with_variables(database, &flags, &variables)
}

/// `gauge` is `capacity_bytes`, `used_bytes` or `waiters`.
#[track_caller]
fn pool(host: &Client, name: &str, gauge: &str) -> usize {
    host.metric(&format!("memory_{gauge}{{pool=\"{name}\"}}")) as usize
}

#[track_caller]
fn until_waiters(host: &Client, name: &str, count: usize) {
    eventually("waiters", || (pool(host, name, "waiters") >= count).then_some(()));
}

#[track_caller]
fn until_unused(host: &Client, name: &str) {
    eventually("every permit to be given back", || {
        (pool(host, name, "used_bytes") == 0).then_some(())
    });
}

/// Publishes an event of about this size, and returns its id.
fn publish_bytes(client: &Client, bytes: usize) -> String {
    publish_with(client, json!({"data": {"text": "a".repeat(bytes)}}))
}
