//! The two protocols' envelopes around a stored event. Each displays as one line of JSON.

use std::borrow::Cow;
use std::fmt::{self, Display};

use throughline_json::{self as json, Object};
use throughline_protocol::eep::{CloudEvent, Dialect, Publisher};
use throughline_protocol::{RunEvent, RunId};
use throughline_store::{Event, Tenant};

/// An event as OpenWOP carries it.
pub struct AsRunEvent<'a>(pub &'a RunId, pub Event<'a>);

impl Display for AsRunEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(run, event) = self;
        RunEvent {
            id: event.id(),
            run,
            sequence: event.sequence(),
            kind: event.record.kind,
            node: event.record.subject,
            time: event.entry.time,
            payload: event.record.payload,
        }
        .fmt(f)
    }
}

/// An event as EEP carries it.
pub struct AsCloudEvent<'a> {
    pub publisher: &'a Publisher,
    /// The tenant whose log holds the event.
    pub feed: &'a Tenant,
    pub event: Event<'a>,
    pub subscription: Option<&'a str>,
}

impl Display for AsCloudEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Dialect::Eep)
    }
}

impl AsCloudEvent<'_> {
    /// The same event as the CloudEvents SDKs read it.
    pub fn strict(self) -> impl Display {
        fmt::from_fn(move |f| self.write(f, Dialect::Strict))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, dialect: Dialect) -> fmt::Result {
        let Self { publisher, feed, event, subscription } = *self;
        let (record, trace) = (&event.record, event.entry.records.trace());
        let published = event.entry.run.is_none().then(|| event.entry.records.attributes());
        let published = published.flatten().and_then(|text| json::from_str::<Object>(text).ok());
        let envelope = CloudEvent {
            dialect,
            id: event.id(),
            source: &publisher.entity_did(&feed.name, &event.entry.source.name),
            kind: &eep_type(&event),
            time: event.entry.time,
            subscription,
            trace: trace.as_ref(),
            published: published.as_ref(),
            subject: (!record.subject.is_empty()).then_some(&record.subject as _),
            data: (!record.payload.is_empty()).then_some(&record.payload as _),
        };
        match run_of(feed, &event) {
            None => envelope.fmt(f),
            Some(run) => {
                let (subject, data) = (format_args!("\"{run}\""), AsRunEvent(&run, event));
                CloudEvent { subject: Some(&subject), data: Some(&data), ..envelope }.fmt(f)
            }
        }
    }
}

/// The prefix of the EEP type of every run event.
pub(crate) const RUN_EVENT_PREFIX: &str = "dev.openwop.event.";

pub fn eep_type<'a>(event: &Event<'a>) -> Cow<'a, str> {
    match event.entry.run {
        Some(_) => [RUN_EVENT_PREFIX, &event.record.kind.replace('-', "_")].concat().into(),
        None => event.record.kind.into(),
    }
}

pub(crate) fn run_of(feed: &Tenant, event: &Event) -> Option<RunId> {
    event.entry.run.map(|run| feed.run_id(run.key, event.entry.salt))
}
