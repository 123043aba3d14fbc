//! One attempt: renders an event in its subscription's protocol, signs it, and sends it.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use throughline_protocol::{Timestamp, eep};
use throughline_store::{ErrorClass, Event, StoreError, Tenant};
use url::Url;

use super::signing::{Message, Signer};
use super::{Selector, Subscription};
use crate::egress::{Fault, Request, Response};
use crate::envelope::run_of;
use crate::{AsCloudEvent, AsRunEvent, World};

/// Both protocols give an endpoint this long to answer.
const TIMEOUT: Duration = Duration::from_secs(10);

/// A reply's body is read only so that its connection can be used again, or to find a challenge.
const BODY_BYTES: usize = 16 << 10;
const BODY_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Courier {
    pub world: World,
    url: Url,
    signer: Signer,
    feed: Tenant,
    wire_id: String,
    /// For an OpenWOP webhook, whether it has opted into Standard Webhooks.
    openwop: Option<bool>,
}

impl Courier {
    /// Nothing for a subscription that has ended or has no endpoint.
    pub fn of(world: &World, subscription: &Subscription) -> Result<Option<Self>, StoreError> {
        let terms = &subscription.terms;
        let Some((url, secrets)) = terms.url.clone().zip(terms.secrets.as_ref()) else {
            return Ok(None);
        };
        Ok(Some(Self {
            world: world.clone(),
            url,
            signer: secrets.open(&world.vault)?,
            feed: subscription.row.feed.clone(),
            wire_id: subscription.wire_id(),
            openwop: match terms.selector {
                Selector::OpenWop { standard_headers, .. } => Some(standard_headers),
                Selector::Eep { .. } => None,
            },
        }))
    }

    /// The response's status, or why none came.
    pub async fn deliver(&self, event: Event<'_>, time: Timestamp) -> Result<u16, ErrorClass> {
        let (headers, body) = match self.openwop {
            Some(standard_headers) => self.render_openwop(event, time, standard_headers),
            None => self.render_eep(event, time),
        };
        let response =
            send(&self.world, post(&self.url, headers, body)).await.map_err(|(class, _)| class)?;
        Ok(response.status.as_u16())
    }

    fn render_eep(&self, event: Event, time: Timestamp) -> (Headers, String) {
        let (publisher, feed) = (&self.world.publisher, &self.feed);
        let body =
            AsCloudEvent { publisher, feed, event, subscription: Some(&self.wire_id) }.to_string();
        let message = Message { id: &format!("msg_{}", event.id()), time, body: body.as_bytes() };
        let mut headers = standard_headers(message, self.signer.eep(message));
        headers.push(("eep-version", eep::VERSION.to_owned()));
        (headers, body)
    }

    fn render_openwop(
        &self,
        event: Event,
        time: Timestamp,
        with_standard: bool,
    ) -> (Headers, String) {
        let body = run_of(&self.feed, &event)
            .map(|run| format!(r#"{{"runId":"{run}","event":{}}}"#, AsRunEvent(&run, event)));
        let body = body.unwrap_or_default();
        let local_id = self.wire_id.rsplit('/').next().unwrap_or_default();
        let message =
            Message { id: &format!("msg_{local_id}_{}", event.id()), time, body: body.as_bytes() };
        let mut headers = vec![
            ("openwop-webhook-id", self.wire_id.clone()),
            ("openwop-event-type", event.line.kind.to_owned()),
            ("openwop-timestamp", message.seconds()),
            ("openwop-signature", self.signer.openwop(message)),
            ("openwop-signature-algorithm", "v1".to_owned()),
        ];
        if with_standard {
            headers.extend(standard_headers(message, self.signer.standard(message)));
        }
        (headers, body)
    }
}

pub(super) type Headers = Vec<(&'static str, String)>;

pub(super) fn standard_headers(message: Message, signature: String) -> Headers {
    vec![
        ("webhook-id", message.id.to_owned()),
        ("webhook-timestamp", message.seconds()),
        ("webhook-signature", signature),
    ]
}

pub(super) fn get(url: Url) -> Request {
    let (headers, body) = (HeaderMap::new(), Default::default());
    Request {
        method: Method::GET,
        url,
        headers,
        body,
        body_limit: BODY_BYTES,
        body_patience: Some(BODY_PATIENCE),
    }
}

/// Every header's value is an id, a number or a signature, and so fit for a header.
pub(super) fn post(url: &Url, headers: Headers, body: String) -> Request {
    let mut request = Request { method: Method::POST, body: body.into(), ..get(url.clone()) };
    request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for (name, value) in
        headers.into_iter().filter_map(|(name, value)| Some((name, value.try_into().ok()?)))
    {
        request.headers.insert(name, value);
    }
    request
}

pub(super) async fn send(
    world: &World,
    request: Request,
) -> Result<Response, (ErrorClass, String)> {
    let late = |_| (ErrorClass::Timeout, format!("no answer came within {} s", TIMEOUT.as_secs()));
    tokio::time::timeout(TIMEOUT, world.egress.send(request)).await.map_err(late)?.map_err(
        |error| {
            let class = match error.fault {
                Fault::Blocked => ErrorClass::Blocked,
                Fault::Dns => ErrorClass::Dns,
                Fault::Tls => ErrorClass::Tls,
                Fault::Connect => ErrorClass::Connect,
            };
            (class, error.message)
        },
    )
}
