//! A subscriber's webhook endpoint.

use std::ops::Deref;

use crate::support::*;

/// A [`Mock`] that passes both protocols' challenges.
pub struct Endpoint(Mock);

impl Endpoint {
    pub fn healthy() -> Self {
        Self::answering(204)
    }

    pub fn answering(status: u16) -> Self {
        let endpoint = Self::holding();
        endpoint.answer(status);
        endpoint
    }

    /// An endpoint that holds each delivery until the test takes it from [`Mock::next`].
    pub fn holding() -> Self {
        let endpoint = Self(Mock::start());
        endpoint.on_delivery(|_| None);
        endpoint
    }

    pub fn answer(&self, status: u16) {
        self.on_delivery(move |_| Some(Answer::status(status)));
    }

    pub fn on_delivery(&self, mut script: impl FnMut(&Request) -> Option<Answer> + Send + 'static) {
        self.script(move |request| echo(request).or_else(|| script(request)));
    }

    pub fn deliveries(&self) -> Vec<Request> {
        self.requests().into_iter().filter(is_delivery).collect()
    }

    pub fn challenges(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| !is_delivery(request)).collect()
    }

    /// The ids of the events that have come so far, once for each attempt.
    pub fn ids(&self) -> Vec<String> {
        self.deliveries().iter().map(event_id).collect()
    }

    /// Waits until this many deliveries have come, and returns all that have.
    #[track_caller]
    pub fn receive(&self, count: usize) -> Vec<Request> {
        let enough = |all: &[Request]| all.iter().filter(|one| is_delivery(one)).count() >= count;
        self.until(&format!("{count} deliveries"), enough);
        self.deliveries()
    }

    /// Waits for this event, and returns its first delivery.
    #[track_caller]
    pub fn receive_event(&self, id: &str) -> Request {
        let carries_it = |request: &Request| is_delivery(request) && event_id(request) == id;
        self.until(id, |requests| requests.iter().any(carries_it));
        self.requests().into_iter().find(carries_it).unwrap()
    }
}

impl Deref for Endpoint {
    type Target = Mock;

    fn deref(&self) -> &Mock {
        &self.0
    }
}

/// The id of the event in a delivery of either protocol.
pub fn event_id(delivery: &Request) -> String {
    let body = delivery.json();
    text(body.get("id").unwrap_or(&body["event"]["eventId"])).to_owned()
}

fn is_delivery(request: &Request) -> bool {
    echo(request).is_none()
}

fn echo(request: &Request) -> Option<Answer> {
    if let Some((_, rest)) = request.line.split_once("hub.challenge=") {
        return Some(Answer::status(200).body("text/plain", rest.split('&').next()?));
    }
    let is_verification = request.body.contains("\"openwop.webhook.verification\"");
    is_verification.then(|| Answer::json(json!({"challenge": request.json()["challenge"]})))
}
