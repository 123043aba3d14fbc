//! For the few tests that start a host's parts in the test's own process.

use std::sync::Arc;

use throughline_platform::egress::{GuardedClient, Policy};
use throughline_platform::world::{Clock, Random, Tasks};
use throughline_platform::{Vault, World};
use throughline_protocol::eep::Publisher;
use throughline_store::sqlite::SqliteStore;

pub fn world_in_memory() -> World {
    World {
        store: Arc::new(SqliteStore::in_memory().unwrap()),
        egress: Arc::new(GuardedClient::new(Policy::new(Vec::new()), 64)),
        customer_egress: Arc::new(GuardedClient::new(Policy::new(Vec::new()), 64)),
        clock: Clock::System,
        random: Random::System,
        vault: Vault::new([0; 32]),
        publisher: Publisher::new(&"http://host".parse().unwrap()),
        tasks: Tasks::default(),
        budget: Arc::default(),
        telemetry: Arc::default(),
    }
}
