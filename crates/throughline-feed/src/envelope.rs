//! The two protocols' envelopes around a stored event. Each displays as one line of JSON.

use std::fmt;

use throughline_protocol::eep::{CloudEvent, Publisher};
use throughline_protocol::{RunEvent, RunId};
use throughline_store::{Event, Tenant};

/// An event as OpenWOP carries it.
pub struct AsRunEvent<'a>(pub &'a RunId, pub Event<'a>);

impl AsRunEvent<'_> {
    fn envelope(&self) -> RunEvent<'_> {
        let Self(run, event) = self;
        RunEvent {
            id: event.id(),
            run,
            sequence: event.sequence(),
            kind: event.line.kind,
            node: event.line.subject,
            time: event.entry.time,
            payload: event.line.payload,
        }
    }
}

impl fmt::Display for AsRunEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.envelope().fmt(f)
    }
}

/// An event as EEP carries it.
pub struct AsCloudEvent<'a> {
    pub publisher: &'a Publisher,
    pub tenant: &'a Tenant,
    pub event: Event<'a>,
}

impl fmt::Display for AsCloudEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { publisher, tenant, event } = self;
        let entry = event.entry;
        let key = entry.run.map_or(0, |run| run.key);
        let run = RunId { tenant: tenant.name.clone(), key, salt: entry.salt };
        let source = publisher.entity_did(&tenant.name, &entry.source.name);
        CloudEvent { source: &source, event: AsRunEvent(&run, *event).envelope() }.fmt(f)
    }
}
