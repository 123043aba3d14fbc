//! The workflows in `examples/jobs`, each from its shipped file.

mod draft_and_review;
mod monthly_invoices;
mod nightly_sync;
mod onboarding;
mod refund_request;

use crate::secrets::set;
use crate::support::*;

fn shipped(id: &str) -> String {
    std::fs::read_to_string(repository().join(format!("examples/jobs/{id}.yaml"))).unwrap()
}

/// A host with the job, and a mock that plays each of these services under its own path.
fn hosting(id: &str, services: &[&str]) -> (Host, Mock) {
    let (host, mock) = (Host::start(), Mock::start());
    for service in services {
        let kind = if matches!(*service, "chat" | "openai_base") { "secrets" } else { "vars" };
        let address = json!({"value": format!("{}/{service}", mock.url)}).to_string();
        host.put(&format!("/api/{kind}/{}_URL", service.to_uppercase()), &address).is(204);
    }
    let registered = host.put(&format!("/api/workflows/{id}"), &shipped(id)).is(201);
    // Each test sets the other secrets that it needs.
    for warning in registered.get("warnings").map_or(&[][..], items) {
        assert_eq!(warning["missing"]["kind"], "secret", "{warning}");
    }
    (host, mock)
}
