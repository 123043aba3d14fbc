//! Renders an event as a subscription's protocol and format have it, and signs the result.

use std::fmt::{Display, Write as _};

use throughline_platform::World;
use throughline_protocol::eep::Publisher;
use throughline_protocol::{DeliveryFormat, Timestamp};
use throughline_store::{Event, Tenant};

use super::signing::{Headers, Message, Signer, message_id};
use super::{Selector, Subscription};
use crate::envelope::run_of;
use crate::{AsCloudEvent, AsRunEvent};

pub(super) struct Renderer {
    publisher: Publisher,
    signer: Signer,
    feed: Tenant,
    wire_id: String,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    Eep(DeliveryFormat),
    OpenWop { standard_headers: bool },
}

impl Renderer {
    pub fn new(world: &World, subscription: &Subscription, signer: Signer) -> Self {
        let Subscription { row, config } = subscription;
        Self {
            publisher: world.publisher.clone(),
            signer,
            feed: row.feed.clone(),
            wire_id: subscription.wire_id(),
            form: match config.selector {
                Selector::OpenWop { standard_headers, .. } => Form::OpenWop { standard_headers },
                Selector::Eep { .. } => Form::Eep(config.format),
            },
        }
    }

    /// The headers and the body of an attempt at `time`.
    pub fn render(&self, event: Event, time: Timestamp) -> (Headers, String) {
        match self.form {
            Form::Eep(DeliveryFormat::Eep) => self.eep(event, time, self.envelope(event)),
            Form::Eep(DeliveryFormat::CloudEvents) => {
                let (mut headers, body) = self.eep(event, time, self.envelope(event).strict());
                headers.push(("content-type", "application/cloudevents+json".to_owned()));
                (headers, body)
            }
            Form::Eep(DeliveryFormat::Raw) => self.raw(event, time),
            Form::OpenWop { standard_headers } => self.openwop(event, time, standard_headers),
        }
    }

    fn envelope<'a>(&'a self, event: Event<'a>) -> AsCloudEvent<'a> {
        let Self { publisher, feed, wire_id, .. } = self;
        AsCloudEvent { publisher, feed, event, subscription: Some(wire_id) }
    }

    fn eep(&self, event: Event, time: Timestamp, envelope: impl Display) -> (Headers, String) {
        let body = rendered(event, envelope);
        (self.signer.eep_headers(event.id(), time, body.as_bytes()), body)
    }

    fn raw(&self, event: Event, time: Timestamp) -> (Headers, String) {
        let body = match (run_of(&self.feed, &event), event.record.payload) {
            (Some(run), _) => rendered(event, AsRunEvent(&run, event)),
            // Receivers parse the body as JSON, which an empty one is not.
            (None, "") => "{}".to_owned(),
            (None, data) => data.to_owned(),
        };
        let message = Message { id: &message_id(event.id()), time, body: body.as_bytes() };
        let signature = self.signer.standard(message);
        let mut headers = vec![
            ("svix-id", message.id.to_owned()),
            ("svix-timestamp", message.seconds()),
            ("svix-signature", signature.clone()),
        ];
        headers.extend(message.standard_headers(signature));
        (headers, body)
    }

    fn openwop(&self, event: Event, time: Timestamp, standard: bool) -> (Headers, String) {
        let body = run_of(&self.feed, &event).map(|run| {
            let inner = AsRunEvent(&run, event);
            rendered(event, format_args!(r#"{{"runId":"{run}","event":{inner}}}"#))
        });
        let body = body.unwrap_or_default();
        let local_id = self.wire_id.rsplit('/').next().unwrap_or_default();
        let message =
            Message { id: &format!("msg_{local_id}_{}", event.id()), time, body: body.as_bytes() };
        let mut headers = vec![
            ("openwop-webhook-id", self.wire_id.clone()),
            ("openwop-event-type", event.record.kind.to_owned()),
            ("openwop-timestamp", message.seconds()),
            ("openwop-signature", self.signer.openwop(message)),
            ("openwop-signature-algorithm", "v1".to_owned()),
        ];
        if standard {
            headers.extend(message.standard_headers(self.signer.standard(message)));
        }
        (headers, body)
    }
}

/// Preallocates, because growing the string could take twice the memory of a large payload.
fn rendered(event: Event, envelope: impl Display) -> String {
    const ENVELOPE_BYTES: usize = 768;
    let mut text = String::with_capacity(event.record.payload.len() + ENVELOPE_BYTES);
    let _ = write!(text, "{envelope}");
    text
}
