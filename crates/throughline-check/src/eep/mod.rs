//! EEP's catch-up: history, redelivery and the delivery log.
//!
//! The probes share one subscription, and the events that its test route makes.

mod deliveries;
mod history;
mod scoping;
mod subscription;

use serde_json::Value;
use tokio::sync::OnceCell;

use crate::exchange::Exchange;
use crate::finding::{Finding, ProbeResult};
use crate::receiver::Receiver;
use crate::session::Session;
use crate::{Probe, probe};
use subscription::Subscription;

pub const MANIFEST: &str = "/.well-known/eep.json";

pub fn probes<'a>(publisher: &'a Publisher) -> Vec<Probe<'a>> {
    vec![
        probe("eep.history-order", history::order(publisher)),
        probe("eep.history-paging", history::paging(publisher)),
        probe("eep.history-next-cursor", history::next_cursor(publisher)),
        probe("eep.history-gone", history::gone(publisher)),
        probe("eep.history-caller-scoping", scoping::history(publisher)),
        probe("eep.subscription-caller-scoping", scoping::subscription(publisher)),
        probe("eep.redelivery-original-id", deliveries::redelivery(publisher)),
        probe("eep.delivery-log", deliveries::log(publisher)),
    ]
}

pub async fn discover(session: &Session) -> ProbeResult<Exchange> {
    let is_manifest = |json: &Value| json["eep_version"].is_string() && json["did"].is_string();
    session.discover(MANIFEST, "an EEP manifest", is_manifest).await
}

pub struct Publisher<'a> {
    session: &'a Session,
    receiver: &'a Receiver,
    entity: &'a str,
    subscription: OnceCell<ProbeResult<Subscription>>,
}

impl<'a> Publisher<'a> {
    pub fn new(
        session: &'a Session,
        receiver: &'a Receiver,
        manifest: Option<&'a Exchange>,
        entity: Option<&'a str>,
    ) -> Self {
        let entity = entity.or_else(|| manifest?.json["did"].as_str()).unwrap_or_default();
        Self { session, receiver, entity, subscription: OnceCell::new() }
    }

    async fn subscription(&self) -> ProbeResult<&Subscription> {
        let made = self.subscription.get_or_init(|| Subscription::with_events(self)).await;
        made.as_ref().map_err(Finding::clone)
    }
}
