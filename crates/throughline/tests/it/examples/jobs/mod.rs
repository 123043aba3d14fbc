//! The workflows in `examples/jobs`, each from its shipped file.

mod draft_and_review;
mod nightly_sync;
mod refund_request;

use crate::steps::secrets::set;
use crate::support::*;

fn shipped(id: &str) -> String {
    std::fs::read_to_string(repository().join(format!("examples/jobs/{id}.yaml"))).unwrap()
}

/// A host with the job, and a mock that plays each of these services under its own path.
fn hosting(id: &str, services: &[&str]) -> (Host, Mock) {
    let (host, mock) = (Host::start(), Mock::start());
    for service in services {
        set(&host, &format!("{}_URL", service.to_uppercase()), &format!("{}/{service}", mock.url));
    }
    let registered = host.put(&format!("/api/workflows/{id}"), &shipped(id)).is(201);
    // Each test sets the other secrets that it needs.
    for warning in registered.get("warnings").map_or(&[][..], items) {
        assert_eq!(warning["missing"]["kind"], "secret", "{warning}");
    }
    (host, mock)
}
